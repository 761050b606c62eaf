"""An enrolled gallery that names new images."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import Problems, UserError
from facesub.core.formats import Storable
from facesub.datasets.array import Row
from facesub.datasets.base import Origin
from facesub.datasets.eyes import ordered
from facesub.datasets.files import on_disk
from facesub.preprocess.base import Frame, run_steps
from facesub.preprocess.loading import checked, is_blank
from facesub.recognisers.base import Recogniser
from facesub.recognisers.samples import Images, Samples

Image = str | os.PathLike[str] | Array


@dataclass(frozen=True)
class Identification:
    """`subject` is None for an unknown face. `matches` are (subject, distance), nearest first."""

    subject: str | None
    matches: list[tuple[str, float]]
    synthetic: bool


@dataclass(frozen=True, eq=False, repr=False)
class Model(Storable):
    """`subjects` run beside the recogniser's distances, and `shapes` beside its projections."""

    stored_as = "model"

    recogniser: Recogniser
    subjects: tuple[str, ...]
    shapes: tuple[tuple[int, ...], ...]
    threshold: float | None
    description: str
    synthetic: bool

    def __repr__(self) -> str:
        return f"<Model: {self.description}>"

    def identify(
        self,
        images: Sequence[Image],
        eyes: Sequence[Sequence[float] | Array | None] | None = None,
        top: int = 3,
        threshold: float | None = None,
    ) -> list[Identification]:
        """Name each image, given as a file or an array. `eyes` holds x, y, x, y for each, if the model aligns.

        A face is unknown if it is blank, farther than the threshold, or equally near to two subjects.
        """
        if isinstance(images, str | os.PathLike) or (eyes is not None and len(eyes) != len(images)):
            raise UserError("identify takes a list of images, and with `eyes` one entry for each.")
        limit = self.threshold if threshold is None else threshold
        problems = Problems()

        def named(part: slice) -> list[Identification]:
            prepared = []
            for i in range(len(images))[part]:
                with problems.catch():
                    prepared.append(self._prepared(images[i], None if eyes is None else eyes[i], i))
            if problems.found:
                return []
            steps = [steps for steps, _ in self.recogniser.projections]
            pixels = {own: np.array([rows[j] for rows, *_ in prepared]) for j, own in enumerate(steps)}
            positions = np.arange(len(prepared))
            distances = self.recogniser.distances(Samples(Images(pixels, positions, positions), positions))
            found = []
            for row, (_, blank, synthetic) in zip(distances, prepared, strict=True):
                order = np.argsort(row, kind="stable")
                known = not blank and row[order[0]] < row[order[1]] and (limit is None or row[order[0]] <= limit)
                matches = [] if blank else [(self.subjects[j], float(row[j])) for j in order[:top]]
                found.append(
                    Identification(self.subjects[order[0]] if known else None, matches, synthetic or self.synthetic)
                )
            return found

        parts = parallel.each(named, parallel.blocks(len(images), 128))
        problems.raise_any()
        return [identification for part in parts for identification in part]

    def _prepared(
        self, image: Image, eyes: Sequence[float] | Array | None, number: int
    ) -> tuple[list[Array], bool, bool]:
        name = f"number {number + 1}" if isinstance(image, np.ndarray) else os.fspath(image)
        if isinstance(image, np.ndarray) and (image.ndim not in (2, 3) or not image.size):
            raise UserError(f"image {name} has shape {image.shape}; expected (height, width). Pass a list of images.")
        origin: Origin = Row(image) if isinstance(image, np.ndarray) else on_disk(Path(name).name, name)
        picture = origin.read()
        frame = Frame(checked(picture, name), None if eyes is None else ordered(np.ravel(eyes).tolist()))
        frame = replace(frame, normalised=picture.normalised)
        rows = []
        for (steps, _), shape in zip(self.recogniser.projections, self.shapes, strict=True):
            if frame.eyes is None and not frame.normalised and any(step.needs_eyes for step in steps):
                raise UserError(
                    f"{name}: this model aligns faces by their eyes. Give their coordinates with --eyes FILE."
                )
            try:
                result = run_steps(steps, frame, views=False)[0]
            except UserError as error:
                raise UserError(f"{name}: {error}") from None
            if result.shape != shape:
                sizes = ["×".join(map(str, found[::-1])) for found in (result.shape, shape)]
                raise UserError(
                    f"{name} is {sizes[0]} after preprocessing, but the model needs {sizes[1]}. Frame it like "
                    "the gallery, or fit the model with a 'resize' step."
                )
            rows.append(result[None])
        return rows, is_blank(picture.pixels), picture.synthetic
