"""Finds the dominant face of a grey image, and its eyes, with YuNet (Wu, Peng and Yu 2023).

Points are complex numbers, x + iy, with the centre of the first pixel at 0.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np

from facesub.core.arrays import Array

VERSION = str(cv2.__version__)

_SEARCH_SIDES = (288, 640, 1280)
_SEARCH_MARGIN = 32
_MOST_ENLARGED = 2
_LEAST_SIDE = 128
_PLAIN_SIZE = 8
_CANDIDATES = 4
_LEAST_SCORE = 0.6
_SURE_SCORE = 0.85
# Eyes, nose and corners of the mouth in a usual face, with the eyes 1 apart.
_TEMPLATE = np.array([-0.5, 0.5, 0.571j, -0.414 + 1.154j, 0.414 + 1.154j])
_MIRRORED = [1, 0, 2, 4, 3]
# Close-ups, as (distance between the eyes, side) in pixels.
_GLANCE = (40, 128)
_CLOSE_UPS = ((28, 96), _GLANCE, (56, 192), (80, 256))


@dataclass(frozen=True)
class Sighting:
    """`eyes` are the image's left one, then its right one. `score` is the detector's confidence, up to 1."""

    eyes: Array
    score: float

    @property
    def size(self) -> float:
        return float(abs(self.eyes[1] - self.eyes[0]))

    @property
    def weight(self) -> float:
        """Size decides which face is dominant, unless the larger may be no face at all."""
        return self.size * min(1, self.score / _SURE_SCORE) ** 4

    def scaled(self, factor: float) -> "Sighting":
        return Sighting((self.eyes + (0.5 + 0.5j)) * factor - (0.5 + 0.5j), self.score)


class Detector:
    """May be used from several threads. Raises `ValueError` if `model` is not YuNet's file."""

    def __init__(self, model: bytes) -> None:
        self._model = np.frombuffer(model, np.uint8)
        self._thread = threading.local()
        try:
            self._faces_in(np.zeros((_GLANCE[1], _GLANCE[1]), np.uint8))
        except cv2.error:
            raise ValueError from None

    def faces(self, pixels: Array, factor: int, whole: Callable[[], Array]) -> list[Sighting]:
        """The faces of an image, the dominant one first and with exact eyes.

        `pixels` is the image shrunk by `factor`. The `whole` is asked for only where that shows too little.
        """
        image = _as_bytes(pixels)
        found: list[Sighting] = []
        for side in _SEARCH_SIDES:
            if factor > 1 and side > 1.5 * max(image.shape):
                image, found, factor = _as_bytes(whole()), [face.scaled(factor) for face in found], 1
            found = _distinct(found + self._search(image, side))
            # A closer search could only add faces too small to rival one that is plain to see in this one.
            plain = _PLAIN_SIZE * max(image.shape) / side
            if any(face.score >= _SURE_SCORE and face.size >= plain for face in found):
                break
            if factor == 1 and side >= _MOST_ENLARGED * max(image.shape):
                break
        if not found:
            return []
        if factor > 1 and found[0].size < _CLOSE_UPS[0][0]:
            image, found, factor = _as_bytes(whole()), [face.scaled(factor) for face in found], 1
        return [face.scaled(factor) for face in (self._exact(image, found[0]), *found[1:])]

    def _search(self, image: Array, side: int) -> list[Sighting]:
        """The largest faces at one scale, each confirmed upright and at the size that the network knows best."""
        height, width = image.shape
        side = min(side, max(_LEAST_SIDE, _MOST_ENLARGED * max(height, width)))
        small, scales = _resized(image, side / max(height, width))
        # A tight crop needs room around it, and the network needs sides that are multiples of 32.
        padded = np.pad(small, [(_SEARCH_MARGIN, _SEARCH_MARGIN + -length % 32) for length in small.shape])
        rough = [
            Sighting(_stretched(_fitted(points) - _SEARCH_MARGIN * (1 + 1j), 1 / scales), score)
            for points, score in self._faces_in(padded)
        ]
        glances = (self._close_up(image, face, *_GLANCE) for face in _distinct(rough)[:_CANDIDATES])
        return [face for face in glances if face and face.score >= _LEAST_SCORE]

    def _exact(self, image: Array, face: Sighting) -> Sighting:
        """The network's errors differ between scales and between mirror images, so their mean is nearer."""
        looks = [
            self._close_up(image, face, distance, side, mirror)
            for distance, side in _CLOSE_UPS
            for mirror in (False, True)
        ]
        seen = [look for look in looks if look] or [face]
        return Sighting(np.mean([look.eyes for look in seen], axis=0), float(np.mean([look.score for look in seen])))

    def _close_up(
        self, image: Array, face: Sighting, distance: int, side: int, mirror: bool = False
    ) -> Sighting | None:
        """The face seen again, upright in the middle of a square, with its eyes `distance` apart."""
        step = (face.eyes[1] - face.eyes[0]) / distance
        corner = face.eyes.mean() - step * ((side - 1) / 2 + 0.42j * side)
        square = _cut_out(image, corner, step, side)
        found = []
        for points, score in self._faces_in(square[:, ::-1] if mirror else square):
            unmirrored = (side - 1 - points.conj())[_MIRRORED] if mirror else points
            found.append(Sighting(corner + step * _fitted(unmirrored), score))
        return next((other for other in found if _same_face(face, other)), None)

    def _faces_in(self, image: Array) -> list[tuple[Array, float]]:
        """Each face's five landmarks and score, the surest first."""
        # A network serves one thread and is slow to change its size, so some are kept. Large ones take 100 MB.
        kept = self._thread
        if not hasattr(kept, "small"):
            kept.small, kept.large = (lru_cache(number)(partial(_network, self._model)) for number in (8, 1))
        network = kept.small if max(image.shape) < _SEARCH_SIDES[1] else kept.large
        _, rows = network(image.shape[::-1]).detect(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
        return [] if rows is None else [(row[4:14:2] + 1j * row[5:14:2], row[14]) for row in rows.astype(float)]


@contextmanager
def quiet_and_serial() -> Iterator[None]:
    """OpenCV's warnings are about its own internals, and its threads would compete with ours."""
    logging = getattr(cv2.utils, "logging", cv2)  # where OpenCV 4 has these functions
    level, threads = logging.getLogLevel(), cv2.getNumThreads()
    logging.setLogLevel(0)
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        logging.setLogLevel(level)
        cv2.setNumThreads(threads)


def _network(model: Array, size: tuple[int, int]) -> Any:
    return cv2.FaceDetectorYN.create("onnx", model, np.empty(0, np.uint8), size, score_threshold=0.4)


def _as_bytes(pixels: Array) -> Array:
    """With the full range of greys, whatever the format's scale or the photo's exposure."""
    plain = pixels if pixels.dtype == np.uint8 else np.nan_to_num(pixels.astype(np.float32))
    return np.asarray(cv2.normalize(np.ascontiguousarray(plain), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))


def _resized(image: Array, scale: float) -> tuple[Array, Array]:
    """The image at about that scale, without aliasing, and the exact scales along x and y."""
    before = np.array(image.shape[::-1])
    after = np.maximum(np.round(before * scale), 1).astype(int)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return cv2.resize(image, after.tolist(), interpolation=method), after / before


def _stretched(points: Array, scales: Array) -> Array:
    return np.asarray((points.real + 0.5) * scales[0] - 0.5 + 1j * ((points.imag + 0.5) * scales[1] - 0.5))


def _cut_out(image: Array, corner: complex, step: complex, side: int) -> Array:
    """The square whose pixel z lies at corner + step × z in the image."""
    if abs(step) > 1.5:
        corners = corner + step * side * np.array([0, 1, 1j, 1 + 1j])
        left, right = (max(int(x), 0) for x in (corners.real.min(), corners.real.max()))
        top, bottom = (max(int(y), 0) for y in (corners.imag.min(), corners.imag.max()))
        part, factor = image[top:bottom, left:right], round(abs(step))
        if min(part.shape) >= factor:
            image = cv2.resize(part, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
            corner = (corner - complex(left, top) + (0.5 + 0.5j)) / factor - (0.5 + 0.5j)
            step /= factor
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    return np.asarray(cv2.warpAffine(image, matrix, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))


def _fitted(landmarks: Array) -> Array:
    """The eyes of the template, once it is turned, scaled and moved onto all five landmarks."""
    template = _TEMPLATE - _TEMPLATE.mean()
    return np.asarray(landmarks.mean() + template[:2] * np.vdot(template, landmarks) / np.vdot(template, template))


def _same_face(one: Sighting, other: Sighting) -> bool:
    return bool(abs(one.eyes.mean() - other.eyes.mean()) < 0.75 * max(one.size, other.size))


def _distinct(faces: list[Sighting]) -> list[Sighting]:
    """The surest sighting of each face, the weightiest face first."""
    kept: list[Sighting] = []
    for face in sorted(faces, key=lambda face: -face.score):
        if face.size >= 1 and not any(_same_face(face, other) for other in kept):
            kept.append(face)
    return sorted(kept, key=lambda face: -face.weight)
