"""The four kinds of figure, as Vega specifications (https://vega.github.io/vega/docs/).

Users' text goes into their data, never into an expression. Sizes follow from two signals that the page sets:
`room`, the width on offer, and `spare`, by how much a first drawing missed it. The page reads the `says` of
each item of the marks named "values" on hover and focus.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from facesub.reports.figures.figure import Axis, Face, Line, Panel, Span, Spec, Square, Style, breadth, wrapped

FILE_WIDTH = 720
FONT, FONT_SIZE = "Arial, Liberation Sans, Helvetica, sans-serif", 13

# page.css finds these colours by their values, to follow the dark mode.
_INK, _GRID = "#222222", "#dddddd"
_LETTER, LINE = 7, 15  # the usual width of a letter and the height of a line, in pixels
_GAP = 24
_PANEL_LETTERS, _LABEL_LETTERS = 38, 21
_MARKERS_UP_TO = 14
_SQUARES = {"better": ("#1a6fb5", "#ffffff"), "worse": ("#f3c7a6", "#111111"), "undecided": ("#e6e6e6", "#333333")}
_TEXT = {"font": FONT, "fontSize": FONT_SIZE, "fill": _INK, "lineBreak": "\n", "lineHeight": LINE}
_CONFIG = {
    "lineBreak": "\n",
    "text": _TEXT,
    "style": dict.fromkeys(["guide-label", "guide-title", "group-title", "group-subtitle"], _TEXT),
    "axis": {"domain": False, "ticks": False, "labelPadding": 6, "labelLimit": 0, "gridColor": _GRID},
    "axisX": {"titlePadding": 6},
    "axisY": {"titlePadding": 6},
    "legend": {"labelLimit": 0, "orient": "top", "direction": "horizontal", "columnPadding": 18, "rowPadding": 4},
    "title": {"anchor": "start", "fontWeight": "bold", "offset": 10},
}


def _signal(expression: str) -> dict[str, str]:
    return {"signal": expression}


def _mark(kind: str, data: str | None, name: str | None = None, **channels: Any) -> Spec:
    """A channel is a constant, or a dict in Vega's own terms."""
    encoded = {key: value if isinstance(value, dict) else {"value": value} for key, value in channels.items()}
    mark: Spec = {"type": kind, "encode": {"update": encoded}}
    if data:
        mark["from"] = {"data": data}
    if name:
        mark["name"] = name
    return mark


def _on(scale: str, field: str) -> dict[str, Any]:
    return {"scale": scale, "field": field}


def _each(data: str, field: str, name: str) -> Spec:
    """A group for each row of `data`, in which the list in its `field` is the data set `name`."""
    return {"type": "group", "from": {"facet": {"data": data, "field": field, "name": name}}}


def _figure(signals: Mapping[str, str], data: Mapping[str, list[Any]], **parts: Any) -> Spec:
    return {
        "padding": 6,
        "config": _CONFIG,
        "signals": [
            {"name": "room", "value": FILE_WIDTH},
            {"name": "spare", "value": 0},
            *({"name": name, "update": expression} for name, expression in signals.items()),
        ],
        "data": [{"name": name, "values": values} for name, values in data.items()],
        **parts,
    }


def titled(spec: Spec, title: str) -> Spec:
    """The figure as a file has it. The page sets titles as headings."""
    heading = {"text": wrapped(title, 88), "fontSize": 14, "offset": 14, "frame": "bounds"}
    return spec | {"title": heading, "background": "white", "config": _CONFIG | {"mark": {"aria": False}}}


def sheets(spec: Spec, most: int) -> list[tuple[Spec, list[str]]]:
    """The figure in parts of at most so many panels, each with its panels' titles."""
    data = spec["data"][0]
    if data["name"] != "panels":
        return [(spec, [])]
    parts = [data["values"][start : start + most] for start in range(0, len(data["values"]), most)]
    return [(spec | {"data": [data | {"values": part}]}, [panel["title"] for panel in part]) for part in parts]


def _grid(panels: int, margin: int, least: int) -> tuple[dict[str, str], Spec]:
    """Signals and layout for panels two abreast, if each then has the `least` width beside its axis' `margin`."""
    signals = {
        "columns": f"room < {2 * (least + margin) + _GAP} ? 1 : {min(panels, 2)}",
        "breadth": f"clamp((room + spare - {_GAP} * (columns - 1)) / columns - {margin}, 100, 640)",
    }
    return signals, {"columns": _signal("columns"), "padding": _GAP, "align": "each", "bounds": "full"}


def _axis_data(axis: Axis) -> dict[str, Any]:
    ticks = axis.ticks or {}
    return {
        "title": wrapped(axis.title, _PANEL_LETTERS),
        "domain": [axis.low, axis.high],
        "ticks": list(ticks) or None,
        "labels": list(ticks.values()),
    }


