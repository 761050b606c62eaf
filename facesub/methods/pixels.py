"""No projection: the baseline that every method should beat."""

from dataclasses import dataclass

import numpy as np

from facesub.core.arrays import Array
from facesub.methods.base import Extent, Limit, Method, Training
from facesub.methods.projection import Fit, Projection


@dataclass(frozen=True, eq=False)
class Identity(Projection):
    stored_as = "identity"

    mean: Array

    @property
    def dimensions(self) -> int:
        return len(self.mean)

    def transform(self, x: Array) -> Array:
        return x

    def origin(self) -> Array:
        return self.mean


class Pixels(Method):
    """The preprocessed images themselves. Angles are measured from the training mean, as for PCA."""

    kind = "pixels"
    sized = False
    keeps_sign = True

    def limit(self, extent: Extent) -> Limit:
        return Limit(extent.pixels, f"the images have {extent.pixels} pixels")

    def memory(self, extent: Extent, dimensions: int) -> int:
        return 4 * extent.images * extent.pixels

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        return Fit(Identity(training.x.mean(axis=0, dtype=np.float64)))
