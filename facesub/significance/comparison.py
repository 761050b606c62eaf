"""The result of testing one entry against another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from scipy import special

from facesub.core.arrays import Array
from facesub.results.entries import UNLIKE, Entry

SUBJECT_T = "subject_t"
DURKALSKI = "durkalski"
CORRECTED_T = "corrected_t"
POWER = 0.8


@dataclass(frozen=True)
class Precision:
    """How well a difference was measured: its standard error and degrees of freedom, on so many images.

    `from_splits` is the share of its variance that more splits would remove.
    """

    error: float
    freedom: float
    subjects: int
    images: int
    from_splits: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """A against B on their shared probes. Arrays run over `splits`.

    `test` gives the verdict, with `p` and Holm's `p_adjusted`, which held it to the level `alpha / held_to`.
    `low` and `high` bound rate_a − rate_b, unadjusted. `mcnemar` has each split's raw and adjusted p-values
    by test, and `others` those of the tests over all splits that decide nothing. `remarks` say how the two
    sides differ in what they were run on.
    """

    a: Entry
    b: Entry
    rank: int
    splits: list[int]
    probes: Array
    only_a: Array
    only_b: Array
    mcnemar: dict[str, tuple[Array, Array]]
    others: dict[str, tuple[float, float]]
    test: str
    p: float
    p_adjusted: float
    rate_a: float
    rate_b: float
    low: float
    high: float
    precision: Precision
    remarks: tuple[str, ...]
    alpha: float
    held_to: int

    @property
    def difference(self) -> float:
        return round(self.rate_a - self.rate_b, 12)

    @property
    def winner(self) -> Entry | None:
        if self.p_adjusted >= self.alpha or self.difference == 0:
            return None
        return self.a if self.difference > 0 else self.b

    @property
    def same_design(self) -> bool:
        """Whether the two have all their splits, galleries and probes in common."""
        return UNLIKE not in self.remarks

    @property
    def p_subjects(self) -> float | None:
        """Over repeated splits, Durkalski's adjusted p-value on each subject's mean difference."""
        return self.others[DURKALSKI][1] if len(self.splits) > 1 else None

    @property
    def _subjects_needed(self) -> int:
        """So many must differ, all one way, for any test to reach the level."""
        return math.floor(2 - math.log2(self.alpha / self.held_to))

    @property
    def has_enough_subjects(self) -> bool:
        return self.precision.subjects >= self._subjects_needed

    @property
    def detectable(self) -> float | None:
        """The true difference that such a study would decide four times in five; None if there is none."""
        level, precision = self.alpha / self.held_to, self.precision
        errors = special.stdtrit(precision.freedom, [1 - level / 2, POWER]).sum()
        difference = max(float(errors) * precision.error, self._subjects_needed / precision.images)
        return difference if difference <= 1 and self.has_enough_subjects else None

    def turned(self) -> "Comparison":
        """B against A."""
        sides = replace(self, a=self.b, b=self.a, only_a=self.only_b, only_b=self.only_a)
        return replace(sides, rate_a=self.rate_b, rate_b=self.rate_a, low=-self.high, high=-self.low)

    def name(self, side: Entry) -> str:
        """The side's name, with its condition if the other's differs."""
        among = (self.a.condition, self.b.condition)
        return side.name if among[0] == among[1] else f"{side.name} with {side.condition.title(among)}"

    @property
    def verdict(self) -> str:
        if self.winner is None:
            return "undecided"
        return "a" if self.winner is self.a else "b"

    def rows(self) -> Iterator[dict[str, Any]]:
        """Its rows of significance.csv. One has the verdict. Counts are never added up over splits."""
        condition = self.a.condition
        blank = {
            "a": self.name(self.a),
            "b": self.name(self.b),
            "probe_set": condition.probe_set,
            **dict.fromkeys(("split", "test", "only_a", "only_b", "p", "p_adjusted")),
            "subjects": condition.subjects,
            "gallery_per_subject": condition.gallery_per_subject,
            "rank": self.rank,
            **dict.fromkeys(("probes", "p_subjects", "difference", "low", "high", "verdict")),
            "notes": "; ".join(dict.fromkeys([*self.a.caveats, *self.b.caveats, *self.remarks])),
        }
        decision = {
            "p_subjects": self.p_subjects,
            "difference": self.difference,
            "low": self.low,
            "high": self.high,
            "verdict": self.verdict,
        }

        def row(counts: dict[str, Any], test: str, p: float, adjusted: float) -> dict[str, Any]:
            found = blank | counts | {"test": test, "p": p, "p_adjusted": adjusted}
            return found | decision if test == self.test else found

        columns = (self.splits, self.only_a.tolist(), self.only_b.tolist(), self.probes.tolist())
        by_split = [
            {"split": split, "only_a": only_a, "only_b": only_b, "probes": probes}
            for split, only_a, only_b, probes in zip(*columns, strict=True)
        ]
        for test, (raw, adjusted) in self.mcnemar.items():
            for counts, p, p_adjusted in zip(by_split, raw.tolist(), adjusted.tolist(), strict=True):
                yield row(counts, test, p, p_adjusted)
        whole = by_split[0] if len(by_split) == 1 else {"split": "all"}
        for test, (p, p_adjusted) in self.others.items():
            yield row(whole, test, p, p_adjusted)
        if self.test not in self.mcnemar:
            yield row(whole, self.test, self.p, self.p_adjusted)
