"""What each method can do on each design, said in numbers before any fitting starts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import Problems, UserError, count, some
from facesub.core.grouping import grouped
from facesub.experiment.config.family import Variant
from facesub.experiment.config.model import Config
from facesub.preprocess.base import Steps
from facesub.protocols.base import Split
from facesub.recognisers.base import Extents, Recipe
from facesub.recognisers.samples import extent_of
from facesub.scorers.metrics import COLUMN_SUM, METRICS

Shapes = Mapping[Steps, tuple[int, ...]]
"""(views, *shape) of an image after each list of steps."""


def extents(shapes: Shapes, labels: Array) -> Extents:
    """An image that has had no steps has one view."""
    return cache(lambda steps: extent_of(shapes.get(steps, (1,)), labels))


def variants_of(config: Config, allow_import: bool, problems: Problems) -> list[Variant]:
    """The config's methods with its steps, dimensions and metrics. Raises if they must not even be planned."""
    variants, refusals = [], Problems()
    for i, family in enumerate(config.method):
        with refusals.catch("method", i):
            for variant in family.variants(i):
                recipe = variant.recipe.within(config.preprocess, config.dimensions, config.metric)
                variants.append(replace(variant, recipe=recipe))
                if not allow_import:
                    _refuse_imports(recipe)
    if (total := cell_count(variants)) > limits.CELLS:
        text = f"methods × dimensions × metrics make {total:,} cells; the limit is {limits.CELLS:,}. Split the sweep."
        refusals.add(text, "dimensions")
    refusals.raise_any()
    for name, alike in grouped(variants, lambda variant: variant.recipe.name.casefold()).items():
        settings = [setting for variant in alike for setting in variant.recipe.settings]
        options = [variant.recipe.spelled_out() | {"dimensions": None, "metric": None} for variant in alike]
        if len(set(settings)) < len(settings) or any(own != options[0] for own in options):
            text = f"{len(alike)} methods are called '{name}'. Give each its own 'label'."
            problems.add(text, "method", alike[1].entry)
    return variants


def _refuse_imports(recipe: Recipe) -> None:
    if classes := {method.imported for _, method, _ in recipe.front_ends() if method.imported}:
        raise UserError(
            f"using {some(sorted(classes))} runs that code on this machine. If you trust the config, "
            "add --allow-import (in Python, allow_import=True)."
        )


def cell_count(variants: Sequence[Variant]) -> int:
    return sum(len(variant.recipe.settings) for variant in variants)


def check_volume(variants: Sequence[Variant], splits: Sequence[Split]) -> None:
    cells = cell_count(variants)
    rows = cells * sum(len(split.probes) for split in splits)
    decisions = cells * sum(len(split.queries(name)) for split in splits for name in split.probes)
    for found, limit, what in ((rows, limits.OUTCOMES, "rows of rates"), (decisions, limits.DECISIONS, "decisions")):
        if found > limit:
            raise UserError(
                f"{count(cells, 'cell')} on {count(len(splits), 'split')} make {found:,} {what}; "
                f"the limit is {limit:,}. Use fewer repeats, or split the sweep."
            )


def check_traits(recipe: Recipe, images: Mapping[Steps, Array], leaves_one_out: bool) -> None:
    for steps, method, metrics in recipe.front_ends():
        if method.picks_on_probes and leaves_one_out:
            raise UserError("under leave_one_out, 'best_on_probes' would pick a checkpoint for each probe. Use kfold.")
        if COLUMN_SUM in metrics and not method.gives_columns:
            raise UserError(f"'{COLUMN_SUM}' sums over the columns that 2DPCA gives, and {method.title} has none.")
        needy = [f"'{metric}'" for metric in metrics if metric in METRICS and METRICS[metric].non_negative]
        if needy and not method.keeps_sign:
            raise UserError(
                f"{needy[0]} needs non-negative features, and {method.title} gives signed ones. "
                "Use it with pixels or nmf."
            )
        if method.needs_non_negative:
            needy = [method.title]
        if needy and (least := images[steps].min()) < 0:
            culprit = next((step.kind for step in reversed(steps) if step.gives_negatives), None)
            where = f"after '{culprit}'" if culprit else "in the data set"
            raise UserError(
                f"{needy[0]} needs non-negative images, but values {where} go down to {least:.3g}. "
                "Drop that step, or end with 'equalize', which gives 0 to 1."
            )
