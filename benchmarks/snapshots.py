"""Finding faces: rates, errors and times. Run it as python -m benchmarks.snapshots

The snapshots are real faces, scaled and turned, pasted into drawn clutter.
"""

import io
import time

import numpy as np
import yaml
from PIL import Image, ImageDraw, ImageFilter
from tabulate import tabulate

import facesub
from facesub.datasets import DATASETS
from facesub.datasets.finding import find_eyes
from facesub.preprocess.photos import ALIGNMENT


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
    centre = rng.uniform((0.25, 0.35), (0.75, 0.65)) * size
    paste(photo, face, centre, rng.uniform(0.25, 0.6) * size[1], rng.uniform(-15, 15))
    grain = rng.integers(-4, 5, (*size[::-1], 1), np.int16)  # as a camera's, which makes the file as slow to decode
    photo = Image.fromarray(np.clip(np.asarray(photo) + grain, 0, 255).astype(np.uint8))
    photo.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def write_snapshots(root, faces, seed=0, size=(896, 592)):
    """`faces` is (subjects, shots, height, width)."""
    rng = np.random.default_rng(seed)
    for subject, shots in enumerate(faces, 1):
        (root / f"p{subject}").mkdir(parents=True)
        for shot, face in enumerate(shots, 1):
            (root / f"p{subject}/{shot}.jpg").write_bytes(snapshot(face, rng, size))


def rate(recipe, dataset, preprocess):
    """Over 10 random splits with two gallery images of each person."""
    protocol = {"kind": "random", "gallery_per_subject": 2, "repeats": 10}
    finished = facesub.run(recipe | {"dataset": dataset, "preprocess": preprocess, "protocol": protocol})
    return 100 * np.mean([row["rate"] for row in finished.rates()])


def main():
    from benchmarks.harness import DATA, ORL, ROOT, SCRATCH, images  # it sets up a cache of its own

    recipe = yaml.safe_load((ROOT / "configs/best.yaml").read_text())
    orl = images(ORL)[0].reshape(40, 10, 112, 92).astype(np.uint8)
    rows = []
    for first in (0, 12, 24):
        write_snapshots(root := SCRATCH / f"from{first}", orl[first : first + 12], seed=first)
        dataset = {"kind": "folder", "root": str(root)}
        rates = rate(recipe, dataset, []), rate(recipe, dataset | {"eyes": "auto"}, [ALIGNMENT])
        rows.append([f"Snapshots of ORL's s{first + 1} to s{first + 12}", *rates, None])
        crops = ORL | {"subjects": [f"s{first + i + 1}" for i in range(12)]}
        rates = rate(recipe, crops, []), rate(recipe, crops | {"eyes": "auto"}, [ALIGNMENT])
        rows.append(["The same faces, not pasted", *rates, None])
    scraps = {"kind": "folder", "root": str(DATA / "scraps/images"), "subject": r"^(\d+)"}
    given = scraps | {"eyes": str(DATA / "scraps/eyes.txt")}
    aligned = [rate(recipe, dataset, [ALIGNMENT]) for dataset in (scraps | {"eyes": "auto"}, given)]
    rows.append(["Scraps", rate(recipe, scraps, []), *aligned])
    print(tabulate(rows, ["Rate, %", "Not aligned", "Eyes found", "Eyes given"], "github", floatfmt=".1f"))

    catalogue = DATASETS.parse(given).open()
    truth, found = np.array(catalogue.eyes(catalogue.faces)), find_eyes([face.origin for face in catalogue.faces])
    errors = np.linalg.norm(found - truth, axis=2).mean(axis=1) / np.linalg.norm(truth[:, 1] - truth[:, 0], axis=1)
    print(
        f"\nScraps' eyes are off by {np.median(errors):.3f} of their distance (median), {errors.max():.2f} at most.\n"
    )

    rows = []
    for size in ((896, 592), (1920, 1080), (4032, 3024), (8064, 6048)):
        write_snapshots(root := SCRATCH / str(size[0]), orl[:8, :2], size=size)
        origins = [face.origin for face in DATASETS.parse({"kind": "folder", "root": str(root)}).open().faces]
        started = np.array([time.perf_counter(), time.process_time()])
        find_eyes(origins)
        seconds = (time.perf_counter(), time.process_time()) - started
        megabytes = np.mean([len(origin.content()) for origin in origins]) / 1e6
        rows.append([f"{size[0]}×{size[1]}", megabytes, *(1000 * seconds / len(origins))])
    print(tabulate(rows, ["JPEG", "MB", "ms a photo", "CPU ms a photo"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
