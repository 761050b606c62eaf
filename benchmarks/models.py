"""What models name and whom they let in, beside what `fit` said: python -m benchmarks.models [SEED] [WORD...]

Each rotation enrols other people, with other images. Their remaining images are the known faces, and everybody else's
the strangers. Words keep only the cases whose line has them all, such as ORL best.
"""

import sys
import time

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
# The set, the method, the people enrolled, their images, the rotations, and the least named and most let in, in %.
CASES = [
    ("ORL", "best", 30, 6, 8, (97, 7)),
    ("ORL", "best", 10, 6, 8, None),
    ("ORL", "best", 3, 6, 26, (90, 15)),
    ("ORL", "best", 10, 2, 8, None),
    ("ORL", "lda", 30, 6, 4, None),
    ("ORL", "lda", 3, 6, 13, None),
    ("ORL", "pca", 30, 6, 4, None),
    ("ORL", "pixels", 10, 6, 8, None),
    ("Yale", "best", 10, 5, 6, None),
    ("YaleB", "best", 28, 10, 4, None),
    ("YaleB", "best", 3, 10, 12, None),
    ("YaleB", "lda", 28, 20, 4, None),
    ("scraps", "best", 15, 3, 6, None),
]
MOST_PROBES = 300


def faces_of(name):
    dataset, steps = SETS[name]
    catalogue, steps = DATASETS.parse(dataset).open(), tuple(map(STEPS.parse, steps))
    return Loader(catalogue, [steps]).load().images[steps][:, 0], catalogue.labels


def rotations(labels, people, shots, number, rng):
    """The gallery, known faces and strangers of each. The people are taken in turn from a shuffled ring."""
    ring = rng.permutation(np.flatnonzero(np.bincount(labels) > shots))
    for turn in range(number):
        enrolled = np.roll(ring, turn * len(ring) // number)[:people]
        gallery = np.concatenate([rng.permutation(np.flatnonzero(labels == person))[:shots] for person in enrolled])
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


def measure(name, method, people, shots, number, target, seed):
    images, labels = faces_of(name)
    splits = rotations(labels, people, shots, number, np.random.default_rng(seed))
    trials = [trial(images, labels, METHODS[method], *split) for split in splits]
    mean = {key: np.mean([found[key] for found in trials]) for key in trials[0]}
    verdict = ""
    if target:
        is_met = mean["set"] == 1 and mean["named"] >= target[0] and mean["let in"] <= target[1]
        verdict = f"{target[0]}, {target[1]}: {'met' if is_met else 'MISSED'}"
    return {
        "Data": name,
        "Method": method,
        "People × images": f"{people} × {shots}",
        "Threshold set": f"{sum(found['set'] for found in trials)} of {number}",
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
    rows = [measure(*case, int(seed)) for case in CASES if set(words) <= set(map(str, case[:3]))]
    print(tabulate(rows, "keys", "github", floatfmt=".1f"))
    sys.exit(any("MISSED" in row["Target"] for row in rows))
