"""Compares stored runs, or the cells of one, as a user asks for it."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from facesub.core.errors import UserError, some
from facesub.core.progress import say
from facesub.results.entries import entries_of, surroundings
from facesub.results.records import Run
from facesub.results.selection import Filter
from facesub.results.settings import Significance
from facesub.significance import pairing
from facesub.significance.comparison import Comparison
from facesub.significance.testing import compare_pairs


def settings_of(run: Run, tests: Sequence[str], alpha: float | None) -> Significance:
    """The run's settings, with those that are given in their place."""
    chosen: dict[str, Any] = dict(run.config["significance"])
    if tests:
        chosen["tests"] = tests
    if alpha is not None:
        chosen["alpha"] = alpha
    try:
        return Significance.model_validate(chosen)
    except ValidationError as error:
        raise UserError(*(f"'{detail['loc'][0]}': {detail['msg']}." for detail in error.errors())) from None


def compare_runs(
    runs: dict[str, Run], a: str | None, b: str | None, settings: Significance, rank: int, by_name: bool
) -> list[Comparison]:
    """`runs` holds one run or two, by name. `a` and `b` are filters on the first and on the last."""
    two_runs, filtered = len(runs) == 2, bool(a or b)
    sides = [entries_of(run, name if two_runs else "") for name, run in runs.items()]
    side_a, side_b = Filter(a).apply(sides[0]), Filter(b).apply(sides[-1])
    pairs = pairing.between(side_a, side_b) if two_runs or filtered else pairing.within(side_a, rank)
    if not pairs:
        raise UserError(
            f"that leaves one cell of '{side_a[0].run.name}' and nothing to compare it with. "
            "Name a second run, or another cell."
        )
    if two_runs and not filtered:
        conditions = surroundings(side_a + side_b)
        if lone := conditions - {entry.condition for pair in pairs for entry in pair}:
            say(f"Left out, as only one run has it: {some(sorted(c.title(conditions) for c in lone))}.")
    return compare_pairs(pairs, settings, rank, by_name)
