"""How often the verdict is false, how often an interval holds the truth, and how often a real difference is found.

    python -m benchmarks.false_alarms [--studies N] [--seed N] [--by-world]

Each study draws its own subjects, images and splits, and runs three nearest-neighbour matchers. A and B are
equally good by symmetry, and C is a worse B. The true rates are the means over all of a row's studies.

Simulated faces are noisy views of random points, in four worlds:

- alike: A and B differ in their noise alone;
- suited: some subjects also suit A, and some B;
- unrelated: A and B also disagree entirely on who resembles whom;
- unstable: like `suited`, and each fit comes out better or worse, as with a solver's seed. One
  split cannot show that, so this world is for repeated splits.

On real faces, A sees one half of each face and B the other. A coin decides for each subject who gets the left
half, so neither is better. C sees B's half without its top third. These rows need FACESUB_DATA.
"""

import argparse
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from tabulate import tabulate

from facesub.core.parallel import one_blas_thread
from facesub.datasets import DATASETS
from facesub.protocols.base import PROBES, Split
from facesub.results.coordinates import Cell, Condition
from facesub.results.entries import entries_of
from facesub.results.records import Data, Outcome, Run
from facesub.results.settings import Significance
from facesub.scorers.ranking import Matches
from facesub.significance.decisions import Probes
from facesub.significance.intervals import rates_with_intervals
from facesub.significance.testing import compare_pairs
from facesub.significance.tests import mcnemar

STABLE_WORLDS = ("alike", "suited", "unrelated")
WORLDS = (*STABLE_WORLDS, "unstable")
REAL_WORLDS = {"ORL": ("orl", "orl/att_faces.zip"), "Yale B": ("array", "cai/YaleB_32x32.mat")}
FEATURES = 8
HANDICAP = 1.3
SETTINGS = Significance()


@dataclass(frozen=True)
class Design:
    """Subjects have `images` each, or with `uneven` from one probe up, `images` on average.

    `unprobed` further subjects are only enrolled. With `folds`, each image is a probe once.
    """

    subjects: int
    images: int
    gallery: int
    splits: int
    noise: float = 0.55
    rank: int = 1
    uneven: bool = False
    unprobed: int = 0
    folds: bool = False
    worlds: tuple[str, ...] = WORLDS


DESIGNS = {
    "One probe each, 200 subjects": Design(200, 2, 1, 1, worlds=STABLE_WORLDS),
    "One split, 75 subjects": Design(75, 7, 1, 1, worlds=STABLE_WORLDS),
    "One split, 30 probed of 230": Design(30, 5, 1, 1, noise=0.4, unprobed=200, worlds=STABLE_WORLDS),
    "2 splits": Design(40, 10, 6, 2),
    "6 splits": Design(40, 10, 6, 6),
    "30 splits": Design(40, 10, 6, 30),
    "5 folds": Design(40, 10, 8, 5, folds=True),
    "One gallery image, 10 splits": Design(40, 10, 1, 10),
    "6 subjects": Design(6, 10, 5, 6, noise=0.8),
    "10 subjects": Design(10, 10, 5, 6, noise=0.7),
    "15 subjects": Design(15, 10, 2, 6),
    "Unequal numbers of images": Design(40, 10, 2, 6, uneven=True),
    "Unequal numbers, 15 subjects": Design(15, 10, 2, 6, uneven=True),
    "Rates near 100%": Design(40, 10, 6, 6, noise=0.25),
    "Rates near 100%, one split": Design(40, 10, 6, 1, noise=0.25, worlds=STABLE_WORLDS),
    "Rank 5": Design(40, 10, 2, 6, noise=0.8, rank=5),
    "Real faces, 20 subjects": Design(20, 10, 5, 6, worlds=tuple(REAL_WORLDS)),
    "Real faces, one gallery image": Design(30, 10, 1, 10, worlds=tuple(REAL_WORLDS)),
    "3 splits": Design(40, 10, 6, 3),
}


def squared_distances(x):
    x = x.astype(np.float32)
    norms = np.square(x).sum(axis=1)
    return norms[:, None] + norms - 2 * x @ x.T


