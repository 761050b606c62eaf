"""Shares the cores between whole fits and the blocks of work inside them.

BLAS rounds differently with another number of threads, and ICA and NMF amplify the last bit into other
decisions. So BLAS is held to one thread, and work is cut into blocks whose sizes depend on the data alone.
Any number of threads then gives the same bits.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TypeVar

import numpy as np
from loky import cpu_count
from threadpoolctl import threadpool_limits

from facesub.core.arrays import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES: int = cpu_count()

_thread = threading.local()


class Shared:
    """A process-wide setting that stays in force for as long as any thread holds it."""

    def __init__(self, setting: Callable[[], AbstractContextManager[object]]) -> None:
        self._setting = setting
        self._reset()
        _in_every_fork(self._reset)

    def _reset(self) -> None:
        self._lock, self._stack, self._holders = threading.Lock(), ExitStack(), 0

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._stack.enter_context(self._setting())
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders = max(self._holders - 1, 0)
                if not self._holders:
                    self._stack.close()


def _in_every_fork(reset: Callable[[], None]) -> None:
    """A forked process has none of its parent's threads, and must not wait for them or their locks."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


def _start_afresh() -> None:
    global _helpers, _lock, _busy
    _helpers, _lock, _busy = ThreadPoolExecutor(CORES, thread_name_prefix="facesub-block"), threading.Lock(), 0


_helpers: ThreadPoolExecutor
_lock: threading.Lock
_busy: int
_start_afresh()
_in_every_fork(_start_afresh)

one_blas_thread = Shared(lambda: threadpool_limits(1, user_api="blas")).held


def _occupy(cores: int) -> None:
    global _busy
    with _lock:
        _busy += cores


def _recruit(wanted: int) -> int:
    """Claim up to `wanted` idle cores, counting the calling thread if nothing has yet."""
    global _busy
    uncounted = 0 if getattr(_thread, "counted", False) else 1
    with _lock:
        granted = max(0, min(wanted, CORES - _busy - uncounted))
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
