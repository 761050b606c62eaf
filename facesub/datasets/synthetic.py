"""Generated faces, for trying things without any download."""

from dataclasses import dataclass

import xxhash
from pydantic import model_validator

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.datasets.base import Catalogue, Dataset, Face
from facesub.datasets.picture import Picture
from facesub.datasets.portraits import Portrait, Variation
from facesub.options import Count, Whole, option

CREDIT = "Synthetic faces drawn by facesub; they show no real person"


def title_of(catalogue: Catalogue, synthetic: Array) -> str:
    """The data set's title, which says so if any of its images are synthetic."""
    if not synthetic.any() or "synthetic" in catalogue.title:
        return catalogue.title
    return f"synthetic {catalogue.title}" if synthetic.all() else f"partly synthetic {catalogue.title}"


def credit_of(catalogue: Catalogue, synthetic: Array) -> str:
    """Drawings in a real data set's layout are not its makers' work."""
    return CREDIT if synthetic.all() else catalogue.credit


@dataclass(frozen=True)
class Drawn:
    portrait: Portrait

    def digest(self) -> bytes:
        return xxhash.xxh3_128_digest(repr(self.portrait).encode())

    def read(self) -> Picture:
        return Picture(self.portrait.render(), synthetic=True)


class Synthetic(Dataset):
    """Generated faces with known eye positions. Every output from them says "synthetic"."""

    kind = "synthetic"
    subjects: Count = option(40, "The number of subjects.")
    images_per_subject: Count = option(10, "The number of images of each.")
    width: Count = option(46, "The images' width.", ge=8, le=limits.IMAGE_SIDE)
    height: Count = option(56, "Their height.", ge=8, le=limits.IMAGE_SIDE)
    expression: float = option(1.0, "How much expressions vary; 0 is not at all.", ge=0, le=5)
    lighting: float = option(1.0, "How much the lighting varies.", ge=0, le=5)
    pose: float = option(1.0, "How much position, tilt and size vary.", ge=0, le=5)
    seed: Whole = option(0, "Chooses the people and their pictures. The run's seed does not change them.")

    @model_validator(mode="after")
    def _within_limit(self) -> "Synthetic":
        if (images := self.subjects * self.images_per_subject) > limits.SYNTHETIC_IMAGES:
            raise ValueError(f"{images:,} images are past the limit of {limits.SYNTHETIC_IMAGES:,}")
        return self

    def portraits(self) -> dict[str, Portrait]:
        variation = Variation(self.expression, self.lighting, self.pose)
        return {
            f"s{subject + 1}/{shot + 1}": Portrait(self.seed, subject, shot, self.width, self.height, variation)
            for subject in range(self.subjects)
            for shot in range(self.images_per_subject)
        }

    def open(self) -> Catalogue:
        portraits = self.portraits()
        return Catalogue(
            "synthetic faces",
            tuple(Face(name, name.split("/")[0], Drawn(portrait)) for name, portrait in portraits.items()),
            CREDIT,
            lambda faces: [portraits[face.name].eyes() for face in faces],
        )
