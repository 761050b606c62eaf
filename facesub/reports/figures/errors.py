"""Charts of verification and open-set rates against false accepts."""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Any

from facesub.core.errors import some
from facesub.reports.figures import vega
from facesub.reports.figures.curves import data_row, where
from facesub.reports.figures.figure import Axis, Figure, Line, Panel, Point
from facesub.reports.figures.lineup import MOST_LINES, Lineup
from facesub.reports.rates import percent
from facesub.reports.verification import CURVE, Errors, Measures
from facesub.results.coordinates import Condition

_FALSE_ACCEPTS = "False accepts (%)"
_DET_TICKS = (0.01, 0.1, 1, 5, 20, 50, 80, 95, 99.9)
_deviate = NormalDist().inv_cdf

Shown = dict[str, Measures]


def _shown(lineup: Lineup, errors: Errors) -> Iterator[tuple[Condition, Shown]]:
    """Each condition's featured measures, by their name in the legend."""
    measured = {measures.entry: measures for measures in errors.measures if _curve(measures)}
    for condition in lineup.study.columns:
        if found := {name: measured[entry] for name, entry in lineup.under(condition).items() if entry in measured}:
            yield condition, found


def _curve(measures: Measures, step: int = 1) -> list[tuple[float, float]]:
    """False and true accept rates, wherever there were enough false claims to measure them."""
    points = zip(CURVE[::step].tolist(), measures.curve[::step].tolist(), strict=True)
    return [(false, true) for false, true in points if not math.isnan(true)]


def _title(kind: str, condition: str) -> str:
    return f"{kind}, {condition}" if condition else kind


def _says(false: float, true: float, outcome: str) -> str:
    return f"{100 * false:.3g}% false accepts: {percent(true)}% {outcome}"


def _roc(lineup: Lineup, title: str, shown: Shown, y: Axis, outcome: str) -> Panel:
    lines = []
    for name, measures in shown.items():
        points = [Point(math.log10(100 * f), 100 * t, _says(f, t, outcome)) for f, t in _curve(measures, 2)]
        lines.append(Line(measures.entry.name, lineup.legend[name], points))
    low = min(1, math.floor(min(line.points[0].x for line in lines)))
    return Panel(title, Axis(_FALSE_ACCEPTS, low, 2, {d: f"{10.0**d:g}" for d in range(low, 3)}), y, lines)


def _det(lineup: Lineup, title: str, shown: Shown) -> Panel | None:
    """Both error rates on normal deviate scales, on which a rate of zero has no place."""
    lines = []
    for name, measures in shown.items():
        inside = [(f, 1 - t) for f, t in _curve(measures, 2) if f <= 0.8 and 1e-9 < t < 1 - 1e-9]
        if points := [Point(_deviate(f), _deviate(r), _says(f, r, "false rejects")) for f, r in inside]:
            lines.append(Line(measures.entry.name, lineup.legend[name], points))
    if not lines:
        return None
    points = [point for line in lines for point in line.points]
    x = _deviate_axis(_FALSE_ACCEPTS, [point.x for point in points])
    return Panel(title, x, _deviate_axis("False rejects (%)", [point.y for point in points]), lines)


def _deviate_axis(title: str, deviates: Sequence[float]) -> Axis:
    """From the tick below the values to the tick above them."""
    ticks = {_deviate(tick / 100): f"{tick:g}" for tick in _DET_TICKS}
    low = max((tick for tick in ticks if tick < min(deviates) + 1e-6), default=min(deviates))
    high = min((tick for tick in ticks if tick > max(*deviates, low + 1e-6)), default=max(deviates))
    return Axis(title, low, high, {tick: label for tick, label in ticks.items() if low <= tick <= high})


def _rows(shown: dict[Condition, Shown], column: str) -> list[dict[str, Any]]:
    every = [measures for found in shown.values() for measures in found.values()]
    return [data_row(m.entry, false_accept_rate=false, **{column: true}) for m in every for false, true in _curve(m)]


def verification_curves(lineup: Lineup, errors: Errors) -> Figure | None:
    """None where there is no error to draw."""
    study, shown = lineup.study, dict(_shown(lineup, errors))
    rows = _rows(shown, "verification_rate")
    if all(row["verification_rate"] == 1 for row in rows):
        return None
    y = Axis.of_rates("True claims accepted (%)", [100 * row["verification_rate"] for row in rows])
    panels, flawless = [], []
    for condition, found in shown.items():
        if det := _det(lineup, _title("DET", study.title(condition)), found):
            panels += [_roc(lineup, _title("ROC", study.title(condition)), found, y, "of true claims accepted"), det]
        else:
            flawless.append(study.title(condition))
    if not panels:
        return None
    caption = (
        "A looser threshold accepts more true claims, and more false ones. In the ROC, higher is better. The DET "
        "shows the same as errors, so lower is better, and a line ends where its errors do."
    )
    if flawless:
        caption += f" Not drawn, as no threshold shown rejects a true claim: {some(flawless)}."
    condition = lineup.main if lineup.main in shown else next(iter(shown))
    ordered = sorted(shown[condition].values(), key=lambda measures: measures.equal_error)
    rates = some((f"{m.entry.name} at {percent(m.equal_error)}%" for m in ordered), MOST_LINES)
    alt = f"Line charts. The two kinds of error are equal{where(study, condition)} for {rates}."
    spec = vega.lines(panels, lineup.legend)
    return Figure("roc_det", "Verification against false accepts", f"{caption} {lineup.note}", alt, spec, rows)


def open_set_curves(lineup: Lineup, errors: Errors) -> Figure | None:
    study, shown = lineup.study, dict(_shown(lineup, errors))
    rows = _rows(shown, "identification_rate")
    if all(row["identification_rate"] == 1 for row in rows):
        return None
    y = Axis.of_rates("Accepted and named (%)", [100 * row["identification_rate"] for row in rows])
    outcome = "accepted and named correctly"
    panels = [_roc(lineup, study.title(condition), found, y, outcome) for condition, found in shown.items()]
    starts = (f"{line.name} has {line.points[0].says}" for line in panels[0].lines)
    alt = f"Line chart. At the strictest threshold, {some(starts, MOST_LINES)}."
    caption = f"A looser threshold names more enrolled people, and lets in more strangers. {lineup.note}"
    return Figure(
        "open_set", "Open-set rate against false accepts", caption, alt, vega.lines(panels, lineup.legend), rows
    )
