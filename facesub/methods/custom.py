"""Any class with `fit` and `transform`, as a method."""

import inspect
import pkgutil
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, create_model
from pydantic_core import to_jsonable_python

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.methods.base import Extent, Limit, Method, Training
from facesub.methods.convergence import convergence, progress_of, warnings_of_this_thread
from facesub.methods.projection import Fit, Projection
from facesub.options import fold_key, option
from facesub.options.trees import typed

ENTRY_POINTS = "facesub.methods"


@dataclass(frozen=True, eq=False)
class Foreign(Projection):
    """A fitted object of another library. It cannot go into a model file, which holds no code."""

    estimator: Any
    features: int
    pixels: int

    @property
    def dimensions(self) -> int:
        return self.features

    def transform(self, x: Array) -> Array:
        return _features(self.estimator, x)

    def basis(self) -> Array | None:
        components = getattr(self.estimator, "components_", ())
        return np.asarray(components, float) if np.shape(components)[1:] == (self.pixels,) else None

    def reconstruct(self, x: Array) -> Array | None:
        with suppress(Exception):  # a picture is not worth a run, and many classes can invert only with some options
            return np.asarray(self.estimator.inverse_transform(self.transform(x)), float).reshape(x.shape)
        return None


def _features(estimator: Any, x: Array) -> Array:
    name = type(estimator).__name__
    try:
        features = np.asarray(estimator.transform(x.astype(np.float64)), np.float64)
    except Exception as error:
        raise UserError(f"{name}.transform failed: {error!r}") from error
    if features.ndim != 2 or len(features) != len(x) or not features.size or not np.isfinite(features).all():
        raise UserError(f"{name}.transform must give a row of finite numbers for each of {len(x)} images.")
    return features


def _typed(given: Any) -> Any:
    """A tuple from a program stays one, since a class may insist on it."""
    if isinstance(given, Mapping):
        return {str(name): _typed(value) for name, value in given.items()}
    return given if isinstance(given, tuple) else typed(given)


def _arguments(given: Any) -> Any:
    """They are stored with the run and key its fits, so they must be data that a config file can hold."""

    def refuse(value: object) -> None:
        raise ValueError(
            f"a class's options are numbers, text, lists and mappings, not {type(value).__name__}. "
            "Give a file's path, or set it in a subclass"
        )

    arguments = _typed(given)
    to_jsonable_python(arguments, fallback=refuse)
    return arguments


class Custom(Method):
    """Any importable class with `fit(x, labels)` and `transform(x)`. It needs `--allow-import`."""

    kind = "custom"
    nested = False
    installed: ClassVar[str | None] = None
    """The class that an entry point vouches for."""
    target: str = option(..., "Its dotted name, such as `sklearn.decomposition.KernelPCA`.", alias="class")
    options: Annotated[dict[str, Any], BeforeValidator(_arguments)] = option({}, "Keyword arguments for the class.")
    dimensions_option: str = option("n_components", "The argument that receives `dimensions`, if that is a number.")

    @property
    def name(self) -> str:
        return self.kind if self.installed else re.split(r"[.:]", self.target)[-1]

    @property
    def imported(self) -> str | None:
        return None if self.target == self.installed else self.target

    @classmethod
    def path_to(cls, name: str) -> list[str]:
        """A name that is no option of facesub's is an argument of the class."""
        path = name.split(".")
        return path if fold_key(path[0]) in cls.option_names() else ["options", *path]

    def limit(self, extent: Extent) -> Limit:
        _ = self.implementation  # a class that cannot be imported is reported before any fit
        most = max(extent.images, extent.pixels)
        return Limit(most, f"{extent.images} images of {extent.pixels} pixels allow at most {most} dimensions")

    def memory(self, extent: Extent, dimensions: int) -> int:
        return 12 * extent.images * extent.pixels

    @property
    def implementation(self) -> type:
        try:
            found = pkgutil.resolve_name(self.target)
        except Exception as error:
            raise UserError(
                f"cannot import {self.target} ({error!r}). Install it, or add its folder to PYTHONPATH."
            ) from error
        if not (isinstance(found, type) and hasattr(found, "fit") and hasattr(found, "transform")):
            raise UserError(f"{self.target} is not a class with fit and transform methods.")
        return found

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        make = self.implementation
        arguments = dict(self.options)
        if dimensions and arguments.setdefault(self.dimensions_option, dimensions) != dimensions:
            raise UserError(f"'{self.dimensions_option}' in 'options' contradicts dimensions {dimensions}. Give one.")
        if "random_state" in inspect.signature(make).parameters:
            arguments.setdefault("random_state", int(rng.integers(2**31)))
        try:
            estimator = make(**arguments)
            with warnings_of_this_thread() as warned:
                estimator.fit(training.x.astype(np.float64), training.labels.copy())
        except Exception as error:
            raise UserError(f"{self.target} failed with the arguments {arguments}: {error!r}") from error
        projection = Foreign(estimator, _features(estimator, training.x[:2]).shape[1], training.extent.pixels)
        return Fit(projection, convergence(estimator, warned), progress_of(estimator))


def find_installed(name: str) -> type[Method] | None:
    """The method that an installed package offers under this name: a `Method`, or a fit/transform class."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS, name=name):
        try:
            found = entry.load()
        except Exception as error:
            raise ValueError(f"the installed method '{name}' cannot be loaded ({error!r})") from error
        if isinstance(found, type) and issubclass(found, Method):
            return found
        model = create_model(name, __base__=Custom, target=(str, option(entry.value, "Its class.", alias="class")))
        model.kind, model.installed = name, entry.value
        return model
    return None
