"""Fisherfaces (Belhumeur, Hespanha and Kriegman 1997), regularised by default."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from facesub.core.arrays import Array, class_means
from facesub.core.errors import UserError
from facesub.core.parallel import matmul
from facesub.methods.base import Extent, Limit, Method, PcaDimensions, TooManyDimensions, Training, count_pca_dimensions
from facesub.methods.eigenspace import significant
from facesub.methods.projection import Fit, Linear
from facesub.options import AnyCase, expecting, option

Shrinkage = Annotated[
    Annotated[float, Field(ge=0, le=1)] | Literal["auto"], expecting("a number from 0 to 1, or 'auto'")
]
SHRINKAGE = (
    "How far the within-class scatter is moved towards a multiple of the identity, from 0 to 1. "
    "`auto` chooses it from the training images' own scatter."
)


def subject_limit(extent: Extent, title: str) -> Limit:
    return Limit(
        extent.subjects - 1, f"{extent.subjects} subjects allow at most {extent.subjects - 1} {title} dimensions"
    )


def discriminants(y: Array, labels: Array, shrinkage: Shrinkage) -> tuple[Array, float]:
    """Fisher's axes for centred rows `y`, best first, and the shrinkage used.

    The axes whiten the shrunk within-class covariance.
    """
    means, counts = class_means(y, labels)
    residuals = y - means[np.unique(labels, return_inverse=True)[1]]
    freedom = len(y) - len(means)
    within, directions = np.linalg.eigh(matmul(residuals.T, residuals) / freedom)
    size, level = max(y.shape), within.mean()
    if level <= size * np.finfo(float).eps * np.square(y).mean():
        raise UserError("LDA finds no variation within subjects: each subject's training images are identical.")
    if shrinkage == "auto":
        # A ridge of the median non-zero eigenvalue follows the noise floor, not the few huge
        # eigenvalues of lighting, and needs no held-out images.
        ridge = np.median(within[significant(within, size)])
        shrinkage = float(ridge / (ridge + level))
    shrunk = (1 - shrinkage) * within + shrinkage * level
    if not significant(shrunk, size).all():
        rank = significant(within, size).sum()
        raise UserError(
            f"the within-class scatter has rank {rank} in {y.shape[1]} dimensions, so plain LDA is undefined. "
            f"Use some 'shrinkage', or 'pca_dimensions' of at most {rank}."
        )
    whiten = directions / np.sqrt(shrunk)
    _, strengths, axes = np.linalg.svd(np.sqrt(counts)[:, None] * means @ whiten, full_matrices=False)
    useful = min(len(means) - 1, int((strengths > strengths[0] * size * np.finfo(float).eps).sum()))
    if not useful:
        raise TooManyDimensions(0, "LDA")
    return whiten @ axes[:useful].T, shrinkage


class Lda(Method):
    """Linear discriminant analysis after PCA.

    Textbook Fisherfaces are `{kind: lda, shrinkage: 0, pca_dimensions: n-c, scaling: unit}`.
    """

    kind = "lda"
    rotation_invariant = True
    needs_labels = True
    shrinkage: Shrinkage = option("auto", SHRINKAGE)
    pca_dimensions: PcaDimensions = option(
        "auto",
        "The size of the PCA before it, for n images of c subjects. `auto` is `n-1`, or `n-c` without shrinkage.",
    )
    scaling: Annotated[Literal["whitened", "unit"], AnyCase] = option(
        "whitened", "Scale the axes to whiten the within-class scatter, or to unit length."
    )

    def _pca_dimensions(self, extent: Extent) -> int:
        plain = self.pca_dimensions == "auto" and self.shrinkage == 0
        kept = count_pca_dimensions("n-c" if plain else self.pca_dimensions, extent)
        if self.shrinkage == 0 and kept > (most := extent.images - extent.subjects):
            raise UserError(
                f"without shrinkage, {extent.images} images of {extent.subjects} subjects allow "
                f"pca_dimensions of at most {most} (n-c), not {kept}."
            )
        return kept

    def limit(self, extent: Extent) -> Limit:
        kept, subjects = self._pca_dimensions(extent), subject_limit(extent, self.title)
        return (
            subjects if subjects.most <= kept else Limit(kept, f"a PCA of {kept} allows at most {kept} LDA dimensions")
        )

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        space = training.eigenspace
        y = space.coefficients(self._pca_dimensions(training.extent))
        mix, shrinkage = discriminants(y, training.labels, self.shrinkage)
        mix = mix[:, :dimensions]
        if self.scaling == "unit":
            mix = mix / np.linalg.norm(mix, axis=0)
        return Fit(Linear(space.mean, space.combined(mix)), details={"shrinkage": shrinkage})
