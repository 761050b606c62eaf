"""What a task found, and its form in the cache."""

import json
from dataclasses import dataclass, field
from typing import Any

from facesub.core.arrays import Array
from facesub.core.formats import packed_json
from facesub.results.packing import packed_outcomes, unpacked_outcomes
from facesub.results.records import Outcome, Strip


@dataclass
class TaskResult:
    """`scores` runs beside `outcomes`. `skipped` has (method, dimensions, reason) for cells out of reach."""

    outcomes: list[Outcome] = field(default_factory=list)
    scores: list[Array | None] = field(default_factory=list)
    skipped: list[tuple[str, int | str, str]] = field(default_factory=list)
    fits: list[dict[str, Any]] = field(default_factory=list)
    strips: list[Strip] = field(default_factory=list)

    def packed(self) -> dict[str, Array]:
        words, arrays = packed_outcomes(self.outcomes)
        words |= {"skipped": self.skipped, "fits": self.fits}
        words["strips"] = [(strip.figure, strip.title, strip.captions) for strip in self.strips]
        arrays |= {f"scores{i}": scores for i, scores in enumerate(self.scores) if scores is not None}
        arrays |= {f"strip{i}": strip.pictures for i, strip in enumerate(self.strips)}
        return arrays | {"words": packed_json(words)}

    @classmethod
    def unpacked(cls, arrays: dict[str, Array]) -> "TaskResult":
        words = json.loads(arrays["words"].tobytes())
        outcomes = unpacked_outcomes(words, arrays)
        scores = [arrays.get(f"scores{i}") for i in range(len(outcomes))]
        strips = [
            Strip(figure, title, captions, arrays[f"strip{i}"])
            for i, (figure, title, captions) in enumerate(words["strips"])
        ]
        return cls(outcomes, scores, words["skipped"], [fit | {"reused": True} for fit in words["fits"]], strips)
