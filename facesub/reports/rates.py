"""Recognition-rate tables, laid out as a paper would."""

from collections.abc import Iterator, Sequence

from facesub.core.caveats import ON_PROBES, OVERLAP, UNCONVERGED
from facesub.core.document import Strong, Table
from facesub.core.errors import count
from facesub.core.grouping import grouped
from facesub.reports.study import Study
from facesub.results.coordinates import Condition
from facesub.results.entries import Entry, is_sweep
from facesub.results.selection import Filter

_MARKS = {UNCONVERGED: "!", ON_PROBES: "‡"}
_LEGENDS = {"!": "! A fit did not converge.", "‡": "‡ Chosen on the probes, so the rate is optimistic."}
_ABSENT = "–"


def percent(rate: float) -> str:
    """Halves round up, as in papers: 149 of 160 is 93.13."""
    return f"{100 * rate + 1e-9:.2f}"


def rate_tables(study: Study) -> list[Table]:
    layout = _by_dimension if is_sweep(study.entries) else _by_cell
    return [table for rank in study.ranks for table in layout(study, rank)]


def cell_rows(entries: Sequence[Entry]) -> Iterator[tuple[list[str], dict[Condition, Entry]]]:
    """For each cell: its three labels, and its entry under each condition."""
    for (method, cell), row in grouped(entries, lambda entry: (entry.method, entry.cell)).items():
        used = "/".join(dict.fromkeys(entry.dimensions for entry in row))
        size = used if cell.dimensions == "all" or isinstance(cell.dimensions, int) else f"{cell.dimensions}: {used}"
        yield [method, size, cell.metric], {entry.condition: entry for entry in row}


def _value(study: Study, entry: Entry | None, rivals: Sequence[Entry], rank: int, interval: bool = True) -> str:
    if entry is None:
        return _ABSENT
    best = max(rivals, key=lambda rival: rival.rate(rank))
    marks = "†" * study.beats(best, entry, rank) + "".join(_MARKS.get(caveat, "") for caveat in entry.caveats)
    text = percent(entry.rate(rank)) + f" {_range(study, entry, rank, '({})')}" * interval + marks
    return Strong(text) if len(rivals) > 1 and entry.rate(rank) == best.rate(rank) else text


def _range(study: Study, entry: Entry, rank: int, frame: str = "{}") -> str:
    return frame.format("–".join(f"{100 * bound:.1f}" for bound in study.interval(entry, rank)))


def _by_cell(study: Study, rank: int) -> Iterator[Table]:
    """A row for each cell, and a column for each condition."""
    single = len(study.columns) == 1
    rows = []
    for labels, row in cell_rows(study.entries):
        values = [_value(study, row.get(c), column, rank, not single) for c, column in study.columns.items()]
        if single:
            (entry,) = row.values()
            rates, hits = entry.rates(rank), entry.run.hits(entry.outcomes[0], rank)
            spread = f"SD {percent(rates.std(ddof=1))}" if len(rates) > 1 else f"{hits.sum()} of {len(hits)}"
            values += [_range(study, entry, rank), spread]
        rows.append(labels + values)
        papers = [_published(row[c]) if c in row and rank == 1 else None for c in study.columns]
        if source := next((paper[0] for paper in papers if paper), None):
            rows.append(
                [
                    f"in {source}",
                    "",
                    "",
                    *(f"{paper[1]:.2f}" if paper else _ABSENT for paper in papers),
                    *[""] * 2 * single,
                ]
            )
    titles = ["Rate", f"{study.coverage} interval", "Detail"] if single else [study.title(c) for c in study.columns]
    where = study.title(study.entries[0].condition) if single else ""
    caption = _caption(study, study.entries, rank, where, not single)
    yield Table(["Method", "Dimensions", "Metric", *titles], rows, caption, _legend(study, rows, 3, "column"), 3)


def _by_dimension(study: Study, rank: int) -> Iterator[Table]:
    """A table for each condition and metric: a row for each number of dimensions, and a column for each method."""
    for condition, column in study.columns.items():
        methods = {entry.method for entry in column}
        one_table = len({entry.series for entry in column}) <= max(len(methods), 4)
        for group in [column] if one_table else grouped(column, lambda entry: entry.cell.metric).values():
            series = list(grouped(group, lambda entry: entry.series))
            metrics = {metric for _, metric in series}
            sizes = grouped(group, lambda entry: entry.cell.dimensions)
            rows = []
            for size in sorted(sizes, key=lambda size: (0, size) if isinstance(size, int) else (1, 0)):
                row = {entry.series: entry for entry in sizes[size]}
                used = "/".join(dict.fromkeys(entry.dimensions for entry in sizes[size]))
                label = str(size) if isinstance(size, int) else f"{size}: {used}"
                rows.append([label, *(_value(study, row.get(key), sizes[size], rank) for key in series)])
            where = ", ".join(filter(None, [study.title(condition), series[0][1] * (len(metrics) == 1)]))
            header = [method if len(metrics) == 1 else f"{method}, {metric}" for method, metric in series]
            yield Table(
                ["Dimensions", *header], rows, _caption(study, group, rank, where, True), _legend(study, rows, 1, "row")
            )


def _published(entry: Entry) -> tuple[str, float] | None:
    paper = entry.run.config.get("published")
    if paper and paper["dataset"] == entry.run.config["dataset"]["kind"]:
        for selection, rates in paper["rates"].items():
            rate = rates.get(entry.condition.probe_set, rates.get(str(entry.condition.subjects)))
            if rate is not None and Filter(selection).accepts(entry):
                return paper["source"], rate
    return None


def _caption(study: Study, entries: Sequence[Entry], rank: int, where: str, intervals: bool) -> str:
    repeats = sorted({len(entry.positions) for entry in entries})
    splits = f"; mean of {' or '.join(map(str, repeats))} splits" if repeats[-1] > 1 else ""
    brackets = f"; {study.coverage} intervals in brackets" * intervals
    return f"Rank-{rank} recognition rate (%) on {study.data_title}{f', {where}' * bool(where)}{splits}{brackets}."


def _legend(study: Study, rows: list[list[str]], labels: int, line: str) -> str:
    values = "".join(value for row in rows for value in row[labels:])
    parts = [f"† Significantly below the highest rate of its {line}."] * ("†" in values)
    parts += [legend for mark, legend in _LEGENDS.items() if mark in values]
    if any(_published(entry) for entry in study.entries if entry.run.data.synthetic):
        parts.append("The paper's rates are for real faces, and do not compare with these synthetic ones.")
    if overlapping := [run.name for run in study.runs if run.overlap]:
        runs = f" in {count(len(overlapping), 'run')} ({', '.join(overlapping)})" * (len(study.runs) > 1)
        parts.append(f"Some {OVERLAP}{runs}, so the rates are optimistic.")
    return " ".join(parts)
