"""The numeric and text arrays in .npy, .npz and .mat files. Nothing in them is ever executed."""

import math
import warnings
import zipfile
from pathlib import Path

import numpy as np

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import UserError


def read_arrays(path: Path) -> dict[str, Array]:
    """Arrays by name. The format is known by content; an .npy file's array is called `images`."""
    try:
        with path.open("rb") as file:
            start = file.read(128)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from None
    if start.startswith((b"MATLAB 7.3", b"\x89HDF")):
        raise UserError(f"{path} is a MATLAB v7.3 (HDF5) file. In MATLAB, save it again with save(..., '-v7').")
    try:
        if start.startswith(b"\x93NUMPY"):
            return {"images": np.load(path, mmap_mode="r", allow_pickle=False)}
        return _npz(path) if start.startswith(b"PK") else _mat(path)
    except UserError:
        raise
    except Exception as error:  # NumPy and SciPy raise many types on damaged input
        if "pickle" in str(error) or "Python objects" in str(error):
            raise UserError(
                f"{path} holds pickled Python objects, which could run code when loaded. "
                "Save plain arrays, such as labels.astype(str)."
            ) from None
        raise UserError(f"{path} is not a whole .npy, .npz or .mat file ({error}).") from None


def _npz(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        _require_room(path, sum(member.file_size for member in archive.infolist()))
    with np.load(path, allow_pickle=False) as archive:
        return {name: value for name, value in archive.items() if isinstance(value, np.ndarray)}


def _mat(path: Path) -> dict[str, Array]:
    from scipy.io import loadmat, whosmat

    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        plain = {name: shape for name, shape, kind in whosmat(file) if kind not in ("struct", "object", "sparse")}
        _require_room(path, sum(math.prod(shape) for shape in plain.values()))
        found = loadmat(file, variable_names=list(plain))
    arrays = {name: found[name] for name in plain}
    return {  # a cell array of names becomes text
        name: np.array([str(np.ravel(cell)[0]) for cell in value.ravel()]) if value.dtype == object else value
        for name, value in arrays.items()
        if value.dtype != object or all(np.size(cell) == 1 for cell in value.ravel())
    }


def _require_room(path: Path, size: int) -> None:
    limits.require_modest_expansion(path, size)
    limits.require_memory(size, f"Loading {path}", "Save the images as .npy, which is read in place.")
