"""How well the corners of the images alone identify people. A method that sees them can do as well with no face."""

import math
from collections.abc import Sequence

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.caveats import BACKDROP_NOTE
from facesub.preprocess.loading import Loaded
from facesub.protocols.base import Split

_MOST_PROBES = 400
_MOST_PAIRS = 500_000
_LEAST_PROBES = 50
_PAIRS_AT_ONCE = 2_000
_LEAST_GAIN = 0.5
_LEAST_DEVIATIONS = 3


def backdrop_note(loaded: Loaded, labels: Array, splits: Sequence[Split]) -> str | None:
    """A note if the corners that some list of steps leaves get at least half way from chance to a perfect rate.

    Probes of the largest design's first split are matched to its gallery by the L1 distance.
    """
    split = max(splits, key=lambda split: (split.subjects, len(split.gallery), -split.number))
    gallery = split.gallery[~loaded.blank[split.gallery]]
    probes = np.unique(np.concatenate(list(split.probes.values())))
    probes = probes[~loaded.blank[probes]]
    if len(gallery) < 2 or not len(probes):
        return None
    wanted = min(len(probes), _MOST_PROBES, max(_LEAST_PROBES, _MOST_PAIRS // len(gallery)))
    probes = probes[np.linspace(0, len(probes) - 1, wanted).astype(int)]
    rate = max(_rate(borders, labels, gallery, probes) for borders in loaded.borders.values())
    chance = float(np.mean(np.bincount(labels[gallery], minlength=labels.max() + 1)[labels[probes]]) / len(gallery))
    luck = _LEAST_DEVIATIONS * math.sqrt(chance * (1 - chance) / len(probes))
    if rate - chance <= max(_LEAST_GAIN * (1 - chance), luck):
        return None
    return (
        f"{BACKDROP_NOTE} of the images alone identify {rate:.0%} of {len(probes):,} probes, "
        f"where chance is {chance:.1%}. "
        "So the rates may owe much to the backdrop, hair or clothes, and may not hold for photos taken elsewhere. "
        "Cut the border away with 'align' (which 'eyes: auto' allows), 'crop' or 'mask'."
    )


def _rate(borders: Array, labels: Array, gallery: Array, probes: Array) -> float:
    """Ties count as misses, so corners that are all alike identify nobody."""
    known = borders[gallery]
    if (known == known[0]).all():
        return 0.0
    hits = 0
    for part in parallel.blocks(len(probes), _PAIRS_AT_ONCE // len(gallery)):
        asked = probes[part, None]
        distances = np.abs(borders[asked] - known).sum(axis=2)
        distances[asked == gallery] = np.inf  # under leave-one-out, every probe is in the gallery
        own = labels[asked] == labels[gallery]
        nearest_own, nearest_other = (distances.min(axis=1, where=among, initial=np.inf) for among in (own, ~own))
        hits += int(np.count_nonzero(nearest_own < nearest_other))
    return hits / len(probes)
