"""Tables of verification and open-set rates, averaged over the splits that have the scores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.document import Table
from facesub.reports.rates import percent
from facesub.reports.study import Study, identify
from facesub.results.entries import Entry, with_gallery
from facesub.results.verification import Claims, open_set_claims, verification_claims

FALSE_ACCEPTS = (0.001, 0.01, 0.1)
CURVE = np.geomspace(1e-4, 1, 81)
NO_SCORES = "The scores were not kept, as the sweep is large or the config said so. Run it with --set keep_scores=all."


@dataclass(frozen=True, eq=False)
class Measures:
    """`accepts` runs beside the false accept rates asked for, and `curve` beside `CURVE`."""

    entry: Entry
    splits: int
    equal_error: float
    accepts: Array
    curve: Array


@dataclass(frozen=True, eq=False)
class Errors:
    """One task's measures for every entry that has the scores for it."""

    open_set: bool
    false_accepts: Sequence[float]
    measures: list[Measures]

    @classmethod
    def of(cls, entries: Sequence[Entry], open_set: bool, false_accepts: Sequence[float] = FALSE_ACCEPTS) -> "Errors":
        claims_of: Callable[[Entry], list[Claims]] = open_set_claims if open_set else verification_claims

        def measure(entry: Entry) -> Measures | None:
            claims = claims_of(entry)
            if not claims:
                return None
            accepts, curve = (
                np.mean([c.accept_rate(np.array(at)) for c in claims], axis=0) for at in (false_accepts, CURVE)
            )
            return Measures(entry, len(claims), float(np.mean([c.equal_error_rate() for c in claims])), accepts, curve)

        return cls(open_set, false_accepts, [found for found in parallel.each(measure, entries) if found])

    def rows(self) -> Iterator[dict[str, Any]]:
        for m in self.measures:
            accepts = {
                f"rate_at_far_{far:g}": None if np.isnan(rate) else rate
                for far, rate in zip(self.false_accepts, m.accepts.tolist(), strict=True)
            }
            eer = {} if self.open_set else {"eer": m.equal_error}
            yield identify(m.entry) | {"splits": m.splits, **eer, **accepts, "notes": "; ".join(m.entry.caveats)}

    def table(self, study: Study, only: Sequence[Entry] | None = None) -> Table:
        places = {condition: place for place, condition in enumerate(study.columns)}
        shown = [m for m in self.measures if only is None or m.entry in only]
        shown.sort(key=lambda m: places[m.entry.condition])
        columns = {"Method": [m.entry.name for m in shown]}
        if any(map(study.title, study.columns)):
            columns["Condition"] = [study.title(m.entry.condition) for m in shown]
        labels = len(columns)
        if not self.open_set:
            columns["EER"] = [percent(m.equal_error) for m in shown]
        for i, far in enumerate(self.false_accepts):
            columns[f"at {100 * far:g}% FAR"] = [
                "–" if np.isnan(m.accepts[i]) else percent(m.accepts[i]) for m in shown
            ]
        rows = [list(row) for row in zip(*columns.values(), strict=True)]
        return Table(list(columns), rows, self._caption(study, shown), self._legend(shown), labels)

    def _caption(self, study: Study, shown: Sequence[Measures]) -> str:
        what = "Open-set identification rate (%)" if self.open_set else "Equal error rate and verification rate (%)"
        splits = " or ".join(map(str, sorted({m.splits for m in shown})))
        mean = "" if splits == "1" else f"; mean of {splits} splits"
        return f"{what} on {with_gallery([study.data_title], [m.entry for m in shown])}{mean}."

    def _legend(self, shown: Sequence[Measures]) -> str:
        legend = ["FAR is the false accept rate."]
        if any(np.isnan(m.accepts).any() for m in shown):
            legend.append("A dash means too few false claims to measure it.")
        if any(m.splits < len(m.entry.positions) for m in shown):
            legend.append("Only the first split's scores were kept.")
        if caveats := dict.fromkeys(caveat for m in shown for caveat in m.entry.caveats):
            legend.append(f"Note: {'; '.join(caveats)}.")
        return " ".join(legend)
