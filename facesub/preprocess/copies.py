"""Finds images that show one photograph, at another size or compression.

Thumbnails name each image's likeliest original. Since a small face hardly shows in a thumbnail, the two images
are then read again and compared closely.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.grouping import grouped
from facesub.core.progress import progress
from facesub.datasets.picture import is_smooth, sampled

THUMBNAIL = 16

_LEAST_SIDE = 8
_NEAR_BLACK = 6 / 255
_BUCKET = 512
_HALF_WITH_OVERLAP = 0.56
_FINEST_GRID = 128


@dataclass(frozen=True)
class _Tolerance:
    """The most that copies differ by, over the whole image and at any one place, in deviations of its greys."""

    overall: float
    local: float


_RESAMPLED_OR_LOSSY = _Tolerance(0.06, 0.2)
_NEITHER = _Tolerance(0.02, 0.1)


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
    images = images[np.lexsort((seen.losses[images], -seen.sizes[images].prod(axis=1)))]
    nearest, distances = _nearest_earlier(seen.thumbnails[images])
    originals = images[nearest]
    untouched = (seen.sizes[images] == seen.sizes[originals]).all(axis=1) & (seen.losses[images] == 0)
    # The fewer pixels an image has, the more resampling and compression show in its thumbnail.
    reach = np.where(untouched, _NEITHER.overall, np.minimum(0.02 + 4 / seen.sizes[images].min(axis=1), 0.15))
    suspects = np.flatnonzero(distances <= reach)

    def is_copy(k: int, original: int) -> bool:
        return _same_photo(read(original), read(images[k]), _NEITHER if untouched[k] else _RESAMPLED_OR_LOSSY)

    def confirm(k: int) -> bool:
        advance()
        return is_copy(k, originals[k])

    with progress("Comparing similar images", len(suspects)) as advance:
        confirmed = suspects[np.array(parallel.each(confirm, suspects.tolist()), bool)]
    for k in confirmed:
        # Frames of a film are each like the last, and must not all become one photo by way of each other.
        leader = leaders[originals[k]]
        smaller = (seen.sizes[images[k]] != seen.sizes[leader]).any()
        if leader == originals[k] or smaller or is_copy(k, leader):
            leaders[images[k]] = leader
    return np.asarray(leaders[leaders])


def groups_of(leaders: Array) -> list[list[int]]:
    """The groups of more than one image, each with its leader first."""
    followers = np.flatnonzero(leaders != np.arange(len(leaders))).tolist()
    groups = grouped(followers, lambda i: int(leaders[i]))
    return [[leader, *groups[leader]] for leader in sorted(groups)]


def _nearest_earlier(thumbnails: Array) -> tuple[Array, Array]:
    """For each unit row, the nearest row before it and the distance, wherever that is far less than is usual.

    The rows are halved again and again along their main axis, and only rows in one bucket are compared.
    The halves overlap, so that two rows that are nearly the same stay together in one of them.
    """
    nearest, closeness = np.zeros(len(thumbnails), np.intp), np.full(len(thumbnails), -1.0)
    pending = [np.arange(len(thumbnails))] if len(thumbnails) else []
    while pending:
        members = pending.pop()
        rows = thumbnails[members].astype(np.float32)
        if len(members) > _BUCKET:
            order = members[np.argsort(rows @ _main_axis(rows))]
            half = int(_HALF_WITH_OVERLAP * len(members))
            pending += [np.sort(order[:half]), np.sort(order[-half:])]
            continue
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)  # half precision has changed their lengths
        cosines = np.where(np.tri(len(rows), k=-1, dtype=bool), rows @ rows.T, -1)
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
    if not is_smooth(original):
        return False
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
