"""Reads a catalogue's images through the steps, one image at a time, or takes them from the cache."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from facesub.core import cache, limits, parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError, count, some
from facesub.core.grouping import grouped
from facesub.core.progress import progress
from facesub.datasets.base import Catalogue, Face
from facesub.datasets.names import odd_ones_out
from facesub.datasets.picture import Picture
from facesub.preprocess.base import Frame, Steps, run_steps


@dataclass(frozen=True)
class Loaded:
    """`images[steps]` is (images, views, *shape). `identities` are digests of the source pixels.

    `copies` are groups of images that show one photograph, each led by the one to keep.
    `blank` images show no face: they are neither trained on nor enrolled, and as probes they are misses.
    `notes` are for the reader of the results. `key` changes whenever the images may have.
    """

    images: dict[Steps, Array]
    identities: tuple[str, ...]
    eyes: list[Array | None]
    blank: Array
    synthetic: Array
    key: str
    copies: list[list[int]]
    notes: list[str]


def eyes_for(catalogue: Catalogue, front_ends: Sequence[Steps]) -> list[Array | None]:
    """Every image's eyes if some step needs them."""
    if not any(step.needs_eyes for steps in front_ends for step in steps):
        return [None] * len(catalogue.faces)
    if _is_normalised(catalogue):
        return [None] * len(catalogue.faces)
    if catalogue.eyes is None:
        raise UserError("'align' needs eye coordinates. Set the data set's 'eyes' to a file of them.")
    eyes = catalogue.eyes(catalogue.faces)
    if missing := [face.name for face, found in zip(catalogue.faces, eyes, strict=True) if found is None]:
        raise UserError(
            f"'align' finds no eye coordinates for {count(len(missing), 'image')}: {some(missing, 20)}. "
            "Set 'eyes' to a file that has them all (for FERET, CSU's coords.3368)."
        )
    return eyes


def _is_normalised(catalogue: Catalogue) -> bool:
    return catalogue.faces[0].origin.read().normalised


def _content_digest(faces: Sequence[Face]) -> str:
    """A file that cannot be read changes the digest, and is reported when the images are decoded."""

    def digest(face: Face) -> bytes:
        try:
            return face.origin.digest()
        except UserError:
            return bytes(16)

    parts = parallel.each(lambda part: b"".join(map(digest, faces[part])), parallel.blocks(len(faces), 512))
    return xxhash.xxh3_128_hexdigest(b"".join(parts))


def checked(picture: Picture, name: str) -> Array:
    """The picture's pixels in single precision, all finite."""
    with np.errstate(over="ignore"):
        pixels = np.ascontiguousarray(picture.pixels, np.float32)
    if picture.pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise UserError(f"image {name} has NaN or infinite pixels. Fill them in, or remove the image.")
    return pixels


def identity_of(pixels: Array) -> bytes:
    """Equal for equal `checked` pixels, whatever file they came from. Stored runs are paired by it."""
    return xxhash.xxh3_128_digest(pixels.data, seed=pixels.shape[1])


def is_blank(pixels: Array) -> bool:
    return bool(pixels.min() == pixels.max())


