"""Charts of the rate against rank, dimensions, a varied option or a perturbation's level."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from facesub.core.errors import some
from facesub.core.grouping import grouped
from facesub.protocols.base import PROBES
from facesub.reports.figures import vega
from facesub.reports.figures.figure import Axis, Figure, Line, Panel, Point
from facesub.reports.figures.lineup import MOST_LINES, Lineup, common_name, highest, left_out, marked
from facesub.reports.prose import option_words
from facesub.reports.rates import percent
from facesub.reports.study import Study, identify
from facesub.results.coordinates import Condition, Value, further_axes
from facesub.results.entries import Entry

_MOST_RANKS = 50
_EVEN_STEPS_UP_TO = 8
_RATE = "Named correctly (%)"
_UNSPOILED = "none"


def data_row(entry: Entry, **values: Any) -> dict[str, Any]:
    return identify(entry) | values | {"notes": "; ".join(entry.caveats)}


def cumulative_matches(lineup: Lineup) -> Figure:
    study = lineup.study
    lines: dict[Condition, list[Line]] = {}
    rows = []
    for condition in study.columns:
        ranks = range(1, min(condition.subjects, _MOST_RANKS) + 1)
        for name, entry in lineup.under(condition).items():
            points = [Point(math.log10(k), 100 * entry.rate(k), f"rank {k}: {percent(entry.rate(k))}%") for k in ranks]
            lines.setdefault(condition, []).append(Line(entry.name, lineup.legend[name], points))
            rows += [data_row(entry, rank=k, rate=entry.rate(k)) for k in ranks]
    y = Axis.of_rates("Right person included (%)", [100 * row["rate"] for row in rows])
    panels = [Panel(study.title(c), _rank_axis(len(found[0].points)), y, found) for c, found in lines.items()]

    main = lineup.under(lineup.main).values()
    far = min(lineup.main.subjects, 5)
    rises = (f"{e.name} goes from {percent(e.rate())}% to {percent(e.rate(far))}%" for e in main)
    alt = f"Line chart. From rank 1 to rank {far}{where(study, lineup.main)}, {some(rises, MOST_LINES)}."
    caption = "How often the right person is among the first so many candidates: the cumulative match curve (CMC)."
    if lineup.main.subjects > _MOST_RANKS:
        caption += f" The first {_MOST_RANKS} ranks are drawn."
    spec = vega.lines(panels, lineup.legend)
    return Figure("cmc", "Rate against rank", f"{caption} {lineup.note}", alt, spec, rows)


def where(study: Study, condition: Condition) -> str:
    """Words to put after a claim, if the study has conditions to tell apart."""
    title = study.title(condition)
    rest = title.removeprefix(condition.probe_set) if f"{title},".startswith(f"{condition.probe_set},") else title
    words = ""
    if rest != title:
        words = (
            " on the unspoiled probes" if condition.probe_set == PROBES else f" on the probe set {condition.probe_set}"
        )
    if design := rest.removeprefix(", ").replace(", ", " and "):
        words += f" with {design}".replace(" per subject", " in the gallery per subject")
    return words


def opening(study: Study, condition: Condition) -> str:
    """The same words, to start a sentence with."""
    words = where(study, condition).strip()
    return f"{words[0].upper()}{words[1:]}, " if words else ""


def _rank_axis(last: int) -> Axis:
    ticks = {math.log10(rank): str(rank) for rank in (1, 2, 3, 5, 10, 20, 50) if rank <= last}
    return Axis("Rank: the number of candidates", 0, math.log10(max(last, 2)), ticks)


@dataclass(frozen=True, eq=False)
class _Sweep:
    """A panel to be: the entries of each named line, and where each entry lies along the axis."""

    title: str
    axis: str
    lines: dict[str, list[Entry]]
    value: Callable[[Entry], Value]
    even: bool = True


def against_dimensions(lineup: Lineup) -> Figure | None:
    study = lineup.study
    numbered = [entry for entry in study.entries if isinstance(entry.cell.dimensions, int)]
    every = grouped(numbered, lambda entry: (entry.condition, entry.series)).values()
    curves = [sorted(found, key=lambda entry: int(entry.cell.dimensions)) for found in every if len(found) > 1]
    if not curves:
        return None
    series = {curve[0].series for curve in curves}
    by_metric = len(series) > MOST_LINES or len({metric for _, metric in series}) == 1
    sweeps = []
    panels = grouped(curves, lambda curve: (curve[0].condition, curve[0].cell.metric if by_metric else ""))
    for (condition, metric), found in panels.items():
        lines = {curve[0].method if by_metric else ", ".join(curve[0].series): curve for curve in found}
        title = ", ".join(filter(None, [study.title(condition), metric]))
        sweeps.append(_Sweep(title, "Dimensions", lines, lambda entry: entry.cell.dimensions, even=False))
    caption = "Dimensions are how many numbers a method keeps of each face."
    return _figure(lineup, "dimensions", "Rate against dimensions", caption, sweeps, "method")


def against_options(lineup: Lineup) -> Iterator[Figure]:
    """A figure for each option that `vary` swept."""
    varied = [entry for entry in chain.from_iterable(lineup.contenders) if entry.cell.get("family")]
    options = [axis for axis in further_axes(entry.cell for entry in varied) if axis != "family"]
    for option in options:
        entries = [entry for entry in varied if option in entry.cell]
        words = option_words(option.removeprefix("option_"))
        sweeps = [
            _Sweep(
                lineup.study.title(condition),
                words.capitalize(),
                _option_lines(found, option, lineup.swept),
                _on_axis(option),
            )
            for condition, found in grouped(entries, lambda entry: entry.condition).items()
        ]
        if len({entry.cell[option] for entry in entries}) > 1:
            caption = "Picking the best value from this chart is choosing on the probes, so its rate is optimistic."
            if lineup.swept:
                caption += " Each point is at its own best number of dimensions."
            name = "vary_" + re.sub(r"\W", "_", option)
            yield _figure(lineup, name, f"Rate against the {words}", caption, sweeps, "family")


def _on_axis(option: str) -> Callable[[Entry], Value]:
    return lambda entry: entry.cell[option]


def _option_lines(entries: Sequence[Entry], option: str, swept: bool) -> dict[str, list[Entry]]:
    """A line joins the entries that differ in this option alone."""

    def name(entry: Entry) -> str:
        cell = entry.cell
        others = [f"{axis}={value}" for axis, value in cell.further.items() if axis not in ("family", option)]
        setting = cell.metric if swept else f"{cell.dimensions}, {cell.metric}"
        return " ".join([str(cell["family"]), *others, f"({setting})"])

    return grouped(entries, name)


def against_levels(lineup: Lineup) -> Figure | None:
    """A panel for each perturbation of each probe set, which starts from the unspoiled probes."""
    study = lineup.study
    spoiled = [condition for condition in study.columns if condition.get("perturbation")]
    if not spoiled:
        return None
    bases = {condition: condition.moved(probe_set=condition["base_set"]) for condition in spoiled}
    sweeps = []
    for (base, kind), levels in grouped(spoiled, lambda c: (bases[c], str(c["perturbation"]))).items():
        lines = {
            common_name(entries): [entry for entry in entries if entry.condition in (base, *levels)]
            for entries in lineup.featured.values()
        }
        title = ", ".join(filter(None, [_perturbation_title(kind), base.title(bases.values())]))
        sweeps.append(
            _Sweep(title, _level_name(study, kind), {name: found for name, found in lines.items() if found}, _level)
        )
    caption = f"Only the probes were spoiled, and every method saw the same spoiled pixels. {lineup.note}".strip()
    return _figure(lineup, "perturbations", "Rate on spoiled probes", caption, sweeps, "method")


def _perturbation_title(kind: str) -> str:
    return "JPEG" if kind == "jpeg" else kind.replace("_", " ").capitalize()


def _level_name(study: Study, kind: str) -> str:
    """The option that holds the levels, such as "Share"."""
    settings = next(step for step in study.runs[0].config["perturb"] if step["kind"] == kind)
    return next((str(key).capitalize() for key, value in settings.items() if isinstance(value, list)), "Level")


def _level(entry: Entry) -> Value:
    return entry.condition["level"] if entry.condition.get("perturbation") else _UNSPOILED


def _figure(lineup: Lineup, name: str, title: str, caption: str, sweeps: list[_Sweep], colour_by: str) -> Figure:
    study = lineup.study
    pooled: dict[str, list[Entry]] = {}
    for sweep in sweeps:
        for label, entries in sweep.lines.items():
            pooled.setdefault(label, []).extend(entries)
    best = highest(list(pooled.values()))
    drawn = {label: entries for label, entries in pooled.items() if entries in best}
    styles = lineup.styles({label: str(entries[0].cell[colour_by]) for label, entries in drawn.items()})
    bands = {entry: _band(study, entry) for entries in drawn.values() for entry in entries}
    y = Axis.of_rates(_RATE, [100 * edge for band in bands.values() for edge in band])

    panels, rows = [], []
    for sweep in sweeps:
        x, places = _x_axis(sweep)
        lines = []
        for label in filter(drawn.__contains__, sweep.lines):
            points = []
            for entry in sorted(sweep.lines[label], key=lambda entry: places[sweep.value(entry)]):
                low, high = bands[entry]
                says = f"{sweep.axis} {sweep.value(entry)}: {percent(entry.rate())}%"
                points.append(Point(places[sweep.value(entry)], 100 * entry.rate(), says, (100 * low, 100 * high)))
                rows.append(data_row(entry, rate=entry.rate(), low=low, high=high))
            lines.append(Line(label, styles[label], points))
        panels.append(Panel(sweep.title, x, y, lines))

    repeated = len(study.entries[0].positions) > 1
    band = "one standard deviation over the splits" if repeated else f"{study.coverage} intervals"
    caption = f"{caption} Bands show {band}. {left_out(len(drawn), len(pooled))}"
    legend = {marked(label, entries): styles[label] for label, entries in drawn.items()}
    return Figure(name, title, caption, _alt(panels), vega.lines(panels, legend), rows)


def _band(study: Study, entry: Entry) -> tuple[float, float]:
    if len(entry.positions) == 1:
        return study.interval(entry)
    deviation = float(entry.rates().std(ddof=1))
    return max(entry.rate() - deviation, 0), min(entry.rate() + deviation, 1)


def _x_axis(sweep: _Sweep) -> tuple[Axis, dict[Value, float]]:
    """The axis and each value's place on it. A few values, or words, stand at even steps."""
    values = list(dict.fromkeys(sweep.value(entry) for entries in sweep.lines.values() for entry in entries))
    numbers = sorted(value for value in values if isinstance(value, int | float) and not isinstance(value, bool))
    if len(numbers) == len(values):
        if len(values) > _EVEN_STEPS_UP_TO:
            return Axis(sweep.axis, numbers[0], numbers[-1]), {number: number for number in numbers}
        if not sweep.even:
            ticks = None if numbers[-1] - numbers[0] > _EVEN_STEPS_UP_TO else {float(n): str(n) for n in numbers}
            return Axis(sweep.axis, numbers[0], numbers[-1], ticks), {number: number for number in numbers}
        values = [*numbers]
    return Axis.of_steps(sweep.axis, [str(value) for value in values]), {value: i for i, value in enumerate(values)}


def _alt(panels: Sequence[Panel]) -> str:
    """Where each panel's highest line starts, peaks and ends."""
    sentences = []
    for panel in (panel for panel in panels if panel.lines):
        line = max(panel.lines, key=lambda line: sum(point.y for point in line.points) / len(line.points))
        peak = max(line.points, key=lambda point: point.y)
        course = "; ".join(point.says for point in dict.fromkeys([line.points[0], peak, line.points[-1]]))
        sentences.append(f"{panel.title or 'Overall'}: the highest line is {line.name} ({course}).")
    return " ".join(["Line chart.", *sentences[:MOST_LINES]])
