"""A cache of arrays that can be slow or absent, but never wrong.

An entry is found by a digest of everything that made it, facesub's own code included. It appears whole
or not at all, and its checksum is verified on every read.
"""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import PIL
import platformdirs
import xxhash

from facesub.core.arrays import Array
from facesub.core.progress import logger

_CAPACITY = 8 << 30
_LARGE = 1 << 23
_LEAST_COST = 1 << 18  # what a small file counts for, so that their number stays bounded too
_SUFFIX = ".facesub-cache"


def folder() -> Path:
    return Path(os.environ.get("FACESUB_CACHE") or platformdirs.user_cache_path("facesub"))


@cache
def code_digest() -> str:
    """A digest of facesub's source."""
    found = xxhash.xxh3_128()
    for path in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        found.update(path.read_bytes())
    return found.hexdigest()


def key(*ingredients: object) -> str:
    """The name of the entry made from these plain data."""
    recipe = [code_digest(), np.__version__, PIL.__version__, *ingredients]
    return xxhash.xxh3_128_hexdigest(json.dumps(recipe, sort_keys=True).encode())


def digest(array: Array) -> str:
    """A digest of an array's type, shape and content."""
    found = xxhash.xxh3_128(f"{array.dtype}{array.shape}".encode())
    found.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return found.hexdigest()


def load(name: str) -> dict[str, Array] | None:
    """The entry's arrays, or None if it is absent or damaged. A name may start with a folder."""
    path = folder() / f"{name}{_SUFFIX}"
    try:
        with path.open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
        if arrays.pop("name").item() != name:
            return None
        for label, expected in arrays.pop("apart").tolist():
            apart = folder() / f"{name}-{label}{_SUFFIX}"
            arrays[label] = np.asarray(np.load(apart, mmap_mode="r"))
            if digest(arrays[label]) != expected:
                raise ValueError("its digest differs")
            os.utime(apart)
        os.utime(path)
    except OSError:
        return None
    except Exception:  # NumPy and zipfile raise many types on damaged input
        logger.info("A damaged cache entry is being rebuilt.")
        return None
    return arrays


def store(name: str, arrays: Mapping[str, Array]) -> None:
    """Save an entry as an .npz file. If the disk refuses, the run goes on without it.

    Large arrays go to .npy files of their own, which can be mapped instead of copied.
    """
    large = {label: array for label, array in arrays.items() if array.nbytes > _LARGE}
    small: dict[str, Any] = {label: array for label, array in arrays.items() if label not in large}
    apart = np.array([(label, digest(array)) for label, array in large.items()], str)
    try:
        for label, array in large.items():
            with _new_file(f"{name}-{label}") as file:
                np.save(file, array)
        with _new_file(name) as file:
            np.savez(file, name=name, apart=apart, **small)
    except OSError as error:
        _complain(str(folder()), error.strerror)


@contextmanager
def _new_file(name: str) -> Iterator[BinaryIO]:
    path = folder() / f"{name}{_SUFFIX}"
    draft = path.with_stem(f"{path.stem}-{uuid.uuid4().hex}")
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@cache
def _complain(place: str, reason: str | None) -> None:
    logger.warning("Cannot write to the cache in %s (%s); going on without it.", place, reason)


def trim() -> None:
    """Delete the least recently used entries until the rest fit the capacity."""
    with suppress(OSError):
        entries = [(path.stat(), path) for path in folder().rglob(f"*{_SUFFIX}")]
        entries.sort(key=lambda entry: -entry[0].st_mtime)
        used = np.cumsum([max(stat.st_size, _LEAST_COST) for stat, _ in entries])
        for (_, path), total in zip(entries[1:], used[1:], strict=True):
            if total > _CAPACITY:
                path.unlink()
