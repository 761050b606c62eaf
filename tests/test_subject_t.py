"""The subject-level test, its intervals, and the sentences made of it."""

import time
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import facesub
from benchmarks.false_alarms import simulate
from facesub.reports.sentences import sentence
from facesub.reports.standings import standings
from facesub.reports.study import Study
from facesub.results.entries import entries_of
from facesub.significance.decisions import Decisions, Probes
from facesub.significance.intervals import rates_with_intervals
from facesub.significance.subject_t import Estimate, Tally
from tests.outcomes import random_run, written
from tests.support import BASE, SMALL

WORKED = {"a": ["++ ++ +x ++", "++ +x ++ +1"], "b": ["2+ 1x +2 x2", "++ +x +2 +1"]}


def test_the_worked_case():
    a, b = entries_of(written(**WORKED))
    tally = Tally.of(Decisions(dict.fromkeys([a, b], Probes.of(a)), rank=1))
    found = Estimate.of(tally.differences(np.array([0]), np.array([1])))
    parts = np.ravel([found.mean, found.own, found.jackknife, found.pair, found.splits])
    assert parts == pytest.approx([0.375, 0.0052083, 0.0768229, 0.0188802, 0.03125], abs=5e-8)
    assert (found.mean / found.error, found.freedom) == pytest.approx((1.255644, 3.79606), abs=5e-6)
    (c,) = facesub.compare(a.run)
    assert (c.test, c.winner, c.p) == ("subject_t", None, pytest.approx(0.280976, abs=5e-7))
    assert (c.low, c.high) == pytest.approx((stats.t.interval(0.95, 3.79606, 0.375, 0.375 / 1.255644)[0], 1), abs=1e-5)


