"""The shipped recipes beside their peers, on the same splits and the same spoiled probes.

python -m benchmarks.recipe [best | robust] [--seed N]
"""

import argparse
from functools import cache
from importlib.resources import files

import numpy as np
import yaml
from scipy.signal import fftconvolve
from skimage.filters import difference_of_gaussians, gabor_kernel
from skimage.transform import resize
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from tabulate import tabulate

import facesub
from benchmarks.harness import DATA, ORL, ROOT, YALE, YALE_B, facesub_run, timed
from facesub.datasets import DATASETS

# Each data set with its gallery sizes.
CLEAN = {"ORL": (ORL, (1, 2, 5)), "Yale": (YALE, (1, 2, 4)), "Yale B": (YALE_B, (1, 5, 10))}
SPLITS = 20
SHRINKAGES = (0.01, 0.1, 0.5, 0.9)

WRIGHT = {
    "dataset": {"kind": "folder", "root": str(DATA / "yaleb_84x96.zip"), "attributes": r"_S(?P<subset>\d)_"},
    "protocol": {"kind": "select", "gallery": {"subset": [1, 2]}, "probes": {"subset": 3}},
}
FIRST_FIVE = {"dataset": ORL, "protocol": {"kind": "first", "gallery_per_subject": 5}}
# Each study with its blocks' shares and its share of pixel noise.
SPOILED = {"Yale B": (WRIGHT, [0.6, 0.8], 0.7), "ORL": (FIRST_FIVE, [0.4], 0.5)}
PHOTOGRAPH = str(files("sklearn.datasets.images") / "china.jpg")
SRC = {"kind": "pixels", "label": "src", "classifier": "sparse", "penalty": 0.001}


def method_of(recipe):
    return yaml.safe_load((ROOT / f"configs/{recipe}.yaml").read_text())["method"]


def tan_triggs(images):
    bands = np.array([difference_of_gaussians(resize(image, (32, 32)) ** 0.2, 0.5, 1.5) for image in images])
    for bound in (np.inf, 10):
        bands /= np.mean(np.minimum(np.abs(bands), bound) ** 0.1, axis=(1, 2), keepdims=True) ** 10 + 1e-12
    return 10 * np.tanh(bands / 10)


def gabor(images):
    """Square roots of the magnitudes at 5 scales and 8 orientations, at every second pixel."""
    maps = []
    for wavelength in 3 * np.sqrt(2) ** np.arange(5):
        for angle in np.pi * np.arange(8) / 8:
            kernel = gabor_kernel(1 / wavelength, angle).astype(np.complex64)
            response = fftconvolve(images.astype(np.float32), kernel[None], "same", axes=(1, 2))
            maps.append(np.sqrt(np.abs(response[:, ::2, ::2])))
    return np.stack(maps, axis=1)


@cache
def peer_features(name):
    """Labels, and for each front end the rows of the images and of their mirror images."""
    catalogue = DATASETS.parse(CLEAN[name][0]).open()
    images = np.array([face.origin.read().pixels for face in catalogue.faces], float)
    both = np.concatenate([images, images[:, :, ::-1]])
    levelled = tan_triggs(both)
    front_ends = {
        "pixels": both.reshape(len(both), -1),
        "tan_triggs": normalize(levelled.reshape(len(both), -1)),
        "gabor": normalize(gabor(levelled).reshape(len(both), -1)),
    }
    return catalogue.labels, {kind: np.split(rows, 2) for kind, rows in front_ends.items()}


def peer_errors(name, front_end, mirror, split):
    """The error of scikit-learn's PCA, LDA and nearest neighbour with each of the shrinkages."""
    labels, features = peer_features(name)
    rows, mirrored = features[front_end]
    gallery, probes = split.gallery, split.probes["probes"]
    x, y = rows[gallery], labels[gallery]
    if mirror:
        x, y = np.vstack([x, mirrored[gallery]]), np.tile(y, 2)
    pca = PCA(len(x) - 1, svd_solver="full").fit(x)
    x, queries = pca.transform(x).astype(float), pca.transform(rows[probes])
    errors = []
    for shrinkage in SHRINKAGES:
        lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage).fit(x, y)
        nearest = KNeighborsClassifier(1, metric="cosine").fit(lda.transform(x), y)
        errors.append(100 - 100 * nearest.score(lda.transform(queries), labels[probes]))
    return errors


def least_peer_error(name, front_ends, mirror, splits):
    """A peer is given the front end and the shrinkage that do best on the probes."""
    errors = [[peer_errors(name, front_end, mirror, split) for split in splits] for front_end in front_ends]
    return np.mean(errors, axis=1).min()


def cold_seconds(config):
    (seconds,), _ = timed(lambda: facesub_run("recipe", config, "--no-report", cold=True), rounds=1)
    return seconds


def best(seed):
    rows = []
    for name, (dataset, galleries) in CLEAN.items():
        for gallery in galleries:
            config = {"dataset": dataset, "seed": seed, "method": method_of("best")}
            run = facesub.run(config | {"protocol": {"gallery_per_subject": gallery, "repeats": SPLITS}})
            errors = [100 - 100 * row["rate"] for row in run.rates()]
            # LDA needs a second image of each subject.
            on_pixels = least_peer_error(name, ["pixels"], gallery == 1, run.splits)
            with_front_end = least_peer_error(name, ["tan_triggs", "gabor"], True, run.splits)
            seconds = cold_seconds(config | {"protocol": {"gallery_per_subject": gallery, "repeats": 1}})
            rows.append([name, gallery, on_pixels, with_front_end, np.mean(errors), np.std(errors, ddof=1), seconds])
    peers = ["LDA on pixels (%)", "LDA with a front end (%)"]
    header = ["Data", "Gallery", *peers, "`best` (%)", "SD of a split", "One split, empty cache (s)"]
    return tabulate(rows, header, "github", floatfmt=".2f")


def rates_by_probe_set(config):
    """{probe set: [SRC's rate, best's, robust's]}."""
    rows = facesub.run(config | {"method": [SRC, method_of("best"), method_of("robust")]}).rates()
    rates = {(row["probe_set"], row["method"]): 100 * row["rate"] for row in rows}
    return {name: [rates[name, method] for method in ("src", "best", "robust")] for name, _ in rates}


def robust(seed):
    rows = []
    for name, (study, blocks, noise) in SPOILED.items():
        config = study | {"seed": seed}
        block = {"kind": "block", "share": blocks}
        generated = rates_by_probe_set(config | {"perturb": [block, {"kind": "pixel_noise", "share": noise}]})
        photograph = rates_by_probe_set(config | {"perturb": block | {"picture": PHOTOGRAPH}})
        rows.append([name, "Clean", *generated["probes"], None])
        for kind, share in [*(("block", share) for share in blocks), ("pixel_noise", noise)]:
            probe_set = f"probes+{kind}={share}"
            seconds = cold_seconds(config | {"perturb": {"kind": kind, "share": share}, "method": method_of("robust")})
            rows.append([name, f"`{kind}` {share:.0%}", *generated[probe_set], seconds])
            if probe_set in photograph:
                rows.append([name, f"`{kind}` {share:.0%}, photograph", *photograph[probe_set], None])
    header = ["Data", "Probes", "SRC (%)", "`best` (%)", "`robust` (%)", "`robust`, empty cache (s)"]
    return tabulate(rows, header, "github", floatfmt=".1f")


if __name__ == "__main__":
    tables = {"best": best, "robust": robust}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for table in [given.table] if given.table else tables:
        print(tables[table](given.seed), end="\n\n")
