"""Synthetic grey-level portraits of people who do not exist.

A face is painted upright in face coordinates, where u runs right, v runs down and the eyes are one unit
apart on the line v = 0. One affine resampling then poses it in the frame. Painting upright keeps u a row
and v a column, so a feature's window is a slice and a sum of Gaussian bumps is one matrix product.
"""

import cmath
import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from PIL import Image

from facesub.core.arrays import Array

_Traits: TypeAlias = dict[str, float]

# Name: mean, then the standard deviations due to identity, expression and ageing.
# Lengths are in face coordinates; tones are reflectances between 0 and 1.
_ANATOMY = {
    "half_width": (1.08, 0.05, 0, 0.02),
    "crown": (1.62, 0.06, 0, 0),
    "chin": (1.8, 0.08, 0.02, 0.02),
    "jaw": (0.16, 0.07, 0, 0.03),
    "cheeks": (0.09, 0.03, 0.015, 0.02),
    "ear": (0.14, 0.025, 0, 0),
    "neck": (0.72, 0.06, 0, 0.02),
    "skin": (0.64, 0.075, 0, 0.03),
    "hair": (0.17, 0.1, 0, 0.03),
    "hairline": (1.1, 0.15, 0, 0.08),
    "hair_volume": (0.14, 0.05, 0, 0.03),
    "hair_length": (0.0, 1.0, 0, 0.15),
    "parting": (0.0, 0.16, 0, 0.06),
    "beard": (0.0, 1.0, 0, 0.2),
    "moustache": (0.0, 1.0, 0, 0.2),
    "glasses": (0.0, 1.0, 0, 0.15),
    "lens": (0.26, 0.035, 0, 0.01),
    "brow_height": (0.3, 0.035, 0.02, 0.005),
    "brow_weight": (0.052, 0.012, 0, 0.004),
    "brow_arch": (0.7, 0.3, 0.1, 0),
    "brow_slant": (0.0, 0.08, 0.05, 0),
    "eye_width": (0.22, 0.018, 0, 0),
    "eye_opening": (0.085, 0.011, 0.008, 0.003),
    "eye_slant": (0.0, 0.06, 0, 0),
    "iris": (0.2, 0.06, 0, 0),
    "sockets": (0.17, 0.05, 0, 0.03),
    "nose_length": (0.66, 0.055, 0, 0.008),
    "nose_width": (0.2, 0.025, 0.005, 0.005),
    "nose_depth": (0.19, 0.03, 0, 0),
    "mouth_drop": (0.42, 0.035, 0.01, 0.008),
    "mouth_width": (0.39, 0.04, 0.015, 0.008),
    "lips": (0.085, 0.017, 0.005, 0.005),
    "smile": (0.035, 0.025, 0.035, 0),
    "gape": (-0.01, 0.015, 0.035, 0),
    "folds": (0.06, 0.025, 0.01, 0.02),
    "shirt": (0.5, 0.15, 0, 0.15),
}
_MEAN, _IDENTITY, _EXPRESSION, _AGEING = np.array(list(_ANATOMY.values())).T

_FRAME = (2.9, 3.75)  # The width and height, in face coordinates, that fit the image at zoom 1.
_COARSEST = 14  # Pixels per unit below which eyes and lips would alias.
_FREQUENCIES = np.linspace(1.5, 18, 20, dtype=np.float32)  # Of skin texture, in radians per unit.
_PERSON, _SITTING, _POSE, _SENSOR = range(4)  # Independent random streams.


@dataclass(frozen=True)
class Variation:
    """How much the shots of one subject differ. Each field is a multiplier, and 1 is an ordinary sitting.

    `ageing` is the drift of hair, skin and shape between sittings, where 1 is a year or two.
    """

    expression: float = 1.0
    lighting: float = 1.0
    pose: float = 1.0
    ageing: float = 0.0
    noise: float = 1.0


