"""Bayesian matching of image differences (Moghaddam, Jebara and Pentland 2000), as in CSU's system."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from facesub.core.arrays import Array, class_means, squared_distances
from facesub.core.parallel import matmul
from facesub.methods.base import Extent, Limit, Method, TooManyDimensions, Training
from facesub.methods.eigenspace import leading
from facesub.methods.projection import Fit, Projection
from facesub.options import AnyCase, option


@dataclass(frozen=True, eq=False)
class Quadratic(Projection):
    """The distance of a difference d is `residual` × ‖d‖² + Σ weightsᵢ (d · axesᵢ)²."""

    stored_as = "quadratic"

    mean: Array
    axes: Array
    weights: Array
    residual: float
    kept: int

    @property
    def dimensions(self) -> int:
        return self.kept

    def width(self, dimensions: int) -> int:
        return len(self.mean) + len(self.weights)

    def transform(self, x: Array) -> Array:
        centred = x - self.mean
        return np.hstack([centred * np.sqrt(abs(self.residual)), centred @ self.axes * np.sqrt(np.abs(self.weights))])

    def between(self, probes: Array, gallery: Array) -> Array:
        signs = np.concatenate([np.full(len(self.mean), np.sign(self.residual)), np.sign(self.weights)])
        return squared_distances(probes, gallery, signs)

    def basis(self) -> Array:
        return self.axes.T[: self.kept]


class Bayesian(Method):
    """Moghaddam's Bayesian matcher, from all pairs of training images. It has its own distance, `bayes`.

    `dimensions` is the number of components kept of each kind of difference.
    """

    kind = "bayesian"
    needs_labels = True
    nested = False
    own_metric = "bayes"
    rule: Annotated[Literal["ml", "map"], AnyCase] = option(
        "ml", "`ml` uses same-subject differences alone; `map` subtracts the same for different subjects."
    )

    @property
    def title(self) -> str:
        return "Bayesian"

    def limit(self, extent: Extent) -> Limit:
        most = min(extent.images - extent.subjects, extent.pixels) - 1
        cause = f"{extent.images} training images of {extent.subjects} subjects"
        return Limit(most, f"{cause} allow at most {most} Bayesian dimensions, since some must be discarded")

    def memory(self, extent: Extent, dimensions: int) -> int:
        return super().memory(extent, 2 * dimensions) + 48 * extent.images * extent.pixels

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        space, pixels = training.eigenspace, training.extent.pixels
        y = space.coefficients(space.rank)
        means, counts = class_means(y, training.labels)
        subject = np.unique(training.labels, return_inverse=True)[1]
        residuals = y - means[subject]
        # Over all pairs among n points, the differences' outer products sum to n times their scatter.
        same, same_pairs = matmul(residuals.T * counts[subject], residuals), (counts * (counts - 1)).sum() / 2
        covariances = [same / same_pairs]
        if self.rule == "map":
            covariances.append((len(y) * np.diag(space.scatter) - same) / (len(y) * (len(y) - 1) / 2 - same_pairs))
        spectra = [leading(covariance, max(training.x.shape)) for covariance in covariances]
        most = min(len(values) for values, _ in spectra) - 1
        kept = dimensions or most
        if not 0 < kept <= most:
            raise TooManyDimensions(max(most, 0), self.title)
        weights, residual = [], 0.0
        for sign, (values, _) in zip((1, -1), spectra, strict=False):
            rho = values[kept:].sum() / (pixels - kept)
            weights.append(sign * (1 / values[:kept] - 1 / rho))
            residual += float(sign / rho)
        axes = space.combined(np.hstack([vectors[:, :kept] for _, vectors in spectra]))
        return Fit(Quadratic(space.mean, axes, np.concatenate(weights), residual, kept))
