"""A table that lists images and their subjects."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from facesub.core.errors import UserError, count, some
from facesub.core.grouping import grouped
from facesub.datasets.base import Catalogue, Face
from facesub.datasets.columns import (
    column_titles,
    described,
    is_image_title,
    is_subject_title,
    subject_column,
    untitled,
)
from facesub.datasets.files import on_disk
from facesub.datasets.names import (
    has_image_suffix,
    is_absolute,
    left_out_by,
    natural,
    rejoined,
    shape,
    shared_folders,
    stem,
    tidy,
)
from facesub.datasets.on_disk import OnDisk
from facesub.datasets.subjects import subject_name
from facesub.datasets.table import Cells, Record, Table, cell, excerpt, read_lines, refuse_lines, table_of
from facesub.options import Location, option

_SAMPLE = 50


class Listed(OnDisk):
    """A CSV or text file with an image's path and its subject on each row. Further columns are attributes."""

    kind = "list"
    root: Location = option(..., "The file. Its paths are relative to it.")
    subject: str | None = option(None, "The title of the subjects' column, where that is unclear.")

    def catalogue(self) -> Catalogue:
        notes: list[str] = []
        disk = _Disk(self.root.parent)
        paths, subjects, attributes = self._columns(disk, notes)
        names = _without_own_place(paths)
        left_out = left_out_by(self.exclude, dict(zip(paths, subjects, strict=True)), notes)
        kept = [row for row, path in enumerate(paths) if path not in left_out]
        places = disk.places(self.root, [paths[row] for row in kept])
        faces = []
        for row, place in zip(kept, places, strict=True):
            facts = {title: cells[row] for title, cells in attributes.items()}
            faces.append(Face(names[row], subjects[row], on_disk(names[row], place), facts))
        by_subject = grouped(faces, lambda face: face.subject)
        ordered = [face for subject in sorted(by_subject, key=natural) for face in by_subject[subject]]
        others = tuple(name for name, path in zip(names, paths, strict=True) if path in left_out)
        return replace(self.assemble(self.root.name, ordered, notes), left_out=others, numbering=tuple(names))

    def _columns(self, disk: "_Disk", notes: list[str]) -> tuple[list[str], list[str], dict[str, list[str]]]:
        """The paths, the subjects and the further columns."""
        table = table_of(self.root, read_lines(self.root), disk.evidence, _is_header, disk.rejoin)
        records = list(table.records())
        if not records:
            raise UserError(f"{self.root} lists no images. Each row should hold an image's path and its subject.")
        width = table.width(records)
        titles = column_titles(self.root, table.titles, width)
        columns = {title: [cell(cells, i) for _, cells in records] for i, title in enumerate(titles)}
        of_images = [title for title, cells in columns.items() if disk.are_images(cells)]
        path_title = self._path_column(columns, of_images, records)
        others = {
            title: cells
            for title, cells in columns.items()
            if title != path_title and title not in of_images and (any(cells) or title == "subject")
        }
        if table.titles and not self.subject and (marked := _marked_titles(others)):
            _require_whole_rows(table, records, width, titles.index(path_title), width - 1)
            return list(map(tidy, columns[path_title])), marked, {}
        subject_title = subject_column(self.root, others, self.subject, notes)
        if subject_title is None:
            raise UserError(
                f"{self.root} has no column of subjects beside {described(columns, list(columns))}. Add one called "
                "'subject'. If the folders or file names give the subjects, use the data set 'folder'."
            )
        _require_whole_rows(table, records, width, titles.index(path_title), titles.index(subject_title))
        subjects = list(map(subject_name, others.pop(subject_title)))
        # A column of row numbers that has no title is no fact about the images, and a full path is private.
        attributes = {
            title: cells
            for title, cells in others.items()
            if not (table.titles and title == untitled(0)) and not any(map(is_absolute, cells))
        }
        return list(map(tidy, columns[path_title])), subjects, attributes

    def _path_column(self, columns: dict[str, list[str]], of_images: list[str], records: list[Record]) -> str:
        if "path" in columns:
            return "path"
        candidates = of_images or [title for title in columns if is_image_title(title) and not is_subject_title(title)]
        if len(candidates) > 1:
            candidates = [title for title in candidates if "path" in title] or candidates
        if len(candidates) == 1:
            return candidates[0]
        found = f"images in several columns, {some(candidates)}" if candidates else "no column of image files"
        raise UserError(
            f"{self.root} has {found}: line {records[0].number} is {excerpt(records[0].cells)}. Each row should hold "
            "one image's path and its subject. A header with 'path' and 'subject' says which columns those are."
        )


