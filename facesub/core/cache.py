"""A cache of arrays that can be slow or absent, but never wrong.

An entry is found by a digest of everything that made it, facesub's own code included. It appears whole
or not at all, and its checksum is verified on every read.
"""

import json
import math
import os
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import PIL
import platformdirs
import xxhash

from facesub.core.arrays import Array
from facesub.core.progress import logger

_CAPACITY = 8 << 30
_ALIGNMENT = 64
_SUFFIX = ".facesub-cache"


def folder() -> Path:
    return Path(os.environ.get("FACESUB_CACHE") or platformdirs.user_cache_path("facesub"))


@cache
def code_digest() -> str:
    """A digest of facesub's source."""
    digest = xxhash.xxh3_128()
    for path in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def key(*ingredients: object) -> str:
    """The name of the entry made from these plain data."""
    recipe = [code_digest(), np.__version__, PIL.__version__, *ingredients]
    return xxhash.xxh3_128_hexdigest(json.dumps(recipe, sort_keys=True).encode())


def _path(name: str) -> Path:
    return folder() / f"{name}{_SUFFIX}"


def load(name: str) -> dict[str, Array] | None:
    """The entry's arrays, or None if it is absent or damaged."""
    try:
        large = _path(name).stat().st_size > 1 << 26  # mapping spares the copy, but holds a file open
        data = np.asarray(np.memmap(_path(name), np.uint8, "r")) if large else np.fromfile(_path(name), np.uint8)
        _path(name).touch()
    except OSError:
        return None
    digest = xxhash.xxh3_128(name.encode())
    digest.update(data[:-16].data)
    if digest.digest() != data[-16:].tobytes():
        logger.info("A damaged cache entry is being rebuilt.")
        return None
    start = 8 + int(data[:8].view("<u8")[0])
    arrays = {}
    for label, dtype, shape in json.loads(data[8:start].tobytes()):
        start += -start % _ALIGNMENT
        end = start + np.dtype(dtype).itemsize * math.prod(shape)
        arrays[label], start = data[start:end].view(dtype).reshape(shape), end
    return arrays


def store(name: str, arrays: Mapping[str, Array]) -> None:
    """Save an entry. If the disk refuses, the run goes on without it."""
    header = json.dumps([(label, a.dtype.str, a.shape) for label, a in arrays.items()]).encode()
    draft = _path(f"{name}-{uuid.uuid4().hex}")
    digest = xxhash.xxh3_128(name.encode())
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with draft.open("wb") as file:

            def write(chunk: bytes | memoryview) -> None:
                digest.update(chunk)
                file.write(chunk)

            write(len(header).to_bytes(8, "little") + header)
            for array in arrays.values():
                write(bytes(-file.tell() % _ALIGNMENT))
                write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            file.write(digest.digest())
        draft.replace(_path(name))
    except OSError as error:
        _complain(str(folder()), error.strerror)
    finally:
        with suppress(OSError):
            draft.unlink()


@cache
def _complain(place: str, reason: str | None) -> None:
    logger.warning("Cannot write to the cache in %s (%s); going on without it.", place, reason)


def discard(name: str) -> None:
    with suppress(OSError):
        _path(name).unlink()


def trim() -> None:
    """Delete the least recently used entries until the rest fit the capacity."""
    with suppress(OSError):
        entries = [(path.stat(), path) for path in folder().glob(f"*{_SUFFIX}")]
        entries.sort(key=lambda entry: -entry[0].st_mtime)
        used = np.cumsum([stat.st_size for stat, _ in entries])
        for (_, path), total in zip(entries[1:], used[1:], strict=True):
            if total > _CAPACITY:
                path.unlink()
