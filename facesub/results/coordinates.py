"""Where a result sits in a study: what was run, and what it was run on.

Axes are open. Storage, filters, titles and CSV columns go through whatever axes there are, so the code that
adds one is the only code that names it.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, Self

from facesub.protocols.base import PROBES

Value = str | int | float | None

RESERVED = frozenset(
    {"run", "data", "method", "dimensions", "metric", "family", "probe_set", "subjects", "gallery_per_subject"}
    | {"base_set", "perturbation", "level", "split", "splits", "probes", "correct", "rate", "rank", "notes"}
    | {"sd", "low", "high", "subject", "probe", "distance"}
)
"""The columns of result files, which an axis named by a user must not take."""


class Coordinates(Mapping[str, Value]):
    """A value on each of some named axes. Every result has the `standard` ones."""

    standard: ClassVar[tuple[str, ...]] = ()

    def __init__(self, axes: Mapping[str, Value]) -> None:
        self._axes: dict[str, Any] = dict(axes)

    def __getitem__(self, axis: str) -> Value:
        value: Value = self._axes[axis]
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._axes)

    def __len__(self) -> int:
        return len(self._axes)

    def __eq__(self, other: object) -> bool:
        """Further axes only spell out what a label or a probe set's name says, so they take no part."""
        return isinstance(other, Coordinates) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._axes})"

    @property
    def _key(self) -> tuple[Value, ...]:
        return tuple(map(self._axes.get, self.standard))

    @property
    def further(self) -> dict[str, Value]:
        """The axes that this study added to the standard ones."""
        return {axis: value for axis, value in self._axes.items() if axis not in self.standard}

    def moved(self, **axes: Value) -> Self:
        return type(self)(self._axes | axes)


class Cell(Coordinates):
    """What was run. `vary` adds `family`, the label before varying, and an axis for each option varied."""

    standard = ("method", "dimensions", "metric")

    @property
    def method(self) -> str:
        return str(self["method"])

    @property
    def dimensions(self) -> int | str:
        """Those asked for: a number, or a word such as "all" or "chosen"."""
        asked: int | str = self._axes["dimensions"]
        return asked

    @property
    def metric(self) -> str:
        return str(self["metric"])


class Condition(Coordinates):
    """What a cell was run on, which the cells of one table column have in common.

    `data` tells apart runs on different images. `perturb` adds `base_set`, the probe set before it was
    spoiled, and its `perturbation` and `level`, both None for the unspoiled set.
    """

    standard = ("data", "probe_set", "subjects", "gallery_per_subject")

    @property
    def data(self) -> str:
        return str(self.get("data") or "")

    @property
    def probe_set(self) -> str:
        return str(self["probe_set"])

    @property
    def subjects(self) -> int:
        return int(self._axes["subjects"])

    @property
    def gallery_per_subject(self) -> int | None:
        """None where subjects have different numbers."""
        images: int | None = self._axes["gallery_per_subject"]
        return images

    def title(self, among: Iterable["Condition"]) -> str:
        """The words that distinguish it from the others."""
        others = set(among)
        if len({other.data for other in others}) == len(others) > 1:
            return self.data
        telling = [self._words(axis) for axis in self.standard if len({other.get(axis) for other in others}) > 1]
        if telling:
            return ", ".join(telling)
        return "" if self.probe_set == PROBES else self.probe_set

    def _words(self, axis: str) -> str:
        if axis == "subjects":
            return f"{self.subjects} subjects"
        if axis == "gallery_per_subject":
            return f"{self.gallery_per_subject} per subject" if self.gallery_per_subject else "uneven galleries"
        return str(self.get(axis) or "")


def further_axes(places: Iterable[Coordinates]) -> list[str]:
    """Every further axis that some of these have, in order of appearance."""
    return list(dict.fromkeys(axis for place in places for axis in place.further))
