"""What all data sets made of image files share."""

from collections import Counter
from collections.abc import Iterable, Sequence

from facesub.core.errors import UserError, count, some
from facesub.datasets.base import Catalogue, Face, Stored
from facesub.datasets.eyes import eyes_from
from facesub.datasets.files import File
from facesub.datasets.names import excluded
from facesub.options import Location, Many, option


class OnDisk(Stored):
    """The options of every data set made of image files."""

    eyes: Location | None = option(None, "A file of eye coordinates, for `align`.")
    exclude: Many[str] = option((), "Glob patterns of files or folders to leave out.")

    def without_excluded(self, files: list[File], notes: list[str]) -> list[File]:
        left_out: set[str] = set()
        for pattern in self.exclude:
            left_out |= (found := excluded((file.name for file in files), [pattern]))
            notes.append(f"Excluding '{pattern}' leaves out {count(len(found), 'file')}.")
        return [file for file in files if file.name not in left_out]

    def assemble(self, title: str, faces: Sequence[Face], notes: Iterable[str], credit: str = "") -> Catalogue:
        if not faces:
            raise UserError(f"{title} has no images. {' '.join(notes)}".strip())
        if twice := [name for name, times in Counter(face.name for face in faces).items() if times > 1]:
            raise UserError(f"{title} has {some(twice)} more than once. Keep one of each.")
        return Catalogue(
            title,
            tuple(faces),
            credit,
            eyes_from(self.eyes, faces) if self.eyes else None,
            notes=tuple(notes),
            exclude=self.exclude,
        )
