"""A task is one fit on one split, with every cell that the fit can serve. Any process can run it."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from facesub.core.arrays import Array
from facesub.core.caveats import UNCONVERGED
from facesub.core.errors import Problem, UserError
from facesub.core.grouping import grouped
from facesub.experiment.config.family import Variant
from facesub.experiment.illustration import method_strips
from facesub.experiment.probing import ProbeSet
from facesub.experiment.task_result import TaskResult
from facesub.protocols.base import Split
from facesub.recognisers.base import Fitted, Scores, Setting, score_all
from facesub.recognisers.memory import Forgotten, Memory
from facesub.recognisers.samples import Images, Samples, Seed
from facesub.results.coordinates import Condition
from facesub.results.packing import compact
from facesub.results.records import Outcome, score_columns
from facesub.scorers.ranking import Matches, by_subject


@dataclass(frozen=True, eq=False)
class Context:
    """What all the tasks of a run share. `compressed` has each split's images in that form."""

    images: Images
    compressed: list[Images]
    blank: Array
    variants: list[Variant]
    splits: list[Split]
    probe_sets: dict[str, ProbeSet]
    seed: int

    def fold(self, images: Images, split: Split, left_out: int | None = None) -> tuple[Samples, Samples, Seed]:
        """The training images, the gallery and the seed of a fit. Blank images teach nothing and match nothing."""

        def usable(positions: Array) -> Array:
            return np.asarray(positions[~self.blank[positions] & (positions != left_out)])

        gallery = Samples(images, usable(split.gallery))
        stream = 1 if left_out is None else 2 + left_out
        return gallery.part(usable(split.training)), gallery, (self.seed, split.number, stream)


@dataclass(frozen=True, eq=False)
class Task:
    """`split` and the keys of `settings` are positions in the context.

    `folds` are the probes that leave-one-out takes out in turn. `memory` names the cache's entry for the fits.
    """

    split: int
    settings: dict[int, list[Setting]]
    folds: Sequence[int | None]
    keep_scores: bool
    compress: bool
    illustrated: tuple[int, ...] = ()
    memory: str | None = None


def fit_count(tasks: Iterable[Task]) -> int:
    return sum(len(task.folds) for task in tasks)


def run_task(context: Context, task: Task) -> TaskResult:
    if task.memory is None:
        return _run_folds(context, task, None)
    with suppress(Forgotten):
        return _run_folds(context, task, Memory(task.memory))
    return _run_folds(context, task, Memory(task.memory, blank=True))


def _run_folds(context: Context, task: Task, memory: Memory | None) -> TaskResult:
    found = TaskResult()
    for left_out in task.folds:
        illustrated = task.illustrated if left_out == task.folds[0] else ()
        images = context.compressed[task.split] if task.compress and not illustrated else context.images
        fold = _Fold(context, task, images.remembering(memory), left_out, found)
        for position, settings in task.settings.items():
            variant = context.variants[position]
            try:
                fold.run(variant, settings, position in illustrated)
            except UserError as error:
                texts = (f"'{variant.recipe.name}': {problem.text}" for problem in error.problems)
                raise UserError(*(Problem(text, ("method", variant.entry)) for text in texts)) from error
    if memory:
        memory.save()
    return found


