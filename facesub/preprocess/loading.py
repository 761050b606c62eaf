"""Reads a catalogue's images through the steps, one image at a time, or takes them from the cache."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import xxhash

from facesub.core import cache, limits, parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError, count, some
from facesub.core.grouping import grouped
from facesub.datasets.base import Catalogue, Face
from facesub.datasets.finding import CLOSE_CALL, UNSURE, CorrectedEyes, FoundEyes, find_faces
from facesub.datasets.names import odd_ones_out
from facesub.preprocess import border
from facesub.preprocess.base import Frame, Route, Steps, needs_eyes
from facesub.preprocess.copies import groups_of
from facesub.preprocess.reading import Reading

_NAMED = 100
_DOUBTS = {
    CLOSE_CALL: "It is a close call in {}, where the largest of several faces of about one size is used",
    UNSURE: "The detector is unsure of the face, which may be dark, hidden or not upright, in {}",
}


@dataclass(frozen=True)
class Loaded:
    """`images[steps]` is (images, views, *shape). `identities` are digests of the source pixels.

    `copies` are groups of images that show one photograph, each led by the one to keep.
    `blank` images show no face: they are neither trained on nor enrolled, and as probes they are misses.
    `faceless` are those among them that are not of one grey, but in which the detector finds no face.
    `borders[steps]` has a row for each image: what those steps leave in its corners, beside the face.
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
    faceless: Array
    borders: dict[Steps, Array]


@dataclass(frozen=True)
class Located:
    """Every image's `eyes`, whether they were `detected`, and the images in which no face was."""

    eyes: list[Array | None]
    detected: bool = False
    faceless: frozenset[int] = frozenset()
    notes: list[str] = field(default_factory=list)


def locate_eyes(catalogue: Catalogue, front_ends: Sequence[Steps]) -> Located:
    """Eyes are looked for only if some step needs them."""
    faces, source = catalogue.faces, catalogue.eyes
    unneeded = Located([None] * len(faces))
    if not needs_eyes(*front_ends):
        if isinstance(source, FoundEyes):
            return replace(unneeded, notes=["'eyes: auto' does nothing here: no step uses the eyes. Add 'align'."])
        return unneeded
    if faces[0].origin.read().normalised:
        return replace(unneeded, notes=["The .sfi files are already normalised, so CSU's steps are not applied again."])
    if source is None:
        raise UserError("'align' needs eye coordinates. Set the data set's 'eyes' to a file of them, or to auto.")
    if isinstance(source, FoundEyes):
        return _detected(faces, source)
    eyes = source(faces)
    eyeless = frozenset(i for i, found in enumerate(eyes) if found is None)
    marked = source.faceless if isinstance(source, CorrectedEyes) else ()
    if missing := [faces[i].name for i in sorted(eyeless) if faces[i].name not in marked]:
        raise UserError(
            f"'align' finds no eye coordinates for {count(len(missing), 'image')}: {some(missing, 20)}. "
            "Set 'eyes' to a file that has them all (for FERET, CSU's coords.3368), or 'exclude' these images."
        )
    return Located(eyes, isinstance(source, CorrectedEyes), eyeless)


def _detected(faces: Sequence[Face], source: FoundEyes) -> Located:
    findings = find_faces([face.origin for face in faces], source.detector)
    faceless = frozenset(i for i, finding in enumerate(findings) if finding.eyes is None)
    notes = []
    for doubt, wording in _DOUBTS.items():
        if names := [face.name for face, finding in zip(faces, findings, strict=True) if finding.doubt == doubt]:
            found = wording.format(count(len(names), "image"))
            notes.append(f"{found}: {some(names, _NAMED)}. Check the eyes with 'facesub data eyes'.")
    return Located([finding.eyes for finding in findings], True, faceless, notes)


def _content_digest(faces: Sequence[Face]) -> str:
    """A file that cannot be read changes the digest, and is reported when the images are decoded."""

    def digest(face: Face) -> bytes:
        try:
            return face.origin.digest()
        except UserError:
            return bytes(16)

    return xxhash.xxh3_128_hexdigest(b"".join(map(digest, faces)))