def _is_header(titles: Cells) -> bool:
    return len(titles) > 1 and any(map(is_image_title, titles)) and any(map(is_subject_title, titles))


def _marked_titles(columns: dict[str, list[str]]) -> list[str] | None:
    """Each row's subject, if every subject has a column of its own that holds 1 or 0."""
    rows = [list(map(subject_name, row)) for row in zip(*columns.values(), strict=True)]
    if len(columns) < 2 or not all(row.count("1") == 1 == len(row) - row.count("0") for row in rows):
        return None
    titles = list(columns)
    return [titles[row.index("1")] for row in rows]


def _require_whole_rows(table: Table, records: list[Record], width: int, path: int, subject: int) -> None:
    faults = []
    standard = "the header" if table.titles else "the other rows"
    # A first row whose file is missing, and has no image suffix, must not pass for a title.
    usual = shape(tidy(cell(records[0].cells, path)))
    for number, text in table.above:
        if usual != "a" and shape(tidy(cell(table.cells(text), path))) == usual:
            faults.append((number, f"{excerpt([text])} names no file", "Correct it, or remove the line."))
    for number, cells in records:
        if len(cells) > width:
            faults.append((number, f"more cells than {standard}", "Quote text that holds the separator."))
        for column, what in ((path, "path"), (subject, "subject")):
            if not cell(cells, column):
                faults.append(
                    (number, f"the {what} is empty in {excerpt(cells)}", f"Give a {what}, or remove the row.")
                )
    refuse_lines(table.path, faults)


def _without_own_place(paths: list[str]) -> list[str]:
    """Names are stored with a run, so those that are full paths lose the folders that they share."""
    place = shared_folders([path for path in paths if is_absolute(path)])
    return [re.sub(r"^(?:[A-Za-z]:)?/+", "", path.removeprefix(place)) if is_absolute(path) else path for path in paths]


class _Disk:
    """The files beside a list. A list may differ from the disk in letter case and accents, and omit suffixes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def has(self, name: str) -> bool:
        name = tidy(name)
        if "/" in name and not has_image_suffix(name):
            return bool(self._find(self.folder, name))
        return os.path.isfile(os.path.join(self.folder, name))  # noqa: PTH113, PTH118 - never raises, and quick

    def is_image(self, text: str) -> bool:
        return has_image_suffix(text) or self.has(text)

    def are_images(self, cells: Sequence[str]) -> bool:
        sample = cells[:: len(cells) // _SAMPLE + 1]
        return 2 * sum(map(self.is_image, sample)) > len(sample)

    def evidence(self, cells: Cells) -> int:
        """A row has an image and something beside it. A file that exists says more than a suffix."""
        cells = cells[:_SAMPLE]
        if not any(map(self.is_image, cells)):
            return 0
        return 1 + (len(cells) > 1) + any(map(self.has, cells))

    def rejoin(self, words: Cells) -> Cells:
        return rejoined(words, self.has) if 2 < len(words) < _SAMPLE else words

    def places(self, source: Path, names: list[str]) -> list[str]:
        """Where the files are: beside the list, or else all in one folder there."""
        places = [self._find(self.folder, name) for name in names]
        if names and not any(places):
            holders = [inner for inner in self.folder.iterdir() if self._find(inner, names[0])]
            if len(holders) == 1:
                places = [self._find(holders[0], name) for name in names]
        if missing := [name[:200] for name, place in zip(names, places, strict=True) if not place]:
            raise UserError(
                f"{source} names {count(len(missing), 'file')} not found in {self.folder}: "
                f"{some(missing)}. Correct the paths, or leave them out with 'exclude'."
            )
        return places

    def _find(self, folder: Path, name: str) -> str:
        """The file's path, or nothing."""
        if os.path.isfile(place := os.path.join(folder, name)):  # noqa: PTH113, PTH118
            return place
        for part in Path(name).parts:
            alike = self._listing(folder).get(part.casefold(), [])
            folder = alike[0] if len(alike) == 1 else folder / part
        return str(folder) if os.path.isfile(folder) else ""  # noqa: PTH113

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        """By name in lower case, with and without an image's suffix."""
        if folder not in self._listings:
            try:
                paths = list(folder.iterdir())
            except (OSError, ValueError):
                paths = []
            by_stem = grouped(paths, lambda path: stem(tidy(path.name)).casefold())
            self._listings[folder] = by_stem | grouped(paths, lambda path: tidy(path.name).casefold())
        return self._listings[folder]
