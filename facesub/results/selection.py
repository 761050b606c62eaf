"""Filters such as `method=pca,metric=l1`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from facesub.core.errors import UserError, choices, some
from facesub.options import fold_key
from facesub.results.coordinates import Cell, Condition
from facesub.results.entries import Entry


def _axes(entry: Entry) -> dict[str, object]:
    return {fold_key(axis): value for axis, value in (*entry.cell.items(), *entry.condition.items())}


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _matches(entry: Entry, axis: str, wanted: set[str]) -> bool:
    """A word may be in any case, and a number in any spelling, such as .30 or 3e-1."""
    value = _axes(entry).get(axis)
    if axis == "dimensions" and entry.dimensions in wanted:
        return True
    if isinstance(value, int | float):
        return value in map(_number, wanted)
    return str(value).casefold() in wanted


class Filter:
    """Different keys must all match; a key given twice may match either value."""

    def __init__(self, text: str | None) -> None:
        self.text = text or ""
        self.wanted: defaultdict[str, set[str]] = defaultdict(set)
        for part in filter(str.strip, re.split(r",(?=\s*[\w.-]+\s*=)", self.text)):
            key, equals, value = part.partition("=")
            if not equals:
                raise UserError(f"the filter '{text}' should look like method=pca,metric=l1.")
            self.wanted[fold_key(key)].add(value.strip().casefold())

    @staticmethod
    def check(text: str) -> str:
        try:
            axes = Filter(text).wanted
        except UserError as error:
            raise ValueError(str(error)) from None
        known = (*Cell.standard, *Condition.standard)
        for axis in axes:
            if axis not in known:
                raise ValueError(f"a filter has no key '{axis}'. {choices(axis, known)}")
        return text

    def accepts(self, entry: Entry) -> bool:
        return all(_matches(entry, axis, wanted) for axis, wanted in self.wanted.items())

    def apply(self, entries: Sequence[Entry]) -> list[Entry]:
        places = [_axes(entry) for entry in entries] if self.wanted else []
        known = dict.fromkeys(axis for place in places for axis in place)
        for axis in self.wanted:
            if axis not in known:
                raise UserError(f"a filter has no key '{axis}'. {choices(axis, known)}")
        kept = [entry for entry in entries if self.accepts(entry)]
        if not kept:
            offers = (f"{axis}: {some(dict.fromkeys(place.get(axis) for place in places), 12)}" for axis in self.wanted)
            raise UserError(f"nothing in '{entries[0].run.name}' matches '{self.text}'. It has {'; '.join(offers)}.")
        return kept
