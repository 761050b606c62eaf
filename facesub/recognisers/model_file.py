"""A model as one NumPy archive: arrays, and a JSON tree of the records that hold them. No pickle, no code."""

import filecmp
import json
import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facesub.core.arrays import Array
from facesub.core.cache import digest
from facesub.core.errors import UserError
from facesub.core.formats import Storable, packed_json, require_format
from facesub.core.output import draft_beside, numbered
from facesub.core.progress import say
from facesub.core.version import __version__
from facesub.datasets.array_files import read_arrays
from facesub.preprocess import STEPS
from facesub.preprocess.base import Step
from facesub.recognisers.migration import model_from_format_1
from facesub.recognisers.model import Model

FORMAT_VERSION = 2
_HEADER = "facesub_model"


def _encoded(value: Any, arrays: dict[str, Array]) -> Any:
    """A field that is kept out of a record's `repr` serves only while it is fitted, and is not stored."""
    if isinstance(value, np.ndarray):
        name = f"array-{digest(value)}"  # equal arrays are stored once, whether or not they are one object
        arrays.setdefault(name, value)
        return {"array": name}
    if isinstance(value, Step):
        return {"step": value.spelled_out()}
    if isinstance(value, tuple):
        return [_encoded(item, arrays) for item in value]
    if isinstance(value, str | int | float | None):
        return value
    if not (isinstance(value, Storable) and is_dataclass(value) and Storable.kinds[value.stored_as] is type(value)):
        raise UserError("an outside class cannot go into a model file, which holds no code. Use a built-in method.")
    stored = {field.name: _encoded(getattr(value, field.name), arrays) for field in fields(value) if field.repr}
    return {"record": value.stored_as, "fields": stored}


def _decoded(node: Any, arrays: dict[str, Array]) -> Any:
    match node:
        case {"array": name}:
            return arrays[name]
        case {"step": options}:
            return STEPS.parse(options)
        case {"record": name, "fields": values}:
            return Storable.kinds[name](**{key: _decoded(value, arrays) for key, value in values.items()})
        case list():
            return tuple(_decoded(item, arrays) for item in node)
    return node


def require_model_target(path: Path) -> None:
    if path.exists():
        try:
            _header(path)
        except UserError:
            raise UserError(
                f"{path} exists and is not a facesub model, so it is left alone. Choose another name."
            ) from None


def save_model(model: Model, path: Path) -> None:
    """An earlier, different model at `path` is kept under a numbered name."""
    arrays: dict[str, Any] = {}
    header = {"format_version": FORMAT_VERSION, "facesub": __version__, "model": _encoded(model, arrays)}
    arrays[_HEADER] = packed_json(header)
    require_model_target(path)
    with draft_beside(path.absolute()) as draft:
        with draft.open("wb") as file:
            np.savez(file, **arrays)
        if path.exists() and not filecmp.cmp(path, draft, shallow=False):
            say(f"The earlier model differs from this one, and is kept as {path.rename(next(numbered(path)))}")
        draft.replace(path)


def _header(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    if not path.is_file():
        raise UserError(f"there is no file {path}. Make a model with 'facesub fit'.")
    try:
        arrays = read_arrays(path)
        return dict(json.loads(arrays[_HEADER].tobytes())), arrays
    except (UserError, KeyError, TypeError, ValueError, RecursionError):
        raise UserError(f"{path} is not a facesub model, or is damaged. Make one with 'facesub fit'.") from None


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model file."""
    header, arrays = _header(Path(path))
    require_format(path, header, FORMAT_VERSION)
    try:
        tree = model_from_format_1(header["model"]) if header["format_version"] == 1 else header["model"]
        model = _decoded(tree, arrays)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise UserError(f"the model in {path} is damaged, or needs a method that is not loaded ({error!r}).") from None
    if not isinstance(model, Model):
        raise UserError(f"the model in {path} is damaged.")
    return model
