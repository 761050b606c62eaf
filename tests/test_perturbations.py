"""What each perturbation does to a probe, and what its result may depend on."""

import pickle

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError

from facesub.core.errors import UserError
from facesub.preprocess.base import Frame, run_steps
from facesub.preprocess.geometry import Align
from facesub.preprocess.grey_scale import black_and_white
from facesub.preprocess.perturbations import PERTURBATIONS

EYES = np.array([[24.0, 30.0], [60.0, 30.0]])
PIXELS = np.random.default_rng(0).integers(0, 256, (96, 84)).astype(np.float32)
# A level that changes nothing, and one that does.
LEVELS = {
    "pixel_noise": (0, 0.3),
    "block": (0, 0.3),
    "gaussian_noise": (0, 0.1),
    "blur": (0, 2),
    "downsample": (1, 4),
    "shift": (0, 3),
    "rotate": (0, 10),
    "eye_jitter": (0, 0.1),
    "jpeg": (None, 10),
}
RANDOM = {"pixel_noise", "block", "gaussian_noise", "shift", "eye_jitter"}


def bound(kind, level, seed=0, **options):
    given = {"kind": kind, PERTURBATIONS.kinds[kind].level_option: level, **options}
    (step,) = PERTURBATIONS.parse(given).levels(seed)
    return step


def spoiled(kind, level, pixels=PIXELS, **options):
    return bound(kind, level, **options).apply(Frame(pixels)).pixels


def aligned(*steps, seed=1):
    return run_steps([*steps, Align(width=40, height=48)], Frame(PIXELS, EYES, seed=seed))


@pytest.mark.parametrize("kind", PERTURBATIONS.kinds)
def test_a_perturbation_survives_alignment_and_follows_its_seeds(kind):
    harmless, level = LEVELS[kind]
    result = aligned(bound(kind, level))
    assert np.abs(result - aligned()).mean() > 1
    assert np.array_equal(result, aligned(pickle.loads(pickle.dumps(bound(kind, level)))))
    assert np.array_equal(result, aligned(bound(kind, level, seed=1))) == (kind not in RANDOM)
    assert np.array_equal(result, aligned(bound(kind, level), seed=2)) == (kind not in RANDOM)
    if harmless is not None:
        assert np.allclose(aligned(bound(kind, harmless)), aligned(), atol=1e-3)


@pytest.mark.parametrize("kind", PERTURBATIONS.kinds)
def test_a_perturbation_keeps_the_scale_and_leaves_the_source_alone(kind):
    step, source = bound(kind, LEVELS[kind][1]), PIXELS.copy()
    large, small = (step.apply(Frame(pixels, EYES, seed=5)) for pixels in (source, source / 255))
    assert np.array_equal(source, PIXELS)
    assert large.seed == 5
    assert 0 <= large.pixels.min() < large.pixels.max() <= 255
    assert np.allclose(large.pixels / 255, small.pixels, atol=1e-5)


def test_the_scale_of_an_image():
    assert black_and_white(np.array([10, 90.0])) == (0, 255)
    assert black_and_white(np.array([0, 1.0])) == (0, 255)
    assert black_and_white(np.array([0.1, 0.4])) == (0, 1)
    assert black_and_white(np.array([-2, 3.0])) == (-2, 3)


def test_levels_are_distinct_steps_whose_key_holds_the_seed():
    listed = PERTURBATIONS.parse({"kind": "block", "share": [0.3, 0.6, 0.3]})
    assert listed.spelled_out() == {"kind": "block", "share": [0.3, 0.6]}
    assert [step.level for step in listed.levels(4)] == [0.3, 0.6]
    assert len({*listed.levels(4), *listed.levels(4), *listed.levels(5)}) == 4
    assert listed.levels(4)[0].spelled_out() == {"kind": "block", "share": [0.3], "seed": 4}


@pytest.mark.parametrize(
    "given",
    [
        {"kind": "block"},
        {"kind": "block", "share": []},
        {"kind": "pixel_noise", "share": [0.3, 30]},
        {"kind": "downsample", "factor": 0.5},
        {"kind": "jpeg", "quality": 101},
        {"kind": "jpeg", "quality": 0.5},
    ],
)
def test_a_level_out_of_bounds_is_refused(given):
    with pytest.raises(ValidationError):
        PERTURBATIONS.parse(given)


def test_pixel_noise_replaces_the_share_and_higher_levels_extend_lower_ones():
    low, high = (spoiled("pixel_noise", share) for share in (0.25, 0.75))
    changed = low != PIXELS
    assert (changed.mean(), (high != PIXELS).mean()) == (0.25, 0.75)
    assert np.array_equal(low[changed], high[changed])
    assert np.allclose(np.percentile(low[changed], [10, 50, 90]), [25.5, 127.5, 229.5], atol=8)


@pytest.mark.parametrize("shape", [(96, 84), (40, 200)])
@pytest.mark.parametrize("share", [0.1, 0.6, 0.95, 1])
def test_a_block_is_one_textured_rectangle_of_the_share(shape, share):
    result = spoiled("block", share, np.full(shape, 0.5 + 2**-12, np.float32))
    changed = result != 0.5 + 2**-12
    assert changed.sum() == changed.any(axis=0).sum() * changed.any(axis=1).sum()
    assert changed.mean() == pytest.approx(share, abs=0.006)
    assert result[changed].std() > 0.1


def test_a_block_shows_the_users_picture_whose_content_is_in_the_key(tmp_path):
    path, keys = tmp_path / "scarf.png", []
    for grey in (51, 102):
        Image.new("RGB", (30, 20), (grey,) * 3).save(path)
        assert np.allclose(spoiled("block", 1, PIXELS / 255, picture=path), grey / 255)
        keys.append(bound("block", 1, picture=path).spelled_out())
    assert keys[0] != keys[1]
    path.write_text("not a picture")
    for wrong in (path, tmp_path / "absent.png", tmp_path):
        with pytest.raises(UserError, match="the block's picture"):
            bound("block", 0.5, picture=wrong)


def test_distances_and_angles_are_as_stated():
    dot = np.zeros((41, 41), np.float32)
    dot[20, 30] = 255
    y, x = np.indices(dot.shape)

    def centre(pixels):
        return np.array([np.average(x, weights=pixels), np.average(y, weights=pixels)])

    assert np.linalg.norm(centre(spoiled("shift", 5, dot)) - (30, 20)) == pytest.approx(5, abs=1e-4)
    assert np.allclose(centre(spoiled("rotate", 90, dot)), (20, 10))
    assert np.average((x - 30) ** 2, weights=spoiled("blur", 2, dot)) == pytest.approx(4, rel=0.01)
    assert spoiled("gaussian_noise", 0.1, np.full((96, 84), 128.0)).std() == pytest.approx(25.5, rel=0.03)


def test_eye_jitter_has_its_deviation_and_stays_where_align_accepts_it():
    errors = [bound("eye_jitter", 0.1).apply(Frame(PIXELS, EYES, seed=seed)).eyes - EYES for seed in range(300)]
    assert np.std(errors) == pytest.approx(3.6, rel=0.07)
    near_the_corner = np.array([[0.0, 0.0], [3.0, 0.0]])
    for seed in range(100):
        run_steps([bound("eye_jitter", 1), Align(width=8, height=8)], Frame(PIXELS, near_the_corner, seed=seed))
    with pytest.raises(UserError, match="needs eye coordinates"):
        spoiled("eye_jitter", 0.1)
