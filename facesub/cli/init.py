"""facesub init"""

import shlex
from pathlib import Path
from typing import Any

import click

from facesub.cli import shared


@click.command()
@click.argument("images", type=shared.PATH, required=False)
@click.option(
    "-o", "--out", type=shared.PATH, default="experiment.yaml", show_default=True, help="The new config file."
)
@click.option(
    "--gallery",
    "--gallery-per-subject",
    type=click.IntRange(1),
    metavar="N",
    help="Enrol N random images of each subject. By default 60%, or the split that train and test folders give.",
)
@click.option("--repeats", type=click.IntRange(1), metavar="N", help="The number of random splits. By default 10.")
@click.option(
    "--method",
    "--methods",
    "methods",
    multiple=True,
    metavar="NAMES",
    help="The methods to compare, such as pca,lda,fused. `fused` is a strong recipe for images.",
)
@click.option(
    "--detect/--no-detect", default=None, help="Find and align the faces. By default if the photos look uncropped."
)
@click.option("--eyes", type=shared.PATH, help="Align the faces by this file or folder of eye coordinates.")
@click.option("--labels", type=shared.PATH, help="The file of labels, for an array that has none.")
@click.option(
    "--subject",
    metavar="PATTERN",
    help="A regular expression whose group is the subject in a file's name; for a table or array, the labels' title.",
)
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out the files, folders or subjects that match.")
@click.option("--min-images", type=click.IntRange(1), metavar="N", help="Leave out subjects with fewer images.")
def init(images: Path | None, out: Path, **choices: Any) -> None:
    """Look at a folder, zip, list or array of IMAGES and write a commented config that runs.

    Without IMAGES, the config uses synthetic faces.
    """
    from facesub.experiment.starter import Choices, starter

    with shared.output(out) as file:
        file.write(starter(images, out, Choices(**choices)))
    click.echo(f"Wrote {out}. Read it, then run: facesub run {shlex.quote(str(out))}")
