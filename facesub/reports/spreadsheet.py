"""CSV in which users' text stays text."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TextIO


@lru_cache(maxsize=4096)
def inert(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe leads it."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def write_csv(file: TextIO, rows: Iterable[Mapping[str, Any]], header: Sequence[str] = ()) -> None:
    """The first row's keys are the header; `header` serves when there are no rows."""
    rows = iter(rows)
    first = next(rows, None)
    writer = csv.writer(file, lineterminator="\n")
    if first is None:
        writer.writerow(header)
        return
    columns = list(first)
    writer.writerow(map(inert, columns))
    for row in chain([first], rows):
        values = [row[column] for column in columns]
        writer.writerow([inert(value) if isinstance(value, str) else value for value in values])


def save_csv(path: Path, rows: Iterable[Mapping[str, Any]], header: Sequence[str] = ()) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, rows, header)
