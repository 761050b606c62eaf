"""The numeric and text arrays in .npy, .npz and .mat files. Nothing in them is ever executed."""

import math
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.textfile import require_no_pointer


def is_array_file(path: Path) -> bool:
    """Rather than text. A damaged file is known by its suffix."""
    start = _start_of(path)
    return path.suffix.lower() in (".npy", ".npz", ".mat") or start.startswith(
        (b"\x93NUMPY", b"PK\3\4", b"MATLAB", b"\x89HDF")
    )


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(128)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from None


def read_arrays(path: Path) -> dict[str, Array]:
    """Arrays by name. The format is known by content; an .npy file's array is called `images`.

    Sparse matrices come dense. A MATLAB cell array comes as text if it holds names, or else as an array of arrays.
    """
    start = _start_of(path)
    require_no_pointer(path, start.decode("latin-1"))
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
        # A zip made by hand may hold other files too.
        arrays = {name: value for name, value in archive.items() if isinstance(value, np.ndarray)}
    if {"format", "shape", "data"} <= arrays.keys():
        from scipy.sparse import load_npz

        return {"images": _dense(path, load_npz(path))}
    return arrays


def _mat(path: Path) -> dict[str, Array]:
    from scipy.io import loadmat, whosmat

    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        listed = whosmat(file)
        # A struct beside a matrix holds settings. On its own it holds the data.
        has_matrix = any(min(shape, default=0) > 1 for _, shape, _ in listed)
        skipped = ("object", "struct") if has_matrix else ("object",)
        listed = [(name, shape, kind) for name, shape, kind in listed if kind not in skipped]
        _require_room(path, sum(math.prod(shape) for _, shape, _ in listed))
        found = loadmat(file, variable_names=[name for name, _, _ in listed])
    arrays = {}
    for name, _, kind in listed:
        if kind != "struct":
            arrays[name] = _plain(path, found[name])
        elif found[name].size == 1:
            arrays |= {field: _plain(path, found[name][field].item()) for field in found[name].dtype.names or ()}
    return arrays


def _plain(path: Path, value: Any) -> Array:
    if not isinstance(value, np.ndarray):
        return _dense(path, value)
    if value.dtype != object:
        return value
    entries = [_plain(path, entry) for entry in value.ravel()]
    if all(entry.size <= 1 and entry.dtype != object for entry in entries):
        return np.array([str(entry.item()) if entry.size else "" for entry in entries])
    return np.fromiter(entries, object, len(entries)).reshape(value.shape)


def _dense(path: Path, sparse: Any) -> Array:
    limits.require_modest_expansion(path, math.prod(sparse.shape))
    limits.require_memory(math.prod(sparse.shape) * sparse.dtype.itemsize, f"Loading {path}", "Use fewer values.")
    if hasattr(sparse, "check_format"):  # SciPy trusts the indices when it fills the array
        sparse.check_format()
    return np.asarray(sparse.toarray())


def _require_room(path: Path, size: int) -> None:
    limits.require_modest_expansion(path, size)
    limits.require_memory(size, f"Loading {path}", "Save the images as .npy, which is read in place.")