@dataclass(frozen=True)
class Portrait:
    """One shot of one subject, determined by its fields alone.

    At `zoom` 1 the head fills the frame. Smaller values show head and shoulders with a margin.
    """

    seed: int
    subject: int
    shot: int
    width: int
    height: int
    variation: Variation = Variation()
    zoom: float = 1.0

    def eyes(self) -> Array:
        """Return (x, y) of the eye on the image's left, then of the other, as zero-based pixel centres."""
        origin, axis, _ = self._pose()
        return np.array([(eye.real - 0.5, eye.imag - 0.5) for eye in (origin - axis / 2, origin + axis / 2)])

    def render(self) -> Array:
        """Return the image as uint8, shape (height, width)."""
        origin, axis, yaw = self._pose()
        person, sitting, variation = self._random(_PERSON), self._random(_SITTING), self.variation
        expression, ageing = _bounded_normal(sitting, (2, len(_ANATOMY)))
        values = _MEAN + _IDENTITY * _bounded_normal(person, len(_ANATOMY))
        values += variation.expression * _EXPRESSION * expression + variation.ageing * _AGEING * ageing
        traits = dict(zip(_ANATOMY, values.tolist(), strict=True))
        side, above, exposure, wall = (variation.lighting * _bounded_normal(sitting, 4)).tolist()
        gain, backdrop = 230 * math.exp(0.04 * exposure), 0.36 + 0.012 * wall

        # Small images are painted finer and averaged down; large ones coarser, as a lens blurs them too.
        factor = math.ceil(_COARSEST / max(abs(axis), 1))
        density = max(_COARSEST, min(abs(axis), 16 + abs(axis) / 3))
        corners = [(complex(x, y) - origin) / axis for x in (0, self.width) for y in (0, self.height)]
        canvas = _Canvas(corners, density, backdrop)
        texture = _texture(canvas, person, sitting, variation.ageing)
        _paint_body(canvas, traits, yaw, texture)
        light = _paint_head(canvas, traits, yaw, texture, (0.2 * side, -0.3 + 0.12 * above))
        _paint_eyes(canvas, traits)
        _paint_nose_and_mouth(canvas, traits, yaw)
        canvas.pixels *= light
        _paint_hair(canvas, traits, yaw, texture)

        step, start = density / (axis * factor), density * (-origin / axis - canvas.corner)
        posed = Image.fromarray(canvas.pixels).transform(
            (self.width * factor, self.height * factor),
            Image.Transform.AFFINE,
            (step.real, -step.imag, start.real, step.imag, step.real, start.imag),
            Image.Resampling.BILINEAR,
            fillcolor=backdrop,
        )
        image = gain * np.asarray(posed.reduce(factor))
        image += 4 * variation.noise * self._random(_SENSOR).standard_normal(image.shape, dtype=np.float32)
        grey: Array = np.clip(image + 0.5, 0, 255).astype(np.uint8)
        return grey

    def _random(self, stream: int) -> np.random.Generator:
        shot = 0 if stream == _PERSON else self.shot
        return np.random.default_rng([stream, self.subject, shot, self.seed])

    def _pose(self) -> tuple[complex, complex, float]:
        """Return origin, axis and yaw: the point u + iv lies at origin + axis (u + iv) from the corner."""
        x, y, roll, scale, yaw = (self.variation.pose * _bounded_normal(self._random(_POSE), 5)).tolist()
        unit = self.zoom * min(self.width / _FRAME[0], self.height / _FRAME[1])
        origin = complex(self.width, self.height) / 2 + unit * complex(0.068 * x + 0.035 * yaw, 0.068 * y)
        return origin, unit * cmath.exp(complex(0.035 * scale, 0.055 * roll)), 0.035 * yaw


