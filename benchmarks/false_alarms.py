"""How often the verdict tells two equally good methods apart, in each design.

Each study draws fresh subjects and images. The two methods are nearest-neighbour matchers on two noisy
views of the subjects, equally good by symmetry. Three worlds make it ever harder for a test:

- alike: the views differ in their noise alone;
- suited: some subjects are noisier in one view and some in the other;
- unrelated: the views also disagree entirely on who resembles whom.
"""

from dataclasses import dataclass, replace

import numpy as np
from tabulate import tabulate

from facesub.core.parallel import one_blas_thread
from facesub.protocols.base import PROBES, Split
from facesub.results.coordinates import Cell, Condition
from facesub.results.entries import entries_of
from facesub.results.records import Data, Outcome, Run
from facesub.results.settings import Significance
from facesub.scorers.distances import Euclidean
from facesub.scorers.search import search
from facesub.significance.testing import compare_pairs
from facesub.significance.tests import mcnemar

# Subjects, images of each, gallery images of each, splits
DESIGNS = {
    "one probe per subject": (200, 2, 1, 1),
    "clustered probes": (75, 7, 1, 1),
    "repeated splits": (40, 10, 6, 6),
}
MORE_DESIGNS = {"30 repeated splits": (40, 10, 6, 30), "repeated splits, 2 in the gallery": (40, 10, 2, 10)}
WORLDS = ("alike", "suited", "unrelated")
FEATURES = 8


@dataclass(frozen=True)
class Result:
    claims: float
    covered: float
    naive_claims: float
    first_test_claims: float


def study(design, world, rng, handicap):
    subjects, shots, enrolled, repeats = design
    labels = np.repeat(np.arange(subjects), shots)
    noise = (
        0.55
        * np.exp(rng.normal(0, 0 if world == "alike" else 0.4, (2, subjects, 1, 1)))
        * np.reshape([1, handicap], (2, 1, 1, 1))
    )
    people = rng.normal(size=(2 if world == "unrelated" else 1, subjects, 1, FEATURES))
    views = people + noise * rng.normal(size=(2, subjects, shots, FEATURES))
    splits, outcomes = [], []
    for number in range(repeats):
        order = rng.permuted(np.arange(len(labels)).reshape(subjects, shots), axis=1)
        gallery, probes = order[:, :enrolled].ravel(), order[:, enrolled:].ravel()
        splits.append(Split(number, subjects, enrolled, gallery, gallery, {PROBES: probes}))
        for name, x in zip("ab", views.reshape(2, len(labels), FEATURES), strict=True):
            ((matches, _),) = search(Euclidean, x[gallery], labels[gallery], x[probes], labels[probes], [FEATURES])
            matches = replace(matches, rival=gallery[matches.rival])
            cell = Cell({"method": name, "dimensions": FEATURES, "metric": "l2"})
            condition = Condition({"probe_set": PROBES, "subjects": subjects, "gallery_per_subject": enrolled})
            outcomes.append(Outcome(cell, condition, number, FEATURES, matches))
    data = Data("simulated features", "", "", True, [], [], [str(s) for s in range(subjects)], labels)
    a, b = entries_of(Run("simulation", {}, data, splits, outcomes, {}, [], [], False, {}))
    return compare_pairs([(a, b)], Significance())[0]


@one_blas_thread()
def simulate(name, studies, world="suited", handicap=1):
    """`handicap` multiplies the second method's noise."""
    rng = np.random.default_rng(0)
    found = [study((DESIGNS | MORE_DESIGNS)[name], world, rng, handicap) for _ in range(studies)]
    return Result(
        np.mean([c.winner is not None for c in found]),
        np.mean([c.low <= 0 <= c.high for c in found]),
        np.mean([mcnemar("mcnemar_exact", c.only_a.sum(), c.only_b.sum()) < 0.05 for c in found]),
        np.mean([c.p < 0.05 for c in found]),
    )


if __name__ == "__main__":
    results = {(name, world): simulate(name, 2000, world) for name in DESIGNS | MORE_DESIGNS for world in WORLDS}
    rows = [
        [
            *key,
            100 * r.claims,
            100 * r.covered,
            100 * r.naive_claims,
            100 * r.first_test_claims if "repeated" in key[0] else None,
        ]
        for key, r in results.items()
    ]
    header = [
        "Design",
        "World",
        "False verdicts (%)",
        "Interval covers 0 (%)",
        "McNemar on all decisions (%)",
        "Corrected t alone (%)",
    ]
    print(tabulate(rows, header, "github", floatfmt=".1f"))
