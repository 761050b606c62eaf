"""Two-dimensional PCA (Yang, Zhang, Frangi and Yang 2004)."""

from dataclasses import dataclass

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.methods.base import Extent, Limit, Method, TooManyDimensions, Training
from facesub.methods.eigenspace import leading, signs
from facesub.methods.projection import Fit, Projection


@dataclass(frozen=True, eq=False)
class RowAxes(Projection):
    """Every row of an image is projected on `axes` (width, dimensions). `mean` is (height, width)."""

    stored_as = "row_axes"

    mean: Array
    axes: Array

    @property
    def dimensions(self) -> int:
        return int(self.axes.shape[1])

    def width(self, dimensions: int) -> int:
        return dimensions * len(self.mean)

    def _columns(self, x: Array) -> Array:
        return np.asarray((x.reshape(-1, *self.mean.shape) - self.mean) @ self.axes)

    def transform(self, x: Array) -> Array:
        return self._columns(x).swapaxes(1, 2).reshape(len(x), -1)

    def reconstruct(self, x: Array) -> Array:
        return np.asarray(self.mean + self._columns(x) @ self.axes.T).reshape(x.shape)


class Pca2d(Method):
    """2DPCA (Yang et al. 2004). A dimension is one axis, which gives a feature for each row of the image."""

    kind = "2dpca"
    gives_columns = True

    def limit(self, extent: Extent) -> Limit:
        if len(extent.shape) != 2 or extent.shape[0] == 1:
            raise UserError("2DPCA needs images with rows and columns, and these are flat vectors.")
        return Limit(
            extent.shape[1], f"images {extent.shape[1]} pixels wide allow at most {extent.shape[1]} 2DPCA dimensions"
        )

    def memory(self, extent: Extent, dimensions: int) -> int:
        return 12 * extent.images * extent.pixels

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        images = training.x.reshape(-1, *training.extent.shape)
        mean = images.mean(axis=0, dtype=np.float64)

        def scatter(part: slice) -> Array:
            rows = (images[part] - mean).reshape(-1, mean.shape[1])
            return np.asarray(rows.T @ rows)

        parts = parallel.blocks(len(images), max((1 << 19) // mean.size, len(images) // 16))
        axes = leading(np.sum(parallel.each(scatter, parts), axis=0), len(images) * len(mean))[1][:, :dimensions]
        if not axes.size:
            raise TooManyDimensions(0, self.title)
        return Fit(RowAxes(mean, axes * signs(axes)))
