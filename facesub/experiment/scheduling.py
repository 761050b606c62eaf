"""Cuts a run into tasks."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np

from facesub.core import limits, parallel
from facesub.core.arrays import Array
from facesub.experiment.task import Context, Task
from facesub.protocols.base import Split
from facesub.recognisers.base import Recipe, Setting
from facesub.recognisers.compressed import Compressed, pays
from facesub.recognisers.samples import Images
from facesub.scorers.metrics import METRICS

_ALL_SCORES_BYTES = 32e6
_FIRST_SCORES_BYTES = 100e6
_FOLDS_A_TASK = 20

Settings = dict[tuple[int, int], list[Setting]]
"""What to run, by split and variant."""


def make_tasks(context: Context, settings: Settings, keep_scores: str, illustrate: bool) -> list[Task]:
    """Split by split, so that the methods of one split share its PCA while it is at hand."""
    keep = _splits_with_scores(context, settings, keep_scores)
    fitting = [repr([(steps, method) for steps, method, _ in v.recipe.front_ends()]) for v in context.variants]
    used = len(_images_of(context.splits))
    compressible = [_gains_by_compression(context, used, variant.recipe) for variant in context.variants]
    tasks = []
    for i, split in enumerate(context.splits):
        # Variants that differ only in how they match share a task, and so its fit.
        shared: defaultdict[object, dict[int, list[Setting]]] = defaultdict(dict)
        for v, variant in enumerate(context.variants):
            for group in reversed(variant.recipe.groups(settings[i, v])):
                shared[fitting[v], variant.recipe.nested or group[0].dimensions][v] = group
        for folds, served in product(_batches_of_folds(split), shared.values()):
            tasks.append(Task(i, served, folds, i in keep, all(compressible[v] for v in served)))
    return _illustrated(context, tasks) if illustrate else tasks


def _images_of(splits: list[Split]) -> Array:
    """The positions of all the images that the splits use."""
    return np.unique(np.concatenate([found for split in splits for found in split.lists]))


def compressed_images(images: Images, splits: list[Split]) -> list[Images]:
    """Splits share theirs. Leave-one-out has its own, so that a fold's training set lacks exactly one."""
    if splits[0].leave_out:
        return [Compressed(images, split.gallery) for split in splits]
    return [Compressed(images, _images_of(splits))] * len(splits)


def _gains_by_compression(context: Context, images: int, recipe: Recipe) -> bool:
    if any(found.spoiled for found in context.probe_sets.values()):
        return False
    trainings = []
    for split in context.splits:
        trainings += [len(split.training)] * (len(split.training) if split.leave_out else 1)
    for steps, method, metrics in recipe.front_ends():
        views, *shape = context.images.pixels[steps].shape[1:]
        sees_signs = any(metric in METRICS and METRICS[metric].levelled for metric in metrics)
        gains = pays(views * images, math.prod(shape), [views * training for training in trainings])
        # A subclass may fit in a way of its own, so the trait is not inherited.
        invariant = method.rotation_invariant and "rotation_invariant" in vars(type(method))
        if sees_signs or not (invariant and gains):
            return False
    return True


def _batches_of_folds(split: Split) -> list[list[int | None]]:
    if not split.leave_out:
        return [[None]]
    probes = next(iter(split.probes.values())).tolist()
    return [probes[part] for part in parallel.blocks(len(probes), _FOLDS_A_TASK)]


def _illustrated(context: Context, tasks: list[Task]) -> list[Task]:
    """Each method is pictured once, on the first split of the largest design."""

    def prominence(task: Task) -> tuple[bool, int]:
        split = context.splits[task.split]
        return split.number == 0, len(split.training)

    pictured: set[str] = set()
    marked = {}
    for task in sorted(tasks, key=prominence, reverse=True):
        names = {context.variants[v].recipe.name: v for v in task.settings}
        marked[task] = tuple(v for name, v in names.items() if name not in pictured)
        pictured.update(names)
    return [replace(task, illustrated=marked[task]) for task in tasks]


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
