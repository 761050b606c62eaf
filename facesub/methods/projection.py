"""What a fit leaves behind. Projections are frozen records of arrays, so a model file can hold them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from facesub.core.arrays import Array
from facesub.core.formats import Storable


class Projection(Storable, ABC):
    @property
    @abstractmethod
    def dimensions(self) -> int: ...

    @abstractmethod
    def transform(self, x: Array) -> Array:
        """(images, pixels) to (images, features). Each row is treated alone."""

    def width(self, dimensions: int) -> int:
        """How many leading features make up that many dimensions."""
        return dimensions

    def origin(self) -> Array | None:
        """The training mean's features, where `transform` leaves it to the metric to subtract them."""
        return None

    def basis(self) -> Array | None:
        """(dimensions, pixels) basis images, if the method has them."""
        return None

    def reconstruct(self, x: Array) -> Array | None:
        """What the features retain of the images, if that can be shown."""
        return None


@dataclass(frozen=True, eq=False)
class Linear(Projection):
    """features = (x − mean) @ axes. `generative`: the basis images are the patterns that features weigh."""

    stored_as = "linear"

    mean: Array
    axes: Array
    generative: bool = False

    @property
    def dimensions(self) -> int:
        return int(self.axes.shape[1])

    def transform(self, x: Array) -> Array:
        centred = x.astype(np.float64)
        centred -= self.mean
        return np.asarray(centred @ self.axes)

    def basis(self) -> Array:
        return self._unmixing() @ self.axes.T if self.generative else self.axes.T

    def reconstruct(self, x: Array) -> Array:
        return np.asarray(self.mean + self.transform(x) @ self._unmixing() @ self.axes.T)

    def _unmixing(self) -> Array:
        return np.linalg.pinv(self.axes.T @ self.axes, hermitian=True)


@dataclass(frozen=True)
class Fit:
    """A projection and how it came about.

    `converged` is None if that is not known. `details` are plain data for the run's record.
    `checkpoints` are rival projections, of which the best on each probe set is reported, and marked so.
    """

    projection: Projection
    converged: bool | None = True
    details: dict[str, Any] = field(default_factory=dict)
    checkpoints: tuple[Projection, ...] = ()

    @property
    def rivals(self) -> tuple[Projection, ...]:
        return self.checkpoints or (self.projection,)
