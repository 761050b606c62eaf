"""facesub compare"""

import sys
from pathlib import Path

import click

from facesub.cli import shared

_TESTS = ["mcnemar_exact", "mcnemar_exact_one_sided", "mcnemar_midp", "mcnemar_chi2", "mcnemar_chi2_corrected"]


@click.command()
@click.argument("run_a", type=shared.PATH)
@click.argument("run_b", type=shared.PATH, required=False)
@click.option("--a", metavar="FILTER", help="The cells of side A, such as method=pca,metric=l1.")
@click.option("--b", metavar="FILTER", help="The cells of side B.")
@shared.output_format(*shared.TABLE_FORMATS, "csv")
@shared.rank
@click.option(
    "--test", "tests", type=click.Choice(_TESTS), multiple=True, help="A McNemar test to report. By default the run's."
)
@click.option("--alpha", type=click.FloatRange(1e-9, 0.5), help="The level of the verdicts. By default the run's.")
@click.option(
    "--by-name",
    is_flag=True,
    help="Pair probes by name, for other renderings of the same photographs. Subjects must agree.",
)
def compare(
    run_a: Path,
    run_b: Path | None,
    a: str | None,
    b: str | None,
    form: str,
    rank: int,
    tests: tuple[str, ...],
    alpha: float | None,
    by_name: bool,
) -> None:
    """Say whether two runs, or two cells of one run, really differ."""
    from facesub import api
    from facesub.core.document import FORMATS
    from facesub.reports.spreadsheet import write_csv
    from facesub.reports.verdicts import details, verdicts

    comparisons = api.compare(run_a, run_b, a=a, b=b, rank=rank, tests=tests, alpha=alpha, by_name=by_name)
    if form == "csv":
        write_csv(sys.stdout, (row for comparison in comparisons for row in comparison.rows()))
    else:
        click.echo(FORMATS[form]([*details(comparisons), *verdicts(comparisons, few=12)]), nl=False)
