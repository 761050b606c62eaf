"""`eyes: auto`: the eyes that the detector finds, kept in the cache by each image's content."""

import csv
import hashlib
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facesub.core import cache, parallel
from facesub.core.arrays import Array
from facesub.core.errors import Problems, UserError
from facesub.core.progress import progress
from facesub.datasets.base import Eyes, Face, Origin, default_root
from facesub.datasets.download import download
from facesub.datasets.files import File, on_disk
from facesub.datasets.names import tidy
from facesub.datasets.table import read_lines

if TYPE_CHECKING:
    from facesub.datasets.detector import Detector

INSTALL = "pip install 'facesub[detect]'"
MODEL = "face_detection_yunet_2023mar.onnx"
URL = f"https://huggingface.co/opencv/face_detection_yunet/resolve/main/{MODEL}"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
NO_FACE, CLOSE_CALL, UNSURE = "no face", "close call", "unsure"

_MODEL_BYTES = 1 << 26
_PREVIEW_SIDE = 480
_RIVAL_SIZE = 0.7
_SOUND_SCORE = 0.8
_REMEMBERED = 500_000
_UNFILLED = re.compile(rf'"?# "*(.+?)"*[,;\t]{{5}}{NO_FACE}')
_TABLE_MARK = "# Eyes found by facesub"


@dataclass(frozen=True)
class Finding:
    """`eyes` are the dominant face's, as (2, 2), or None. `score` is the detector's confidence in it, up to 1.

    `rival` is the size of the next face beside that one's, or 0.
    """

    eyes: Array | None
    score: float
    rival: float

    @property
    def doubt(self) -> str:
        """Why a person should look at it, if there is a reason."""
        if self.eyes is None:
            return NO_FACE
        if self.rival >= _RIVAL_SIZE:
            return CLOSE_CALL
        return UNSURE if self.score < _SOUND_SCORE else ""


@dataclass(frozen=True)
class FoundEyes:
    """A catalogue's eyes under `eyes: auto`. None stands for an image in which no face is found."""

    detector: Path | None = None

    def __call__(self, faces: Sequence[Face]) -> list[Array | None]:
        return find_eyes([face.origin for face in faces], self.detector)


@dataclass(frozen=True)
class CorrectedEyes:
    """A catalogue's eyes from an `eyes_table`. Where nobody has changed them, they give what `auto` gives.

    `faceless` are the names that it still marks as having no face.
    """

    look_up: Eyes
    faceless: frozenset[str]

    def __call__(self, faces: Sequence[Face]) -> list[Array | None]:
        return self.look_up(faces)


def can_detect() -> bool:
    return find_spec("cv2") is not None


def default_detector() -> Path:
    return default_root("models") / MODEL


def find_eyes(origins: Sequence[Origin], detector: Path | None = None) -> list[Array | None]:
    """Each image's eyes as (2, 2), the image's left one first, or None where no face is found."""
    return [finding.eyes for finding in find_faces(origins, detector)]


def find_faces(origins: Sequence[Origin], detector: Path | None = None) -> list[Finding]:
    """What the detector finds in each image. All images that cannot be read are reported together."""
    try:
        from facesub.datasets.detector import VERSION, Detector, quiet_and_serial
    except ImportError:
        raise UserError(f"finding faces needs an extra: {INSTALL}") from None
    path = detector or _verified_default()
    model = _read_model(path)
    key = cache.key("faces", hashlib.sha256(model).hexdigest(), VERSION)
    entry = cache.load(key)
    known = dict(zip(map(bytes, entry["digests"]), entry["rows"], strict=True)) if entry else {}
    problems = Problems()

    def digest_of(origin: Origin) -> bytes:
        with problems.catch():
            return origin.digest()
        return b""

    digests = parallel.each(digest_of, origins)
    problems.raise_any()
    new = {digest: origin for digest, origin in zip(digests, origins, strict=True) if digest not in known}

    def look(digest: bytes) -> None:
        with problems.catch():
            row = _row(network, new[digest])
            if new[digest].digest() != digest:
                raise UserError("the images changed while they were being read. Run the command again.")
            known[digest] = row
        advance()

    if new:
        with quiet_and_serial(), progress("Finding faces", len(new)) as advance:
            try:
                network = Detector(model)
            except ValueError:
                raise UserError(f"{path} is not a YuNet face detector. It should be a copy of {URL}") from None
            try:
                parallel.each(look, list(new))
            finally:  # an interrupted search goes on from here next time
                _remember(key, known)
    problems.raise_any()
    return [_finding(known[digest]) for digest in digests]


