"""Every iterative solver reports how its objective fell."""

import numpy as np
import pytest

from facesub.methods.solvers import fastica, infomax, multiplicative, nmf
from facesub.methods.solvers.solution import is_milestone, thinned
from tests.test_solvers_ica import follow, mix
from tests.test_solvers_nmf import counts

SOLVERS = {
    "infomax": lambda rng, n: infomax.solve(mix(12, 300)[0], max_iterations=n),
    "fastica": lambda rng, n: fastica.solve(mix(12, 1000)[0], rng, max_iterations=n),
    "schedule": lambda rng, n: follow(mix(6, 200)[0], [(0.001, n)], checkpoint_every=1)[-1],
    "newton": lambda rng, n: nmf.factorise(counts(30, 60), 10, rng, max_iterations=n, tolerance=0),
    "multiplicative": lambda rng, n: multiplicative.factorise(counts(30, 60), 10, rng, n),
}


@pytest.mark.parametrize("name", SOLVERS)
def test_a_curve_holds_what_shorter_runs_reach(name):
    solution = SOLVERS[name](np.random.default_rng(0), 300)
    iterations, objectives = zip(*solution.curve, strict=True)
    assert 4 < len(solution.curve) <= 60
    assert list(iterations) == sorted(set(iterations))
    assert solution.curve[-1] == (solution.iterations, solution.objective)
    assert objectives[-1] < objectives[0]
    shorter = SOLVERS[name](np.random.default_rng(0), iterations[2])
    assert shorter.objective == pytest.approx(objectives[2], rel=1e-4)


def test_thinning_keeps_both_ends():
    points = [(i, 1 / (1 + i)) for i in range(3000)]
    assert thinned(points[:60]) == tuple(points[:60])
    assert 40 < len(thinned(points)) <= 60
    assert (thinned(points)[0], thinned(points)[-1]) == (points[0], points[-1])


def test_milestones():
    assert list(filter(is_milestone, range(50))) == [0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48]
