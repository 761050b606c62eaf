"""A task is one fit on one split, with every cell that the fit can serve. Any process can run it."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from facesub.core.arrays import Array
from facesub.core.caveats import ON_PROBES, UNCONVERGED
from facesub.core.errors import Problem, UserError
from facesub.core.grouping import grouped
from facesub.experiment.illustration import method_strips
from facesub.experiment.task_result import TaskResult
from facesub.methods.base import Method, TooManyDimensions
from facesub.methods.fusion import Fusion
from facesub.preprocess.base import Steps
from facesub.protocols.base import Split
from facesub.recognisers.pipeline import Size, Trial, fit, fit_groups, metrics_of, score
from facesub.recognisers.system import build
from facesub.recognisers.validation import TOO_FEW, choose
from facesub.recognisers.workspace import Fold, Workspace
from facesub.results.coordinates import Cell, Condition
from facesub.results.records import Outcome, score_columns
from facesub.results.storage import compact
from facesub.scorers.ranking import Matches


@dataclass(frozen=True, eq=False)
class Context:
    """What all the tasks of a run share. `before` are the steps that precede each method's own."""

    workspace: Workspace
    methods: list[Method]
    before: Steps
    splits: list[Split]
    seed: int

    def fold(self, split: Split, left_out: int | None = None) -> Fold:
        training, gallery = (images[images != left_out] for images in (split.training, split.gallery))
        return self.workspace.fold(training, gallery, self.seed, split.number, 1 if left_out is None else 2 + left_out)


@dataclass(frozen=True)
class Task:
    """`split` and `method` are positions in the context. `left_out` is the probe of a leave-one-out fold."""

    split: int
    method: int
    sizes: tuple[Size, ...]
    left_out: int | None
    keep_scores: bool
    illustrate: bool = False


def run_task(context: Context, task: Task) -> TaskResult:
    try:
        return _Work(context, task).result()
    except UserError as error:
        name, key = context.methods[task.method].name, ("method", task.method)
        raise UserError(*(Problem(f"'{name}': {problem.text}", key) for problem in error.problems)) from error


