import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar as their_mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import facesub
from facesub.core.arrays import wilson
from facesub.reports.study import Study
from facesub.significance import tests
from facesub.significance.permutation import Draws, permuted_rates
from tests.support import BASE, SMALL, brute_force_ranks, run

NAMES = ["mcnemar_exact_one_sided", "mcnemar_exact", "mcnemar_midp", "mcnemar_chi2", "mcnemar_chi2_corrected"]
WIDE = SMALL | {"subjects": 30}


@pytest.mark.parametrize(
    ("b", "c", "expected"),
    [
        (121, 59, [2.21722e-6, 4.43445e-6, 3.26665e-6, 3.81514e-6, 5.45009e-6]),
        (6, 16, [0.026239, 0.052479, 0.034690, 0.033006, 0.055009]),
        (0, 0, [1, 1, 1, 1, 1]),
        (1, 1, [0.75, 1, 1, 1, 1]),
    ],
)
def test_mcnemar_reference_values(b, c, expected):
    assert [tests.mcnemar(name, np.array(b), np.array(c)) for name in NAMES] == pytest.approx(expected, rel=2e-5)


@given(st.integers(0, 3000), st.integers(1, 3000))
def test_mcnemar_equals_statsmodels(b, c):
    options = {
        "mcnemar_exact": (True, False),
        "mcnemar_chi2": (False, False),
        "mcnemar_chi2_corrected": (False, b != c),
    }
    for name, (exact, correction) in options.items():
        expected = their_mcnemar([[0, b], [c, 0]], exact, correction).pvalue
        assert tests.mcnemar(name, np.array(b), np.array(c)) == pytest.approx(expected, rel=1e-8, abs=1e-300)


def test_corrected_t_reference_value():
    t, p = tests.corrected_t(np.array([0.025, 0.0125, 0.03125, 0, 0.01875, 0.0375]), 160 / 240)
    assert (t, p) == pytest.approx((1.690309, 0.151761), abs=1e-6)


def test_splits_that_agree_by_chance_are_not_infinitely_significant():
    assert tests.corrected_t(np.array([1 / 160, 1 / 160]), 2 / 3, fallback_variance=2 / 160**2)[1] > 0.5


def test_durkalski_reference_value():
    sizes = np.array([3, 3, 3, 1, 3, 4, 3, 2, 2, 1, 3, 2, 3, 2, 2, 3, 3, 3, 2, 1, 2])
    differences = np.array([-2, -1, 0, 0, -1, 0, 0, 0, 1, 0, 0, 0, 0, 0, -2, 0, 0, -1, 0, 0, 0])
    assert tests.durkalski(differences, sizes) == pytest.approx((2.31507, 0.12813), abs=1e-5)
    assert tests.mcnemar("mcnemar_chi2", np.array(1), np.array(7)) == pytest.approx(stats.chi2.sf(4.5, 1))


@pytest.mark.parametrize("seed", range(3))
def test_holm_equals_statsmodels(seed):
    p = np.random.default_rng(seed).random(12).round(1) ** 4
    np.testing.assert_allclose(tests.holm(p), multipletests(p, method="holm")[1])


@pytest.mark.parametrize(("right", "probes"), [(0, 10), (81, 263), (160, 160)])
def test_wilson_equals_statsmodels(right, probes):
    expected = proportion_confint(right, probes, method="wilson")
    assert wilson(right / probes, probes, stats.norm.ppf(0.975)) == pytest.approx(expected, abs=1e-12)


def test_one_probe_per_subject_gets_mcnemar_with_holm():
    finished = run(dataset=WIDE, protocol={"kind": "first", "gallery_per_subject": 5}, method=["pca", "lda", "pixels"])
    found = facesub.compare(finished)
    hits = [finished.hits(outcome) for outcome in finished.outcomes]
    counts = [((hits[a] > hits[b]).sum(), (hits[a] < hits[b]).sum()) for a, b in [(0, 1), (0, 2), (1, 2)]]
    raw = [their_mcnemar([[0, b], [c, 0]]).pvalue for b, c in counts]
    assert [(c.test, c.only_a[0], c.only_b[0]) for c in found] == [("mcnemar_exact", *pair) for pair in counts]
    assert [c.p_adjusted for c in found] == pytest.approx(multipletests(raw, method="holm")[1])
    assert all(c.low < c.difference < c.high for c in found)
    study = Study.of(finished)
    assert study.interval(study.entries[0]) == pytest.approx(proportion_confint(hits[0].sum(), 30, method="wilson"))


