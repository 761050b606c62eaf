"""Eye coordinates: a table with a line for each image, or a folder with a small file for each."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError, some
from facesub.core.grouping import grouped
from facesub.core.textfile import require_no_pointer
from facesub.datasets.base import Eyes, Face
from facesub.datasets.columns import is_image_title
from facesub.datasets.files import File, list_files, unwrapped
from facesub.datasets.landmarks import eyes_among, require_no_box, titled_points
from facesub.datasets.names import Index
from facesub.datasets.subjects import NUMBER
from facesub.datasets.table import Cells, Record, Table, cell, excerpt, read_lines, refuse_lines, table_of

_SAMPLE = 100
_SIDECAR_SUFFIXES = ("eye", "eyes", "pts", "5pt", "gnd", "pos", "lm", "lmk", "landmarks", "csv", "tsv", "txt", "dat")
_THOUSANDS = re.compile(r"[1-9],[0-9]{3}")
_SIDECAR_BYTES = 1 << 16
_LABELLED_EYE = re.compile(
    r"(?<![a-z])(l(?:eft)?|r(?:ight)?)[ _]?eye\w*[ \t]*[=: \t][ \t]*(-?\d+\.?\d*)[ \t,]+(-?\d+\.?\d*)", re.IGNORECASE
)


def ordered(coordinates: Sequence[float]) -> Array:
    """Two eyes, the image's left one first. Sources disagree on whose left is meant."""
    eyes = np.array(coordinates, dtype=float).reshape(2, 2)
    return eyes[::-1].copy() if eyes[0, 0] > eyes[1, 0] else eyes


def eyes_from(path: Path, every: Sequence[Face]) -> Eyes:
    """Look eyes up in a file or folder. Its names are resolved among `every` image of the data set."""

    def look_up(faces: Sequence[Face]) -> list[Array | None]:
        found = read_eyes(path, Index([face.name for face in every]))
        return [found.get(face.name) for face in faces]

    return look_up


def read_eyes(path: Path, index: Index) -> dict[str, Array]:
    """Eyes by image name. What names no image is a title, or about other people's images."""
    if path.is_dir() or path.suffix.lower() == ".zip":
        return _from_sidecars(path, index)
    table = table_of(path, read_lines(path), _evidence, _is_header, index.rejoin).with_untitled_names()
    records = list(table.records())
    columns, are_eyes = titled_points(table.titles)
    name = _name_column(table, records, columns, index)
    if not columns:
        require_no_box(path, table.titles[name + 1 : name + 5] or table.titles)
    rows, faults = [], []
    for number, cells in [*(Record(line.number, table.cells(line.text)) for line in table.above), *records]:
        image = _image(path, number, cell(cells, name), index)
        if image is None:
            continue
        values = [cell(cells, column) for column in columns] or cells[name + 1 :] or cells[:name]
        numbers = _leading_numbers(values)
        if table.separator == "," and any(map(_THOUSANDS.fullmatch, values[:4])):
            faults.append((number, f"a comma in {excerpt(values)} may mark thousands", "Write plain numbers."))
        elif len(numbers) < max(4, len(columns)):
            finding = f"expected x y x y for '{cells[name]}', found {excerpt(values)}"
            faults.append((number, finding, "Give both eyes of each image, in pixels."))
        else:
            rows.append((number, image, numbers))
    refuse_lines(path, faults)
    if not rows:
        return {}
    found: dict[str, Array] = {}
    for (number, image, _), eyes in zip(rows, eyes_among(path, [row[2] for row in rows], are_eyes), strict=True):
        if found.setdefault(image, eyes) is not eyes and not np.array_equal(found[image], eyes):
            faults.append((number, f"'{image}' already has other coordinates", "Keep one line for each image."))
    refuse_lines(path, faults)
    return found


def _evidence(cells: Cells) -> int:
    return int(sum(NUMBER.fullmatch(text) is not None for text in cells[:20]) >= 4)


def _is_header(titles: Cells) -> bool:
    return bool(titled_points(titles)[0])


