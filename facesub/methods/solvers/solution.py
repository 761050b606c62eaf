"""What an iterative solver returns."""

from dataclasses import dataclass

from facesub.core.arrays import Array


@dataclass(frozen=True)
class Solution:
    """A fitted matrix, the objective there, and whether the stopping rule was met within the limit.

    `curve` has the objective after some of the iterations, as (iteration, objective).
    """

    matrix: Array
    objective: float
    iterations: int
    converged: bool
    curve: tuple[tuple[int, float], ...] = ()
