"""Eigenfaces (Turk and Pentland 1991)."""

import numpy as np

from facesub.methods.base import Extent, Limit, Method, TooManyDimensions, Training, pca_limit
from facesub.methods.projection import Fit, Linear
from facesub.options import Whole, option


class Pca(Method):
    """Principal component analysis: eigenfaces (Turk and Pentland 1991)."""

    kind = "pca"
    rotation_invariant = True
    drop_first: Whole = option(0, "Leave out this many leading components, which mostly hold lighting.")
    energy: float | None = option(
        None,
        "Keep at most the fewest components that hold this share of the variance, dropped ones included.",
        gt=0,
        le=1,
    )

    def limit(self, extent: Extent) -> Limit:
        whole = pca_limit(extent, self.title)
        if not self.drop_first:
            return whole
        most = max(whole.most - self.drop_first, 0)
        return Limit(most, f"{whole.reason}, and {most} after dropping the first {self.drop_first}")

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        if dimensions and self.energy is None:
            space = training.leading_space(self.drop_first + dimensions)
        else:
            space = training.eigenspace
        stop = space.rank
        if self.energy is not None:
            held = np.cumsum(space.scatter)
            stop = 1 + int(np.searchsorted(held, self.energy * held[-1]))
        if stop <= self.drop_first:
            raise TooManyDimensions(0, self.title)
        stop = min(stop, self.drop_first + (dimensions or stop))
        return Fit(Linear(space.mean, space.axes(stop, self.drop_first)))
