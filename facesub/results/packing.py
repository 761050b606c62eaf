"""Outcomes as a few arrays and some plain data, for a run's folder and for the cache."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from facesub.core.arrays import Array
from facesub.results.coordinates import Cell, Condition
from facesub.results.records import Outcome
from facesub.scorers.ranking import Matches

Item = TypeVar("Item", bound=Hashable)


def compact(values: Array) -> Array:
    """Distances in single precision, and whole numbers in as few bytes as hold them."""
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values.astype(np.float32, copy=False)
    return values.astype(np.min_scalar_type(-int(values.max(initial=0)) - 1))


def _numbered(items: Iterable[Item]) -> dict[Item, int]:
    return {item: number for number, item in enumerate(dict.fromkeys(items))}


def packed_outcomes(outcomes: Sequence[Outcome]) -> tuple[dict[str, Any], dict[str, Array]]:
    cells = _numbered(outcome.cell for outcome in outcomes)
    conditions = _numbered(outcome.condition for outcome in outcomes)
    caveats = _numbered(outcome.caveats for outcome in outcomes)
    table = [
        (
            cells[o.cell],
            conditions[o.condition],
            caveats[o.caveats],
            o.split,
            o.dimensions,
            o.per_subject,
            len(o.matches.rank),
        )
        for o in outcomes
    ]
    words = {"cells": list(map(dict, cells)), "conditions": list(map(dict, conditions)), "caveats": list(caveats)}
    matches = Matches.joined([outcome.matches for outcome in outcomes]).arrays()
    return words, {"outcomes": np.array(table), **{name: compact(values) for name, values in matches.items()}}


def unpacked_outcomes(words: Mapping[str, Any], arrays: Mapping[str, Array]) -> list[Outcome]:
    cells, conditions = list(map(Cell, words["cells"])), list(map(Condition, words["conditions"]))
    matches = Matches(*(arrays[field.name] for field in fields(Matches)))
    outcomes, start = [], 0
    for cell, condition, caveats, split, dimensions, per_subject, length in arrays["outcomes"].tolist():
        own, said = matches[start : start + length], tuple(words["caveats"][caveats])
        outcomes.append(Outcome(cells[cell], conditions[condition], split, dimensions, own, bool(per_subject), said))
        start += length
    if start != len(matches.rank):
        raise ValueError("the outcomes and their matches disagree")
    return outcomes
