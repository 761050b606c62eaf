"""The probe sets of a run: the protocol's, and each of those under each perturbation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from facesub.core.errors import Problem, Problems, UserError
from facesub.datasets.base import Catalogue
from facesub.experiment.config.model import Config
from facesub.preprocess.base import Steps, needs_eyes
from facesub.preprocess.loading import Loader
from facesub.preprocess.perturbations import Perturbation
from facesub.protocols.base import Split
from facesub.recognisers.samples import Images
from facesub.results.coordinates import Value


@dataclass(frozen=True, eq=False)
class ProbeSet:
    """`axes` are its conditions' further ones. If it is perturbed, `spoiled` holds its pixels and `spoiling` how."""

    axes: dict[str, Value]
    spoiled: Images | None = None
    spoiling: dict[str, Any] | None = None


def levels_of(config: Config, front_ends: Sequence[Steps]) -> dict[str, Perturbation]:
    """A step for each level of each perturbation, by the words that it adds to a probe set's name."""
    aligned = needs_eyes(*front_ends)
    levels: dict[str, Perturbation] = {}
    problems = Problems()
    for i, perturbation in enumerate(config.perturb):
        with problems.catch("perturb", i):
            if perturbation.needs_eyes and not aligned:
                raise UserError(f"'{perturbation.kind}' would do nothing, since no method uses 'align'.")
            for step in perturbation.levels(config.seed):
                name = f"{step.kind}={step.level:.12g}"
                if levels.setdefault(name, step) is not step:
                    raise UserError(f"{name} is given twice. Keep one.")
    problems.raise_any()
    return levels


def _spoiled_name(probe_set: str, level: str) -> str:
    return f"{probe_set}+{level}"


def with_spoiled_sets(split: Split, levels: dict[str, Perturbation]) -> Split:
    probes = {}
    for name, positions in split.probes.items():
        probes[name] = positions
        probes |= {_spoiled_name(name, level): positions for level in levels}
    return replace(split, probes=probes)


def probe_sets(
    catalogue: Catalogue, images: Images, splits: Sequence[Split], levels: dict[str, Perturbation]
) -> dict[str, ProbeSet]:
    """Reads the probes of the protocol's `splits` again for each level. They have one view each."""
    if not levels:
        return {name: ProbeSet({}) for name in splits[0].probes}
    probed = np.unique(np.concatenate([split.queries(name) for split in splits for name in split.probes]))
    only_probes = replace(catalogue, faces=tuple(catalogue.faces[i] for i in probed))
    front_ends = [(step, *steps) for step in levels.values() for steps in images.pixels]
    try:
        loaded = Loader(only_probes, front_ends, views=False, copies=False).load()
    except UserError as error:
        raise UserError(*(Problem(problem.text, ("perturb",)) for problem in error.problems)) from None
    rows = np.searchsorted(probed, np.arange(len(images.labels)))
    spoiled = {
        level: Images({steps: loaded.images[step, *steps] for steps in images.pixels}, images.labels, rows)
        for level, step in levels.items()
    }
    sets = {}
    for name in splits[0].probes:
        sets[name] = ProbeSet({"base_set": name, "perturbation": None, "level": None})
        for level, step in levels.items():
            axes: dict[str, Value] = {"base_set": name, "perturbation": step.kind, "level": step.level}
            sets[_spoiled_name(name, level)] = ProbeSet(axes, spoiled[level], step.spelled_out())
    return sets
