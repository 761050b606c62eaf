"""Charts of rates: against dimensions, rank and false accepts, and who beats whom."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from facesub.core.caveats import ON_PROBES, UNCONVERGED
from facesub.core.grouping import grouped
from facesub.reports.drawing import MOST_LINES, WIDTH, Drawing, line_style, panels, shortened, titled
from facesub.reports.study import Study, identify
from facesub.reports.verification import CURVE, Errors
from facesub.results.coordinates import Condition
from facesub.results.entries import Entry, is_sweep

_MOST_PANELS = 4
_MOST_RANKS = 50
_MOST_RIVALS = 14


def shown_conditions(study: Study) -> list[Condition]:
    """The largest designs, in the run's order."""
    largest = sorted(study.columns, key=lambda condition: -condition.subjects)[:_MOST_PANELS]
    return [condition for condition in study.columns if condition in largest]


def main_condition(study: Study) -> Condition:
    return max(study.columns, key=lambda condition: condition.subjects)


def featured(study: Study, condition: Condition, most: int = MOST_LINES) -> list[Entry]:
    """Few enough entries to draw: in a sweep each series at its largest size, and then the highest rates."""
    column = study.columns[condition]
    if is_sweep(column):
        series = grouped(column, lambda entry: entry.series).values()
        column = [max(found, key=lambda entry: entry.outcomes[0].dimensions) for found in series]
    best = sorted(column, key=lambda entry: -entry.rate())[:most]
    return [entry for entry in column if entry in best]


def selection_note(study: Study, shown: Sequence[Entry]) -> str:
    column = study.columns[shown[0].condition]
    rivals = len({entry.series for entry in column}) if is_sweep(column) else len(column)
    note = " Each method is shown at its largest size." * is_sweep(column)
    return note + f" Only the {len(shown)} highest rates of {rivals} are shown." * (len(shown) < rivals)


def heading(study: Study, what: str, where: str = "") -> str:
    overlap = " (probes overlap training or gallery)" * any(run.overlap for run in study.runs)
    return f"{what}: {study.data_title}{f', {where}' * bool(where)}{overlap}"


def _label(name: str, entries: Sequence[Entry]) -> str:
    marks = [caveat for caveat in (UNCONVERGED, ON_PROBES) if any(caveat in entry.caveats for entry in entries)]
    return ", ".join([name, *marks])


def _row(entry: Entry, **values: Any) -> dict[str, Any]:
    return identify(entry) | values | {"notes": "; ".join(entry.caveats)}


