import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.feature import local_binary_pattern
from skimage.filters import gabor_kernel
from skimage.transform import SimilarityTransform, warp

from facesub.datasets.files import File
from facesub.preprocess import STEPS
from facesub.preprocess.base import Frame, Route, run_steps
from facesub.preprocess.intensity import Equalize
from facesub.preprocess.lbp import patterns
from tests.support import decisions, faces, run, write_folder

FACE = faces(1, 1, 40, 48)[0, 0].astype(np.float32)
EYES = np.array([[12.5, 20], [27, 22]])
EXAMPLES = {name: name for name in STEPS.kinds} | {
    name: {"kind": name, "width": 10, "height": 12} for name in ("resize", "crop")
}


def through(image, *steps, eyes=EYES):
    return run_steps([STEPS.parse(step) for step in steps], Frame(np.asarray(image, np.float32), eyes))[-1]


@pytest.mark.parametrize("name", STEPS.kinds)
def test_every_step_keeps_its_declared_traits_and_its_input(name):
    image, step = FACE.copy(), STEPS.parse(EXAMPLES[name])
    result = through(image, step)
    assert np.array_equal(image, FACE)
    assert (result.min() < 0, result.ndim == 1) == (step.gives_negatives, step.gives_features)
    assert all(np.isfinite(through(np.full_like(FACE, level), step)).all() for level in (0, 77))


def test_align_equals_scikit_images_warp_and_is_zero_outside():
    eyes = np.array([[5.5, 20], [33, 26]])
    inverse = SimilarityTransform.from_estimate([[30, 45], [100, 45]], eyes)
    expected = warp(FACE.astype(float), inverse, output_shape=(150, 130), order=1, mode="constant", clip=False)
    np.testing.assert_allclose(through(FACE, "align", eyes=eyes), expected, atol=1e-3)
    assert (expected == 0).mean() > 0.2


def test_eyes_follow_the_pixels_through_earlier_steps():
    steps = [
        {"kind": "crop", "left": 2, "top": 3, "width": 36, "height": 44},
        {"kind": "resize", "width": 72, "height": 88},
    ]
    assert np.abs(through(FACE, *steps, "align") - through(FACE, "align")).mean() < 2


def test_csus_mask_keeps_17244_pixels_and_later_steps_ignore_the_rest():
    kept = through(np.ones((150, 130)), "mask") > 0
    result = through(FACE, "align", "mask", "equalize", "standardize")
    assert kept.sum() == 17244
    assert (result[kept].mean(), result[kept].std()) == pytest.approx((0, 1), abs=1e-5)
    assert not result[~kept].any()


def test_equalize_by_hand():
    # 256 (v − min) / (max − min) is 0, 0.5, 128 and 256: two pixels share the first bin.
    assert through([[10, 11], [266, 522]], "equalize").tolist() == [[0, 0.25], [0.5, 1]]


def test_resize_does_not_alias_and_crop_is_centred():
    stripes = np.tile([0, 255], (60, 30))
    assert np.abs(through(stripes, {"kind": "resize", "width": 7, "height": 7}) - 127.5).max() < 5
    assert np.array_equal(through(FACE, EXAMPLES["crop"]), FACE[18:30, 15:25])
    assert np.linalg.norm(through(FACE, "unit_length")) == pytest.approx(1)


def test_tan_triggs_follows_its_formula_and_ignores_gain():
    image = FACE.astype(float) ** 0.2
    image = ndimage.gaussian_filter(image, 1, mode="nearest") - ndimage.gaussian_filter(image, 2, mode="nearest")
    image /= np.mean(np.abs(image) ** 0.1) ** 10
    image /= np.mean(np.minimum(10, np.abs(image)) ** 0.1) ** 10
    step = {"kind": "tan_triggs", "sigmas": [1, 2]}
    np.testing.assert_allclose(through(FACE, step), 10 * np.tanh(image / 10), atol=1e-4)
    np.testing.assert_allclose(through(FACE / 8, step), through(FACE, step), atol=1e-4)


def test_gabor_equals_convolution_with_scikit_images_kernels():
    found = through(FACE, {"kind": "gabor", "scales": 2, "orientations": 3, "stride": 1, "power": 1}).reshape(
        2, 3, 48, 40
    )
    for scale, wavelength in enumerate((4, 4 * 2**0.5)):
        for turn in range(3):
            kernel = gabor_kernel(
                1 / wavelength, np.pi * turn / 3, sigma_x=0.7 * wavelength, sigma_y=0.7 * wavelength, n_stds=6
            )
            kernel = kernel - kernel.sum() * np.abs(kernel)
            expected = np.abs(ndimage.convolve(FACE.astype(float), kernel, mode="nearest"))
            np.testing.assert_allclose(found[scale, turn], expected, atol=0.01)


