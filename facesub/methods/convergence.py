"""What an outside class lets on about its fit, by scikit-learn's conventions."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from numbers import Real
from typing import Any

import numpy as np

from facesub.core.parallel import Shared

_CURVE_POINTS = 60
_thread = threading.local()


@contextmanager
def _noting_warnings() -> Iterator[None]:
    """Python's own way to record warnings cannot tell one thread's from another's."""
    with warnings.catch_warnings():
        show = warnings.showwarning

        def note(message: Warning | str, category: type[Warning], *rest: Any) -> None:
            if "converge" in category.__name__.lower() and hasattr(_thread, "warned"):
                _thread.warned.append(str(message))
            else:
                show(message, category, *rest)

        warnings.showwarning = note  # type: ignore[assignment]
        warnings.simplefilter("always", UserWarning)
        yield


_noting = Shared(_noting_warnings)


@contextmanager
def warnings_of_this_thread() -> Iterator[list[str]]:
    """Collects the convergence warnings that the block raises."""
    _thread.warned = warned = list[str]()
    try:
        with _noting.held():
            yield warned
    finally:
        del _thread.warned


def convergence(estimator: Any, warned: list[str]) -> bool | None:
    """None if the class gives no sign either way."""
    if warned:
        return False
    if (said := getattr(estimator, "converged_", None)) is not None:
        return bool(np.all(said))
    done, allowed = np.asarray(getattr(estimator, "n_iter_", None)), getattr(estimator, "max_iter", None)
    if done.size and isinstance(allowed, Real) and done.dtype.kind in "iuf":
        return bool(done.max() < allowed)
    return None


def progress_of(estimator: Any) -> dict[str, Any]:
    """The run's record of `loss_curve_`, the objective after each iteration."""
    with suppress(AttributeError, TypeError, ValueError, IndexError):
        losses = np.asarray(estimator.loss_curve_, float).ravel()
        shown = np.unique(np.linspace(0, len(losses) - 1, _CURVE_POINTS).astype(int)).tolist()
        curve = [(i + 1, float(losses[i])) for i in shown if np.isfinite(losses[i])]
        return {"iterations": len(losses), "objective": curve[-1][1], "curve": curve}
    return {}
