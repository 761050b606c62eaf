"""Writes each figure as SVG, PDF and PNG, with its data."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

import numpy as np

from facesub.core.progress import say
from facesub.reports.figures import scripts
from facesub.reports.figures.figure import Figure, Spec
from facesub.reports.figures.vega import FONT, FONT_SIZE, titled
from facesub.reports.spreadsheet import save_csv

_PNG_SCALE = 1.5
_STOPPED = (
    "vl-convert stopped, as it does under a limit on virtual memory (ulimit -v). report.html shows its charts, but "
    "some have no SVG, PDF or PNG file. 'facesub report RUN --format html --out DIR' draws them elsewhere."
)
_NEEDLESS = re.compile(
    rf' (?:(?:class|role|aria-\w+|pointer-events|font-family)="[^"]*"|(?:opacity|stroke-width)="1"'
    rf'|font-size="{FONT_SIZE}px"|transform="translate\(0,0\)")'
)


class Layout:
    """The process that turns specifications into SVG. Start it early: it takes a third of a second to get ready."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", str(Path(__file__).with_name("layout.py"))]
        self._process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)

    def svgs(self, specs: Sequence[Spec]) -> Iterator[str]:
        """Each as soon as it is drawn. They end early if the process does."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        with suppress(OSError), requests:
            requests.write(scripts.padded(json.dumps(specs, ensure_ascii=False)).encode(errors="replace"))
        return (_trimmed(json.loads(line)) for line in answers)

    def close(self) -> None:
        with self._process:
            self._process.kill()


def save_figures(figures: Sequence[Figure], source: str, folder: Path, layout: Layout) -> None:
    """`source` follows each title. Figures that cannot be drawn do not cost the user the run."""
    svgs = layout.svgs([titled(figure.spec, f"{figure.title}: {source}") for figure in figures])
    folder.mkdir(exist_ok=True)
    for figure in figures:
        if rows := [row for row in figure.data if isinstance(row, dict)]:
            save_csv(folder / f"{figure.name}.csv", rows)
        elif figure.data:
            np.savez(folder / f"{figure.name}.npz", *map(np.asarray, figure.data))
    for figure in figures:
        svg = next(svgs, None)
        if svg is None:
            say(_STOPPED)
            return
        _save_pictures(svg, folder / figure.name)


def _save_pictures(svg: str, path: Path) -> None:
    import vl_convert

    path.with_suffix(".svg").write_text(svg.replace(scripts.PAD, ""), encoding="utf-8")
    svg = scripts.with_fonts(svg)
    path.with_suffix(".pdf").write_bytes(vl_convert.svg_to_pdf(svg))
    unsmoothed = svg.replace("<image ", '<image image-rendering="optimizeSpeed" ')  # four times as fast
    path.with_suffix(".png").write_bytes(vl_convert.svg_to_png(unsmoothed, scale=_PNG_SCALE))


def _trimmed(svg: str) -> str:
    """At half the size: without empty shapes, class names, defaults and needless digits."""
    svg = re.sub(r'<path class="(?:back|fore)ground"[^>]*/>', "", svg)
    svg = re.sub(r"<(?:g|path|line|text) [^>]*>", _trimmed_tag, svg)
    return svg.replace("<svg ", f'<svg font-family="{FONT}" font-size="{FONT_SIZE}px" ', 1)


def _trimmed_tag(tag: re.Match[str]) -> str:
    return re.sub(r"(?<=\.\d)\d+(?=[^\d\"])", "", _NEEDLESS.sub("", tag[0]))
