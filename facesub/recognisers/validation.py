"""Inner cross-validation: choices made from a fold's training images and nothing else."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from facesub.core.arrays import Array
from facesub.methods.base import Method, TooManyDimensions
from facesub.preprocess.base import Steps
from facesub.protocols.generated import deal
from facesub.recognisers.pipeline import CHOSEN, Size, fit, fit_groups, metrics_of, score, sizes_of
from facesub.recognisers.workspace import Fold, Workspace

FOLDS = 5
TOO_FEW = "inner validation holds out a fifth of the training images, and the rest allow fewer dimensions"


@dataclass(frozen=True)
class Choice:
    """An untuned method with one size and one metric. `record` says what inner validation picked."""

    method: Method
    size: Size
    metric: str
    record: dict[str, Any]


def inner_folds(workspace: Workspace, fold: Fold) -> list[tuple[Fold, Array]]:
    """Folds of the training images, each with its held-out probes. Every subject stays enrolled."""
    order = np.random.default_rng([*fold.seed, 0, 1]).permutation(fold.training)
    order = order[np.argsort(workspace.labels[order], kind="stable")]
    dealt = np.concatenate(deal(np.unique(workspace.labels[order], return_counts=True)[1].tolist(), FOLDS))
    folds = []
    for number in np.unique(dealt[dealt >= 0]):
        kept = np.sort(order[dealt != number])
        folds.append((Fold(kept, kept, (*fold.seed, 1 + int(number))), np.sort(order[dealt == number])))
    return folds


def choose(
    workspace: Workspace, method: Method, before: Steps, fold: Fold, sizes: Sequence[Size], metrics: Sequence[str]
) -> dict[tuple[Size, str], Choice]:
    """For each cell, the candidate with the most held-out images right.

    Ties go to the better mean reciprocal rank, and then to the candidate listed first. A cell that no
    candidate can serve in every inner fold is left out.
    """
    if not method.tune:
        return {(size, metric): Choice(method, size, metric, {}) for size in sizes for metric in metrics}
    variants, folds = method.variants(), inner_folds(workspace, fold)
    ranks = defaultdict(list)
    for inner, held_out in folds:
        for i, variant in enumerate(variants):
            steps = before + variant.preprocess
            tried = metrics_of(variant) if CHOSEN in metrics else metrics
            for largest, served in fit_groups(variant, sizes_of(variant) if CHOSEN in sizes else sizes):
                with suppress(TooManyDimensions):
                    projection = fit(workspace, variant, steps, inner, largest).projection
                    for size, metric, trial in score(
                        workspace, variant, steps, projection, inner, held_out, served, tried, False
                    ):
                        ranks[i, size, metric].append(trial.matches.rank)
    whole = {key: np.concatenate(parts) for key, parts in ranks.items() if len(parts) == len(folds)}
    merits = {key: ((found == 1).mean(), (1 / found).mean()) for key, found in whole.items()}
    choices = {}
    for size in sizes:
        for metric in metrics:
            rivals = [key for key in merits if size in (CHOSEN, key[1]) and metric in (CHOSEN, key[2])]
            if not rivals:
                continue
            best = max(rivals, key=merits.__getitem__)
            picked = variants[best[0]].spelled_out() | {"dimensions": best[1], "metric": best[2]}
            record = {"chosen": {key: picked.get(key) for key in method.tune}, "inner_rate": float(merits[best][0])}
            choices[size, metric] = Choice(variants[best[0]], best[1], best[2], record)
    return choices
