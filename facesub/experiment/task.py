"""A task is one fit on one split, with every cell that the fit can serve. Any process can run it."""

import time
from dataclasses import dataclass, replace

import numpy as np

from facesub.core.arrays import Array
from facesub.core.caveats import UNCONVERGED
from facesub.core.errors import Problem, UserError
from facesub.core.grouping import grouped
from facesub.experiment.illustration import method_strips
from facesub.experiment.task_result import TaskResult
from facesub.protocols.base import Split
from facesub.recognisers.base import Fitted, Recipe, Scores, Setting, score_all
from facesub.recognisers.samples import Images, Samples, Seed
from facesub.results.coordinates import Cell, Condition
from facesub.results.packing import compact
from facesub.results.records import Outcome, score_columns
from facesub.scorers.ranking import Matches, by_subject


@dataclass(frozen=True, eq=False)
class Context:
    """What all the tasks of a run share."""

    images: Images
    blank: Array
    recipes: list[Recipe]
    splits: list[Split]
    seed: int

    def fold(self, split: Split, left_out: int | None = None) -> tuple[Samples, Samples, Seed]:
        """The training images, the gallery and the seed of a fit. Blank images teach nothing and match nothing."""
        training, gallery = (
            found[~self.blank[found] & (found != left_out)] for found in (split.training, split.gallery)
        )
        enrolled = Samples(self.images, gallery)
        stream = 1 if left_out is None else 2 + left_out
        return enrolled.part(training), enrolled, (self.seed, split.number, stream)


@dataclass(frozen=True)
class Task:
    """`split` and `recipe` are positions in the context. `left_out` is the probe of a leave-one-out fold."""

    split: int
    recipe: int
    settings: tuple[Setting, ...]
    left_out: int | None
    keep_scores: bool
    illustrate: bool = False


def cell_of(recipe: Recipe, setting: Setting) -> Cell:
    return Cell({"method": recipe.name, **setting._asdict()})


def run_task(context: Context, task: Task) -> TaskResult:
    try:
        return _Work(context, task).result()
    except UserError as error:
        name, key = context.recipes[task.recipe].name, ("method", task.recipe)
        raise UserError(*(Problem(f"'{name}': {problem.text}", key) for problem in error.problems)) from error


class _Work:
    def __init__(self, context: Context, task: Task) -> None:
        self.context, self.task = context, task
        self.recipe, self.split = context.recipes[task.recipe], context.splits[task.split]
        self.design = {"subjects": self.split.subjects, "gallery_per_subject": self.split.gallery_per_subject}
        self.found = TaskResult()

    def result(self) -> TaskResult:
        started = time.perf_counter()
        training, gallery, seed = self.context.fold(self.split, self.task.left_out)
        fits = {}
        for setting, fitted in self.recipe.fit(training, self.task.settings, seed).items():
            if isinstance(fitted, Fitted):
                fits[setting] = fitted
            else:
                self.found.skipped.append((setting.dimensions, str(fitted)))
        recognisers = [fitted.recogniser.enrol(gallery) for fitted in fits.values()]
        queries = {name: self._queries(name) for name in self.split.probes}
        everyone = Samples(self.context.images, np.unique(np.concatenate(list(queries.values()))))
        for name, positions in queries.items():
            scored = score_all(recognisers, everyone.part(positions), self.task.keep_scores)
            for (setting, fitted), scores in zip(fits.items(), scored, strict=True):
                self._record(setting, fitted, name, scores, self.context.blank[positions])
        if self.task.illustrate and recognisers:
            self.found.strips = method_strips(self.recipe.name, recognisers[0], training, everyone)
        self._log(fits, time.perf_counter() - started)
        return self.found

    def _queries(self, probe_set: str) -> Array:
        return self.split.queries(probe_set) if self.task.left_out is None else np.array([self.task.left_out])

    def _log(self, fits: dict[Setting, Fitted], seconds: float) -> None:
        distinct = grouped(fits, lambda setting: id(fits[setting].details)).values()
        for settings in distinct:
            fitted = fits[settings[0]]
            dimensions = list(dict.fromkeys(setting.dimensions for setting in settings))
            where = {"method": self.recipe.name, "dimensions": dimensions, **self.design, "split": self.split.number}
            how = {"converged": fitted.converged, **fitted.details, "seconds": round(seconds / len(distinct), 4)}
            self.found.fits.append(where | how)

    def _record(self, setting: Setting, fitted: Fitted, probe_set: str, scores: Scores, blank: Array) -> None:
        """Matches come to point at images, and a blank probe matches nothing."""
        entries, found = np.append(scores.entries, -1), scores.matches
        mate, rival = (np.where(blank, -1, entries[nearest]) for nearest in (found.mate, found.rival))
        near, far = (np.where(blank, np.inf, values) for values in (found.mate_distance, found.rival_distance))
        rank = np.where(mate < 0, self.split.subjects + 1, found.rank)
        matches = Matches(*map(compact, (rank, mate, near, rival, far)))
        cell, condition = cell_of(self.recipe, setting), Condition({"probe_set": probe_set, **self.design})
        outcome = Outcome(cell, condition, self.task.split, scores.dimensions, matches, self.recipe.per_subject)
        unconverged = (UNCONVERGED,) if fitted.converged is False else ()
        self.found.outcomes.append(replace(outcome, caveats=unconverged + scores.caveats))
        self.found.scores.append(self._in_full(scores, blank))

    def _in_full(self, scores: Scores, blank: Array) -> Array | None:
        """The distances, with a column for the split's whole gallery: blank and left-out images are infinitely far."""
        if scores.distances is None:
            return None
        labels = self.context.images.labels
        given, wanted = scores.entries, score_columns(self.split, labels, self.recipe.per_subject)
        if self.recipe.per_subject:
            given, wanted = labels[given], labels[wanted]
        distances = compact(scores.distances)
        if not np.array_equal(given, wanted):
            nearest = by_subject(distances, given)
            distances = np.full((len(nearest), len(wanted)), np.inf, np.float32)
            distances[:, np.searchsorted(wanted, np.unique(given))] = nearest
        distances[blank] = np.inf
        return distances
