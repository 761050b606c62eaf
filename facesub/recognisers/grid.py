"""A method's entry with some options replaced by every combination of some values, for `tune` and `vary`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path
from typing import Any, Protocol

from pydantic import ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from facesub.core import limits
from facesub.methods.provenance import texts_in
from facesub.options import as_mapping, fold_key
from facesub.options.trees import replaced, typed
from facesub.options.wording import faults_of
from facesub.preprocess import STEPS
from facesub.recognisers.base import Recipe

_MEMBERS = ("of", "one_image")


@dataclass(frozen=True)
class Grid:
    """`entry` and `values` are as they were given. `points` has the values behind each recipe, for showing."""

    entry: dict[str, Any]
    values: dict[str, Any]
    points: list[dict[str, Any]]
    recipes: list[Recipe]

    @property
    def name(self) -> str:
        """The label that the recipes have in common, or else their kind."""
        names = {recipe.name for recipe in self.recipes}
        return names.pop() if len(names) == 1 else self.recipes[0].kind

    def spelled_out(self) -> dict[str, Any]:
        """The entry with the defaults that all the recipes share."""
        spelled = [recipe.spelled_out() for recipe in self.recipes]
        shared = {}
        for key in dict.fromkeys(key for options in spelled for key in options):
            first, *others = (options[key] for options in spelled if key in options)
            if all(other == first for other in others):
                shared[key] = first
            elif key in self.entry:
                shared[key] = typed(self.entry[key])
        return shared


class Builder(Protocol):
    """What a grid needs of the registry of recipes."""

    def find(self, name: str) -> type[Recipe]: ...

    def build(self, entry: dict[str, Any]) -> Recipe: ...


def grid_of(key: str, entry: dict[str, Any], values: Any, builder: Builder) -> Grid:
    """`values` is what the entry had under `key`."""
    if not isinstance(values, Mapping):
        raise ValueError(f"'{key}' takes options with their values, as in {{drop_first: [0, 3]}}")
    values = {str(name): given for name, given in values.items()}
    for name, given in values.items():
        if fold_key(name) in ("kind", "label", "tune", "vary"):
            raise ValueError(f"'{key}' cannot change '{name}'")
        if not isinstance(given, list | tuple | range) or not given:
            raise ValueError(f"'{key}' needs a list of values for '{name}'")
    if (combinations := math.prod(map(len, values.values()))) > limits.CANDIDATES:
        raise ValueError(f"'{key}' makes {combinations:,} combinations; the limit is {limits.CANDIDATES:,}")
    points = [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]
    paths = {name: _path(name.split("."), entry, builder) for name in values}
    recipes = []
    for point in points:
        try:
            recipes.append(builder.build(_moved(entry, point, paths)))
        except ValidationError as error:
            raise _blaming(key, paths, error) from None
    return Grid(entry, typed(values), with_short_paths(typed(points)), recipes)


def with_short_paths(options: Any) -> Any:
    """An outside class may take absolute paths. Each is cut to as many last parts as tell them all apart."""
    paths = {Path(text).parts[1:] for text in texts_in(options) if Path(text).is_absolute()}
    length = next(length for length in count(1) if len({parts[-length:] for parts in paths}) == len(paths))

    def shortened(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: shortened(item) for name, item in value.items()}
        if isinstance(value, list):
            return [shortened(item) for item in value]
        if isinstance(value, str | Path) and Path(value).is_absolute() and Path(value).name:
            return "/".join(Path(value).parts[1:][-length:])
        return value

    return shortened(options)


def _blaming(key: str, paths: dict[str, list[str]], error: ValidationError) -> ValidationError:
    """The same problems, with those of the grid's values moved to where the values were written."""
    moved: list[InitErrorDetails] = []
    for detail in faults_of(error):
        words = [part for part in detail["loc"] if isinstance(part, str)]
        name = next((name for name, path in paths.items() if words and words[-1] in map(fold_key, path)), None)
        location = detail["loc"] if name is None else (key, fold_key(name))
        complaint = PydanticCustomError(detail["type"], detail["msg"])
        moved.append({"type": complaint, "loc": location, "input": detail["input"]})
    return ValidationError.from_exception_data(error.title, moved)


def _moved(entry: dict[str, Any], point: dict[str, Any], paths: dict[str, list[str]]) -> dict[str, Any]:
    for name, value in point.items():
        if isinstance(value, Mapping) and paths[name] == ["options"]:  # a class keeps its other arguments
            value = {**(entry.get("options") or {}), **value}
        entry = replaced(entry, paths[name], value)[0]
    return entry


def _path(parts: list[str], entry: dict[str, Any], builder: Builder) -> list[str]:
    """Where a dotted name leads: into a member, as `of.0.shrinkage`, into a step, as `gabor.stride`, or neither."""
    first, *rest = parts
    if rest and fold_key(first) in _MEMBERS:
        way, inner = [first], entry.get(fold_key(first))
        if isinstance(inner, list | tuple) and (found := _named(rest[0], inner)):
            way, inner, rest = [first, rest[0]], found[0], rest[1:]
        member = as_mapping(inner) or {}
        if rest and rest != ["kind"] and isinstance(member.get("kind"), str):
            return way + _path(rest, member, builder)
    if rest and fold_key(first) in STEPS.kinds:
        steps = entry.get("preprocess") or []
        if not _named(first, steps if isinstance(steps, list | tuple) else [steps]):
            raise ValueError(f"to change '{'.'.join(parts)}', put '{first}' in the method's own 'preprocess'")
        return ["preprocess", *parts]
    return builder.find(entry["kind"]).path_to(".".join(parts))


def _named(part: str, entries: Sequence[Any]) -> list[Any]:
    """The entries of a list with that position or kind."""
    kinds = [fold_key((as_mapping(entry) or {}).get("kind")) for entry in entries]
    return [entry for i, entry in enumerate(entries) if fold_key(part) in (str(i), kinds[i])]