def _panel_axis(name: str, orient: str, extent: list[Any]) -> tuple[Spec, Spec]:
    """The scale and the axis that a panel's own `_axis_data` describe."""
    own = f"parent.{name}"
    scale = {"name": name, "domain": _signal(f"{own}.domain"), "range": extent, "zero": False}
    label = f"{own}.ticks ? {own}.labels[indexof({own}.ticks, datum.value)] : datum.label"
    axis = {
        "scale": name,
        "orient": orient,
        "title": _signal(f"{own}.title"),
        "titleFontWeight": "normal",
        "grid": True,
        "gridScale": "y" if name == "x" else "x",
        "tickCount": _signal(f"{own}.ticks ? 100 : 5"),
        "values": _signal(f"{own}.ticks"),
        "encode": {"labels": {"update": {"text": _signal(label)}}},
    }
    return scale | {"nice": _signal(f"{own}.ticks ? false : 10")}, axis


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _line_data(line: Line, number: int) -> dict[str, Any]:
    """Long lines carry a marker now and then, each line at other places than its neighbours."""
    points: list[dict[str, Any]] = []
    start, end = line.points[0].x, line.points[-1].x
    places = [start + (end - start) * (i + number * 0.38 % 1) / 5 for i in range(5)]
    marked = {min(line.points, key=lambda point: abs(point.x - place)) for place in places}
    for point in line.points:
        points.append({"x": _rounded(point.x), "y": _rounded(point.y), "says": point.says})
        if point in marked or len(line.points) <= _MARKERS_UP_TO:
            points[-1]["marked"] = 1
        if point.band:
            points[-1] |= {"low": round(point.band[0], 2), "high": round(point.band[1], 2)}
    return {"name": line.name, **vars(line.style), "points": points}


def lines(panels: Sequence[Panel], legend: Mapping[str, Style]) -> Spec:
    """Panels of lines under one legend."""
    height = 280 if len(panels) == 1 else 200
    signals, layout = _grid(len(panels), margin=62, least=270)
    x_scale, x_axis = _panel_axis("x", "bottom", [0, _signal("breadth")])
    y_scale, y_axis = _panel_axis("y", "left", [height, 0])
    colour, place = _signal("parent.colour"), {"x": _on("x", "x"), "y": _on("y", "y")}
    marks = [
        _mark("line", "points", "values", **place, stroke=colour, strokeWidth=2, strokeDash=_signal("parent.dash")),
        _mark("symbol", "marked", None, **place, fill=colour, shape=_signal("parent.shape"), size=55),
    ]
    if any(line.points[0].band for panel in panels for line in panel.lines):
        crowd = max(len(panel.lines) for panel in panels)
        edges = {"x": _on("x", "x"), "y": _on("y", "low"), "y2": _on("y", "high")}
        marks.insert(0, _mark("area", "points", None, **edges, fill=colour, fillOpacity=min(0.12, 0.3 / crowd)))
    each_line = _each("lines", "points", "points") | {
        "data": [{"name": "marked", "source": "points", "transform": [{"type": "filter", "expr": "datum.marked"}]}],
        "marks": marks,
    }
    each_panel = _each("panels", "lines", "lines") | {
        "title": {"text": _signal("parent.title")},
        "encode": {"update": {"width": _signal("breadth"), "height": {"value": height}}},
        "scales": [x_scale, y_scale],
        "axes": [x_axis, y_axis],
        "marks": [each_line],
    }
    values = [
        {
            "title": wrapped(panel.title, _PANEL_LETTERS),
            "x": _axis_data(panel.x),
            "y": _axis_data(panel.y),
            "lines": [_line_data(line, number) for number, line in enumerate(panel.lines)],
        }
        for panel in panels
    ]
    return _figure(signals, {"panels": values}, layout=layout, marks=[each_panel], **_legend(legend))


def _legend(styles: Mapping[str, Style]) -> Spec:
    if not styles:
        return {}
    labels = [wrapped(name, _PANEL_LETTERS) for name in styles]
    ranges = {
        "colour": [style.colour for style in styles.values()],
        "shape": [style.shape for style in styles.values()],
        "label": labels,
    }
    entry_width = (_LETTER - 1) * max(map(breadth, labels)) + 38
    legend = {
        "fill": "colour",
        "shape": "shape",
        "symbolSize": 130,
        "symbolStrokeWidth": 0,
        "columns": _signal(f"max(1, floor((room - 40) / {entry_width}))"),
        "encode": {"labels": {"update": {"text": _on("label", "value")}}},
    }
    numbers = list(range(len(styles)))
    scales = [{"name": name, "type": "ordinal", "domain": numbers, "range": found} for name, found in ranges.items()]
    return {"scales": scales, "legends": [legend]}


def _row_labels(labels: Sequence[str], least_step: int) -> tuple[list[str], int, int]:
    """The labels wrapped, the width that they take, and the height of a row that holds any of them."""
    texts = [wrapped(label, _LABEL_LETTERS) for label in labels]
    tallest = max(text.count("\n") + 1 for text in texts)
    return texts, _LETTER * max(map(breadth, texts)) + 14, max(least_step, LINE * tallest + 8)


def _row_label(data: str, y: Spec, margin: int) -> Spec:
    centred = _signal(f"-{LINE / 2} * (length(split(datum.label, '\\n')) - 1)")
    return _mark("text", data, x=-margin, y=y, dy=centred, text={"field": "label"}, baseline="middle")