class _Fold:
    def __init__(self, context: Context, task: Task, images: Images, left_out: int | None, found: TaskResult) -> None:
        self.context, self.task, self.found, self.split = context, task, found, context.splits[task.split]
        self.design = {"subjects": self.split.subjects, "gallery_per_subject": self.split.gallery_per_subject}
        self.training, self.gallery, self.seed = context.fold(images, self.split, left_out)
        queries = {name: self.split.queries(name) for name in self.split.probes}
        if left_out is not None:
            queries = dict.fromkeys(queries, np.array([left_out]))
        # Probe sets may overlap, so those with the same pixels are projected together.
        self.probes: dict[str, Samples] = {}
        for spoiled, names in grouped(queries, lambda name: context.probe_sets[name].spoiled).items():
            everyone = Samples(spoiled or images, np.unique(np.concatenate([queries[name] for name in names])))
            self.probes |= {name: everyone.part(queries[name]) for name in names}

    def run(self, variant: Variant, settings: list[Setting], illustrate: bool) -> None:
        started, name = self._clock(), variant.recipe.name
        fits = {}
        for setting, fitted in variant.recipe.fit(self.training, settings, self.seed).items():
            if isinstance(fitted, Fitted):
                fits[setting] = fitted
            else:
                self.found.skipped.append((name, setting.dimensions, str(fitted)))
        recognisers = [fitted.recogniser.enrol(self.gallery) for fitted in fits.values()]
        for probe_set, probes in self.probes.items():
            scored = score_all(recognisers, probes, self.task.keep_scores)
            for (setting, fitted), scores in zip(fits.items(), scored, strict=True):
                self._record(variant, setting, fitted, probe_set, scores)
        self._log(name, fits, self._clock() - started)
        if illustrate and recognisers:
            self.found.strips += method_strips(name, recognisers[0], self.training, next(iter(self.probes.values())))

    def _clock(self) -> float:
        """Seconds, among which a reused fit counts as long as it first took."""
        memory = self.training.images.memory
        return time.perf_counter() + (memory.seconds_spared if memory else 0)

    def _log(self, name: str, fits: dict[Setting, Fitted], seconds: float) -> None:
        distinct = grouped(fits, lambda setting: id(fits[setting].details)).values()
        for settings in distinct:
            fitted = fits[settings[0]]
            dimensions = list(dict.fromkeys(setting.dimensions for setting in settings))
            where = {"method": name, "dimensions": dimensions, **self.design, "split": self.split.number}
            how = {"converged": fitted.converged, **fitted.details, "seconds": round(seconds / len(distinct), 4)}
            if self.split.number:
                how.pop("curve", None)
            self.found.fits.append(where | how)

    def _record(self, variant: Variant, setting: Setting, fitted: Fitted, probe_set: str, scores: Scores) -> None:
        """Matches come to point at images, and a blank probe matches nothing."""
        blank, per_subject = self.context.blank[self.probes[probe_set].positions], variant.recipe.per_subject
        entries, found = np.append(scores.entries, -1), scores.matches
        mate, rival = (np.where(blank, -1, entries[nearest]) for nearest in (found.mate, found.rival))
        near, far = (np.where(blank, np.inf, values) for values in (found.mate_distance, found.rival_distance))
        rank = np.where(mate < 0, self.split.subjects + 1, found.rank)
        matches = Matches(*map(compact, (rank, mate, near, rival, far)))
        condition = Condition({"probe_set": probe_set, **self.design, **self.context.probe_sets[probe_set].axes})
        outcome = Outcome(variant.cell(setting), condition, self.task.split, scores.dimensions, matches, per_subject)
        unconverged = (UNCONVERGED,) if fitted.converged is False else ()
        self.found.outcomes.append(replace(outcome, caveats=unconverged + scores.caveats))
        self.found.scores.append(self._in_full(scores, blank, per_subject))

    def _in_full(self, scores: Scores, blank: Array, per_subject: bool) -> Array | None:
        """The distances, with a column for the split's whole gallery: blank and left-out images are infinitely far."""
        if scores.distances is None:
            return None
        labels = self.context.images.labels
        given, wanted = scores.entries, score_columns(self.split, labels, per_subject)
        if per_subject:
            given, wanted = labels[given], labels[wanted]
        distances = compact(scores.distances)
        if not np.array_equal(given, wanted):
            nearest = by_subject(distances, given)
            distances = np.full((len(nearest), len(wanted)), np.inf, np.float32)
            distances[:, np.searchsorted(wanted, np.unique(given))] = nearest
        distances[blank] = np.inf
        return distances
