"""Score fusion of several pipelines."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from facesub.core.arrays import Array
from facesub.methods.base import AnyMethod, Extent, Limit, Method, Training
from facesub.methods.projection import Fit
from facesub.options import expecting, option

_PULL = 0.05
_STEPS = 200


class Fusion(Method):
    """The weighted sum of several pipelines' distances to each subject, standardised probe by probe.

    Its `dimensions` in the results are the members' total.
    """

    kind = "fusion"
    sized = False
    own_metric = "fused"
    of: tuple[AnyMethod, ...] = option(
        ..., "The members: methods with one number of dimensions and one metric each.", min_length=2, max_length=20
    )
    weights: Annotated[
        tuple[NonNegativeFloat, ...] | Literal["equal", "auto"], expecting("'equal', 'auto' or a list of numbers")
    ] = option("equal", "A number for each member, `equal`, or `auto` to learn them from the training images.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if isinstance(self.weights, tuple) and (len(self.weights) != len(self.of) or not any(self.weights)):
            raise ValueError(f"{len(self.of)} members need {len(self.of)} weights, not all zero")
        if any(isinstance(member, Fusion) for member in self.of):
            raise ValueError("a fusion cannot hold another; list all the members in one")
        if self.classifier != "nearest" or self.tune:
            raise ValueError("give 'classifier' and 'tune' to the members, not to the fusion")
        return self

    def parts(self) -> tuple[Method, ...]:
        return self.of

    def limit(self, extent: Extent) -> Limit:
        raise TypeError("a fusion has no features of its own; ask its members")

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        raise TypeError("a fusion has no features of its own; fit its members")


def standardised(distances: Array) -> Array:
    """Each probe's distances to the subjects, at mean 0 and deviation 1. No other probe takes part."""
    deviations = distances.std(axis=1, keepdims=True)
    return np.asarray((distances - distances.mean(axis=1, keepdims=True)) / np.where(deviations > 0, deviations, 1))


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
