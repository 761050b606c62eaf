"""TIFF files. tifffile reads the samples, which Pillow gets wrong in many of the format's layouts."""

import io
import logging
import math
import re

import numpy as np
from PIL import Image, UnidentifiedImageError
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFile, TiffPage

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.datasets.picture import grey, grey_of, over_black, require_size, to_255, upright

_PLAIN_COLOURS = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_NO_CODEC = re.compile("imagecodecs|COMPRESSION.* not supported")
_MOST_PAGES = 64
_THUMBNAIL_SHARE = 0.5
_THUMBNAIL_LEAST_WIDTH = 4

# Its remarks on odd tags name no file. What it cannot read raises an error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_tiff(data: bytes) -> tuple[Array, bool]:
    """The grey pixels, and whether their compression was lossy."""
    with TiffFile(io.BytesIO(data)) as file:
        page = _main_page(file)
        require_size(page.imagewidth, page.imagelength)
        sample_bytes = page.dtype.itemsize if page.dtype else 1
        unpacked = math.prod(page.chunked) * math.prod(page.chunks) * sample_bytes  # tiles may overhang the image
        if unpacked > limits.IMAGE_BYTES:
            raise UserError(f"decodes to {unpacked:,} bytes, past the limit of {limits.IMAGE_BYTES:,}.")
        _require_whole(page, len(data))
        if page.compression in _JPEG or page.photometric not in _PLAIN_COLOURS:
            return _by_pillow(page, data), page.compression in _JPEG
        try:
            samples = page.asarray(squeeze=False, maxworkers=1)
        except Exception as error:
            if not isinstance(error, ImportError) and not _NO_CODEC.search(str(error)):
                raise
            return _by_pillow(page, data), False
        channels_last = np.moveaxis(samples[:, 0], 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        return upright(_shown(page, channels_last), page.tags.valueof("Orientation")), False


def _main_page(file: TiffFile) -> TiffPage:
    """The one page that is not a thumbnail or a mask of another."""
    pages = [page.aspage() for _, page in zip(range(_MOST_PAGES), file.pages, strict=False)]
    if not pages:
        raise UserError("is damaged or truncated (it has no page).")
    main = max(pages, key=lambda page: page.imagewidth * page.imagelength)
    others = [page for page in pages if page is not main]
    if main.imagedepth > 1 or not all(_stands_for(page, main) for page in others):
        raise UserError("holds several frames or pages. Save each as a file of its own.")
    return main


def _stands_for(page: TiffPage, main: TiffPage) -> bool:
    """Not every program marks its thumbnails, so a small page of the same proportions counts as one."""
    share = page.imagewidth / main.imagewidth
    small = share <= _THUMBNAIL_SHARE and page.imagewidth >= _THUMBNAIL_LEAST_WIDTH
    same_proportions = abs(page.imagelength - share * main.imagelength) <= 1.5
    return bool(page.is_reduced or page.is_mask or (small and same_proportions))


def _require_whole(page: TiffPage, length: int) -> None:
    """tifffile would fill absent strips with zeros."""
    strips = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    if len(strips) < math.prod(page.chunked) or not all(
        0 < start < length and 0 < size <= limits.IMAGE_BYTES for start, size in strips
    ):
        raise UserError("is damaged or truncated (some of its strips are missing).")


def _shown(page: TiffPage, samples: Array) -> Array:
    """(height, width, samples) as the grey that a viewer shows."""
    luma: Array
    if page.photometric == PHOTOMETRIC.PALETTE:
        colours = page.colormap.T
        if colours.max() > 255:  # the standard has 16 bits a colour, but some programs write 8
            colours = colours >> 8
        luma = grey(colours[None].astype(np.uint8))[0].take(samples[..., 0])
    elif page.photometric == PHOTOMETRIC.RGB:
        colours = samples[..., :3]
        if colours.dtype == np.uint16:  # as deep colour is read from every other format
            luma = grey((colours >> (page.bitspersample - 8)).astype(np.uint8))
        else:
            luma = grey(_levels(page, colours))
    else:
        luma = _levels(page, samples[..., 0])
    if EXTRASAMPLE.UNASSALPHA not in page.extrasamples:  # the other kind of alpha is multiplied in already
        return luma
    return over_black(luma, samples[..., page.extrasamples.index(EXTRASAMPLE.UNASSALPHA) - len(page.extrasamples)])


def _levels(page: TiffPage, samples: Array) -> Array:
    """Floats and wide integers have no agreed white, so they keep their values."""
    if samples.dtype == np.int8:
        samples = samples.view(np.uint8) ^ 128
    elif samples.dtype == bool:
        samples = samples.astype(np.uint8)
    bounded = samples.dtype.kind == "u" and page.bitspersample <= 16
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples = (2**page.bitspersample - 1 if samples.dtype.kind == "u" else _likely_white(samples)) - samples
    return to_255(samples, 2**page.bitspersample - 1) if bounded else samples


def _likely_white(samples: Array) -> np.float64:
    most = samples.max()
    return np.float64(next((white for white in (1, 255, 65535) if most <= white), most))


def _by_pillow(page: TiffPage, data: bytes) -> Array:
    """Pillow has the codecs that tifffile takes from imagecodecs, an 80 MB package, and converts CMYK and YCbCr.

    It is trusted only with the layouts that it reads rightly.
    """
    deep, single = page.bitspersample > 8, page.samplesperpixel == 1
    unsigned = page.dtype is not None and page.dtype.kind in "bu"
    if single:
        trusted = not deep or page.parent.byteorder == "<" or (unsigned and page.bitspersample == 16)
    else:
        trusted = unsigned and (not deep or page.planarconfig == PLANARCONFIG.CONTIG)
    try:
        image = Image.open(io.BytesIO(data), formats=["TIFF"]) if trusted else None
    except UnidentifiedImageError:
        image = None
    if image is None and page.photometric not in _PLAIN_COLOURS:
        raise UserError("is a TIFF in a colour space that cannot be read. Save it as grey or RGB.")
    if image is None:
        raise UserError("is a TIFF whose compression needs an extra: pip install 'facesub[tiff]'.")
    image.seek(page.index)
    if single and (deep or not unsigned or page.photometric == PHOTOMETRIC.PALETTE):
        return _shown(page, np.asarray(image).astype(page.dtype)[..., None])
    if EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
        return grey(np.asarray(image.convert("RGBa"))[..., :3])
    return grey_of(image)
