"""Score fusion: a recogniser made of several."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.methods.base import TooManyDimensions
from facesub.methods.projection import Projection
from facesub.options import AnyCase, expecting, option
from facesub.preprocess.base import Steps
from facesub.protocols.base import first_of_each_subject, no_images
from facesub.recognisers.base import ALL, Extents, Fitted, Recipe, Recogniser, Scores, Setting, Shortfall
from facesub.recognisers.registry import RECIPES
from facesub.recognisers.samples import Samples, Seed
from facesub.recognisers.tuning import inner_folds
from facesub.scorers.ranking import rank_in_blocks

_FUSED = Setting(ALL, "fused")
_PULL = 0.05
_STEPS = 200
FEW_IMAGES = 1.5
"""With fewer training images for each subject, `one_image` takes over."""

Rule = Literal["sum", "softmin"]


@dataclass(frozen=True, eq=False)
class Fused(Recogniser):
    """`enrolled` has the gallery's images."""

    stored_as = "fused"

    members: tuple[Recogniser, ...]
    weights: Array
    rule: Rule = "sum"
    enrolled: Array = field(default_factory=no_images, repr=False)

    def enrol(self, gallery: Samples) -> Self:
        members = parallel.each(lambda member: member.enrol(gallery), self.members)
        return replace(self, members=tuple(members), enrolled=gallery.positions)

    def distances(self, probes: Samples) -> Array:
        each = [standardised(member.distances(probes)) for member in self.members]
        return combined(each, self.weights, self.rule)

    def score(self, probes: Samples, keep: bool) -> Scores:
        def distances(part: slice) -> Array:
            return self.distances(Samples(probes.images, probes.positions[part]))

        labels = probes.images.labels
        entries = first_of_each_subject(self.enrolled, labels)
        matches, kept = rank_in_blocks(distances, labels[entries], probes.labels, len(self.enrolled), keep)
        return Scores(sum(projection.dimensions for _, projection in self.projections), matches, entries, kept)

    @property
    def projections(self) -> list[tuple[Steps, Projection]]:
        return [found for member in self.members for found in member.projections]


