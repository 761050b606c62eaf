"""What all data sets made of image files share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from facesub.core.errors import UserError, some
from facesub.datasets.base import Catalogue, Eyes, Face, Stored
from facesub.datasets.eyes import eyes_from
from facesub.datasets.finding import CorrectedEyes, FoundEyes, is_eyes_table, marked_faceless
from facesub.options import AnyCase, Location, Many, option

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

    def eyes_of(self, faces: Sequence[Face]) -> Eyes | None:
        """Where the option `eyes` has them looked up."""
        if self.eyes is None:
            return None
        if not isinstance(self.eyes, Path):
            return FoundEyes(self.detector)
        look_up = eyes_from(self.eyes, faces)
        return CorrectedEyes(look_up, marked_faceless(self.eyes)) if is_eyes_table(self.eyes) else look_up

    def assemble(self, title: str, faces: Sequence[Face], notes: Iterable[str], credit: str = "") -> Catalogue:
        if not faces:
            raise UserError(f"{title} has no images. {' '.join(notes)}".strip())
        if twice := [name for name, times in Counter(face.name for face in faces).items() if times > 1]:
            raise UserError(f"{title} has {some(twice)} more than once. Keep one of each.")
        return Catalogue(title, tuple(faces), credit, self.eyes_of(faces), notes=tuple(notes), exclude=self.exclude)