class _Canvas:
    """Reflectances on a grid of `density` pixels per unit that covers the frame's corners."""

    def __init__(self, corners: list[complex], density: float, backdrop: float) -> None:
        us, vs, margin = [c.real for c in corners], [c.imag for c in corners], 1 / density
        # There is only backdrop beside the shoulders and above the hair, however wide or tall the frame.
        self.corner = complex(max(min(us) - margin, -4), max(min(vs) - margin, -3))
        columns = max(1, math.ceil((min(max(us) + margin, 4) - self.corner.real) * density))
        rows = max(1, math.ceil((max(vs) + margin - self.corner.imag) * density))
        self.density = density
        self.u: Array = self.corner.real + (np.arange(columns, dtype=np.float32) + 0.5) / density
        self.v: Array = self.corner.imag + (np.arange(rows, dtype=np.float32)[:, None] + 0.5) / density
        self.pixels: Array = np.full((rows, columns), backdrop, dtype=np.float32)

    def window(self, half_width: float, top: float, bottom: float) -> tuple[Array, Array, Array]:
        """Return a view of the pixels near the face's centre line, with their u and v."""
        columns = slice(*self.u.searchsorted((-half_width, half_width)))
        rows = slice(*self.v[:, 0].searchsorted((top, bottom)))
        return self.pixels[rows, columns], self.u[columns], self.v[rows]

    def cover(self, inside: Array, blur: float = 0.0) -> Array:
        """Turn the distance inside a shape into the share of each pixel that the shape covers."""
        share: Array = inside * (1 / (blur + 1 / self.density)) + 0.5
        return share.clip(_ZERO, _ONE, out=share)

    def bumps(self, rows: list[tuple[float, float, float, float, float]]) -> Array:
        """Sum Gaussians, each given as (u, v, width, height, amplitude)."""
        u, v, width, height, amplitude = np.array(rows, dtype=np.float32).T
        total: Array = (amplitude * _bell((self.v - v) / height)) @ _bell((self.u[:, None] - u) / width).T
        return total


_ZERO, _ONE = np.float32(0), np.float32(1)


def _bounded_normal(random: np.random.Generator, shape: int | tuple[int, int]) -> Array:
    return random.standard_normal(shape).clip(-2.3, 2.3)


def _bell(x: Array) -> Array:
    # The cap keeps products of tails away from subnormal numbers, which are slow.
    bell: Array = np.exp(-np.minimum(x * x, 25))
    return bell


def _blend(pixels: Array, share: Array, tone: Array | float) -> None:
    pixels += share * (tone - pixels)


def _texture(canvas: _Canvas, person: np.random.Generator, sitting: np.random.Generator, age: float) -> Array:
    """Return a random field of about unit variance that belongs to the subject and drifts with age."""
    count, drift = len(_FREQUENCIES), 0.8 * age
    phases = 2 * math.pi * person.random((2, count), dtype=np.float32)
    weights = person.standard_normal((count, count), dtype=np.float32)
    weights += drift * sitting.standard_normal((count, count), dtype=np.float32)
    weights *= 10 / (count * math.hypot(1, drift)) / np.hypot(_FREQUENCIES, _FREQUENCIES[:, None]) ** 0.7
    across = np.cos(canvas.u[:, None] * _FREQUENCIES + phases[0])
    field: Array = np.cos(canvas.v * _FREQUENCIES + phases[1]) @ weights @ across.T
    return field


def _hair_tone(t: _Traits, texture: Array) -> Array:
    return (0.05 + abs(t["hair"] - 0.05)) * (1 + 0.13 * texture)


def _paint_body(canvas: _Canvas, t: _Traits, yaw: float, texture: Array) -> None:
    """Paint what lies behind the head: long hair, neck, shirt and ears."""
    pixels, u, v = canvas.pixels, np.abs(canvas.u + 1.3 * yaw), canvas.v
    if t["hair_length"] > 0.5:
        radius = np.sqrt((u / (t["half_width"] + t["hair_volume"] + 0.08)) ** 2 + (v.clip(None, 0) / 1.7) ** 2)
        ends = 0.7 + 0.8 * t["hair_length"] - 0.3 * u * u + 0.04 * texture
        _blend(pixels, canvas.cover(np.minimum(1 - radius, ends - v), 0.05), _hair_tone(t, texture))
    else:
        radius = np.sqrt(((u - t["half_width"] - 0.06 * (0.6 - v)) / t["ear"]) ** 2 + ((v - 0.3) / 0.38) ** 2)
        _blend(pixels, canvas.cover(0.15 * (1 - radius)), t["skin"] * (0.45 + 0.35 * radius))
    neck = canvas.cover(t["neck"] + 0.4 * (v - 1.8).clip(0, 0.7) ** 2 - u) * (v > 0.5)
    _blend(pixels, neck, t["skin"] * (0.5 + 0.35 * (v - t["chin"]).clip(0, 0.8)) * (1 - 0.25 * u * u))
    shoulders = 1.75 + 0.33 * u + 0.8 * (u - 2).clip(0) ** 3
    neckline = np.maximum(shoulders, 2.65 - 0.65 * (u / t["neck"]) ** 2)
    _blend(pixels, canvas.cover(np.minimum(v - neckline, 3.5 - u)), max(t["shirt"], 0.08) + 0.01 * texture)


