"""Files with a label, or a name, for each row of an array."""

import re
from collections import Counter
from pathlib import Path

from facesub.core.errors import UserError
from facesub.datasets.array_files import is_array_file, read_arrays
from facesub.datasets.columns import column_titles, is_image_title, is_subject_title
from facesub.datasets.subjects import NUMBER, is_missing
from facesub.datasets.table import SPACES, Line, Table, cell, is_comment, read_lines, refuse_lines
from facesub.datasets.variables import as_text, vectors_among

_OPENING = 20
_MARKS = "\t;|,"
_SURNAME_FIRST = re.compile(r'[^\d,;|"]+, [^\d,;|"]+')


def read_labels(path: Path, spaces_separate: bool = True) -> dict[str, list[str]]:
    """Columns by title. All are as long as each other."""
    if is_array_file(path):
        vectors = vectors_among(read_arrays(path))
        longest = max(map(len, vectors.values()), default=0)
        columns = {title: as_text(vector) for title, vector in vectors.items() if len(vector) == longest}
    else:
        columns = _from_text(path, spaces_separate)
    if not columns:
        raise UserError(f"{path} holds no labels. It should have one for each image, in the images' order.")
    return columns


def _from_text(path: Path, spaces_separate: bool) -> dict[str, list[str]]:
    header, lines = _header_and_body(read_lines(path))
    if not lines:
        return {}
    table = Table(path, _separator(lines, spaces_separate), list)
    titles = table.cells(header.text.lstrip("# ").lower()) if header else []
    table = Table(path, table.separator, list, titles, lines=lines).with_untitled_names()
    records = list(table.records())
    if len(records) == 1 and len(records[0].cells) > max(2, len(titles)):
        return {"labels": [text.strip("[]'") for text in records[0].cells]}
    width = table.width(records)
    remedy = "Give every line the same columns, and quote text that holds the separator."
    refuse_lines(
        path, ((number, f"{len(cells)} cells, not {width}", remedy) for number, cells in records if len(cells) > width)
    )
    named = enumerate(column_titles(path, table.titles, width))
    columns = {title: [cell(cells, i) for _, cells in records] for i, title in named}
    return {title: cells for title, cells in columns.items() if any(cells)}


def _header_and_body(lines: list[Line]) -> tuple[Line | None, list[Line]]:
    """What is dropped here as a title cannot shift the labels unnoticed: they must be as many as the images."""
    times = Counter(line.text for line in lines)
    body = [line for line in lines if not is_comment(line)]
    headers = [line for line in lines[:_OPENING] if _is_header(line.text)]
    # A label such as Y or Name recurs, and so does a header where files were joined.
    headers = [line for line in headers if times[line.text] == 1 or (line is lines[0] and len(line.text) > 4)]
    if headers:
        return headers[-1], [line for line in body if line.number > headers[-1].number]
    numbered = [all(NUMBER.fullmatch(word) or is_missing(word) for word in _words(line.text)) for line in body]
    if 2 * sum(numbered) > len(body) and all(times[line.text] == 1 for line in body[: numbered.index(True)]):
        return None, body[numbered.index(True) :]
    return None, body


def _words(text: str) -> list[str]:
    return re.findall(r'[^\s,;|"]+', text)


def _is_header(text: str) -> bool:
    def is_title(word: str) -> bool:
        return is_subject_title(word) or is_image_title(word)

    if text.strip() == ",0":  # pandas, for a column with no name
        return True
    words = _words(text.lstrip("# "))
    return any(map(is_title, re.split(f"[{_MARKS}]", text))) or (bool(words) and all(map(is_title, words)))


def _separator(lines: list[Line], spaces_separate: bool) -> str:
    """Labels may hold spaces, as Jo Lee does, or a comma, as Lee, Jo does. Such lines are not split."""
    texts = [line.text.strip() for line in lines]
    are_people = all(_SURNAME_FIRST.fullmatch(text) for text in texts if "," in text)
    marks = _MARKS.replace(",", "") if are_people else _MARKS
    for mark in marks:
        if 2 * sum(mark in text for text in texts) > len(texts):
            return mark
    are_numbers = all(NUMBER.fullmatch(word) for text in texts[:_OPENING] for word in text.split())
    has_names = len(set(texts)) == len(texts)
    return SPACES if spaces_separate and (are_numbers or has_names) else "\t"
