"""Writes synthetic faces to disk. Each file carries a mark, so that results from any copy say "synthetic"."""

import bz2
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image

from facesub.core import parallel
from facesub.core.progress import progress
from facesub.datasets.decode import SYNTHETIC_MARK
from facesub.datasets.feret import NIST_LISTS, STANDARD_COUNTS
from facesub.datasets.portraits import Portrait, Variation

_README = "Synthetic faces drawn by facesub. They show no real person, and they are not FERET.\n"
_FERET_ZOOM = 0.74
_SITTINGS = {
    "gallery": Variation(),
    "fafb": Variation(expression=1.5),
    "fafc": Variation(lighting=2.5),
    "dup1": Variation(ageing=0.6),
    "dup2": Variation(ageing=1.0),
}


def write_folders(root: Path, portraits: Mapping[str, Portrait]) -> None:
    """A folder of PGM files for each subject, and eyes.txt."""

    def write(name: str) -> None:
        portrait = portraits[name]
        header = f"P5\n# {SYNTHETIC_MARK}\n{portrait.width} {portrait.height}\n255\n"
        _write(root / f"{name}.pgm", header.encode() + portrait.render().tobytes())
        advance()

    with progress("Drawing faces", len(portraits)) as advance:
        parallel.each(write, list(portraits))
    lines = [" ".join([name, *(f"{v:.2f}" for v in portrait.eyes().ravel())]) for name, portrait in portraits.items()]
    _write(root / "eyes.txt", "\n".join([*lines, ""]).encode())
    _write(root / "README.txt", _README.encode())


def stand_in_partitions() -> dict[str, list[str]]:
    """Invented names in FERET's pattern, with its numbers of images and subjects in each list."""

    def later(subjects: range, images: int, year: int) -> list[str]:
        turns = (divmod(i, len(subjects)) for i in range(images))
        return [f"{subjects[at]:05}f{'ab'[turn % 2]}010_{year}{turn // 2 + 1:02}01" for turn, at in turns]

    sizes = STANDARD_COUNTS
    dup2 = later(range(1, 76), sizes["dup2"], 96)
    return {
        "gallery": [f"{subject + 1:05}fa010_930101" for subject in range(sizes["gallery"])],
        "fafb": [f"{subject + 1:05}fb010_930101" for subject in range(sizes["fafb"])],
        "fafc": [f"{sizes['gallery'] - subject:05}bk010_930101" for subject in range(sizes["fafc"])][::-1],
        "dup1": sorted(dup2 + later(range(1, 244), sizes["dup1"] - sizes["dup2"], 94)),
        "dup2": sorted(dup2),
    }


def write_feret(root: Path, partitions: Mapping[str, Sequence[str]], seed: int) -> None:
    """The two gray discs: compressed TIFFs, a ground-truth file for each, and NIST's lists."""
    sittings = {name: _SITTINGS[part] for part, names in partitions.items() for name in names}

    def write(item: tuple[int, str]) -> None:
        shot, name = item
        subject = int(name[:5])
        portrait = Portrait(seed, subject, shot, 256, 384, sittings[name], _FERET_ZOOM)
        tiff = io.BytesIO()
        Image.fromarray(portrait.render()).save(tiff, "TIFF", description=SYNTHETIC_MARK)
        data = root / f"dvd2/gray_feret_cd{1 if subject < 700 else 2}/data"
        _write(data / f"images/{name}.tif.bz2", bz2.compress(tiff.getvalue()))
        right, left = (f"{x:.0f} {y:.0f}" for x, y in portrait.eyes())  # NIST means the subject's left
        truth = f"left_eye_coords= {left}\nright_eye_coords= {right}\n"
        _write(data / f"ground_truths/name_value/{name}.gnd", truth.encode())
        advance()

    with progress("Drawing faces", len(sittings)) as advance:
        parallel.each(write, list(enumerate(sittings)))
    lists = root / "dvd2/gray_feret_cd2/partitions/by_previously_reported/feret"
    for part, names in partitions.items():
        _write(lists / NIST_LISTS[part], "\n".join([*names, ""]).encode())
    _write(root / "README.txt", _README.encode())


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
