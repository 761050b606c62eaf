"""Kernel PCA (Schölkopf, Smola and Müller 1998)."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import PositiveFloat

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.parallel import matmul
from facesub.methods.base import Extent, Limit, Method, TooManyDimensions, Training
from facesub.methods.eigenspace import leading, signs
from facesub.methods.projection import Fit, Projection
from facesub.options import AnyCase, Count, expecting, option


@dataclass(frozen=True, eq=False)
class KernelMap(Projection):
    """features = (k(x − mean, support) − offsets) @ weights. The columns of `weights` sum to zero."""

    stored_as = "kernel_map"

    kernel: str
    gamma: float
    degree: int
    mean: Array
    support: Array
    squares: Array
    offsets: Array
    weights: Array

    @property
    def dimensions(self) -> int:
        return int(self.weights.shape[1])

    def similarities(self, x: Array) -> Array:
        centred = x - self.mean
        products = matmul(centred, self.support.T)
        if self.kernel == "rbf":
            return np.asarray(
                np.exp(-self.gamma * (np.square(centred).sum(axis=1)[:, None] + self.squares - 2 * products).clip(0))
            )
        return products if self.kernel == "linear" else np.asarray((self.gamma * products + 1) ** self.degree)

    def transform(self, x: Array) -> Array:
        return np.asarray((self.similarities(x) - self.offsets) @ self.weights)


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
        return extent.images * (28 * extent.pixels + 56 * extent.images)

    def embed(self, training: Training) -> tuple[KernelMap, Array]:
        """The map onto every kernel component, and the training images' coordinates there."""
        mean = training.x.mean(axis=0, dtype=np.float64)
        support = training.x - mean
        squares = np.square(support).sum(axis=1)
        gamma = 1 / (4 * float(squares.mean()) or 1) if self.gamma == "auto" else self.gamma
        bare = KernelMap(self.kernel, gamma, self.degree, mean, support, squares, np.empty(0), np.empty(0))
        with np.errstate(over="ignore"):
            gram = bare.similarities(training.x)
        if not np.abs(gram).max() < 1e100:
            raise UserError(f"the kernel's values overflow with gamma {gamma:g}. Use a smaller one, or 'auto'.")
        offsets = gram.mean(axis=0)
        values, vectors = leading(gram - offsets - offsets[:, None] + offsets.mean(), max(support.shape))
        # Rounding is relative to the kernel's values, which may dwarf what centring leaves.
        real = values > len(gram) * np.finfo(float).eps * np.abs(gram).max() * 16
        if not real.any():
            raise TooManyDimensions(0, self.title)
        values, vectors = values[real], vectors[:, real] - vectors[:, real].mean(axis=0)
        vectors *= signs(vectors)
        return replace(bare, offsets=offsets, weights=vectors / np.sqrt(values)), vectors * np.sqrt(values)

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        full, _ = self.embed(training)
        return Fit(replace(full, weights=full.weights[:, :dimensions]), details={"gamma": full.gamma})
