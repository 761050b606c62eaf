"""Verification and open-set measures, as plain functions of distances.

A claim is accepted at or below the threshold.
"""

from dataclasses import dataclass

import numpy as np

from facesub.core.arrays import Array
from facesub.results.entries import Entry
from facesub.scorers.ranking import by_subject


@dataclass(frozen=True)
class Claims:
    """The sorted distances of true and of false claims. An infinite one is never accepted."""

    genuine: Array
    impostor: Array

    @classmethod
    def of(cls, genuine: Array, impostor: Array) -> "Claims":
        return cls(np.sort(genuine), np.sort(impostor))

    def roc(self) -> tuple[Array, Array]:
        """False and true accept rates at every corner of the curve, from (0, 0) to (1, 1)."""
        thresholds = np.unique(self.genuine)
        false, true = (
            np.column_stack([np.searchsorted(scores, thresholds, side) for side in ("left", "right")]).ravel()
            / len(scores)
            for scores in (self.impostor, self.genuine)
        )
        return np.concatenate([[0], false, [1]]), np.concatenate([[0], true, [1]])

    def equal_error_rate(self) -> float:
        """Where the curve, joined by straight lines, has as many false rejects as false accepts."""
        false, true = self.roc()
        return float(np.interp(1, false + true, false))

    def accept_rate(self, false_accepts: Array | float) -> Array:
        """The best true accept rate within each false accept rate; NaN where too few impostors resolve it."""
        allowed = np.floor(np.asarray(false_accepts) * len(self.impostor) + 1e-9).astype(int)
        first_refused = np.append(self.impostor, np.inf)[allowed]
        return np.where(allowed > 0, np.searchsorted(self.genuine, first_refused) / len(self.genuine), np.nan)


def verification_claims(entry: Entry) -> list[Claims]:
    """For each split with stored scores: every probe claims to be every enrolled subject."""
    run, labels = entry.run, entry.run.data.labels
    claims = []
    for position, outcome in zip(entry.positions, entry.outcomes, strict=True):
        if position in run.scores:
            enrolled = labels[run.columns(outcome)]
            distances = by_subject(run.scores[position], enrolled)
            own = labels[run.splits[outcome.split].queries(outcome.probe_set)][:, None] == np.unique(enrolled)
            claims.append(Claims.of(distances[own], distances[~own]))
    return claims


def open_set_claims(entry: Entry) -> list[Claims]:
    """For each split with impostors: a probe counts if it is accepted and named rightly."""
    claims = []
    for outcome in entry.outcomes:
        hits, matches = entry.run.hits(outcome), outcome.matches
        if len(matches.rank) > len(hits):
            named = np.where(hits, matches.mate_distance[: len(hits)], np.inf)
            claims.append(Claims.of(named, matches.rival_distance[len(hits) :]))
    return claims
