"""The steps that stand up to noise, occlusion and shadows."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter, median_filter

from facesub.core.errors import UserError
from facesub.preprocess import STEPS
from facesub.preprocess.base import Frame
from facesub.preprocess.perturbations import PixelNoise

Y, X = np.indices((48, 40))
SMOOTH = 90 + 60 * np.sin(X / 5) * np.cos(Y / 7)


def after(pixels, kind, mask=None, **options):
    return STEPS.parse({"kind": kind, **options}).apply(Frame(pixels, mask=mask)).pixels


def test_gradient_orientation_of_a_slope_and_a_saddle():
    assert np.allclose(after(3.0 * X + 4 * Y, "gradient_orientation").reshape(2, -1).T, (0.6, 0.8))
    # The second derivatives are 2, 3 and -4, and the mixed one counts twice.
    saddle = after(1.0 * X**2 + 3 * X * Y - 2 * Y**2, "gradient_orientation", order=2)
    assert np.allclose(saddle.reshape(3, -1).T, np.array([2, 3 * np.sqrt(2), -4]) / np.sqrt(38))


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_gradient_orientation_ignores_gain_and_offset_and_unrelated_pictures(order):
    a, b = np.random.default_rng(order).random((2, 48, 40))
    ours, brighter, other = (after(image, "gradient_orientation", order=order) for image in (a, 200 * a + 9, b))
    assert np.allclose(ours, brighter)
    assert ours @ ours == pytest.approx((48 - order) * (40 - order))
    assert abs(ours @ other) < 0.1 * (ours @ ours)
    smoothed = after(gaussian_filter(a, 1.5, mode="nearest"), "gradient_orientation", order=order)
    assert np.allclose(after(a, "gradient_orientation", order=order, sigma=1.5), smoothed)


def test_flat_and_masked_parts_have_no_orientation():
    rounded = 100 + np.random.default_rng(0).integers(0, 2, (9, 9)) * np.spacing(np.float32(100))
    assert not after(rounded, "gradient_orientation").any()
    parts = after(SMOOTH * (X < 20), "gradient_orientation", X < 20).reshape(2, 47, 39)
    assert np.array_equal(parts.any(axis=(0, 1)), np.arange(39) < 19)
    with pytest.raises(UserError, match="too small"):
        after(np.eye(3), "gradient_orientation", order=3)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.7])
@pytest.mark.parametrize("white", [1, 255])
def test_despeckle_beats_a_median_filter(share, white):
    clean = SMOOTH * white / 255
    noisy = PixelNoise(share=share).levels(0)[0].apply(Frame(clean)).pixels
    ours, median = after(noisy, "despeckle"), median_filter(noisy, 5)
    assert np.abs(ours - clean).mean() < np.abs(median - clean).mean()


def test_despeckle_leaves_clean_blank_and_masked_pixels_alone():
    assert np.abs(after(SMOOTH, "despeckle") - SMOOTH).max() < 0.1
    for grey in (0, 77, 255):
        assert np.allclose(after(np.full((6, 5), float(grey)), "despeckle"), grey, atol=0.01)
    assert np.abs(after(SMOOTH * (X < 20), "despeckle", X < 20) - SMOOTH * (X < 20)).max() < 0.1


def test_gamma():
    assert np.allclose(after(np.array([[0.0, 32], [1, 243]]), "gamma"), [[0, 2], [1, 3]])
    with pytest.raises(UserError, match="non-negative"):
        after(-SMOOTH, "gamma")


@pytest.mark.parametrize("size", [(20, 24), (13, 17), (40, 48), (80, 96)])
def test_subsample_takes_the_pixels_that_pillow_takes(size):
    pixels = SMOOTH.astype(np.float32)
    expected = Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST)
    assert np.array_equal(after(pixels, "subsample", width=size[0], height=size[1]), expected)
