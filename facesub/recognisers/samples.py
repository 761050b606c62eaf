"""Preprocessed images with their labels, and the parts of them that recognisers are given."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from facesub.core import cache, parallel
from facesub.core.arrays import Array
from facesub.methods.base import Extent, Method, Training
from facesub.methods.eigenspace import Eigenspace
from facesub.methods.projection import Fit, Projection
from facesub.methods.provenance import is_own
from facesub.preprocess.base import Steps
from facesub.recognisers.memory import Memory

Seed = tuple[int, ...]

_SHARED_BYTES = 1 << 28  # of training sets kept so that later methods can share their PCA
_SHARED_SETS = 16
_SHARED_FITS = 4


def extent_of(shape: tuple[int, ...], labels: Array) -> Extent:
    """The extent of a training set with these labels, whose images come as (views, *shape)."""
    return Extent(len(labels) * shape[0], len(np.unique(labels)), shape[1:])


class Images:
    """`pixels[steps]` is (rows, views, *shape). `rows` has each image's row; identical images share one.

    With a `memory`, fits on them are kept between runs.
    """

    def __init__(self, pixels: dict[Steps, Array], labels: Array, rows: Array) -> None:
        self.pixels, self.labels, self.rows = pixels, labels, rows
        self.memory: Memory | None = None
        self._lock = threading.Lock()
        self._trainings: OrderedDict[tuple[Steps, bytes], Training] = OrderedDict()

    def __reduce__(self) -> tuple[type["Images"], tuple[object, ...]]:
        return Images, (self.pixels, self.labels, self.rows)

    def remembering(self, memory: Memory | None) -> "Images":
        """The same images, which go on sharing their training sets."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), memory=memory)
        return twin

    def training(self, steps: Steps, positions: Array) -> Training:
        """Every view of these images."""
        key = (steps, positions.tobytes())
        pixels, rows = self.pixels[steps], self.rows[positions]
        with self._lock:
            if key not in self._trainings:
                self._make_room()
                x = pixels[rows].reshape(len(rows) * pixels.shape[1], -1)
                labels = np.repeat(self.labels[positions], pixels.shape[1])
                self._trainings[key] = Training(x, labels, pixels.shape[2:], self._pca(pixels, rows))
            self._trainings.move_to_end(key)
            return self._trainings[key]

    def _pca(self, pixels: Array, rows: Array) -> Callable[[Array], Eigenspace]:
        return Eigenspace

    def _make_room(self) -> None:
        kept = self._trainings.values()
        while len(kept) > 1 and (len(kept) >= _SHARED_SETS or sum(t.x.nbytes for t in kept) > _SHARED_BYTES):
            self._trainings.popitem(last=False)


@dataclass(frozen=True, eq=False)
class Samples:
    """The images at some rising positions. What is fitted or projected on them is done once.

    Samples that are `part` of a `whole` take their features from it.
    """

    images: Images
    positions: Array
    whole: "Samples | None" = None
    _fits: dict[object, Fit] = field(default_factory=dict, init=False)
    _features: WeakKeyDictionary[Projection, dict[int, Array]] = field(default_factory=WeakKeyDictionary, init=False)

    @cached_property
    def labels(self) -> Array:
        return np.asarray(self.images.labels[self.positions])

    def part(self, positions: Array) -> "Samples":
        return Samples(self.images, positions, self if np.isin(positions, self.positions).all() else None)

    def extent(self, steps: Steps) -> Extent:
        return extent_of(self.images.pixels[steps].shape[1:], self.labels)

    def fit(self, method: Method, steps: Steps, dimensions: int | None, seed: Seed) -> Fit:
        """Random choices depend on the seed and the dimensions alone, so other methods in a run change nothing."""
        images, positions = self.images, self.positions

        def fit_afresh() -> Fit:
            rng = np.random.default_rng([*seed, dimensions or 0])
            return method.fit(images.training(steps, positions), dimensions, rng)

        options = [step.spelled_out() for step in steps] + [method.spelled_out()]
        name = cache.key(repr(options), dimensions, seed, cache.digest(positions))
        if (fit := self._fits.get(name)) is None:
            if images.memory:
                fit = images.memory.fit(name, fit_afresh, self.extent(steps).pixels, is_own(method.core))
            else:
                fit = fit_afresh()
            if len(self._fits) >= _SHARED_FITS:
                self._fits.clear()
            self._fits[name] = fit
        return fit

    def features(self, steps: Steps, projection: Projection, every_view: bool = False) -> Array:
        """A row for each image, or for each view of each."""
        pixels = self.images.pixels[steps][:, : None if every_view else 1]
        known, views = self._features.setdefault(projection, {}), pixels.shape[1]
        if views not in known:
            if self.whole is None:
                # Identical images are projected once, so that they tie to the last bit.
                rows, picks = np.unique(self.images.rows[self.positions], return_inverse=True)
                features = _projected(pixels, rows, projection)
            else:
                picks = np.searchsorted(self.whole.positions, self.positions)
                features = self.whole.features(steps, projection, every_view)
            by_image = features.reshape(-1, views, features.shape[1])
            in_order = np.array_equal(picks, np.arange(len(by_image)))
            known[views] = features if in_order else by_image[picks].reshape(len(picks) * views, -1)
        return known[views]


def _projected(pixels: Array, rows: Array, projection: Projection) -> Array:
    def project(part: slice) -> Array:
        return projection.transform(pixels[rows[part]].reshape(-1, pixels[0, 0].size))

    at_a_time = int(np.clip((1 << 20) // pixels[0].size, 48, 256))
    return np.concatenate(parallel.each(project, parallel.blocks(len(rows), at_a_time)))
