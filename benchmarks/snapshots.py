"""Snapshots made by pasting real faces, scaled and turned, into clutter: python -m benchmarks.snapshots"""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter


def clutter(rng, size):
    """Patches of light with boxes, discs and lines of every size over them."""
    image = Image.fromarray(rng.integers(30, 226, (5, 7, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(image)
    for shape in rng.choice(["rectangle", "ellipse", "line"], 120):
        corner = rng.uniform(-0.1, 1, 2) * size
        extent = rng.uniform(0.1, 0.55, 2) ** 2 * size
        getattr(draw, shape)([*corner, *(corner + extent)], fill=tuple(rng.integers(0, 256, 3).tolist()))
    return image


def paste(photo, face, centre, height, degrees):
    """Paste a face with soft edges. Returns a function from points of the face, as x + iy, to points of the photo."""
    scale = height / face.shape[0]
    size = (round(face.shape[1] * scale), round(height))
    mask = Image.new("L", face.shape[::-1])
    ImageDraw.Draw(mask).rounded_rectangle([2, 2, mask.width - 3, mask.height - 3], mask.width // 3, 255)
    patch, mask = (
        layer.resize(size, Image.Resampling.BICUBIC).rotate(degrees, Image.Resampling.BICUBIC, expand=True)
        for layer in (Image.fromarray(face), mask.filter(ImageFilter.GaussianBlur(1.5)))
    )
    left, top = round(centre[0] - patch.width / 2), round(centre[1] - patch.height / 2)
    photo.paste(patch, (left, top), mask)
    middle = complex(left + (patch.width - 1) / 2, top + (patch.height - 1) / 2)
    turn = scale * np.exp(-1j * np.radians(degrees))
    return lambda points: middle + turn * (points - complex(face.shape[1] - 1, face.shape[0] - 1) / 2)


def snapshot(face, rng, size=(896, 592)):
    """A JPEG file's bytes. The head takes 25% to 60% of the height, and is turned by up to 15°."""
    photo = clutter(rng, size)
    paste(
        photo,
        face,
        rng.uniform((0.25, 0.35), (0.75, 0.65)) * size,
        rng.uniform(0.25, 0.6) * size[1],
        rng.uniform(-15, 15),
    )
    photo.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def write_snapshots(root, faces, seed=0, size=(896, 592)):
    """`faces` is (subjects, shots, height, width)."""
    rng = np.random.default_rng(seed)
    for subject, shots in enumerate(faces, 1):
        (root / f"p{subject}").mkdir(parents=True)
        for shot, face in enumerate(shots, 1):
            (root / f"p{subject}/{shot}.jpg").write_bytes(snapshot(face, rng, size))
