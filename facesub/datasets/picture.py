"""An image as it was read."""

from dataclasses import dataclass

from facesub.core.arrays import Array


@dataclass(frozen=True)
class Picture:
    """A grey image, (height, width). Integer formats are scaled to 0..255.

    `normalised` says that it is already the output of CSU's normalisation.
    """

    pixels: Array
    synthetic: bool = False
    normalised: bool = False