def _paint_head(canvas: _Canvas, t: _Traits, yaw: float, texture: Array, lamp: tuple[float, float]) -> Array:
    """Paint skin and beard, and return the Lambertian illumination of the head's relief."""
    u, v, nose, wing = canvas.u + yaw, canvas.v, t["nose_length"], t["nose_width"]
    mouth = nose + t["mouth_drop"]
    down = v / np.where(v < 0, np.float32(t["crown"]), np.float32(t["chin"]))
    half_width = t["half_width"] * (1 + t["jaw"] * down.clip(0, 1))
    radius2 = (u / half_width) ** 2 + down * down
    head = canvas.cover(0.6 * (1 - radius2))

    relief = [
        (0.3 * yaw, 0.5 * nose, 0.13, 0.36, 0.6 * t["nose_depth"]),
        (0.6 * yaw, nose - 0.12, 0.7 * wing, 0.16, 0.7 * t["nose_depth"]),
        (0.0, mouth, 0.4, 0.2, 0.06),
        (0.0, t["chin"] - 0.28, 0.33, 0.18, 0.08),
    ]
    marks = [(0.5 * yaw, nose + 0.06, wing, 0.06, -0.2), (0.0, mouth + 0.22, 0.22, 0.06, -0.1)]
    for side in (-1, 1):
        relief += [
            (0.48 * side, -0.02, 0.3, 0.2, -0.09),
            (0.6 * side, 0.5, 0.3, 0.3, t["cheeks"]),
            (wing * side + 0.3 * yaw, nose - 0.07, 0.08, 0.1, 0.05),
        ]
        marks += [
            (0.44 * side, -0.01, 0.3, 0.2, -t["sockets"]),
            ((wing + 0.15) * side, nose + 0.08, 0.06, 0.14, -t["folds"] - t["smile"]),
            ((t["mouth_width"] + 0.07) * side, mouth - 0.12, 0.06, 0.17, -t["folds"] - t["smile"]),
        ]
    skin = t["skin"] * (1 + 0.055 * texture + canvas.bumps(marks))
    if t["beard"] > 0.8:
        growth = canvas.cover(v - mouth - 0.1 + 0.65 * u * u, 0.25) * min(0.85, 1.2 * (t["beard"] - 0.8))
        _blend(skin, growth, _hair_tone(t, texture))
    _blend(canvas.pixels, head, skin)

    depth = 0.9 * np.sqrt(1.12 - np.minimum(radius2, 1.1)) + canvas.bumps(relief)
    dv, du = np.zeros_like(depth), np.zeros_like(depth)
    dv[1:-1] = (depth[2:] - depth[:-2]) * (canvas.density / 2)
    du[:, 1:-1] = (depth[:, 2:] - depth[:, :-2]) * (canvas.density / 2)
    facing = (1 - lamp[0] * du - lamp[1] * dv) / np.sqrt(1 + du * du + dv * dv)
    light: Array = 1 + head * (0.8 / math.hypot(1, *lamp) * np.maximum(facing, 0) - 0.62)
    return light


