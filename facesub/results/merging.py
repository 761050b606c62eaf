"""Several runs in one table."""

import os
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.grouping import grouped
from facesub.results.coordinates import Condition
from facesub.results.counterparts import Counterparts, has_row_numbers, is_features
from facesub.results.entries import SPOILED_UNLIKE, TRAINED_UNLIKE, UNLIKE, Entry, entries_of
from facesub.results.records import Run
from facesub.results.storage import load_run

Images = frozenset[str]
Design = frozenset[tuple[Images, Images]]
"""The gallery, or the training images, and the probes of each split."""


def named_runs(given: Sequence[Run | str | os.PathLike[str]]) -> dict[str, Run]:
    """Opens those given as paths. Each goes by its own name, or its folder's where that tells them apart better."""
    runs = [source if isinstance(source, Run) else load_run(source) for source in given]
    names = [run.name for run in runs]
    if len(set(names)) < len(names):
        names = [source.name if isinstance(source, Run) else Path(source).resolve().name for source in given]
    named = {}
    for position, (name, run) in enumerate(zip(names, runs, strict=True), 1):
        distinct = name if names.count(name) == 1 else f"{name} #{names[:position].count(name)}"
        named[distinct] = run if distinct == run.name else replace(run, name=distinct)
    return named


def merged(runs: Mapping[str, Run]) -> list[Entry]:
    """The runs' entries. Runs on other images or other probes get columns of their own.

    Rows carry their run's name where a label alone would be unclear.
    """
    if len(runs) == 1:
        return entries_of(next(iter(runs.values())))
    entries = [entry for name, run in runs.items() for entry in entries_of(run, name)]
    columns = grouped(entries, lambda entry: (entry.prefix, entry.condition))
    identities = _identities(runs)
    designs = _designs(columns, identities, "gallery")
    unlike = dict.fromkeys(_unlike_runs(identities, _designs(columns, identities, "training")), TRAINED_UNLIKE)
    unlike |= dict.fromkeys(_unlike_runs(identities, designs), UNLIKE)
    owners = _column_owners(runs, designs)
    spoiled_unlike = _spoiled_unlike([column[0] for column in columns.values()])
    placed = []
    for entry in entries:
        condition = entry.condition.moved(data=owners[entry.prefix, entry.condition]) if owners else entry.condition
        remarks = [unlike[entry.prefix]] if entry.prefix in unlike else []
        if entry.condition in spoiled_unlike:
            remarks.append(SPOILED_UNLIKE)
        placed.append(replace(entry, condition=condition, remarks=tuple(remarks)))
    return placed if need_prefixes(placed) else [replace(entry, prefix="") for entry in placed]


def _identities(runs: Mapping[str, Run]) -> dict[str, list[str]]:
    """What each run's images are known by. Named vectors go by the images of the first run with those names."""
    known = {name: run.data.identities for name, run in runs.items() if not is_features(run)}
    for name, run in runs.items():
        if is_features(run):
            known[name] = list(run.data.identities)
            if not has_row_numbers(run):
                _borrow_identities(name, runs, known)
    return known


def _borrow_identities(name: str, runs: Mapping[str, Run], known: dict[str, list[str]]) -> None:
    for lender, identities in known.items():
        try:
            places = Counterparts.of(runs[lender], runs[name], by_name=True).b.tolist()
        except UserError:
            continue  # other people under the same names, so another data set
        if min(places) < len(identities):
            own = known[name]
            known[name] = [identities[place] if place < len(identities) else own[i] for i, place in enumerate(places)]
            return


def _designs(
    columns: dict[tuple[str, Condition], list[Entry]], identities: dict[str, list[str]], role: str
) -> dict[str, dict[Condition, Design]]:
    """By run and condition. `role` is "gallery" or "training"."""

    def images(name: str, positions: Array) -> Images:
        return frozenset(map(identities[name].__getitem__, positions.tolist()))

    designs: dict[str, dict[Condition, Design]] = {name: {} for name, _ in columns}
    for (name, condition), (entry, *_) in columns.items():
        splits = (entry.run.splits[outcome.split] for outcome in entry.outcomes)
        designs[name][condition] = frozenset(
            (images(name, getattr(split, role)), images(name, split.probes[condition.probe_set])) for split in splits
        )
    return designs


def _unlike_runs(identities: dict[str, list[str]], designs: dict[str, dict[Condition, Design]]) -> set[str]:
    """The runs that have images in common with another, but other designs."""
    unlike = set()
    for a, b in combinations(designs, 2):
        if set(identities[a]).isdisjoint(identities[b]):
            continue
        disagree = any(designs[a][condition] != designs[b][condition] for condition in designs[a].keys() & designs[b])
        if disagree or set(designs[a].values()).isdisjoint(designs[b].values()):
            unlike |= {a, b}
    return unlike


def _spoiled_unlike(entries: Sequence[Entry]) -> set[Condition]:
    """The conditions that go by one name, but were not spoiled alike in all the runs."""
    firsts: dict[Condition, Entry] = {}
    return {e.condition for e in entries if firsts.setdefault(e.condition, e).spoiling != e.spoiling}


def _column_owners(
    runs: Mapping[str, Run], designs: dict[str, dict[Condition, Design]]
) -> dict[tuple[str, Condition], str]:
    """For each run's conditions: the first run with the same probes. Empty if conditions alone tell columns apart."""
    firsts: dict[tuple[Condition, frozenset[Images]], str] = {}
    owners = {}
    for name, own in designs.items():
        for condition, design in own.items():
            owners[name, condition] = firsts.setdefault((condition, frozenset(probes for _, probes in design)), name)
    several_sets = len({run.data.fingerprint for run in runs.values()}) > 1
    clashing = len(firsts) > len({condition for condition, _ in firsts})
    return owners if (several_sets or clashing) and len(set(owners.values())) > 1 else {}


def need_prefixes(entries: Sequence[Entry]) -> bool:
    """Whether two entries would fall in one place of a table, or one label would stand for different pipelines."""
    places: Counter[Hashable] = Counter((entry.cell, entry.condition) for entry in entries)
    return max(places.values()) > 1 or bool(homonyms(entries))


def homonyms(entries: Sequence[Entry]) -> list[str]:
    """The labels whose preprocessing or options differ between the entries' runs."""
    pipelines: dict[str, list[Any]] = {}
    found = []
    for run in dict.fromkeys(entry.run for entry in entries):
        for method in run.config["method"]:
            options = {key: value for key, value in method.items() if key not in ("dimensions", "metric")}
            pipeline = [run.config["preprocess"], options]
            if pipelines.setdefault(method["label"], pipeline) != pipeline:
                found.append(method["label"])
    return list(dict.fromkeys(found))
