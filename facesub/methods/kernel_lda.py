"""Kernel Fisherfaces (Yang 2002)."""

from dataclasses import replace

import numpy as np

from facesub.methods.base import Extent, Limit, Training
from facesub.methods.eigenspace import signs
from facesub.methods.kernel_pca import KernelPca
from facesub.methods.lda import SHRINKAGE, Shrinkage, discriminants, subject_limit
from facesub.methods.projection import Fit
from facesub.options import option


class KernelLda(KernelPca):
    """Regularised LDA on all the components of kernel PCA (Yang 2002)."""

    kind = "kernel_lda"
    needs_labels = True
    shrinkage: Shrinkage = option("auto", SHRINKAGE)

    @property
    def title(self) -> str:
        return "kernel LDA"

    def limit(self, extent: Extent) -> Limit:
        return subject_limit(extent, self.title)

    def memory(self, extent: Extent, dimensions: int) -> int:
        return super().memory(extent, extent.images)

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        full, y = self.embed(training)
        mix, shrinkage = discriminants(y, training.labels, self.shrinkage)
        weights = full.weights @ mix[:, :dimensions]
        details = {"gamma": full.gamma, "shrinkage": shrinkage}
        return Fit(replace(full, weights=weights * signs(weights), eigenvalues=None), details=details)
