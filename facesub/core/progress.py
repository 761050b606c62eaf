"""Messages and progress bars. They go to standard error, and only when the command line asks for them."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

logger = logging.getLogger("facesub")

_QUIET_SECONDS = 1.0


def say(message: str) -> None:
    logger.info("%s", message)


@contextmanager
def progress(what: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields a function to call, from any thread, for each finished item. Short work shows nothing."""
    started, lock = time.monotonic(), threading.Lock()
    done = 0
    bar: Any = None

    def advance() -> None:
        nonlocal done, bar
        with lock:
            done += 1
            if bar is not None:
                bar.update()
            elif done < total and time.monotonic() - started > _QUIET_SECONDS and logger.isEnabledFor(logging.INFO):
                from tqdm import tqdm

                live = sys.stderr.isatty()
                bar = tqdm(desc=what, total=total, initial=done, leave=not live, mininterval=0.2 if live else 10)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()
