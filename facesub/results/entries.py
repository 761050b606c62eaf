"""An entry is what a paper's table shows in one place: a cell under one condition, over its splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from facesub.core.arrays import Array
from facesub.core.caveats import ON_PROBES
from facesub.core.grouping import grouped
from facesub.results.coordinates import Cell, Condition
from facesub.results.records import Outcome, Run

UNLIKE = "different galleries or splits"
TRAINED_UNLIKE = "different training images"
SPOILED_UNLIKE = "probes spoiled with different settings or seeds"


@dataclass(frozen=True, eq=False)
class Entry:
    """`positions` index the run's outcomes, a split each. `prefix` names the run where there are several.

    `remarks` are caveats that come from how the entry was picked or what it is shown with.
    """

    run: Run
    cell: Cell
    condition: Condition
    positions: tuple[int, ...]
    prefix: str = ""
    remarks: tuple[str, ...] = ()

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [self.run.outcomes[position] for position in self.positions]

    @property
    def method(self) -> str:
        return f"{self.prefix}: {self.cell.method}" if self.prefix else self.cell.method

    @cached_property
    def dimensions(self) -> str:
        """Those really used; a range where the splits differ."""
        used = [outcome.dimensions for outcome in self.outcomes]
        return str(used[0]) if min(used) == max(used) else f"{min(used)}–{max(used)}"

    @cached_property
    def name(self) -> str:
        asked = self.cell.dimensions
        dimensions = self.dimensions if isinstance(asked, int) else f"{asked} {self.dimensions}"
        return f"{self.method} ({dimensions}, {self.cell.metric})"

    @property
    def series(self) -> tuple[str, str]:
        """The entries of a series differ in their dimensions alone."""
        return self.method, self.cell.metric

    @cached_property
    def caveats(self) -> list[str]:
        found = [caveat for outcome in self.outcomes for caveat in self.run.caveats_of(outcome)]
        return list(dict.fromkeys([*found, *self.remarks]))

    @property
    def spoiling(self) -> object:
        """All that decides how its probes were spoiled: the kind, the level, the other options and any seed."""
        return self.run.provenance.get("spoiling", {}).get(self.condition.probe_set)

    def rates(self, rank: int = 1) -> Array:
        """The rate on each split."""
        if rank not in self._rates:
            hits = (self.run.hits(outcome, rank) for outcome in self.outcomes)
            self._rates[rank] = np.array([np.count_nonzero(found) / len(found) for found in hits])
        return self._rates[rank]

    @cached_property
    def _rates(self) -> dict[int, Array]:
        return {}

    def rate(self, rank: int = 1) -> float:
        """The mean over the splits, rounded far below one probe so that equal means are equal."""
        return round(float(self.rates(rank).sum()) / len(self.positions), 12)


def entries_of(run: Run, prefix: str = "") -> list[Entry]:
    places = grouped(range(len(run.outcomes)), lambda i: (run.outcomes[i].cell, run.outcomes[i].condition))
    return [Entry(run, cell, condition, tuple(found), prefix) for (cell, condition), found in places.items()]


def surroundings(entries: Sequence[Entry]) -> set[Condition]:
    """Every condition of the entries' runs, filtered out or not. Titles must tell these apart."""
    sources = {(entry.run, entry.condition.get("data")) for entry in entries}
    return {condition.moved(data=data) for run, data in sources for condition in run.conditions}


def best_dimensions(entries: Sequence[Entry], rank: int = 1) -> list[Entry]:
    """Each series' best entry under each condition, marked as chosen on the probes if it had others."""
    kept = []
    for series in grouped(entries, lambda entry: (entry.series, entry.condition)).values():
        best = max(series, key=lambda entry: entry.rate(rank))
        if len(series) > 1:
            best = replace(best, cell=best.cell.moved(dimensions="best"), remarks=(*best.remarks, ON_PROBES))
        kept.append(best)
    return kept


def is_sweep(entries: Sequence[Entry]) -> bool:
    """Whether some series has too many dimensions for a row each."""
    return max(map(len, grouped(entries, lambda entry: (entry.series, entry.condition)).values())) > 3


def with_gallery(titles: Sequence[str], entries: Sequence[Entry]) -> str:
    """For a caption: the titles, then the gallery size, which is not said twice if a condition's title has it."""
    repeated = f"{entries[0].condition.gallery_per_subject} per subject"
    words = [word for word in ", ".join(titles).split(", ") if word and word != repeated]
    return f"{', '.join(words)}; {gallery_size(entries)}"


def gallery_size(entries: Sequence[Entry]) -> str:
    """The entries' galleries, in words for a caption."""
    per_subject = {entry.condition.gallery_per_subject for entry in entries}
    even = sorted(images for images in per_subject if images is not None)
    if len(even) == len(per_subject):
        return f"{_span(even)} gallery {'image' if even == [1] else 'images'} per subject"
    totals = {len(entry.run.splits[outcome.split].gallery) for entry in entries for outcome in entry.outcomes}
    subjects = {entry.condition.subjects for entry in entries}
    return f"{_span(sorted(totals))} gallery images of {_span(sorted(subjects))} subjects"


def _span(rising: Sequence[int]) -> str:
    joint = " or " if len(rising) == 2 else " to "
    return joint.join(f"{number:,}" for number in sorted({rising[0], rising[-1]}))
