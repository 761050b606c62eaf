"""facesub's methods as scikit-learn transformers."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.methods import Training
from facesub.options.wording import worded
from facesub.recognisers import RECIPES
from facesub.recognisers.base import ALL, AUTO
from facesub.recognisers.pipeline import Pipeline


class Subspace(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A projection method for a `Pipeline`, on rows of flattened images.

    `method` is a kind, or a dict as in a config. `dimensions` None is the method's default, and "all" the most.
    `image_shape`, (height, width), is needed by 2DPCA alone.
    """

    def __init__(
        self,
        method: str | Mapping[str, Any] = "pca",
        dimensions: int | str | None = None,
        image_shape: tuple[int, int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.dimensions = dimensions
        self.image_shape = image_shape
        self.random_state = random_state

    def fit(self, X: Array, y: Array | None = None) -> Self:
        x = validate_data(self, X, dtype=[np.float64, np.float32], ensure_min_samples=2)
        try:
            recipe = RECIPES.parse(self.method)
        except ValidationError as error:
            raise ValueError(" ".join(f"{problem.key[-1]}: {problem.text}" for problem in worded(error))) from None
        if extra := recipe.model_fields_set & {"dimensions", "metric", "preprocess", "classifier", "tune"}:
            raise ValueError(f"{sorted(extra)} belong to the rest of the Pipeline, not inside 'method'.")
        if not isinstance(recipe, Pipeline) or recipe.method.own_metric:
            raise ValueError(f"'{recipe.kind}' has a distance of its own, so it is no transformer.")
        method = recipe.method
        if y is None and method.needs_labels:
            raise ValueError(
                f"{method.title} requires y to be passed, but the target y is None. Give the subjects' labels."
            )
        labels = np.arange(len(x)) if y is None else np.unique(np.asarray(y), return_inverse=True)[1]
        training = Training(x, labels, self.image_shape or x.shape[1:])
        try:
            setting = recipe.within((), [self._asked()], ["l2"]).settings[0]
            if reason := recipe.obstacle(setting, lambda _: training.extent):
                raise UserError(f"with n_samples = {len(x)} and n_features = {x.shape[1]}, {reason}")
            dimensions = recipe.dimensions_to_fit(setting, training.extent)
            with parallel.one_blas_thread():
                fit = method.fit(training, dimensions, np.random.default_rng(self.random_state))
        except UserError as error:
            raise ValueError(str(error)) from None
        if method.sized and fit.projection.dimensions < (dimensions or 0):
            raise ValueError(f"these images allow at most {fit.projection.dimensions} {method.title} dimensions.")
        if fit.converged is False:
            warnings.warn(f"{method.title} did not converge; raise 'max_iterations'.", ConvergenceWarning, stacklevel=2)
        self.projection_ = fit.projection
        self._n_features_out = fit.projection.width(fit.projection.dimensions)
        return self

    def _asked(self) -> int | str:
        if isinstance(self.dimensions, int | np.integer) and self.dimensions > 0:
            return int(self.dimensions)
        if self.dimensions not in (None, ALL, AUTO):
            raise ValueError(f"'dimensions' must be None, 'all' or at least 1, not {self.dimensions!r}.")
        return self.dimensions or AUTO

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        with suppress(ValueError):  # `fit` reports a faulty method
            for _, method, _ in RECIPES.parse(self.method).front_ends():
                tags.input_tags.positive_only = method.needs_non_negative
                tags.target_tags.required = method.needs_labels
        return tags

    def transform(self, X: Array) -> Array:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        try:
            parts = parallel.each(lambda part: self.projection_.transform(x[part]), parallel.blocks(len(x), 128))
        except UserError as error:
            raise ValueError(str(error)) from None
        return np.vstack(parts)
