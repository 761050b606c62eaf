"""Which probes two entries have in common, and how else what they were run on differs."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.grouping import grouped
from facesub.results.counterparts import Counterparts, has_row_numbers, is_features
from facesub.results.entries import SPOILED_UNLIKE, TRAINED_UNLIKE, UNLIKE, Entry
from facesub.results.records import Run
from facesub.significance.decisions import Probes

BY_ROW = "paired by row number"


@dataclass(frozen=True, eq=False)
class Shared:
    """The same probes in the same order on sides `a` and `b`, in the splits with these `numbers`."""

    a: Probes
    b: Probes
    numbers: list[int]
    remarks: tuple[str, ...] = ()


class Sharing:
    """Images are the same if their pixels are, or `by_name`. Vectors from another program have only names."""

    def __init__(self, by_name: bool) -> None:
        self._by_name = by_name
        self._counterparts: dict[tuple[Run, Run], Counterparts] = {}

    def probes(self, a: Entry, b: Entry) -> Shared | None:
        if a.run is b.run and a.condition == b.condition:
            every = Probes.of(a)
            return Shared(every, every, every.splits)
        by_name = self._needs_names(a.run, b.run)
        if (a.run, b.run) not in self._counterparts:
            self._counterparts[a.run, b.run] = Counterparts.of(a.run, b.run, by_name)
        same = self._counterparts[a.run, b.run]
        keys_a, keys_b = _probe_keys(a, same.a), _probe_keys(b, same.b)
        rows_a, rows_b = [], []
        alike, trained_alike = len(keys_a) == len(keys_b), True
        for i, j in _partners(keys_a, keys_b):
            common, in_a, in_b = np.intersect1d(keys_a[i], keys_b[j], assume_unique=True, return_indices=True)
            alike &= len(common) == len(keys_a[i]) == len(keys_b[j])
            split_a, split_b = a.run.splits[a.outcomes[i].split], b.run.splits[b.outcomes[j].split]
            alike &= _are_same(same.a[split_a.gallery], same.b[split_b.gallery])
            trained_alike &= _are_same(same.a[split_a.training], same.b[split_b.training])
            if len(common):
                rows_a.append((i, in_a))
                rows_b.append((j, in_b))
        if not rows_a:
            return None
        applies = {
            UNLIKE: not alike,
            TRAINED_UNLIKE: alike and not trained_alike,
            SPOILED_UNLIKE: a.spoiling != b.spoiling,
            BY_ROW: by_name and has_row_numbers(a.run),
        }
        probes_a, probes_b = Probes.of(a, rows_a), Probes.of(b, rows_b, same.subjects)
        numbers = probes_b.splits if len(a.outcomes) == 1 else probes_a.splits
        return Shared(probes_a, probes_b, numbers, tuple(remark for remark in applies if applies[remark]))

    def _needs_names(self, a: Run, b: Run) -> bool:
        if a.data.fingerprint == b.data.fingerprint:
            return False
        return self._by_name or is_features(a) or is_features(b)

    def refusal(self, a: Entry, b: Entry) -> UserError:
        """For entries that share no probes."""
        try:
            names_match = Sharing(by_name=True).probes(a, b) is not None
        except UserError:
            names_match = False
        text = (
            f"'{a.run.name}' and '{b.run.name}' share no probes, so there is nothing to pair. "
            "Run both on the same data set, protocol and seed."
        )
        if names_match:
            text += " Their names match but their pixels do not; if they are the same photographs, add --by-name."
        return UserError(text)


def _probe_keys(entry: Entry, numbers: Array) -> list[Array]:
    """For each split: its probes' numbers, with a count in the high bits that tells identical images apart."""
    found = []
    for outcome in entry.outcomes:
        keys = numbers[entry.run.probes(outcome)].astype(np.int64)
        order = np.argsort(keys, kind="stable")
        earlier_copies = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
        keys[order] += earlier_copies << 32
        found.append(keys)
    return found


def _partners(keys_a: list[Array], keys_b: list[Array]) -> list[tuple[int, int]]:
    """Splits with the same probes are paired; failing that, those with the same number, or a lone one with each."""
    free = grouped(range(len(keys_b)), lambda j: np.sort(keys_b[j]).tobytes())
    partners = []
    for i, keys in enumerate(keys_a):
        if candidates := free.get(np.sort(keys).tobytes()):
            partners.append((i, candidates.pop(0)))
    fewest = min(len(keys_a), len(keys_b))
    if len(partners) == fewest:
        return partners
    if fewest == 1:
        return list(product(range(len(keys_a)), range(len(keys_b))))
    return [(i, i) for i in range(fewest)]


def _are_same(a: Array, b: Array) -> bool:
    return np.array_equal(np.sort(a), np.sort(b))
