"""From a method's entry in a config to its recipe."""

from collections.abc import Sequence
from typing import Any

from facesub.options import Registry
from facesub.recognisers.base import Recipe
from facesub.recognisers.tuning import tuned


class _Recipes(Registry[Recipe]):
    def parse(self, given: Any) -> Recipe:
        if isinstance(given, Recipe):
            return given
        recipe = self.build(self.entry(given))
        refuse_idle_options([recipe])
        return recipe

    def build(self, entry: dict[str, Any]) -> Recipe:
        """The recipe, even if it has options that do nothing."""
        kind = self.find(entry["kind"])
        if entry.get("vary"):
            raise ValueError("'vary' belongs to the outermost method, where a name such as of.0.shrinkage reaches in")
        if entry.get("tune"):
            return tuned({key: value for key, value in entry.items() if key != "tune"}, entry["tune"], self)
        return kind.model_validate({key: value for key, value in entry.items() if key != "kind"})


def refuse_idle_options(recipes: Sequence[Recipe]) -> None:
    """An option that was set must matter to at least one of the recipes."""
    for recipe in recipes:
        for name, reason in recipe.set_in_vain().items():
            if all(name in other.idle() for other in recipes):
                raise ValueError(f"'{name}' would do nothing, since {reason}. Remove it")


RECIPES = _Recipes("method")
