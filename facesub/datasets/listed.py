"""A CSV file that lists images and their subjects."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from facesub.core.errors import Problems, UserError, count, some
from facesub.datasets.base import Catalogue, Face
from facesub.datasets.files import on_disk
from facesub.datasets.names import natural, tidy
from facesub.datasets.on_disk import OnDisk
from facesub.datasets.table import find_table, read_lines
from facesub.options import Location, option

_COLUMNS = ("path", "subject")


class Listed(OnDisk):
    """A CSV file with the columns `path` and `subject`. Paths are relative to the file."""

    kind = "list"
    travelling = ("eyes",)
    root: Location = option(..., "The CSV file.")

    def catalogue(self) -> Catalogue:
        notes: list[str] = []
        rows = read_rows(self.root)
        subjects, listing = dict(rows), cache(_by_folded_name)
        files = self.without_excluded([on_disk(name, self._place(name, listing)) for name, _ in rows], notes)
        if missing := [file.name for file in files if not Path(file.place).is_file()]:
            raise UserError(
                f"{self.root} names {count(len(missing), 'file')} not found in {self.root.parent}: "
                f"{some(missing)}. Correct the paths, or leave them out with 'exclude'."
            )
        table = find_table(self.root, read_lines(self.root), lambda titles: set(_COLUMNS) <= set(titles))
        assert table is not None
        further = {title: i for i, title in enumerate(table.titles) if title and title not in _COLUMNS}
        facts = {
            name: {title: cells[i] for title, i in further.items()}
            for (name, _), (_, cells) in zip(rows, table.rows, strict=True)
        }
        faces = [Face(file.name, subjects[file.name], file, facts[file.name]) for file in files]
        catalogue = self.assemble(self.root.name, sorted(faces, key=lambda face: natural(face.subject)), notes)
        return replace(
            catalogue,
            left_out={name: subjects[name] for name in subjects.keys() - {face.name for face in faces}},
            numbering=tuple(subjects),
        )

    def _place(self, name: str, listing: Callable[[Path], dict[str, list[Path]]]) -> str:
        """The file of that name. A list may differ from the disk in letter case and in how accents are coded."""
        path = self.root.parent
        if len(name) > 1000 or any(len(part.encode()) > 255 for part in name.split("/")):
            raise UserError(f"{self.root}: '{name[:60]}...' is too long for a path.")
        if (path / name).exists():
            return str(path / name)
        for part in Path(name).parts:
            alike = listing(path).get(part.casefold(), [])
            path = alike[0] if len(alike) == 1 else path / part
        return str(path)


def _by_folded_name(folder: Path) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in folder.iterdir() if folder.is_dir() else ():
        found[tidy(path.name).casefold()].append(path)
    return found


def read_rows(path: Path) -> list[tuple[str, str]]:
    """(path, subject) for every row."""
    table = find_table(path, read_lines(path), lambda titles: set(_COLUMNS) <= set(titles))
    if table is None:
        raise UserError(f"{path} has no header row with the columns 'path' and 'subject'. Add one.")
    if repeated := [column for column in _COLUMNS if table.titles.count(column) > 1]:
        raise UserError(f"{path} has two columns called '{repeated[0]}'. Rename one.")
    problems = Problems()
    rows = []
    for number, cells in table.rows:
        name, subject = (cells[table.titles.index(column)] for column in _COLUMNS)
        if any(cells[len(table.titles) :]):
            problems.add(f"{path}:{number}: more cells than the header. Quote text that holds the separator.")
        elif not name or not subject:
            problems.add(
                f"{path}:{number}: the {'subject' if name else 'path'} is empty. Fill it in, or remove the row."
            )
        else:
            rows.append((tidy(name), " ".join(subject.split())))
    spellings = defaultdict(set)
    for _, subject in rows:
        spellings[subject.casefold()].add(subject)
    for alike in spellings.values():
        if len(alike) > 1:
            problems.add(
                f"{path}: the subjects {some(map(repr, sorted(alike)))} differ only in letter case. "
                "Spell one person one way, and different people differently."
            )
    problems.raise_any()
    return rows
