"""Whole processes, as users run them."""

import bz2
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import yaml
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

import facesub
from benchmarks.harness import CACHE, DATA, ORL, ROOT, SCRATCH, Row, facesub_run, images, python, timed
from facesub.core.parallel import CORES
from facesub.datasets import writing

SMALLEST = {"dataset": "orl", "method": "pca", "dimensions": 40, "metric": "l1"}


def _config(name):
    return yaml.safe_load((ROOT / f"configs/{name}.yaml").read_text())


def _rates(folder):
    return set((folder / "rates.csv").read_text().splitlines())


def _same_rates(first, *others):
    return all(_rates(other) == _rates(first) for other in others)


def _peer(script, *arguments):
    return json.loads(python("-m", f"benchmarks.{script}", DATA / "orl/att_faces.zip", *arguments))


def study():
    config = _config("orl_dimensions")
    config["method"].remove("lda")  # scikit-learn has no such regularisation
    config["protocol"]["repeats"] = 1
    split = facesub.load_run(facesub_run("split", config | {"method": "pca"}, "--no-report")).splits[0]
    np.save(SCRATCH / "gallery.npy", split.gallery)
    times, (folder, (theirs, divergences)) = timed(
        partial(facesub_run, "study", config, "--no-report", cold=True),
        partial(_peer, "peer_study", SCRATCH / "gallery.npy"),
    )
    finished = facesub.load_run(folder)
    fits = sorted(
        (fit["dimensions"], fit["objective"]) for fit in finished.provenance["fits"] if fit["method"] == "nmf"
    )
    worst = max(ours / peers - 1 for (_, ours), peers in zip(fits, divergences, strict=True))
    gaps = {}
    for name, rates in theirs.items():
        ours = [row["rate"] for row in finished.rates() if row["method"] == name]
        gaps[name] = 100 * np.mean(np.subtract(ours, rates))
    # The peer's NMF stops short of convergence, so it is the divergence that must be as good.
    agrees = gaps["pca"] == gaps["fisherfaces"] == 0 and max(abs(gaps["ica1"]), abs(gaps["ica2"])) < 1 and worst <= 0
    check = "rates differ by " + ", ".join(f"{gap:+.1f} ({name})" for name, gap in gaps.items())
    check += f"; NMF's divergence {100 * worst:+.1f}% at worst"
    work = "One split of the ORL study (peer: scikit-learn with NMF in float32, and picard)"
    yield Row(work, *times, agrees=agrees, check=check)


def orl():
    def both():
        shutil.rmtree(CACHE, ignore_errors=True)
        return [facesub_run(name, _config(name)) for name in ("orl_table1", "orl_dimensions")]

    (seconds,), (folders,) = timed(both, rounds=1)
    converged = all(facesub.load_run(folder).provenance["converged"] for folder in folders)
    work = "The two commands of `make orl`, empty cache, with their reports"
    yield Row(work, seconds, None, agrees=converged, check="every fit converged", rounds=1)


def _fastest_pca_solver():
    x = images(ORL)[0][1:].astype(np.float32)
    solvers = ("full", "randomized", "arpack")
    with threadpool_limits(1):
        times, _ = timed(*(partial(PCA(40, svd_solver=solver, random_state=0).fit, x) for solver in solvers))
    return solvers[int(np.argmin(times))]


def leave_one_out():
    solver = _fastest_pca_solver()
    for name, title, method in (
        ("pca", "PCA at 40", {"kind": "pca", "dimensions": 40}),
        ("lda", "LDA after PCA at 40", {"kind": "lda", "dimensions": 39, "pca_dimensions": 40, "shrinkage": 0}),
    ):
        config = {"dataset": "orl", "protocol": "leave_one_out", "method": method, "metric": "l2"}
        times, (folder, theirs) = timed(
            partial(facesub_run, "folds", config, "--no-report", cold=True),
            partial(_peer, "peer_folds", name, solver, CORES),
        )
        ours = sum(row["correct"] for row in facesub.load_run(folder).rates())
        work = f"Leave-one-out on ORL, {title}, float64 (peer: scikit-learn in float32, {solver}, a fold on each core)"
        check = f"{ours} of 400 right, the peer {theirs}"
        # The peer's randomised solver is not exact, and may turn a close decision.
        yield Row(work, *times, agrees=abs(ours - theirs) <= 2, check=check)


def again():
    config = _config("orl_table1")
    del config["published"]
    changes = {
        "The ORL table again": {},
        "The same with one more metric": {"metric": ["l2", "cosine"]},
        "The same with one more method": {"method": [*config["method"], "lpp"]},
    }
    facesub_run("again", SMALLEST, "--no-report")  # the first run finds the images cached too
    (first, *later), (original, *folders) = timed(
        partial(facesub_run, "again", config, "--no-report"),
        *(partial(facesub_run, "again", config | change, "--no-report", reuse=True) for change in changes.values()),
    )
    for work, seconds, folder in zip(changes, later, folders, strict=True):
        same = _rates(original) <= _rates(folder)
        yield Row(f"{work} (peer: its first run)", seconds, first, agrees=same, check="the first run's rates")


def feret():
    root = SCRATCH / "feret"
    writing.write_feret(root, writing.stand_in_partitions(), 0)
    files = sorted(root.rglob("*.bz2"))
    config = {
        "dataset": {"kind": "feret", "root": str(root)},
        "preprocess": ["align", "mask", "equalize", "standardize"],
        "dimensions": 200,
        "metric": ["l1", "l2", "cosine", "mahalanobis_cosine"],
    }

    def decompress():
        with ThreadPoolExecutor(CORES) as pool:
            return sum(pool.map(lambda path: len(bz2.decompress(path.read_bytes())), files))

    run = partial(facesub_run, "feret", config, "--no-report")
    run()
    (cold, cached, floor), folders = timed(partial(run, cold=True), run, decompress)
    same = _same_rates(*folders[:2])
    work = f"FERET-size PCA, {len(files)} files, empty cache (peer: bz2 alone)"
    yield Row(work, cold, floor, agrees=same, check="same rates as cached")
    yield Row("The same, images cached (same peer)", cached, floor, agrees=same, check="same rates as cold")


def start():
    smallest = partial(facesub_run, "smallest", SMALLEST)
    smallest()
    (usage, cached, cold, page, peer), (text, *folders, _) = timed(
        partial(python, "-m", "facesub", "--help"),
        partial(smallest, "--no-report"),
        partial(smallest, "--no-report", cold=True),
        smallest,
        partial(python, "-c", "import sklearn.decomposition"),
    )
    work = "`facesub --help` (peer: importing sklearn.decomposition)"
    yield Row(work, usage, peer, agrees="compare" in text, check="lists the commands")
    for work, seconds in (
        ("The smallest ORL config, images cached (same peer)", cached),
        ("The same, empty cache", cold),
        ("The same, images cached, with its report", page),
    ):
        yield Row(work, seconds, peer, agrees=_same_rates(*folders), check="same rates")