class Fusion(Recipe):
    """Several methods' distances to each subject, standardised probe by probe, weighted and combined.

    Its `dimensions` in the results are the members' total.
    """

    kind = "fusion"

    of: tuple[Annotated[Recipe, RECIPES], ...] = option(
        ..., "The members: any methods, with one number of dimensions and one metric each.", min_length=2, max_length=20
    )
    weights: Annotated[
        tuple[NonNegativeFloat, ...] | Literal["equal", "auto"], expecting("'equal', 'auto' or a list of numbers")
    ] = option("equal", "A number for each member, `equal`, or `auto` to learn them from the training images.")
    rule: Annotated[Rule, AnyCase] = option(
        "sum",
        "`sum` adds the members' distances. `softmin` takes their soft minimum, so that a member which singles out "
        "one subject for a probe outweighs those which cannot.",
    )
    one_image: Annotated[Recipe, RECIPES] | None = option(
        None, f"A fusion that takes this one's place when subjects average under {FEW_IMAGES} training images."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if isinstance(self.weights, tuple) and (len(self.weights) != len(self.of) or not any(self.weights)):
            raise ValueError(f"{len(self.of)} members need {len(self.of)} weights, not all zero")
        if not isinstance(self.one_image, Fusion | None):
            raise ValueError("'one_image' must be a fusion, without 'tune' or 'vary' of its own")
        return self

    def idle(self) -> dict[str, str]:
        return dict.fromkeys(("classifier", "ridge", "penalty", "occlusion"), "a fusion leaves that to its members")

    @property
    def members(self) -> Sequence[Recipe]:
        return self.of if self.one_image is None else (*self.of, self.one_image)

    @property
    def per_subject(self) -> bool:
        return True

    @property
    def settings(self) -> list[Setting]:
        return [_FUSED]

    def within(self, preprocess: Steps, dimensions: Sequence[int | str], metric: Sequence[str]) -> Self:
        given = (preprocess + self.preprocess, self.dimensions or dimensions, self.metric or metric)
        members = tuple(member.within(*given) for member in self.of)
        for member in members:
            if len(member.settings) > 1:
                raise UserError(f"the member '{member.name}' needs one number of dimensions and one metric of its own.")
        one_image = None if self.one_image is None else self.one_image.within(*given)
        handed_on = {"preprocess": (), "dimensions": None, "metric": None}
        return self.model_copy(update={"of": members, "one_image": one_image, **handed_on})

    def obstacle(self, setting: Setting, extents: Extents) -> str | None:
        plain = extents(())
        if stand_in := self._stand_in(plain.images, plain.subjects):
            return stand_in.obstacle(setting, extents)
        reasons = (member.obstacle(member.settings[0], extents) for member in self.of)
        return next(filter(None, reasons), None)

    def memory(self, extents: Extents, images: int) -> int:
        return sum(member.memory(extents, images) for member in self.of)

    def fit(self, training: Samples, settings: Sequence[Setting], seed: Seed) -> dict[Setting, Fitted | Shortfall]:
        if stand_in := self._stand_in(len(training.labels), len(np.unique(training.labels))):
            return stand_in.fit(training, settings, seed)
        try:
            fits = parallel.each(lambda member: member.fit_one(training, seed), self.of)
            weights = self._weights(fits, training, seed)
        except (Shortfall, TooManyDimensions) as error:
            return {_FUSED: Shortfall(str(error))}

        def refit(fewer: Samples, seed: Seed) -> Fused:
            return Fused(tuple(fitted.refit(fewer, seed) for fitted in fits), weights, self.rule)

        fused = Fused(tuple(fitted.recogniser for fitted in fits), weights, self.rule)
        converged = all(fitted.converged is not False for fitted in fits)
        details = {"weights": weights.tolist(), "members": [fitted.details for fitted in fits]}
        return {_FUSED: Fitted(fused, refit, converged, details)}

    def _stand_in(self, images: int, subjects: int) -> Recipe | None:
        return self.one_image if images < FEW_IMAGES * subjects else None

    def _weights(self, fits: list[Fitted], training: Samples, seed: Seed) -> Array:
        """`auto` gives equal weights where no subject has a second training image to hold out."""
        folds = inner_folds(training, seed) if self.weights == "auto" else []
        if not folds:
            weights = np.array(self.weights) if isinstance(self.weights, tuple) else np.ones(len(fits))
            return np.asarray(weights / weights.sum())

        def held_out_distances(fitted: Fitted) -> Array:
            each = [fitted.refit(kept, inner_seed).enrol(kept).distances(held) for kept, held, inner_seed in folds]
            return standardised(np.vstack(each))

        own = np.searchsorted(np.unique(training.labels), np.concatenate([held.labels for _, held, _ in folds]))
        return learn_weights(np.stack(parallel.each(held_out_distances, fits), axis=2), own)


def standardised(distances: Array) -> Array:
    """Each probe's distances to the subjects, at mean 0 and deviation 1. No other probe takes part."""
    deviations = distances.std(axis=1, keepdims=True)
    return np.asarray((distances - distances.mean(axis=1, keepdims=True)) / np.where(deviations > 0, deviations, 1))


def combined(distances: Sequence[Array], weights: Array, rule: Rule) -> Array:
    """Σ w d, or the soft minimum −log Σ w exp(−d), of the members' standardised distances."""
    weighted = zip(weights, distances, strict=True)
    if rule == "sum":
        return np.asarray(sum(weight * member for weight, member in weighted))
    return np.asarray(-reduce(np.logaddexp, (np.log(weight) - member for weight, member in weighted if weight)))


def learn_weights(distances: Array, own: Array) -> Array:
    """Non-negative weights, summing to one, from held-out (probes, subjects, members) distances.

    They maximise the softmax likelihood of each probe's `own` subject, pulled towards equal weights so
    that a few held-out images cannot sway them. The problem is convex; each step is Newton's in one weight.
    """
    weights = np.ones(distances.shape[2])
    truth = distances[np.arange(len(own)), own].mean(axis=0)
    for _ in range(_STEPS):
        before = weights.copy()
        for member in range(len(weights)):
            logits = -distances @ weights
            chances = np.exp(logits - logits.max(axis=1, keepdims=True))
            chances /= chances.sum(axis=1, keepdims=True)
            values = distances[..., member]
            expected = (chances * values).sum(axis=1)
            slope = truth[member] - expected.mean() + 2 * _PULL * (weights[member] - 1)
            curvature = ((chances * values**2).sum(axis=1) - expected**2).mean() + 2 * _PULL
            weights[member] = max(0, weights[member] - np.clip(slope / curvature, -0.25, 0.25))
        if np.abs(weights - before).max() < 1e-4:
            break
    weights = weights if weights.any() else np.ones(len(weights))
    return np.asarray(weights / weights.sum())
