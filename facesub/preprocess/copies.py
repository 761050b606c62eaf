"""Finds images that show one photograph, at another size or compression.

Thumbnails name each image's likeliest original. Since a small face hardly shows in a thumbnail, the two images
are then read again and compared closely.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.grouping import grouped
from facesub.core.progress import progress
from facesub.datasets.picture import is_smooth, sampled

THUMBNAIL = 16

_LEAST_SIDE = 8
_NEAR_BLACK = 6 / 255
_FARTHEST_THUMBNAIL = 0.15
_BUCKET = 512
_HALF_WITH_OVERLAP = 0.56
_FINEST_GRID = 256


@dataclass(frozen=True)
class _Tolerance:
    """The most that copies differ by, in deviations of their greys: in thumbnail, over the whole and at one place."""

    thumbnail: float
    overall: float
    local: float


@dataclass(frozen=True)
class Glimpses:
    """A row for each image. `sizes` are (height, width), and `peaks` the largest magnitudes among the pixels."""

    identities: Array
    blank: Array
    sizes: Array
    losses: Array
    peaks: Array
    thumbnails: Array
    contrasts: Array

    @classmethod
    def for_images(cls, number: int) -> "Glimpses":
        losses, peaks, contrasts = np.zeros((3, number))
        identities, sizes = np.zeros((number, 16), np.uint8), np.zeros((number, 2), int)
        thumbnails = np.zeros((number, THUMBNAIL**2), np.float16)
        return cls(identities, np.zeros(number, bool), sizes, losses, peaks, thumbnails, contrasts)

    def add_thumbnail(self, i: int, pixels: Array) -> None:
        if min(pixels.shape) >= _LEAST_SIDE:
            thumbnail = sampled(pixels, THUMBNAIL, THUMBNAIL).ravel().astype(float)
            self.contrasts[i] = thumbnail.max() - thumbnail.min()
            self.thumbnails[i] = _unit(thumbnail)


def find_leaders(seen: Glimpses, read: Callable[[int], Array]) -> Array:
    """For each image, the one to keep in its place: the largest, then the least lossy, then the first copy of it."""
    leaders = np.arange(len(seen.blank))
    shown = np.flatnonzero(~seen.blank & seen.sizes.all(axis=1))  # an unreadable image has no size
    for group in grouped(shown, lambda i: seen.identities[i].tobytes()).values():
        leaders[group] = group[0]
    distinct = leaders == np.arange(len(leaders))
    images = np.flatnonzero(distinct & (seen.contrasts > _NEAR_BLACK * np.median(seen.peaks)))
    areas = seen.sizes.prod(axis=1)
    images = images[np.lexsort((seen.losses[images], -areas[images]))]

    def is_copy(image: int, original: int) -> bool:
        return _same_photo(read(original), read(image), _tolerance(seen, image, original))

    # Small copies of two shots can be nearer to each other than to their originals, so larger images come first.
    larger = np.searchsorted(-areas[images], -areas[images])
    originals = _confirmed(_suspects(seen, images, larger), is_copy)
    of_one_size = _suspects(seen, images, np.arange(len(images)))
    originals |= _confirmed(
        {i: other for i, other in of_one_size.items() if i not in originals and areas[i] == areas[other]}, is_copy
    )
    for image in filter(originals.__contains__, images.tolist()):
        # Frames of a film are each like the last, and must not all become one photo by way of each other.
        leader = leaders[originals[image]]
        if leader == originals[image] or areas[image] < areas[leader] or is_copy(image, leader):
            leaders[image] = leader
    return np.asarray(leaders[leaders])


def _suspects(seen: Glimpses, images: Array, ahead: Array) -> dict[int, int]:
    """Each image's likeliest original among so many of the first `images`, if their thumbnails are near enough."""
    if not ahead.any():
        return {}
    nearest, distances = _nearest_ahead(seen.thumbnails[images], ahead)
    near = np.flatnonzero(distances <= _FARTHEST_THUMBNAIL)
    pairs = zip(images[near].tolist(), images[nearest[near]].tolist(), distances[near], strict=True)
    return {i: other for i, other, distance in pairs if distance <= _tolerance(seen, i, other).thumbnail}


def _confirmed(suspects: dict[int, int], is_copy: Callable[[int, int], bool]) -> dict[int, int]:
    def confirm(image: int) -> bool:
        advance()
        return is_copy(image, suspects[image])

    with progress("Comparing similar images", len(suspects)) as advance:
        return dict(compress(suspects.items(), parallel.each(confirm, list(suspects))))


