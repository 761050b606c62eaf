"""Recognition-rate tables, laid out as a paper would."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from facesub.core.caveats import ON_PROBES, OVERLAP, UNCONVERGED
from facesub.core.document import Strong, Table
from facesub.core.errors import count, some
from facesub.core.grouping import grouped
from facesub.core.parallel import blocks
from facesub.reports.study import Study
from facesub.results.coordinates import Condition
from facesub.results.entries import SPOILED_UNLIKE, TRAINED_UNLIKE, UNLIKE, Entry, is_sweep, with_gallery
from facesub.results.selection import Filter

ABSENT = "–"

_MARKS = {UNCONVERGED: "!", ON_PROBES: "‡"}
_LEGENDS = {UNCONVERGED: "! A fit did not converge.", ON_PROBES: "‡ Chosen on the probes, so the rate is optimistic."}
_CELL_HEADER = ["Method", "Dimensions", "Metric"]
_CONDITIONS_ACROSS = 5
_CELLS_ACROSS = 4


def percent(rate: float) -> str:
    """Halves round up, as in papers: 149 of 160 is 93.13."""
    return f"{100 * rate + 1e-9:.2f}"


def rate_text(rate: float, interval: tuple[float, float]) -> str:
    return f"{percent(rate)} ({_range(interval)})"


def _range(interval: tuple[float, float]) -> str:
    return "–".join(f"{100 * bound:.1f}" for bound in interval)


def marks(entry: Entry) -> str:
    return "".join(_MARKS.get(caveat, "") for caveat in entry.caveats)


def rate_tables(study: Study) -> list[Table]:
    if is_sweep(study.entries):
        layout = _by_dimensions
    elif len(study.columns) == 1:
        layout = _one_condition
    elif len(study.columns) <= _CONDITIONS_ACROSS:
        layout = _conditions_across
    else:
        layout = _conditions_down
    return [table for rank in study.ranks for table in layout(study, rank)]


def cell_rows(entries: Sequence[Entry]) -> Iterator[tuple[list[str], dict[Condition, Entry]]]:
    """For each cell: its three labels, and its entry under each condition."""
    for (method, cell), row in grouped(entries, lambda entry: (entry.method, entry.cell)).items():
        dimensions = _used(row)
        if cell.dimensions != "all" and not isinstance(cell.dimensions, int):
            dimensions = f"{cell.dimensions}: {dimensions}"
        yield [method, dimensions, cell.metric], {entry.condition: entry for entry in row}


def cell_title(labels: list[str]) -> str:
    """A cell's three labels as the head of a column."""
    method, *details = labels
    return f"{method} ({', '.join(details)})" if any(details) else method


def _used(entries: Sequence[Entry]) -> str:
    """The dimensions really used; only their range if there are many."""
    distinct = list(dict.fromkeys(entry.dimensions for entry in entries))
    if len(distinct) <= _CONDITIONS_ACROSS:
        return "/".join(distinct)
    used = [outcome.dimensions for entry in entries for outcome in entry.outcomes]
    return f"{min(used)}–{max(used)}"


def judged(study: Study, text: str, entry: Entry, rivals: Sequence[Entry], rank: int) -> str:
    """An entry's text with its marks, in bold if it leads its rivals."""
    best = max(rivals, key=lambda rival: rival.rate(rank))
    if study.beats(best, entry, rank):
        text += "†"
    text += marks(entry)
    return Strong(text) if len(rivals) > 1 and entry.rate(rank) == best.rate(rank) else text


def _value(study: Study, entry: Entry | None, rivals: Sequence[Entry], rank: int) -> str:
    if entry is None:
        return ABSENT
    return judged(study, rate_text(entry.rate(rank), study.interval(entry, rank)), entry, rivals, rank)


def _one_condition(study: Study, rank: int) -> list[Table]:
    """A row for each cell, with its interval and spread in columns of their own."""
    ((condition, column),) = study.columns.items()
    rows = []
    for labels, row in cell_rows(column):
        entry = row[condition]
        rates, hits = entry.rates(rank), entry.run.hits(entry.outcomes[0], rank)
        spread = f"SD {percent(rates.std(ddof=1))}" if len(rates) > 1 else f"{hits.sum()} of {len(hits)}"
        rate = judged(study, percent(entry.rate(rank)), entry, column, rank)
        rows.append([*labels, rate, _range(study.interval(entry, rank)), spread])
        if published := _published_row([entry], rank):
            rows.append([*published, "", ""])
    header = [*_CELL_HEADER, "Rate", f"{study.coverage} interval", "Detail"]
    words = caption(study, column, rank, study.title(condition), brackets=False)
    return [Table(header, rows, words, legend(study, column, rows, "column"), 3)]


def _conditions_across(study: Study, rank: int) -> list[Table]:
    """A row for each cell, and a column for each condition."""
    rows = _grid(study, rank)
    header = [*_CELL_HEADER, *map(study.title, study.columns)]
    return [Table(header, rows, caption(study, study.entries, rank), legend(study, study.entries, rows, "column"), 3)]


def _conditions_down(study: Study, rank: int) -> list[Table]:
    """The same turned, for more conditions than fit across a terminal."""
    grid = _grid(study, rank)
    header = ["Probes", *(cell_title(row[:3]) for row in grid)]
    rows = [[study.title(condition), *(row[i] for row in grid)] for i, condition in enumerate(study.columns, 3)]
    return narrowed(Table(header, rows, caption(study, study.entries, rank), legend(study, study.entries, rows, "row")))


