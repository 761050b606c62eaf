"""Validates a config and words its problems: all at once, each with its file, line and remedy."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from facesub.core.errors import UserError
from facesub.experiment.config.model import Config
from facesub.experiment.config.source import Source, read_source
from facesub.options.wording import worded

ConfigLike = str | os.PathLike[str] | Mapping[str, Any]


def gather(config: ConfigLike, data: str | os.PathLike[str] | None = None, settings: Sequence[str] = ()) -> Source:
    """A file or a dict, with the command line's changes."""
    if isinstance(config, Mapping):
        source = Source("config", _without_numpy(config))
    else:
        source = read_source(Path(config))
        if not any(key.strip().lower() == "name" and value for key, value in source.data.items()):
            source.data["name"] = Path(config).stem.lstrip(".") or "run"
    for assignment in settings:
        source.set(assignment)
    if data is not None:
        source.put("dataset.root", os.fspath(data), "--data")
    return source


def _without_numpy(value: Any, arrays_too: bool = True) -> Any:
    """Python's own numbers and lists for NumPy's. An outside class would not take a list for an array it was given."""
    if isinstance(value, Mapping):
        return {key: _without_numpy(item, arrays_too and key != "options") for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_without_numpy(item, arrays_too) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, np.generic) or (arrays_too and isinstance(value, np.ndarray)):
        return value.tolist()
    return value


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
