"""How long the fits took, and how the iterative ones converged."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from facesub.core.document import Table
from facesub.core.errors import count, some
from facesub.core.grouping import grouped
from facesub.reports.figures import vega
from facesub.reports.figures.figure import Axis, Figure, Line, Panel, Point
from facesub.reports.figures.lineup import Lineup
from facesub.reports.page.parts import Aside, Part, Section

Fit = dict[str, Any]
Curve = Sequence[Sequence[float]]


def section(lineup: Lineup) -> Section:
    (run,) = lineup.study.runs
    shown = {entry.cell.method for entry in lineup.study.entries}
    fits = grouped((fit for fit in run.provenance["fits"] if fit["method"] in shown), lambda fit: str(fit["method"]))
    parts: list[Part] = []
    if fits:
        convergence = _convergence(lineup, fits)
        parts = [_timings(fits), convergence]
        if not convergence and any("iterations" in fit for found in fits.values() for fit in found):
            parts.append(Aside("This run did not keep its solvers' progress, so there is no convergence plot."))
    return Section("Time", "How long did it take?", parts)


def _seconds(seconds: float) -> str:
    return f"{seconds:,.3f}" if seconds < 10 else f"{seconds:,.1f}"


def _timings(fits: dict[str, list[Fit]]) -> Table:
    rows = []
    for method, found in fits.items():
        seconds = [fit["seconds"] for fit in found]
        iterations = [fit["iterations"] for fit in found if "iterations" in fit]
        converged = sum(fit["converged"] is not False for fit in found)
        iterative = converged < len(found) or any(fit.get("iterations") and fit["converged"] for fit in found)
        rows.append(
            [
                method,
                f"{len(found):,}",
                _seconds(median(seconds)),
                _seconds(sum(seconds)),
                f"{median(iterations):,.0f}" if iterations else "–",
                f"{converged:,} of {len(found):,}" if iterative else "–",
            ]
        )
    header = ["Method", "Fits", "Seconds a fit", "Seconds in all", "Iterations", "Converged"]
    legend = (
        "Seconds a fit and iterations are medians, and a dash means that none were recorded. Fits ran side "
        "by side, and work that methods share counts for the first to need it, so small differences mean little."
    )
    if reused := sum(bool(fit.get("reused")) for found in fits.values() for fit in found):
        legend += f" The cache supplied {count(reused, 'fit')}, shown with the time first taken."
    return Table(header, rows, "Time to fit each method and match the probes.", legend)


def _curves(fit: Fit) -> Iterator[tuple[str, Curve]]:
    """A fit's own curve and those of a fusion's members, each with the words that tell it apart."""
    if len(fit.get("curve") or ()) > 1:
        yield "", fit["curve"]
    for number, member in enumerate(fit.get("members", ()), 1):
        for words, curve in _curves(member):
            yield f", member {number}{words}", curve


def _extent(fit: Fit) -> tuple[int, int]:
    return fit["subjects"], max((asked for asked in fit["dimensions"] if isinstance(asked, int)), default=0)


def _convergence(lineup: Lineup, fits: dict[str, list[Fit]]) -> Figure | None:
    """A panel for each method, since objectives have scales of their own."""
    panels, rows, ends = [], [], []
    for method, found in fits.items():
        fit = max((fit for fit in found if any(_curves(fit))), key=_extent, default={})
        for member, curve in _curves(fit):
            dimensions = some(fit["dimensions"], 3)
            name = f"{method}{member} ({dimensions})"
            title = f"{name}, unconverged" if fit["converged"] is False else name
            ends.append(f"{title} ends after {count(int(curve[-1][0]), 'iteration')}")
            panels.append(_panel(lineup, method, title, curve))
            place = {"method": method + member, "dimensions": dimensions, "subjects": fit["subjects"]}
            rows += [place | {"iteration": iteration, "objective": objective} for iteration, objective in curve]
    if not panels:
        return None
    caption = (
        "An iterative method improves its fit step by step, and has converged when the curve is flat. Each panel is "
        "a method's largest fit on the first split. Objectives of different methods do not compare."
    )
    return Figure("convergence", "Convergence", caption, f"Line charts. {some(ends)}.", vega.lines(panels, {}), rows)


def _panel(lineup: Lineup, method: str, title: str, curve: Curve) -> Panel:
    """Heights are taken from the last objective, whose own digits would hide the change."""
    last = curve[-1][1]
    points = [Point(x, y - last, f"iteration {x:,.0f}: objective {y:,.7g}") for x, y in curve]
    heights = [point.y for point in points]
    x = Axis("Iteration", 0, max(points[-1].x, 5))
    y = Axis("Objective above its last value", min(heights), max(heights))
    return Panel(title, x, y, [Line(method, lineup.style(method), points)])
