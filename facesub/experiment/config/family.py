"""An entry of a config's `method`: one recipe, or with `vary` one for each value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from facesub.options import Registry, fold_key
from facesub.recognisers import RECIPES
from facesub.recognisers.base import Recipe, Setting
from facesub.recognisers.grid import Grid, grid_of
from facesub.recognisers.registry import refuse_idle_options
from facesub.results.coordinates import RESERVED, Cell, Value


@dataclass(frozen=True, eq=False)
class Variant:
    """A recipe to run. `entry` is its position in the config's `method`, and `axes` are its cells' further ones."""

    recipe: Recipe
    entry: int
    axes: dict[str, Value]

    def cell(self, setting: Setting) -> Cell:
        return Cell({"method": self.recipe.name, **setting._asdict(), **self.axes})


@dataclass(frozen=True)
class Family:
    grid: Grid

    @property
    def recipes(self) -> list[Recipe]:
        return self.grid.recipes

    def spelled_out(self) -> dict[str, Any]:
        spelled = {"kind": None, "label": self.grid.name} | self.grid.spelled_out()
        return spelled | {"vary": self.grid.values} if self.grid.values else spelled

    def variants(self, entry: int) -> list[Variant]:
        if not self.grid.values:
            return [Variant(self.recipes[0], entry, {})]
        found = {}
        for point, recipe in zip(self.grid.points, self.recipes, strict=True):
            label = " ".join([self.grid.name, *(f"{name}={_shown(value)}" for name, value in point.items())])
            axes = {_axis(name): _value(value) for name, value in point.items()}
            found[label] = Variant(recipe.model_copy(update={"label": label}), entry, {"family": self.grid.name} | axes)
        return list(found.values())


def _axis(name: str) -> str:
    return f"option_{name}" if fold_key(name) in RESERVED else name


def _value(value: Any) -> Value:
    return value if type(value) in (int, float) else _shown(value)


def _shown(value: Any) -> str:
    """A value in a label. It has no commas, which separate the parts of a filter."""
    if isinstance(value, list):
        return "+".join(map(_shown, value)) or "none"
    if isinstance(value, Mapping):
        options = " ".join(f"{name}={_shown(item)}" for name, item in value.items() if name != "kind")
        return f"{value.get('kind', '')}({options})".removesuffix("()")
    return str(value).lower() if isinstance(value, bool | None) else str(value)


class _Families(Registry[Any]):
    def parse(self, given: Any) -> Family:
        entry = RECIPES.entry(given)
        vary = entry.pop("vary", None) or {}
        tuned = {fold_key(name) for name in entry["tune"]} if isinstance(entry.get("tune"), Mapping) else set()
        for name in map(fold_key, vary if isinstance(vary, Mapping) else ()):
            if name in Setting._fields and RECIPES.find(entry["kind"]).takes_lists:
                raise ValueError(f"'{name}' needs no 'vary': give it a list of values")
            if name in tuned:
                raise ValueError(f"'{name}' is in both 'vary' and 'tune'. Keep one")
        grid = grid_of("vary", entry, vary, RECIPES)
        refuse_idle_options(grid.recipes)
        return Family(grid)


FAMILIES = _Families(RECIPES.noun)
