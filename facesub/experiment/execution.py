"""Runs a plan's tasks. Each finished task is saved, so a run can resume."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import astuple
from functools import partial

import xxhash

from facesub.core import cache, limits, parallel
from facesub.core.progress import progress, say
from facesub.experiment.cluster import on_cluster
from facesub.experiment.gathering import gathered
from facesub.experiment.plan import Plan
from facesub.experiment.task import Task, run_task
from facesub.experiment.task_result import TaskResult
from facesub.methods.base import Method
from facesub.methods.custom import Custom
from facesub.recognisers.system import pipelines
from facesub.results.records import Run


class Execution:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        context = plan.context
        shared = cache.key(
            plan.data.fingerprint,
            context.seed,
            [step.spelled_out() for step in context.before],
            plan.images_key,
            _splits_digest(plan),
        )
        # Code from outside facesub may have changed since a task was saved, so its tasks never are.
        methods = [
            None if _is_foreign(method) else cache.key(shared, method.spelled_out()) for method in context.methods
        ]
        self._keys = {task: cache.key(key, astuple(task)) for task in plan.tasks if (key := methods[task.method])}

    def run(self, jobs: int | None, scheduler: str | None, reading_seconds: float) -> Run:
        started = time.perf_counter()
        saved = {task: cache.load(key) for task, key in self._keys.items()}
        done = {task: TaskResult.unpacked(arrays) for task, arrays in saved.items() if arrays is not None}
        if done:
            say(f"Resuming: {len(done)} of {len(self.plan.tasks)} fits were already done.")
        pending = [task for task in self.plan.tasks if task not in done]
        with (
            progress("Fitting", len(pending)) as advance,
            closing(self._finished(pending, jobs, scheduler)) as finished,
        ):
            for task, result in finished:
                if task in self._keys:
                    cache.store(self._keys[task], result.packed())
                done[task] = result
                advance()
        timings = {"reading": round(reading_seconds, 3), "fitting": round(time.perf_counter() - started, 3)}
        return gathered(self.plan, done, timings)

    def forget(self) -> None:
        """Drop the saved tasks, once the run is safely stored."""
        for key in self._keys.values():
            cache.discard(key)

    def _finished(
        self, tasks: list[Task], jobs: int | None, scheduler: str | None
    ) -> Generator[tuple[Task, TaskResult], None, None]:
        if scheduler and tasks:
            yield from on_cluster(scheduler, self.plan.context, tasks)
        else:
            yield from parallel.as_finished(partial(run_task, self.plan.context), tasks, jobs or self._best_jobs())

    def _best_jobs(self) -> int:
        """A fit for each core, as far as half the memory allows. Cores left idle help inside the fits."""
        if self.plan.task_bytes * parallel.CORES < 1 << 28:
            return parallel.CORES
        return max(1, min(parallel.CORES, limits.memory() // 2 // self.plan.task_bytes))


def _is_foreign(method: Method) -> bool:
    singles = (part for single, _ in pipelines(method, ()) for part in (single, *single.parts()))
    return any(isinstance(part, Custom) or not type(part).__module__.startswith("facesub.") for part in singles)


def _splits_digest(plan: Plan) -> str:
    digest = xxhash.xxh3_128()
    for split in plan.context.splits:
        digest.update(
            repr((split.number, split.subjects, split.gallery_per_subject, split.leave_out, *split.probes)).encode()
        )
        for images in (split.training, split.gallery, split.impostors, *split.probes.values()):
            digest.update(images.tobytes() + b"|")
    return digest.hexdigest()
