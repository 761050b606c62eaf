"""Ways to spoil a probe, before any preprocessing.

What happens to the pixels depends on the run's seed, the kind and the source pixels, and on nothing else. So every
method sees the same spoiled image, and the levels of one kind share their random draws.
"""

import io
import math
from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self, TypeVar

import numpy as np
import xxhash
from PIL import Image
from pydantic import AfterValidator, Field

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.datasets.files import on_disk
from facesub.options import Count, Location, Many, Registry, option
from facesub.options.ranges import distinct
from facesub.preprocess.base import Frame, Step
from facesub.preprocess.geometry import resized
from facesub.preprocess.grey_scale import black_and_white, on_scale_of, to_shares

T = TypeVar("T")
Levels = Annotated[Many[T], AfterValidator(distinct)]
Share = Annotated[float, Field(ge=0, le=1)]

_TEXTURE_SIDE = 128


class Perturbation(Step):
    """A config gives it a list of levels. `levels` turns it into steps that can be applied."""

    level_option: ClassVar[str]
    """The name of the option that holds the levels."""
    random: ClassVar[bool] = True
    """What it does depends on the seed."""

    _seed: int | None = None

    def levels(self, seed: int) -> list[Self]:
        """A step for each level, bound to the run's seed."""
        steps = [self.model_copy(update={self.level_option: (level,)}) for level in getattr(self, self.level_option)]
        for step in steps:
            step._seed = seed
        return steps

    @property
    def level(self) -> float:
        """The one level of a bound step."""
        levels: tuple[float] = getattr(self, self.level_option)
        (level,) = levels
        return level

    def spelled_out(self) -> dict[str, Any]:
        """A bound step adds what else decides its result, since this is its key in the cache."""
        if self._seed is None or not self.random:
            return super().spelled_out()
        return super().spelled_out() | {"seed": self._seed}

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) and isinstance(other, Perturbation) and self._seed == other._seed

    __hash__ = Step.__hash__

    def apply(self, frame: Frame) -> Frame:
        if self._seed is None:
            raise TypeError("only the steps that `levels` gives can be applied")
        entropy = xxhash.xxh3_128_intdigest(f"{self._seed} {self.kind} {frame.seed}".encode())
        return self.spoil(frame, np.random.default_rng(entropy))

    @abstractmethod
    def spoil(self, frame: Frame, rng: np.random.Generator) -> Frame: ...


class PixelNoise(Perturbation):
    """Replace randomly chosen pixels by values uniform between black and white."""

    kind = "pixel_noise"
    level_option = "share"
    share: Levels[Share] = option(..., "The share of the pixels that are replaced, from 0 to 1.")

    def spoil(self, frame: Frame, rng: np.random.Generator) -> Frame:
        pixels = frame.pixels.astype(np.float32)
        chosen = rng.permutation(pixels.size)[: round(self.level * pixels.size)]
        pixels.flat[chosen] = on_scale_of(frame.pixels, rng.random(len(chosen)))
        return replace(frame, pixels=pixels)


class Block(Perturbation):
    """Paste an unrelated picture at a random place. It is a square, or as near to one as fits."""

    kind = "block"
    level_option = "share"
    share: Levels[Share] = option(..., "The share of the area that is covered, from 0 to 1.")
    picture: Location | None = option(
        None, "An image file, scaled to the block. By default each probe gets a generated texture."
    )

    _pasted: Array | None = None

    def levels(self, seed: int) -> list[Self]:
        steps = super().levels(seed)
        pasted = self._read_picture()
        for step in steps:
            step._pasted = pasted
        return steps

    def spelled_out(self) -> dict[str, Any]:
        if self._pasted is None:
            return super().spelled_out()
        content = xxhash.xxh3_128_hexdigest(self._pasted.tobytes(), seed=self._pasted.shape[1])
        return super().spelled_out() | {"picture": content}

    def spoil(self, frame: Frame, rng: np.random.Generator) -> Frame:
        height, width = frame.pixels.shape
        across, down = _block_size(self.level, width, height)
        if not across * down:
            return frame
        left = int(rng.random() * (width - across + 1))
        top = int(rng.random() * (height - down + 1))
        pasted = _texture(rng) if self._pasted is None else self._pasted
        pixels = frame.pixels.astype(np.float32)
        pixels[top : top + down, left : left + across] = on_scale_of(frame.pixels, resized(pasted, (across, down)))
        return replace(frame, pixels=pixels)

    def _read_picture(self) -> Array | None:
        if self.picture is None:
            return None
        if not self.picture.is_file():
            raise UserError(f"the block's picture {self.picture} is not a file. Correct 'picture', or remove it.")
        try:
            pixels = on_disk(self.picture.name, str(self.picture)).read().pixels
        except UserError:  # its advice is for a data set's images
            pixels = None
        if pixels is None or not np.isfinite(pixels).all():
            raise UserError(f"the block's picture {self.picture} cannot be read as an image. Give a PNG or JPEG file.")
        return to_shares(pixels).astype(np.float32)


def _block_size(share: float, width: int, height: int) -> tuple[int, int]:
    area = share * width * height
    short = min(round(math.sqrt(area)), width, height)
    long = min(round(area / max(short, 1)), max(width, height))
    return (short, long) if width <= height else (long, short)


