"""facesub run"""

from pathlib import Path

import click

from facesub.cli import shared


@click.command()
@shared.config_inputs
@click.option("-o", "--out", type=shared.PATH, metavar="DIR", help="The run's folder. By default results/<name>.")
@click.option(
    "--jobs",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Fits at a time. By default one for each core, memory allowing.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run the fits on this Dask scheduler.")
@click.option("--no-report", is_flag=True, help="Skip report.html and the figures.")
@click.option("--no-photos", is_flag=True, help="Keep every picture of a face out of the run's folder.")
@click.option("--fresh", is_flag=True, help="Reuse no fit of an earlier run, and keep none.")
@shared.allow_import
def run(
    config: Path,
    data: Path | None,
    settings: tuple[str, ...],
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    no_report: bool,
    no_photos: bool,
    fresh: bool,
    allow_import: bool,
) -> None:
    """Run an experiment, print its table and verdicts, and store it."""
    from facesub.api import conduct
    from facesub.core.document import as_text
    from facesub.experiment.config.loading import gather
    from facesub.reports.run_folder import tables
    from facesub.reports.verdicts import verdicts

    def place(name: str) -> Path:
        return out or Path("results", name)

    source = gather(config, data, [*settings, "photos=false"] if no_photos else settings)
    study = conduct(source, place, jobs, scheduler, not no_report, allow_import, fresh)
    (finished,) = study.runs
    for note in finished.notes:
        click.echo(as_text([f"Note: {note}"]), err=True, nl=False)
    click.echo(as_text([*tables(study), *verdicts(study.comparisons)]), nl=False)
    click.echo(f"\nStored in {place(finished.name)}{'' if no_report else '; open report.html there.'}", err=True)
