"""Cuts a run into tasks."""

from dataclasses import replace

import numpy as np

from facesub.core import limits
from facesub.core.grouping import grouped
from facesub.experiment.task import Context, Task
from facesub.recognisers.base import Setting

_ALL_SCORES_BYTES = 32e6
_FIRST_SCORES_BYTES = 100e6

Settings = dict[tuple[int, int], list[Setting]]
"""What to run, by split and recipe."""


def make_tasks(context: Context, settings: Settings, keep_scores: str, illustrate: bool) -> list[Task]:
    """Split by split, so that the methods of one split share its PCA while it is at hand."""
    keep = _splits_with_scores(context, settings, keep_scores)
    tasks = []
    for i, split in enumerate(context.splits):
        folds = next(iter(split.probes.values())).tolist() if split.leave_out else [None]
        for left_out in folds:
            for r, recipe in enumerate(context.recipes):
                largest_first = reversed(recipe.groups(settings[i, r]))
                tasks += [Task(i, r, tuple(group), left_out, i in keep) for group in largest_first]

    def prominence(position: int) -> tuple[bool, int]:
        split = context.splits[tasks[position].split]
        return split.number == 0, len(split.training)

    for own in grouped(range(len(tasks)), lambda t: context.recipes[tasks[t].recipe].name).values():
        shown = max(own, key=prominence)
        tasks[shown] = replace(tasks[shown], illustrate=illustrate)
    return tasks


def _splits_with_scores(context: Context, settings: Settings, keep_scores: str) -> set[int]:
    splits = context.splits
    volumes = np.zeros(len(splits))
    for (i, _), allowed in settings.items():
        queries = sum(len(splits[i].queries(name)) for name in splits[i].probes)
        volumes[i] += 4 * len(allowed) * queries * len(splits[i].gallery)
    if keep_scores == "all" or (keep_scores == "auto" and volumes.sum() <= _ALL_SCORES_BYTES):
        limits.require_memory(2 * volumes.sum(), "Keeping all the scores", "Use 'keep_scores: auto', or fewer cells.")
        return set(range(len(splits)))
    firsts = [i for i, split in enumerate(splits) if split.number == 0]
    return set(firsts) if keep_scores == "auto" and volumes[firsts].sum() <= _FIRST_SCORES_BYTES else set()