def spans(panels: Mapping[str, Sequence[Span]], axis: Axis) -> Spec:
    """Panels of labelled rows on a common scale, with a line at zero."""
    labels, margin, step = _row_labels([span.label for rows in panels.values() for span in rows], 34)
    signals, layout = _grid(len(panels), margin, least=200)
    wrapped_labels = iter(labels)
    values = [
        {
            "title": wrapped(title, _PANEL_LETTERS),
            "x": _axis_data(axis),
            "height": step * len(rows),
            "rows": [vars(s) | {"label": next(wrapped_labels), "y": step * (i + 0.62)} for i, s in enumerate(rows)],
        }
        for title, rows in panels.items()
    ]
    x_scale, x_axis = _panel_axis("x", "bottom", [0, _signal("breadth")])
    y_scale = {"name": "y", "domain": [0, 1], "range": [0, _signal("parent.height")]}
    x, y, colour = _on("x", "value"), {"field": "y"}, {"field": "colour"}
    off_zero = _signal("max(0, 18 - scale('x', datum.value) + scale('x', 0))")
    inside = _signal("datum.filled ? datum.colour : 'white'")
    marks = [
        _mark("rule", None, x={"scale": "x", "value": 0}, y=0, y2=_signal("parent.height"), stroke=_INK),
        _row_label("rows", y, margin),
        _mark("rule", "rows", x=_on("x", "low"), x2=_on("x", "high"), y=y, stroke=colour, strokeWidth=3),
        _mark("symbol", "rows", "values", x=x, y=y, stroke=colour, fill=inside, strokeWidth=2, size=100),
        _mark("text", "rows", x=x, y=y, dy=-9, text={"field": "text"}, align="center", fontSize=12, dx=off_zero),
    ]
    each_panel = _each("panels", "rows", "rows") | {
        "title": {"text": _signal("parent.title"), "frame": "bounds"},
        "encode": {"update": {"width": _signal("breadth"), "height": {"field": "height"}}},
        "scales": [x_scale, y_scale],
        "axes": [x_axis | {"titleX": _signal(f"(breadth - {margin / 2}) / 2"), "labelOverlap": True}],
        "marks": marks,
    }
    return _figure(signals, {"panels": values}, layout=layout, marks=[each_panel])


def matrix(names: Sequence[str], squares: Sequence[Square]) -> Spec:
    """Each against each. Columns carry the rows' numbers, and squares too narrow for their text have none."""
    labels, margin, step = _row_labels([f"{number}. {name}" for number, name in enumerate(names, 1)], 32)
    data: dict[str, list[Any]] = {
        "rows": [{"label": label, "row": row} for row, label in enumerate(labels)],
        "squares": [vars(s) | dict(zip(("paper", "ink"), _SQUARES[s.kind], strict=True)) for s in squares],
    }
    middle, centre = _signal(f"(datum.row + 0.5) * {step}"), _signal("(datum.column + 0.5) * side")
    size = {"width": _signal("side - 2"), "height": step - 2}
    text = {"text": _signal("side < 33 ? '' : datum.text"), "fontSize": 12, "fill": {"field": "ink"}}
    marks = [
        _row_label("rows", middle, margin),
        _mark(
            "text",
            "rows",
            x=_signal("(datum.row + 0.5) * side"),
            y=-6,
            text=_signal("toString(datum.row + 1)"),
            align="center",
        ),
        _mark("rect", "squares", "values", xc=centre, yc=middle, **size, fill={"field": "paper"}),
        _mark("text", "squares", None, x=centre, y=middle, **text, align="center", baseline="middle"),
    ]
    return _figure({"side": f"clamp((room + spare - {margin}) / {len(names)}, 16, 64)"}, data, marks=marks)


def plate(strips: Sequence[tuple[str, Sequence[Face]]], abreast: int) -> Spec:
    """Titled rows of captioned pictures."""
    longest = max(len(faces) for _, faces in strips)
    step = min((FILE_WIDTH - 30) // (abreast * longest), 116)
    values = []
    for title, faces in strips:
        captions = ["\n".join(wrapped(line, step // _LETTER) for line in face.caption.split("\n")) for face in faces]
        shown = [
            {"url": face.source, "x": i * step, "height": (step - 6) * face.height / face.width, "caption": caption}
            for i, (face, caption) in enumerate(zip(faces, captions, strict=True))
        ]
        values.append({"title": wrapped(title, step * longest // 8), "faces": shown})
    x, height = {"field": "x"}, {"field": "height"}
    marks = [
        _mark("image", "faces", url={"field": "url"}, x=x, y=0, width=step - 6, height=height),
        _mark("text", "faces", x=x, y=height, dy=14, text={"field": "caption"}, fontSize=12),
    ]
    each_strip = _each("strips", "faces", "faces") | {"title": {"text": _signal("parent.title")}, "marks": marks}
    return _figure(
        {}, {"strips": values}, layout={"columns": abreast, "padding": {"row": 14, "column": 24}}, marks=[each_strip]
    )