@pytest.mark.parametrize("radius", [1, 2])
def test_lbp_equals_scikit_images(radius):
    image = np.random.default_rng(0).integers(0, 10**6, (30, 26))
    inner = np.s_[radius:-radius, radius:-radius]
    assert np.array_equal(patterns(image, radius), local_binary_pattern(image, 8, radius)[inner])
    counts = np.bincount(local_binary_pattern(image, 8, radius, "nri_uniform")[inner].astype(int).ravel(), minlength=59)
    histogram = through(image, {"kind": "lbp", "radius": radius, "grid": 1})
    np.testing.assert_allclose(np.sort(histogram), np.sort(counts) / counts.sum(), atol=1e-7)


def test_a_mirrored_gallery_finds_mirrored_probes():
    images = np.random.default_rng(0).integers(0, 256, (9, 2, 8, 8), np.uint8)
    images[:, 1] = images[:, 0, :, ::-1]
    methods = ["pixels", {"kind": "pixels", "label": "both", "preprocess": "mirror"}]
    plain, both = run(dataset=write_folder("faces", images), protocol="first", method=methods).rates()
    assert plain["correct"] < 5
    assert (both["correct"], both["probes"]) == (9, 9)


def test_the_cache_serves_unchanged_images_and_never_stale_ones(monkeypatch):
    monkeypatch.setenv("FACESUB_CACHE", "cache")
    Path("eyes").write_text("".join(f"s{s}/{i} 6 10 13 10\n" for s in range(1, 7) for i in range(1, 6)))
    study = {
        "dataset": write_folder("faces", name="s{s}/{i}.pgm") | {"eyes": "eyes"},
        "preprocess": [{"kind": "align", "width": 13, "height": 15}],
    }
    seen = [decisions(run(**study))]
    reads, read = [], File.read
    monkeypatch.setattr(File, "read", lambda file: reads.append(file) or read(file))
    assert decisions(run(**study)) == seen[0]
    assert len(reads) <= 5

    stat = Path("faces/s2/2.pgm").stat()
    Image.fromarray(faces()[1, 1][::-1]).save("faces/s2/2.pgm")
    os.utime("faces/s2/2.pgm", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    seen.append(decisions(run(**study)))
    Path("eyes").write_text(Path("eyes").read_text().replace("s3/1 6", "s3/1 5"))
    seen.append(decisions(run(**study)))
    study["preprocess"][0]["height"] = 14
    seen.append(decisions(run(**study)))
    assert len({str(found) for found in seen}) == 4

    for damage in (
        lambda data: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:],
        lambda data: data[:100],
        lambda data: b"",
    ):
        for entry in Path("cache").rglob("*.*"):
            entry.write_bytes(damage(entry.read_bytes().ljust(6000)))
        assert decisions(run(**study)) == seen[-1]
    monkeypatch.setenv("FACESUB_CACHE", "eyes/not-a-folder")
    assert decisions(run(**study)) == seen[-1]


def test_lists_that_begin_alike_share_their_steps_and_keep_their_own_results(monkeypatch):
    lists = [["equalize", "mirror", "gabor", "unit_length"], ["equalize", "mirror", "lbp"], ["equalize"], []]
    front_ends = [[STEPS.parse(step) for step in steps] for steps in lists]
    alone = [run_steps(steps, Frame(FACE)) for steps in front_ends]
    calls, apply = [], Equalize.apply
    monkeypatch.setattr(Equalize, "apply", lambda *arguments: calls.append(1) or apply(*arguments))
    together = Route(front_ends).run(Frame(FACE))
    assert len(calls) == 1
    assert all(np.array_equal(one, views) for one, (views, _) in zip(alone, together, strict=True))
    assert np.allclose(together[0][1].pixels, alone[2][0])


def test_a_normalised_image_skips_csus_steps_after_others_too():
    steps = [STEPS.parse(step) for step in ("unit_length", "align", "mask", "equalize", "standardize")]
    np.testing.assert_allclose(run_steps(steps, Frame(FACE, normalised=True))[0], FACE / np.linalg.norm(FACE), 1e-6)
