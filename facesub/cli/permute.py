"""facesub permute"""

from pathlib import Path

import click

from facesub.cli import shared


@click.command()
@click.argument("run", type=shared.PATH)
@shared.only
@click.option(
    "--trials", type=click.IntRange(1, 100_000), default=10_000, show_default=True, help="The number of draws."
)
@shared.rank
@shared.output_format(*shared.TABLE_FORMATS)
def permute(run: Path, only: str | None, trials: int, rank: int, form: str) -> None:
    """Show how rates vary with the choice of gallery and probe images (CSU's permutation study)."""
    from facesub.core.document import FORMATS
    from facesub.reports.permutation import permutation_tables
    from facesub.reports.study import Study
    from facesub.results.entries import entries_of
    from facesub.results.selection import Filter
    from facesub.results.storage import load_run

    study = Study(Filter(only).apply(entries_of(load_run(run))))
    click.echo(FORMATS[form](list(permutation_tables(study, trials, rank))), nl=False)
