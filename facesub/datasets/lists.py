"""Lists of image names: any number of names on a line, or a table with one column of them."""

import re
from collections import Counter
from pathlib import Path

from facesub.core.errors import UserError, count, some
from facesub.core.progress import say
from facesub.datasets.base import Catalogue
from facesub.datasets.columns import is_image_title, is_person_title, is_subject_title, same_grouping
from facesub.datasets.names import Index, excluded, has_image_suffix, shape, stem, tidy
from facesub.datasets.parts import part_called
from facesub.datasets.subjects import likeness, number_in, subject_name
from facesub.datasets.table import Cells, Line, Record, Table, cell, excerpt, read_lines, table_of

_SAMPLE = 200
_NAME_THE_COLUMN = "Add a header that calls the images' column 'path'."

Entry = tuple[int, str]
"""A line's number, and a name on it."""


class ListReader:
    """Resolves lists against a catalogue. Every entry must be found, once, unless the config leaves it out."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.faces, self.exclude = catalogue.faces, catalogue.exclude
        self.index = Index([face.name for face in self.faces])
        self.left_out = Index(catalogue.left_out)

    def read(self, path: Path) -> tuple[str, ...]:
        """The catalogue's names for the images that the list names."""
        table = table_of(path, read_lines(path), self._evidence, _is_header, self._rejoin)
        records = list(table.records())
        for line in table.above:
            if not self._is_title(table, line):
                records.insert(0, Record(line.number, table.cells(line.text)))
        found = self._found(path, self._entries(table, records))
        self._require_one_place(path, found)
        names = [self.faces[image].name for image, _ in found]
        if repeated := [name for name, times in Counter(names).items() if times > 1]:
            raise UserError(f"{path} lists {some(repeated)} more than once. Keep one of each.")
        return tuple(names)

    def _is_image(self, text: str) -> bool:
        return bool(text) and (self.index.knows(text) or self._is_left_out(text))

    def _is_left_out(self, text: str) -> bool:
        if self.left_out.knows(text):
            return True
        return not re.search(r"[\s,;|]", text) and bool(excluded({tidy(text), stem(tidy(text))}, self.exclude))

    def _evidence(self, cells: Cells) -> int:
        return sum(map(self._is_image, cells[:_SAMPLE]))

    def _rejoin(self, words: Cells) -> Cells:
        return self.left_out.rejoin(self.index.rejoin(words))

    def _is_title(self, table: Table, line: Line) -> bool:
        """Whether an opening line is a title or header. In doubt it is a missing image."""
        cells = [tidy(text) for text in table.cells(line.text) if text]
        if _is_header(cells):
            return True
        words = line.text.split()
        shapes = {shape(part) for name in self.index.names for part in (name, name.split("/")[-1])} - {"a", "0"}
        subjects = {face.subject for face in self.faces}
        named = any(part in subjects and not part.isdecimal() for text in cells for part in text.split("/"))
        alike = any(has_image_suffix(text) or shape(tidy(text)) in shapes for text in [*words, *cells])
        if named or alike or len(words) == len(cells) == 1 or all(map(str.isdecimal, cells)):
            return False
        say(f"Taking this line of a list for its title: {excerpt(words)}")
        return True

    def _entries(self, table: Table, records: list[Record]) -> list[Entry]:
        """The cells that stand for images."""
        titled = [i for i, title in enumerate(table.titles) if is_image_title(title)]
        if titled and all(len(cells) <= len(table.titles) for _, cells in records):
            column = max(titled, key=lambda i: self._evidence([cell(cells, i) for _, cells in records]))
            for other, title in enumerate(table.titles):
                if is_person_title(title) and not self._are_subjects(records, column, other):
                    raise self._disagreement(table.path, records, column, f"the column '{title}'")
            return [(number, cell(cells, column) or " ".join(cells)) for number, cells in records]
        skipped = self._columns_of_labels(table.path, records)
        entries = []
        for number, cells in records:
            names = [text for i, text in enumerate(cells) if text and i not in skipped]
            entries += [(number, name) for name in names or [" ".join(cells)]]
        return entries

    def _columns_of_labels(self, path: Path, records: list[Record]) -> set[int]:
        """The columns that hold subjects, and other facts beside them. A label may look like an image's name."""
        width = min(max((len(cells) for _, cells in records), default=0), _SAMPLE)
        if width < 2:
            return set()
        samples = [[cells[i] for _, cells in records[:_SAMPLE] if cell(cells, i)] for i in range(width)]
        filled = [i for i in range(width) if 2 * len(samples[i]) > len(records[:_SAMPLE])]
        named = [i for i in filled if self._evidence(samples[i])]
        if not named:
            return set()
        images = max(named, key=lambda i: (_detail(samples[i]), len(set(filter(self._is_image, samples[i])))))
        others = [i for i in filled if i != images]
        labels = {i for i in others if not self._are_images(samples[i], samples[images])}
        labels |= {i for i in others if _detail(samples[i]) == 0 and self._spell_subjects(records, images, i)}
        if labels and not any(self._are_subjects(records, images, i) for i in labels):
            raise self._disagreement(path, records, images, f"column {min(labels) + 1}")
        if width == 2 and others and not labels and _detail(samples[images]) == 0:
            self._require_one_subject_a_line(path, records)
        return labels

    def _are_images(self, cells: Cells, known: Cells) -> bool:
        """Whether cells are meant as images, as those in `known` are, even if the data set lacks them."""
        if _detail(cells) == 0 < _detail(known):
            return False
        shapes = {shape(tidy(text)) for text in known}
        return any(has_image_suffix(text) or shape(tidy(text)) in shapes or self.index.knows(text) for text in cells)

    def _labelled(self, records: list[Record], images: int, labels: int) -> list[tuple[str, str]]:
        """The data set's subject and the list's label, for each row whose image is found."""
        pairs = []
        for _, cells in records:
            found = self.index.candidates(cell(cells, images))
            if len(found) == 1 and cell(cells, labels):
                pairs.append((self.faces[found[0]].subject, subject_name(cells[labels])))
        return pairs

    def _spell_subjects(self, records: list[Record], images: int, labels: int) -> bool:
        pairs = self._labelled(records, images, labels)
        return bool(pairs) and all(likeness(subject) == likeness(label) for subject, label in pairs)

    def _are_subjects(self, records: list[Record], images: int, labels: int) -> bool:
        pairs = self._labelled(records, images, labels)
        return same_grouping([subject for subject, _ in pairs], [likeness(label) for _, label in pairs])

    def _disagreement(self, path: Path, records: list[Record], images: int, column: str) -> UserError:
        return UserError(
            f"in {path}, {column} does not group the images as the data set's subjects do, as from line "
            f"{records[0].number}: {excerpt(records[0].cells)}. Subjects come from the data set; to take them from "
            f"this file, use it as a data set of kind 'list'. To ignore all but column {images + 1}, give it "
            "the title 'path' in a header, and the others titles such as 'note'."
        )

    def _require_one_subject_a_line(self, path: Path, records: list[Record]) -> None:
        for number, cells in records:
            subjects = {self.faces[image].subject for text in cells for image in self.index.candidates(text)}
            if len(subjects) > 1:
                raise UserError(
                    f"{path}:{number}: {excerpt(cells)} could be two images, or an image and its class. "
                    f"Write one image a line. Or: {_NAME_THE_COLUMN}"
                )

    def _found(self, path: Path, entries: list[Entry]) -> list[tuple[int, str]]:
        """Each image's position, with the words that named it."""
        found, missing = [], []
        for number, text in entries:
            try:
                image = self.index.find(text)
            except UserError as error:
                raise UserError(f"{path}:{number}: {error}") from None
            if image is not None:
                found.append((image, text))
            elif not self._is_left_out(text):
                missing.append(f"{text[:200]} (line {number})")
        if not found:
            opening = f" It starts with {missing[0]}." if missing else ""
            raise UserError(
                f"{path} names no image of the data set, whose names look like '{self.faces[0].name}'.{opening}"
            )
        if missing:
            raise UserError(
                f"{path} names {count(len(missing), 'image')} that the data set lacks: {some(missing, 20)}. "
                "Add the images, correct the list, or leave them out with 'exclude'."
            )
        return found

    def _require_one_place(self, path: Path, found: list[tuple[int, str]]) -> None:
        """Leading folders are ignored as the data set's own place, so they must be the same throughout."""
        places = {}
        for image, text in found:
            if depth := self.faces[image].name.count("/"):
                places["/".join(tidy(text).casefold().split("/")[: -1 - depth])] = text
        if len(places) > 1:
            raise UserError(f"{path} puts its images in different places, as in {some(places.values(), 3)}. Use one.")


def _is_header(titles: Cells) -> bool:
    if len(titles) == 1 and titles[0].isascii() and not re.search(r"[\d./]", titles[0]):
        word = titles[0].lower().rstrip(":")
        return (
            is_image_title(word) or is_subject_title(word) or bool(part_called(word)) or word in ("list", "impostors")
        )
    return any(map(is_image_title, titles))


def _detail(cells: Cells) -> int:
    """How surely cells are names of files: 0 for bare numbers, 2 for those with a suffix or folder, else 1."""
    if all(number_in(text) is not None for text in cells):
        return 0
    return 2 if any(has_image_suffix(text) or "/" in tidy(text) for text in cells) else 1
