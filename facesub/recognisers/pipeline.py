"""The plain recipe: steps, a method and a scorer."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from pydantic import create_model, model_validator

from facesub.core.errors import UserError
from facesub.core.grouping import grouped
from facesub.methods.base import Extent, Method, TooManyDimensions, modest_dimensions
from facesub.methods.projection import Fit, Projection
from facesub.options import fold_key
from facesub.preprocess.base import Steps
from facesub.recognisers.base import ALL, AUTO, Extents, Fitted, Recipe, Recogniser, Setting, Shortfall
from facesub.recognisers.projected import BestOnProbes, Projected
from facesub.recognisers.samples import Samples, Seed
from facesub.scorers.base import Measure, OwnDistance, Scorer
from facesub.scorers.collaborative import Collaborative
from facesub.scorers.column_sum import ColumnSum
from facesub.scorers.metrics import COLUMN_SUM, METRICS
from facesub.scorers.nearest import Nearest
from facesub.scorers.sparse import Sparse

RESIDUAL = "residual"
"""Stands in the metric's place for a classifier that needs none."""


class Pipeline(Recipe):
    """Each kind of method has a subclass, made by `pipeline_of`, that takes the method's options as well."""

    takes_lists = True
    method_kind: ClassVar[type[Method]]

    @cached_property
    def method(self) -> Method:
        fields = self.method_kind.model_fields
        given = {fields[name].alias or name: getattr(self, name) for name in self.model_fields_set & fields.keys()}
        return self.method_kind.model_validate(given)

    @model_validator(mode="after")
    def _suit_the_method(self) -> Self:
        if self.method.own_metric and self._codes_probes:
            raise ValueError(f"'{self.kind}' has a distance of its own, so it cannot be {self.classifier}")
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Its class is made at run time, so another process must make it again."""
        return _unpickled, (self.method_kind, self.__getstate__())

    def spelled_out(self) -> dict[str, Any]:
        own = self.method.spelled_out()
        return own | {name: value for name, value in super().spelled_out().items() if name not in own}

    def idle(self) -> dict[str, str]:
        idle = self.method.idle()
        if self.classifier != "collaborative":
            idle["ridge"] = "only 'classifier: collaborative' uses it"
        if self.classifier != "sparse":
            idle |= dict.fromkeys(("penalty", "occlusion"), "only 'classifier: sparse' uses it")
        if self._codes_probes:
            idle["metric"] = f"the {self.classifier} classifier needs no metric"
        if self.method.own_metric:
            idle["metric"] = f"'{self.kind}' has a distance of its own"
        if not self.method.sized:
            idle["dimensions"] = f"'{self.kind}' keeps every feature"
        return idle

    @classmethod
    def path_to(cls, name: str) -> list[str]:
        is_common = fold_key(name.partition(".")[0]) in Recipe.option_names()
        return super().path_to(name) if is_common else cls.method_kind.path_to(name)

    @property
    def name(self) -> str:
        return self.label or self.method.name

    @property
    def nested(self) -> bool:
        return self.method.nested

    @property
    def per_subject(self) -> bool:
        return self.classifier != "nearest"

    @property
    def _codes_probes(self) -> bool:
        return self.classifier in ("collaborative", "sparse")

    @property
    def _metrics(self) -> tuple[str, ...]:
        if self._codes_probes:
            return (RESIDUAL,)
        if self.method.own_metric:
            return (self.method.own_metric,)
        return self.metric or ()

    @property
    def settings(self) -> list[Setting]:
        asked: Sequence[int | str] = (self.dimensions or ()) if self.method.sized else [ALL]
        if self.method.core.suits_all:
            asked = [ALL if dimensions == AUTO else dimensions for dimensions in asked]
        return [Setting(dimensions, metric) for dimensions in dict.fromkeys(asked) for metric in self._metrics]

    def dimensions_to_fit(self, setting: Setting, extent: Extent) -> int | None:
        """The dimensions to fit, or None for as many as possible."""
        if setting.dimensions == AUTO:
            return min(modest_dimensions(extent), self.method.limit(extent).most)
        return setting.dimensions if isinstance(setting.dimensions, int) else None

    def front_ends(self) -> Iterator[tuple[Steps, Method, tuple[str, ...]]]:
        yield self.preprocess, self.method.core, self._metrics

    def obstacle(self, setting: Setting, extents: Extents) -> str | None:
        extent = extents(self.preprocess)
        if self.method.needs_labels and extent.images == extent.subjects:
            return (
                f"{self.method.title} learns from pairs of images of one subject, but {extent.images} training "
                f"images of {extent.subjects} subjects leave one image per subject. "
                "Train on at least 2 each, or add the 'mirror' step."
            )
        try:
            limit = self.method.limit(extent)
        except UserError as error:
            return str(error)
        return None if limit.most >= (self.dimensions_to_fit(setting, extent) or 1) else f"{limit.reason}."

    def memory(self, extents: Extents, images: int) -> int:
        if self.obstacle(Setting(ALL, ""), extents):
            return 0
        extent = extents(self.preprocess)
        most = self.method.limit(extent).most
        dimensions = min(most, max(self.dimensions_to_fit(setting, extent) or most for setting in self.settings))
        return self.method.memory(extent, dimensions) + 16 * images * dimensions

    def fit(self, training: Samples, settings: Sequence[Setting], seed: Seed) -> dict[Setting, Fitted | Shortfall]:
        found: dict[Setting, Fitted | Shortfall] = {}
        extent = training.extent(self.preprocess)
        for group in self.groups(settings):
            numbers = [self.dimensions_to_fit(setting, extent) or 0 for setting in group]
            try:
                fit = self._fit_method(training, max(numbers) if all(numbers) else None, seed)
            except TooManyDimensions as error:
                found |= dict.fromkeys(group, Shortfall(str(error)))
                continue
            for metric, alike in grouped(group, lambda setting: setting.metric).items():
                found |= self._serve(alike, extent, fit, self._scorers(metric, fit, training))
        return found

    def _fit_method(self, training: Samples, dimensions: int | None, seed: Seed) -> Fit:
        most = self.method.limit(training.extent(self.preprocess)).most
        if not most or (most < (dimensions or 1) and not self.nested):
            raise TooManyDimensions(most, self.method.title)
        return training.fit(self.method, self.preprocess, dimensions, seed)

    def _serve(
        self, settings: list[Setting], extent: Extent, fit: Fit, scorers: dict[Projection, Scorer]
    ) -> Iterator[tuple[Setting, Fitted | Shortfall]]:
        most = fit.projection.dimensions
        for setting in settings:
            dimensions = self.dimensions_to_fit(setting, extent) if self.nested else None
            if dimensions and dimensions > most:
                cause = "for want of variation in the training images or by its options"
                yield setting, Shortfall(f"the fit gives only {most} dimensions, {cause}")
            else:
                recogniser = self._recogniser(scorers, dimensions)
                yield setting, Fitted(recogniser, partial(self._refit, setting), fit.converged, fit.details)

    def _refit(self, setting: Setting, training: Samples, seed: Seed) -> Recogniser:
        extent = training.extent(self.preprocess)
        most, asked = self.method.limit(extent).most, self.dimensions_to_fit(setting, extent)
        fit = self._fit_method(training, asked and min(asked, most), seed)
        return self._recogniser(self._scorers(setting.metric, fit, training))

    def _recogniser(self, scorers: dict[Projection, Scorer], cut: int | None = None) -> Recogniser:
        rivals = [Projected(self.preprocess, projection, scorer, cut) for projection, scorer in scorers.items()]
        return BestOnProbes(tuple(rivals)) if self.method.core.picks_on_probes else rivals[0]

    def _scorers(self, metric: str, fit: Fit, training: Samples) -> dict[Projection, Scorer]:
        return {projection: self._scorer(metric, projection, training) for projection in fit.rivals}

    def _scorer(self, metric: str, projection: Projection, training: Samples) -> Scorer:
        if self.classifier == "collaborative":
            return Collaborative(self.ridge, projection.origin())
        if self.classifier == "sparse":
            return Sparse(self.penalty, self.occlusion)
        by_means = self.classifier == "class_mean"
        if self.method.own_metric:
            return OwnDistance(cast(Measure, projection), by_means=by_means)
        if metric == COLUMN_SUM:
            return ColumnSum(projection.width(1), by_means=by_means)
        spread = None
        if METRICS[metric].whitened:
            features = training.features(self.preprocess, projection, every_view=True)
            spread = features.std(axis=0, ddof=min(1, len(features) - 1), dtype=np.float64)
        return Nearest(metric, projection.origin(), spread, by_means=by_means)


def _unpickled(method: type[Method], state: dict[str, Any]) -> Pipeline:
    pipeline = Pipeline.__new__(pipeline_of(method))
    pipeline.__setstate__(state)
    return pipeline


@cache
def pipeline_of(method: type[Method]) -> type[Pipeline]:
    """In a config, a method's own options stand beside those that every method takes."""
    own: dict[str, Any] = {name: (field.annotation, field) for name, field in method.model_fields.items()}
    pipeline = create_model(method.__name__, __base__=Pipeline, __doc__=method.__doc__, **own)
    pipeline.kind, pipeline.method_kind = method.kind, method
    return pipeline
