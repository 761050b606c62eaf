"""Each format gives the pixels that a viewer shows, or a message that names the cause."""

import io
import struct
import subprocess
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

from facesub import UserError
from facesub.datasets.decode import decode, preview
from facesub.datasets.picture import grey
from tests.support import error, faces, write_folder

FACE = faces(1, 1, 40, 48)[0, 0]
DEEP = FACE * np.uint16(257)
COLOUR = np.dstack([FACE, FACE[::-1], 255 - FACE])
LUMA = np.asarray(Image.fromarray(COLOUR).convert("L"))
OUTSIDE = np.hypot(*np.ogrid[-1:1:48j, -1:1:40j]) > 0.9
ALPHA = np.where(OUTSIDE, 0, 255).astype(np.uint8)
CUT_OUT = np.where(OUTSIDE, 0, FACE)
RAMP = np.tile(np.arange(255, -1, -1, dtype=np.uint16), (3, 1))


def saved(image, form, **options):
    picture = image if isinstance(image, Image.Image) else Image.fromarray(image)
    picture.save(buffer := io.BytesIO(), form, **options)
    return buffer.getvalue()


def tiff(*pages, byteorder="<", bigtiff=False, **options):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer, byteorder=byteorder, bigtiff=bigtiff) as writer:
        for page in pages:
            writer.write(page, metadata=None, **options)
    return buffer.getvalue()


def twelve_bits():
    """Packed by hand, two pixels to three bytes, in a file that first claims 8 bits."""
    first, second = np.round(FACE * (4095 / 255)).astype(int).reshape(-1, 2).T
    packed = np.column_stack([first >> 4, (first & 15) << 4 | second >> 8, second & 255]).astype(np.uint8)
    buffer = io.BytesIO(tiff(packed.reshape(48, 60)))
    with tifffile.TiffFile(buffer, mode="r+") as file:
        file.pages[0].tags["ImageWidth"].overwrite(40)
        file.pages[0].tags["BitsPerSample"].overwrite(12)
    return buffer.getvalue()


def layouts(**packing):
    """Name: (file, the pixels that it shows)."""

    def one(image, **options):
        return tiff(image, **packing, **options)

    planes = np.moveaxis(COLOUR, 2, 0)
    return {
        "8 bits": (one(FACE), FACE),
        "1 bit": (one(FACE > 99, photometric="minisblack"), (FACE > 99) * 255),
        "16 bits, big-endian": (one(DEEP, byteorder=">"), FACE),
        "white is zero, 8 bits": (one(255 - FACE, photometric="miniswhite"), FACE),
        "white is zero, 16 bits": (one(65535 - DEEP, photometric="miniswhite"), FACE),
        "white is zero, float": (one(1 - FACE / np.float32(255), photometric="miniswhite"), FACE / 255),
        "uint32": (one(FACE * np.uint32(0x01010101)), FACE * float(0x01010101)),
        "int8": (one((FACE.astype(int) - 128).astype(np.int8)), FACE),
        "int16": (one(FACE.astype(np.int16) - 99), FACE - 99.0),
        "colour map": (one(255 - FACE, colormap=RAMP * 257), FACE),
        "colour map of 8 bits": (one(255 - FACE, colormap=RAMP), FACE),
        "float, big-endian": (one(FACE.astype(np.float32), byteorder=">"), FACE),
        "double": (one(FACE / 255), FACE / 255),
        "colour, 16 bits": (one(COLOUR * np.uint16(257)), LUMA),
        "planes": (one(planes, photometric="rgb", planarconfig="separate"), LUMA),
        "planes, 16 bits": (one(planes * np.uint16(257), photometric="rgb", planarconfig="separate"), LUMA),
        "tiles": (one(FACE, tile=(32, 32)), FACE),
        "alpha": (one(np.dstack([FACE] * 3 + [ALPHA]), extrasamples=["unassalpha"]), CUT_OUT),
        "alpha, multiplied in": (one(np.dstack([CUT_OUT] * 3 + [ALPHA]), extrasamples=["assocalpha"]), CUT_OUT),
        "turned": (one(np.rot90(DEEP), extratags=[(274, "H", 1, 6)]), FACE),
        "BigTIFF": (one(FACE, bigtiff=True), FACE),
        "thumbnail after": (tiff(FACE, FACE[::4, ::4], **packing), FACE),
        "thumbnail before": (tiff(FACE[::4, ::4], FACE, **packing), FACE),
    }


TIFFS = {
    f"{name}, {compression}": case
    for compression in ("none", "zlib", "lzw")
    for name, case in layouts(compression=compression).items()
}
TIFFS["12 bits"] = (twelve_bits(), np.round(FACE * (4095 / 255)) * 255 / 4095)
TIFFS["CMYK"] = (saved(Image.fromarray(COLOUR).convert("CMYK"), "TIFF"), LUMA)
TIFFS["fax"] = (saved(FACE > 99, "TIFF", compression="group4"), (FACE > 99) * 255)


@pytest.mark.parametrize("name", TIFFS)
def test_a_tiff_gives_the_pixels_that_it_shows(name):
    data, shown = TIFFS[name]
    np.testing.assert_allclose(decode(data, "x").pixels, shown, rtol=1e-6, atol=1e-6)


WITHOUT_CODECS = """
import sys
from pathlib import Path
sys.modules["imagecodecs"] = None
import numpy as np
from facesub import UserError
from facesub.datasets.decode import decode
for path in Path().glob("*.tif"):
    try:
        np.save(path.with_suffix(".npy"), decode(path.read_bytes(), path.stem).pixels)
    except UserError as error:
        print(error)
"""


