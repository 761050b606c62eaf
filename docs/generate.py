"""Writes the config and command references from their declarations. Run `make docs`."""

import inspect
import json
import typing
from pathlib import Path

import click

from facesub.cli import main
from facesub.datasets import DATASETS
from facesub.experiment.config.model import Config, Published
from facesub.preprocess import STEPS
from facesub.preprocess.perturbations import PERTURBATIONS
from facesub.protocols import PROTOCOLS
from facesub.recognisers import RECIPES
from facesub.recognisers.base import Recipe
from facesub.results.settings import Significance
from facesub.scorers.metrics import DESCRIPTIONS

GENERATED = "`make docs` generates this page from the code."
INTRODUCTION = """\
Anything with a `kind` may be written as the bare kind, and a list of one as its only value. Keys and kinds
ignore letter case. Text stays text unless the option wants a number, so `1e-3` is a number while `00012` and
`no` can be names. Paths are relative to the config file; those given with `--set` or `--data` are relative to
the current folder. `--set` takes dotted keys, with positions counted from 0: `--set method.1.shrinkage=0.1`.
`--set method=LABEL` keeps only the config's method of that label.

For completion in an editor, save the output of `facesub schema` and start the config with
`# yaml-language-server: $schema=PATH`."""


def words(annotation):
    """The values of an option that takes only a few words."""
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [word for inner in typing.get_args(annotation) for word in words(inner)]


def option_table(model, without=()):
    lines = []
    for name, field in model.model_fields.items():
        if name not in without:
            default = (
                field.default[0] if isinstance(field.default, tuple) and len(field.default) == 1 else field.default
            )
            shown = (
                "required" if field.is_required() else "" if default in (None, (), {}) else f"`{json.dumps(default)}`"
            )
            allowed = [f"`{word}`" for word in words(field.annotation)]
            listed = (
                f" One of {', '.join(allowed)}."
                if len(allowed) > 1 and not all(w in field.description for w in allowed)
                else ""
            )
            lines.append(f"| `{field.alias or name}` | {shown.replace(chr(34), '')} | {field.description}{listed} |")
    return ["| Option | Default | Meaning |", "|---|---|---|", *lines, ""] if lines else []


def kinds(registry, without=()):
    return [
        line
        for name, kind in registry.kinds.items()
        for line in (f"### `{name}`", "", inspect.getdoc(kind), "", *option_table(kind, without))
    ]


def config_reference():
    return [
        *("# Config reference", "", GENERATED, "", INTRODUCTION, ""),
        *("## Top level", "", *option_table(Config)),
        *("### `significance`", "", *option_table(Significance)),
        *("### `published`", "", *option_table(Published)),
        *("## Data sets", "", *kinds(DATASETS)),
        *("## Steps", "", *kinds(STEPS)),
        *("## Protocols", "", *kinds(PROTOCOLS)),
        *("## Perturbations", "", *kinds(PERTURBATIONS)),
        *("## Methods", "", "Every method takes these options.", "", *option_table(Recipe)),
        *kinds(RECIPES, Recipe.model_fields),
        *("## Metrics", "", "| Metric | Distance |", "|---|---|"),
        *(f"| `{name}` | {description} |" for name, description in DESCRIPTIONS.items()),
    ]


def command_reference(command=main, parent=None, name="facesub"):
    context = click.Context(command, parent, name, terminal_width=100, **main.context_settings)
    lines = [f"## `{context.command_path}`", "", "```text", command.get_help(context), "```", ""]
    for child, subcommand in getattr(command, "commands", {}).items():
        lines += command_reference(subcommand, context, child)
    return lines


def pages():
    streams = "Results go to standard output; progress and messages go to standard error."
    commands = ["# Command reference", "", f"{GENERATED} {streams}", "", *command_reference()]
    return {"config.md": "\n".join(config_reference()) + "\n", "commands.md": "\n".join(commands)}


if __name__ == "__main__":
    for file, text in pages().items():
        Path(__file__).with_name(file).write_text(text, encoding="utf-8")