def _tolerance(seen: Glimpses, image: int, original: int) -> _Tolerance:
    """The fewer pixels a copy has, the more its resampling and compression show."""
    side = int(seen.sizes[image].min())
    thumbnail = min(0.02 + 4 / side, _FARTHEST_THUMBNAIL)
    if (seen.sizes[image] != seen.sizes[original]).any():
        return _Tolerance(thumbnail, 0.065, min(max(0.2, 32 / side), 0.7))
    return _Tolerance(thumbnail, 0.065, 0.2) if seen.losses[image] else _Tolerance(0.02, 0.02, 0.1)


def groups_of(leaders: Array) -> list[list[int]]:
    """The groups of more than one image, each with its leader first."""
    followers = np.flatnonzero(leaders != np.arange(len(leaders))).tolist()
    groups = grouped(followers, lambda i: int(leaders[i]))
    return [[leader, *groups[leader]] for leader in sorted(groups)]


def _nearest_ahead(thumbnails: Array, ahead: Array) -> tuple[Array, Array]:
    """For each unit row, the nearest of the first `ahead` rows and its distance, wherever that is unusually small.

    The rows are halved again and again along their main axis, and only rows in one bucket are compared.
    The halves overlap, so that two rows that are nearly the same stay together in one of them.
    """
    nearest, closeness = np.zeros(len(thumbnails), np.intp), np.full(len(thumbnails), -1.0)
    pending = [np.arange(len(thumbnails))]
    while pending:
        members = pending.pop()
        rows = thumbnails[members].astype(np.float32)
        if len(members) > _BUCKET:
            order = members[np.argsort(rows @ _main_axis(rows))]
            half = int(_HALF_WITH_OVERLAP * len(members))
            pending += [np.sort(order[:half]), np.sort(order[-half:])]
            continue
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)  # half precision has changed their lengths
        cosines = np.where(members < ahead[members, None], rows @ rows.T, -1)
        best = cosines.max(axis=1)
        nearer = best > closeness[members]
        nearest[members[nearer]] = members[cosines.argmax(axis=1)[nearer]]
        closeness[members[nearer]] = best[nearer]
    return nearest, np.sqrt(np.maximum(2 - 2 * closeness, 0))


def _main_axis(rows: Array) -> Array:
    """Roughly, by a few power iterations on a sample."""
    sample = rows[:: len(rows) // 256]
    sample = sample - sample.mean(axis=0)
    axis: Array = sample[np.argmax(np.square(sample).sum(axis=1))]
    for _ in range(4):
        axis = sample @ axis @ sample
        axis /= np.linalg.norm(axis) or 1
    return axis


def _same_photo(original: Array, copy: Array, tolerance: _Tolerance) -> bool:
    return is_smooth(original) and any(_agree(form, copy, tolerance) for form in _forms(original, copy.shape))


def _forms(original: Array, shape: tuple[int, ...]) -> Iterator[Array]:
    """The image, and what resizers make of it that take the nearest pixel: they alias, which blurring cannot undo."""
    yield original
    if original.shape != shape:
        for offset in (0.5, 0):
            rows, columns = (
                (np.arange(new) + offset) * old / new for old, new in zip(original.shape, shape, strict=True)
            )
            yield original[np.ix_(rows.astype(int), columns.astype(int))]


def _agree(original: Array, copy: Array, tolerance: _Tolerance) -> bool:
    grid = np.clip(np.array(copy.shape) // 2, _LEAST_SIDE, _FINEST_GRID)
    one, other = (_unit(sampled(pixels, *grid).astype(float)) for pixels in (original, copy))
    difference = (one - other).ravel()
    if original.shape != copy.shape:
        slips = _slips((one + other) / 2, grid / copy.shape)
        difference -= slips @ np.linalg.lstsq(slips, difference)[0].clip(-1, 1)
    local = np.abs(difference).max() * np.sqrt(difference.size)
    return bool(np.linalg.norm(difference) <= tolerance.overall and local <= tolerance.local)


def _slips(image: Array, pixel: Array) -> Array:
    """A column for each edge: how the image changes if that edge moves by a pixel. Resizers differ by as much."""
    down, across = np.gradient(image) * pixel[:, None, None]
    y, x = np.indices(image.shape) / (np.array(image.shape) - 1)[:, None, None]
    return np.stack([down * y, down * (1 - y), across * x, across * (1 - x)], axis=-1).reshape(-1, 4)


def _unit(values: Array) -> Array:
    centred = values - values.sum() / values.size
    return np.asarray(centred / (np.sqrt(np.vdot(centred, centred)) or 1))
