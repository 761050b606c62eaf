"""A verdict as a sentence that can be pasted into a paper."""

import math
from collections.abc import Sequence
from statistics import median

from facesub.core.errors import count
from facesub.reports.rates import percent
from facesub.results.entries import SPOILED_UNLIKE, TRAINED_UNLIKE, UNLIKE
from facesub.significance.comparison import Comparison

_WARNINGS = {
    UNLIKE: "The two sides have different galleries or splits.",
    TRAINED_UNLIKE: "The two sides were fitted on different training images.",
    SPOILED_UNLIKE: "The two sides' probes were spoiled with different settings or seeds.",
}


def p_value(p: float) -> str:
    if p == 0:
        return "below 1e-300"
    return f"{p:.3g}" if p >= 1e-4 else f"{p:.1e}"


def points(difference: float) -> str:
    """With its sign. Halves round away from zero, as rates do."""
    return f"{100 * difference + math.copysign(1e-9, difference):+.2f}".replace("-", "−")


def sentence(comparison: Comparison) -> str:
    """Who is ahead and by how much, with the interval and one p-value."""
    c = comparison.turned() if comparison.difference < 0 else comparison
    a, b = c.name(c.a), c.name(c.b)
    rank = f" at rank {c.rank}" if c.rank > 1 else ""
    adjusted = "adjusted " if c.p_adjusted != c.p else ""
    p = p_value(c.p_adjusted) if c.p_adjusted == 0 else f"= {p_value(c.p_adjusted)}"
    evidence = f"{100 * (1 - c.alpha):g}% interval {points(c.low)} to {points(c.high)}; {adjusted}p {p}"
    rates = f"{percent(c.rate_a)}% against {percent(c.rate_b)}%"
    lead = f"by {percent(c.difference)} points"
    if c.winner:
        parts = [f"{a} is significantly better than {b}{rank} {lead}: {rates} ({evidence})."]
    elif c.difference:
        among = " among so many pairs" if c.p < c.alpha else ""
        claim = f"{a} is ahead of {b}{rank} {lead}, which leaves it undecided{among}"
        parts = [f"{claim}: {rates} ({evidence}).", outlook([c])]
    else:
        parts = [f"{a} is undecided against {b}{rank}: {rates} ({evidence}).", outlook([c])]
    return " ".join(parts + warnings([c]))


def outlook(undecided: Sequence[Comparison]) -> str:
    """How large a difference the study could have seen, and what would let it see a smaller one."""
    remedy = _remedy(median(c.precision.from_splits if c.has_enough_subjects else 0 for c in undecided))
    visible = [least for c in undecided if (least := c.detectable) is not None]
    if not visible:
        subjects = count(undecided[0].precision.subjects, "subject")
        return f"With {subjects}, this study could not have been sure to see any difference; {remedy}."
    span = " to ".join(dict.fromkeys(f"{100 * least:.1f}" for least in (min(visible), max(visible))))
    more = " or more" if len(visible) < len(undecided) else ""
    return f"This study could have seen a difference of about {span} points{more}; {remedy}."


def _remedy(from_splits: float) -> str:
    if from_splits > 1 / 2:
        return "more splits would help most"
    if from_splits > 1 / 4:
        return "more subjects would help most, and more splits too"
    return "more subjects would help most"


def warnings(comparisons: Sequence[Comparison]) -> list[str]:
    """What else, besides the methods, may have made the difference."""
    return [text for remark, text in _WARNINGS.items() if any(remark in c.remarks for c in comparisons)]
