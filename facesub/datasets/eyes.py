"""Files of eye coordinates: a line holds an image's name, then x and y of each eye, then other points."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import Problems
from facesub.datasets.base import Eyes, Face
from facesub.datasets.names import Index, has_image_suffix
from facesub.datasets.table import find_table, read_lines

_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,9}(?:[.,][0-9]{0,30})?|[.,][0-9]{1,30})(?:[eE][+-]?[0-9]{1,2})?")
_SIDE, _AXIS = r"left|right|le|re|l|r|[012]", r"x|y|column|col|row"
_TITLE = re.compile(rf"(?P<side>{_SIDE})(?P<axis>{_AXIS})|(?P<axis2>{_AXIS})(?P<side2>{_SIDE})")
_NAME_THE_COLUMNS = "Name the columns in a header, such as: file left_x left_y right_x right_y"


def ordered(coordinates: Sequence[float]) -> Array:
    """Two eyes, the image's left one first. Sources disagree on whose left is meant."""
    eyes = np.array(coordinates, dtype=float).reshape(2, 2)
    return eyes[np.argsort(eyes[:, 0], kind="stable")]


def eyes_from(path: Path, every: Sequence[Face]) -> Eyes:
    """Look eyes up in a file. Its names are resolved among `every` image of the data set."""

    def look_up(faces: Sequence[Face]) -> list[Array | None]:
        found = read_eyes(path, Index([face.name for face in every]))
        return [found.get(face.name) for face in faces]

    return look_up


def read_eyes(path: Path, index: Index) -> dict[str, Array]:
    """Eyes by image name. Lines that name no image are titles, headers or other people's images."""
    found: dict[str, Array] = {}
    problems = Problems()
    for number, name, cells in _rows(path):
        with problems.catch():
            image = index.find(name) if name else None
            if image is None:
                continue
            numbers = len(list(takewhile(_NUMBER.fullmatch, cells)))
            if numbers < 4:
                problems.add(f"{path}:{number}: expected x y x y for '{name}', found '{' '.join(cells)}'.")
            elif numbers % 2:
                problems.add(f"{path}: with {numbers} numbers on a line, the eyes are unclear. {_NAME_THE_COLUMNS}")
            else:
                eyes = ordered([float(cell.replace(",", ".")) for cell in cells[:4]])
                if not np.array_equal(found.setdefault(index.names[image], eyes), eyes):
                    problems.add(f"{path}:{number}: '{name}' already has other coordinates. Keep one line.")
    across, down = np.abs([eyes[1] - eyes[0] for eyes in found.values()]).reshape(-1, 2).T
    if 2 * np.count_nonzero(down > across) > len(found):
        problems.add(f"{path} puts one eye above the other in most images. {_NAME_THE_COLUMNS}")
    problems.raise_any()
    return found


def _rows(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number, name and values. Under a header that names the eyes' columns, only those."""
    lines = [line[:10_000] for line in read_lines(path)]
    table = find_table(path, lines, lambda titles: _eye_columns(titles) is not None)
    columns = table and _eye_columns(table.titles)
    if not table or not columns:
        yield from ((n, *_split(line)) for n, line in enumerate(lines, 1) if not line.lstrip().startswith("#"))
        return
    name = table.image_column()
    for number, cells in table.rows:
        # Some headers, such as CelebA's, have no title for the names.
        shift = int(name is None and any(cells[len(table.titles) :]))
        spare = next((i for i in range(len(cells)) if i - shift not in columns), 0)
        yield number, cells[spare if name is None else name], [cells[column + shift] for column in columns]


def _split(line: str) -> tuple[str, list[str]]:
    """A line's name and its other cells."""
    for separator in ";\t|,":
        if line.count(separator) >= 4:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            while cells and not cells[0]:
                del cells[0]
            if len(cells) >= 5 and not any(_is_spaced_numbers(cell) for cell in cells[:5]):
                return cells[0], [cell for cell in cells[1:] if cell or separator != "\t"]
    words = [word.strip('",') for word in re.split(r"[\s;|]+", line.strip()) if word.strip('",')]
    if len(words) == 1:
        words = words[0].split(",")
    # A name may hold spaces and end in a number; coordinates come in pairs.
    numbers = len(list(takewhile(_NUMBER.fullmatch, reversed(words[1:]))))
    odd_one_named = numbers % 2 and not has_image_suffix(words[-numbers - 1])
    start = len(words) - numbers + odd_one_named if numbers >= 4 else 1
    return " ".join(words[:start]), words[start:]


def _is_spaced_numbers(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and all(map(_NUMBER.fullmatch, words))


def _eye_columns(titles: list[str]) -> list[int] | None:
    """The columns of x, y, x, y. Titles that say "eye" beat left and right, which beat numbered points."""
    points: defaultdict[tuple[bool, bool, str], dict[bool, int]] = defaultdict(dict)
    for column, title in enumerate(titles):
        if match := _TITLE.fullmatch(re.sub(r"eyes?|cent(?:er|re)|coords?|pos|[\W_]", "", title)):
            side, axis = match["side"] or match["side2"], match["axis"] or match["axis2"]
            points["eye" not in title, side.isdigit(), side][axis in ("y", "row")] = column
    whole = [points[key] for key in sorted(points) if len(points[key]) == 2]
    return [point[is_y] for point in whole[:2] for is_y in (False, True)] if len(whole) >= 2 else None
