"""The records of a finished run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from facesub.core.arrays import Array
from facesub.core.caveats import OVERLAP, SYNTHETIC
from facesub.core.errors import Key
from facesub.protocols.base import Split, first_of_each_subject
from facesub.results.coordinates import Cell, Condition, Value, further_axes
from facesub.scorers.ranking import Matches


@dataclass(frozen=True, eq=False)
class Outcome:
    """One cell under one condition, on one split. `matches` covers the probes, then the impostors.

    `split` is a position in the run's splits, and `dimensions` are those really used. With `per_subject`,
    scores have a column for each subject, not for each gallery image.
    """

    cell: Cell
    condition: Condition
    split: int
    dimensions: int
    matches: Matches
    per_subject: bool = False
    caveats: tuple[str, ...] = ()

    @property
    def probe_set(self) -> str:
        return self.condition.probe_set


@dataclass(frozen=True, eq=False)
class Data:
    """The images of a run, without their pixels. `labels` are positions in `subjects`.

    `attributes` has each attribute's value for every image, and "" where an image has none.
    """

    title: str
    credit: str
    fingerprint: str
    synthetic: bool
    names: list[str]
    identities: list[str]
    subjects: list[str]
    labels: Array
    attributes: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Strip:
    """Pictures (count, height, width) for the figure "basis", "reconstructions", "mistakes" or "perturbations"."""

    figure: str
    title: str
    captions: list[str]
    pictures: Array


@dataclass(frozen=True, eq=False)
class Portable:
    """A config for a run's folder. `paths` are the keys of its paths, and `files` go into the folder with it."""

    config: dict[str, Any]
    paths: list[Key]
    files: dict[str, bytes]


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """`scores` maps an outcome's position to its distances, where they were kept.

    `provenance` holds versions, timings, each fit's convergence and choices, and how probe sets were spoiled.
    """

    name: str
    config: dict[str, Any]
    data: Data
    splits: list[Split]
    outcomes: list[Outcome]
    scores: Mapping[int, Array]
    strips: list[Strip]
    notes: list[str]
    overlap: bool
    provenance: dict[str, Any]
    portable: Portable | None = None

    def __repr__(self) -> str:
        return f"<Run {self.name!r} on {self.data.title}: {len(self.outcomes)} outcomes>"

    @cached_property
    def caveats(self) -> list[str]:
        """What every output of this run must say."""
        applies = {SYNTHETIC: self.data.synthetic, OVERLAP: self.overlap}
        return [caveat for caveat in applies if applies[caveat]]

    def caveats_of(self, outcome: Outcome) -> list[str]:
        return [*self.caveats, *outcome.caveats]

    @cached_property
    def conditions(self) -> list[Condition]:
        return list(dict.fromkeys(outcome.condition for outcome in self.outcomes))

    @cached_property
    def further_axes(self) -> list[str]:
        return further_axes(place for outcome in self.outcomes for place in (outcome.cell, outcome.condition))

    def _further(self, outcome: Outcome) -> dict[str, Value]:
        return dict.fromkeys(self.further_axes) | outcome.cell.further | outcome.condition.further

    def probes(self, outcome: Outcome) -> Array:
        return self.splits[outcome.split].probes[outcome.probe_set]

    def hits(self, outcome: Outcome, rank: int = 1) -> Array:
        """Which probes have their subject among the first `rank`."""
        probes = len(self.probes(outcome))
        return np.asarray((outcome.matches.rank[:probes] <= rank) & (outcome.matches.mate[:probes] >= 0))

    def columns(self, outcome: Outcome) -> Array:
        """The image behind each column of the outcome's scores."""
        return score_columns(self.splits[outcome.split], self.data.labels, outcome.per_subject)

    def rates(self) -> list[dict[str, Any]]:
        """The rows of rates.csv."""
        rows = []
        for outcome in self.outcomes:
            split, hits = self.splits[outcome.split], self.hits(outcome)
            correct = int(np.count_nonzero(hits))
            rows.append(
                {
                    "method": outcome.cell.method,
                    "dimensions": outcome.dimensions,
                    "metric": outcome.cell.metric,
                    "probe_set": outcome.probe_set,
                    "subjects": split.subjects,
                    "gallery_per_subject": split.gallery_per_subject,
                    "split": split.number,
                    "probes": len(hits),
                    "correct": correct,
                    "rate": correct / len(hits),
                    **{f"rate_at_{k}": float(self.hits(outcome, k).mean()) for k in self.config["ranks"][1:]},
                    "notes": "; ".join(self.caveats_of(outcome)),
                    **self._further(outcome),
                }
            )
        return rows


def score_columns(split: Split, labels: Array, per_subject: bool) -> Array:
    """The gallery's images, or the first of each subject in rising order of label."""
    return first_of_each_subject(split.gallery, labels) if per_subject else split.gallery
