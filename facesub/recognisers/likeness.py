"""How unlike each enrolled subject a face is, on one scale for every method.

A recogniser says which subject is nearest, but not whether that is near. Its axes keep only what sets the enrolled
people apart, and what makes a stranger strange lies mostly outside them. So the mismatch is measured beside the
recogniser, on all that its preprocessing gives.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array, class_means
from facesub.core.formats import Storable
from facesub.methods.base import Training
from facesub.methods.eigenspace import significant
from facesub.methods.projection import Projection
from facesub.preprocess.base import Steps
from facesub.recognisers.samples import Images, Samples
from facesub.scorers.ranking import by_subject

MOST_MISMATCH = 2.0

_AXES = 200
_LEARNT_FROM = 800
_RUN = 4
_TOTAL_SHARE = 0.1
_RIDGE = 0.1
_OUTSIDE_WEIGHT = 0.2
_CROWD = 20
_RUNNERS_UP = 5
_TINY = 1e-100


@dataclass(frozen=True, eq=False)
class Whitening(Projection):
    """Shrinks a centred image, by `gains` along orthonormal `axes` and evenly outside, then gives it unit length.

    The features are its part within the axes, so they are short for an image unlike any that were learnt from.
    """

    stored_as = "whitening"

    mean: Array
    axes: Array
    gains: Array

    @classmethod
    def of(cls, training: Training) -> "Whitening":
        """Plays down what varies between one subject's images, such as the light.

        A share of the total scatter is added, since a few images show only some of the ways in which a face varies.
        """
        space = training.eigenspace
        y = space.coefficients(_AXES)
        own = np.unique(training.labels, return_inverse=True)[1]
        residuals = y - class_means(y, training.labels)[0][own]
        scatter, directions = np.linalg.eigh(residuals.T @ residuals + _TOTAL_SHARE * (y.T @ y))
        ridge = _RIDGE * np.median(scatter[significant(scatter, len(y))])
        gains = np.sqrt(ridge / (scatter.clip(0) + ridge))
        return cls(space.mean, space.combined(directions).astype(np.float32), gains)

    @property
    def dimensions(self) -> int:
        return len(self.gains)

    def transform(self, x: Array) -> Array:
        centred = x - self.mean
        within = centred @ self.axes
        outside = (_squares(centred) - _squares(within)).clip(0)
        within *= self.gains
        return np.asarray(within / np.sqrt(_squares(within) + _OUTSIDE_WEIGHT * outside + _TINY))


def _squares(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows)[:, None])


@dataclass(frozen=True, eq=False)
class Directions(Storable):
    """A gallery after one list of steps: a unit vector for each view of each image, and its subject."""

    stored_as = "directions"

    steps: Steps
    whitening: Whitening
    vectors: Array
    subjects: Array

    @classmethod
    def of(cls, steps: Steps, training: Samples, gallery: Samples) -> "Directions":
        images = gallery.images
        sample = _modest_sample(np.union1d(training.positions, gallery.positions), images.labels)
        whitening = Whitening.of(images.training(steps, sample))
        features = gallery.features(steps, whitening, every_view=True)
        vectors = features / np.sqrt(_squares(features) + _TINY)
        return cls(steps, whitening, vectors, np.repeat(gallery.labels, len(vectors) // len(gallery.labels)))

    def mismatches(self, probes: Samples) -> Array:
        cosines = probes.features(self.steps, self.whitening) @ self.vectors.T
        return by_subject(1 - cosines, self.subjects)


def _modest_sample(positions: Array, labels: Array) -> Array:
    """All the positions, or of evenly spaced runs of them, which keep pairs of one subject."""
    if len(positions) <= _LEARNT_FROM:
        return positions
    in_order = positions[np.argsort(labels[positions], kind="stable")]
    starts = np.linspace(0, len(in_order) - _RUN, _LEARNT_FROM // _RUN).astype(int)
    return np.unique(in_order[starts[:, None] + np.arange(_RUN)])


@dataclass(frozen=True, eq=False)
class Likeness(Storable):
    """With `crowded`, the subjects are so many that the runners-up show how near unrelated people come to a face."""

    stored_as = "likeness"

    front_ends: tuple[Directions, ...]
    crowded: bool

    @classmethod
    def of(cls, front_ends: Iterable[Steps], training: Samples, gallery: Samples) -> "Likeness":
        distinct = list(dict.fromkeys(front_ends))
        directions = parallel.each(lambda steps: Directions.of(steps, training, gallery), distinct)
        return cls(tuple(directions), len(np.unique(gallery.labels)) >= _CROWD)

    def refit(self, training: Samples, gallery: Samples) -> "Likeness":
        """The same measure, from fewer images."""
        fewer = Likeness.of((front_end.steps for front_end in self.front_ends), training, gallery)
        return replace(fewer, crowded=self.crowded)

    def condensed(self, samples: Samples) -> Images:
        """These images on all their principal axes. That keeps their mismatches, and makes a refit far quicker."""
        images, positions = samples.images, samples.positions
        if len(positions) > _LEARNT_FROM:
            return images
        pixels = {}
        for steps in (front_end.steps for front_end in self.front_ends):
            space = images.training(steps, positions).eigenspace
            pixels[steps] = space.coefficients(space.rank).reshape(len(positions), -1, space.rank)
        return Images(pixels, images.labels, np.searchsorted(positions, np.arange(len(images.labels))))

    def mismatches(self, probes: Samples) -> Array:
        """(probes, enrolled subjects in rising order of label): one minus the cosine to the subject's nearest image.

        That is 0 for a perfect likeness and about 1 for none. The front ends count equally.
        """
        mismatches = np.mean([front_end.mismatches(probes) for front_end in self.front_ends], axis=0)
        if self.crowded:
            runners_up = np.sort(mismatches, axis=1)[:, 1 : 1 + _RUNNERS_UP]
            mismatches /= runners_up.mean(axis=1, keepdims=True).clip(_TINY)
        return np.asarray(mismatches.clip(0, MOST_MISMATCH))
