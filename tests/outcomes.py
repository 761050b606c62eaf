"""Runs written out by hand, whose every decision is known."""

import numpy as np

from facesub.protocols.base import PROBES, Split
from facesub.results.coordinates import Cell, Condition
from facesub.results.records import Data, Outcome, Run
from facesub.scorers.ranking import Matches

CONFIG = {"dataset": {"kind": "folder"}, "ranks": [1], "significance": {}, "preprocess": [], "method": [], "seed": 0}


def run_of(probe_subjects, enrolled, **methods):
    """Each method has (ranks, rivals), both (splits, probes). Image s is subject s's gallery image."""
    labels = np.concatenate([np.arange(enrolled), probe_subjects])
    gallery, probes = np.arange(enrolled), np.arange(enrolled, len(labels))
    condition = Condition({"probe_set": PROBES, "subjects": enrolled, "gallery_per_subject": 1})
    outcomes, nothing = [], np.zeros(len(probes))
    for method, (ranks, rivals) in methods.items():
        cell = Cell({"method": method, "dimensions": 9, "metric": "l2"})
        for split, (rank, rival) in enumerate(zip(np.array(ranks), np.array(rivals), strict=True)):
            outcomes.append(Outcome(cell, condition, split, 9, Matches(rank, labels[probes], nothing, rival, nothing)))
    splits = [Split(number, enrolled, 1, gallery, gallery, {PROBES: probes}) for number in range(len(ranks))]
    names = [f"{image}.png" for image in range(len(labels))]
    data = Data("a table", "", "", False, names, names, [f"s{subject}" for subject in range(enrolled)], labels)
    return Run("by hand", CONFIG, data, splits, outcomes, {}, [], [], False, {})


def written(**methods):
    """A string for each split, with a word for each subject.

    `+` is a hit, a digit is rank 2 behind that subject (counted from 1), and `x` is a lower rank.
    """
    words = next(iter(methods.values()))[0].split()
    decisions = {}
    for method, splits in methods.items():
        marks = [split.replace(" ", "") for split in splits]
        ranks = [[{"+": 1, "x": 3}.get(mark, 2) for mark in split] for split in marks]
        decisions[method] = ranks, [[int(mark) - 1 if mark.isdigit() else 0 for mark in split] for split in marks]
    return run_of(np.repeat(np.arange(len(words)), list(map(len, words))), len(words), **decisions)


def random_run(rng, probes_each, enrolled, splits, shares=(0.7, 0.5)):
    """Two methods, `a` and `b`, that hit these shares of the probes."""
    subjects = np.repeat(np.arange(len(probes_each)), probes_each)
    shape = (splits, len(subjects))
    methods = {
        name: (rng.geometric(share, shape), (subjects + rng.integers(1, enrolled, shape)) % enrolled)
        for name, share in zip("ab", shares, strict=True)
    }
    return run_of(subjects, enrolled, **methods)
