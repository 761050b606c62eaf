"""Validates a config and words its problems: all at once, each with its file, line and remedy."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from facesub.core.errors import UserError
from facesub.experiment.config.model import Config
from facesub.experiment.config.source import Source, read_source
from facesub.options.wording import worded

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
