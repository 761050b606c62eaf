"""Whole processes, as users run them."""

import bz2
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import yaml

import facesub
from benchmarks.harness import DATA, ROOT, SCRATCH, Row, facesub_run, python, timed
from facesub.core.parallel import CORES
from facesub.datasets import writing

SMALLEST = {"dataset": "orl", "method": "pca", "dimensions": 40, "metric": "l1"}


def _same_rates(*folders):
    return len({(folder / "rates.csv").read_text() for folder in folders}) == 1


def study():
    config = yaml.safe_load((ROOT / "configs/orl_dimensions.yaml").read_text())
    config["method"].remove("lda")
    config["protocol"]["repeats"] = 1
    (seconds,), (folder,) = timed(partial(facesub_run, "study", config, "--no-report", cold=True))
    finished = facesub.load_run(folder)
    np.save(SCRATCH / "gallery.npy", finished.splits[0].gallery)
    for precision, target in (("float64", 10), ("float32", None)):
        script = [ROOT / "benchmarks/peer_study.py", DATA / "orl/att_faces.zip", SCRATCH / "gallery.npy", precision]
        (peer,), (output,) = timed(partial(python, *script), rounds=1)
        theirs, divergences = json.loads(output)
        fits = sorted(
            (fit["dimensions"], fit["objective"]) for fit in finished.provenance["fits"] if fit["method"] == "nmf"
        )
        worst = max(ours / peers - 1 for (_, ours), peers in zip(fits, divergences, strict=True))
        gaps = {
            name: 100 * np.mean(np.subtract([row["rate"] for row in finished.rates() if row["method"] == name], rates))
            for name, rates in theirs.items()
        }
        # The peer's NMF stops short of convergence, so it is the divergence that must be as good.
        agrees = (
            gaps["pca"] == gaps["fisherfaces"] == 0 and max(abs(gaps["ica1"]), abs(gaps["ica2"])) < 1 and worst <= 0
        )
        check = "rates differ by " + ", ".join(f"{gap:+.1f} ({name})" for name, gap in gaps.items())
        check += f"; NMF's divergence {100 * worst:+.1f}% at worst"
        yield Row(f"One split of the ORL study (peer's NMF in {precision})", seconds, peer, target, agrees, check)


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
    yield Row(
        f"FERET-size PCA, {len(files)} files, empty cache (peer: bz2 alone)",
        cold,
        floor,
        1 / 1.5,
        same,
        "same rates as cached",
    )
    yield Row("The same, cached (peer: the cold run)", cached, cold, None, same, "same rates as cold")


def start():
    smallest = partial(facesub_run, "smallest", SMALLEST)
    (usage, cached, cold, page, peer), (text, *folders, _) = timed(
        partial(python, "-m", "facesub", "--help"),
        partial(smallest, "--no-report"),
        partial(smallest, "--no-report", cold=True),
        smallest,
        partial(python, "-c", "import sklearn.decomposition"),
        rounds=5,
    )
    yield Row(
        "`facesub --help` (peer: importing sklearn.decomposition)",
        usage,
        peer,
        4,
        "compare" in text,
        "lists the commands",
    )
    same = _same_rates(*folders)
    yield Row("The smallest ORL config, cached (same peer)", cached, peer, 1, same, "same rates")
    yield Row("The same, empty cache", cold, peer, 1, same, "same rates")
    yield Row("The same, cached, with its report", page, peer, None, same, "same rates")
