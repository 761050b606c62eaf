"""Sets a model's threshold from its own images, held out as known faces and as strangers. No probe takes part."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.recognisers.base import Fitted
from facesub.recognisers.forecast import Forecast
from facesub.recognisers.likeness import Likeness
from facesub.recognisers.samples import Images, Samples, Seed
from facesub.recognisers.tuning import FOLDS, inner_folds

_USUAL_FALSE_ACCEPTS = 0.05
_MOST_REJECTED = 1 / 3
_LEAST_SHARE_OF_ROOM = 0.1
_LEAST_KNOWN = 5
_LEAST_PEOPLE = 3
_ENOUGH_IMAGES = 500
_ENOUGH_PEOPLE = 30
_ENOUGH_ADMITTED = 25
_TWIN = 0.002
_AT_A_TIME = 256


@dataclass(frozen=True)
class Known:
    """For each held-out image of an enrolled subject: its best match's mismatch, and whether that match is right."""

    mismatches: Array
    right: Array


@dataclass(frozen=True)
class Strangers:
    """Each held-out image's least mismatch. They show so many `people`, and the model has so many `enrolled`."""

    mismatches: Array
    people: int
    enrolled: int


def forecast_from(known: Known, strangers: Strangers, false_accepts: float) -> Forecast:
    limit = threshold_for(known, strangers, false_accepts) if strangers.people >= _LEAST_PEOPLE else None
    applied = math.inf if limit is None else limit
    accepted = known.mismatches <= applied
    return Forecast(
        aim=false_accepts,
        limit=limit,
        obstacle=_obstacle(known, strangers, false_accepts),
        known=len(accepted),
        matched=int(known.right.sum()),
        named=int(known.right[accepted].sum()),
        rejected=int((~accepted).sum()),
        strangers=len(strangers.mismatches),
        admitted=int((strangers.mismatches <= applied).sum()),
        people=strangers.people,
        usual_known=_median(known.mismatches),
        usual_stranger=_median(strangers.mismatches),
    )


def _median(mismatches: Array) -> float | None:
    return float(np.median(mismatches)) if len(mismatches) else None


def threshold_for(known: Known, strangers: Strangers, false_accepts: float) -> float:
    """The held-out strangers' quantile, made stricter where they flatter the model, as those of a few subjects do."""
    subjects = min(strangers.people, strangers.enrolled)
    # They met only the subjects outside their fold, and each subject is a chance of being let in.
    met = 1 - 1 / min(FOLDS, subjects)
    limit = np.quantile(strangers.mismatches, false_accepts * met)
    # A few people say little of all the others, who will include closer likenesses.
    limit -= 2 * strangers.mismatches.std() / subjects
    # For the same reason, some of any room between known faces and strangers goes to safety, unless less is asked for.
    if known.right.any():
        room = limit - np.quantile(known.mismatches[known.right], 0.95)
        caution = _USUAL_FALSE_ACCEPTS / max(false_accepts, _USUAL_FALSE_ACCEPTS)
        limit -= max(room, 0) * caution * max(1 / subjects, _LEAST_SHARE_OF_ROOM)
    return max(math.floor(1000 * limit) / 1000, 0.0)


def _obstacle(known: Known, strangers: Strangers, false_accepts: float) -> str:
    if strangers.people < _LEAST_PEOPLE:
        return (
            f"Setting one takes {_LEAST_PEOPLE} people, so that each in turn can stand in for a stranger. Enrol more."
        )
    if len(known.right) < _LEAST_KNOWN:
        return (
            "Too few subjects have a second image to show how many known faces one would turn away. "
            "Add other photos of some of them."
        )
    # Whoever asks for a stricter threshold accepts its cost, and must not get none instead.
    lenient = max(false_accepts, _USUAL_FALSE_ACCEPTS)
    rejected = (known.mismatches > threshold_for(known, strangers, lenient)).mean()
    if rejected > _MOST_REJECTED:
        return (
            f"Known faces and strangers look too alike here. To let in only {100 * lenient:g}% of strangers, one would "
            f"call {rejected:.0%} of known faces unknown. Add images, align the faces, try other preprocessing "
            "(as in configs/best.yaml), or raise --far."
        )
    return ""


