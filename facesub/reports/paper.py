"""The table that papers print: methods by gallery sizes, with data sets side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from facesub.core.document import Table
from facesub.core.errors import some
from facesub.core.grouping import grouped
from facesub.reports import rates
from facesub.reports.study import Study
from facesub.results.coordinates import Condition
from facesub.results.entries import Entry, best_dimensions, gallery_size
from facesub.results.merging import homonyms, need_prefixes


def paper_tables(entries: Sequence[Entry], ranks: Sequence[int]) -> list[Table]:
    """Mean ± SD over the splits, at each method's best dimensions, which stand in brackets."""
    return [_table(study) for study in _studies(entries, ranks)]


def paper_rows(entries: Sequence[Entry], ranks: Sequence[int]) -> Iterator[dict[str, Any]]:
    """The same results for a CSV file, each with its data set's title."""
    for study in _studies(entries, ranks):
        titles = {run.name: run.data.title for run in study.runs}
        yield from ({"data": titles[row["run"]]} | row for row in study.summary())


def _studies(entries: Sequence[Entry], ranks: Sequence[int]) -> Iterator[Study]:
    """One for each rank. A label keeps one row across data sets, whose preprocessing often has to differ."""
    if not any(map(need_prefixes, _by_data_set(entries))):
        entries = [replace(entry, prefix="") for entry in entries]
    for rank in ranks:
        yield Study(best_dimensions(entries, rank), [rank])


def _by_data_set(entries: Sequence[Entry]) -> list[list[Entry]]:
    """A column that runs on two data sets share, such as images and their vectors, goes with the first."""
    columns = grouped(entries, lambda entry: entry.condition)
    return list(grouped(entries, lambda entry: columns[entry.condition][0].run.data.fingerprint).values())


def _table(study: Study) -> Table:
    (rank,) = study.ranks
    groups, titles, columns = [], [], []
    for group, conditions in _groups(study).items():
        for condition in conditions:
            groups.append(group)
            titles.append(_column_title(condition, conditions, study.columns[condition]))
            columns.append(condition)
    by_series = grouped(study.entries, lambda entry: entry.series)
    rows = []
    for (method, metric), entries in by_series.items():
        row = {entry.condition: _value(study, entry, rank) for entry in entries}
        rows.append([method, metric, *(row.get(condition, rates.ABSENT) for condition in columns)])
    repeats = sorted({len(entry.positions) for entry in study.entries})
    spread = f"mean ± SD over {' or '.join(map(str, repeats))} splits" if repeats[-1] > 1 else "one split"
    caption = f"Rank-{rank} recognition rate (%) on {study.data_title}; {spread}; dimensions in brackets."
    legend = [rates.legend(study, study.entries, rows, "column")]
    if not any(entry.prefix for entry in study.entries) and (differing := homonyms(study.entries)):
        legend.append(f"The preprocessing or options of {some(differing)} differ between the data sets.")
    return Table(["Method", "Metric", *titles], rows, caption, " ".join(filter(None, legend)), 2, groups)


def _groups(study: Study) -> dict[str, list[Condition]]:
    """The conditions under each data set's title, by rising gallery size. A run's name tells equal titles apart."""
    found: dict[str, list[Condition]] = {}
    data_sets = _by_data_set(study.entries)
    titles = [entries[0].run.data.title for entries in data_sets]
    for title, entries in zip(titles, data_sets, strict=True):
        conditions = list(dict.fromkeys(entry.condition for entry in entries))
        clashing = len({condition.moved(data="") for condition in conditions}) < len(conditions)
        if clashing or titles.count(title) > 1:
            found |= {f"{title} ({name})": own for name, own in grouped(conditions, lambda c: c.data).items()}
        else:
            found[title] = conditions
    return {title: sorted(own, key=lambda c: c.gallery_per_subject or 0) for title, own in found.items()}


def _column_title(condition: Condition, among: Sequence[Condition], column: Sequence[Entry]) -> str:
    """Always the gallery size, after whatever else tells the column from its neighbours."""
    one, *others = (place.moved(data="", gallery_per_subject=None) for place in (condition, *among))
    images = condition.gallery_per_subject
    return ", ".join(filter(None, [one.title(others), f"{images} per subject" if images else gallery_size(column)]))


def _value(study: Study, entry: Entry, rank: int) -> str:
    by_split = entry.rates(rank)
    spread = f" ± {rates.percent(by_split.std(ddof=1))}" if len(by_split) > 1 else ""
    text = f"{rates.percent(entry.rate(rank))}{spread} ({entry.dimensions})"
    return rates.judged(study, text, entry, study.columns[entry.condition], rank)
