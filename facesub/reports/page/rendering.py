"""Fills the template, with every script, picture and download inside the page."""

import base64
import csv
import hashlib
import io
import itertools
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import jinja2

from facesub.core.document import Table, as_latex
from facesub.reports.figures.figure import Figure
from facesub.reports.page.parts import Download, Front, Section
from facesub.reports.spreadsheet import inert, write_csv

_ASSETS = Path(__file__).with_name("assets")
_LINE = 60
_CSV = "text/csv"
_BYTE_ORDER_MARK = "\ufeff"  # without it Excel misreads names and dashes


def render(front: Front, sections: Sequence[Section], figures: Path) -> str:
    """`figures` is the folder that holds the figures' files."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["kind"] = lambda part: type(part).__name__
    scripts = [f"/*! Vega\n{_asset('vega.LICENSE')}*/\n{_asset('vega.min.js')}", _asset("page.js")]
    return environment.get_template("page.html").render(
        front=front,
        sections=sections,
        style=_asset("page.css"),
        scripts=scripts,
        digests=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
        table_number=itertools.count(1).__next__,
        table_files=_table_files,
        figure_files=lambda figure: _figure_files(figure, figures),
        rows_file=_rows_file,
    )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _text_uri(media_type: str, text: str) -> str:
    return f"data:{media_type};charset=utf-8,{quote(text, safe=' /:=,;()+@!*$')}"


def _csv(rows: Iterable[Sequence[str]]) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([inert(text) for text in row] for row in rows)
    return file.getvalue()


def _wrapped(table: Table) -> Table:
    """LaTeX breaks no line in a column, so a long text runs on in further rows."""
    rows: list[list[str]] = []
    for row in table.rows:
        lines = [textwrap.wrap(text, _LINE, break_on_hyphens=False) if len(text) > _LINE else [text] for text in row]
        rows += map(list, itertools.zip_longest(*lines, fillvalue=""))
    return replace(table, rows=rows)


def _table_files(table: Table) -> dict[str, str]:
    return {
        "csv": _text_uri(_CSV, _BYTE_ORDER_MARK + _csv([table.header, *table.rows])),
        "tex": _text_uri("application/x-tex", as_latex([_wrapped(table)])),
    }


def _rows_file(download: Download) -> str:
    file = io.StringIO()
    write_csv(file, download.rows)
    return _text_uri(_CSV, file.getvalue())


def _figure_files(figure: Figure, folder: Path) -> dict[str, str]:
    path = folder / figure.name
    if not path.with_suffix(".svg").exists():
        return {}
    svg, pdf = (path.with_suffix(suffix).read_bytes() for suffix in (".svg", ".pdf"))
    # The page shows these pictures anyway, so its script puts them back.
    frame = re.sub(rb'(<image [^>]*href=")[^"]*', rb"\1", svg)
    return {"svg": _uri("image/svg+xml", frame), "pdf": _uri("application/pdf", pdf)}


def _uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
