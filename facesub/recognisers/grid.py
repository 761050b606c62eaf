"""A method's entry with some options replaced by every combination of some values, for `tune` and `vary`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from pydantic import ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from facesub.core import limits
from facesub.options import as_mapping, fold_key
from facesub.options.trees import replaced, typed
from facesub.recognisers.base import Recipe


@dataclass(frozen=True)
class Grid:
    """`entry` and `values` are as they were given. `points` has the values behind each of the `recipes`."""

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


def grid_of(
    key: str, entry: dict[str, Any], values: Any, kind: type[Recipe], build: Callable[[dict[str, Any]], Recipe]
) -> Grid:
    """`values` is what the entry had under `key`, and `build` makes a recipe of an entry."""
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
    recipes = []
    for point in points:
        try:
            recipes.append(build(_moved(entry, point, kind)))
        except ValidationError as error:
            raise _blaming(key, point, kind, error) from None
    return Grid(entry, typed(values), typed(points), recipes)


def _blaming(key: str, point: dict[str, Any], kind: type[Recipe], error: ValidationError) -> ValidationError:
    """The same problems, with those of the grid's values moved to where the values were written."""
    paths = {name: [fold_key(part) for part in kind.path_to(name)] for name in point}
    moved: list[InitErrorDetails] = []
    for detail in error.errors():
        words = [part for part in detail["loc"] if isinstance(part, str)]
        name = next((name for name, path in paths.items() if words and words[-1] in path), None)
        location = detail["loc"] if name is None else (key, fold_key(name))
        complaint = PydanticCustomError(detail["type"], detail["msg"])
        moved.append({"type": complaint, "loc": location, "input": detail["input"]})
    return ValidationError.from_exception_data(error.title, moved)


def _moved(entry: dict[str, Any], point: dict[str, Any], kind: type[Recipe]) -> dict[str, Any]:
    for name, value in point.items():
        path = _through_steps(name, entry) or kind.path_to(name)
        if isinstance(value, Mapping) and path == ["options"]:  # a class keeps its other arguments
            value = {**(entry.get("options") or {}), **value}
        entry = replaced(entry, path, value)[0]
    return entry


def _through_steps(name: str, entry: dict[str, Any]) -> list[str] | None:
    """The path to an option of one of the entry's steps, for a name such as `gabor.stride`."""
    steps: Sequence[Any] = entry.get("preprocess") or []
    steps = steps if isinstance(steps, list | tuple) else [steps]
    first, *rest = name.split(".")
    kinds = [fold_key((as_mapping(step) or {}).get("kind")) for step in steps]
    return ["preprocess", first, *rest] if rest and fold_key(first) in kinds else None
