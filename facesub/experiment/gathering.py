"""Puts the tasks' results together as a run."""

import platform
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import Problem, UserError, some
from facesub.core.grouping import grouped
from facesub.core.version import __version__
from facesub.experiment.illustration import mistake_strips, perturbation_strips
from facesub.experiment.plan import Plan
from facesub.experiment.task import Task
from facesub.experiment.task_result import TaskResult
from facesub.results.coordinates import Cell
from facesub.results.records import Outcome, Run
from facesub.scorers.ranking import Matches


def gathered(plan: Plan, results: dict[Task, TaskResult], timings: dict[str, float]) -> Run:
    """Outcomes in the config's order, from results in the order of the plan's tasks."""
    context = plan.context
    designs = [(split.subjects, split.gallery_per_subject) for split in context.splits]
    pieces: defaultdict[tuple[Cell, str, int], list[tuple[Outcome, Array | None]]] = defaultdict(list)
    skipped: dict[tuple[str, int | str, object], str] = {}
    for task, result in results.items():
        for outcome, scores in zip(result.outcomes, result.scores, strict=True):
            # A reused outcome may have had another position among the splits of its own run.
            pieces[outcome.cell, outcome.probe_set, task.split].append((replace(outcome, split=task.split), scores))
        for name, dimensions, reason in result.skipped:
            skipped.setdefault((name, dimensions, designs[task.split]), reason)

    outcomes: list[Outcome] = []
    kept: dict[int, Array] = {}
    for variant in context.variants:
        method = variant.recipe
        cells = [variant.cell(setting) for setting in method.settings]
        keys = [
            (cell, name, split)
            for cell, name, split in product(cells, context.splits[0].probes, range(len(designs)))
            if (cell, name, split) in pieces and (cell.method, cell.dimensions, designs[split]) not in skipped
        ]
        if not keys:
            reasons = (reason for (name, *_), reason in skipped.items() if name == method.name)
            raise UserError(Problem(f"'{method.name}' cannot run: {next(reasons)}.", ("method", variant.entry)))
        for key in keys:
            folds, rows = zip(*pieces[key], strict=True)
            if rows[0] is not None:
                kept[len(outcomes)] = rows[0] if len(rows) == 1 else np.vstack(rows)
            outcomes.append(_joined(folds))
    notes = [
        f"Skipped '{name}' at {some(dict.fromkeys(key[1] for key in keys), 12)} dimensions: {reason}."
        for (name, reason), keys in grouped(skipped, lambda key: (key[0], skipped[key])).items()
    ]
    fits = [record for result in results.values() for record in result.fits]
    provenance = {
        "versions": _versions(),
        "timings": timings,
        "converged": all(fit["converged"] is not False for fit in fits),
        "fits": fits,
        "spoiling": {name: found.spoiling for name, found in context.probe_sets.items() if found.spoiling},
    }
    strips = [strip for result in results.values() for strip in result.strips]
    run = Run(
        plan.config.name,
        plan.config.spelled_out(),
        plan.data,
        context.splits,
        outcomes,
        kept,
        strips,
        plan.notes + notes,
        plan.overlap,
        provenance,
    )
    if not any(task.illustrated for task in results):
        return run
    probe = next(iter(context.splits[0].probes.values()))[0]
    strips += mistake_strips(run, plan.catalogue) + perturbation_strips(plan.catalogue, probe, plan.levels)
    return replace(run, strips=strips)


def _joined(folds: Sequence[Outcome]) -> Outcome:
    """The folds of leave-one-out as one outcome."""
    if len(folds) == 1:
        return folds[0]
    return replace(
        folds[0],
        matches=Matches.joined([fold.matches for fold in folds]),
        dimensions=max(fold.dimensions for fold in folds),
        caveats=tuple(dict.fromkeys(caveat for fold in folds for caveat in fold.caveats)),
    )


def _versions() -> dict[str, str]:
    import scipy  # noqa: F401 - the statistics will use it

    loaded = {name: sys.modules[name] for name in ("numpy", "scipy", "PIL", "numba", "sklearn") if name in sys.modules}
    return {
        "facesub": __version__,
        "python": platform.python_version(),
        **{name: module.__version__ for name, module in loaded.items()},
    }