def by_definition(finished, rank):
    """D, its standard error and its degrees of freedom, with dense matrices and a loop over the decisions."""
    splits, enrolled = len(finished.splits), len(finished.data.subjects)
    subjects = finished.data.labels[finished.probes(finished.outcomes[0])]
    r, m = np.zeros((splits, enrolled)), np.bincount(subjects, minlength=enrolled) / len(subjects)
    rivals = np.zeros((enrolled, enrolled))
    for outcome in finished.outcomes:
        sign = 1 if outcome.cell.method == "a" else -1
        for subject, place, rival in zip(subjects, outcome.matches.rank, outcome.matches.rival, strict=True):
            r[outcome.split, subject] += sign * (place <= rank) / len(subjects)
            rivals[subject, rival] -= sign * rank * (place == rank + 1) / len(subjects) / splits
    by_split, effective = r.sum(axis=1), 1 / (m @ m)
    f, own, c = effective / (effective - 1), r.mean(axis=0) - by_split.mean() * m, rivals.sum(axis=0)
    pairs = (rivals + rivals.T)[np.triu_indices(enrolled, 1)]
    of_subjects = max(f * np.sum((own + c - c.mean()) ** 2) - len(pairs) * pairs.var(), f * own @ own)
    of_splits = 0
    if splits > 1:
        e = r - np.outer(by_split, m)
        of_splits = max(0, (by_split.var(ddof=1) - f * e.var(axis=0, ddof=1).sum()) / splits)
    total = of_subjects + of_splits
    return (
        by_split.mean(),
        total**0.5,
        total**2 / (of_subjects**2 / (effective - 1) + of_splits**2 / max(splits - 1, 1)),
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_design_and_rank_equals_the_definition(seed):
    rng = np.random.default_rng(seed)
    rank, unprobed = 1 + seed % 2, 7 * (seed % 3)
    finished = random_run(rng, rng.integers(4, 12, 30), 30 + unprobed, splits=1 + seed % 4, shares=(0.5, 0.45))
    (c,) = facesub.compare(finished, rank=rank)
    mean, error, freedom = by_definition(finished, rank)
    assert (c.difference, c.p) == pytest.approx((mean, 2 * stats.t.sf(abs(mean) / error, freedom)))
    assert (c.low, c.high) == pytest.approx(stats.t.interval(0.95, freedom, mean, error))


def test_without_near_misses_one_split_is_the_paired_t_test_on_subjects():
    hits = np.random.default_rng(0).random((2, 25, 4)) < [[[0.8]], [[0.6]]]
    words = [[" ".join(map("".join, side))] for side in np.where(hits, "+", "x")]
    (c,) = facesub.compare(written(a=words[0], b=words[1]))
    assert c.p == pytest.approx(stats.ttest_rel(*hits.mean(axis=2)).pvalue)


@pytest.mark.parametrize(("subjects", "decided"), [(1, False), (5, False), (6, True)])
def test_a_verdict_needs_six_subjects_however_large_the_difference(subjects, decided):
    (c,) = facesub.compare(written(a=["++++ " * subjects] * 3, b=["+xxx " * subjects] * 3))
    assert (c.p, c.winner is c.a, c.low > 0) == (0.5 ** (subjects - 1), decided, decided)
    assert c.low < 0.75 < c.high
    assert ("could not have been sure to see any difference; more subjects" in sentence(c)) != decided


def test_too_few_subjects_for_so_many_pairs_are_not_mended_by_splits():
    rivals = dict.fromkeys("cdefgh", ("++++ " * 7, "++++ " * 7))
    study = Study.of(written(a=["++++ " * 7] * 2, b=["++++ " * 7, "+xxx " * 7], **rivals))
    c = study.comparisons[0]
    assert c.precision.from_splits > 0.5
    assert sentence(c).endswith("could not have been sure to see any difference; more subjects would help most.")
    assert "shares the highest rate" in standings(study.comparisons)[0].sentences[0]


def test_agreement_on_every_probe_is_undecided_and_not_equal():
    (c,) = facesub.compare(written(a=["++ +x " * 20] * 2, b=["++ +x " * 20] * 2))
    assert (c.p, c.low, c.high) == pytest.approx((1, -3 / 80, 3 / 80), abs=1e-4)
    assert sentence(c).startswith("a (9, l2) is undecided against b (9, l2): 75.00% against 75.00%")
    assert sentence(c).endswith("could have seen a difference of about 7.5 points; more subjects would help most.")


def test_a_win_is_one_sentence_with_the_winner_first():
    (c,) = facesub.compare(written(a=["+x xx ++ " * 10], b=["++ +x ++ " * 10]))
    test = stats.ttest_1samp([0.5, 0.5, 0] * 10, 0)
    low, high = 100 * np.array(test.confidence_interval())
    assert sentence(c) == (
        "b (9, l2) is significantly better than a (9, l2) by 33.33 points: 83.33% against 50.00% "
        f"(95% interval {low:+.2f} to {high:+.2f}; p = {2**-19:.1e})."  # the sign test on 20 subjects
    )


def test_the_remedy_follows_the_larger_variance():
    steady, lucky = "++ +x " * 10, ["++ ++ " * 10, "+x xx " * 10, "++ ++ " * 10]
    (by_split,) = facesub.compare(written(a=lucky, b=[steady] * 3))
    (by_subject,) = facesub.compare(written(a=["++ xx ++ " * 7] * 3, b=["xx ++ +x " * 7] * 3))
    assert sentence(by_split).endswith("more splits would help most.")
    assert sentence(by_subject).endswith("more subjects would help most.")


def test_a_difference_of_the_detectable_size_is_found_about_four_times_in_five():
    rng = np.random.default_rng(0)
    sizes = [facesub.compare(random_run(rng, [4] * 60, 60, 1, (0.5, 0.5)))[0].detectable for _ in range(20)]
    shares = 0.5 + np.mean(sizes) * np.array([0.5, -0.5])
    found = [facesub.compare(random_run(rng, [4] * 60, 60, 1, shares))[0].winner is not None for _ in range(200)]
    assert 0.7 < np.mean(found) < 0.9


def test_a_standing_has_the_leader_first_in_every_pair():
    splits = {"poor": "xx +x " * 15, "best": "++ ++ " * 15, "near": "++ ++ " * 14 + "+x ++", "bad": "xx xx " * 15}
    (found,) = standings(facesub.compare(written(**{name: [split] for name, split in splits.items()})))
    assert found.leader.method == "best"
    assert [(c.a.method, c.b.method, c.winner) for c in found.undecided] == [("best", "near", None)]
    assert [(c.b.method, c.difference, c.only_a[0]) for c in found.beaten] == [("poor", 0.75, 45), ("bad", 1, 60)]
    assert all(c.low <= c.difference <= c.high and c.winner is found.leader for c in found.beaten)
    assert found.sentences[:3] == [
        "best (9, l2) has the highest rate, 100.00%.",
        "It is significantly better than poor (9, l2), bad (9, l2).",
        "It is undecided against near (9, l2).",
    ]


def test_a_rates_interval_is_near_the_t_interval_and_never_a_point():
    hits = np.random.default_rng(0).random((300, 6)) < np.linspace(0, 1, 300)[:, None]
    study = Study.of(written(a=[" ".join(map("".join, np.where(hits, "+", "x")))], b=["++++++ " * 300]))
    expected = stats.ttest_1samp(hits.mean(axis=1), 0).confidence_interval()
    assert study.interval(study.entries[0]) == pytest.approx(expected, abs=5e-4)
    low, high = study.interval(study.entries[1])
    one_probe_each, all_independent = (n / (n + stats.t.ppf(0.975, 299) ** 2) for n in (300, 1800))
    assert one_probe_each < low < all_independent
    assert high == 1


@pytest.mark.parametrize("subjects", [6, 12, 40])
def test_a_perfect_rate_has_the_highest_bounds_and_zero_the_lowest(subjects):
    """One subject after another gets one probe wrong, or at the other end one right."""
    for usual, odd, direction in (("++++++++", "+++++++x", -1), ("xxxxxxxx", "xxxxxxx+", 1)):
        splits = {f"m{n}": [" ".join([odd] * n + [usual] * (subjects - n))] for n in range(subjects // 2)}
        entries = entries_of(written(**splits))
        bounds = rates_with_intervals(entries, Probes.of(entries[0]), 1, 0.05)[:, 1:]
        assert (direction * (bounds[1:] - bounds[0]) > -1e-12).all()


def test_a_hundred_thousand_subjects_take_little_time_and_memory():
    finished = random_run(np.random.default_rng(0), np.full(100_000, 2), 100_000, splits=2)
    tracemalloc.start()
    started = time.process_time()
    (c,) = Study.of(finished).comparisons
    seconds, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert c.low < 0.2 < c.high
    assert (seconds < 10, peak < 200e6) == (True, True)


def test_the_stored_rivals_are_those_whose_removal_makes_a_hit():
    config = BASE | {"dataset": SMALL | {"subjects": 12}, "protocol": {"kind": "first", "gallery_per_subject": 2}}
    finished = facesub.run(config | {"dimensions": 3})
    (entry,), (outcome,), labels = entries_of(finished), finished.outcomes, finished.data.labels
    probes, gallery = labels[finished.probes(outcome)], labels[finished.columns(outcome)]
    gains = []
    for subject in range(12):
        nearest = gallery[np.where(gallery == subject, np.inf, finished.scores[0]).argmin(axis=1)]
        gains.append(np.mean((nearest == probes) & ~finished.hits(outcome)))
    assert sum(gains) > 0
    assert -Tally.of(Decisions({entry: Probes.of(entry)}, rank=1)).rivals[0] == pytest.approx(gains)


@pytest.mark.parametrize(
    ("design", "world"),
    [
        ("One probe each, 200 subjects", "suited"),
        ("10 subjects", "suited"),
        ("Unequal numbers, 15 subjects", "unrelated"),
    ],
)
def test_equally_good_methods_are_rarely_told_apart(design, world):
    """With 300 studies, a true rate of 5% stays under 8% in 99 cases of 100."""
    result = simulate(design, world, 300)
    assert result.false_verdicts <= 0.08
    assert min(result.covers_zero, result.covers_lead, result.covers_rate) >= 0.91


def test_the_simulation_can_see_a_bad_test_and_a_real_difference():
    result = simulate("6 splits", "alike", 40)
    assert (result.pooled > 0.15, result.power > 0.9) == (True, True)


def test_regularised_lda_beats_fisherfaces_on_orl(orl):
    textbook = {"kind": "lda", "label": "fisherfaces", "shrinkage": 0, "pca_dimensions": "n-c", "scaling": "unit"}
    (c,) = facesub.compare(facesub.run({"dataset": orl, "method": ["lda", textbook], "dimensions": 9, "metric": "l2"}))
    assert (c.winner.method, c.p < 0.001) == ("lda", True)


def test_one_gallery_image_on_yale_b_gives_a_useful_interval(real):
    dataset = {"kind": "array", "root": str(real("cai/YaleB_32x32.mat"))}
    protocol = {"gallery_per_subject": 1, "repeats": 10}
    study = Study.of(facesub.run(BASE | {"dataset": dataset, "protocol": protocol, "preprocess": "equalize"}))
    low, high = study.interval(study.entries[0])
    assert low < study.entries[0].rate() < high < low + 0.16
