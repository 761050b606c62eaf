"""Runs a plan's tasks. Each finished task is kept in the cache, so that it is never run twice."""

import time
from collections.abc import Generator
from contextlib import closing
from functools import partial

from facesub.core import cache, limits, parallel
from facesub.core.progress import progress, say
from facesub.experiment.cluster import on_cluster
from facesub.experiment.gathering import gathered
from facesub.experiment.plan import Plan
from facesub.experiment.reuse import Keys
from facesub.experiment.task import Task, fit_count, run_task
from facesub.experiment.task_result import TaskResult
from facesub.results.records import Run


def execute(plan: Plan, jobs: int | None, scheduler: str | None, reading_seconds: float, fresh: bool = False) -> Run:
    """With `fresh`, nothing is taken from earlier fits or kept for later runs."""
    started = time.perf_counter()
    tasks = dict.fromkeys(plan.tasks) if fresh else _with_keys(plan)
    done = {}
    for task, key in tasks.items():
        if key and (arrays := cache.load(key)):
            done[task] = TaskResult.unpacked(arrays)
    if done:
        say(f"Reusing {fit_count(done)} of {fit_count(tasks)} fits from earlier runs.")
    pending = [task for task in tasks if task not in done]
    finished = _finished(plan, pending, jobs, scheduler)
    with progress("Fitting", fit_count(pending)) as advance, closing(finished):
        for task, result in finished:
            if key := tasks[task]:
                cache.store(key, result.packed())
            done[task] = result
            for _ in task.folds:
                advance()
    if pending:
        cache.trim()
    timings = {"reading": round(reading_seconds, 3), "fitting": round(time.perf_counter() - started, 3)}
    return gathered(plan, {task: done[task] for task in tasks}, timings)


def _with_keys(plan: Plan) -> dict[Task, str | None]:
    """The tasks, each with a memory for its fits, and the key of its result if that can be kept."""
    keys = Keys(plan.context)
    return {task: keys.of_result(task) for task in map(keys.remembering, plan.tasks)}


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
