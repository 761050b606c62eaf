"""facesub init"""

import shlex
from pathlib import Path

import click

from facesub.cli import shared


@click.command()
@click.argument("images", type=shared.PATH, required=False)
@click.option(
    "-o", "--out", type=shared.PATH, default="experiment.yaml", show_default=True, help="The new config file."
)
def init(images: Path | None, out: Path) -> None:
    """Look at a folder, zip, list or array of IMAGES and write a commented config that runs.

    Without IMAGES, the config uses synthetic faces.
    """
    from facesub.experiment.starter import starter

    text = starter(images, out)
    with shared.output(out) as file:
        file.write(text)
    click.echo(f"Wrote {out}. Read it, then run: facesub run {shlex.quote(str(out))}")
