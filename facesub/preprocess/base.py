"""A step turns one image into another. It sees no other image, so nothing can leak from the probes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.options import Kind


@dataclass(frozen=True)
class Frame:
    """`pixels` is (height, width), or flat after a step that gives features. `mask` marks kept pixels.

    A source image also has a `seed`, which its pixels decide. It says whether it is already `normalised`,
    and whether its eyes were `detected`.
    """

    pixels: Array
    eyes: Array | None = None
    mask: Array | None = None
    seed: int = 0
    normalised: bool = False
    detected: bool = False

    def kept(self) -> Array:
        """The kept pixels, flat, in double precision."""
        return (self.pixels.ravel() if self.mask is None else self.pixels[self.mask]).astype(np.float64)

    def with_kept(self, values: Array) -> "Frame":
        if self.mask is None:
            return Frame(values.reshape(self.pixels.shape), self.eyes)
        pixels = np.zeros(self.pixels.shape)
        pixels[self.mask] = values
        return Frame(pixels, self.eyes, self.mask)


class Step(Kind):
    needs_eyes: ClassVar[bool] = False
    needs_picture: ClassVar[bool] = True
    """It needs rows and columns, which flat features no longer have."""
    gives_features: ClassVar[bool] = False
    gives_negatives: ClassVar[bool] = False
    reframes: ClassVar[bool] = False
    """It changes the image's size."""
    csu: ClassVar[bool] = False
    """It is part of CSU's normalisation."""

    def __eq__(self, other: object) -> bool:
        """Equal steps do the same, whether their options were typed or left to the defaults."""
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.kind, *vars(self).values()))

    @abstractmethod
    def apply(self, frame: Frame) -> Frame: ...

    def views(self, frame: Frame) -> list[Frame]:
        """The result, followed by any extra copies to train on and enrol. Probes get `apply` alone."""
        return [self.apply(frame)]

    def for_detected_eyes(self) -> "Step":
        """The step as it applies to a photo whose eyes the detector found."""
        return self


Steps = tuple[Step, ...]


def needs_eyes(*front_ends: Sequence[Step]) -> bool:
    return any(step.needs_eyes for steps in front_ends for step in steps)


class Route:
    """Takes an image through several lists of steps. Steps with which lists begin alike are applied once.

    Without `views`, steps such as `mirror` add no copies of the image.
    """

    def __init__(self, front_ends: Sequence[Sequence[Step]], views: bool = True) -> None:
        self.front_ends, self.views = front_ends, views
        self._plans: dict[tuple[bool, bool], _Plan] = {}

    def run(self, frame: Frame) -> list[tuple[Array, Frame]]:
        """For each list: (views, *shape) in single precision, and the image as it was before it became features."""
        kind = (frame.normalised, frame.detected)
        if kind not in self._plans:
            self._plans[kind] = _Plan([_applying_to(frame, steps) for steps in self.front_ends])
        plan = self._plans[kind]
        results = [[frame]]
        for before, step in plan.moves:
            frames = results[before]
            if step.needs_picture and (frames[0].pixels.ndim < 2 or min(frames[0].pixels.shape) < 2):
                raise UserError(
                    f"'{step.kind}' needs an image with rows and columns, but gets a flat vector. Put it before "
                    "any step that gives features; for a flattened array, set the data set's width and height."
                )
            if self.views:
                results.append([view for earlier in frames for view in step.views(earlier)])
            else:
                results.append([step.apply(frames[0])])
        return [
            (np.array([view.pixels for view in results[end]], np.float32), results[picture][0])
            for end, picture in plan.ends
        ]


class _Plan:
    """Result 0 is the source image, and each of `moves` makes the next from an earlier one.

    `ends` has each list's last result, and its last that is still a picture.
    """

    def __init__(self, front_ends: Sequence[Sequence[Step]]) -> None:
        numbers: dict[tuple[int, Step], int] = {}
        self.ends: list[tuple[int, int]] = []
        for steps in front_ends:
            end = picture = 0
            for step in steps:
                still_a_picture = picture == end and not step.gives_features
                end = numbers.setdefault((end, step), len(numbers) + 1)
                if still_a_picture:
                    picture = end
            self.ends.append((end, picture))
        self.moves = list(numbers)


def _applying_to(frame: Frame, steps: Sequence[Step]) -> Sequence[Step]:
    if frame.normalised:
        steps = _beyond_normalisation(steps)
    return [step.for_detected_eyes() for step in steps] if frame.detected else steps


def _beyond_normalisation(steps: Sequence[Step]) -> Sequence[Step]:
    """What remains for an image that CSU has normalised: it has had each of CSU's steps once, from `align` on."""
    start = next((i for i, step in enumerate(steps) if step.reframes), None)
    if start is None or not steps[start].csu:
        return steps
    done: set[str] = set()
    for step in steps[start:]:
        if not step.csu or step.kind in done:
            break
        done.add(step.kind)
    return [*steps[:start], *steps[start + len(done) :]]


def run_steps(steps: Sequence[Step], frame: Frame, views: bool = True) -> Array:
    """(views, *shape) in single precision; the first view is the image itself. Without `views` it is the only one."""
    return Route([steps], views).run(frame)[0][0]