def simulated_distances(design, world, labels, rng):
    """For each of the three matchers: the distances between all images, on each split."""
    subjects = labels[-1] + 1
    people = rng.normal(size=(2, subjects, FEATURES))
    if world != "unrelated":
        people[1] = people[0]
    spread = design.noise * np.exp(rng.normal(0, 0 if world == "alike" else 0.4, (2, subjects, 1)))
    noise = spread[:, labels] * rng.normal(size=(2, len(labels), FEATURES))
    fits = np.exp(rng.normal(0, 0.15, (2, design.splits)))
    for view, handicap in [(0, 1), (1, 1), (1, HANDICAP)]:
        signal, error = people[view, labels], handicap * noise[view]
        if world == "unstable":
            yield [squared_distances(signal + fit * error) for fit in fits[view]]
        else:
            yield [squared_distances(signal + error)] * design.splits


@cache
def half_faces(world):
    """Each subject's images, and the distances between all left halves then all right halves, whole and cut."""
    kind, path = REAL_WORLDS[world]
    catalogue = DATASETS.parse({"kind": kind, "root": str(Path(os.environ["FACESUB_DATA"], path))}).open()
    pixels = np.array([face.origin.read().pixels for face in catalogue.faces], np.float32)
    height, width = pixels.shape[1:]
    halves = np.concatenate([pixels[:, :, : width // 2], pixels[:, :, ::-1][:, :, : width // 2]])
    distances = []
    for part in (halves, halves[:, height // 3 :]):
        x = part.reshape(len(part), -1)
        x = x - x.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(x, axis=1, keepdims=True)
        distances.append(squared_distances(x / np.where(lengths > 0, lengths, 1)))
    return [np.flatnonzero(catalogue.labels == label) for label in range(len(catalogue.subjects))], *distances


def real_distances(design, world, labels, rng):
    everyone, whole, cut = half_faces(world)
    people = rng.choice(len(everyone), design.subjects, replace=False)
    images = np.concatenate([rng.choice(everyone[person], design.images, replace=False) for person in people])
    coins = rng.integers(0, 2, design.subjects)[labels]
    for distances, side in [(whole, coins), (whole, 1 - coins), (cut, 1 - coins)]:
        chosen = images + side * (len(whole) // 2)
        yield [distances[np.ix_(chosen, chosen)]] * design.splits


def drawn_labels(design, rng):
    probes = np.full(design.subjects, design.images - design.gallery)
    if design.uneven:
        probes = rng.geometric(1 / probes)
    counts = design.gallery + np.concatenate([probes, np.zeros(design.unprobed, int)])
    return np.repeat(np.arange(len(counts)), counts)


def drawn_splits(design, labels, rng):
    place = np.arange(len(labels)) - np.searchsorted(labels, labels)
    order = np.arange(len(labels))
    for number in range(design.splits):
        if design.folds:
            enrolled = place % design.splits != number
        else:
            order, enrolled = np.lexsort((rng.random(len(labels)), labels)), place < design.gallery
        gallery = order[enrolled]
        yield Split(number, labels[-1] + 1, design.gallery, gallery, gallery, {PROBES: order[~enrolled]})


def matched(distances, labels, split):
    """Each probe's rank, and an image of its nearest rival. The gallery runs subject by subject."""
    probes, gallery = split.probes[PROBES], split.gallery.reshape(split.subjects, -1)
    nearest = distances[gallery].min(axis=1)[:, probes]
    own = (labels[probes], np.arange(len(probes)))
    mate_distance = nearest[own]
    ranks = np.count_nonzero(nearest <= mate_distance, axis=0)
    nearest[own] = np.inf
    return Matches(ranks, gallery[own[0], 0], mate_distance, gallery[nearest.argmin(axis=0), 0], nearest.min(axis=0))


def study(design, world, rng):
    """The entries of A, B and C."""
    labels = drawn_labels(design, rng)
    splits = list(drawn_splits(design, labels, rng))
    condition = Condition({"probe_set": PROBES, "subjects": labels[-1] + 1, "gallery_per_subject": design.gallery})
    source = real_distances if world in REAL_WORLDS else simulated_distances
    outcomes = []
    for name, by_split in zip("ABC", source(design, world, labels, rng), strict=True):
        cell = Cell({"method": name, "dimensions": FEATURES, "metric": "l2"})
        for split, distances in zip(splits, by_split, strict=True):
            outcomes.append(Outcome(cell, condition, split.number, FEATURES, matched(distances, labels, split)))
    data = Data(world, "", "", True, [], [], [str(label) for label in range(labels[-1] + 1)], labels)
    return entries_of(Run("simulation", {}, data, splits, outcomes, {}, [], [], False, {}))


@dataclass(frozen=True)
class Result:
    """Shares of the studies, but for the true `rate` of A and its true `lead` over C.

    `pooled` is the share of false verdicts from McNemar's test on all decisions added up.
    """

    rate: float
    false_verdicts: float
    covers_zero: float
    covers_lead: float
    covers_rate: float
    lead: float
    power: float
    pooled: float


def coverage(estimates):
    """The share of (estimate, low, high) rows whose interval holds the mean of the estimates."""
    values, low, high = np.transpose(estimates)
    return np.mean((low <= values.mean()) & (values.mean() <= high))


@one_blas_thread()
def simulate(name, world, studies, seed=0):
    """Each pair is judged alone, by its unadjusted p-value."""
    design = DESIGNS[name]
    rng = np.random.default_rng([seed, list(DESIGNS).index(name), design.worlds.index(world)])
    nulls, leads, rates = [], [], []
    for _ in range(studies):
        a, b, c = study(design, world, rng)
        null, real = compare_pairs([(a, b), (a, c)], SETTINGS, design.rank)
        pooled = mcnemar("mcnemar_exact", null.only_a.sum(), null.only_b.sum())
        nulls.append([null.p < SETTINGS.alpha, null.low <= 0 <= null.high, pooled < SETTINGS.alpha])
        leads.append([real.difference, real.low, real.high, real.p < SETTINGS.alpha and real.difference > 0])
        rates.append(rates_with_intervals([a], Probes.of(a), design.rank, SETTINGS.alpha)[0])
    false_verdicts, covers_zero, pooled = np.mean(nulls, axis=0)
    lead, _, _, power = np.mean(leads, axis=0)
    covers_lead = coverage(np.array(leads)[:, :3])
    return Result(
        np.mean(rates, axis=0)[0], false_verdicts, covers_zero, covers_lead, coverage(rates), lead, power, pooled
    )


COLUMNS = {
    "rate": "Rate",
    "false_verdicts": "False verdicts",
    "covers_zero": "Covers 0",
    "covers_lead": "Covers the lead",
    "covers_rate": "Covers the rate",
    "lead": "Lead",
    "power": "Power",
    "pooled": "McNemar, pooled",
}


def row(results):
    """In percent, from the least of the results to the greatest."""
    found = []
    for column in COLUMNS:
        values = [100 * getattr(result, column) for result in results]
        digits = 0 if column in ("rate", "power", "pooled") else 1
        found.append("–".join(dict.fromkeys(f"{value:.{digits}f}" for value in (min(values), max(values)))))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000, help="for each design in each world")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--by-world", action="store_true", help="also print a row for each world")
    given = parser.parse_args()
    by_design, by_world = [], []
    for name, design in DESIGNS.items():
        if design.worlds[0] in REAL_WORLDS and "FACESUB_DATA" not in os.environ:
            print(f"Skipped '{name}': set FACESUB_DATA.")
            continue
        results = {world: simulate(name, world, given.studies, given.seed) for world in design.worlds}
        by_design.append([name, *row(results.values())])
        by_world += [[f"{name}: {world}", *row([result])] for world, result in results.items()]
    for rows in [by_design, by_world] if given.by_world else [by_design]:
        print(tabulate(rows, ["Design", *COLUMNS.values()], "github", disable_numparse=True), end="\n\n")


if __name__ == "__main__":
    main()
