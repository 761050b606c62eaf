"""What a method is: its options, its traits, the most dimensions it can give, and `fit`."""

import math
import threading
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError, count
from facesub.methods.eigenspace import Eigenspace
from facesub.methods.projection import Fit
from facesub.methods.solvers import lanczos
from facesub.options import Count, Kind, expecting

PcaDimensions = Annotated[Count | Literal["auto", "n-1", "n-c"], expecting("a whole number, 'n-1', 'n-c' or 'auto'")]

_LARGE_SIDE = 1500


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
        self.most = most


class Training:
    """`x` (images, pixels) and integer `labels`. Every method that is given it shares one PCA."""

    def __init__(
        self, x: Array, labels: Array, shape: tuple[int, ...], pca: Callable[[Array], Eigenspace] = Eigenspace
    ) -> None:
        self.x, self.labels, self._pca = x, labels, pca
        self.extent = Extent(len(x), len(np.unique(labels)), shape)
        self._lock = threading.Lock()
        self._eigenspace: Eigenspace | None = None

    @property
    def eigenspace(self) -> Eigenspace:
        with self._lock:
            self._eigenspace = self._eigenspace or self._pca(self.x)
        if not self._eigenspace.rank:
            raise UserError("the training images are all identical after preprocessing; there is nothing to learn.")
        return self._eigenspace

    def leading_space(self, dimensions: int) -> Eigenspace:
        """A PCA with those first axes. A large set is not decomposed in full for a few."""
        side = min(self.x.shape)
        if self._pca is Eigenspace and side >= _LARGE_SIDE and lanczos.pays(side, dimensions):
            space = Eigenspace(self.x, most=dimensions)
            if space.rank:
                return space
        return self.eigenspace


class Method(Kind):
    """Turns rows of pixels into features. The runner reads its traits, and never asks for its name."""

    needs_labels: ClassVar[bool] = False
    """It learns from pairs of images of one subject."""
    needs_non_negative: ClassVar[bool] = False
    keeps_sign: ClassVar[bool] = False
    """Non-negative images give non-negative features."""
    gives_columns: ClassVar[bool] = False
    """Each dimension is a column of several features."""
    nested: ClassVar[bool] = True
    """A fit can be cut down to fewer dimensions; otherwise each number is fitted afresh."""
    sized: ClassVar[bool] = True
    """It takes `dimensions`."""
    rotation_invariant: ClassVar[bool] = False
    """Its features, up to their signs, depend only on the distances between images."""
    suits_all: ClassVar[bool] = True
    """It does well with all the dimensions that it can give. Otherwise its default is `modest_dimensions`."""
    own_metric: ClassVar[str | None] = None
    """The name of its own distance, which its projection computes in `between`."""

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
        """Its default label."""
        return self.kind

    @property
    def core(self) -> "Method":
        """The method that meets the images, if this one only works on another's features."""
        return self

    @property
    def implementation(self) -> type:
        """The class whose code fits it."""
        return type(self)

    @property
    def imported(self) -> str | None:
        """The class that running it would import on the config's word alone."""
        return None

    @property
    def picks_on_probes(self) -> bool:
        """Its fit has `checkpoints`."""
        return False

    @classmethod
    def path_to(cls, name: str) -> list[str]:
        """Where an option that `tune` or `vary` names lies in the method's entry."""
        return name.split(".")


def pca_limit(extent: Extent, title: str) -> Limit:
    """Centred images span one dimension fewer than their number, and no more than their pixels."""
    most = min(extent.images - 1, extent.pixels)
    cause = count(extent.images, "training image") if most < extent.pixels else f"images of {count(most, 'pixel')}"
    return Limit(most, f"{cause} allow at most {most} {title} dimensions")


def modest_dimensions(extent: Extent) -> int:
    """Enough components for the differences between faces, and too few to fit the training images' noise."""
    return max(1, min(round(2.5 * math.sqrt(extent.images)), extent.images // 2, 100))


def count_pca_dimensions(asked: PcaDimensions, extent: Extent) -> int:
    """A `pca_dimensions` option as a number; 'auto' is n − 1."""
    most = pca_limit(extent, "PCA")
    if isinstance(asked, int) and asked > most.most:
        raise UserError(f"pca_dimensions is {asked}, but {most.reason}.")
    if isinstance(asked, int):
        return asked
    return min(most.most, extent.images - (extent.subjects if asked == "n-c" else 1))
