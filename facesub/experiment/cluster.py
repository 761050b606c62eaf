"""Runs tasks on a Dask cluster. The images are sent once, and the workers need no disk in common."""

import pickle
import uuid
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

from facesub.core import cache, parallel
from facesub.core.errors import UserError
from facesub.experiment.task import Context, Task, run_task
from facesub.experiment.task_result import TaskResult

_PATIENCE_SECONDS = 10


def _on_worker(context: Context, task: Task, code: str) -> TaskResult:
    if cache.code_digest() != code:
        raise UserError("a Dask worker has another version of facesub. Install the same one everywhere.")
    with parallel.every_core_taken():
        return run_task(context, replace(task, memory=None))


def on_cluster(address: str, context: Context, tasks: Sequence[Task]) -> Iterator[tuple[Task, TaskResult]]:
    """Yields each task as it ends. Dask gives the tasks of a lost worker to the others."""
    try:
        import cloudpickle
        import distributed
    except ImportError:
        raise UserError("--scheduler needs Dask. Install facesub with its 'dask' extra.") from None
    try:
        client = distributed.Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot reach a Dask scheduler at {address} ({error}).") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _PATIENCE_SECONDS)
            run = uuid.uuid4().hex
            # Scattered data is lost with the last worker that holds it. A task's result, Dask can make again.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                shared = client.submit(pickle.loads, cloudpickle.dumps(context), key=f"facesub-{run}-images")
            started = {
                client.submit(
                    _on_worker, shared, task, cache.code_digest(), key=f"facesub-{run}-{i}", priority=-i
                ): task
                for i, task in enumerate(tasks)
            }
            for future in distributed.as_completed(started, loop=client.loop):
                result = future.result()
                yield started.pop(future), result
                future.release()
        except UserError:
            raise
        except Exception as error:  # Dask reports lost workers, data and connections by many types
            raise UserError(
                f"the Dask cluster at {address} failed ({error!r}). It needs workers with facesub installed. "
                "Finished fits are kept: the same command resumes."
            ) from error
