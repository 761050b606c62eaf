"""Nearest-neighbour search in blocks, for one number of features or a whole sweep of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.scorers.distances import Distance
from facesub.scorers.ranking import Matches, Roll, rank

_SINGLE_PRECISION_WIDTH = 1024  # beyond this the error bound leaves too many pairs in doubt


def _probe_blocks(probes: int, gallery: int) -> list[slice]:
    return parallel.blocks(probes, min(int(np.clip((1 << 21) // gallery, 128, 640)), max(32, -(-probes // 2))))


def _fits_single_precision(gallery: Array, probes: Array, widths: Sequence[int]) -> bool:
    """Whether the squares of the vectors' lengths neither overflow nor underflow, at every width."""
    if widths[-1] > _SINGLE_PRECISION_WIDTH:
        return False
    for features in (gallery, probes):
        shortest = features[:, : widths[0]]
        peaks = np.maximum(shortest.max(axis=1), -shortest.min(axis=1))
        if max(features.max(), -features.min()) > 1e15 or ((peaks > 0) & (peaks < 1e-12)).any():
            return False
    return True


def search(
    kind: type[Distance],
    gallery: Array,
    labels: Array,
    probes: Array,
    probe_labels: Array,
    widths: Sequence[int],
    keep: bool = False,
) -> list[tuple[Matches, Array | None]]:
    """The matches over the first `widths` features, which must rise, and with `keep` all the distances.

    Without `keep`, working memory does not grow with the number of probes.
    """
    roll = Roll(labels)
    if (roll.order != np.arange(len(labels))).any():
        gallery = gallery[roll.order]
    single = not (keep and kind.cancels) and _fits_single_precision(gallery, probes, widths)
    distance = kind(gallery, widths, np.float32 if single else np.float64, len(probes))
    own, back = roll.place(probe_labels), np.argsort(roll.order)
    kept = [np.empty((len(probes), len(gallery)), np.float32) if keep else None for _ in widths]

    @np.errstate()
    def match(part: slice) -> list[Matches]:
        # With NumPy's default buffer, broadcasts over short rows are copied first, at half the speed.
        np.setbufsize(256)  # errstate restores it
        block = probes[part].astype(np.float64, copy=False)
        found, matches = distance.estimates(block), []
        # Small blocks are ranked several widths at a time, as if they were more probes.
        for group in parallel.blocks(len(widths), (1 << 19) // (len(block) * len(gallery))):
            estimates, bounds = zip(*islice(found, len(widths[group])), strict=True)
            for scores, values in zip(kept[group], estimates, strict=True):
                if scores is not None:
                    scores[part] = kind.finish(values).take(back, axis=1)
            stacked = estimates[0] if len(estimates) == 1 else np.vstack(estimates)
            exact = partial(_exact, kind, block, gallery, np.array(widths[group]))
            ranked = rank(stacked, np.concatenate(bounds), exact, roll, np.tile(own[part], len(bounds)))
            matches += [ranked[rows] for rows in parallel.blocks(len(stacked), len(block))]
        return matches

    parts = parallel.each(match, _probe_blocks(len(probes), len(gallery)))
    joined = [Matches.joined(pieces) for pieces in zip(*parts, strict=True)]
    return [
        (replace(m, mate_distance=kind.finish(m.mate_distance), rival_distance=kind.finish(m.rival_distance)), scores)
        for m, scores in zip(joined, kept, strict=True)
    ]


def _exact(kind: type[Distance], probes: Array, gallery: Array, widths: Array, rows: Array, entries: Array) -> Array:
    """`rows` count through the probes once for each width."""
    distances, widest = np.empty(len(rows)), widths[-1]
    turn, probe = np.divmod(rows, len(probes))
    for part in parallel.blocks(len(rows), (1 << 16) // widest):
        a, b = probes[probe[part], :widest], gallery[entries[part], :widest].astype(np.float64, copy=False)
        if len(widths) > 1:  # a feature that is zero on both sides adds nothing to any distance
            beyond = np.arange(widest) >= widths[turn[part], None]
            a[beyond] = b[beyond] = 0
        distances[part] = kind.exact(a, b)
    return distances


def pairwise(kind: type[Distance], gallery: Array, probes: Array) -> Array:
    """All (probes, gallery) distances, in double precision."""
    distance = kind(gallery, [gallery.shape[1]], np.float64, len(probes))
    parts = _probe_blocks(len(probes), len(gallery))
    return np.vstack(parallel.each(lambda part: kind.finish(next(distance.estimates(probes[part]))[0]), parts))
