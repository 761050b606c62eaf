"""One method, fitted on a fold and scored at several sizes and metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from facesub.core.arrays import Array
from facesub.methods.base import Method, TooManyDimensions
from facesub.methods.projection import Fit, Projection
from facesub.preprocess.base import Steps
from facesub.protocols.base import first_of_each_subject
from facesub.recognisers.workspace import Fold, Workspace
from facesub.scorers.matcher import Matcher, class_means
from facesub.scorers.metrics import METRICS
from facesub.scorers.ranking import Matches, by_subject

ALL = "all"
CHOSEN = "chosen"
Size = int | str
"""A number of dimensions, `ALL`, or `CHOSEN` by inner validation."""


@dataclass(frozen=True, eq=False)
class Recogniser:
    """A fitted pipeline with its enrolled gallery."""

    steps: Steps
    projection: Projection
    matcher: Matcher

    def distances(self, images: Array) -> Array:
        """(images, subjects in rising order of label), for rows that have been through `steps`."""
        return self.feature_distances(self.projection.transform(images))

    def feature_distances(self, features: Array) -> Array:
        return by_subject(self.matcher.distances(features), self.matcher.labels)


@dataclass(frozen=True, eq=False)
class Trial:
    """The result of one cell on some probes. Matches point at images by their position in the workspace.

    `scores`, if kept, has a column for each of `columns`: gallery images, or with `per_subject` the
    first image of each subject.
    """

    dimensions: int
    matches: Matches
    columns: Array
    per_subject: bool
    scores: Array | None
    converged: bool = True
    on_probes: bool = False


def sizes_of(method: Method) -> tuple[Size, ...]:
    if method.tune and "dimensions" in method.tune:
        return (CHOSEN,)
    return method.dimensions if method.sized and method.dimensions else (ALL,)


def metrics_of(method: Method) -> tuple[str, ...]:
    tuned = method.tune or {}
    if "metric" in tuned or ("classifier" in tuned and "collaborative" in (method.classifier, *tuned["classifier"])):
        return (CHOSEN,)
    return (method.fixed_metric,) if method.fixed_metric else method.metric or ("l2",)


def fit(workspace: Workspace, method: Method, steps: Steps, fold: Fold, size: Size) -> Fit:
    """A fit's random choices depend on its fold and size alone, so other methods in the run change nothing."""
    dimensions = size if isinstance(size, int) else None
    training = workspace.training(steps, fold.training)
    if (limit := method.limit(training.extent)).most < (dimensions or 1) and not (method.nested and limit.most):
        raise TooManyDimensions(limit.most, method.title)
    return method.fit(training, dimensions, np.random.default_rng([*fold.seed, dimensions or 0]))


def enrol(
    workspace: Workspace, method: Method, steps: Steps, projection: Projection, fold: Fold, metrics: Sequence[str]
) -> tuple[Matcher, Array]:
    """A matcher for the first of the metrics that can serve them all, and the image behind each entry."""
    gallery = workspace.project(steps, projection, fold.gallery, every_view=True)
    images = np.repeat(fold.gallery, len(gallery) // len(fold.gallery))
    spread = None
    if any(metric in METRICS and METRICS[metric].whitened for metric in metrics):
        if np.isin(fold.training, fold.gallery).all():
            training = gallery[np.isin(images, fold.training)]
        else:
            training = workspace.project(steps, projection, fold.training, every_view=True)
        spread = training.std(axis=0, ddof=min(1, len(training) - 1), dtype=np.float64)
    if method.classifier == "class_mean":
        gallery = class_means(gallery, workspace.labels[images])[0]
        images = first_of_each_subject(images, workspace.labels)
    labels = workspace.labels[images]
    return Matcher(metrics[0], gallery, labels, projection.origin(), spread, projection.signs(), method.ridge), images


def score(
    workspace: Workspace,
    method: Method,
    steps: Steps,
    projection: Projection,
    fold: Fold,
    probes: Array,
    sizes: Sequence[Size],
    metrics: Sequence[str],
    keep: bool,
) -> Iterator[tuple[Size, str, Trial]]:
    """A trial for every metric and every size that the projection can serve."""
    used = {size: size if isinstance(size, int) and method.nested else projection.dimensions for size in sizes}
    used = {size: dimensions for size, dimensions in used.items() if dimensions <= projection.dimensions}
    if not used:
        return
    matcher, images = enrol(workspace, method, steps, projection, fold, metrics)
    features = workspace.project(steps, projection, probes, every_view=False)
    widths = sorted({projection.width(dimensions) for dimensions in used.values()})
    per_subject = method.classifier != "nearest"
    groups = matcher.labels if per_subject else images
    columns = images[np.unique(groups, return_index=True)[1]]
    for metric in metrics:
        results = replace(matcher, metric=metric).match(features, workspace.labels[probes], widths, keep)
        for size, dimensions in used.items():
            matches, scores = results[widths.index(projection.width(dimensions))]
            if scores is not None and not np.array_equal(columns, images):
                scores = by_subject(scores, groups)
            yield size, metric, Trial(dimensions, pointing_at(matches, images), columns, per_subject, scores)


def pointing_at(matches: Matches, images: Array) -> Matches:
    """The same matches, with each gallery entry replaced by its image."""
    lookup = np.append(images, -1)
    return replace(matches, mate=lookup[matches.mate], rival=lookup[matches.rival])


def fit_groups(method: Method, sizes: Sequence[Size]) -> list[tuple[Size, Sequence[Size]]]:
    """The sizes to fit, each with the sizes that the fit serves."""
    if not method.nested:
        return [(size, [size]) for size in sizes]
    numbers = [size for size in sizes if isinstance(size, int)]
    return [(max(numbers) if len(numbers) == len(sizes) else ALL, sizes)]
