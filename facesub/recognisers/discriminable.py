"""Bartlett's selection of components by class discriminability (Bartlett, Movellan and Sejnowski 2002)."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from facesub.core.arrays import Array, class_means
from facesub.core.errors import UserError
from facesub.methods.base import Extent, Limit, Method, Training, modest_dimensions
from facesub.methods.projection import Fit, Projection
from facesub.options import option
from facesub.recognisers.base import AUTO
from facesub.recognisers.pipeline import Pipeline
from facesub.recognisers.registry import RECIPES


@dataclass(frozen=True, eq=False)
class Selection(Projection):
    stored_as = "selection"

    whole: Projection
    order: Array

    @property
    def dimensions(self) -> int:
        return len(self.order)

    def transform(self, x: Array) -> Array:
        return self.whole.transform(x)[:, self.order]

    def origin(self) -> Array | None:
        origin = self.whole.origin()
        return None if origin is None else origin[self.order]

    def basis(self) -> Array | None:
        basis = self.whole.basis()
        return None if basis is None else basis[self.order]


def discriminability(features: Array, labels: Array) -> Array:
    """For each feature, the scatter of the class means over the scatter within classes."""
    means, _ = class_means(features, labels)
    between = np.square(means - features.mean(axis=0)).sum(axis=0)
    within = np.square(features - means[np.unique(labels, return_inverse=True)[1]]).sum(axis=0)
    return np.asarray(between / np.maximum(within, 1e-15 * between + 1e-300))


class Discriminable(Method):
    """Another method's components, reordered by class discriminability (Bartlett et al. 2002).

    `dimensions` keeps the best so many.
    """

    kind = "discriminable"
    needs_labels = True
    of: Annotated[Pipeline, RECIPES] = option(
        ...,
        "The method. Its own `dimensions`, by default all, sets how many to choose from. "
        "For `ica` and `nmf` the default is twice their own.",
    )

    @model_validator(mode="after")
    def _plain_inner_method(self) -> Self:
        inner = self.of
        if inner.tune or inner.preprocess or inner.metric or inner.classifier != "nearest":
            raise ValueError("give 'preprocess', 'metric', 'classifier' and 'tune' beside 'of', not inside it")
        if not isinstance(inner, Pipeline) or len(inner.dimensions or ()) > 1 or inner.method.own_metric:
            raise ValueError("'of' must be a method with plain features and one number of dimensions")
        return self

    @property
    def name(self) -> str:
        return f"{self.of.name}_selected"

    @property
    def core(self) -> Method:
        return self.of.method.core

    @property
    def _pool(self) -> int | None:
        asked = self.of.dimensions[0] if self.of.dimensions else None
        return asked if isinstance(asked, int) else None

    def limit(self, extent: Extent) -> Limit:
        limit = self.of.method.limit(extent)
        if self._pool and self._pool > limit.most:
            raise UserError(f"{self._pool} components were asked to choose from, but {limit.reason}.")
        return Limit(self._pool, f"there are {self._pool} components to choose from") if self._pool else limit

    def memory(self, extent: Extent, dimensions: int) -> int:
        return self.of.method.memory(extent, self.limit(extent).most)

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        pool = self._pool
        if self.of.dimensions in (None, (AUTO,)) and not self.of.method.suits_all:
            modest = max(2 * modest_dimensions(training.extent), dimensions or training.extent.images)
            pool = min(modest, self.limit(training.extent).most)
        fit = self.of.method.fit(training, pool, rng)

        def selection(whole: Projection) -> Selection:
            ratios = discriminability(whole.transform(training.x), training.labels)
            return Selection(whole, np.argsort(-ratios, kind="stable")[:dimensions])

        return replace(fit, projection=selection(fit.projection), checkpoints=tuple(map(selection, fit.checkpoints)))
