"""Kernel PCA (Schölkopf, Smola and Müller 1998)."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import PositiveFloat

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.methods.base import Extent, Limit, Method, TooManyDimensions, Training
from facesub.methods.eigenspace import significant, signs
from facesub.methods.projection import Fit, Projection
from facesub.methods.solvers import lanczos
from facesub.methods.solvers.symmetric import Symmetric
from facesub.options import AnyCase, Count, expecting, option


@dataclass(frozen=True, eq=False)
class KernelMap(Projection):
    """features = (k(x − mean, support) − offsets) @ weights. The columns of `weights` sum to zero.

    Where they are eigenvectors, with `eigenvalues`, a training image's features need no kernel.
    """

    stored_as = "kernel_map"

    kernel: str
    gamma: float
    degree: int
    mean: Array
    support: Array
    squares: Array
    offsets: Array
    weights: Array
    eigenvalues: Array | None = None

    @property
    def dimensions(self) -> int:
        return int(self.weights.shape[1])

    def transform(self, x: Array) -> Array:
        centred = x - self.mean
        squares = np.square(centred).sum(axis=1)
        features, new = np.empty((len(x), self.dimensions)), np.ones(len(x), bool)
        if self.eigenvalues is not None:
            twins = (squares[:, None] == self.squares).argmax(axis=1)
            new = (centred != self.support[twins]).any(axis=1)
            features[:] = self.weights[twins] * self.eigenvalues
        similarities = self._similarities(centred[new], squares[new], slice(None))
        similarities -= self.offsets
        features[new] = similarities @ self.weights
        return features

    def gram(self) -> Symmetric:
        """The kernel between every two training images."""

        @np.errstate(over="ignore")
        def entries(rows: slice, columns: slice) -> Array:
            return self._similarities(self.support[rows], self.squares[rows], columns)

        return Symmetric(len(self.support), entries)

    def _similarities(self, centred: Array, squares: Array, among: slice) -> Array:
        """The kernel between centred images, with their squared lengths, and some of the training images."""
        values: Array = centred @ self.support[among].T
        if self.kernel == "poly":
            values = (self.gamma * values + 1) ** self.degree
        elif self.kernel == "rbf":
            values *= 2
            values -= squares[:, None]
            values -= self.squares[among]
            values *= self.gamma
            np.exp(np.minimum(values, 0, out=values), out=values)
        return values


class KernelPca(Method):
    """PCA in a kernel's feature space (Schölkopf et al. 1998), on images centred on the training mean."""

    kind = "kernel_pca"
    kernel: Annotated[Literal["rbf", "poly", "linear"], AnyCase] = option(
        "rbf", "exp(−γ‖a − b‖²), (γ a·b + 1)^degree, or a·b."
    )
    gamma: Annotated[PositiveFloat | Literal["auto"], expecting("a positive number or 'auto'")] = option(
        "auto", "γ. `auto` is one over twice the mean squared distance between training images."
    )
    degree: Count = option(2, "The degree of `poly`.", le=10)

    def idle(self) -> dict[str, str]:
        unused = {"rbf": ["degree"], "poly": [], "linear": ["gamma", "degree"]}[self.kernel]
        return dict.fromkeys(unused, f"the {self.kernel} kernel has none")

    @property
    def title(self) -> str:
        return "kernel PCA"

    def limit(self, extent: Extent) -> Limit:
        most = extent.images - 1
        return Limit(most, f"{extent.images} training images allow at most {most} {self.title} dimensions")

    def memory(self, extent: Extent, dimensions: int) -> int:
        per_pair = 10 if lanczos.pays(extent.images, dimensions) else 56
        return extent.images * (28 * extent.pixels + per_pair * extent.images)

    def embed(self, training: Training, dimensions: int | None = None) -> tuple[KernelMap, Array]:
        """The map onto the leading kernel components, or all, and the training images' coordinates there."""
        mean = training.x.mean(axis=0, dtype=np.float64)
        support = training.x - mean
        squares = np.square(support).sum(axis=1)
        gamma = 1 / (4 * float(squares.mean()) or 1) if self.gamma == "auto" else self.gamma
        bare = KernelMap(self.kernel, gamma, self.degree, mean, support, squares, np.empty(0), np.empty(0))
        gram = bare.gram()
        greatest = gram.greatest_diagonal()  # no pair is more alike than some image is to itself
        if not greatest < 1e100:
            raise UserError(f"the kernel's values overflow with gamma {gamma:g}. Use a smaller one, or 'auto'.")
        offsets = gram.centre()
        values, vectors = lanczos.largest(gram, dimensions or gram.side)
        # Rounding is relative to the kernel's values, which may dwarf what centring leaves.
        real = significant(values, max(support.shape)) & (values > gram.side * np.finfo(float).eps * greatest * 16)
        if not real.any():
            raise TooManyDimensions(0, self.title)
        values, vectors = values[real], vectors[:, real] - vectors[:, real].mean(axis=0)
        vectors *= signs(vectors)
        roots = np.sqrt(values)
        return replace(bare, offsets=offsets, weights=vectors / roots, eigenvalues=values), vectors * roots

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        projection, _ = self.embed(training, dimensions)
        return Fit(projection, details={"gamma": projection.gamma})
