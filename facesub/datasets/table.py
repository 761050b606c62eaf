"""Text tables with a header row, as spreadsheets save them. The header reveals the separator."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from facesub.core import limits
from facesub.core.errors import UserError
from facesub.core.textfile import read_text

IMAGE_COLUMN = re.compile(r"(?:(?:file|image)[ _]?)?(?:path|name)|file|image|img", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """`titles` are in lower case. `rows` are line numbers with at least as many cells as there are titles."""

    titles: list[str]
    rows: list[tuple[int, list[str]]]

    def image_column(self) -> int | None:
        found = [i for i, title in enumerate(self.titles) if IMAGE_COLUMN.fullmatch(title)]
        return min(found, key=lambda i: self.titles[i] == "name", default=None)  # a bare "name" may be a person's


def read_lines(path: Path) -> list[str]:
    return read_text(path, limits.LIST_BYTES).split("\n")


def find_table(path: Path, lines: list[str], is_header: Callable[[list[str]], bool]) -> Table | None:
    """The rows under the first header, without empty rows, comments and repeats of the header."""
    try:
        for start, line in enumerate(lines[:100]):
            for separator in ",;\t| ":
                titles = [title.lower() for title in _rows([line.lstrip("# ")], separator, strict=False)[0]]
                # A title's words could pass for columns, so with spaces the next line must have about as many.
                below = next((other for other in lines[start + 1 : start + 100] if other.strip()), line)
                aligned = separator != " " or len(below.split()) - len(titles) in (0, 1)
                if len(titles) > 1 and aligned and is_header(titles):
                    return Table(titles, _below(lines, start + 1, separator, titles))
    except csv.Error as error:
        raise UserError(f"{path} is not a readable table ({error}). Check that its quotes are closed.") from None
    return None


def _rows(lines: list[str], separator: str, strict: bool) -> list[list[str]]:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=strict)
    return [[cell.strip() for cell in row] for row in reader]


def _below(lines: list[str], start: int, separator: str, titles: list[str]) -> list[tuple[int, list[str]]]:
    rows, number = [], start + 1
    for cells in _rows(lines[start:], separator, strict=True):
        is_comment = any(cells) and cells[0].startswith("#") and (separator == " " or not any(cells[1:]))
        if any(cells) and not is_comment and [cell.lower() for cell in cells] != titles:
            rows.append((number, cells + [""] * (len(titles) - len(cells))))
        number += 1 + "".join(cells).count("\n")
    return rows
