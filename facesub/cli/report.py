"""facesub report"""

from pathlib import Path

import click

from facesub.cli import shared
from facesub.core.errors import UserError


@click.command()
@click.argument("runs", nargs=-1, required=True, type=shared.PATH, metavar="RUN...")
@shared.output_format("markdown", "text", "latex", "csv", "html")
@click.option(
    "--table",
    type=click.Choice(["rates", "verification", "open-set"]),
    default="rates",
    show_default=True,
    help="What to tabulate.",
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
@click.option("--best-dimension", is_flag=True, help="Keep each method's best size, labelled as chosen on the probes.")
@click.option("--no-photos", is_flag=True, help="Leave pictures of faces out of the HTML page and its figures.")
@click.option("-o", "--out", type=shared.PATH, help="A new file to write, or for html a new folder.")
def report(
    runs: tuple[Path, ...],
    form: str,
    table: str,
    only: str | None,
    ranks: tuple[int, ...],
    false_accepts: tuple[float, ...],
    best_dimension: bool,
    no_photos: bool,
    out: Path | None,
) -> None:
    """Merge stored runs into one table, or draw one run's page and figures again."""
    from facesub.core.document import FORMATS
    from facesub.reports.rates import rate_tables
    from facesub.reports.spreadsheet import write_csv
    from facesub.reports.study import Study
    from facesub.reports.verification import FALSE_ACCEPTS, NO_SCORES, Errors
    from facesub.results.entries import best_dimensions
    from facesub.results.merging import merged, named_runs
    from facesub.results.publishing import new_output
    from facesub.results.selection import Filter

    entries = Filter(only).apply(merged(named_runs(runs)))
    study = Study(best_dimensions(entries) if best_dimension else entries, ranks)
    if form == "html":
        from facesub.reports.page import write_page

        if out is None or len(runs) > 1:
            raise UserError("--format html takes one run, and --out with a new folder for the page and its figures.")
        with new_output(out, folder=True) as folder:
            write_page(study, folder, photos=not no_photos, false_accepts=false_accepts or FALSE_ACCEPTS)
        click.echo(f"Wrote {out / 'report.html'}", err=True)
        return
    errors = None if table == "rates" else Errors.of(study.entries, table == "open-set", false_accepts or FALSE_ACCEPTS)
    if errors and len(errors.measures) < len(study.entries):
        raise UserError("open-set rates need 'impostors' in each run's protocol." if errors.open_set else NO_SCORES)
    with shared.output(out) as file:
        if form == "csv":
            write_csv(file, errors.rows() if errors else study.summary())
        else:
            file.write(FORMATS[form]([errors.table(study)] if errors else rate_tables(study)))
