"""What models name and whom they let in, beside what `fit` said: python -m benchmarks.models [SEED] [WORD...]

Each rotation enrols other people, with other images. Their remaining images are the known faces, and everybody else's
the strangers. Words keep only the cases whose line has them all, such as ORL best.
"""

import sys
import time
from typing import NamedTuple

import numpy as np
import yaml
from tabulate import tabulate

import facesub
from benchmarks.harness import DATA, ORL, ROOT, SCRATCH, YALE, YALE_B
from facesub.datasets import DATASETS
from facesub.preprocess import STEPS
from facesub.preprocess.loading import Loader
from facesub.preprocess.photos import ALIGNMENT

SCRAPS = {
    "kind": "folder",
    "root": str(DATA / "scraps/images"),
    "subject": r"^(\d+)",
    "eyes": str(DATA / "scraps/eyes.txt"),
}
SETS = {"ORL": (ORL, []), "Yale": (YALE, []), "YaleB": (YALE_B, []), "scraps": (SCRAPS, [ALIGNMENT])}
METHODS = {
    "best": yaml.safe_load((ROOT / "configs/best.yaml").read_text())["method"],
    "lda": {"kind": "lda", "metric": "cosine"},
    "pca": {"kind": "pca", "dimensions": 40},
    "pixels": "pixels",
}


class Case(NamedTuple):
    """`pick` is `random` or `first`. `target` is the least share named and the most let in, in %."""

    data: str
    method: str
    people: int
    shots: int
    rotations: int
    pick: str = "random"
    target: tuple[int, int] | None = None


CASES = [
    Case("ORL", "best", 30, 6, 8, target=(97, 7)),
    Case("ORL", "best", 30, 6, 8, "first", (97, 7)),
    Case("ORL", "best", 3, 6, 26, target=(90, 15)),
    Case("ORL", "best", 3, 6, 26, "first", (90, 15)),
    Case("ORL", "best", 10, 6, 8),
    Case("ORL", "best", 10, 2, 16),
    Case("ORL", "lda", 30, 6, 4),
    Case("ORL", "lda", 3, 6, 26),
    Case("ORL", "pca", 30, 6, 4),
    Case("ORL", "pixels", 10, 6, 8),
    Case("Yale", "best", 10, 5, 6),
    Case("YaleB", "best", 28, 10, 4),
    Case("YaleB", "best", 3, 10, 12),
    Case("YaleB", "lda", 28, 20, 4),
    Case("scraps", "best", 15, 3, 6),
]
MOST_PROBES = 300


def faces_of(name):
    dataset, steps = SETS[name]
    catalogue, steps = DATASETS.parse(dataset).open(), tuple(map(STEPS.parse, steps))
    return Loader(catalogue, [steps]).load().images[steps][:, 0], catalogue.labels


def rotations(labels, case, rng):
    """The gallery, known faces and strangers of each. The people are taken in turn from a shuffled ring."""
    ring = rng.permutation(np.flatnonzero(np.bincount(labels) > case.shots))
    for turn in range(case.rotations):
        enrolled = np.roll(ring, turn * len(ring) // case.rotations)[: case.people]
        order = rng.permutation(len(labels)) if case.pick == "random" else np.arange(len(labels))
        gallery = np.concatenate([order[labels[order] == person][: case.shots] for person in enrolled])
        rest = rng.permutation(np.setdiff1d(np.arange(len(labels)), gallery))
        is_known = np.isin(labels[rest], enrolled)
        yield gallery, rest[is_known][:MOST_PROBES], rest[~is_known][:MOST_PROBES]


def trial(images, labels, method, gallery, known, strangers):
    """Shares in %, under the threshold that the model sets or, where it sets none, under the one that it offers."""
    np.savez(SCRATCH / "gallery.npz", images=images[gallery], labels=labels[gallery])
    config = {"dataset": {"kind": "array", "root": str(SCRATCH / "gallery.npz")}, "method": method}
    started = time.process_time()
    model = facesub.fit(config, everything=True)
    seconds, said = time.process_time() - started, model.forecast
    friends, others = (model.identify(images[probes], top=1, threshold=said.limit) for probes in (known, strangers))
    return {
        "set": model.threshold is not None,
        "named": 100 * np.mean([a.subject == str(own) for a, own in zip(friends, labels[known], strict=True)]),
        "unknown": 100 * np.mean([answer.subject is None for answer in friends]),
        "let in": 100 * np.mean([answer.subject is not None for answer in others]),
        "said named": 100 * said.named / said.known,
        "said let in": 100 * said.admitted / said.strangers,
        "seconds": seconds,
    }


def measure(case, seed):
    images, labels = faces_of(case.data)
    splits = rotations(labels, case, np.random.default_rng(seed))
    trials = [trial(images, labels, METHODS[case.method], *split) for split in splits]
    mean = {key: np.mean([found[key] for found in trials]) for key in trials[0]}
    verdict = ""
    if target := case.target:
        is_met = mean["set"] == 1 and mean["named"] >= target[0] and mean["let in"] <= target[1]
        verdict = f"{target[0]}, {target[1]}: {'met' if is_met else 'MISSED'}"
    return {
        "Data": case.data,
        "Method": case.method,
        "People × images": f"{case.people} × {case.pick} {case.shots}",
        "Threshold set": f"{sum(found['set'] for found in trials)} of {case.rotations}",
        "Named": mean["named"],
        "`fit` said": mean["said named"],
        "Unknown": mean["unknown"],
        "Let in": mean["let in"],
        "`fit` said ": mean["said let in"],
        "Worst let in": max(found["let in"] for found in trials),
        "CPU s a fit": mean["seconds"],
        "Target": verdict,
    }


if __name__ == "__main__":
    seed, *words = sys.argv[1:] or ["0"]
    rows = [measure(case, int(seed)) for case in CASES if set(words) <= set(map(str, case))]
    print(tabulate(rows, "keys", "github", floatfmt=".1f"))
    sys.exit(any("MISSED" in row["Target"] for row in rows))
