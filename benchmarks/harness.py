"""Timing, data and subprocesses for the benchmarks."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import yaml

from facesub.datasets import DATASETS

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("FACESUB_DATA") or "data").resolve()
_scratch = tempfile.TemporaryDirectory(prefix="facesub-bench-")
SCRATCH = Path(_scratch.name)
CACHE = SCRATCH / "cache"
os.environ["FACESUB_CACHE"] = str(CACHE)
ROUNDS = 3

# pip compiles the peers when it installs them. An editable install is not, if Python may write no bytecode.
compileall.compile_dir(ROOT / "facesub", quiet=1)

ORL = {"kind": "orl"}
YALE = {"kind": "array", "root": str(DATA / "cai/Yale_32x32.mat")}
YALE_B = {"kind": "array", "root": str(DATA / "cai/YaleB_32x32.mat")}
YALE_B_LARGE = {"kind": "array", "root": str(DATA / "yaleb_50x60.npz")}


@dataclass(frozen=True)
class Row:
    """Seconds on each side, over the same number of `rounds`. `check` says how the answers compare."""

    work: str
    ours: float
    peer: float | None
    agrees: bool
    check: str
    rounds: int = ROUNDS


def timed(*contenders, rounds=ROUNDS):
    """Each function's median time and last result. They take turns, so that a busy spell slows all alike."""
    times, results = np.empty((rounds, len(contenders))), [None] * len(contenders)
    for turn in range(rounds):
        for i, contender in enumerate(contenders):
            time.sleep(0.2)  # lets the idle threads of the last contender's BLAS stop spinning
            started = time.perf_counter()
            results[i] = contender()
            times[turn, i] = time.perf_counter() - started
    return np.median(times, axis=0).tolist(), results


def python(*arguments, cold=False):
    """Runs a whole process, with an empty cache if `cold`, and returns its output."""
    with tempfile.TemporaryDirectory(dir=SCRATCH) as empty:
        env = os.environ | {"FACESUB_DATA": str(DATA)} | ({"FACESUB_CACHE": empty} if cold else {})
        done = subprocess.run([sys.executable, *map(str, arguments)], env=env, capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def facesub_run(name, config, *flags, cold=False, reuse=False):
    """Runs a config through the command line, and returns the run's folder. It fits afresh, unless it may `reuse`."""
    if not reuse:
        shutil.rmtree(CACHE / "fits", ignore_errors=True)
    (SCRATCH / f"{name}.yaml").write_text(yaml.safe_dump(config))
    out = Path(tempfile.mkdtemp(dir=SCRATCH)) / name
    python("-m", "facesub", "run", SCRATCH / f"{name}.yaml", "--out", out, *flags, cold=cold)
    return out


def images(dataset):
    """(images, pixels) in double precision, and labels."""
    catalogue = DATASETS.parse(dataset).open()
    return np.array([face.origin.read().pixels.ravel() for face in catalogue.faces], float), catalogue.labels


@cache
def yale_b_training():
    """500 standardised images of 3000 pixels: the size of Baek's training set."""
    x = images(YALE_B_LARGE)[0]
    x = x[np.random.default_rng(20).permutation(len(x))[:500]]
    return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)


@cache
def orl_training():
    """Six random images of each subject, and all the images."""
    x = images(ORL)[0]
    return x[np.random.default_rng(20).permuted(np.arange(400).reshape(40, 10), axis=1)[:, :6].ravel()], x