def _paint_eyes(canvas: _Canvas, t: _Traits) -> None:
    """Paint both brows, eyes and lenses at once, as mirror images."""
    pixels, u, v = canvas.window(1.1, -0.65, 0.45)
    x = np.abs(u) - 0.5
    brow = _bell((v + t["brow_height"] + t["brow_slant"] * x - t["brow_arch"] * x * x) / t["brow_weight"])
    _blend(pixels, brow * (0.9 * canvas.cover(0.3 - np.abs(x - 0.02), 0.12)), 0.04 + 0.6 * abs(t["hair"]))
    opening = max(t["eye_opening"], 0.04) * (1 - (x / t["eye_width"]) ** 2)
    y = v + t["eye_slant"] * x
    radius = np.sqrt(x * x + v * v)
    iris = 0.03 + t["iris"] * np.minimum(radius * 14, 1)
    eyeball = iris + (0.35 + 0.6 * t["skin"] - iris) * canvas.cover(radius - 0.095)
    _blend(pixels, canvas.cover(opening - np.abs(y)), eyeball)
    _blend(pixels, _bell((y + opening) / 0.032) * (0.7 * canvas.cover(opening + 0.02)), 0.08)
    if t["glasses"] > 0.85:
        rim = np.sqrt(np.sqrt(((x / 0.39) ** 2) ** 2 + (((v - 0.04) / t["lens"]) ** 2) ** 2))
        bars = _bell((v + 0.06) / 0.035) * (rim > 1)
        _blend(pixels, min(0.85, 0.4 * t["glasses"]) * np.maximum(_bell((rim - 1) / 0.11), bars), 0.08)


def _paint_nose_and_mouth(canvas: _Canvas, t: _Traits, yaw: float) -> None:
    nose = t["nose_length"]
    pixels, u, v = canvas.window(0.7, nose - 0.15, nose + 0.95)
    nostrils = _bell((np.abs(u - 0.5 * yaw) - 0.62 * t["nose_width"]) / 0.065)
    pixels *= 1 - 0.6 * _bell((v - nose) / 0.04) * nostrils
    across = (u / t["mouth_width"]) ** 2
    taper = 1 - across
    y = v - nose - t["mouth_drop"] + t["smile"] * (np.minimum(across, 1.5) - 0.4)
    if t["moustache"] + t["beard"] > 1.5:
        moustache = canvas.cover(0.1 - 0.05 * across**2 - np.abs(y + 0.19 - 0.08 * across), 0.06)
        _blend(pixels, 0.75 * moustache, 0.05 + abs(t["hair"]))
    gap = max(t["gape"], 0) * taper
    pixels *= 1 - canvas.cover(gap + t["lips"] * taper - np.abs(y - 0.015), 0.02) * (0.24 - 0.6 * y)
    _blend(pixels, _bell((np.abs(y) - gap) / 0.03) * (0.6 * canvas.cover(0.2 * taper + 0.03)), 0.1)
    if t["gape"] > 0.02:
        _blend(pixels, canvas.cover(gap - 0.012 - np.abs(y)), 0.8 - 0.5 * across)


def _paint_hair(canvas: _Canvas, t: _Traits, yaw: float, texture: Array) -> None:
    pixels, u, v = canvas.window(math.inf, -math.inf, 0.4)
    u, texture = u + yaw, texture[: len(v)]
    volume = t["hair_volume"]
    radius = np.sqrt((u / (t["half_width"] + 0.7 * volume)) ** 2 + ((v + 0.2) / (t["crown"] - 0.2 + volume)) ** 2)
    across = (u / t["half_width"]) ** 2
    # A hairline far enough back leaves the crown bald.
    hairline = t["hairline"] + 6 * max(t["hairline"] - 1.32, 0)
    fringe = (hairline + 0.1) * np.minimum(across**3, 1.1) - hairline + t["parting"] * u
    inside = np.minimum(1 - radius, 0.6 * (fringe - v)) + 0.015 * texture
    strands = 0.09 * np.sin(19 * np.arctan2(u - 3 * t["parting"], v + 2) + 1.5 * texture)
    _blend(pixels, canvas.cover(inside, 0.04), _hair_tone(t, texture) * (1 + strands))
