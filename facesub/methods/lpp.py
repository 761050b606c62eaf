"""Locality preserving projections: Laplacianfaces (He, Yan, Hu, Niyogi and Zhang 2005)."""

from typing import Annotated, Literal

import numpy as np

from facesub.core.arrays import Array, squared_distances
from facesub.core.errors import UserError
from facesub.core.parallel import matmul
from facesub.methods.base import Extent, Limit, Method, PcaDimensions, Training, count_pca_dimensions
from facesub.methods.eigenspace import leading
from facesub.methods.projection import Fit, Linear
from facesub.options import AnyCase, Count, option


class Lpp(Method):
    """Locality preserving projections after PCA (He et al. 2005), with heat-kernel weights and unit axes."""

    kind = "lpp"
    rotation_invariant = True
    graph: Annotated[Literal["neighbours", "subjects"], AnyCase] = option(
        "neighbours", "Join each training image to its nearest neighbours, or to its subject's other images."
    )
    neighbours: Count = option(5, "The number of neighbours.")
    heat: float = option(1.0, "An edge weighs exp(−d²/t), with t this multiple of the edges' mean d².", ge=0.01)
    pca_dimensions: PcaDimensions = option(
        "auto", "The size of the PCA before it. `auto` is a third of the training images."
    )

    def idle(self) -> dict[str, str]:
        return {"neighbours": "'graph: subjects' joins all of a subject's images"} if self.graph == "subjects" else {}

    def _pca_dimensions(self, extent: Extent) -> int:
        kept = count_pca_dimensions(self.pca_dimensions, extent)
        return min(kept, -(-extent.images // 3)) if self.pca_dimensions == "auto" else kept

    def limit(self, extent: Extent) -> Limit:
        if self.graph == "subjects" and extent.images == extent.subjects:
            raise UserError("'graph: subjects' needs a subject with at least 2 training images, and each has 1.")
        kept = self._pca_dimensions(extent)
        return Limit(kept, f"pca_dimensions of {kept} allow at most {kept} LPP dimensions")

    def memory(self, extent: Extent, dimensions: int) -> int:
        return super().memory(extent, dimensions) + 32 * extent.images**2

    def affinities(self, y: Array, labels: Array) -> Array:
        """The symmetric weights between the rows of `y`."""
        squares = squared_distances(y, y).clip(0)
        np.fill_diagonal(squares, np.inf)
        if self.graph == "subjects":
            joined = labels[:, None] == labels
        else:
            k = min(self.neighbours, len(y) - 1)
            joined = squares <= np.partition(squares, k - 1, axis=1)[:, k - 1, None]
        joined = (joined | joined.T) & ~np.eye(len(y), dtype=bool)
        return np.where(joined, np.exp(-squares / (self.heat * squares[joined].mean() or 1)), 0)

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        space = training.eigenspace
        y = space.coefficients(self._pca_dimensions(training.extent))
        weights = self.affinities(y, training.labels)
        # The least a'Y'LYa at a'Y'DYa = 1, with L = D − W, is the greatest a'Y'WYa.
        masses, directions = leading(matmul(y.T * weights.sum(axis=1), y), len(y))
        whiten = directions / np.sqrt(masses)
        white = y @ whiten
        mix = whiten @ np.linalg.eigh(white.T @ matmul(weights, white))[1][:, ::-1][:, :dimensions]
        return Fit(Linear(space.mean, space.combined(mix / np.linalg.norm(mix, axis=0))))
