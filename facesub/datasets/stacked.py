"""What the data sets that lie in one array have in common: finding the rows, and a subject for each."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

import numpy as np

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import UserError, some
from facesub.datasets.array_files import is_array_file, read_arrays
from facesub.datasets.base import Stored
from facesub.datasets.columns import is_image_title, is_subject_title, subject_column, untitled
from facesub.datasets.label_files import read_labels
from facesub.datasets.names import Index, has_image_suffix, is_absolute
from facesub.datasets.number_table import read_numbers
from facesub.datasets.parts import PART, part_called
from facesub.datasets.subjects import number_in, subject_name
from facesub.datasets.variables import as_text, come_in_parts, image_variable, stacks_among, vectors_among
from facesub.options import AnyCase, Count, Location, option

_USUAL_LABELS = ("labels", "gnd")
_OLIVETTI_SHAPE = (4096, 400)


@dataclass(frozen=True)
class Stack:
    """An entry for each image in all of these. `subjects` and `names` are None where the files do not give them."""

    rows: Sequence[Array]
    subjects: list[str] | None
    names: list[str] | None
    attributes: Mapping[str, list[str]]
    credit: str = ""

    def facts(self, row: int) -> dict[str, str]:
        return {title: cells[row] for title, cells in self.attributes.items()}


class Stacked(Stored):
    travelling: ClassVar[tuple[str, ...]] = ("labels",)
    usual_variables: ClassVar[tuple[str, ...]]
    root: Location = option(..., "The file: `.npz`, `.npy` (also zipped), `.mat`, or a CSV with a row for each image.")
    labels: Location | None = option(None, "An `.npy` file, or a text file with a subject a line, if `root` has none.")
    images_per_subject: Count | None = option(None, "In place of labels: subjects follow in runs of this length.")
    images_along: Annotated[Literal["first", "last"], AnyCase] | None = option(
        None, "The axis that runs over the images. By default the one as long as the labels."
    )
    variable: str | None = option(None, "The name of the array that holds the images, where that is unclear.")
    subject: str | None = option(None, "The name of the array or column that holds the labels, where that is unclear.")

    @abstractmethod
    def shaped(self, images: Array) -> Array:
        """Images along the first axis, each in the shape that it is read in."""

    def stack(self, notes: list[str]) -> Stack:
        given = read_labels(self.labels) if self.labels else {}
        if is_array_file(self.root):
            stack = self._from_variables(read_arrays(self.root), given, notes)
        else:
            numbers, columns = read_numbers(self.root, None if self.labels else self.subject, notes)
            if self.images_along == "last":
                numbers, columns = numbers.T, {}
            stack = self._labelled(list(self.shaped(numbers)), columns, given, notes)
        if len(stack.rows) > limits.IMAGES or max(row.size for row in stack.rows) > limits.IMAGE_PIXELS:
            raise UserError(
                f"{self.root} is past the limit of {limits.IMAGES:,} images or {limits.IMAGE_PIXELS:,} pixels."
            )
        if stack.subjects is None and self.images_per_subject:
            return replace(stack, subjects=self._runs(len(stack.rows), self.images_per_subject))
        return stack

    def no_labels(self) -> UserError:
        if self.labels:
            return UserError(f"{self.labels} has no column of subjects. Give it one, under the title 'subject'.")
        return UserError(
            f"{self.root} has no labels. Set 'labels' to a file of them, or 'images_per_subject'. "
            "If they are in this file, set 'subject' to their array or column, such as column1."
        )

    def _from_variables(self, arrays: dict[str, Array], given: dict[str, list[str]], notes: list[str]) -> Stack:
        if not self.variable and not given and come_in_parts(arrays):
            return self._joined(arrays, notes)
        name = image_variable(self.root, arrays, self.usual_variables, self.variable)
        images, vectors = arrays[name], vectors_among(arrays)
        if images.dtype == object:
            return self._from_cells(images, vectors, given, notes)
        if images.ndim > 4:
            raise UserError(f"'{name}' in {self.root} has shape {images.shape}. Expected at most 4 axes.")
        is_olivetti = name == "faces" and images.shape == _OLIVETTI_SHAPE
        labels = self._label_count(images.shape, vectors, given)
        if is_olivetti or self._images_are_last(images.shape, labels):
            images = np.moveaxis(images, -1, 0)
        if labels not in (None, len(images)):
            raise self._miscount(f"images of shape {images.shape}", labels)
        stack = self._labelled(list(self.shaped(np.asarray(images))), _columns(vectors, len(images)), given, notes)
        if not is_olivetti:
            return stack
        subjects = stack.subjects or self._runs(len(images), self.images_per_subject or 10)
        return replace(stack, subjects=subjects, credit="AT&T Laboratories Cambridge")

    def _joined(self, arrays: dict[str, Array], notes: list[str]) -> Stack:
        """Variables such as trainX, trainY, testX and testY, one part after the other."""
        rows: list[Array] = []
        subjects, parts = [], []
        for part in dict.fromkeys(filter(None, map(part_called, stacks_among(arrays)))):
            own = {name: array for name, array in arrays.items() if part_called(name) == part}
            stack = self._from_variables(own, {}, notes)
            if stack.subjects is None:
                raise UserError(f"{self.root} has no labels for its {part} images, among {some(own)}.")
            rows += stack.rows
            subjects += stack.subjects
            parts += [part] * len(stack.rows)
        return Stack(rows, subjects, None, {PART: parts})

    def _from_cells(
        self, cells: Array, vectors: dict[str, Array], given: dict[str, list[str]], notes: list[str]
    ) -> Stack:
        """A MATLAB cell array: a cell for each image where labels say so, and otherwise one for each subject."""
        if min(cells.shape) > 1:
            return self._from_grid(cells, notes)
        entries = list(cells.ravel())
        columns = _columns(vectors, len(entries))
        labels = [texts for texts in (given or columns).values() if len(texts) == len(entries)]
        has_labels = self.images_per_subject or any(len(set(texts)) < len(texts) for texts in labels)
        if has_labels and all(map(_may_be_one_image, entries)):
            return self._labelled([self._one_image(entry) for entry in entries], columns, given, notes)
        groups = [self._subjects_images(entry) for entry in entries]
        called = next((texts for texts in columns.values() if len(set(texts)) == len(texts)), None)
        called = called or [str(number) for number in range(1, len(groups) + 1)]
        rows = [image for group in groups for image in group]
        subjects = [subject for subject, group in zip(called, groups, strict=True) for _ in group]
        if not rows:
            raise UserError(f"the cells of {self.root} are empty.")
        return self._labelled(rows, {"subject": subjects}, given, notes)

    def _from_grid(self, cells: Array, notes: list[str]) -> Stack:
        """Cells in rows and columns, an image in each. Those of a subject with fewer images are empty."""
        if cells.ndim > 2 or not self.images_along:
            raise UserError(
                f"{self.root} has {'×'.join(map(str, cells.shape))} cells. Set 'images_along' to last if each row "
                "is a subject, or to first if each column is."
            )
        by_subject = cells if self.images_along == "last" else cells.T
        filled = [(subject, entry) for (subject, _), entry in np.ndenumerate(by_subject) if entry.size]
        subjects = [str(subject + 1) for subject, _ in filled]
        return self._labelled([self._one_image(entry) for _, entry in filled], {"subject": subjects}, {}, notes)

    def _one_image(self, entry: Array) -> Array:
        if entry.dtype.kind not in "biuf" or not entry.size or entry.ndim > 3:
            raise UserError(f"{self.root} has a cell of {entry.dtype} with shape {entry.shape}, which is no image.")
        is_flat = entry.size == max(entry.shape)
        return np.asarray(self.shaped(entry.reshape(1, -1) if is_flat else entry[None])[0])

    def _subjects_images(self, entry: Array) -> list[Array]:
        if entry.dtype == object:
            return [self._one_image(inner) for inner in entry.ravel() if inner.size]
        if not entry.size:
            return []
        # Without a word on it, a matrix could be one image, and three layers its colours.
        if not self.images_along and (entry.ndim == 2 or entry.shape[2:] == (3,)):
            raise UserError(
                f"{self.root} has cells of shape {entry.shape}. If each is one image, give 'labels' or "
                "'images_per_subject'. If each holds a subject's images, set 'images_along' to first or last."
            )
        stacked = entry if self.images_along == "first" else np.moveaxis(entry, -1, 0)
        return [self._one_image(image) for image in stacked]

    def _label_count(
        self, shape: tuple[int, ...], vectors: dict[str, Array], given: dict[str, list[str]]
    ) -> int | None:
        """The length of what must be the labels, or else of a vector that could be."""
        if given:
            return len(next(iter(given.values())))
        if self.images_per_subject:
            return None
        lengths = {title: len(vector) for title, vector in vectors.items()}
        if usual := [lengths[title] for title in (self.subject, *_USUAL_LABELS) if title in lengths]:
            return usual[0]
        titled = [length for title, length in lengths.items() if is_subject_title(title) and length > 1]
        grouping = [len(vector) for vector in vectors.values() if len(np.unique(vector)) <= len(vector) / 2]
        fitting = [length for length in (shape[0], shape[-1]) if length in titled + grouping]
        return next(iter(fitting + titled), None)

    def _images_are_last(self, shape: tuple[int, ...], labels: int | None) -> bool:
        if self.images_along:
            return self.images_along == "last"
        if labels is not None:
            return shape[0] != labels == shape[-1]
        # NumPy users stack images along the first axis, but MATLAB users along either.
        if self.root.suffix.lower() != ".mat" or not self.images_per_subject or shape[-1] % self.images_per_subject:
            return False
        if shape[0] % self.images_per_subject:
            return True
        raise UserError(
            f"{self.root} has shape {shape}, so its images are unclear. Set 'images_along' to first or last."
        )

    def _labelled(
        self, rows: list[Array], own: dict[str, list[str]], given: dict[str, list[str]], notes: list[str]
    ) -> Stack:
        """`own` are the columns in the images' file, and `given` those in the file of labels."""
        if given and (labels := len(next(iter(given.values())))) != len(rows):
            raise self._miscount(f"{len(rows)} images", labels)
        own_names, given_names = take_names(own), take_names(given)
        if own_names and given_names and own_names != given_names:
            given = self._reordered(given, given_names, own_names)
        columns = given if self.labels else own
        title = None
        if self.labels or not self.images_per_subject:
            usual = next((title for title in _USUAL_LABELS if title in columns and "subject" not in columns), None)
            title = subject_column(self.labels or self.root, columns, self.subject or usual, notes)
        subjects = None if title is None else self._subjects(columns.pop(title))
        attributes = {
            title: cells
            for title, cells in (own | given).items()
            if title != untitled(0) and not any(map(is_absolute, cells))
        }
        return Stack(rows, subjects, own_names or given_names, attributes)

    def _reordered(self, given: dict[str, list[str]], theirs: list[str], ours: list[str]) -> dict[str, list[str]]:
        index = Index(theirs)
        found = [index.find(name) for name in ours]
        if missing := [name for name, row in zip(ours, found, strict=True) if row is None]:
            raise UserError(f"{self.labels} has no line for {some(missing)}, which {self.root} names.")
        order = [row for row in found if row is not None]
        return {title: [cells[row] for row in order] for title, cells in given.items()}

    def _subjects(self, labels: list[str]) -> list[str]:
        subjects = list(map(subject_name, labels))
        numbers = [number_in(subject) for subject in set(subjects)]
        if all(number is not None for number in numbers) and 2 * len(numbers) > len(subjects):
            fractions = [number for number in numbers if number and number != int(number)]
            if fractions:
                raise UserError(f"the labels of {self.root} are fractions, such as {min(fractions)}, not subjects.")
        return subjects

    def _miscount(self, images: str, labels: int | None) -> UserError:
        where = f" in {self.labels}. A header there should be 'label' or 'subject'" if self.labels else ""
        return UserError(f"{self.root} has {images} but {labels} labels{where}.")

    def _runs(self, images: int, length: int) -> list[str]:
        if images % length:
            raise UserError(f"{self.root} has {images} images, which is no multiple of {length} per subject.")
        return [str(i // length + 1) for i in range(images)]


def _may_be_one_image(entry: Array) -> bool:
    return entry.dtype != object and all(channels <= 4 for channels in entry.shape[2:])


def _columns(vectors: Mapping[str, Array], length: int) -> dict[str, list[str]]:
    return {title: as_text(vector) for title, vector in vectors.items() if len(vector) == length}


def take_names(columns: dict[str, list[str]]) -> list[str] | None:
    """Remove and return the column that names the images. Under a title such as `name` may also be people."""
    for title, cells in columns.items():
        is_distinct = len(set(cells)) == len(cells)
        if all(map(has_image_suffix, cells)) or (is_distinct and (is_image_title(title) or "/" in cells[0])):
            return columns.pop(title)
    return None
