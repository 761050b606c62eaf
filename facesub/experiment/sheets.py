"""Contact sheets: rows of small captioned pictures, as a PNG."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.datasets.base import Face
from facesub.datasets.finding import CLOSE_CALL, Finding, preview_of
from facesub.preprocess.base import Frame
from facesub.preprocess.geometry import Align, resized

COLUMNS = 10

_SIDE = 120
_GAP = 8
_LINE = 15
_HEADING = 36
_MOST_FACES = 300
_LEGIBLE_EYES = 24
_ALARM = "#c01818"
_ALIGNED = Align(width=106, height=_SIDE, eyes=(31, 46, 74, 46), antialias=True)


@dataclass(frozen=True)
class Tile:
    picture: Image.Image
    caption: str
    remark: str = ""
    alarming: bool = False


def small_picture(pixels: Array, marks: Array | None = None) -> Image.Image:
    """Stretched over the full range of greys, with a dot on each of the `marks`."""
    scale = _SIDE / max(pixels.shape)
    height, width = (max(1, round(scale * side)) for side in pixels.shape)
    small = resized(pixels, (width, height))
    greys = np.nan_to_num(small - small.min()) * (255 / (np.ptp(np.nan_to_num(small)) or 1))
    picture = Image.fromarray(greys.round().astype(np.uint8)).convert("RGB")
    for x, y in () if marks is None else (marks + 0.5) * scale:
        ImageDraw.Draw(picture).circle((x, y), 1.5, _ALARM)
    return picture


def sheet(title: str, rows: Sequence[Sequence[Tile]]) -> bytes:
    across, down = _SIDE + _GAP, _SIDE + 2 * _LINE + _GAP
    page = Image.new("RGB", (_GAP + COLUMNS * across, _HEADING + len(rows) * down), "white")
    draw, font = ImageDraw.Draw(page), _font(10)
    draw.text((_GAP, _GAP), title, "black", _font(16))
    for row, tiles in enumerate(rows):
        for column, tile in enumerate(tiles):
            left, top = _GAP + column * across, _HEADING + row * down
            page.paste(ImageOps.pad(tile.picture, (_SIDE, _SIDE), color="white"), (left, top))
            for line, text in enumerate((tile.caption, tile.remark)):
                ending = " ".join(text[-60:].split())  # the end of a path tells more than its start
                while draw.textlength(ending, font) > _SIDE:
                    ending = "…" + ending[2:]
                place = (left + _SIDE / 2, top + _SIDE + 2 + line * _LINE)
                draw.text(place, ending, _ALARM if tile.alarming else "black", font, anchor="ma")
    page.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font has no accented letters, so one of the system's comes first."""
    for name in ("DejaVuSans.ttf", "arial.ttf", "Arial.ttf"):
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def eyes_sheet(faces: Sequence[Face], findings: Sequence[Finding]) -> bytes:
    """The aligned faces, the doubtful ones first, each of those after its whole photo. Then the least sure."""

    def urgency(i: int) -> tuple[bool, bool, float]:
        return findings[i].eyes is not None, findings[i].doubt != CLOSE_CALL, findings[i].score

    shown = sorted(range(len(faces)), key=urgency)[:_MOST_FACES]
    tiles = [tile for some in parallel.each(lambda i: _tiles(faces[i], findings[i]), shown) for tile in some]
    title = f"Aligned faces, the most doubtful first: {len(shown):,} of {len(faces):,} images"
    return sheet(title, [tiles[start : start + COLUMNS] for start in range(0, len(tiles), COLUMNS)])


def _tiles(face: Face, finding: Finding) -> list[Tile]:
    pixels, factor = preview_of(face.origin)
    if finding.eyes is None:
        return [Tile(small_picture(pixels), face.name, finding.doubt, alarming=True)]
    if factor > 1 and np.linalg.norm(finding.eyes[1] - finding.eyes[0]) < factor * _LEGIBLE_EYES:
        pixels, factor = face.origin.read().pixels, 1
    eyes = np.maximum((finding.eyes + 0.5) / factor - 0.5, 0)
    aligned = small_picture(_ALIGNED.apply(Frame(pixels, eyes)).pixels)
    if not finding.doubt:
        return [Tile(aligned, face.name)]
    return [
        Tile(picture, face.name, finding.doubt, alarming=True) for picture in (small_picture(pixels, eyes), aligned)
    ]
