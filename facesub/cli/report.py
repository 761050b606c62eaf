"""facesub report"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facesub.cli import shared
from facesub.core.errors import UserError

if TYPE_CHECKING:
    from facesub.core.document import Table
    from facesub.reports.study import Study
    from facesub.reports.verification import Errors

_PAGE = "report.html"


@click.command()
@click.argument("runs", nargs=-1, required=True, type=shared.PATH, metavar="RUN...")
@shared.output_format("markdown", "text", "latex", "csv", "html")
@click.option(
    "--table",
    type=click.Choice(["rates", "paper", "verification", "open-set"]),
    default="rates",
    show_default=True,
    help="What to tabulate. 'paper' is mean ± SD at each method's best dimensions, by data set and gallery size.",
)
@click.option(
    "--by", "attributes", multiple=True, metavar="ATTRIBUTE", help="Break the rates down by an attribute of the probes."
)
@shared.only
@click.option(
    "--rank",
    "ranks",
    type=click.IntRange(1),
    multiple=True,
    metavar="K",
    help="A rank to tabulate. By default the run's.",
)
@click.option(
    "--far",
    "false_accepts",
    type=click.FloatRange(0, 1, min_open=True),
    multiple=True,
    help="A false accept rate, as a fraction. By default 0.001, 0.01 and 0.1.",
)
@click.option(
    "--best-dimension", is_flag=True, help="Keep each method's best dimensions, labelled as chosen on the probes."
)
@click.option("--no-photos", is_flag=True, help="Leave pictures of faces out of the HTML page and its figures.")
@click.option(
    "-o", "--out", type=shared.PATH, help="A new file. For html, a name without .html is a new folder for report.html."
)
def report(
    runs: tuple[Path, ...],
    form: str,
    table: str,
    attributes: tuple[str, ...],
    only: str | None,
    ranks: tuple[int, ...],
    false_accepts: tuple[float, ...],
    best_dimension: bool,
    no_photos: bool,
    out: Path | None,
) -> None:
    """Merge stored runs into one table, or draw one run's page and figures again.

    With --table, --by or several runs, html gives just the tables, which paste into a word processor.
    """
    from facesub.core.document import FORMATS
    from facesub.core.output import new_output
    from facesub.reports.spreadsheet import write_csv
    from facesub.reports.study import Study
    from facesub.reports.verification import FALSE_ACCEPTS
    from facesub.results.entries import best_dimensions
    from facesub.results.merging import merged, named_runs
    from facesub.results.selection import Filter

    if attributes and table != "rates":
        raise UserError(f"--by breaks down the rates, so it does not go with --table {table}.")
    entries = Filter(only).apply(merged(named_runs(runs)))
    study = Study(best_dimensions(entries) if best_dimension else entries, ranks)
    false_accepts = false_accepts or FALSE_ACCEPTS
    if form == "html" and len(runs) == 1 and table == "rates" and not attributes:
        _write_page(study, out, not no_photos, false_accepts)
    elif form == "csv":
        rows = _rows(study, table, attributes, false_accepts)
        with shared.output(out) as file:
            write_csv(file, rows)
    else:
        text = FORMATS[form](_tables(study, table, attributes, false_accepts))
        if form == "html" and out is not None and not _names_a_page(out):
            with new_output(out, folder=True) as folder:
                (folder / _PAGE).write_text(text, encoding="utf-8")
            click.echo(f"Wrote {out / _PAGE}", err=True)
        else:
            with shared.output(out) as file:
                file.write(text)


def _names_a_page(out: Path) -> bool:
    return out.suffix.lower() in (".html", ".htm")


def _write_page(study: "Study", out: Path | None, photos: bool, false_accepts: tuple[float, ...]) -> None:
    """With its figures into a folder, or alone as a file."""
    from tempfile import TemporaryDirectory

    from facesub.core.output import new_output
    from facesub.reports.page import write_page

    if out is None:
        raise UserError("a run's page needs --out: a new NAME.html, or a new folder for the page and its figures.")
    if _names_a_page(out):
        with new_output(out) as page, TemporaryDirectory(dir=page.parent, prefix=page.name) as folder:
            write_page(study, Path(folder), photos, false_accepts)
            Path(folder, _PAGE).rename(page)
    else:
        with new_output(out, folder=True) as draft:
            write_page(study, draft, photos, false_accepts)
    click.echo(f"Wrote {out if _names_a_page(out) else out / _PAGE}", err=True)


def _tables(study: "Study", table: str, attributes: tuple[str, ...], false_accepts: tuple[float, ...]) -> list["Table"]:
    from facesub.reports.attributes import attribute_tables
    from facesub.reports.paper import paper_tables
    from facesub.reports.rates import rate_tables

    if attributes:
        return attribute_tables(study, attributes)
    if table == "rates":
        return rate_tables(study)
    if table == "paper":
        return paper_tables(study.entries, study.ranks)
    return [_errors(study, table, false_accepts).table(study)]


def _rows(
    study: "Study", table: str, attributes: tuple[str, ...], false_accepts: tuple[float, ...]
) -> Iterable[dict[str, Any]]:
    from facesub.reports.attributes import attribute_rows
    from facesub.reports.paper import paper_rows

    if attributes:
        return attribute_rows(study, attributes)
    if table == "rates":
        return study.summary()
    if table == "paper":
        return paper_rows(study.entries, study.ranks)
    further = dict.fromkeys(study.further_axes)
    return (row | {axis: row.get(axis) for axis in further} for row in _errors(study, table, false_accepts).rows())


def _errors(study: "Study", table: str, false_accepts: tuple[float, ...]) -> "Errors":
    from facesub.reports.verification import NO_SCORES, Errors

    errors = Errors.of(study.entries, table == "open-set", false_accepts)
    if len(errors.measures) < len(study.entries):
        raise UserError("open-set rates need 'impostors' in each run's protocol." if errors.open_set else NO_SCORES)
    return errors
