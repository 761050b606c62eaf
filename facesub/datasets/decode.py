"""Image files as grey arrays. The format is known by content, never by name."""

import gzip
import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

import indexed_bzip2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.datasets.picture import Picture, grey, grey_of, require_size, to_255

SYNTHETIC_MARK = "facesub synthetic face"

_CHUNK = 1 << 18
_JPEG = b"\xff\xd8\xff"
_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
_HEIC = re.compile(rb"....ftyp(?:hei|hev|m[is]f1(?!.{0,32}avif))", re.DOTALL)
_LFS_POINTER = re.compile(rb"version https://git-lfs\.")
_SIGNATURE = re.compile(
    rb"P[1-6](?:\s+[#\d]|#)|CSU_SFI|\x89PNG|%b|GIF8[79]a|BM....\0\0\0\0|%b|RIFF....WEBP"
    rb"|....jP  |....ftyp(?:avif|hei|mif1)|BZh[1-9]|\x1f\x8b" % (_JPEG, _TIFF.pattern),
    re.DOTALL,
)
_GAP = rb"(?:\s|#[^\r\n]*+)++"
_BINARY_PNM = re.compile(rb"P([56])%b(\d{1,9})%b(\d{1,9})%b(\d{1,5})(?:#[^\r\n]*+)?(\s)" % (_GAP, _GAP, _GAP))
_SFI = re.compile(rb"CSU_SFI +(\d{1,9}) +(\d{1,9}) +(\d{1,9}) *\n")
# Other Pillow formats are not used for faces, and some start outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "WEBP", "JPEG2000", "AVIF")
_LOSSLESS = ("PNG", "BMP", "PPM")
_JPEG_DAMAGE = re.compile(r"premature end|bad (?:huffman|arithmetic)|instead of RST|inconsistent progression", re.I)
_JPEG_SURPLUS = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
_JPEG_PADDING = 16


def looks_like_image(start: bytes) -> bool:
    return _SIGNATURE.match(start) is not None


def decode(data: bytes, name: str) -> Picture:
    with _blaming(name):
        data = _decompress(data)
        lossy = False
        if sfi := _SFI.match(data):
            pixels = _sfi(data, sfi)
        elif pnm := _BINARY_PNM.match(data):
            pixels = _pnm(data, pnm)
        elif _TIFF.match(data):
            from facesub.datasets.tiff import read_tiff

            pixels, lossy = read_tiff(data)
        else:
            image = _opened(data)
            if data.startswith(_JPEG):
                _require_whole_jpeg(data, image.mode)
            pixels = grey_of(image)
            lossy = image.format not in _LOSSLESS and data[8:16] != b"WEBPVP8L"
    synthetic = SYNTHETIC_MARK.encode() in data[:1024]
    normalised = data.startswith(b"CSU_SFI 130 150 1\n")
    return Picture(pixels, synthetic, normalised, pixels.size / len(data) if lossy else 0.0)


def preview(data: bytes, name: str, side: int) -> tuple[Array, int]:
    """The pixels, and the factor that they are shrunk by.

    A JPEG decodes several times as fast at a half, a quarter or an eighth, so it is read at the least of those
    that leaves its longer side at least `side`.
    """
    if not data.startswith(_JPEG):
        return decode(data, name).pixels, 1
    with _blaming(name):
        image = _opened(data)
        width, height = image.size
        factor = next((factor for factor in (8, 4, 2) if max(width, height) >= factor * side), 1)
        drafted = image.draft("L", (max(width // factor, 1), max(height // factor, 1)))
        factor = round(width / drafted[1][2]) if drafted else 1
        # A part-filled last row or column would come first once the image is turned, and shift all the others.
        turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        if turned and (width % factor or height % factor):
            return grey_of(_opened(data)), 1
        return grey_of(image), factor


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Turns any failure to decode into a message about the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # decoders raise many types on damaged input
        if isinstance(error, UserError):
            cause = str(error)
        elif isinstance(error, Image.DecompressionBombError):
            cause = f"is past the limit of {limits.IMAGE_PIXELS:,} pixels."
        elif isinstance(error, UnidentifiedImageError):
            cause = "is damaged, or in a format that cannot be read; PNG and JPEG can."
        else:
            cause = f"is damaged or truncated ({error})."
        raise UserError(f"{name} {cause} Replace the file, or leave it out with 'exclude'.") from None


def _decompress(data: bytes) -> bytes:
    most = limits.UNPACKED_BYTES
    try:
        if data.startswith(b"BZh"):
            # Several times as fast as the standard library. Its threaded form lets other threads run
            # meanwhile, which pays for its start-up on large files.
            threads = 2 if len(data) > _CHUNK else 1
            file = indexed_bzip2.IndexedBzip2FileRaw(io.BytesIO(data), parallelization=threads)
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


def _sfi(data: bytes, header: re.Match[bytes]) -> Array:
    width, height, channels = map(int, header.groups())
    require_size(width, height)
    if channels != 1:
        raise UserError(f"has {channels} channels; only grey .sfi images are supported.")
    if (found := len(data) - header.end()) != 4 * width * height:
        raise UserError(f"is damaged or truncated: {found:,} bytes of pixels, not {4 * width * height:,}.")
    return np.frombuffer(data, ">f4", offset=header.end()).reshape(height, width).astype(np.float32)


def _pnm(data: bytes, header: re.Match[bytes]) -> Array:
    """Pillow ignores surplus bytes, which are the only sign of a copy made in text mode."""
    kind, width, height, maximum = map(int, header.groups()[:4])
    require_size(width, height)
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
    return grey(to_255(values, maximum))


def _opened(data: bytes) -> Image.Image:
    """Pillow's image, within the limits and not yet decoded."""
    if not data:
        raise UserError("is empty.")
    if _LFS_POINTER.match(data):
        raise UserError("is not an image but a Git LFS pointer to one; 'git lfs pull' fetches the images.")
    if not looks_like_image(data):
        raise UserError("is not an image in a known format.")
    if data.startswith(b"P") and data[2:3] == b"#":  # Pillow wants a space before a comment
        data = data[:2] + b" " + data[2:]
    if data[12:16] == b"IHDR" and np.prod(struct.unpack(">II", data[16:24]), dtype=float) > limits.IMAGE_PIXELS:
        raise Image.DecompressionBombError  # before Pillow warns of a limit of its own
    Image.preinit()
    if _HEIC.match(data):
        image = Image.open(io.BytesIO(data), formats=[_heic_format()])
    else:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    require_size(*image.size)
    if getattr(image, "is_animated", False) and image.format != "MPO":  # a phone's JPEG with a preview
        raise UserError("holds several frames or pages. Save each as a file of its own.")
    return image


def _heic_format() -> str:
    try:
        import pillow_heif
    except ImportError:
        raise UserError("is a HEIC photo, which needs an extra: pip install 'facesub[heic]'.") from None
    pillow_heif.register_heif_opener()
    return "HEIF"


def _require_whole_jpeg(data: bytes, mode: str) -> None:
    """libjpeg fills in what is missing and only warns, which Pillow does not pass on.

    It also warns of harmless habits of some cameras, such as padding after the last block.
    """
    try:
        simplejpeg.decode_jpeg(data, "CMYK" if mode == "CMYK" else "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        surplus = _JPEG_SURPLUS.search(str(warning))
        if _JPEG_DAMAGE.search(str(warning)) or (surplus and not _is_padding(data, int(surplus[1]))):
            raise


def _is_padding(data: bytes, length: int) -> bool:
    return length <= _JPEG_PADDING or bytes(length) + b"\xff\xd9" in data
