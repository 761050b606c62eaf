"""A text table with a row of numbers for each image: its pixels, or features."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError, some
from facesub.datasets.columns import column_titles, is_image_title, is_subject_title, titles_for, untitled
from facesub.datasets.subjects import NUMBER
from facesub.datasets.table import Cells, Table, cell, excerpt, read_lines, refuse_lines, table_of

_GLANCE = 20
_NUMBERING = re.compile(rf"{NUMBER.pattern}|\d+")
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|mean|average):?", re.IGNORECASE)


def read_numbers(path: Path, subject: str | None, notes: list[str]) -> tuple[Array, dict[str, list[str]]]:
    """The numbers, as (rows, values), and the other columns by title. `subject` may name one of those."""
    table = table_of(path, read_lines(path), _evidence, _is_header).with_untitled_names()
    sample = [cells for _, cells in islice(table.records(), 5)]
    if not any(map(_evidence, sample)):
        start = f": it starts with {excerpt(sample[0])}" if sample else ""
        raise UserError(f"{path} has no row of numbers for each image{start}. A list of files is the data set 'list'.")
    titles = column_titles(path, table.titles, len(table.titles) or max(map(len, sample)))
    values = _value_columns(table, titles, sample, titles_for(subject) if subject else ())
    numbers, others = _read(table, titles, values)
    if table.titles and (aside := [title for title, cells in others.items() if _is_other_number(title, cells)]):
        notes.append(f"In {path.name}, {some(aside)} is titled unlike the other numbers, and is not among the values.")
    is_square = math.isqrt(len(values)) ** 2 == len(values)
    if len(values) > 2 and not (table.titles and is_square):
        return _without_labels(path, numbers, others, [titles[column] for column in values], notes)
    return numbers, others


def _is_other_number(title: str, cells: Cells) -> bool:
    return _is_number(cells[0]) and not is_subject_title(title)


def _is_number(text: str) -> bool:
    return NUMBER.fullmatch(text) is not None


def _unpacked(text: str) -> Cells:
    """The numbers of a cell that holds a whole image, as `70 80 82` or `[0.1, 0.2]` does."""
    return text.strip("[]()").replace(",", " ").split()


def _is_packed(text: str) -> bool:
    words = _unpacked(text[:400])[:4]
    return len(words) == 4 and all(map(_is_number, words))


def _is_header(titles: Cells) -> bool:
    """Pandas numbers the columns, so a header may be mostly numbers."""
    numbers = [float(title.replace(",", ".")) for title in titles[:_GLANCE] if _is_number(title)]
    named = list(filter(is_subject_title, [*titles[:_GLANCE], *titles[-_GLANCE:]]))
    if len(numbers) < 2:
        return bool(named) and len(titles) > 1 and not any(map(_is_packed, titles[:_GLANCE]))
    if any(len(title) > 4 for title in named):  # a short one, such as Y, could be a label
        return True
    counting = [np.arange(start, start + len(numbers)).tolist() for start in (0, 1)]
    return numbers in counting and (bool(named) or len(numbers) >= 8 or not titles[0])


def _evidence(cells: Cells) -> int:
    if _is_header(cells):
        return 0
    if len(cells) > 1 and any(map(_is_packed, cells[:_GLANCE])):
        return _GLANCE + 1
    numbers = sum(map(_is_number, cells[:_GLANCE]))
    return numbers if numbers >= 2 else 0


def _value_columns(table: Table, titles: list[str], sample: list[Cells], chosen: Sequence[str]) -> list[int]:
    """The columns of pixels or features. Under a header, those are the ones titled alike, as pixel1 and pixel2 are."""
    if packed := [i for i, text in enumerate(sample[0][:_GLANCE]) if _is_packed(text)]:
        return [max(packed, key=lambda i: len(sample[0][i]))]
    numeric = [i for i in range(len(titles)) if any(_is_number(cell(cells, i)) for cells in sample)]
    named = next((title for title in chosen if title in titles), None)
    numeric = [i for i in numeric if titles[i] != named]
    if table.titles:
        facts = {
            i for i in numeric if titles[i] == untitled(i) or is_subject_title(titles[i]) or is_image_title(titles[i])
        }
        numeric = [i for i in numeric if i not in facts]
        families = [_NUMBERING.sub("0", titles[i]) for i in numeric]
        sizes = Counter(families)
        if 2 * sum(size for size in sizes.values() if size > 1) > len(numeric):
            numeric = [i for i, family in zip(numeric, families, strict=True) if sizes[family] > 1]
    if not numeric:
        raise UserError(f"{table.path} has no columns of numbers but its labels: it starts with {excerpt(sample[0])}.")
    return numeric


def _read(table: Table, titles: list[str], values: list[int]) -> tuple[Array, dict[str, list[str]]]:
    """Row by row, since a large table would not fit in memory as text cells."""
    others: dict[int, list[str]] = {column: [] for column in sorted(set(range(len(titles))) - set(values))}
    rows: list[Array] = []
    faults = []
    for number, cells in table.records():
        if any(_TOTAL.fullmatch(text) for text in (cells[0], cells[-1])):
            faults.append((number, f"a row of totals, {excerpt(cells)}", "Remove it."))
        if not values[-1] < len(cells) <= len(titles):
            faults.append((number, f"{len(cells)} cells, not {len(titles)}", "Give every row the same columns."))
            continue
        texts = _unpacked(cells[values[0]]) if len(values) == 1 else [cells[column] for column in values]
        if table.separator != ",":
            texts = [text.replace(",", ".") for text in texts]
        try:
            rows.append(np.array(texts, np.float32))
        except ValueError:
            odd = next(text for text in texts if not _is_number(text))
            faults.append((number, f"expected a number, found {excerpt([odd])}", "Correct it, or remove the row."))
            continue
        if len(rows[-1]) != len(rows[0]):
            faults.append((number, f"{len(rows[-1])} numbers, not {len(rows[0])}", "Give every image as many."))
        for column, texts in others.items():
            texts.append(cell(cells, column))
    refuse_lines(table.path, faults)
    columns = {}
    for column, texts in others.items():
        is_index = bool(table.titles) and titles[column] == untitled(column) and _counts_rows(texts)
        if any(texts) and not is_index:
            columns[titles[column]] = texts
    return np.array(rows), columns


def _counts_rows(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _without_labels(
    path: Path, numbers: Array, others: dict[str, list[str]], titles: list[str], notes: list[str]
) -> tuple[Array, dict[str, list[str]]]:
    """Where no title tells them apart, a row's number and label may stand among the values, and would be matched."""
    if len(numbers) > 3 and numbers[0, 0] in (0, 1) and (np.diff(numbers[:, 0]) == 1).all():
        numbers, titles = numbers[:, 1:], titles[1:]
    ends = [end for end, beside in ((0, 1), (-1, -2)) if _is_like_labels(numbers[:, end], numbers[:, beside])]
    if not ends or any(len(set(cells)) < len(cells) for cells in others.values()):
        return numbers, others
    if len(ends) > 1:
        raise UserError(
            f"the subjects in {path} could be in its first numbers or its last. "
            f"Say which in the data set, with subject: {titles[0]} or subject: {titles[-1]}"
        )
    notes.append(f"In {path.name}, '{titles[ends[0]]}' looks like labels, and is not among the values.")
    labels = [f"{label:.0f}" for label in numbers[:, ends[0]]]
    return np.delete(numbers, ends[0], axis=1), {**others, titles[ends[0]]: labels}


def _is_like_labels(column: Array, beside: Array) -> bool:
    """Whole numbers that repeat. A corner pixel's do too, but they are near the next pixel's or hardly vary."""
    known = column[~np.isnan(column)]
    counts = np.unique(known, return_counts=True)[1]
    if (known != known.round()).any() or not 2 <= len(counts) <= len(column) / 2 or counts.max() > 0.7 * len(column):
        return False
    with np.errstate(all="ignore"):
        return not (np.corrcoef(column, beside)[0, 1] > 0.7 and np.abs(column - beside).mean() < column.std())
