"""What a task found, and its form in the cache."""

import json
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from facesub.core.arrays import Array
from facesub.core.formats import packed_json
from facesub.recognisers.pipeline import Size
from facesub.results.coordinates import Cell, Condition
from facesub.results.records import Outcome, Strip
from facesub.scorers.ranking import Matches


@dataclass
class TaskResult:
    """`scores` runs beside `outcomes`. `skipped` gives the reason for each size that the fit fell short of."""

    outcomes: list[Outcome] = field(default_factory=list)
    scores: list[Array | None] = field(default_factory=list)
    skipped: list[tuple[Size, str]] = field(default_factory=list)
    fits: list[dict[str, Any]] = field(default_factory=list)
    strips: list[Strip] = field(default_factory=list)

    def packed(self) -> dict[str, Array]:
        """As plain arrays, for the cache."""
        words = {
            "outcomes": [
                (dict(o.cell), dict(o.condition), o.split, o.dimensions, o.per_subject, o.caveats)
                for o in self.outcomes
            ],
            "lengths": [len(outcome.matches.rank) for outcome in self.outcomes],
            "strips": [(strip.figure, strip.title, strip.captions) for strip in self.strips],
            "skipped": self.skipped,
            "fits": self.fits,
        }
        return {
            "words": packed_json(words),
            **(Matches.joined([outcome.matches for outcome in self.outcomes]).arrays() if self.outcomes else {}),
            **{f"scores{i}": scores for i, scores in enumerate(self.scores) if scores is not None},
            **{f"strip{i}": strip.pictures for i, strip in enumerate(self.strips)},
        }

    @classmethod
    def unpacked(cls, arrays: dict[str, Array]) -> "TaskResult":
        words = json.loads(arrays["words"].tobytes())
        result = cls(skipped=[(size, reason) for size, reason in words["skipped"]], fits=words["fits"])
        ends = np.cumsum([0, *words["lengths"]])
        for i, (cell, condition, split, dimensions, per_subject, caveats) in enumerate(words["outcomes"]):
            matches = Matches(*(arrays[f.name][ends[i] : ends[i + 1]] for f in fields(Matches)))
            result.outcomes.append(
                Outcome(Cell(cell), Condition(condition), split, dimensions, matches, per_subject, tuple(caveats))
            )
            result.scores.append(arrays.get(f"scores{i}"))
        result.strips = [
            Strip(figure, title, captions, arrays[f"strip{i}"])
            for i, (figure, title, captions) in enumerate(words["strips"])
        ]
        return result
