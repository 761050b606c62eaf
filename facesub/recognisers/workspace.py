"""The preprocessed images of a run, from which fits take their parts by position."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.methods.base import Extent, Training
from facesub.methods.projection import Projection
from facesub.preprocess.base import Steps
from facesub.preprocess.loading import Loaded

_SHARED_BYTES = 1 << 28  # of training sets kept so that later methods can share their PCA
_SHARED_SETS = 16


@dataclass(frozen=True, eq=False)
class Fold:
    """What one fit may see, and the seed of its random choices."""

    training: Array
    gallery: Array
    seed: tuple[int, ...]


def extent_of(shape: tuple[int, ...], labels: Array) -> Extent:
    """The extent of a training set with these labels, whose images come as (views, *shape)."""
    return Extent(len(labels) * shape[0], len(np.unique(labels)), shape[1:])


class Workspace:
    """`images[steps]` is (images, views, *shape). `originals` maps identical images to the first of them."""

    def __init__(self, images: dict[Steps, Array], labels: Array, blank: Array, originals: Array) -> None:
        self.images, self.labels, self.blank, self.originals = images, labels, blank, originals
        self._lock = threading.Lock()
        self._trainings: OrderedDict[tuple[Steps, bytes], Training] = OrderedDict()

    @classmethod
    def of(cls, loaded: Loaded, labels: Array) -> "Workspace":
        firsts: dict[tuple[str, bytes], int] = {}
        keys = zip(loaded.identities, (b"" if eyes is None else eyes.tobytes() for eyes in loaded.eyes), strict=True)
        originals = np.array([firsts.setdefault(key, i) for i, key in enumerate(keys)])
        return cls(loaded.images, labels, loaded.blank, originals)

    def __reduce__(self) -> tuple[type["Workspace"], tuple[object, ...]]:
        return Workspace, (self.images, self.labels, self.blank, self.originals)

    def fold(self, training: Array, gallery: Array, *seed: int) -> Fold:
        """Blank images teach nothing and must match nothing, so they are in no fold."""
        return Fold(training[~self.blank[training]], gallery[~self.blank[gallery]], seed)

    def training(self, steps: Steps, positions: Array) -> Training:
        """Every view of these images."""
        key = (steps, positions.tobytes())
        images = self.images[steps]
        with self._lock:
            if key not in self._trainings:
                while len(self._trainings) > 1 and (
                    len(self._trainings) >= _SHARED_SETS
                    or sum(training.x.nbytes for training in self._trainings.values()) > _SHARED_BYTES
                ):
                    self._trainings.popitem(last=False)
                x = images[positions].reshape(len(positions) * images.shape[1], -1)
                self._trainings[key] = Training(x, np.repeat(self.labels[positions], images.shape[1]), images.shape[2:])
            self._trainings.move_to_end(key)
            return self._trainings[key]

    def project(self, steps: Steps, projection: Projection, positions: Array, every_view: bool) -> Array:
        """The images' features. Identical images are projected once, so that they tie to the last bit."""
        images = self.images[steps][:, : None if every_view else 1]
        views = images.shape[1]
        distinct, back = np.unique(self.originals[positions], return_inverse=True)
        rows = int(np.clip((1 << 20) // images[0].size, 48, 256))
        features = np.concatenate(
            parallel.each(
                lambda part: projection.transform(images[distinct[part]].reshape(-1, images[0, 0].size)),
                parallel.blocks(len(distinct), rows),
            )
        )
        if np.array_equal(back, np.arange(len(positions))):
            return features
        return features.reshape(len(distinct), views, -1)[back].reshape(len(positions) * views, -1)