class Loader:
    """Puts every image through each distinct list of steps. All faulty images are reported together.

    Creating it reads a few images spread over the set, to learn the `usual` shape after each list.
    """

    def __init__(self, catalogue: Catalogue, front_ends: Sequence[Steps], views: bool = True) -> None:
        self.catalogue, self.views = catalogue, views
        self.faces, self.front_ends = catalogue.faces, list(dict.fromkeys(front_ends))
        self.eyes = eyes_for(catalogue, front_ends)
        self.images: dict[Steps, Array] = {}
        self.shapes: dict[Steps, dict[int, tuple[int, ...]]] = {steps: {} for steps in front_ends}
        self.sizes: dict[int, tuple[int, ...]] = {}
        self.identities = np.zeros((len(self.faces), 16), np.uint8)
        self.blank, self.synthetic = np.zeros((2, len(self.faces)), bool)
        self.unreadable: dict[int, str] = {}
        self.refused: dict[int, str] = {}
        for i in np.unique(np.linspace(0, len(self.faces) - 1, 3).astype(int)):
            self._read(int(i))
        self.usual = {steps: Counter(at.values()).most_common(1)[0][0] for steps, at in self.shapes.items() if at}
        self.bytes = 4 * len(self.faces) * sum(map(math.prod, self.usual.values()))
        limits.require_memory(self.bytes, f"Holding {len(self.faces):,} images", "Shrink them with a 'resize' step.")

    def load(self) -> Loaded:
        content = _content_digest(self.faces)
        keys = {
            steps: cache.key(
                content,
                self.views,
                [step.spelled_out() for step in steps],
                np.array(self.eyes).tolist() if any(step.needs_eyes for step in steps) else None,
            )
            for steps in self.front_ends
        }
        entries = {steps: entry for steps, key in keys.items() if (entry := cache.load(key)) is not None}
        self.front_ends = [steps for steps in keys if steps not in entries]
        if self.front_ends:
            self._read_all()
            facts = {"identities": self.identities, "blank": self.blank, "synthetic": self.synthetic}
            entries |= {steps: {"images": images, **facts} for steps, images in self.images.items()}
            if _content_digest(self.faces) != content:
                raise UserError("the images changed while they were being read. Run the command again.")
            parallel.each(lambda steps: cache.store(keys[steps], entries[steps]), self.front_ends)
            cache.trim()
        first = next(iter(entries.values()))
        identities = tuple(row.tobytes().hex() for row in first["identities"])
        images = {steps: entries[steps]["images"] for steps in keys}
        groups = grouped(range(len(identities)), identities.__getitem__).values()
        copies = [group for group in groups if len(group) > 1]
        notes = []
        if any(step.needs_eyes for steps in keys for step in steps) and _is_normalised(self.catalogue):
            notes.append("The .sfi files are already normalised, so CSU's steps are not applied again.")
        key = cache.key(*keys.values())
        return Loaded(images, identities, self.eyes, first["blank"], first["synthetic"], key, copies, notes)

    def _read_all(self) -> None:
        shapes = {steps: self.usual[steps] for steps in self.front_ends if steps in self.usual}
        self.images = {steps: np.empty((len(self.faces), *shape), np.float32) for steps, shape in shapes.items()}

        def read(i: int) -> None:
            self._read(i)
            advance()

        with progress("Reading images", len(self.faces)) as advance:
            parallel.each_quickest(read, range(len(self.faces)))
        self._raise_problems()

    def _read(self, i: int) -> None:
        try:
            picture = self.faces[i].origin.read()
            pixels = checked(picture, self.faces[i].name)
        except UserError as error:
            self.unreadable[i] = str(error)
            return
        self.identities[i] = np.frombuffer(identity_of(pixels), np.uint8)
        self.blank[i], self.synthetic[i], self.sizes[i] = (is_blank(picture.pixels), picture.synthetic, pixels.shape)
        seed = int.from_bytes(self.identities[i, :8].tobytes())
        frame = Frame(pixels, self.eyes[i], seed=seed, normalised=picture.normalised)
        shared = dict[Steps, list[Frame]]() if len(self.front_ends) > 1 else None
        for steps in self.front_ends:
            try:
                views = run_steps(steps, frame, shared, self.views)
            except UserError as error:
                self.refused[i] = str(error)
                return
            self.shapes[steps][i] = views.shape
            if steps in self.images and self.images[steps].shape[1:] == views.shape:
                self.images[steps][i] = views

    def _raise_problems(self) -> None:
        texts = [text for _, text in sorted(self.unreadable.items())]
        for reason, images in grouped(sorted(self.refused), self.refused.__getitem__).items():
            texts.append(f"{some((self.faces[i].name for i in images), 3)}: {reason}")
        mixed = next((found for found in self.shapes.values() if len(set(found.values())) > 1), None)
        if mixed:
            texts.append(self._mixed_sizes(sorted(mixed)))
        if texts:
            raise UserError(*texts)

    def _mixed_sizes(self, images: list[int]) -> str:
        (height, width), _ = Counter(self.sizes[i] for i in images).most_common(1)[0]
        odd = {self.faces[i].name: self.sizes[i] for i in images if self.sizes[i] != (height, width)}
        pattern = odd_ones_out(list(odd), [face.name for face in self.faces])
        exclude = [pattern] if pattern else list(odd) if len(odd) <= 3 else ["PATTERN"]
        return (
            f"the images differ in size: most are {width}×{height}, but not "
            f"{some(f'{name} ({w}×{h})' for name, (h, w) in odd.items())}. Either add "
            f"preprocess: [{{kind: resize, width: {width}, height: {height}}}], "
            f"or leave them out with exclude: {exclude} in the data set."
        )
