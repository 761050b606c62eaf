"""What all figures share: their record, their look and their saving."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from facesub.core.arrays import Array

DPI = 150
WIDTH = 7.0
MOST_LINES = 8

# Okabe and Ito's colours suit colour-blind readers. Markers and dashes tell the lines apart in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9", "#777777")
_MARKERS = "os^DvPX*"
_DASHES = ("-", "--", "-.", ":")
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "axes.grid": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "text.usetex": False,
}


@dataclass(frozen=True, eq=False)
class Drawing:
    """A figure and what it shows: rows for a CSV file, or pictures."""

    name: str
    caption: str
    figure: Figure
    data: list[dict[str, Any]] | list[Array]
    photos: bool = False

    def saved(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        extra: dict[str, Any] = (
            {"metadata": {"CreationDate": None}} if kind == "pdf" else {"pil_kwargs": {"compress_level": 3}}
        )
        self.figure.savefig(buffer, format=kind, dpi=DPI, **extra)
        return buffer.getvalue()


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def line_style(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % 8], "marker": _MARKERS[number % 8], "linestyle": _DASHES[number % 4]}


def shortened(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - 1) // 2 :]}"


def titled(height: float, title: str, width: float = WIDTH) -> Figure:
    figure = Figure((width, height))
    figure.text(0.1 / width, 1 - 0.1 / height, shortened(title, int(width * 13)), va="top", fontsize=10)
    return figure


def panels(count: int, title: str, legend: list[str]) -> tuple[Figure, list[Axes]]:
    """Axes two abreast above a legend. Margins are fixed, since measuring them would draw everything twice."""
    columns = min(count, 2)
    rows = -(-count // columns)
    abreast = max(1, min(4, 100 // (max(len(shortened(label, 44)) for label in legend) + 9)))
    panel, foot = (3.3 if count == 1 else 2.7), 0.12 + 0.19 * -(-len(legend) // abreast)
    height = 0.35 + rows * panel + foot
    figure = titled(height, title)
    axes = []
    for row, column in list(product(range(rows), range(columns)))[:count]:
        left, bottom = column * WIDTH / columns + 0.65, foot + (rows - 1 - row) * panel + 0.48
        found = figure.add_axes(
            (left / WIDTH, bottom / height, (WIDTH / columns - 0.85) / WIDTH, (panel - 0.72) / height)
        )
        found.xaxis.set_label_coords(0.5, -0.27 / (panel - 0.72))
        found.yaxis.set_label_coords(-0.43 / (WIDTH / columns - 0.85), 0.5)
        axes.append(found)
    handles = [Line2D([], [], **line_style(number)) for number in range(len(legend))]
    figure.legend(
        handles, [shortened(label, 44) for label in legend], loc="lower center", ncols=abreast, handlelength=3
    )
    return figure, axes
