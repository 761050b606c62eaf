"""facesub data"""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from facesub.cli import shared
from facesub.core.errors import UserError

if TYPE_CHECKING:
    from facesub.experiment.config.model import Config


@click.group()
def data() -> None:
    """Fetch, generate or describe a data set, or find its eyes."""


def _source_inputs(command: shared.Command) -> shared.Command:
    """SOURCE, --data and --set."""
    for decorate in (
        click.option(
            "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a dotted key of the config."
        ),
        click.option("--data", "root", type=shared.PATH, help="Replace dataset.root."),
        click.argument("source"),
    ):
        command = decorate(command)
    return command


@contextmanager
def _configured(source: str, root: Path | None, settings: tuple[str, ...]) -> Iterator["Config"]:
    """The config that SOURCE is or stands for. Problems within the block are traced to its lines."""
    from facesub.datasets import DATASETS
    from facesub.datasets.guessing import guess_dataset
    from facesub.experiment.config.loading import gather, located, validate

    path = Path(source)
    if path.suffix.lower() in (".yaml", ".yml"):
        given = gather(path, root, settings)
    elif source in DATASETS.kinds and not path.exists():
        given = gather({"dataset": source}, root, settings)
    else:
        given = gather({"dataset": guess_dataset(path)}, root, settings)
    with located(given):
        yield validate(given)


def _require_outside(sheet: Path, images: Path | None) -> None:
    if images and sheet.resolve().is_relative_to(images):
        raise UserError(f"{sheet} would be taken for one of the faces in {images}. Draw it elsewhere.")


@data.command()
@_source_inputs
@click.option(
    "--sheet",
    type=shared.PATH,
    metavar="PNG",
    help="Draw a contact sheet, before and after preprocessing, to this new file.",
)
def describe(source: str, root: Path | None, settings: tuple[str, ...], sheet: Path | None) -> None:
    """Describe a data set. SOURCE is a config, a name such as orl, or the images' folder or file."""
    from facesub.core.document import as_text
    from facesub.core.output import new_output
    from facesub.experiment.survey import Survey

    with _configured(source, root, settings) as config:
        if sheet:
            _require_outside(sheet, getattr(config.dataset, "root", None))
        survey = Survey(config.protocol.needed(config.dataset.open()))
        click.echo(as_text(survey.description()), nl=False)
        if sheet:
            with new_output(sheet) as draft:
                draft.write_bytes(survey.contact_sheet(config.preprocess))
            caution = "" if survey.synthetic.all() else " It holds photos of the subjects."
            click.echo(f"Drew {sheet}.{caution}", err=True)
        survey.problems.raise_any()


@data.command()
@_source_inputs
@click.option("-o", "--out", type=shared.PATH, default="eyes.csv", show_default=True, help="The new eyes file.")
@click.option(
    "--sheet",
    type=shared.PATH,
    metavar="PNG",
    help="The new contact sheet. By default it is named after the eyes file, and lies beside it or the images' folder.",
)
@click.option("--detector", type=shared.PATH, help="Replace dataset.detector.")
def eyes(
    source: str, root: Path | None, settings: tuple[str, ...], out: Path, sheet: Path | None, detector: Path | None
) -> None:
    """Find the eyes, and write them to a file that you can correct, with a contact sheet of the aligned faces.

    SOURCE is a config, a name such as orl, or the images' folder or archive.
    """
    from facesub.core.errors import count, some
    from facesub.core.grouping import grouped
    from facesub.core.output import new_output
    from facesub.datasets.finding import eyes_table, find_faces
    from facesub.experiment.sheets import eyes_sheet

    with _configured(source, root, settings) as config:
        images = getattr(config.dataset, "root", None)
        if sheet is None:
            sheet = out.with_name(f"{out.stem}.png")
            if images and sheet.resolve().is_relative_to(images):
                sheet = images.parent / sheet.name
        _require_outside(sheet, images)
        if sheet.resolve() == out.resolve():
            raise UserError(f"{out} cannot be both the eyes file and the contact sheet. Choose another --out.")
        faces = config.dataset.open().faces
        with new_output(out) as table, new_output(sheet) as picture:
            model = detector or getattr(config.dataset, "detector", None)
            findings = find_faces([face.origin for face in faces], model)
            table.write_text(eyes_table([face.name for face in faces], findings), encoding="utf-8")
            picture.write_bytes(eyes_sheet(faces, findings))
    found = sum(finding.eyes is not None for finding in findings)
    click.echo(f"Found a face in {found:,} of {count(len(faces), 'image')}.")
    for doubt, doubtful in grouped(range(len(faces)), lambda i: findings[i].doubt).items():
        if doubt:
            click.echo(f"{doubt.capitalize()} ({len(doubtful):,}): {some(faces[i].name for i in doubtful)}.")
    click.echo(f"Wrote {out}. Correct it if need be, and name it as the data set's 'eyes'.", err=True)
    click.echo(f"Drew {sheet}, the doubtful faces first. It holds photos of the subjects.", err=True)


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
    from facesub.core.output import new_output
    from facesub.datasets.synthetic import Synthetic
    from facesub.datasets.writing import write_folders
    from facesub.experiment.config.loading import gather, located, validate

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
    from facesub.core.output import new_output
    from facesub.datasets.writing import stand_in_partitions, write_feret

    with new_output(folder, folder=True) as draft:
        write_feret(draft, stand_in_partitions(), seed)
    click.echo(f"Wrote synthetic faces in FERET's layout to {folder}. Use them with --data {shlex.quote(str(folder))}")