def _name_column(table: Table, records: list[Record], coordinates: list[int], index: Index) -> int:
    """The column that names the most images. A count or a coordinate may look like a name, so titles come first."""
    sample = [cells for _, cells in records[:: len(records) // _SAMPLE + 1]]
    width = min(max(map(len, sample), default=1), _SAMPLE)
    columns = [i for i in range(width) if i not in coordinates]
    titled = [i for i in columns if is_image_title(cell(list(table.titles), i))]
    worded = [i for i in columns if any(cell(cells, i) and not NUMBER.fullmatch(cells[i]) for cells in sample)]
    first = [i for i in columns if any(cell(cells, i) for cells in sample)][:1]
    candidates = titled or [*worded, *first] or [0]
    return max(candidates, key=lambda i: sum(index.knows(cell(cells, i)) for cells in sample))


def _image(path: Path, number: int, name: str, index: Index) -> str | None:
    try:
        image = index.find(name)
    except UserError as error:
        raise UserError(f"{path}:{number}: {error}") from None
    return None if image is None else index.names[image]


def _leading_numbers(cells: Cells) -> list[float]:
    return [float(text.replace(",", ".")) for text in takewhile(NUMBER.fullmatch, cells)]


def labelled_eyes(text: str) -> list[float] | None:
    """x y x y from lines such as `left_eye_coords= 163 166`."""
    found = {side[0].lower(): (float(x), float(y)) for side, x, y in _LABELLED_EYE.findall(text)}
    return [*found["l"], *found["r"]] if len(found) == 2 else None


def _from_sidecars(folder: Path, index: Index) -> dict[str, Array]:
    files = _sidecars(folder, index)
    texts = {image: _text_of(file) for image, file in files.items()}
    first = next(iter(texts.values()))
    headers = [re.split(r"[\s,;]+", line.lower().strip("# \r")) for line in first.split("\n")]
    titles = next((titles for titles in headers if len(titles) >= 4 and not _evidence(titles)), [])
    columns, are_eyes = titled_points([title for title in titles if not is_image_title(title)])
    if labelled_eyes(first):
        columns, are_eyes = [0, 1, 2, 3], True
    elif not columns:
        require_no_box(folder, titles[:4])
    rows = {image: labelled_eyes(text) or _numbers_in(text) for image, text in texts.items()}
    if short := [files[image].name for image, row in rows.items() if len(row) <= max([3, *columns])]:
        raise UserError(f"in {folder}, {some(short)} should hold x and y of each eye, but has too few numbers.")
    numbers = [[row[column] for column in columns] or row for row in rows.values()]
    return dict(zip(rows, eyes_among(folder, numbers, are_eyes), strict=True))


def _sidecars(folder: Path, index: Index) -> dict[str, File]:
    """The files named after the images. All have one suffix, the likeliest of those that most images have."""
    by_suffix = grouped(list_files(folder), lambda file: file.name.rpartition(".")[2].lower())
    kinds = []
    for suffix in _SIDECAR_SUFFIXES:
        files = unwrapped(by_suffix.get(suffix, []), 1)
        kinds.append([file for file in files if index.knows(file.name.rpartition(".")[0])])
    most = max(map(len, kinds))
    if not most:
        raise UserError(
            f"{folder} has no coordinates file named after an image, as NAME.eye, NAME.pts or NAME.txt for "
            f"'{index.names[0]}'. Set 'eyes' to the folder of such files, or to one file with a line for each image."
        )
    found: dict[str, File] = {}
    for file in next(files for files in kinds if 2 * len(files) > most):
        image = _image(Path(file.place), 1, file.name.rpartition(".")[0], index)
        if image and found.setdefault(image, file) is not file:
            raise UserError(f"{found[image].place} and {file.place} both give the eyes of '{image}'. Keep one.")
    return found


def _text_of(file: File) -> str:
    text = file.content(_SIDECAR_BYTES).decode("utf-8-sig", errors="replace")
    require_no_pointer(file.place, text)
    return "\n".join(text.splitlines())


def _numbers_in(text: str) -> list[float]:
    """The coordinates, whether in one row or a point a line, without the count or the name that may come first."""
    numbers: list[float] = []
    for line in text.split("\n"):
        has_decimal_commas = ";" in line or ("\t" in line and "." not in line)
        words = re.findall(r"[^\s;]+" if has_decimal_commas else r"[^\s,()\[\]]+", line)
        if len(words) > 4 and not NUMBER.fullmatch(words[0]) and not words[0].startswith("#"):
            del words[0]
        if all(map(NUMBER.fullmatch, words)):
            numbers += _leading_numbers(words)
    is_counted = len(numbers) % 2 == 1 and numbers[0] == len(numbers) // 2
    return numbers[1:] if is_counted else numbers
