"""Arguments, options and output that several commands have in common."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
TABLE_FORMATS = ["text", "markdown", "latex"]

allow_import = click.option(
    "--allow-import", is_flag=True, help="Let the config import and run the classes that it names."
)
only = click.option("--only", metavar="FILTER", help="Use only the cells that match, such as method=pca,metric=l1.")
rank = click.option(
    "--rank", type=click.IntRange(1), default=1, metavar="K", help="Count a probe whose subject is among the first K."
)


def config_inputs(command: Command) -> Command:
    """CONFIG, --data and --set."""
    for decorate in (
        click.option(
            "--set",
            "settings",
            multiple=True,
            metavar="KEY=VALUE",
            help="Change a dotted key, such as protocol.repeats=30.",
        ),
        click.option("--data", type=PATH, help="Replace dataset.root."),
        click.argument("config", type=PATH),
    ):
        command = decorate(command)
    return command


def output_format(*names: str) -> Callable[[Command], Command]:
    """--format; the first name is the default."""
    choice = click.Choice(names, case_sensitive=False)
    return click.option(
        "--format", "form", type=choice, default=names[0], show_default=True, help="The form of the output."
    )


@contextmanager
def output(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a new file that appears only when it is whole."""
    if path is None:
        yield sys.stdout
        return
    from facesub.core.output import new_output

    with new_output(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file
