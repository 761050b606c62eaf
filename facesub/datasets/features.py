"""Vectors that another program computed from the images, such as a network's embeddings."""

from collections import Counter
from collections.abc import Sequence

from facesub.core.arrays import Array
from facesub.core.errors import Problem, UserError, some
from facesub.datasets.array import Row
from facesub.datasets.base import Catalogue, Face
from facesub.datasets.columns import same_grouping
from facesub.datasets.label_files import read_labels
from facesub.datasets.layout import Layout, guess_pattern, subject_in
from facesub.datasets.names import natural, shared_folders, tidy
from facesub.datasets.parts import PART
from facesub.datasets.stacked import Stacked, take_names
from facesub.datasets.subjects import subject_name
from facesub.options import Location, option


class Features(Stacked):
    """A vector for each image, with labels. Given the images' names, a run pairs with a run on the images."""

    kind = "features"
    travelling = ("labels", "names")
    usual_variables = ("features", "embeddings", "encodings", "feats", "vectors", "descriptors", "fea", "data", "x")
    names: Location | None = option(None, "An `.npy` or text file with each row's image name, if `root` has none.")

    def shaped(self, images: Array) -> Array:
        return images.reshape(len(images), 1, -1)

    def catalogue(self) -> Catalogue:
        notes: list[str] = []
        stack = self.stack(notes)
        names = self._names_from_file(len(stack.rows)) or stack.names or []
        if stack.subjects and len(set(names)) < len(names):  # each subject has a 1.png
            names = [f"{subject}/{name}" for subject, name in zip(stack.subjects, names, strict=True)]
        names = self._tidied(names)
        layout = Layout.of(names)
        subjects = stack.subjects or self._subjects_from(layout, notes)
        names = names or [str(row + 1) for row in range(len(stack.rows))]
        faces = []
        for row, name in enumerate(names):
            part = {PART: layout.parts[name]} if layout.parts else {}
            faces.append(Face(name, subjects[row], Row(stack.rows[row]), part | stack.facts(row)))
        return Catalogue(self.root.name, tuple(_in_order(faces, layout)), notes=tuple(notes), numbering=tuple(names))

    def _names_from_file(self, rows: int) -> list[str] | None:
        if self.names is None:
            return None
        columns = read_labels(self.names, spaces_separate=False)
        names = take_names(columns) or next(iter(columns.values()))
        if len(names) != rows:
            text = f"{self.root} has {rows} vectors, but {self.names} has {len(names)} names."
            raise UserError(Problem(text, ("dataset", "names")))
        return names

    def _tidied(self, given: Sequence[str]) -> list[str]:
        """As a folder of the images would name them: without the leading folders that all share."""
        names = list(map(tidy, given))
        place = shared_folders(names)
        names = [name.removeprefix(place) for name in names]
        if twice := [name for name, times in Counter(names).items() if times > 1 or not name]:
            raise UserError(f"{self.names or self.root} has the name {some(map(repr, twice))} more than once, or none.")
        return names

    def _subjects_from(self, layout: Layout, notes: list[str]) -> list[str]:
        folders = layout.subject_folders()
        if not folders:
            raise self.no_labels()
        notes.append("The subjects are taken from the folders in the images' names.")
        return list(map(subject_name, folders))


def _in_order(faces: list[Face], layout: Layout) -> list[Face]:
    """The order of the images' own data set, so that a seed gives the same splits on both.

    Labels are often recoded as numbers, so the subjects are sorted by what the names call them, where that is clear.
    """
    names, subjects = [face.name for face in faces], [face.subject for face in faces]
    if all(map(str.isdecimal, names)):
        return sorted(faces, key=lambda face: int(face.name))
    called = layout.subject_folders()
    if not called and (pattern := guess_pattern(names)):
        called = [subject_in(name, pattern) for name in names]
    keys = called if called and same_grouping(called, subjects) else subjects
    order = sorted(range(len(faces)), key=lambda i: (natural(keys[i]), natural(names[i])))
    return [faces[i] for i in order]
