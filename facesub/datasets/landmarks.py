"""Which numbers in a row of coordinates are the eyes. Titles say so, or else the points must lie as a face's do."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError

_SIDE, _AXIS = r"left|right|le|re|l|r|\d{1,3}", r"x|y|column|col|row"
_TITLE = re.compile(rf"(?P<side>{_SIDE})(?P<axis>{_AXIS})|(?P<axis2>{_AXIS})(?P<side2>{_SIDE})")
_FILLER = re.compile(r"eyes?|pupil|cent(?:er|re)|coords?|pos|[\W_]")
_BOX_TITLE = re.compile(r"box|rect|roi|width|height|top|bottom|min|max|(?:^|[\W_])[wh]$")
_NAME_THE_COLUMNS = "Name the eyes' columns in a header, such as: file left_x left_y right_x right_y"
# Slopes of the line between the eyes, and the number of images that it takes to see a pattern in them.
_TILTED, _ASLANT, _ENOUGH = 0.2, 0.8, 20
# The eyes' outlines in the 68 points of iBUG and dlib, and what lies below them.
_OUTLINES, _NOSE_AND_MOUTH = (slice(36, 42), slice(42, 48)), np.r_[30:36, 48:68]


def titled_points(titles: Sequence[str]) -> tuple[list[int], bool]:
    """The columns of x, y, x, y..., and whether the titles say that these are the eyes rather than some points."""
    points: defaultdict[tuple[bool, int, str], dict[str, int]] = defaultdict(dict)
    for column, title in enumerate(titles):
        if match := _TITLE.fullmatch(_FILLER.sub("", title)):
            side, axis = match["side"] or match["side2"], match["axis"] or match["axis2"]
            number = int(side) if side.isdigit() else -1
            points["eye" not in title, number, side]["y" if axis in ("y", "row") else "x"] = column
    whole = [key for key in sorted(points) if len(points[key]) == 2]
    if len(whole) < 2:
        return [], False
    may_be_other, number, _ = whole[1]
    are_eyes = not may_be_other or number < 0
    return [points[key][axis] for key in (whole[:2] if are_eyes else whole) for axis in "xy"], are_eyes


def require_no_box(path: Path, titles: Sequence[str]) -> None:
    """For the titles of numbers that would be taken for the eyes by their place alone."""
    if boxed := [title for title in titles if _BOX_TITLE.search(title)]:
        raise UserError(f"{path} has a face box ('{boxed[0]}') where the eyes are expected. {_NAME_THE_COLUMNS}")


def eyes_among(path: Path, rows: Sequence[Sequence[float]], are_eyes: bool) -> Array:
    """(rows, 2, 2), with the image's left eye first. One reading is chosen for all the rows."""
    lengths = sorted({len(row) for row in rows})
    longest = np.array([row for row in rows if len(row) == lengths[-1]])
    if are_eyes:
        eyes = longest.reshape(-1, 2, 2)
        if np.median(_tilts(eyes)) > 1:
            raise UserError(f"{path} puts one eye above the other in most images. Check its columns' titles.")
    elif len(lengths) == 1:
        eyes = _only_reading(path, longest)
    else:
        # Further points may be missing on some lines only if the eyes come first.
        eyes = np.array([row[:4] for row in rows]).reshape(-1, 2, 2)
        found = _only_reading(path, longest)
        if any(length % 2 for length in lengths) or not np.array_equal(found.reshape(-1, 4), longest[:, :4]):
            raise UserError(f"{path} has from {lengths[0]} to {lengths[-1]} numbers for an image. {_NAME_THE_COLUMNS}")
    if np.abs(eyes).max() <= 1:
        raise UserError(f"{path} has no coordinate above 1. Give the eyes in pixels, not as shares of the image.")
    swapped = eyes[:, 0, 0] > eyes[:, 1, 0]
    return np.where(swapped[:, None, None], eyes[:, ::-1], eyes)


def _only_reading(path: Path, numbers: Array) -> Array:
    readings = list(_readings(numbers))
    fitting = [eyes for eyes, others in readings if _are_level(eyes) and _lie_below(others, eyes)]
    if len(fitting) == 1:
        return fitting[0]
    if readings and numbers.shape[1] == 4:
        raise UserError(
            f"{path} puts one eye above the other in most images, or far from level, as the numbers of a face box "
            f"would. If they are eyes: {_NAME_THE_COLUMNS}"
        )
    raise UserError(
        f"{path}: with {numbers.shape[1]} numbers on a line, the eyes are unclear: they are not two eyes and then "
        f"points below them, and may start with a face box. {_NAME_THE_COLUMNS}"
    )


def _readings(numbers: Array) -> Iterator[tuple[Array, Array]]:
    """The usual layouts of so many numbers, each as the eyes and the other points."""
    rows, length = numbers.shape
    if length == 2 * 68:
        points = numbers.reshape(rows, -1, 2)
        yield np.stack([points[:, outline].mean(axis=1) for outline in _OUTLINES], axis=1), points[:, _NOSE_AND_MOUTH]
        return
    spans = [(0, length)] if length % 2 == 0 else []
    if length in (14, 15):  # a detector's box and five points, perhaps with a score before or after the points
        spans += [(start, start + 10) for start in range(4, length - 9)]
    for start, end in spans:
        points = numbers[:, start:end].reshape(rows, -1, 2)
        yield points[:, :2], points[:, 2:]


def _tilts(eyes: Array) -> Array:
    across, down = np.abs(eyes[:, 1] - eyes[:, 0]).T
    return np.asarray(down / np.maximum(across, 1e-9))


def _are_level(eyes: Array) -> bool:
    """Heads tilt a little, and either way. A box's corners lie aslant, and the same way in every image."""
    tilt = np.median(_tilts(eyes))
    if len(eyes) < _ENOUGH:
        return bool(tilt <= _ASLANT)
    slopes = np.sign(np.prod(eyes[:, 1] - eyes[:, 0], axis=1))
    most = _TILTED if abs(slopes.mean()) > 0.8 else _ASLANT
    return bool(tilt <= most) and not _are_sides(eyes)


def _are_sides(eyes: Array) -> bool:
    """Whether the second point is a box's width and height. Its y then follows its own x, not the other point's y."""
    first_y, x, y = eyes[:, 0, 1], eyes[:, 1, 0], eyes[:, 1, 1]
    if not np.ptp(y):
        return bool(np.ptp(first_y) > 2 and not np.ptp(x))
    with np.errstate(all="ignore"):
        with_x, with_first_y = np.corrcoef([y, x, first_y])[0, 1:]
    return bool(with_x > 0.8 and with_x > with_first_y + 0.4)


def _lie_below(others: Array, eyes: Array) -> bool:
    """Whether, in most images, the middle of the other points is where a nose or mouth would be."""
    if not others.size:
        return True
    distance = np.maximum(np.linalg.norm(eyes[:, 1] - eyes[:, 0], axis=1), 1e-9)
    across, down = (others.mean(axis=1) - eyes.mean(axis=1)).T / distance
    return bool(np.mean((np.abs(across) < 0.5) & (down > 0.05) & (down < 2)) > 0.6)
