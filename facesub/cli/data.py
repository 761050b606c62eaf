"""facesub data"""

import shlex
from pathlib import Path

import click

from facesub.cli import shared
from facesub.core.errors import UserError


@click.group()
def data() -> None:
    """Fetch, generate or describe a data set."""


@data.command()
@click.argument("source")
@click.option("--data", "root", type=shared.PATH, help="Replace dataset.root.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a dotted key of the config.")
@click.option(
    "--sheet",
    type=shared.PATH,
    metavar="PNG",
    help="Draw a contact sheet, before and after preprocessing, to this new file.",
)
def describe(source: str, root: Path | None, settings: tuple[str, ...], sheet: Path | None) -> None:
    """Describe a data set. SOURCE is a config, a name such as orl, or the images' folder or file."""
    from facesub.core.document import as_text
    from facesub.datasets import DATASETS
    from facesub.datasets.guessing import guess_dataset
    from facesub.experiment.config.loading import gather, located, validate
    from facesub.experiment.survey import Survey
    from facesub.results.publishing import new_output

    path = Path(source)
    if path.suffix.lower() in (".yaml", ".yml"):
        given = gather(path, root, settings)
    else:
        given = gather(
            {"dataset": source if source in DATASETS.kinds and not path.exists() else guess_dataset(path)},
            root,
            settings,
        )
    with located(given):
        config = validate(given)
        images = getattr(config.dataset, "root", None)
        if sheet and images and sheet.resolve().is_relative_to(images):
            raise UserError(f"{sheet} would be taken for one of the faces in {images}. Draw it elsewhere.")
        survey = Survey(config.protocol.needed(config.dataset.open()))
        click.echo(as_text(survey.description()), nl=False)
        if sheet:
            with new_output(sheet) as draft:
                draft.write_bytes(survey.contact_sheet(config.preprocess))
            click.echo(f"Drew {sheet}.{' It holds photos of the subjects.' * (not survey.synthetic)}", err=True)
        survey.problems.raise_any()


@data.command()
@click.argument("name", type=click.Choice(["orl"]))
@click.option("--url", help="A mirror of the archive. Its checksum is verified all the same.")
def fetch(name: str, url: str | None) -> None:
    """Download a data set once, verify it, and print where it is."""
    from facesub.datasets.orl import Orl

    dataset = Orl.model_validate({"url": url})
    dataset.open()
    click.echo(dataset.locate())


@data.command()
@click.argument("folder", type=shared.PATH)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="An option of the synthetic data set, such as subjects=100.",
)
def synthetic(folder: Path, settings: tuple[str, ...]) -> None:
    """Write synthetic faces to a new FOLDER: a folder for each subject, and eyes.txt."""
    from facesub.datasets.synthetic import Synthetic
    from facesub.datasets.writing import write_folders
    from facesub.experiment.config.loading import gather, located, validate
    from facesub.results.publishing import new_output

    source = gather(
        {"dataset": "synthetic"}, None, [*(f"dataset.{setting}" for setting in settings), "dataset.kind=synthetic"]
    )
    with located(source):
        dataset = validate(source).dataset
    assert isinstance(dataset, Synthetic)
    with new_output(folder, folder=True) as draft:
        write_folders(draft, dataset.portraits())
    click.echo(f"Wrote synthetic faces to {folder}. Next: facesub init {shlex.quote(str(folder))}")


@data.command("feret-stand-in")
@click.argument("folder", type=shared.PATH)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Chooses the faces.")
def feret_stand_in(folder: Path, seed: int) -> None:
    """Write a full-size synthetic tree in gray FERET's layout to a new FOLDER (200 MB)."""
    from facesub.datasets.writing import stand_in_partitions, write_feret
    from facesub.results.publishing import new_output

    with new_output(folder, folder=True) as draft:
        write_feret(draft, stand_in_partitions(), seed)
    click.echo(f"Wrote synthetic faces in FERET's layout to {folder}. Use them with --data {shlex.quote(str(folder))}")
