"""facesub fit"""

from pathlib import Path

import click

from facesub.cli import shared


@click.command()
@shared.config_inputs
@click.option("-o", "--out", type=shared.PATH, required=True, metavar="MODEL", help="The model file to write.")
@click.option("--all", "everything", is_flag=True, help="Train on and enrol every image, not the first split's.")
@click.option(
    "--far",
    "false_accepts",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.05,
    show_default=True,
    help="The share of strangers that the threshold should let pass.",
)
def fit(
    config: Path, data: Path | None, settings: tuple[str, ...], out: Path, everything: bool, false_accepts: float
) -> None:
    """Fit a config of one cell, enrol its gallery, and save a model."""
    from facesub import api

    model = api.fit(config, out, data=data, settings=settings, everything=everything, false_accepts=false_accepts)
    click.echo(f"Saved {out}: {model.description}.")
    click.echo(str(model.forecast))
    if not everything:
        click.echo("That is the gallery of the experiment's first split; --all enrols every image.", err=True)
