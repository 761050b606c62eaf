"""Runs a plan's tasks. Each finished task is kept in the cache, so that it is never run twice."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import astuple
from functools import partial

from facesub.core import cache, limits, parallel
from facesub.core.progress import progress, say
from facesub.experiment.cluster import on_cluster
from facesub.experiment.gathering import gathered
from facesub.experiment.plan import Plan
from facesub.experiment.task import Task, run_task
from facesub.experiment.task_result import TaskResult
from facesub.methods.custom import Custom
from facesub.protocols.base import Split
from facesub.recognisers.base import Recipe
from facesub.results.records import Run


def execute(plan: Plan, jobs: int | None, scheduler: str | None, reading_seconds: float) -> Run:
    started = time.perf_counter()
    keys = _keys(plan)
    saved = {task: cache.load(key) for task, key in keys.items()}
    done = {task: TaskResult.unpacked(arrays) for task, arrays in saved.items() if arrays is not None}
    if done:
        say(f"Resuming: {len(done)} of {len(plan.tasks)} fits were already done.")
    pending = [task for task in plan.tasks if task not in done]
    with progress("Fitting", len(pending)) as advance, closing(_finished(plan, pending, jobs, scheduler)) as finished:
        for task, result in finished:
            if task in keys:
                cache.store(keys[task], result.packed())
            done[task] = result
            advance()
    timings = {"reading": round(reading_seconds, 3), "fitting": round(time.perf_counter() - started, 3)}
    return gathered(plan, done, timings)


def _finished(
    plan: Plan, tasks: list[Task], jobs: int | None, scheduler: str | None
) -> Generator[tuple[Task, TaskResult], None, None]:
    if scheduler and tasks:
        yield from on_cluster(scheduler, plan.context, tasks)
    else:
        yield from parallel.as_finished(partial(run_task, plan.context), tasks, jobs or _best_jobs(plan.task_bytes))


def _best_jobs(task_bytes: int) -> int:
    """A fit for each core, as far as half the memory allows. Cores left idle help inside the fits."""
    if task_bytes * parallel.CORES < 1 << 28:
        return parallel.CORES
    return max(1, min(parallel.CORES, limits.memory() // 2 // task_bytes))


def _keys(plan: Plan) -> dict[Task, str]:
    """Code from outside facesub may have changed since a task was saved, so its tasks have no key."""
    context = plan.context
    shared = cache.key(plan.data.fingerprint, context.seed, plan.images_key, list(map(_digests, context.splits)))
    recipes = [None if _is_foreign(recipe) else cache.key(shared, recipe.spelled_out()) for recipe in context.recipes]
    return {task: f"fits/{cache.key(key, astuple(task))}" for task in plan.tasks if (key := recipes[task.recipe])}


def _is_foreign(recipe: Recipe) -> bool:
    methods = (method for _, method, _ in recipe.front_ends())
    return any(isinstance(method, Custom) or not type(method).__module__.startswith("facesub.") for method in methods)


def _digests(split: Split) -> list[object]:
    lists = (split.training, split.gallery, split.impostors, *split.probes.values())
    design = (split.number, split.subjects, split.gallery_per_subject, split.leave_out, *split.probes)
    return [*design, *map(cache.digest, lists)]