def test_without_imagecodecs_a_tiff_is_right_or_names_the_extra():
    for name, (data, _) in TIFFS.items():
        Path(f"{name}.tif").write_bytes(data)
    refusals = subprocess.run([sys.executable, "-c", WITHOUT_CODECS], capture_output=True, text=True, check=True).stdout
    refused = {"float, big-endian, lzw", "double, lzw", "planes, 16 bits, lzw"}
    assert {line.split(" is a TIFF")[0] for line in refusals.splitlines()} == refused
    assert refusals.count("facesub[tiff]") == len(refused)
    for name in TIFFS.keys() - refused:
        np.testing.assert_allclose(np.load(f"{name}.npy"), TIFFS[name][1], rtol=1e-6, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (tiff(FACE, FACE), "several frames"),
        (tiff(FACE, FACE[:8]), "several frames"),
        (tiff(FACE)[:-100], "damaged or truncated"),
        (tiff(FACE, compression="zlib", rowsperstrip=4)[:-300], "damaged or truncated"),
        (b"II*\0\xff\xff\0\0", "damaged or truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0a\nsize 9\n", "Git LFS pointer"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_named(data, cause):
    with pytest.raises(UserError, match=cause):
        decode(data, "x")


@pytest.mark.parametrize("hidden", [0, 90, 255])
def test_what_lies_under_transparency_is_never_seen(hidden):
    under = np.where(OUTSIDE, hidden, FACE).astype(np.uint8)
    keyed = np.where(OUTSIDE, 1, np.maximum(FACE, 2)).astype(np.uint8)
    palette = Image.fromarray(keyed)
    palette.putpalette(np.repeat([0, hidden, *range(2, 256)], 3).tolist())
    files = [
        saved(np.dstack([under, ALPHA]), "PNG"),
        saved(np.dstack([under] * 3 + [ALPHA]), "PNG"),
        saved(np.dstack([under] * 3 + [ALPHA]), "WEBP", lossless=True, exact=True),
        saved(palette, "GIF", transparency=1),
        saved(palette, "PNG", transparency=bytes([255, 0, 254])),
        saved(keyed, "PNG", transparency=1),
        saved(keyed * np.uint16(257), "PNG", transparency=257),
    ]
    for data in files:
        assert np.abs(decode(data, "x").pixels - CUT_OUT.astype(float)).max() <= 2
        assert not decode(data, "x").pixels[OUTSIDE].any()
    np.testing.assert_allclose(grey(np.dstack([under] * 3 + [ALPHA]) / 255), CUT_OUT / 255, atol=1e-6)


def test_half_transparent_pixels_are_blended_as_pillow_blends_them():
    alpha = np.random.default_rng(0).integers(0, 256, FACE.shape, np.uint8)
    expected = Image.composite(Image.fromarray(FACE), Image.new("L", (40, 48)), Image.fromarray(alpha))
    assert np.array_equal(decode(saved(np.dstack([FACE, alpha]), "PNG"), "x").pixels, expected)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("size", [(320, 384), (323, 381)])
def test_every_orientation_is_undone_in_the_image_and_its_preview(orientation, size):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(Image.fromarray(COLOUR).resize(size), "JPEG", exif=exif)
    pixels = decode(data, "x").pixels
    assert np.array_equal(pixels, ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("L"))
    small, factor = preview(data, "x", 90)
    assert factor == 4 or size != (320, 384)
    assert np.abs(small - np.asarray(Image.fromarray(pixels).reduce(factor), float)).mean() < 1.5


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_jpeg_with_a_hole_is_refused_and_a_padded_one_is_not(mode, options):
    data = saved(Image.fromarray(COLOUR).resize((160, 192)).convert(mode), "JPEG", quality=95, **options)
    whole = decode(data, "x").pixels
    middle = len(data) // 2
    with pytest.raises(UserError, match="is damaged"):
        decode(data[:middle] + data[middle + 300 :], "x")
    for padded in (data[:-2] + bytes(200) + data[-2:], data + b"trailer", data.replace(b"\xff\xdb", b"\0\xff\xdb", 1)):
        assert np.array_equal(decode(padded, "x").pixels, whole)


@pytest.mark.parametrize(
    "data",
    [b"P5# made by hand\n40 48\n255\n" + FACE.tobytes(), b"P2#\n40 48 255 " + b"%d " * FACE.size % (*FACE.flat,)],
    ids=["binary", "plain"],
)
def test_a_comment_may_follow_the_magic_number(data):
    assert np.array_equal(decode(data, "x").pixels, FACE)


def test_heic_is_read_upright_or_names_its_extra(monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = pillow_heif.from_pillow(Image.fromarray(np.rot90(FACE)).convert("RGB"))
    photo.save(buffer := io.BytesIO(), quality=95, exif=exif.tobytes())
    assert np.abs(decode(buffer.getvalue(), "x").pixels - FACE.astype(float)).mean() < 3
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(UserError, match=r"pip install 'facesub\[heic\]'"):
        decode(buffer.getvalue(), "x")


def test_a_png_that_would_decode_to_over_512_mib_meets_the_limit_and_nothing_else():
    data = bytearray(saved(np.dstack([FACE] * 4), "PNG"))
    data[16:24] = struct.pack(">II", 12000, 12000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with warnings.catch_warnings(action="error"), pytest.raises(UserError, match="limit of 64,000,000 pixels"):
        decode(bytes(data), "x")


def test_a_file_past_the_limit_on_disk_is_refused_though_it_would_decode():
    dataset = write_folder("faces")
    with Path("faces/s2/1.png").open("r+b") as file:
        file.truncate((512 << 20) + 1)
    assert "1.png is past the limit of 536,870,912 bytes" in error(dataset=dataset)
