"""Writes each figure as SVG, PDF and PNG, with its data."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from facesub.core.errors import UserError
from facesub.reports.figures import scripts
from facesub.reports.figures.figure import Figure
from facesub.reports.figures.vega import FONT, FONT_SIZE, titled
from facesub.reports.spreadsheet import save_csv

_PNG_SCALE = 1.5
_NEEDLESS = re.compile(
    rf' (?:(?:class|role|aria-\w+|pointer-events|font-family)="[^"]*"|(?:opacity|stroke-width)="1"'
    rf'|font-size="{FONT_SIZE}px"|transform="translate\(0,0\)")'
)


@contextmanager
def layout_process() -> Iterator["subprocess.Popen[bytes]"]:
    """Start it early: it takes a third of a second to get ready."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("layout.py"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def save_figures(figures: Sequence[Figure], source: str, folder: Path, layout: "subprocess.Popen[bytes]") -> None:
    import vl_convert

    assert layout.stdin
    assert layout.stdout
    specs = [titled(figure.spec, f"{figure.title}: {source}") for figure in figures]
    try:
        with layout.stdin:
            layout.stdin.write(scripts.padded(json.dumps(specs, ensure_ascii=False)).encode(errors="replace"))
    except OSError:
        raise _failure() from None
    folder.mkdir(exist_ok=True)
    for figure in figures:
        line = layout.stdout.readline()
        if not line:
            raise _failure()
        svg, path = _trimmed(json.loads(line)), folder / figure.name
        path.with_suffix(".svg").write_text(svg.replace(scripts.PAD, ""), encoding="utf-8")
        svg = scripts.with_fonts(svg)
        path.with_suffix(".pdf").write_bytes(vl_convert.svg_to_pdf(svg))
        unsmoothed = svg.replace("<image ", '<image image-rendering="optimizeSpeed" ')  # four times as fast
        path.with_suffix(".png").write_bytes(vl_convert.svg_to_png(unsmoothed, scale=_PNG_SCALE))
        if rows := [row for row in figure.data if isinstance(row, dict)]:
            save_csv(path.with_suffix(".csv"), rows)
        elif figure.data:
            np.savez(path.with_suffix(".npz"), *map(np.asarray, figure.data))


def _failure() -> UserError:
    return UserError("vl-convert, which draws the figures, stopped. To store a run without them, add --no-report.")


def _trimmed(svg: str) -> str:
    """At half the size: without empty shapes, class names, defaults and needless digits."""
    svg = re.sub(r'<path class="(?:back|fore)ground"[^>]*/>', "", svg)
    svg = re.sub(r"<(?:g|path|line|text) [^>]*>", _trimmed_tag, svg)
    return svg.replace("<svg ", f'<svg font-family="{FONT}" font-size="{FONT_SIZE}px" ', 1)


def _trimmed_tag(tag: re.Match[str]) -> str:
    return re.sub(r"(?<=\.\d)\d+(?=[^\d\"])", "", _NEEDLESS.sub("", tag[0]))
