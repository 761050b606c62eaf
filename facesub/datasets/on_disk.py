"""What all data sets made of image files share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from facesub.core.errors import UserError, count, some
from facesub.datasets.base import Catalogue, Face, Stored
from facesub.datasets.eyes import eyes_from
from facesub.datasets.files import File
from facesub.datasets.finding import CorrectedEyes, FoundEyes, is_eyes_table
from facesub.datasets.names import excluded
from facesub.options import AnyCase, Location, Many, option

if TYPE_CHECKING:
    EyesSource = Path  # `open` deals with `auto`, so a kind's `catalogue` never meets it
else:
    EyesSource = Annotated[Annotated[Literal["auto"], AnyCase] | Location, Field(union_mode="left_to_right")]


class OnDisk(Stored):
    """The options of every data set made of image files."""

    travelling: ClassVar[tuple[str, ...]] = ("eyes",)

    eyes: EyesSource | None = option(
        None,
        "For `align`: a file of eye coordinates, a folder with such a file for each image, or `auto` to find them.",
    )
    detector: Location | None = option(
        None, "YuNet's ONNX file, for `eyes: auto`. By default it is in `$FACESUB_DATA/models`, or is downloaded there."
    )
    exclude: Many[str] = option((), "Glob patterns of files or folders to leave out.")

    def open(self) -> Catalogue:
        if isinstance(self.eyes, Path):
            catalogue = super().open()
            if catalogue.eyes and is_eyes_table(self.eyes):
                return replace(catalogue, eyes=CorrectedEyes(catalogue.eyes))
            return catalogue
        if self.eyes is None:
            return super().open()
        return replace(self.model_copy(update={"eyes": None}).open(), eyes=FoundEyes(self.detector))

    def without_excluded(self, files: list[File], notes: list[str]) -> list[File]:
        left_out: set[str] = set()
        for pattern in self.exclude:
            found = excluded((file.name for file in files), [pattern])
            left_out |= found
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