def _verified_default() -> Path:
    path = default_detector()
    if not path.exists():
        return download("the face detector (233 kB)", URL, SHA256, path, "Or set the data set's 'detector' to a copy.")
    if hashlib.sha256(_read_model(path)).hexdigest() != SHA256:
        raise UserError(
            f"{path} is not the published face detector: its checksum is wrong. "
            "Delete it to have it downloaded, or name it as the data set's 'detector' to use it all the same."
        )
    return path


def _read_model(path: Path) -> bytes:
    if not path.is_file():
        raise UserError(f"the detector {path} is not a file. Set 'detector' to a copy of {MODEL}, or leave it out.")
    return on_disk(path.name, str(path)).content(_MODEL_BYTES)


def preview_of(origin: Origin) -> tuple[Array, int]:
    """The pixels, shrunk if that makes them quicker to read, and the factor that they are shrunk by."""
    return origin.preview(_PREVIEW_SIDE) if isinstance(origin, File) else (origin.read().pixels, 1)


def _row(network: "Detector", origin: Origin) -> Array:
    """x, y, x, y, score and rival. The eyes are rounded as an `eyes_table` has them, and NaN if there are none."""
    pixels, factor = preview_of(origin)
    faces = network.faces(pixels, factor, lambda: origin.read().pixels)
    if not faces:
        return np.array([np.nan] * 4 + [0, 0])
    points = np.sort(faces[0].eyes)
    last_pixel = (np.array(pixels.shape[::-1]) - 1) * factor
    eyes = np.clip(np.column_stack([points.real, points.imag]), 0, last_pixel).round(2)
    if abs(eyes[1] - eyes[0]).max() < 1:  # the face lies beyond a corner
        eyes[:] = np.nan
    rival = faces[1].weight / faces[0].weight if len(faces) > 1 else 0
    return np.array([*eyes.ravel(), faces[0].score, rival])


def _finding(row: Array) -> Finding:
    return Finding(None if np.isnan(row[0]) else row[:4].reshape(2, 2).copy(), float(row[4]), float(row[5]))


def _remember(key: str, known: dict[bytes, Array]) -> None:
    if latest := list(known)[-_REMEMBERED:]:
        digests = np.frombuffer(b"".join(latest), np.uint8).reshape(len(latest), -1)
        cache.store(key, {"digests": digests, "rows": np.array([known[digest] for digest in latest])})


def eyes_table(names: Sequence[str], findings: Sequence[Finding]) -> str:
    """An eyes file for a person to correct. An image with no face is a comment until they fill it in."""
    text = io.StringIO()
    text.write(f"{_TABLE_MARK} in pixels from the top left of the upright image. Keep this line.\n")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["file", "left_x", "left_y", "right_x", "right_y", "remark"])
    for name, finding in zip(names, findings, strict=True):
        path = name if name[0].isalnum() else f"./{name}"  # or it could pass for a comment or a formula
        if finding.eyes is None:
            text.write("# ")
            writer.writerow([path, "", "", "", "", finding.doubt])
        else:
            writer.writerow([path, *(f"{value:.2f}" for value in finding.eyes.ravel()), finding.doubt])
    return text.getvalue()


def marked_faceless(path: Path) -> frozenset[str]:
    """The images whose lines in an `eyes_table` nobody has filled in."""
    marks = (_UNFILLED.fullmatch(line.text.rstrip()) for line in read_lines(path))
    return frozenset(tidy(mark[1]) for mark in marks if mark)


def is_eyes_table(path: Path) -> bool:
    with suppress(UserError):
        return _TABLE_MARK.encode() in on_disk(path.name, str(path)).content(64)
    return False
