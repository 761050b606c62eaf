"""A whole recognition system at one size and metric: a single pipeline, or a fusion of several."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.methods.base import Method, TooManyDimensions
from facesub.methods.fusion import Fusion, learn_weights, standardised
from facesub.preprocess.base import Steps
from facesub.protocols.base import first_of_each_subject
from facesub.recognisers.pipeline import Recogniser, Trial, enrol, fit, metrics_of, pointing_at, sizes_of
from facesub.recognisers.validation import TOO_FEW, Choice, choose, inner_folds
from facesub.recognisers.workspace import Fold, Workspace
from facesub.scorers.ranking import rank_in_blocks


@dataclass(frozen=True, eq=False)
class System:
    """`weights` is None for a single pipeline, whose distances are then reported as they are."""

    members: tuple[Recogniser, ...]
    weights: Array | None = None
    converged: bool = True
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def dimensions(self) -> int:
        return sum(member.projection.dimensions for member in self.members)

    def combine(self, distances: Sequence[Array]) -> Array:
        """The members' (probes, subjects) distances as one."""
        if self.weights is None:
            return distances[0]
        return np.asarray(sum(w * standardised(d) for w, d in zip(self.weights, distances, strict=True)))

    def distances(self, workspace: Workspace, probes: Array) -> Array:
        return self.combine([_distances(workspace, member, probes) for member in self.members])

    def trial(self, workspace: Workspace, fold: Fold, probes: Array, keep: bool) -> Trial:
        columns = first_of_each_subject(fold.gallery, workspace.labels)
        labels = workspace.labels
        matches, scores = rank_in_blocks(
            lambda part: self.distances(workspace, probes[part]),
            labels[columns],
            labels[probes],
            len(fold.gallery),
            keep,
        )
        return Trial(self.dimensions, pointing_at(matches, columns), columns, True, scores, self.converged)


def pipelines(method: Method, before: Steps) -> Iterator[tuple[Method, Steps]]:
    """Every untuned single method that a method may fit, with all the steps that lead to it."""
    if isinstance(method, Fusion):
        for member in method.of:
            yield from pipelines(member, before + method.preprocess)
    else:
        for variant in method.variants():
            yield variant, before + variant.preprocess


def build(workspace: Workspace, method: Method, before: Steps, fold: Fold) -> System:
    """Fit a method that has one size and one metric, and enrol the fold's gallery."""
    if not isinstance(method, Fusion):
        return _single(workspace, _choice(workspace, method, before, fold), before, fold)
    before += method.preprocess
    choices = [_choice(workspace, member, before, fold) for member in method.of]
    systems = parallel.each(lambda choice: _single(workspace, choice, before, fold), choices)
    if method.weights == "auto":
        weights = _learnt_weights(workspace, choices, before, fold)
    else:
        weights = np.ones(len(choices)) if method.weights == "equal" else np.array(method.weights)
    weights = weights / weights.sum()
    details = {"weights": weights.tolist(), "members": [system.details for system in systems]}
    members = tuple(system.members[0] for system in systems)
    return System(members, weights, all(system.converged for system in systems), details)


def _choice(workspace: Workspace, method: Method, before: Steps, fold: Fold) -> Choice:
    for choice in choose(workspace, method, before, fold, sizes_of(method), metrics_of(method)).values():
        return choice
    raise UserError(f"'{method.name}' cannot be tuned: {TOO_FEW}.")


def _single(workspace: Workspace, choice: Choice, before: Steps, fold: Fold, at_most: bool = False) -> System:
    method, size, steps = choice.method, choice.size, before + choice.method.preprocess
    if at_most and isinstance(size, int):
        size = min(size, method.limit(workspace.training(steps, fold.training).extent).most)
    fitted = fit(workspace, method, steps, fold, size)
    if fitted.checkpoints:
        raise UserError("'checkpoint: best_on_probes' needs probes to choose on. It serves neither fusion nor a model.")
    if method.nested and isinstance(size, int) and fitted.projection.dimensions < size and not at_most:
        raise TooManyDimensions(fitted.projection.dimensions, method.title)
    matcher, _ = enrol(workspace, method, steps, fitted.projection, fold, [choice.metric])
    return System(
        (Recogniser(steps, fitted.projection, matcher),), None, fitted.converged, fitted.details | choice.record
    )


def _distances(workspace: Workspace, member: Recogniser, probes: Array) -> Array:
    return member.feature_distances(workspace.project(member.steps, member.projection, probes, every_view=False))


def _learnt_weights(workspace: Workspace, choices: list[Choice], before: Steps, fold: Fold) -> Array:
    """Equal weights where no subject has a second training image to hold out."""
    folds = inner_folds(workspace, fold)
    if not folds:
        return np.ones(len(choices))

    def held_out(choice: Choice) -> Array:
        systems = ((_single(workspace, choice, before, inner, at_most=True), probes) for inner, probes in folds)
        return np.vstack([standardised(system.distances(workspace, probes)) for system, probes in systems])

    labels = workspace.labels[np.concatenate([probes for _, probes in folds])]
    own = np.searchsorted(np.unique(workspace.labels[fold.training]), labels)
    return learn_weights(np.stack(parallel.each(held_out, choices), axis=2), own)


def refit(workspace: Workspace, system: System, method: Method, before: Steps, fold: Fold) -> System:
    """The method on a smaller fold, with as many of its dimensions as fit and the system's weights."""
    members = method.of if isinstance(method, Fusion) else (method,)
    before += method.preprocess if isinstance(method, Fusion) else ()
    singles = [_single(workspace, _choice(workspace, m, before, fold), before, fold, at_most=True) for m in members]
    return replace(system, members=tuple(single.members[0] for single in singles))
