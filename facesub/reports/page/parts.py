"""What the page is made of. A plain string is a paragraph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from facesub.core.document import Heading, Table
from facesub.core.errors import count
from facesub.reports.figures.figure import Figure
from facesub.reports.figures.vega import sheets


class Lead(str):
    """The sentence that answers a section's question."""


class Aside(str):
    """A remark in smaller type."""


@dataclass(frozen=True)
class Term:
    """A word of the trade, explained in a line."""

    word: str
    meaning: str


@dataclass(frozen=True)
class Points:
    """A list of sentences, each after a label in bold."""

    items: list[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Download:
    """Rows to take away as a CSV file."""

    text: str
    name: str
    rows: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Fold:
    """Closed on a screen, and open on paper."""

    summary: str
    parts: Sequence["Part"]


Part = str | Heading | Table | Figure | Term | Points | Download | Fold | None


@dataclass(frozen=True, eq=False)
class Section:
    """`link` is its short name in the page's contents."""

    link: str
    title: str
    parts: list[Part] = field(default_factory=list)


@dataclass(frozen=True)
class Front:
    """`warnings` stand above the answer, and `remarks` at the foot of the page."""

    title: str
    summary: str
    warnings: list[str]
    remarks: list[str]


def first_open(tables: Sequence[Table], most: int) -> list[Part]:
    """The first few tables as they are, and the others folded."""
    return [*tables[:most], *(Fold(table.caption, [table]) for table in tables[most:])]


def paged(parts: Sequence[Part]) -> Iterator[Part]:
    """The parts, with each figure of too many panels continued in folded figures. The first keeps all the data."""
    for part in parts:
        if not isinstance(part, Figure):
            yield part
            continue
        (first, _), *others = sheets(part.spec, part.most_panels)
        more = sum(len(titles) for _, titles in others)
        said = f" It is continued below, with {count(more, 'more panel')}." if others else ""
        yield replace(part, spec=first, caption=part.caption.strip() + said)
        continued = [
            Figure(f"{part.name}_{n}", f"{part.title}, part {n}", "", f"The same for: {'; '.join(titles)}.", spec, [])
            for n, (spec, titles) in enumerate(others, 2)
        ]
        if continued:
            yield Fold(f"{part.title}: {count(more, 'more panel')}", continued)


def figures_in(parts: Sequence[Part]) -> Iterator[Figure]:
    for part in parts:
        if isinstance(part, Figure):
            yield part
        elif isinstance(part, Fold):
            yield from figures_in(part.parts)
