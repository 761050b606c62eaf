"""Rates broken down by a fact about each probe, such as its lighting or pose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from facesub.core.arrays import Array
from facesub.core.document import Table
from facesub.core.errors import UserError, choices
from facesub.core.grouping import grouped
from facesub.datasets.names import natural
from facesub.reports import rates
from facesub.reports.study import Study, identify
from facesub.results.entries import Entry, best_dimensions, is_sweep
from facesub.significance.decisions import Probes
from facesub.significance.intervals import rates_with_intervals

_NO_VALUE = "(none)"
_VALUES_UNASKED = 50


@dataclass(frozen=True, eq=False)
class _Share:
    """An entry's rate on the probes that have one value of an attribute."""

    entry: Entry
    value: str
    splits: int
    images: int
    subjects: int
    rate: float
    low: float
    high: float


def attribute_rows(study: Study, names: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
    """A CSV row for each attribute, rank, value and entry. By default, every attribute that groups the probes."""
    for name in _checked(study, names):
        for rank in study.ranks:
            for column in study.columns.values():
                for share in _shares(column, name, rank, study.settings.alpha):
                    yield identify(share.entry, study.further_axes) | {
                        "attribute": name,
                        "value": share.value,
                        "rank": rank,
                        "splits": share.splits,
                        "probes": share.images,
                        "probed_subjects": share.subjects,
                        "rate": share.rate,
                        "low": share.low,
                        "high": share.high,
                        "notes": "; ".join(share.entry.caveats),
                    }


def attribute_tables(study: Study, names: Sequence[str] | None = None) -> list[Table]:
    """A row for each condition and value, and a column for each cell. A sweep shows each series' best."""
    tables: list[Table] = []
    for name in _checked(study, names):
        for rank in study.ranks:
            entries = best_dimensions(study.entries, rank) if is_sweep(study.entries) else study.entries
            tables += _tables(study, entries, name, rank)
    return tables


def _tables(study: Study, entries: Sequence[Entry], name: str, rank: int) -> list[Table]:
    columns = grouped(entries, lambda entry: entry.condition)
    cells = list(rates.cell_rows(entries))
    titled = len(columns) > 1
    rows = []
    for condition, column in columns.items():
        for value, shares in grouped(_shares(column, name, rank, study.settings.alpha), lambda s: s.value).items():
            texts = {s.entry: rates.rate_text(s.rate, (s.low, s.high)) + rates.marks(s.entry) for s in shares}
            values = [texts.get(row[condition], rates.ABSENT) if condition in row else rates.ABSENT for _, row in cells]
            labels = [value or _NO_VALUE, f"{shares[0].images:,}"]
            rows.append([study.title(condition), *labels, *values] if titled else [*labels, *values])
    header = ["Probes", name, "Images"] if titled else [name, "Images"]
    where = f"by {name}" if titled else f"{study.title(entries[0].condition)}, by {name}"
    table = Table(
        header + [rates.cell_title(labels) for labels, _ in cells],
        rows,
        rates.caption(study, entries, rank, where),
        rates.legend(study, entries),
        len(header),
    )
    return rates.narrowed(table)


def _checked(study: Study, names: Sequence[str] | None) -> list[str]:
    known = list(dict.fromkeys(name for run in study.runs for name in run.data.attributes))
    if names is None:
        return [name for name in known if 1 < len(_probed_values(study, name)) <= _VALUES_UNASKED]
    for name in names:
        if not known:
            raise UserError(
                f"'{study.runs[0].name}' has no attributes, so its rates cannot be broken down by '{name}'. "
                "Set dataset.attributes, or give a list further columns, and run it again."
            )
        if name not in known:
            raise UserError(f"the images have no attribute '{name}'. {choices(name, known)}")
    return list(dict.fromkeys(names))


def _probed_values(study: Study, name: str) -> set[str]:
    found: set[str] = set()
    for run in study.runs:
        probed = np.unique(np.concatenate([images for split in run.splits for images in split.probes.values()]))
        if values := run.data.attributes.get(name):
            found.update(values[image] for image in probed.tolist())
    return found


def _shares(column: Sequence[Entry], name: str, rank: int, alpha: float) -> Iterator[_Share]:
    """A rate is the mean over the splits that probe the value."""
    for run, entries in grouped(column, lambda entry: entry.run).items():
        values = run.data.attributes.get(name) or ["" for _ in run.data.names]
        rows_of = _rows_by_value(entries[0], values)
        for value in sorted(rows_of, key=_value_order):
            probes = Probes.of(entries[0], rows_of[value])
            counts = (len(probes.splits), len(np.unique(probes.images)), len(np.unique(probes.labels[probes.images])))
            for entry, found in zip(entries, rates_with_intervals(entries, probes, rank, alpha).tolist(), strict=True):
                yield _Share(entry, value, *counts, *found)


def _rows_by_value(entry: Entry, values: Sequence[str]) -> dict[str, list[tuple[int, Array]]]:
    found: dict[str, list[tuple[int, Array]]] = {}
    for split, outcome in enumerate(entry.outcomes):
        probed = [values[image] for image in entry.run.probes(outcome).tolist()]
        for value, rows in grouped(range(len(probed)), probed.__getitem__).items():
            found.setdefault(value, []).append((split, np.array(rows)))
    return found


def _value_order(value: str) -> tuple[bool, float, Any]:
    """Numbers by size, so that −30 comes before +15; then words; then the images that have no value."""
    try:
        number = float(value)
    except ValueError:
        number = np.inf
    return not value, number if np.isfinite(number) else np.inf, natural(value)