def _texture(rng: np.random.Generator) -> Array:
    """Noise whose amplitude falls as 1/frequency, as in photographs of nature, between 0 and 1."""
    frequencies = np.hypot(np.fft.fftfreq(_TEXTURE_SIDE)[:, None], np.fft.rfftfreq(_TEXTURE_SIDE))
    frequencies[0, 0] = np.inf
    spectrum = np.fft.rfft2(rng.standard_normal((_TEXTURE_SIDE, _TEXTURE_SIDE))) / frequencies
    texture = np.fft.irfft2(spectrum)
    return np.asarray(np.clip(0.5 + 0.2 * texture / texture.std(), 0, 1))


class GaussianNoise(Perturbation):
    """Add independent Gaussian noise to every pixel, and clip at black and white."""

    kind = "gaussian_noise"
    level_option = "sigma"
    sigma: Levels[Share] = option(..., "Its deviation, as a share of the range from black to white: 0 to 1.")

    def spoil(self, frame: Frame, rng: np.random.Generator) -> Frame:
        black, white = black_and_white(frame.pixels)
        noise = self.level * (white - black) * rng.standard_normal(frame.pixels.shape)
        return replace(frame, pixels=np.clip(frame.pixels + noise, black, white))


class Blur(Perturbation):
    """Smooth with a Gaussian. Beyond the image the edge pixel repeats."""

    kind = "blur"
    random = False
    level_option = "sigma"
    sigma: Levels[Annotated[float, Field(ge=0, le=100)]] = option(..., "Its deviation in pixels, from 0 to 100.")

    def spoil(self, frame: Frame, rng: np.random.Generator) -> Frame:
        from scipy.ndimage import gaussian_filter

        return replace(frame, pixels=gaussian_filter(frame.pixels.astype(np.float32), self.level, mode="nearest"))


class Downsample(Perturbation):
    """Shrink the image and enlarge it again, both as `resize` does."""

    kind = "downsample"
    random = False
    level_option = "factor"
    factor: Levels[Annotated[float, Field(ge=1, le=1000)]] = option(
        ..., "How many times smaller each side gets, from 1 to 1000."
    )

    def spoil(self, frame: Frame, rng: np.random.Generator) -> Frame:
        height, width = frame.pixels.shape
        small = resized(frame.pixels, (max(1, round(width / self.level)), max(1, round(height / self.level))))
        return replace(frame, pixels=resized(small, (width, height)))


class Shift(Perturbation):
    """Move the image in a random direction. The eye coordinates stay, so `align` does not move it back."""

    kind = "shift"
    level_option = "pixels"
    pixels: Levels[Annotated[float, Field(ge=0, le=1000)]] = option(..., "The distance, from 0 to 1000.")

    def spoil(self, frame: Frame, rng: np.random.Generator) -> Frame:
        from scipy.ndimage import shift

        direction = rng.uniform(0, 2 * math.pi)
        offset = self.level * math.sin(direction), self.level * math.cos(direction)
        return replace(frame, pixels=shift(frame.pixels.astype(np.float32), offset, order=1, mode="nearest"))


class Rotate(Perturbation):
    """Turn the image about its centre. The eye coordinates stay, so `align` does not turn it back."""

    kind = "rotate"
    random = False
    level_option = "degrees"
    degrees: Levels[Annotated[float, Field(ge=-180, le=180)]] = option(
        ..., "The angle, anticlockwise, from −180 to 180."
    )

    def spoil(self, frame: Frame, rng: np.random.Generator) -> Frame:
        from scipy.ndimage import rotate

        turned = rotate(frame.pixels.astype(np.float32), self.level, reshape=False, order=1, mode="nearest")
        return replace(frame, pixels=turned)


class EyeJitter(Perturbation):
    """Add Gaussian errors to the eye coordinates that `align` uses, as a poor detector would."""

    kind = "eye_jitter"
    level_option = "sigma"
    needs_eyes = True
    sigma: Levels[Share] = option(
        ..., "The deviation of each coordinate, as a share of the distance between the eyes: 0 to 1."
    )

    def spoil(self, frame: Frame, rng: np.random.Generator) -> Frame:
        if frame.eyes is None:
            raise UserError("'eye_jitter' needs eye coordinates and images that 'align' has yet to align.")
        corner = np.array(frame.pixels.shape[::-1]) - 1
        deviation = self.level * math.dist(*frame.eyes)
        # `align` takes an eye outside the image, or two in one place, for a mistake. Such draws are made again.
        for _ in range(100):
            eyes = np.clip(frame.eyes + deviation * rng.standard_normal((2, 2)), 0, corner)
            if math.dist(*eyes) >= 1:
                break
        return replace(frame, eyes=eyes)


class Jpeg(Perturbation):
    """Compress the image as an 8-bit JPEG file."""

    kind = "jpeg"
    random = False
    level_option = "quality"
    quality: Levels[Annotated[Count, Field(le=100)]] = option(..., "On libjpeg's scale, from 1 (worst) to 100.")

    def spoil(self, frame: Frame, rng: np.random.Generator) -> Frame:
        file = io.BytesIO()
        Image.fromarray(np.rint(255 * to_shares(frame.pixels)).astype(np.uint8)).save(file, "JPEG", quality=self.level)
        return replace(frame, pixels=on_scale_of(frame.pixels, np.asarray(Image.open(file)) / 255))


PERTURBATIONS = Registry[Perturbation](
    "perturbation", PixelNoise, Block, GaussianNoise, Blur, Downsample, Shift, Rotate, EyeJitter, Jpeg
)