def _grid(study: Study, rank: int) -> list[list[str]]:
    rows = []
    for labels, row in cell_rows(study.entries):
        rows.append(labels + [_value(study, row.get(c), column, rank) for c, column in study.columns.items()])
        if published := _published_row([row.get(condition) for condition in study.columns], rank):
            rows.append(published)
    return rows


def narrowed(table: Table) -> list[Table]:
    """The table in parts that fit across a terminal, each with the rows' labels."""
    labels = table.labels
    parts = blocks(len(table.header) - labels, _CELLS_ACROSS)
    if len(parts) == 1:
        return [table]
    return [
        replace(
            table,
            header=table.header[:labels] + table.header[labels:][part],
            rows=[row[:labels] + row[labels:][part] for row in table.rows],
            caption=f"{table.caption} Part {number} of {len(parts)}: the rows run on across the parts.",
        )
        for number, part in enumerate(parts, 1)
    ]


def _by_dimensions(study: Study, rank: int) -> list[Table]:
    """A table for each condition, and for each metric too if there are many series."""
    tables = []
    for column in study.columns.values():
        methods, series = {entry.method for entry in column}, {entry.series for entry in column}
        if len(series) <= max(len(methods), _CELLS_ACROSS):
            tables.append(_sweep(study, column, rank))
        else:
            tables += [_sweep(study, group, rank) for group in grouped(column, lambda e: e.cell.metric).values()]
    return tables


def _sweep(study: Study, entries: Sequence[Entry], rank: int) -> Table:
    """A row for each number of dimensions, and a column for each series."""
    series = list(grouped(entries, lambda entry: entry.series))
    levels = grouped(entries, lambda entry: entry.cell.dimensions)
    rows = []
    for asked in sorted(levels, key=lambda asked: asked if isinstance(asked, int) else math.inf):
        level = levels[asked]
        by_series = {entry.series: entry for entry in level}
        label = str(asked) if isinstance(asked, int) else f"{asked}: {_used(level)}"
        rows.append([label, *(_value(study, by_series.get(key), level, rank) for key in series)])
    where = [study.title(entries[0].condition)]
    if len({metric for _, metric in series}) == 1:
        header = [method for method, _ in series]
        where.append(series[0][1])
    else:
        header = [", ".join(key) for key in series]
    said = caption(study, entries, rank, ", ".join(where))
    return Table(["Dimensions", *header], rows, said, legend(study, entries, rows, "row"))


def _published_row(row: Sequence[Entry | None], rank: int) -> list[str] | None:
    """A paper's rates for one cell, with three labels like the cell's own."""
    papers = [_published(entry) if entry and rank == 1 else None for entry in row]
    sources = [paper[0] for paper in papers if paper]
    if not sources:
        return None
    return [f"in {sources[0]}", "", "", *(f"{paper[1]:.2f}" if paper else ABSENT for paper in papers)]


def _published(entry: Entry) -> tuple[str, float] | None:
    paper = entry.run.config.get("published")
    if not paper or paper["dataset"] != entry.run.config["dataset"]["kind"] or entry.condition.get("perturbation"):
        return None
    for selection, rates in paper["rates"].items():
        rate = rates.get(entry.condition.probe_set, rates.get(str(entry.condition.subjects)))
        if rate is not None and Filter(selection).accepts(entry):
            return paper["source"], rate
    return None


def caption(study: Study, entries: Sequence[Entry], rank: int, where: str = "", brackets: bool = True) -> str:
    parts = [f"Rank-{rank} recognition rate (%) on {with_gallery([study.data_title, where], entries)}"]
    repeats = sorted({len(entry.positions) for entry in entries})
    if repeats[-1] > 1:
        parts.append(f"mean of {' or '.join(map(str, repeats))} splits")
    if brackets:
        parts.append(f"{study.coverage} intervals in brackets")
    return f"{'; '.join(parts)}."


def legend(study: Study, entries: Sequence[Entry], rows: Sequence[list[str]] = (), line: str = "") -> str:
    """What the marks mean, and what else a reader must know. `line` is where the † of the `rows` looks."""
    parts = []
    if any("†" in value for row in rows for value in row):
        parts.append(f"† Significantly below the highest rate of its {line}.")
    caveats = {caveat for entry in entries for caveat in entry.caveats}
    parts += [text for caveat, text in _LEGENDS.items() if caveat in caveats]
    if any(_published(entry) for entry in entries if entry.run.data.synthetic):
        parts.append("The paper's rates are for real faces, and do not compare with these synthetic ones.")
    if overlapping := [run.name for run in study.runs if run.overlap]:
        runs = f" in {count(len(overlapping), 'run')} ({some(overlapping)})" if len(study.runs) > 1 else ""
        parts.append(f"Some {OVERLAP}{runs}, so the rates are optimistic.")
    if unlike := [remark for remark in (UNLIKE, TRAINED_UNLIKE, SPOILED_UNLIKE) if remark in caveats]:
        parts.append(f"The runs have {', and '.join(unlike)}, so a difference between them may be due to those.")
    return " ".join(parts)