def test_the_earlier_tests_remain_as_rows_that_decide_nothing():
    finished = run(dataset=WIDE, protocol={"gallery_per_subject": 4, "repeats": 5}, method=["pca", "lda"])
    (found,) = facesub.compare(finished)
    *by_split, clustered, corrected, deciding = found.rows()
    assert [(row["split"], row["test"], row["probes"]) for row in by_split] == [
        (split, "mcnemar_exact", 60) for split in range(5)
    ]
    assert [row["test"] for row in found.rows() if row["verdict"]] == ["subject_t"]
    assert (deciding["split"], deciding["only_a"], deciding["p"]) == ("all", None, found.p)

    d = -np.diff(np.reshape([row["rate"] for row in finished.rates()], (2, 5)), axis=0)[0]
    error = np.sqrt((1 / 5 + 60 / 120) * d.var(ddof=1))
    assert (corrected["test"], corrected["p"]) == (
        "corrected_t",
        pytest.approx(2 * stats.t.sf(abs(d.mean()) / error, 4)),
    )
    hits = np.reshape([finished.hits(outcome) for outcome in finished.outcomes], (2, 5, 30, 2)).mean(axis=(1, 3))
    shares = hits[0] - hits[1]
    expected = pytest.approx(stats.chi2.sf(shares.sum() ** 2 / (shares**2).sum(), 1))
    assert (clustered["test"], clustered["p"], found.p_subjects) == ("durkalski", expected, expected)


def test_a_one_sided_test_is_reported_but_never_decides():
    protocol = {"kind": "first", "gallery_per_subject": 5}
    finished = run(dataset=WIDE, protocol=protocol, method=["pca", "lda"], significance={"tests": NAMES[:1]})
    (found,) = facesub.compare(finished)
    one_sided, deciding = found.rows()
    assert (deciding["test"], deciding["p"]) == ("mcnemar_exact", pytest.approx(2 * one_sided["p"]))


@pytest.mark.parametrize("seed", range(8))
def test_each_permutation_trial_equals_ranking_its_own_matrix(seed):
    """With ties, distances that are not finite, uneven subjects, and subjects that have no probes."""
    rng = np.random.default_rng(seed)
    probes, gallery, rank = rng.integers(0, 9, 30), rng.permutation(np.r_[:12, rng.integers(0, 12, 20)]), 1 + seed % 3
    distances = rng.integers(0, 12, (30, 32)) / np.where(probes[:, None] == gallery, 4.0, 1)
    distances[rng.random(distances.shape) < 0.1] = np.inf
    draws = Draws(probes, gallery, 50, seed)
    for found, rows, columns in zip(draws.rates(distances, rank), draws.rows, draws.columns, strict=True):
        drawn = distances[np.ix_(rows, columns)]
        ranks = np.array(brute_force_ranks(drawn, gallery[columns], probes[rows]))
        assert found == np.mean((ranks <= rank) & np.isfinite(drawn[probes[rows, None] == gallery[columns]]))


def test_permutation_mean_is_the_average_over_all_choices():
    # Subject 0's probe is right with one of its two gallery images; subject 1's is always right.
    distances = np.array([[1.0, 5, 3], [9, 9, 2]])
    rates = permuted_rates([distances, distances], np.array([0, 1]), np.array([0, 0, 1]), 4000, 1, 0)
    assert set(rates[0]) == {0.5, 1}
    assert rates[0].mean() == pytest.approx(0.75, abs=0.02)
    assert np.array_equal(rates[0], rates[1])


def test_permute_command(cli):
    facesub.run(BASE | {"method": ["pca", "lda"]}, "out", report=False)
    text = cli("permute", "out", "--trials", 500).stdout
    assert all(words in text for words in ("500 draws", "A ahead", "synthetic"))
    facesub.run(BASE | {"dataset": SMALL | {"images_per_subject": 2}, "protocol": "first"}, "one", report=False)
    assert "nothing to permute" in cli("permute", "one", fails=True).stderr