@dataclass(frozen=True)
class Trial:
    """Fits everything again without the images that it holds out. Large sets need only some of the folds."""

    fitted: Fitted
    likeness: Likeness
    training: Samples
    gallery: Samples
    seed: Seed

    def forecast(self, false_accepts: float) -> Forecast:
        wanted = _ENOUGH_ADMITTED / false_accepts if false_accepts else math.inf
        return forecast_from(self._known(), self._strangers(max(_ENOUGH_IMAGES, wanted)), false_accepts)

    @cached_property
    def _everything(self) -> Samples:
        return Samples(self.gallery.images, np.union1d(self.training.positions, self.gallery.positions))

    @cached_property
    def _condensed(self) -> Images:
        return self.likeness.condensed(self._everything)

    def _known(self) -> Known:
        mismatches, right = np.empty(0), np.empty(0, bool)
        for _, held, seed in inner_folds(self._everything, self.seed):
            with suppress(UserError):  # too little is left to fit on
                found = self._known_fold(held, seed)
                mismatches, right = np.append(mismatches, found.mismatches), np.append(right, found.right)
            if len(right) >= _ENOUGH_IMAGES:
                break
        return Known(mismatches, right)

    def _known_fold(self, held: Samples, seed: Seed) -> Known:
        training, gallery = self._without(held.positions)
        subjects, rows = np.unique(gallery.labels), held.images.rows
        is_copy = np.isin(rows[held.positions], rows[np.union1d(training.positions, gallery.positions)])
        probes = _thinned(held.positions[np.isin(held.labels, subjects) & ~is_copy], _ENOUGH_IMAGES)
        if not len(probes) or (_has_pair(self.training) and not _has_pair(training)):
            return Known(np.empty(0), np.empty(0, bool))
        recogniser = self.fitted.refit(training, seed).enrol(gallery)
        best = _in_blocks(recogniser.distances, held.images, probes).argmin(axis=1)
        likeness = self._refitted_likeness(training, gallery)
        mismatches = _in_blocks(likeness.mismatches, self._condensed, probes)[np.arange(len(best)), best]
        is_new = mismatches > _TWIN  # such as a file that is another's mirror image
        return Known(mismatches[is_new], (subjects[best] == held.images.labels[probes])[is_new])

    def _strangers(self, enough: float) -> Strangers:
        """A stranger's least mismatch is no more than that of its best match, so the recogniser need not be asked."""
        labels = self._everything.labels
        subjects = np.random.default_rng([*self.seed, 0, 2]).permutation(np.unique(labels))
        mismatches, people = np.empty(0), 0
        for fold in np.array_split(subjects, min(FOLDS, len(subjects))):
            held = self._everything.positions[np.isin(labels, fold)]
            with suppress(UserError):
                mismatches = np.append(mismatches, self._stranger_fold(held, enough))
                people += len(fold)
            if len(mismatches) >= enough and people >= _ENOUGH_PEOPLE:
                break
        return Strangers(mismatches, people, len(np.unique(self.gallery.labels)))

    def _stranger_fold(self, held: Array, enough: float) -> Array:
        likeness = self._refitted_likeness(*self._without(held))
        probes = _thinned(held, enough)
        return _in_blocks(lambda part: likeness.mismatches(part).min(axis=1), self._condensed, probes)

    def _refitted_likeness(self, training: Samples, gallery: Samples) -> Likeness:
        return self.likeness.refit(*(Samples(self._condensed, part.positions) for part in (training, gallery)))

    def _without(self, held: Array) -> tuple[Samples, Samples]:
        gallery = Samples(self.gallery.images, np.setdiff1d(self.gallery.positions, held))
        training = gallery.part(np.setdiff1d(self.training.positions, held))
        if min(len(np.unique(part.labels)) for part in (training, gallery)) < 2:
            raise UserError("fewer than 2 subjects are left.")
        return training, gallery


def _has_pair(samples: Samples) -> bool:
    """Some methods need two images of one subject."""
    return len(np.unique(samples.labels)) < len(samples.labels)


def _in_blocks(measure: Callable[[Samples], Array], images: Images, probes: Array) -> Array:
    parts = parallel.blocks(len(probes), _AT_A_TIME)
    return np.concatenate([measure(Samples(images, probes[part])) for part in parts])


def _thinned(positions: Array, most: float) -> Array:
    if len(positions) <= most:
        return positions
    return np.asarray(positions[np.linspace(0, len(positions) - 1, math.ceil(most)).astype(int)])
