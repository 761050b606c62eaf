"""Whether images are ordinary photos, in which the faces have yet to be found, and how to align those."""

from pathlib import Path
from typing import Any

import numpy as np

from facesub.datasets.base import Catalogue
from facesub.datasets.files import File
from facesub.datasets.finding import can_detect, default_detector, find_eyes

ALIGNMENT: dict[str, Any] = {"kind": "align", "width": 64, "height": 72, "eyes": [17, 24, 46, 24]}
"""The step for faces that were found, as a config has it. It keeps the face from the brows to the chin."""

_SAMPLE = 16
_LEAST_SIDE = 120
_PHOTO_SIDE = 240
_LANDSCAPE = 1.15
_SMALL_FACE = 0.21
_WANDERING = 0.35


def looks_uncropped(catalogue: Catalogue, detector: Path | None = None) -> bool:
    """Judged from a few images: their faces are small or stand in different places, or they are not cut alike.

    Nothing is downloaded. Without the extra or the detector's file, images count as photos if they are large,
    or wider than they are high.
    """
    chosen = np.unique(np.linspace(0, len(catalogue.faces) - 1, _SAMPLE).astype(int))
    origins = [catalogue.faces[i].origin for i in chosen]
    if not all(isinstance(origin, File) for origin in origins):
        return False  # only images on disk take `eyes`
    sizes = np.array([origin.read().pixels.shape[::-1] for origin in origins])
    side = np.median(sizes.min(axis=1))
    if side < _LEAST_SIDE:
        return False
    if not can_detect() or not (detector or default_detector().is_file()):
        return bool(side >= _PHOTO_SIDE or np.median(sizes[:, 0] / sizes[:, 1]) >= _LANDSCAPE)
    found = [(eyes, size) for eyes, size in zip(find_eyes(origins, detector), sizes, strict=True) if eyes is not None]
    if 2 * len(found) < len(origins):
        return False
    share = np.median([np.linalg.norm(eyes[1] - eyes[0]) / np.sqrt(size.prod()) for eyes, size in found])
    places = np.array([eyes / size for eyes, size in found])
    wandering = np.median(np.linalg.norm(places - np.median(places, axis=0), axis=2)) / share
    cut_alike = 2 * len(np.unique(sizes, axis=0)) <= len(sizes)
    return bool(share < _SMALL_FACE or wandering > _WANDERING or not cut_alike)