class _Work:
    def __init__(self, context: Context, task: Task) -> None:
        self.context, self.task, self.workspace = context, task, context.workspace
        self.method, self.split = context.methods[task.method], context.splits[task.split]
        self.fold = context.fold(self.split, task.left_out)
        self.sets = {
            name: self.split.queries(name) if task.left_out is None else np.array([task.left_out])
            for name in self.split.probes
        }
        self.queries = np.unique(np.concatenate(list(self.sets.values())))
        self.found = TaskResult()

    def result(self) -> TaskResult:
        started = time.perf_counter()
        rivals: defaultdict[Cell, list[Trial]] = defaultdict(list)
        for size, metric, trial in self._fused() if isinstance(self.method, Fusion) else self._single():
            rivals[Cell({"method": self.method.name, "dimensions": size, "metric": metric})].append(trial)
        for cell, trials in rivals.items():
            for name in self.sets:
                self._record(cell, name, trials)
        for record in self.found.fits:
            record["seconds"] = round((time.perf_counter() - started) / len(self.found.fits), 4)
        return self.found

    def _log(self, sizes: list[Size], converged: bool, details: dict[str, Any]) -> None:
        split = self.split
        where = {"subjects": split.subjects, "gallery_per_subject": split.gallery_per_subject, "split": split.number}
        self.found.fits.append(
            {"method": self.method.name, "dimensions": sizes, **where, "converged": converged, **details}
        )

    def _fused(self) -> Iterator[tuple[Size, str, Trial]]:
        (size,), (metric,) = self.task.sizes, metrics_of(self.method)
        try:
            system = build(self.workspace, self.method, self.context.before, self.fold)
        except TooManyDimensions as error:
            self.found.skipped.append((size, str(error)))
            return
        self._log([size], system.converged, system.details)
        yield size, metric, system.trial(self.workspace, self.fold, self.queries, self.task.keep_scores)

    def _single(self) -> Iterator[tuple[Size, str, Trial]]:
        choices = choose(
            self.workspace, self.method, self.context.before, self.fold, self.task.sizes, metrics_of(self.method)
        )
        possible = {size for size, _ in choices}
        self.found.skipped += [(size, TOO_FEW) for size in self.task.sizes if size not in possible]
        for cells in grouped(choices, lambda cell: id(choices[cell].method)).values():
            method = choices[cells[0]].method
            asked = grouped(cells, lambda cell: (choices[cell].size, choices[cell].metric))
            sizes, metrics = (list(dict.fromkeys(column)) for column in zip(*asked, strict=True))
            for largest, served in fit_groups(method, sizes):
                records = [
                    choices[cell].record for cell in cells if choices[cell].size in served and choices[cell].record
                ]
                for size, metric, trial in self._fitted(method, largest, list(served), metrics, records):
                    yield from ((*cell, trial) for cell in asked.get((size, metric), []))

    def _fitted(
        self, method: Method, largest: Size, sizes: list[Size], metrics: list[str], tuned: list[dict[str, Any]]
    ) -> Iterator[tuple[Size, str, Trial]]:
        steps = self.context.before + method.preprocess
        try:
            fitted = fit(self.workspace, method, steps, self.fold, largest)
        except TooManyDimensions as error:
            self.found.skipped += [(size, str(error)) for size in self.task.sizes]
            return
        if fitted.checkpoints and self.split.leave_out:
            raise UserError("under leave_one_out, 'best_on_probes' would pick a checkpoint for each probe. Use kfold.")
        most = fitted.projection.dimensions
        shortfall = (
            f"the fit gives only {most} dimensions, for want of variation in the training images or by its options"
        )
        self.found.skipped += [
            (size, shortfall) for size in sizes if method.nested and isinstance(size, int) and size > most
        ]
        self._log(sizes, fitted.converged, fitted.details | ({"tuned": tuned} if tuned else {}))
        if self.task.illustrate and not self.found.strips:
            self.found.strips = method_strips(
                self.workspace, self.method.name, steps, fitted.projection, self.fold, self.queries
            )
        for projection in fitted.checkpoints or [fitted.projection]:
            for size, metric, trial in score(
                self.workspace,
                method,
                steps,
                projection,
                self.fold,
                self.queries,
                sizes,
                metrics,
                self.task.keep_scores,
            ):
                yield (size, metric, replace(trial, converged=fitted.converged, on_probes=bool(fitted.checkpoints)))

    def _record(self, cell: Cell, name: str, trials: list[Trial]) -> None:
        rows = np.searchsorted(self.queries, self.sets[name])
        blank = self.workspace.blank[self.sets[name]]
        trial = max(trials, key=lambda trial: np.count_nonzero(trial.matches.rank[rows[~blank]] == 1))
        matches = trial.matches[rows]
        matches.mate[blank] = matches.rival[blank] = -1
        matches.mate_distance[blank] = matches.rival_distance[blank] = np.inf
        matches.rank[matches.mate < 0] = self.split.subjects + 1
        matches = Matches(**{key: compact(values) for key, values in matches.arrays().items()})
        design = {"subjects": self.split.subjects, "gallery_per_subject": self.split.gallery_per_subject}
        caveats = (UNCONVERGED,) * (not trial.converged) + (ON_PROBES,) * trial.on_probes
        condition = Condition({"probe_set": name, **design})
        outcome = Outcome(cell, condition, self.task.split, trial.dimensions, matches, trial.per_subject, caveats)
        self.found.outcomes.append(outcome)
        self.found.scores.append(
            None if trial.scores is None else self._in_full(trial, compact(trial.scores[rows]), blank)
        )

    def _in_full(self, trial: Trial, scores: Array, blank: Array) -> Array:
        """With a column for the split's whole gallery: blank and left-out images are infinitely far."""
        scores[blank] = np.inf
        labels = self.workspace.labels
        columns = score_columns(self.split, labels, trial.per_subject)
        if len(columns) == len(trial.columns):
            return scores
        full = np.full((len(scores), len(columns)), np.inf, np.float32)
        wanted, given = (labels[columns], labels[trial.columns]) if trial.per_subject else (columns, trial.columns)
        full[:, np.searchsorted(wanted, given)] = scores
        return full
