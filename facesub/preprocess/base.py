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

    A source image also has a `seed`, which its pixels decide, and says whether it is already `normalised`.
    """

    pixels: Array
    eyes: Array | None = None
    mask: Array | None = None
    seed: int = 0
    normalised: bool = False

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


Steps = tuple[Step, ...]


def _beyond_normalisation(steps: Sequence[Step]) -> Sequence[Step]:
    """What remains for an image that CSU has normalised: it has had each of CSU's steps once, from `align` on."""
    if not steps or not steps[0].needs_eyes:
        return steps
    done: set[str] = set()
    for step in steps:
        if not step.csu or step.kind in done:
            break
        done.add(step.kind)
    return steps[len(done) :]


def run_steps(
    steps: Sequence[Step], frame: Frame, shared: dict[Steps, list[Frame]] | None = None, views: bool = True
) -> Array:
    """(views, *shape) in single precision; the first view is the image itself. Without `views` it is the only one.

    `shared` keeps this image's intermediate results, for other lists that begin with the same steps.
    """
    if frame.normalised:
        steps = _beyond_normalisation(steps)
    frames = [frame]
    for done, step in enumerate(steps, 1):
        if shared is not None and (known := shared.get(tuple(steps[:done]))):
            frames = known
            continue
        if step.needs_picture and (frames[0].pixels.ndim < 2 or min(frames[0].pixels.shape) < 2):
            raise UserError(
                f"'{step.kind}' needs an image with rows and columns, but gets a flat vector. Put it before "
                "any step that gives features; for a flattened array, set the data set's width and height."
            )
        frames = [view for frame in frames for view in step.views(frame)] if views else [step.apply(frames[0])]
        if shared is not None:
            shared[tuple(steps[:done])] = frames
    return np.array([frame.pixels for frame in frames], np.float32)
