"""Lists of image names: CSU's .srt, NIST's .names and .txt, or a column saved from a spreadsheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from facesub.core.errors import UserError, count, some
from facesub.core.progress import say
from facesub.datasets.base import Catalogue
from facesub.datasets.names import Index, excluded, has_image_suffix, shape, stem, tidy
from facesub.datasets.table import IMAGE_COLUMN, find_table, read_lines

HEADING = re.compile(
    r"(?:path|file|file_?name|name|image|probe|gallery|train|training|test|list|impostor|subject|label|sep=)s?:?",
    re.IGNORECASE,
)
_SEPARATORS = (r"[,;|\t]", r'"', r"\s+")


@dataclass
class _Line:
    """The images on a line, with the words that named them, and its other words."""

    found: list[tuple[int, str]] = field(default_factory=list)
    other: list[str] = field(default_factory=list)
    excused: set[str] = field(default_factory=set)


class ListReader:
    """Resolves lists against a catalogue. Every entry must be found, once, unless the config leaves it out."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.faces, self.exclude = catalogue.faces, catalogue.exclude
        self.index, self.left_out = Index([face.name for face in self.faces]), Index(list(catalogue.left_out))
        self.subjects = set(catalogue.subjects) - self.index.exact.keys()

    def read(self, path: Path) -> tuple[str, ...]:
        """The catalogue's names for the images that the list names."""
        found: list[tuple[int, str]] = []
        missing: list[str] = []
        for number, text in _lines(path):
            line = _Line()
            try:
                self._take(text, _SEPARATORS, line, whole=True)
            except UserError as error:
                raise UserError(f"{path}:{number}: {error}") from None
            if not (found or missing or line.found or line.excused) and self._is_title(text, line.other):
                continue
            own = {self.faces[image].subject for image, _ in line.found} | line.excused
            found += line.found
            missing += [f"{word[:200]} (line {number})" for word in line.other if word not in own]
        if missing:
            raise UserError(
                f"{path} names {count(len(missing), 'image')} that the data set lacks: {some(missing, 20)}. "
                "Add the images, correct the list, or leave them out with 'exclude'."
            )
        if not found:
            raise UserError(f"{path} names no image of the data set, whose names look like '{self.faces[0].name}'.")
        self._require_one_place(path, found)
        names = [self.faces[image].name for image, _ in found]
        if repeated := [name for name, times in Counter(names).items() if times > 1]:
            raise UserError(f"{path} lists {some(repeated)} more than once. Keep one of each.")
        return tuple(names)

    def _take(self, text: str, separators: Sequence[str], line: _Line, whole: bool = False) -> None:
        """Names may hold spaces, so text is split only as far as it takes to find images."""
        text = text.strip().strip('"').strip()
        if not text:
            return
        if text in self.subjects and not whole:
            line.other.append(text)
        elif (image := self.index.find(text)) is not None:
            line.found.append((image, text))
        elif self.left_out.find(text) is not None or self._is_excluded(text):
            line.excused |= {text, text[:5], *tidy(text).split("/")}  # with what may be its subject
        elif separators:
            for part in re.split(separators[0], text):
                self._take(part, separators[1:], line)
        else:
            line.other.append(text)

    def _is_excluded(self, word: str) -> bool:
        return not re.search(r"[\s,;|]", word) and bool(excluded({tidy(word), stem(tidy(word))}, self.exclude))

    def _is_title(self, text: str, words: list[str]) -> bool:
        """Whether an opening line is a title or header. In doubt it is a missing image."""
        if all(map(HEADING.fullmatch, words)):
            return True
        shapes = {shape(part) for name in self.index.names for part in (name, name.split("/")[-1])} - {"a", "0"}
        cells = [tidy(cell.strip(' "')) for cell in re.split(_SEPARATORS[0], text)]
        named = {part for cell in cells for part in cell.split("/") if not part.isdecimal()} & self.subjects
        if len(words) == 1 or named or any(has_image_suffix(w) or shape(tidy(w)) in shapes for w in words + cells):
            return False
        say(f"Taking this line of a list for its title: {text.strip()[:80]!r}")
        return True

    def _require_one_place(self, path: Path, found: list[tuple[int, str]]) -> None:
        """Leading folders are ignored as the data set's own place, so they must be the same throughout."""
        places = {
            "/".join(tidy(text).casefold().split("/")[: -1 - self.faces[image].name.count("/")]): text
            for image, text in found
            if "/" in self.faces[image].name
        }
        if len(places) > 1:
            raise UserError(f"{path} puts its images in different places, as in {some(places.values(), 3)}. Use one.")


def _lines(path: Path) -> list[tuple[int, str]]:
    """Numbered lines without comments; of a table with a column of images, only that column."""
    lines = read_lines(path)
    table = find_table(path, lines, lambda titles: any(map(IMAGE_COLUMN.fullmatch, titles)) and all(titles[:2]))
    column = table.image_column() if table else None
    if table is None or column is None or any(any(cells[len(table.titles) :]) for _, cells in table.rows):
        return [(number, line) for number, line in enumerate(lines, 1) if not line.lstrip().startswith("#")]
    return [(number, cells[column] or " ".join(cells)) for number, cells in table.rows]
