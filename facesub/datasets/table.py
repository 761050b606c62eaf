"""Text tables as people type and save them. The separator and the header are decided once, for the whole file."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from facesub.core import limits
from facesub.core.errors import UserError, count
from facesub.core.textfile import read_text

SPACES = " "
SEPARATORS = "\t;|," + SPACES

_SAMPLE = 60
# Code fences, rules, rows of bare separators, and the line that tells Excel the separator.
_DECORATION = re.compile(r'```.*|"?sep=.?"?|[\s,;|"]*|[\s|:+]*[-=]{3}[\s|:+=-]*', re.IGNORECASE)
# A spreadsheet's #N/A and a label such as #12 are not comments.
_COMMENT = re.compile(r"#(?!(?:\d+|N/A|[A-Z/0]+[!?])(?:[\t;|,]|$))")

Cells = list[str]


class Line(NamedTuple):
    number: int
    text: str


class Record(NamedTuple):
    number: int
    cells: Cells


@dataclass(frozen=True)
class Table:
    """`titles` are in lower case, and empty where there is no header. `above` holds the file's own title, if any.

    `rejoin` puts together the words of names that hold spaces, where spaces also separate the cells.
    """

    path: Path
    separator: str
    rejoin: Callable[[Cells], Cells]
    titles: Sequence[str] = ()
    above: Sequence[Line] = ()
    lines: Sequence[Line] = ()

    def cells(self, text: str) -> Cells:
        """One line on its own."""
        return next((record.cells for record in self._split([Line(0, text)], strict=False)), [])

    def records(self) -> Iterator[Record]:
        """The rows under the header, without its repeats and without empty cells at their ends."""
        titles = list(self.titles)
        for record in self._split(self.lines, strict=True):
            is_repeat = len(record.cells) == len(titles) and all(map(_same_word, record.cells, titles))
            if record.cells and not is_repeat:
                yield record

    def width(self, records: Sequence[Record]) -> int:
        """The number of columns: the header's, or else what most rows have."""
        return len(self.titles) or median_low([len(record.cells) for record in records] or [0])

    def with_untitled_names(self) -> "Table":
        """CelebA's headers and R's have no title for the first column."""
        if self.titles and self.lines and len(self.cells(self.lines[0].text)) == len(self.titles) + 1:
            return replace(self, titles=["", *self.titles])
        return self

    def _split(self, lines: Sequence[Line], strict: bool) -> Iterator[Record]:
        if self.separator == SPACES:
            for number, text in lines:
                yield Record(number, self.rejoin(_words(text)))
            return
        texts = (f"{line.text.rstrip()}\n" for line in lines)
        reader = csv.reader(texts, delimiter=self.separator, skipinitialspace=True, strict=strict)
        done = 0
        try:
            for cells in reader:
                yield Record(lines[done].number, _trimmed(cells))
                done = reader.line_num
        except csv.Error as error:
            if strict:
                raise UserError(
                    f"{self.path}:{lines[done].number}: not a readable row ({error}). Check that its quotes are closed."
                ) from None


def _same_word(cell: str, title: str) -> bool:
    return cell.lower() == title


def _words(text: str) -> Cells:
    if '"' not in text and "," not in text:
        return text.split()
    words = (quoted or bare.strip(",") for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', text))
    return [word for word in words if word]


def _trimmed(cells: Cells) -> Cells:
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def read_lines(path: Path) -> list[Line]:
    """The lines that say something, comments included."""
    lines = enumerate(read_text(path, limits.LIST_BYTES).split("\n"), 1)
    return [Line(number, text) for number, text in lines if not _DECORATION.fullmatch(text.strip())]


def is_comment(line: Line) -> bool:
    return _COMMENT.match(line.text.lstrip()) is not None


def table_of(
    path: Path,
    lines: Sequence[Line],
    evidence: Callable[[Cells], int],
    is_header: Callable[[Cells], bool],
    rejoin: Callable[[Cells], Cells] = list,
    separators: str = SEPARATORS,
) -> Table:
    """Decide the layout of `lines`.

    `evidence` counts the cells of a row that are what the caller looks for. The separator is the one that gives
    the most. The data starts under the header that `is_header` knows, or else at the first row with any evidence.
    """
    plain = [line for line in lines if not is_comment(line)]
    sample = plain[:_SAMPLE] + plain[_SAMPLE :: len(plain) // _SAMPLE + 1]
    present = [mark for mark in separators[:-1] if any(mark in line.text for line in sample)]
    tables = [Table(path, mark, rejoin) for mark in (*present, separators[-1])]
    table = tables[0]
    if present:
        table = max(tables, key=lambda table: sum(evidence(table.cells(line.text)) for line in sample))
    first = next((line for line in plain[: 2 * _SAMPLE] if evidence(table.cells(line.text))), None)
    opening = [line for line in lines[: 4 * _SAMPLE] if first is None or line.number < first.number]
    header = _header(table, opening, first, is_header)
    if header:
        start = header.number + 1
        table = replace(table, titles=_titles(table, header))
    else:
        start = first.number if first else 0
    above = [line for line in opening if line.number < start and not is_comment(line)]
    return replace(table, above=above, lines=[line for line in plain if line.number >= start])


def _titles(table: Table, line: Line) -> Cells:
    return table.cells(line.text.lstrip("# ").lower())


def _header(table: Table, opening: list[Line], first: Line | None, is_header: Callable[[Cells], bool]) -> Line | None:
    """The last known header above the data, or else the line just above it, if that has as many cells."""
    width = len(table.cells(first.text)) if first else None
    for line in reversed(opening):
        titles = _titles(table, line)
        # A sentence may hold a column's title by chance.
        is_prose = table.separator == SPACES or is_comment(line)
        is_aligned = width is None or width - len(titles) in (0, 1)
        if is_header(titles) and (is_aligned or not is_prose):
            return line
    last = next((line for line in reversed(opening) if not is_comment(line)), None)
    if last and width and width > 1 and len(_titles(table, last)) == width:
        return last
    return None


def cell(cells: Cells, column: int) -> str:
    return cells[column] if column < len(cells) else ""


def refuse_lines(path: Path, faults: Iterable[tuple[int, str, str]]) -> None:
    """One message for each kind of fault, however many lines have it. A fault is (line, finding, remedy)."""
    by_remedy: dict[str, list[tuple[int, str]]] = {}
    for number, finding, remedy in faults:
        by_remedy.setdefault(remedy, []).append((number, finding))
    messages = []
    for remedy, ((number, finding), *others) in by_remedy.items():
        more = f" Likewise {count(len(others), 'more line')}, from line {others[0][0]}." if others else ""
        messages.append(f"{path}:{number}: {finding}.{more} {remedy}")
    if messages:
        raise UserError(*messages)


def excerpt(cells: Iterable[str]) -> str:
    """A row as a message shows it."""
    text = " ".join(cells)
    return repr(text if len(text) <= 80 else f"{text[:77]}...")