class Loader:
    """Puts every image through each distinct list of steps. All faulty images are reported together.

    Creating it reads a few images spread over the set, to learn the `usual` shape after each list.
    Without `copies` there is no search for them, and only identical images are known as copies.
    """

    def __init__(
        self, catalogue: Catalogue, front_ends: Sequence[Steps], views: bool = True, copies: bool = True
    ) -> None:
        self.faces, self.views = catalogue.faces, views
        self.front_ends = list(dict.fromkeys(front_ends))
        self.located = locate_eyes(catalogue, self.front_ends)
        self.reading = Reading(self.faces, copies)
        self.refused: dict[int, str] = {}
        with_face = np.array([i for i in range(len(self.faces)) if i not in self.located.faceless])
        if not len(with_face):
            raise UserError(f"no face is found in any of the {len(self.faces):,} images. Are they upright photos?")
        route = Route(self.front_ends, views)
        sample = [results for i in self.reading.sample(with_face) if (results := self._through(route, i))]
        self.usual: dict[Steps, tuple[int, ...]] = {}
        for k, steps in enumerate(self.front_ends if sample else ()):
            self.usual[steps] = Counter(results[k][0].shape for results in sample).most_common(1)[0][0]
        self.bytes = 4 * len(self.faces) * sum(map(math.prod, self.usual.values()))
        limits.require_memory(self.bytes, f"Holding {len(self.faces):,} images", "Shrink them with a 'resize' step.")

    def load(self) -> Loaded:
        content = _content_digest(self.faces)
        keys = {steps: self._key(content, steps) for steps in self.front_ends}
        facts_key = cache.key(content, "facts", self.reading.copies)
        entries = {steps: entry for steps, key in keys.items() if (entry := cache.load(key)) is not None}
        missing = [steps for steps in keys if steps not in entries]
        facts = cache.load(facts_key)
        if missing or facts is None:
            entries |= self._read_all(missing)
            facts = facts or self._facts()
            if _content_digest(self.faces) != content:
                raise UserError("the images changed while they were being read. Run the command again.")
            parallel.each(lambda steps: cache.store(keys[steps], entries[steps]), missing)
            cache.store(facts_key, facts)
            cache.trim()
        faceless = np.isin(np.arange(len(self.faces)), list(self.located.faceless)) & ~facts["blank"]
        return Loaded(
            images={steps: entries[steps]["images"] for steps in keys},
            identities=tuple(row.tobytes().hex() for row in facts["identities"]),
            eyes=self.located.eyes,
            blank=facts["blank"] | faceless,
            synthetic=facts["synthetic"],
            key=cache.key(*keys.values()),
            copies=groups_of(facts["leaders"]),
            notes=self.located.notes + self._faceless_notes(faceless),
            faceless=faceless,
            borders={steps: entries[steps]["borders"] for steps in keys},
        )

    def _key(self, content: str, steps: Steps) -> str:
        eyes = xxhash.xxh3_128()
        if needs_eyes(steps):
            for pair in self.located.eyes:
                eyes.update(b"none" if pair is None else np.asarray(pair, float).tobytes())
        spelled_out = [step.spelled_out() for step in steps]
        faceless = sorted(self.located.faceless)
        return cache.key(content, self.views, spelled_out, eyes.hexdigest(), self.located.detected, faceless)

    def _facts(self) -> dict[str, Array]:
        seen, synthetic = self.reading.seen, self.reading.synthetic
        leaders = self.reading.leaders()
        return {"identities": seen.identities, "blank": seen.blank, "synthetic": synthetic, "leaders": leaders}

    def _faceless_notes(self, faceless: Array) -> list[str]:
        names = [self.faces[i].name for i in np.flatnonzero(faceless)]
        if not names:
            return []
        return [
            f"No face is found in {count(len(names), 'image')}: {some(names, _NAMED)}. As a probe such an image counts "
            "as a miss; in a gallery it is neither trained on nor matched. 'facesub data eyes' lets you mark the eyes."
        ]

    def _frame(self, i: int) -> Frame | None:
        return self.reading.read(i, self.located.eyes[i], self.located.detected)

    def _through(self, route: Route, i: int) -> list[tuple[Array, Frame]]:
        """What the route makes of an image, or nothing if that is faulty or has no face."""
        frame = self._frame(i)
        if frame is None or i in self.located.faceless:
            return []
        try:
            return route.run(frame)
        except UserError as error:
            self.refused[i] = str(error)
            return []

    def _read_all(self, front_ends: list[Steps]) -> dict[Steps, dict[str, Array]]:
        route, number = Route(front_ends, self.views), len(self.faces)
        shapes = [self.usual.get(steps, ()) for steps in front_ends]
        images = [np.zeros((number, *shape), np.float32) for shape in shapes]
        borders = np.zeros((len(front_ends), number, border.POINTS), np.float32)
        aligned = [needs_eyes(steps) for steps in front_ends]
        misfits: list[int] = []

        def read(i: int) -> None:
            for k, (views, picture) in enumerate(self._through(route, i)):
                if views.shape == shapes[k]:
                    images[k][i] = views
                    borders[k, i] = border.border_of(picture.pixels, picture.eyes if aligned[k] else None)
                else:
                    misfits.append(i)

        self.reading.each(read, sum(map(math.prod, shapes)))
        self._raise_problems(bool(misfits and self.usual))
        self._require_one_scale(route)
        return {steps: {"images": images[k], "borders": borders[k]} for k, steps in enumerate(front_ends)}

    def _raise_problems(self, mixed_sizes: bool) -> None:
        texts = [text for _, text in sorted(self.reading.unreadable.items())]
        for reason, images in grouped(sorted(self.refused), self.refused.__getitem__).items():
            texts.append(f"{some((self.faces[i].name for i in images), 3)}: {reason}")
        if mixed_sizes:
            texts.append(self._mixed_sizes())
        if texts:
            raise UserError(*texts)

    def _mixed_sizes(self) -> str:
        every = zip(self.faces, self.reading.seen.sizes.tolist(), strict=True)
        sizes = {face.name: (width, height) for face, (height, width) in every if width}
        (width, height), _ = Counter(sizes.values()).most_common(1)[0]
        odd = {name: size for name, size in sizes.items() if size != (width, height)}
        if pattern := odd_ones_out(list(odd), [face.name for face in self.faces]):
            exclude = [pattern]
        else:
            exclude = list(odd) if len(odd) <= 3 else ["PATTERN"]
        return (
            f"the images differ in size: most are {width}×{height}, but not "
            f"{some(f'{name} ({w}×{h})' for name, (w, h) in odd.items())}. Either add "
            f"preprocess: [{{kind: resize, width: {width}, height: {height}}}], "
            f"or leave them out with exclude: {exclude} in the data set."
        )

    def _require_one_scale(self, route: Route) -> None:
        """Images on different scales are refused, unless every list of steps takes the scale away."""
        scales = self.reading.two_scales()
        if scales is None or self._ignores_scale(route, scales[1]):
            return
        few, many = sorted(scales, key=len)
        peaks = self.reading.seen.peaks
        raise UserError(
            f"the images have different ranges of values: most go up to {peaks[many].max():.4g}, but "
            f"{some(self.faces[i].name for i in few)} to {peaks[few].max():.4g}. Save them all in one way, "
            "or add 'standardize' or 'equalize' to 'preprocess'."
        )

    def _ignores_scale(self, route: Route, images: Array) -> bool:
        frame = self._frame(next((i for i in images if i not in self.located.faceless), images[0]))
        assert frame is not None
        fainter = replace(frame, pixels=frame.pixels / 256)
        for (one, _), (other, _) in zip(route.run(frame), route.run(fainter), strict=True):
            if np.linalg.norm(one - other) > 0.01 * np.linalg.norm(one):
                return False
        return True
