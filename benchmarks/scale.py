"""Time and peak memory as the work grows tenfold, each case in a process of its own."""

import os
import resource
import subprocess
import sys
import time

import numpy as np
import yaml
from tabulate import tabulate

from benchmarks.harness import ROOT, SCRATCH, facesub_run, python
from facesub.scorers.nearest import Nearest


def measured(*arguments):
    """The seconds and peak gigabytes of a Python process."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=ROOT
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def match(metric, gallery, probes):
    """Prints the seconds, and the gigabytes needed beyond the features."""
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(gallery + probes, 200)), rng.integers(0, gallery // 4, gallery)
    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    Nearest(metric, spread=np.ones(200)).enrol(x[:gallery], labels).match(x[gallery:], labels[:probes], [200], False)
    print(time.perf_counter() - started, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e6)


def cached_run(name, **config):
    """The images are drawn and cached first, so that the fits are what is timed."""
    (SCRATCH / f"{name}.yaml").write_text(yaml.safe_dump(config))
    python("-m", "facesub", "check", SCRATCH / f"{name}.yaml")
    return measured("-m", "facesub", "run", SCRATCH / f"{name}.yaml", "--no-report", "--out", SCRATCH / name)


def training(images, width, height, method):
    dataset = {
        "kind": "synthetic",
        "subjects": images // 10,
        "images_per_subject": 11,
        "width": width,
        "height": height,
    }
    protocol = {"kind": "first", "gallery_per_subject": 10}
    return cached_run("fit", dataset=dataset, protocol=protocol, method=method, dimensions=min(200, images // 10 - 1))


def shrinking(images):
    dataset = {"kind": "synthetic", "subjects": images // 10, "width": 512, "height": 768}
    config = {"dataset": dataset, "preprocess": {"kind": "resize", "width": 50, "height": 60}}
    (SCRATCH / "shrink.yaml").write_text(yaml.safe_dump(config))
    return measured("-m", "facesub", "check", SCRATCH / "shrink.yaml")


def sweep(repeats):
    config = {
        "dataset": {"kind": "synthetic", "width": 20, "height": 24},
        "protocol": {"repeats": repeats},
        "method": ["pca", {"kind": "pca", "label": "dropped", "drop_first": 3}],
        "dimensions": {"from": 2, "to": 200, "step": 2},
        "metric": ["l1", "l2", "cosine"],
    }
    folder, again = facesub_run("sweep", config, "--no-report"), SCRATCH / f"again{repeats}"
    rewrite = "import sys, pathlib, facesub; from facesub.reports.run_folder import Study, write_run; "
    rewrite += "write_run(Study.of(facesub.load_run(sys.argv[1])), pathlib.Path(sys.argv[2]), False)"
    return {
        "`run`, 600 cells on 3 and 30 splits": cached_run("sweep", **config),
        "Opening that run, testing it and writing it again": measured("-c", rewrite, folder, again),
        "`compare` of two such runs": measured("-m", "facesub", "compare", folder, again),
        "`check` of its config": measured("-m", "facesub", "check", SCRATCH / "sweep.yaml"),
    }


def cases(times):
    for metric in ("l1", "l2", "mahalanobis_cosine"):
        output = python("-m", "benchmarks.scale", metric, 10_000 * times, 10_000)
        yield f"Matching 10,000 probes to 10,000 and 100,000 images, {metric} (beyond the features)", output.split()
    for method in ("pca", "lda"):
        yield f"`run`, {method} on 2,000 and 20,000 images of 3,000 pixels", training(2000 * times, 50, 60, method)
        yield f"`run`, {method} on 50 and 500 images of 512×768", training(50 * times, 512, 768, method)
    yield "`check`, drawing and shrinking 300 and 3,000 images of 512×768", shrinking(300 * times)
    yield from sweep(3 * times).items()


if __name__ == "__main__":
    if sys.argv[1:]:
        match(sys.argv[1], *map(int, sys.argv[2:]))
    else:
        small, large = dict(cases(1)), dict(cases(10))
        rows = [[work, *map(float, (*small[work], *large[work]))] for work in small]
        print(tabulate(rows, ["Work", "1× (s)", "1× (GB)", "10× (s)", "10× (GB)"], "github", floatfmt=".2f"))
