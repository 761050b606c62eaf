"""Figures made of rows of faces."""

import textwrap
from collections.abc import Sequence

import numpy as np

from facesub.core.grouping import grouped
from facesub.reports.drawing import WIDTH, Drawing, shortened, titled
from facesub.results.records import Run, Strip

_MOST_STRIPS = 12
_PLATES = {
    "basis": (
        "Mean and basis faces",
        "The mean training face and each method's first basis images, each stretched from black to white.",
    ),
    "reconstructions": ("Reconstructions", "Probes, each beside what its features retain of it."),
    "mistakes": (
        "The worst mistakes",
        "The probes whose own subject ranked lowest on the first split, each with the wrong match and the right one.",
    ),
}


def plates(run: Run) -> list[Drawing]:
    found = grouped(run.strips, lambda strip: strip.figure)
    drawings = []
    for name, (title, caption) in _PLATES.items():
        if strips := found.get(name, [])[:_MOST_STRIPS]:
            own = name == "mistakes"
            heading = f"{title}{f' of {strips[0].title}' * own}: {run.data.title}"
            drawings.append(plate(name, heading, caption, strips, abreast=2 if own else 1, labelled=not own))
    return drawings


def _wrapped(caption: str, inches: float) -> str:
    letters = max(5, int(inches * 15))
    return "\n".join(
        part for line in caption.split("\n") for part in textwrap.wrap(shortened(line, 2 * letters), letters)
    )


def plate(
    name: str, title: str, caption: str, strips: Sequence[Strip], abreast: int = 1, labelled: bool = True
) -> Drawing:
    """Strips from top to bottom. Captions that repeat those above are left out."""
    margin, gap = (1.3 if labelled else 0.1), 0.25 * (abreast > 1)
    room = (WIDTH - margin - 0.1 - gap * (abreast - 1)) / abreast
    longest = max(len(strip.pictures) for strip in strips)
    places, top = [], 0.38
    for row in range(0, len(strips), abreast):
        group = strips[row : row + abreast]
        captioned = not labelled or row == 0 or group[0].captions != strips[row - 1].captions[: len(group[0].captions)]
        widths = [min(room / longest, 1.25 * s.pictures.shape[2] / s.pictures.shape[1]) for s in group]
        captions = [[_wrapped(text, w) for text in s.captions] * captioned for s, w in zip(group, widths, strict=True)]
        top += max((0.17 + 0.12 * text.count("\n") for texts in captions for text in texts), default=0)
        tallest = max(w * s.pictures.shape[1] / s.pictures.shape[2] for w, s in zip(widths, group, strict=True))
        places += [
            (s, margin + i * (room + gap), top, w, captions[i])
            for i, (s, w) in enumerate(zip(group, widths, strict=True))
        ]
        top += tallest + 0.06
    height = top + 0.04
    figure = titled(height, title)
    axis = figure.add_axes((0, 0, 1, 1), frameon=False)
    axis.set_axis_off()
    for strip, left, top, width, texts in places:
        count, rows, columns = strip.pictures.shape
        joined = np.hstack(list(np.pad(strip.pictures, ((0, 0), (0, 0), (0, 3)), constant_values=255)))
        bottom = top + width * rows / (columns + 3)
        axis.imshow(
            joined,
            cmap="gray",
            vmin=0,
            vmax=255,
            extent=(left, left + count * width, bottom, top),
            aspect="auto",
            interpolation="none",
        )
        if labelled:
            axis.text(
                left - 0.08,
                (top + bottom) / 2,
                shortened(strip.title, 26).replace(" (", "\n("),
                ha="right",
                va="center",
                fontsize=8,
            )
        for i, text in enumerate(texts):
            axis.text(left + (i + 0.5) * width, top - 0.03, text, ha="center", va="bottom", fontsize=7)
    axis.set(xlim=(0, WIDTH), ylim=(height, 0))
    return Drawing(name, caption, figure, [strip.pictures for strip in strips], photos=True)
