"""InfoMax and FastICA, against known sources, picard and a plain loop."""

import numpy as np
import pytest
from picard import picard
from picard.densities import Tanh

from facesub.core import parallel
from facesub.methods.solvers import fastica, infomax

SOLVERS = {
    "infomax": infomax.solve,
    "fastica": lambda x, **limits: fastica.solve(x, np.random.default_rng(0), **limits),
    "schedule": lambda x: follow(x, [(0.001, 30), (0.0002, 10)])[-1],
}


def follow(x, schedule, checkpoint_every=100):
    rng = np.random.default_rng(0)
    return infomax.follow_schedule(x, rng, schedule=schedule, block=50, checkpoint_every=checkpoint_every)


def sphere(x):
    x = x - x.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(x)))
    return 2 * (vectors / np.sqrt(values)) @ vectors.T @ x


def mix(m, samples):
    rng = np.random.default_rng(m)
    sources = rng.laplace(size=(m, samples))
    return sphere(rng.standard_normal((m, m)) @ sources), sources


def largest_gradient(w, x):
    u = w @ x
    return np.abs(np.tanh(u / 2) @ u.T / x.shape[1] - np.eye(len(w))).max()


def picard_objective(x):
    density = Tanh({"alpha": 0.5})
    w = picard(x, density, ortho=False, extended=False, whiten=False, w_init=np.eye(len(x)))[1]
    return infomax.objective(w, x)


@pytest.fixture(scope="module")
def orl_inputs(orl_pixels):
    """The ICA input of each architecture, from six images of every subject."""
    x = orl_pixels.reshape(40, 10, -1)[:, :6].reshape(240, -1).astype(float)
    coefficients, _, axes = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    return {1: axes, 2: coefficients.T}


@pytest.mark.parametrize("name", SOLVERS)
def test_known_sources_are_unmixed(name):
    x, sources = mix(6, 4000)
    solution = SOLVERS[name](x)
    correlation = np.abs(np.corrcoef(solution.matrix @ x, sources)[:6, 6:])
    assert solution.converged
    assert solution.matrix.dtype == np.float64
    assert correlation.max(axis=0).min() > 0.99


@pytest.mark.parametrize("name", SOLVERS)
def test_one_component(name):
    solution = SOLVERS[name](mix(1, 500)[0])
    assert solution.converged
    assert solution.matrix.shape == (1, 1)


@pytest.mark.parametrize("name", SOLVERS)
def test_bits_do_not_depend_on_cores(name, monkeypatch):
    x, _ = mix(40, 7000)
    monkeypatch.setattr(parallel, "CORES", 4)
    several = SOLVERS[name](x)
    monkeypatch.setattr(parallel, "CORES", 1)
    one = SOLVERS[name](x)
    assert np.array_equal(one.matrix, several.matrix)
    assert one.objective == several.objective


@pytest.mark.parametrize("name", ["infomax", "fastica"])
def test_running_out_of_iterations_is_reported(name):
    solution = SOLVERS[name](mix(10, 1000)[0], max_iterations=2)
    assert (solution.iterations, solution.converged) == (2, False)


def test_objective_is_the_definition_and_does_not_overflow():
    w, x = np.array([[2.0, 1.0], [0.0, 3.0]]), np.array([[1.0, -2.0, 0.5], [0.0, 1.0, -1.0]])
    expected = 2 * np.log(2 * np.cosh(w @ x / 2)).sum() / 3 - np.log(6)
    assert infomax.objective(w, x) == pytest.approx(expected)
    assert infomax.objective(np.eye(1), np.array([[-5000.0]])) == 5000


def test_infomax_reaches_picards_objective():
    x, _ = mix(20, 2000)
    assert infomax.solve(x).objective == pytest.approx(picard_objective(x), rel=1e-7)


@pytest.mark.parametrize("architecture", [1, 2])
@pytest.mark.parametrize("m", [4, 10, 16])
def test_both_solvers_converge_on_orl(orl_inputs, architecture, m):
    x = sphere(orl_inputs[architecture][:m])
    solution = infomax.solve(x)
    assert solution.converged
    assert solution.objective <= picard_objective(x) * 1.0002
    assert SOLVERS["fastica"](x).converged


def test_a_tolerance_beyond_float32_is_met():
    x, _ = mix(8, 1000)
    solution = infomax.solve(x, tolerance=1e-7)
    assert solution.converged
    assert largest_gradient(solution.matrix, x) < 1.01e-7


def test_an_unreachable_tolerance_ends_early():
    solution = infomax.solve(mix(4, 500)[0], tolerance=0)
    assert not solution.converged
    assert solution.iterations < 200


def test_one_sample_more_than_components():
    x = sphere(np.random.default_rng(0).standard_normal((29, 30)))
    solution = infomax.solve(x)
    assert solution.converged
    assert largest_gradient(solution.matrix, x) < 2 * infomax.TOLERANCE


def test_fastica_is_orthogonal():
    w = SOLVERS["fastica"](mix(12, 1000)[0]).matrix
    np.testing.assert_allclose(w @ w.T, np.eye(12), atol=1e-13)


@pytest.mark.parametrize("m", [5, 60])
def test_schedule_equals_a_plain_loop(m):
    x, _ = mix(m, 520)
    shuffled = x[:, np.random.default_rng(0).permutation(520)]
    w, expected = np.eye(m), []
    for rate in [0.001] * 3 + [0.0005] * 2:
        for start in range(0, 520, 50):
            u = w @ shuffled[:, start : start + 50]
            w = w + rate * (u.shape[1] * np.eye(m) - np.tanh(u / 2) @ u.T) @ w
        expected.append(w)
    checkpoints = follow(x, [(0.001, 3), (0.0005, 2)], checkpoint_every=2)
    assert [checkpoint.iterations for checkpoint in checkpoints] == [2, 4, 5]
    for checkpoint in checkpoints:
        np.testing.assert_allclose(checkpoint.matrix, expected[checkpoint.iterations - 1], atol=1e-5)
        assert checkpoint.objective == pytest.approx(infomax.objective(checkpoint.matrix, x))


def test_a_schedule_that_barely_moves_has_not_converged():
    assert not follow(mix(6, 1000)[0], [(1e-7, 1)])[-1].converged


@pytest.mark.filterwarnings("error")
def test_a_schedule_that_blows_up_raises():
    with pytest.raises(FloatingPointError, match=r"learning rate of 0\.5"):
        follow(mix(6, 1000)[0], [(0.5, 10)])
