"""Errors by subject, and who is taken for whom."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from facesub.core.arrays import Array
from facesub.reports.study import Study, identify
from facesub.results.entries import Entry
from facesub.scorers.ranking import Matches

NOBODY = -1


@dataclass(frozen=True, eq=False)
class Answers:
    """An entry's rank-1 answers, split after split. Subjects are positions in the data's `subjects`.

    `rivals` is the subject that came nearest besides the probe's own, or `NOBODY` where nothing was matched.
    """

    images: Array
    subjects: Array
    hits: Array
    ranks: Array
    rivals: Array

    @classmethod
    def of(cls, entry: Entry) -> "Answers":
        run = entry.run
        images = np.concatenate([run.probes(outcome) for outcome in entry.outcomes])
        hits = np.concatenate([run.hits(outcome) for outcome in entry.outcomes])
        matches = Matches.joined([outcome.matches[: len(run.probes(outcome))] for outcome in entry.outcomes])
        rivals = np.where(matches.rival < 0, NOBODY, run.data.labels[matches.rival])
        return cls(images, run.data.labels[images], hits, matches.rank, rivals)

    @cached_property
    def probes(self) -> Counter[int]:
        return Counter(self.subjects.tolist())

    @cached_property
    def errors(self) -> Counter[int]:
        return Counter(self.subjects[~self.hits].tolist())

    @cached_property
    def worst_ranks(self) -> dict[int, int]:
        order = np.argsort(self.ranks)
        return dict(zip(self.subjects[order].tolist(), self.ranks[order].tolist(), strict=True))

    @cached_property
    def confusions(self) -> list[tuple[int, int, int]]:
        """A subject, whom it was taken for, and how often: the most frequent first, then in the data's order."""
        wrong = ~self.hits & (self.rivals != NOBODY)
        pairs = Counter(zip(self.subjects[wrong].tolist(), self.rivals[wrong].tolist(), strict=True))
        return sorted(((*pair, times) for pair, times in pairs.items()), key=lambda found: (-found[2], found))

    @cached_property
    def taken_for(self) -> dict[int, tuple[int, int]]:
        """For each subject that was mistaken: whom it was most often taken for, and how often."""
        return {subject: (rival, times) for subject, rival, times in reversed(self.confusions)}


def subject_rows(study: Study) -> Iterator[dict[str, Any]]:
    """The rows of subjects.csv."""
    for entry in study.entries:
        answers, names = Answers.of(entry), entry.run.data.subjects
        place, notes = identify(entry), "; ".join(entry.caveats)
        for subject, probes in sorted(answers.probes.items()):
            errors = answers.errors[subject]
            rival, times = answers.taken_for.get(subject, (NOBODY, 0))
            yield place | {
                "subject": names[subject],
                "probes": probes,
                "errors": errors,
                "rate": (probes - errors) / probes,
                "taken_for": "" if rival == NOBODY else names[rival],
                "taken_for_count": times,
                "notes": notes,
            }
