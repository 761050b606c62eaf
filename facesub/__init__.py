"""Subspace face-recognition experiments.

The names below are the Python API. They load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from facesub.core.version import __version__ as __version__

if TYPE_CHECKING:
    from facesub.api import compare, fit, run
    from facesub.core.errors import UserError
    from facesub.recognisers.estimator import Subspace
    from facesub.recognisers.model_file import load_model
    from facesub.results.storage import load_run

__all__ = ["Subspace", "UserError", "compare", "fit", "load_model", "load_run", "run"]

_HOMES = {
    "Subspace": "recognisers.estimator",
    "UserError": "core.errors",
    "load_model": "recognisers.model_file",
    "load_run": "results.storage",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'facesub' has no attribute '{name}'")
    return getattr(import_module(f"facesub.{_HOMES.get(name, 'api')}"), name)
