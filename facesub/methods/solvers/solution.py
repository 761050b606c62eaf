"""What an iterative solver returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facesub.core.arrays import Array

Curve = tuple[tuple[int, float], ...]

_POINTS = 60


@dataclass(frozen=True)
class Solution:
    """A fitted matrix, the objective there, and whether the stopping rule was met within the limit.

    `curve` has the objective after some of the iterations, as (iteration, objective).
    """

    matrix: Array
    objective: float
    iterations: int
    converged: bool
    curve: Curve = ()


def thinned(points: Sequence[tuple[int, float]]) -> Curve:
    """At most 60 of the points, with the first and the last. Most are early ones, where a curve bends."""
    if len(points) <= _POINTS:
        return tuple(points)
    places = np.unique(np.geomspace(1, len(points), _POINTS).round().astype(int))
    return tuple(points[place - 1] for place in places)


def is_milestone(iteration: int) -> bool:
    """True for 0, 1, 2, 3, 4, 6, 8, 12, 16, 24...: when to measure an objective that the solver has no use for."""
    trailing_bits = max(iteration.bit_length() - 2, 0)
    return iteration % (1 << trailing_bits) == 0