def against_dimensions(study: Study) -> Drawing | None:
    numbered = [e for c in shown_conditions(study) for e in study.columns[c] if isinstance(e.cell.dimensions, int)]
    curves = {
        key: found for key, found in grouped(numbered, lambda e: (e.condition, e.series)).items() if len(found) > 1
    }
    if not curves:
        return None
    by_metric = len({series for _, series in curves}) > MOST_LINES
    same_metric = by_metric or len({metric for _, (_, metric) in curves}) == 1
    groups = list(grouped(curves, lambda key: (key[0], key[1][1] * same_metric)).items())[: 2 * _MOST_PANELS]
    name = {key: key[1][0] if same_metric else ", ".join(key[1]) for _, keys in groups for key in keys}
    names = list(dict.fromkeys(name.values()))
    legend = [_label(n, [e for key in name if name[key] == n for e in curves[key]]) for n in names]
    figure, axes = panels(len(groups), heading(study, "Rate against dimensions"), legend)
    repeated, rows = len(numbered[0].positions) > 1, []
    for axis, ((condition, metric), keys) in zip(axes, groups, strict=True):
        for key in keys:
            entries = sorted(curves[key], key=lambda entry: int(entry.cell.dimensions))
            x, y = [int(entry.cell.dimensions) for entry in entries], np.array([entry.rate() for entry in entries])
            if repeated:
                deviation = np.array([entry.rates().std(ddof=1) for entry in entries])
                low, high = (y - deviation).clip(0), (y + deviation).clip(max=1)
            else:
                low, high = np.transpose([study.interval(entry) for entry in entries])
            style = line_style(names.index(name[key]))
            axis.fill_between(x, 100 * low, 100 * high, color=style["color"], alpha=0.1, linewidth=0)
            axis.plot(x, 100 * y, markevery=-(-len(x) // 14), **style)
            rows += [
                _row(e, rate=e.rate(), low=float(a), high=float(b)) for e, a, b in zip(entries, low, high, strict=True)
            ]
        title = ", ".join(filter(None, [study.title(condition), metric]))
        axis.set(title=shortened(title, 44), xlabel="Dimensions", ylabel="Rank-1 rate (%)")
        axis.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    band = "one standard deviation over the splits" if repeated else f"{study.coverage} intervals"
    return Drawing("dimensions", f"Recognition rate against the number of dimensions. Bands show {band}.", figure, rows)


def cumulative_matches(study: Study) -> Drawing:
    conditions, leaders = shown_conditions(study), featured(study, main_condition(study))
    keys = [(entry.method, entry.cell) for entry in leaders]
    legend = [_label(entry.name, [entry]) for entry in leaders]
    figure, axes = panels(len(conditions), heading(study, "Cumulative match curves"), legend)
    rows = []
    for axis, condition in zip(axes, conditions, strict=True):
        ranks = np.arange(1, min(condition.subjects, _MOST_RANKS) + 1)
        for entry in study.columns[condition]:
            if (entry.method, entry.cell) in keys:
                rates = [entry.rate(int(rank)) for rank in ranks]
                number, step = keys.index((entry.method, entry.cell)), -(-len(ranks) // 10)
                axis.plot(ranks, 100 * np.array(rates), markevery=(number % step, step), **line_style(number))
                rows += [_row(entry, rank=int(rank), rate=rate) for rank, rate in zip(ranks, rates, strict=True)]
        axis.set(title=shortened(study.title(condition), 44), xlabel="Rank", ylabel="Rate (%)")
        axis.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    caption = "The share of probes whose subject is among the first so many matches."
    return Drawing("cmc", caption + selection_note(study, leaders), figure, rows)


def error_curves(study: Study, errors: Errors) -> Drawing | None:
    condition = main_condition(study)
    leaders = featured(study, condition)
    shown = [m for m in errors.measures if m.entry in leaders]
    if not shown:
        return None
    title = heading(study, "Verification", study.title(condition))
    figure, (roc, det) = panels(2, title, [_label(m.entry.name, [m.entry]) for m in shown])
    rows = []
    for number, m in enumerate(shown):
        style: dict[str, Any] = line_style(number) | {"markevery": (number, 10)}
        roc.plot(np.log10(100 * CURVE), 100 * m.curve, **style)
        det.plot(ndtri(CURVE[:-1]), ndtri(np.clip(1 - m.curve[:-1], 1e-6, 1 - 1e-6)), **style)
        points = zip(CURVE.tolist(), m.curve.tolist(), strict=True)
        rows += [
            _row(m.entry, false_accept_rate=far, verification_rate=rate) for far, rate in points if not np.isnan(rate)
        ]
    decades = [d for d in range(-2, 3) if 10.0**d >= 10 * min(row["false_accept_rate"] for row in rows)]
    roc.set(title="ROC", xlabel="False accept rate (%)", ylabel="Verification rate (%)")
    roc.set_xticks(decades, [f"{10.0**d:g}" for d in decades])
    ticks = np.array([0.1, 1, 5, 20, 50, 80])
    for axis in (det.xaxis, det.yaxis):
        axis.set_ticks(ndtri(ticks / 100), [f"{tick:g}" for tick in ticks])
    det.set(title="DET", xlabel="False accept rate (%)", ylabel="False reject rate (%)", xlim=(-3.3, 1), ylim=(-3.3, 1))
    caption = "Each probe claims to be each enrolled subject, and is accepted within a threshold distance."
    return Drawing("roc_det", caption + selection_note(study, leaders), figure, rows)


def who_beats_whom(study: Study) -> Drawing | None:
    condition = main_condition(study)
    entries = sorted(featured(study, condition, _MOST_RIVALS), key=lambda entry: -entry.rate())
    size = len(entries)
    if size < 2:
        return None
    side = min(0.55 * size, 4.3)
    height = side + 0.8
    figure = titled(height, heading(study, "Who beats whom", study.title(condition)))
    axis = figure.add_axes((2.55 / WIDTH, 0.1 / height, side / WIDTH, side / height))
    shades, rows = np.ones((size, size)), []
    for i, a in enumerate(entries):
        for j, b in enumerate(entries):
            if study.tested(a, b):
                won, lost, lead = study.beats(a, b), study.beats(b, a), a.rate() - b.rate()
                shades[i, j] = 0.2 if won else 0.72 if lost else 0.95
                text = f"{100 * lead:+.1f}".replace("-", "−")
                axis.text(
                    j,
                    i,
                    text,
                    ha="center",
                    va="center",
                    color="white" if won else "black",
                    fontsize=8 if size < 11 else 6.5,
                )
                verdict = "a" if won else "b" if lost else "undecided"
                rows.append(
                    {"a": a.name, "b": b.name, "difference": lead, "verdict": verdict, "notes": "; ".join(a.caveats)}
                )
    edges = np.arange(size + 1) - 0.5
    axis.grid(False)
    axis.pcolormesh(edges, edges, shades, cmap="gray", vmin=0, vmax=1, edgecolors="white")
    axis.invert_yaxis()
    axis.set_yticks(
        range(size), [f"{shortened(_label(entry.name, [entry]), 33)}  {i + 1}" for i, entry in enumerate(entries)]
    )
    axis.set_xticks(range(size), [str(i + 1) for i in range(size)])
    axis.tick_params(length=0, labeltop=True, labelbottom=False)
    axis.set_frame_on(False)
    caption = (
        "Each square is the row's rate minus the column's, in points. Dark: the row is significantly better. "
        "Mid grey: significantly worse. Light: undecided. Empty: not tested."
    )
    return Drawing("wins", caption + selection_note(study, entries), figure, rows) if rows else None
