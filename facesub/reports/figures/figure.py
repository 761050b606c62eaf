"""What every figure has, and the parts that charts are made of."""

import math
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from facesub.core.arrays import Array

Spec = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Face:
    """`source` is a data URI."""

    source: str
    caption: str
    width: int
    height: int


@dataclass(frozen=True, eq=False)
class Figure:
    """`name` names its files, and `alt` says what it shows to a reader who cannot see it.

    `data` is rows for a CSV file, or pictures. A figure of pictures has them as titled `faces` too.
    More than `most_panels` do not fit on a page of paper.
    """

    name: str
    title: str
    caption: str
    alt: str
    spec: Spec
    data: list[dict[str, Any]] | list[Array]
    faces: list[tuple[str, list[Face]]] = field(default_factory=list)
    most_panels: int = 8


@dataclass(frozen=True)
class Style:
    colour: str
    shape: str = "circle"
    dash: tuple[int, ...] = (1, 0)


@dataclass(frozen=True)
class Axis:
    """`ticks` gives the label at each position. Without them the library chooses round numbers."""

    title: str
    low: float
    high: float
    ticks: dict[float, str] | None = None

    @classmethod
    def of_rates(cls, title: str, percentages: Sequence[float]) -> "Axis":
        """At least five points tall, so that one probe does not look like a gulf."""
        high = max(*percentages, 5)
        return cls(title, min(*percentages, high - 5), high)

    @classmethod
    def of_steps(cls, title: str, labels: Sequence[str]) -> "Axis":
        """The labels at 0, 1, 2 and so on."""
        letters = max(5, 40 // len(labels))
        return cls(title, -0.3, len(labels) - 0.7, {i: wrapped(label, letters) for i, label in enumerate(labels)})


@dataclass(frozen=True)
class Point:
    """`says` gives its values in words. `band` is an interval around `y`."""

    x: float
    y: float
    says: str
    band: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Line:
    name: str
    style: Style
    points: list[Point]


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    x: Axis
    y: Axis
    lines: list[Line]


@dataclass(frozen=True)
class Span:
    """A row of a chart: a dot at `value`, labelled `text`, on a bar from `low` to `high`."""

    label: str
    colour: str
    value: float
    low: float
    high: float
    text: str
    says: str
    filled: bool = True


@dataclass(frozen=True)
class Square:
    row: int
    column: int
    kind: str
    text: str
    says: str


def breadth(text: str) -> int:
    """The length of the longest line, in Latin letters. A Chinese character takes the room of two."""
    return max(math.ceil(sum(map(_letters, line))) for line in text.split("\n"))


def _letters(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 2
    return 1.5 if character.isupper() or character in "mw" else 1


def wrapped(text: str, letters: int) -> str:
    """The whole text, in lines of about so many letters. Control characters have no place in SVG."""
    text = "".join(" " if unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff" else c for c in text)
    characters = math.floor(letters * len(text) / max(breadth(text), 1))
    return "\n".join(textwrap.wrap(text, max(characters, 1)))
