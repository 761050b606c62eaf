"""The files of a folder or a zip archive, under the same names."""

import io
import os
import threading
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import xxhash

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.datasets.decode import decode, preview
from facesub.datasets.names import tidy
from facesub.datasets.picture import Picture

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "ehthumbs.db", "icon\r", "@eadir", "$recycle.bin"}
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


@dataclass(frozen=True)
class File:
    """`name` is relative to the data set's root; `place` is how a message refers to it."""

    name: str
    place: str
    fetch: Callable[[int | None], bytes]

    def content(self, most: int | None = None) -> bytes:
        """The first `most` bytes, or the whole of a file that is within the limit for an image."""
        try:
            return self.fetch(most)
        except OSError as error:
            raise UserError(f"cannot read {self.place}: {error.strerror or error}.") from None
        except ZIP_ERRORS as error:
            raise UserError(f"cannot read {self.place}: the archive is damaged or locked ({error}).") from None

    def digest(self) -> bytes:
        return xxhash.xxh3_128_digest(self.content())

    def read(self) -> Picture:
        return decode(self.content(), self.place)

    def preview(self, side: int) -> tuple[Array, int]:
        return preview(self.content(), self.place, side)


def on_disk(name: str, path: str) -> File:
    return File(name, path, partial(_read_file, path))


def _read_file(path: str, most: int | None) -> bytes:
    size = os.stat(path).st_size  # noqa: PTH116 - pathlib is slow for thousands of files
    if not size:  # a named pipe, too, which would wait for ever to be opened
        return b""
    wanted = _bytes_to_read(path, size, most)
    with io.FileIO(path) as file:
        return file.readall() if wanted == size else file.read(wanted)


def _bytes_to_read(place: str, size: int, most: int | None) -> int:
    if most is not None:
        return min(most, size)
    if size > limits.IMAGE_BYTES:
        raise UserError(
            f"{place} is past the limit of {limits.IMAGE_BYTES:,} bytes for an image. Leave it out with 'exclude'."
        )
    return size


def list_files(root: Path) -> list[File]:
    """Every file under `root`, but for hidden ones and those that file managers leave."""
    if root.is_dir():
        return _walk(root)
    if not root.exists():
        raise UserError(f"{root} does not exist. Set 'root' or --data to the folder or zip of the images.")
    try:
        return _members(root)
    except (*ZIP_ERRORS, OSError) as error:
        raise UserError(
            f"{root} is neither a folder nor a whole zip archive ({error}). Unpack other archives."
        ) from None


def _is_clutter(part: str) -> bool:
    return part.startswith(".") or part.lower() in _CLUTTER


def _walk(root: Path) -> list[File]:
    files = []
    pending: list[tuple[str, str, tuple[Path, ...]]] = [(str(root), "", (root.resolve(),))]
    while pending:
        folder, prefix, above = pending.pop()
        try:
            entries = [entry for entry in os.scandir(folder) if not _is_clutter(entry.name)]
        except OSError as error:
            raise UserError(f"cannot list {folder}: {error.strerror}.") from None
        if {"run.json", "outcomes.npz"} <= {entry.name for entry in entries}:
            continue  # a run's figures are not faces
        for entry in entries:
            name = prefix + tidy(os.fsencode(entry.name).decode(errors="backslashreplace"))
            if not entry.is_dir():
                files.append(on_disk(name, entry.path))
            elif (real := Path(entry.path).resolve()) not in above:  # a link may lead in a circle
                pending.append((entry.path, name + "/", (*above, real)))
        _require_few(root, len(files))
    return files


def _require_few(root: Path, files: int) -> None:
    if files > limits.IMAGES:
        raise UserError(f"{root} holds more than the limit of {limits.IMAGES:,} files.")


def _members(path: Path) -> list[File]:
    archive = zipfile.ZipFile(path)
    lock = threading.Lock()
    _require_few(path, len(archive.infolist()))
    limits.require_modest_expansion(path, sum(member.file_size for member in archive.infolist()))

    def fetch(member: zipfile.ZipInfo, most: int | None) -> bytes:
        wanted = _bytes_to_read(f"{path}/{member.filename}", member.file_size + 1, most)
        with lock, archive.open(member) as file:
            return file.read(wanted)

    files = []
    for member in archive.infolist():
        name = member.filename
        if not member.flag_bits & 0x800:  # macOS writes UTF-8 names without the flag that says so
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        name = tidy(name).lstrip("/")
        if name and not name.endswith("/") and not any(map(_is_clutter, name.split("/"))):
            files.append(File(name, f"{path}/{name}", partial(fetch, member)))
    return files


def unwrapped(files: list[File], keep: int) -> list[File]:
    """Drop leading folders that all the files share, leaving names of at least `keep` parts."""
    while files:
        first = files[0].name.split("/")[0] + "/"
        if not all(file.name.startswith(first) and file.name.count("/") >= keep for file in files):
            break
        files = [replace(file, name=file.name.removeprefix(first)) for file in files]
    return files
