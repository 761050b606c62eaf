"""Image files as grey arrays. The format is known by content, never by name."""

import gzip
import io
import re
import zlib
from functools import partial
from itertools import islice

import indexed_bzip2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.datasets.picture import Picture

SYNTHETIC_MARK = "facesub synthetic face"

_CHUNK = 1 << 18
_SIGNATURE = re.compile(
    rb"P[1-6]\s+[#\d]|CSU_SFI|\x89PNG|\xff\xd8\xff|GIF8[79]a|BM....\0\0\0\0|II\*\0|MM\0\*|RIFF....WEBP"
    rb"|....jP  |....ftyp(?:avif|hei|mif1)|BZh[1-9]|\x1f\x8b",
    re.DOTALL,
)
_GAP = rb"(?:\s|#[^\r\n]*+)++"
_BINARY_PNM = re.compile(rb"P([56])%b(\d{1,9})%b(\d{1,9})%b(\d{1,5})(?:#[^\r\n]*+)?(\s)" % (_GAP, _GAP, _GAP))
_SFI = re.compile(rb"CSU_SFI +(\d{1,9}) +(\d{1,9}) +(\d{1,9}) *\n")
# Other Pillow formats are not used for faces, and some start outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF")


def looks_like_image(start: bytes) -> bool:
    return _SIGNATURE.match(start) is not None


def decode(data: bytes, name: str) -> Picture:
    try:
        data = _decompress(data)
        if sfi := _SFI.match(data):
            pixels = _sfi(data, sfi)
        elif pnm := _BINARY_PNM.match(data):
            pixels = _pnm(data, pnm)
        else:
            pixels = _pillow(data)
    except UserError as error:
        raise UserError(f"{name} {error} Replace the file, or leave it out with 'exclude'.") from None
    return Picture(pixels, SYNTHETIC_MARK.encode() in data[:1024], data.startswith(b"CSU_SFI 130 150 1\n"))


def _decompress(data: bytes) -> bytes:
    most = limits.UNPACKED_BYTES
    try:
        if data.startswith(b"BZh"):
            # Several times as fast as the standard library. Its threaded form lets other threads run
            # meanwhile, which pays for its start-up on large files.
            file = indexed_bzip2.IndexedBzip2FileRaw(io.BytesIO(data), parallelization=1 + (len(data) > _CHUNK))
        elif data.startswith(b"\x1f\x8b"):
            file = gzip.GzipFile(fileobj=io.BytesIO(data))
        else:
            return data
        with file:
            chunks = list(islice(iter(partial(file.read, _CHUNK), b""), most // _CHUNK + 1))
    except (OSError, EOFError, zlib.error, RuntimeError, ValueError):
        raise UserError("is a damaged or truncated compressed file.") from None
    if len(chunks) > most // _CHUNK:
        raise UserError(f"expands past the limit of {most:,} bytes.")
    return b"".join(chunks)


def _require_size(width: int, height: int) -> None:
    if not 0 < width * height <= limits.IMAGE_PIXELS:
        raise UserError(f"is {width}×{height}; the limit is 1 to {limits.IMAGE_PIXELS:,} pixels.")


def _sfi(data: bytes, header: re.Match[bytes]) -> Array:
    width, height, channels = map(int, header.groups())
    _require_size(width, height)
    if channels != 1:
        raise UserError(f"has {channels} channels; only grey .sfi images are supported.")
    if (found := len(data) - header.end()) != 4 * width * height:
        raise UserError(f"is damaged or truncated: {found:,} bytes of pixels, not {4 * width * height:,}.")
    return np.frombuffer(data, ">f4", offset=header.end()).reshape(height, width).astype(np.float32)


def _pnm(data: bytes, header: re.Match[bytes]) -> Array:
    """Pillow ignores surplus bytes, which are the only sign of a copy made in text mode."""
    kind, width, height, maximum = map(int, header.groups()[:4])
    _require_size(width, height)
    if not 0 < maximum < 65536:
        raise UserError(f"is damaged: its maxval is {maximum}.")
    sample = np.dtype(">u2" if maximum > 255 else "u1")
    samples = width * height * (3 if kind == 6 else 1)
    expected, found = samples * sample.itemsize, len(data) - header.end()
    if found < expected:
        raise UserError(f"is truncated: {found:,} bytes of pixels, not {expected:,}.")
    surplus = data[header.end() + expected :]
    if surplus and (header[5] == b"\r" or surplus != b"\n"):
        raise UserError(
            f"is damaged: {found:,} bytes of pixels, not {expected:,}. "
            "Most likely a copy in text mode rewrote its line ends."
        )
    values = np.frombuffer(data, sample, samples, header.end()).reshape(height, width, -1)
    if maximum < np.iinfo(sample).max and values.max() > maximum:
        raise UserError(f"is damaged: it has pixels above its maxval of {maximum}.")
    return grey(values if maximum == 255 else _to_255(values, maximum))


def _to_255(values: Array, maximum: int) -> Array:
    return np.asarray(values * 255.0 / maximum, np.float32)


def grey(values: Array) -> Array:
    """(height, width, channels) as luma. Eight-bit colour is rounded as Pillow rounds it."""
    if values.shape[2] < 3:
        return values[..., 0]
    if values.dtype == np.uint8:
        return np.asarray(Image.fromarray(np.ascontiguousarray(values[..., :3])).convert("L"))
    return np.asarray(values[..., :3] @ np.array([0.299, 0.587, 0.114]), np.float32)


def _pillow(data: bytes) -> Array:
    if not looks_like_image(data):
        raise UserError("is not an image in a known format." if data else "is empty.")
    try:
        Image.preinit()
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        _require_size(*image.size)
        if getattr(image, "is_animated", False) and image.format != "MPO":  # a phone's JPEG with a preview
            raise UserError("holds several frames or pages. Save each as a file of its own.")
        image.load()
        if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
            image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I;") or (
            image.mode == "I" and data.startswith(b"P")
        ):  # convert("L") would clip 16-bit images to white
            return _to_255(np.asarray(image), 65535)
        image.info.pop("transparency", None)
        return np.asarray(image if image.mode in ("L", "I", "F") else image.convert("L"))
    except (UserError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise UserError(f"is past the limit of {limits.IMAGE_PIXELS:,} pixels.") from None
    except UnidentifiedImageError:
        raise UserError("is damaged, or in a format that cannot be read; PNG and JPEG can.") from None
    except Exception as error:  # Pillow's decoders raise many types on damaged input
        raise UserError(f"is damaged or truncated ({error}).") from None
