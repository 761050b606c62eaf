"""The entries that a report is about, with their tests computed once."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from facesub.core.grouping import grouped
from facesub.results.coordinates import Condition
from facesub.results.entries import Entry, entries_of, surroundings
from facesub.results.records import Run
from facesub.results.settings import Significance
from facesub.significance import pairing
from facesub.significance.comparison import Comparison
from facesub.significance.decisions import Probes
from facesub.significance.intervals import rates_with_intervals
from facesub.significance.testing import compare_pairs


class Study:
    """`ranks` and `settings` come from the first entry's run unless they are given."""

    def __init__(
        self, entries: Sequence[Entry], ranks: Sequence[int] = (), settings: Significance | None = None
    ) -> None:
        self.entries = list(entries)
        self.runs = list(dict.fromkeys(entry.run for entry in entries))
        self.ranks: list[int] = list(ranks or self.runs[0].config["ranks"])
        self.settings = settings or Significance.model_validate(self.runs[0].config["significance"])
        self.columns = grouped(entries, lambda entry: entry.condition)
        self._conditions = surroundings(entries)
        self._intervals: dict[tuple[Entry, int], tuple[float, float]] = {}

    @classmethod
    def of(cls, run: Run) -> "Study":
        return cls(entries_of(run))

    @cached_property
    def comparisons(self) -> list[Comparison]:
        found = []
        for rank in self.ranks:
            found += compare_pairs(pairing.within(self.entries, rank), self.settings, rank)
        return found

    @cached_property
    def _winners(self) -> dict[tuple[frozenset[Entry], int], Entry | None]:
        return {(frozenset((c.a, c.b)), c.rank): c.winner for c in self.comparisons}

    def beats(self, a: Entry, b: Entry, rank: int = 1) -> bool:
        return self._winners.get((frozenset((a, b)), rank)) is a

    def tested(self, a: Entry, b: Entry, rank: int = 1) -> bool:
        return (frozenset((a, b)), rank) in self._winners

    def interval(self, entry: Entry, rank: int = 1) -> tuple[float, float]:
        """Those of a whole column are computed together, which is much quicker."""
        if (entry, rank) not in self._intervals:
            column = dict.fromkeys([entry, *self.columns[entry.condition]])
            alike = [other for other in column if other.run is entry.run and (other, rank) not in self._intervals]
            found = rates_with_intervals(alike, Probes.of(entry), rank, self.settings.alpha)
            for other, (_, low, high) in zip(alike, found.tolist(), strict=True):
                self._intervals[other, rank] = (low, high)
        return self._intervals[entry, rank]

    def title(self, condition: Condition) -> str:
        return condition.title(self._conditions)

    @cached_property
    def further_axes(self) -> list[str]:
        return list(dict.fromkeys(axis for run in self.runs for axis in run.further_axes))

    @property
    def data_title(self) -> str:
        return " and ".join(dict.fromkeys(run.data.title for run in self.runs))

    @property
    def coverage(self) -> str:
        return f"{100 * (1 - self.settings.alpha):g}%"

    def summary(self) -> Iterator[dict[str, Any]]:
        """A row for each entry and rank."""
        for rank in self.ranks:
            for column in self.columns.values():
                best = max(column, key=lambda entry: entry.rate(rank))
                for entry in column:
                    rates, (low, high) = entry.rates(rank), self.interval(entry, rank)
                    yield identify(entry, self.further_axes) | {
                        "rank": rank,
                        "splits": len(rates),
                        "rate": entry.rate(rank),
                        "sd": float(rates.std(ddof=1)) if len(rates) > 1 else None,
                        "low": low,
                        "high": high,
                        "below_best": self.beats(best, entry, rank) if self.tested(best, entry, rank) else None,
                        "notes": "; ".join(entry.caveats),
                    }


def identify(entry: Entry, further_axes: Sequence[str] | None = None) -> dict[str, Any]:
    """The CSV columns that say which entry a row is about. The `further_axes` are by default its run's."""
    condition = entry.condition
    further = entry.cell.further | condition.further
    return {
        "run": entry.run.name,
        "method": entry.cell.method,
        "dimensions": entry.dimensions,
        "metric": entry.cell.metric,
        "probe_set": condition.probe_set,
        "subjects": condition.subjects,
        "gallery_per_subject": condition.gallery_per_subject,
        **{axis: further.get(axis) for axis in further_axes or entry.run.further_axes},
    }
