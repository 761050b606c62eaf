"""Shares the cores between whole fits and the blocks of work inside them.

BLAS rounds differently with another number of threads, and ICA and NMF amplify the last bit into other
decisions. So BLAS is held to one thread, and work is cut into blocks whose sizes depend on the data alone.
Any number of threads then gives the same bits.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from facesub.core.arrays import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_helpers = ThreadPoolExecutor(CORES, thread_name_prefix="facesub-block")
_lock = threading.Lock()
_blas = ExitStack()
_holders = 0
_busy = 0
_thread = threading.local()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last holder restores it."""
    global _holders
    with _lock:
        if not _holders:
            _blas.enter_context(threadpool_limits(1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _blas.close()


def _occupy(cores: int) -> None:
    global _busy
    with _lock:
        _busy += cores


def _recruit(wanted: int) -> int:
    """Claim up to `wanted` idle cores, counting the calling thread if nothing has yet."""
    global _busy
    with _lock:
        granted = max(0, min(wanted, CORES - _busy - (not getattr(_thread, "counted", False))))
        _busy += granted
    return granted


def each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of every item, in order, computed by this thread and by any idle cores.

    Raises `CancelledError` inside a job of `as_finished` whose caller has gone.
    """
    stop: threading.Event | None = getattr(_thread, "stop", None)
    pending = iter(range(len(items)))
    results: dict[int, Result] = {}

    def work() -> None:
        try:
            for index in pending:
                if stop is not None and stop.is_set():
                    raise CancelledError
                results[index] = function(items[index])
        finally:
            for _ in pending:  # after a failure, leave nothing for the other threads
                pass

    def help_out() -> None:
        _thread.stop = stop
        try:
            work()
        finally:
            _occupy(-1)

    with one_blas_thread():
        helpers = [_helpers.submit(help_out) for _ in range(_recruit(len(items) - 1))]
        try:
            work()
        finally:
            for helper in helpers:
                helper.result()
    return [results[index] for index in range(len(items))]


def each_quickest(function: Callable[[Item], None], items: Sequence[Item]) -> None:
    """Like `each`, for many short calls.

    Those can lose more by sharing Python's lock than other cores gain them, so a sample is timed both ways,
    and the rest go the quicker way.
    """
    sample = min(len(items) // 8, 48)
    with one_blas_thread():
        started = time.perf_counter()
        deque(map(function, items[:sample]), 0)
        midway = time.perf_counter()
        each(function, items[sample : 2 * sample])
        if sample > CORES and time.perf_counter() - midway > midway - started:
            deque(map(function, items[2 * sample :]), 0)
        else:
            each(function, items[2 * sample :])


def as_finished(function: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[tuple[Item, Result]]:
    """Run long jobs, `jobs` at a time, and yield each as it ends. Leaving early stops the rest."""
    stop = threading.Event()

    def job(item: Item) -> Result:
        _thread.stop, _thread.counted = stop, True
        _occupy(1)
        try:
            return function(item)
        finally:
            _occupy(-1)

    with one_blas_thread():
        pool = ThreadPoolExecutor(jobs, thread_name_prefix="facesub-job")
        try:
            started: dict[Future[Result], Item] = {pool.submit(job, item): item for item in items}
            for future in as_completed(started):
                yield started.pop(future), future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def every_core_taken() -> Iterator[None]:
    """For a process whose cores another scheduler hands out: `each` then starts no threads."""
    _occupy(CORES)
    try:
        with one_blas_thread():
            yield
    finally:
        _occupy(-CORES)


def blocks(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into nearly equal slices of at most `size`."""
    count = -(-length // max(size, 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def matmul(a: Array, b: Array) -> Array:
    """`a @ b` for matrices, spread over idle cores along the longer side of the result."""
    rows, inner, columns = a.shape[0], a.shape[1], b.shape[1]
    out = np.empty((rows, columns), np.result_type(a, b))
    longer = max(rows, columns)
    size = longer if rows * inner * columns < 1 << 23 else max(64, -(-longer // 8))
    if rows >= columns:
        each(lambda part: np.matmul(a[part], b, out=out[part]), blocks(rows, size))
    else:
        each(lambda part: np.matmul(a, b[:, part], out=out[:, part]), blocks(columns, size))
    return out
