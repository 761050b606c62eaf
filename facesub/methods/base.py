"""What a method is: its options, its traits, the most dimensions it can give, and `fit`."""

import math
import threading
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import UserError, count
from facesub.methods.eigenspace import Eigenspace
from facesub.methods.projection import Fit
from facesub.options import AnyCase, Count, Kind, Registry, expecting, fold_key, option
from facesub.options.ranges import Dimensions
from facesub.preprocess import StepList
from facesub.scorers.matcher import RESIDUAL, Classifier
from facesub.scorers.metrics import Metrics

PcaSize = Annotated[Count | Literal["auto", "n-1", "n-c"], expecting("a whole number, 'n-1', 'n-c' or 'auto'")]


@dataclass(frozen=True)
class Extent:
    """The size of a training set."""

    images: int
    subjects: int
    shape: tuple[int, ...]

    @property
    def pixels(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Limit:
    """The most dimensions that a method can give, and a sentence that says why."""

    most: int
    reason: str


class TooManyDimensions(UserError):
    """The training images turned out to support fewer dimensions than their number promised."""

    def __init__(self, most: int, name: str) -> None:
        super().__init__(f"the training images are so alike that they allow at most {most} {name} dimensions")


class Training:
    """`x` (images, pixels) and integer `labels`. Every method that is given it shares one PCA."""

    def __init__(self, x: Array, labels: Array, shape: tuple[int, ...]) -> None:
        self.x, self.labels = x, labels
        self.extent = Extent(len(x), len(np.unique(labels)), shape)
        self._lock = threading.Lock()
        self._eigenspace: Eigenspace | None = None

    @property
    def eigenspace(self) -> Eigenspace:
        with self._lock:
            self._eigenspace = self._eigenspace or Eigenspace(self.x)
        if not self._eigenspace.rank:
            raise UserError("the training images are all identical after preprocessing; there is nothing to learn.")
        return self._eigenspace


class Method(Kind):
    """The options that every method takes."""

    needs_labels: ClassVar[bool] = False
    """It learns from pairs of images of one subject."""
    needs_non_negative: ClassVar[bool] = False
    keeps_sign: ClassVar[bool] = False
    """Non-negative images give non-negative features."""
    nested: ClassVar[bool] = True
    """A fit can be cut down to fewer dimensions; otherwise each number is fitted afresh."""
    sized: ClassVar[bool] = True
    """It takes `dimensions`."""
    own_metric: ClassVar[str | None] = None

    label: str | None = option(None, "Its name in the results. By default its kind.", min_length=1, max_length=200)
    dimensions: Dimensions | None = option(None, "Overrides the run's `dimensions`.")
    metric: Metrics | None = option(None, "Overrides the run's `metric`.")
    preprocess: StepList = option((), "Steps for this method alone, applied after the run's.")
    classifier: Annotated[Classifier, AnyCase] = option(
        "nearest", "The nearest gallery image, the nearest class mean, or collaborative representation."
    )
    ridge: float = option(0.001, "The ridge of the `collaborative` classifier.", ge=1e-12)
    tune: dict[str, Any] | None = option(
        None, "`{option: [values]}` to choose among by cross-validation on each split's training images."
    )

    @abstractmethod
    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        """Fit that many dimensions, or for None as many as possible. A nested method may give fewer."""

    def limit(self, extent: Extent) -> Limit:
        """By default that of PCA."""
        return pca_limit(extent, self.title)

    def memory(self, extent: Extent, dimensions: int) -> int:
        """Roughly the bytes that a fit needs."""
        side = min(extent.images, extent.pixels)
        return 4 * extent.images * extent.pixels + 8 * (7 * side * side + 2 * extent.pixels * dimensions)

    @property
    def title(self) -> str:
        """Its name in a sentence."""
        return self.kind.upper()

    @property
    def name(self) -> str:
        """Its label, or the default one."""
        return self.label or self.kind

    @property
    def fixed_metric(self) -> str | None:
        """What stands in the metric's place where the method or its classifier needs none."""
        return RESIDUAL if self.classifier == "collaborative" else self.own_metric

    def parts(self) -> tuple["Method", ...]:
        """The methods inside this one."""
        return ()

    def imports(self) -> Iterator[str]:
        """The classes that running it would import on the config's word alone."""
        for variant in self.variants():
            for part in variant.parts():
                yield from part.imports()

    def variants(self) -> list[Self]:
        """The untuned methods that `tune` chooses among. It chooses dimensions and metric within each."""
        if not self.tune:
            return [self]
        given = {key: value for key, value in self.spelled_out().items() if key not in ("kind", "tune")}
        swept = {key: [values] if key in ("dimensions", "metric") else values for key, values in self.tune.items()}
        return [
            self.model_validate(given | dict(zip(swept, values, strict=True))) for values in product(*swept.values())
        ]

    @model_validator(mode="after")
    def _check_common_options(self) -> Self:
        if self.own_metric and self.classifier == "collaborative":
            raise ValueError(f"'{self.kind}' has a distance of its own, so it cannot be collaborative")
        if self.tune:
            given = {key: value for key, value in self.spelled_out().items() if key not in ("kind", "tune")}
            tune: dict[str, Any] = {}
            for key, values in ((fold_key(key), values) for key, values in self.tune.items()):
                if key in ("label", "tune"):
                    raise ValueError(f"'{key}' cannot be tuned")
                if key in ("dimensions", "metric"):
                    tune[key] = self.model_validate(given | {key: values}).spelled_out().get(key)
                elif isinstance(values, list | tuple) and 0 < len(values) <= limits.CANDIDATES:
                    tune[key] = [self.model_validate(given | {key: v}).spelled_out().get(key) for v in values]
                if not tune.get(key):
                    raise ValueError(f"'tune' needs a list of 1 to {limits.CANDIDATES:,} values for '{key}'")
            if (candidates := math.prod(map(len, tune.values()))) > limits.CANDIDATES:
                raise ValueError(f"'tune' makes {candidates:,} candidates; the limit is {limits.CANDIDATES:,}")
            object.__setattr__(self, "tune", tune)
            self.variants()
        return self


METHODS = Registry[Method]("method")
AnyMethod = Annotated[Method, METHODS]


def pca_limit(extent: Extent, title: str) -> Limit:
    """Centred images span one dimension fewer than their number, and no more than their pixels."""
    most = min(extent.images - 1, extent.pixels)
    cause = count(extent.images, "training image") if most < extent.pixels else f"images of {count(most, 'pixel')}"
    return Limit(most, f"{cause} allow at most {most} {title} dimensions")


def pca_size(size: PcaSize, extent: Extent) -> int:
    """A `pca_dimensions` option as a number; 'auto' is n − 1."""
    most = pca_limit(extent, "PCA")
    if isinstance(size, int) and size > most.most:
        raise UserError(f"pca_dimensions is {size}, but {most.reason}.")
    return size if isinstance(size, int) else min(most.most, extent.images - (extent.subjects if size == "n-c" else 1))
