"""Validates a config and words its problems: all at once, each with its file, line and remedy."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from facesub.core.errors import Problem, UserError, choices
from facesub.experiment.config.model import Config
from facesub.experiment.config.source import Source, read_source
from facesub.options import Stray

ConfigLike = str | os.PathLike[str] | Mapping[str, Any]


def gather(config: ConfigLike, data: str | os.PathLike[str] | None = None, settings: Sequence[str] = ()) -> Source:
    """A file or a dict, with the command line's changes."""
    if isinstance(config, Mapping):
        source = Source("config", dict(config))
    else:
        source = read_source(Path(config))
        if not any(key.strip().lower() == "name" and value for key, value in source.data.items()):
            source.data["name"] = Path(config).stem.lstrip(".") or "run"
    for assignment in settings:
        source.set(assignment)
    if data is not None:
        source.put("dataset.root", os.fspath(data), "--data")
    return source


def validate(source: Source) -> Config:
    """Raises with problems that `located` can place."""
    try:
        config = Config.model_validate(source.data)
    except ValidationError as error:
        raise UserError(*source.problems, *worded(error)) from None
    if source.problems:
        raise UserError(*source.problems)
    return config


@contextmanager
def located(source: Source) -> Iterator[None]:
    """Put the file and line before every problem that blames a config entry."""
    try:
        yield
    except UserError as error:
        raise UserError(*map(source.explain, error.problems)) from error.__cause__


def worded(error: ValidationError) -> list[Problem]:
    details = error.errors(include_url=False)
    # A list whose only entry is faulty is also reported as too short.
    details = [
        detail
        for detail in details
        if detail["type"] != "too_short" or not any(d is not detail and d["loc"][:-1] == detail["loc"] for d in details)
    ]
    return [Problem(_sentence(detail), _key(detail)) for detail in details]


def _key(detail: ErrorDetails) -> tuple[str | int, ...]:
    """Where a union has tried each of its members, their type names are in the location too."""
    parts = tuple(part for part in detail["loc"] if isinstance(part, int) or "[" not in part)
    return parts or ("",)


def _sentence(detail: ErrorDetails) -> str:
    found, name = detail["input"], str(detail["loc"][-1]) if detail["loc"] else ""
    if isinstance(found, Stray):
        return f"unknown key '{name}'. {choices(name, found.valid)}"
    if detail["type"] == "missing":
        return "a value is missing." if name.isdecimal() else f"the key '{name}' is required."
    text = detail["msg"].removeprefix("Value error, ")
    if detail["type"] != "value_error":
        shown = "nothing" if found is None else repr(found)
        for theirs, ours in _PLAIN_WORDS.items():
            text = text.replace(theirs, ours)
        text = f"{text.partition(', unable to')[0].partition(', got a')[0]}, found {shown[:80]}"
    return text if text.endswith((".", "?")) else f"{text}."


_PLAIN_WORDS = {
    "Input should be greater": "expected a value greater",
    "Input should be less": "expected a value less",
    "Input should be": "expected",
    "a valid integer": "a whole number",
    "a valid number": "a number",
    "a valid boolean": "true or false",
    "a valid string": "text",
    "a valid tuple": "a list",
    "a valid dictionary": "a set of key: value entries",
    "Tuple should have": "expected a list of",
    "Value should have": "expected a list of",
    " after validation": "",
}
