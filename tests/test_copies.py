"""Copies of one photo are found, distinct shots survive, and images on different scales are never mixed."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.snapshots import clutter, paste
from facesub.datasets import DATASETS
from facesub.experiment.survey import Survey
from facesub.preprocess import STEPS, copies
from facesub.preprocess.loading import Loader
from tests.support import array_set, decisions, error, faces, run, write_folder

IMAGES = faces(4, 4, 92, 112)
SHRINK = {"kind": "resize", "width": 23, "height": 28}


def copies_in(dataset, steps=(SHRINK,), **options):
    catalogue = DATASETS.parse(dataset).open()
    loaded = Loader(catalogue, [tuple(map(STEPS.parse, steps))], **options).load()
    return [[catalogue.faces[i].name for i in group] for group in loaded.copies]


def jpeg(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


VERSIONS = {
    "a quarter.png": lambda image, path: image.resize((23, 28), Image.Resampling.BILINEAR).save(path),
    "b every other pixel.png": lambda image, path: Image.fromarray(np.asarray(image)[::2, ::2]).save(path),
    "b half.jpg": lambda image, path: image.reduce(2).save(path, quality=70),
    "c two thirds.png": lambda image, path: image.resize((61, 75), Image.Resampling.LANCZOS).save(path),
    "d coarse.jpg": lambda image, path: image.save(path, quality=50),
    "e fine.jpg": lambda image, path: image.save(path, quality=95),
    "f.webp": lambda image, path: image.save(path, quality=80),
    "g.png": lambda image, path: image.save(path),
    "h.bmp": lambda image, path: image.save(path),
}


def test_every_version_of_a_real_photo_follows_the_largest_and_least_lossy(orl_pixels):
    shots = [(s, i) for s in (0, 12, 13, 16) for i in range(10)]  # with ORL's most similar shots
    for s, i in shots:
        Path(f"set/s{s}").mkdir(parents=True, exist_ok=True)
        for name, save in VERSIONS.items():
            save(Image.fromarray(orl_pixels[10 * s + i]), f"set/s{s}/{i} {name}")
    found = copies_in({"kind": "folder", "root": "set"})
    others = [name for name in VERSIONS if name != "g.png"]
    assert found == [[f"s{s}/{i} {name}" for name in ("g.png", *others)] for s, i in shots]


@pytest.mark.parametrize(
    ("path", "dataset"),
    [
        ("orl/att_faces.zip", {"kind": "orl"}),
        ("cai/Yale_32x32.mat", {"kind": "array"}),
        ("cai/YaleB_32x32.mat", {"kind": "array"}),
        ("yaleb_84x96.zip", {"kind": "folder"}),
        ("scraps/images", {"kind": "folder", "subject": r"^(\d+)"}),
    ],
)
def test_distinct_shots_of_public_sets_survive(real, path, dataset):
    assert copies_in(dataset | {"root": str(real(path))}) == []


def test_a_set_with_copies_gives_the_clean_sets_result_and_names_them():
    clean = run(dataset=write_folder("clean", IMAGES), preprocess=SHRINK, dimensions=3)
    dataset = write_folder("both", IMAGES)
    write_folder("both", IMAGES, "s{s}/0{i} web.jpg", lambda path, image: Image.fromarray(image).reduce(2).save(path))
    found = run(dataset=dataset, preprocess=SHRINK, dimensions=3)
    assert [row["correct"] for row in found.rates()] == [row["correct"] for row in clean.rates()]
    assert "s1/01 web.jpg" in " ".join(found.notes)
    twins = Survey(DATASETS.parse(dataset).open()).twins
    assert sorted([face.name for face in group] for group in twins) == sorted(copies_in(dataset))
    assert len(twins) == 16
    assert copies_in(dataset, copies=False) == []


def test_the_less_compressed_of_two_jpegs_leads():
    for name, quality in (("a", 60), ("b", 90)):
        write_folder(
            "set",
            IMAGES,
            "s{s}/{i}" + name + ".jpg",
            lambda to, x, q=quality: jpeg(Image.fromarray(x), q).save(to, quality="keep"),
        )
    assert copies_in({"kind": "folder", "root": "set"})[0] == ["s1/1b.jpg", "s1/1a.jpg"]


def test_small_faces_before_one_backdrop_are_distinct_though_their_thumbnails_agree(orl_pixels):
    backdrop = clutter(np.random.default_rng(0), (896, 592))
    for s in range(3):
        Path(f"set/s{s}").mkdir(parents=True)
        for i in range(4):
            paste(photo := backdrop.copy(), orl_pixels[10 * s + i], (450, 300), 40, 0)
            photo.save(f"set/s{s}/{i}.jpg", quality=90)
    photo.reduce(2).save("set/s2/small.jpg")
    assert copies_in({"kind": "folder", "root": "set"}) == [["s2/3.jpg", "s2/small.jpg"]]


def test_copies_made_by_taking_the_nearest_pixel_are_found(orl_pixels):
    write_folder("set", orl_pixels[:20].reshape(2, 10, 112, 92))
    for path in list(Path("set").glob("*/*.png")):
        Image.open(path).resize((30, 37), Image.Resampling.NEAREST).save(path.with_suffix(".small.png"))
    assert len(copies_in({"kind": "folder", "root": "set"})) == 20


def test_a_tripods_shots_in_three_sizes_keep_one_size(orl_pixels):
    backdrop = clutter(np.random.default_rng(0), (128, 120)).convert("L")
    for s in range(3):
        Path(f"set/s{s}").mkdir(parents=True)
        for i in range(6):
            paste(photo := backdrop.copy(), orl_pixels[10 * s + i], (64, 60), 50, 0)
            for factor in (1, 2, 4):
                photo.reduce(factor).save(f"set/s{s}/{i}_{factor}.pgm")
    expected = [[f"s{s}/{i}_{factor}.pgm" for factor in (1, 2, 4)] for s in range(3) for i in range(6)]
    assert copies_in({"kind": "folder", "root": "set"}) == expected


def test_a_slow_film_does_not_become_one_photo():
    start, end = IMAGES[0, :2].astype(float)
    frames = np.array([start + (end - start) * share for share in np.linspace(0, 1, 200)])
    groups = copies_in(array_set(frames, np.arange(200) // 100))
    assert 1 < max(map(len, groups)) < 40


def test_blank_and_near_black_frames_are_not_copies_but_identical_files_are():
    dataset = write_folder("set", IMAGES)
    glow, rng = np.linspace(0, 3, 112)[:, None], np.random.default_rng(0)
    for s in range(1, 5):
        Image.new("L", (92, 112)).save(f"set/s{s}/black.png")
        Image.fromarray((glow + s + np.zeros(92)).astype(np.uint8)).save(f"set/s{s}/glow.png")
        Image.fromarray(rng.integers(0, 4, (112, 92), np.uint8)).save(f"set/s{s}/noise.jpg")
    shutil.copy("set/s2/1.png", "set/s3/again.png")
    assert copies_in(dataset) == [["s2/1.png", "s3/again.png"]]


@pytest.mark.parametrize("length", [128, 256, 1024])
def test_vectors_are_copies_only_if_identical(length):
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.standard_normal((4, length)), 3, axis=0) + 1e-4 * rng.standard_normal((12, length))
    rows[5] = rows[3]
    assert copies_in(array_set(rows, np.arange(12) // 3), ()) == [["4", "6"]]


def test_the_search_finds_planted_pairs_among_many_without_comparing_all(monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((10_000, 64)) / np.arange(1, 65)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    rows = np.concatenate([rows, rows + rng.standard_normal(rows.shape) * 0.05 / 8])
    compared, where = [], np.where
    monkeypatch.setattr(np, "where", lambda pairs, *choices: compared.append(pairs.size) or where(pairs, *choices))
    nearest, distances = copies._nearest_ahead(rows, np.arange(len(rows)))
    assert np.array_equal(nearest[10_000:], np.arange(10_000))
    assert distances[10_000:].max() < 0.08
    assert 0 < sum(compared) < len(rows) ** 2 / 15


SCALES = {
    "floats to 1": lambda image: image / np.float32(255),
    "floats to 65535": lambda image: image * np.float32(257),
    "12 bits in 16": lambda image: image * np.uint16(16),
}


@pytest.mark.parametrize("name", SCALES)
def test_mixed_ranges_are_refused_unless_a_step_takes_the_scale_away(name):
    clean, dataset = write_folder("clean"), write_folder("mixed", name="s{s}/{i}.tif")
    Image.fromarray(SCALES[name](faces()[2, 3])).save("mixed/s3/4.tif")
    assert "different ranges of values: most go up to 255, but s3/4.tif to" in error(dataset=dataset)
    assert "different ranges" in error(
        dataset=dataset, method=["pca", {"kind": "lda", "preprocess": "standardize"}], dimensions=3
    )
    rates = [run(dataset=one, preprocess="standardize").rates() for one in (clean, dataset)]
    assert [row["correct"] for row in rates[0]] == [row["correct"] for row in rates[1]]


def test_mixed_ranges_in_an_array_are_refused_and_dark_frames_are_not():
    images, labels = faces().reshape(30, 24, 20).astype(float), np.arange(30) // 5
    images[7] = np.random.default_rng(0).integers(0, 3, (24, 20))
    ranks = [decisions(run(dataset=array_set(scaled, labels)))[0]["rank"] for scaled in (images, images / 256)]
    assert ranks[0] == ranks[1]
    images[20:] /= 255
    assert "different ranges" in error(dataset=array_set(images, labels))
