"""Small pictures kept with a run, so that its figures can be drawn again without the data."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from facesub.core.arrays import Array
from facesub.core.grouping import grouped
from facesub.datasets.base import Catalogue
from facesub.preprocess.base import Frame
from facesub.preprocess.grey_scale import black_and_white
from facesub.preprocess.perturbations import Perturbation
from facesub.preprocess.reading import checked
from facesub.recognisers.base import Recogniser
from facesub.recognisers.memory import BASIS_IMAGES
from facesub.recognisers.samples import Samples
from facesub.results.entries import entries_of
from facesub.results.records import Run, Strip

_SIDE = 112
_EXAMPLES = 3
_MISTAKES = 6


def thumbnails(images: Sequence[Array], spans: Sequence[tuple[float, float]] | None = None) -> Array:
    """(count, height, width) bytes in the first image's proportions, each stretched over its span of values."""
    height, width = images[0].shape
    size = (max(1, _SIDE * width // max(height, width)), max(1, _SIDE * height // max(height, width)))
    pictures = []
    for image, (low, high) in zip(images, spans or [(float(i.min()), float(i.max())) for i in images], strict=True):
        grey = np.clip((image.astype(float) - low) * (255 / (high - low or 1)), 0, 255).round().astype(np.uint8)
        pictures.append(np.asarray(ImageOps.pad(Image.fromarray(grey), size, color=255)))
    return np.array(pictures)


def method_strips(name: str, recogniser: Recogniser, training: Samples, probes: Samples) -> list[Strip]:
    """For a single projection: the mean and first basis images, and a few probes beside their reconstructions."""
    (steps, projection), *others = recogniser.projections
    images, rows = probes.images.pixels[steps][:, 0], probes.images.rows[probes.positions]
    shape = images.shape[1:]
    if others or len(shape) != 2 or min(shape) < 2:
        return []
    title = f"{name} ({projection.dimensions})"
    strips = []
    if (basis := projection.basis()) is not None:
        mean = training.images.training(steps, training.positions).x.mean(axis=0)
        shown = [image.reshape(shape) for image in (mean, *basis[:BASIS_IMAGES])]
        strips.append(Strip("basis", title, ["mean", *map(str, range(1, len(shown)))], thumbnails(shown)))
    originals = images[np.unique(rows[np.linspace(0, len(rows) - 1, _EXAMPLES).astype(int)])]
    if (rebuilt := projection.reconstruct(originals.reshape(len(originals), -1))) is not None:
        shown = [image.reshape(shape) for pair in zip(originals, rebuilt, strict=True) for image in pair]
        spans = [(float(image.min()), float(image.max())) for image in originals for _ in range(2)]
        strips.append(Strip("reconstructions", title, ["probe", "rebuilt"] * len(originals), thumbnails(shown, spans)))
    return strips


def perturbation_strips(catalogue: Catalogue, probe: int, levels: Sequence[Perturbation]) -> list[Strip]:
    """One probe at each level of each perturbation that changes pixels."""
    frame = Frame(checked(catalogue.faces[probe].origin.read(), catalogue.faces[probe].name))
    strips = []
    for kind, steps in grouped([step for step in levels if not step.needs_eyes], lambda step: step.kind).items():
        pictures = [frame.pixels, *(step.apply(frame).pixels for step in steps)]
        captions = ["none", *(f"{step.level:g}" for step in steps)]
        spans = [black_and_white(frame.pixels)] * len(pictures)
        strips.append(Strip("perturbations", kind, captions, thumbnails(pictures, spans)))
    return strips


def mistake_strips(run: Run, catalogue: Catalogue) -> list[Strip]:
    """The worst-ranked probes of the leading cell that erred on its first split, in the largest design."""

    def missed(position: int) -> Array:
        outcome = run.outcomes[position]
        hits = run.hits(outcome)
        return np.flatnonzero(~hits & (outcome.matches.mate[: len(hits)] >= 0))

    unspoiled = [entry for entry in entries_of(run) if entry.condition.get("perturbation") is None]
    erring = [entry for entry in unspoiled if len(missed(entry.positions[0]))]
    if not erring:
        return []
    entry = max(erring, key=lambda entry: (entry.condition.subjects, entry.rate()))
    matches, rows = entry.outcomes[0].matches, missed(entry.positions[0])
    strips = []
    for row in rows[np.argsort(-matches.rank[rows], kind="stable")][:_MISTAKES]:
        faces = [
            catalogue.faces[i] for i in (run.probes(entry.outcomes[0])[row], matches.rival[row], matches.mate[row])
        ]
        roles = (f"rank {matches.rank[row]}\nprobe", "wrong match", "right match")
        pictures = [face.origin.read().pixels for face in faces]
        if min(pictures[0].shape) > 1:
            captions = [f"{role}\n{face.subject}" for role, face in zip(roles, faces, strict=True)]
            strips.append(Strip("mistakes", entry.name, captions, thumbnails(pictures)))
    return strips
