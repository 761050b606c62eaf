"""Puts finished output in place without ever destroying anything.

Output is written under a hidden name and renamed when whole. Renaming onto a folder that holds anything
fails, so two runs at once need no lock.
"""

import errno
import itertools
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xxhash

from facesub.core.errors import UserError
from facesub.core.progress import say
from facesub.results.storage import RECORD, read_record


@contextmanager
def draft_beside(target: Path) -> Iterator[Path]:
    """A hidden path next to `target`. Whatever is still there when the block ends is removed."""
    draft = target.with_name(f".{target.name[:100]}.unfinished-{uuid.uuid4().hex[:12]}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    except OSError as error:
        raise UserError(f"cannot write {target}: {error.strerror or error}. Nothing half-written was kept.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()


def _is_vacant(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def _require_movable(target: Path) -> None:
    if Path.cwd().is_relative_to(target):
        raise UserError(f"{target} is, or holds, the current folder. Name a new folder inside it.")


@contextmanager
def new_output(path: Path, folder: bool = False) -> Iterator[Path]:
    """Yields where to write a file or folder that then becomes `path`, which must not be in use."""
    target = path.resolve()
    if not _is_vacant(target) or (target.exists() and not folder):
        raise UserError(f"{path} already exists. Choose another name, or remove it first.")
    _require_movable(target)
    with draft_beside(target) as draft:
        if folder:
            draft.mkdir()
        yield draft
        if folder and target.is_dir():
            target.rmdir()
        draft.rename(target)


def require_run_target(path: Path) -> None:
    """Refuse, before any work, a place where a run cannot or must not go."""
    target = path.resolve()
    # Another run may be moving its predecessor aside at this moment, so look twice.
    if not any(_is_vacant(target) or read_record(target) for _ in range(2)):
        raise UserError(f"{path} exists and is not a facesub run, so it is left alone. Choose another --out or name.")
    _require_movable(target)
    parent = next(folder for folder in target.parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise UserError(f"cannot write {path}: {parent} is not a writable folder. Choose another --out.")


def numbered(target: Path) -> Iterator[Path]:
    """target.1, target.2, ..., where free."""
    names = (target.with_name(f"{target.name}.{number}") for number in itertools.count(1))
    return (name for name in names if not os.path.lexists(name))


def publish_run(draft: Path, path: Path, record: dict[str, Any]) -> None:
    """Finish the draft and move it to `path`. An earlier run there is kept unless it says nothing more."""
    target = path.resolve()
    record = record | {"files": _digests(draft)}
    (draft / RECORD).write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    displaced = []
    while not _moved(draft, target):
        require_run_target(target)
        aside = next(numbered(target))
        with suppress(FileNotFoundError):
            displaced += [aside] * _moved(target, aside)
    for aside in displaced:
        if _is_superseded(aside, record):
            with draft_beside(aside) as doomed:
                aside.rename(doomed)
        else:
            say(f"The earlier run in {path} differs from this one, and is kept as {path.parent / aside.name}")


def _moved(source: Path, target: Path) -> bool:
    """Rename, unless the target is a folder in use."""
    with suppress(OSError):
        target.rmdir()
    try:
        source.rename(target)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
        return False
    return True


def _digests(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if not path.is_dir() and path != folder / RECORD)
    return {path.relative_to(folder).as_posix(): _digest(path) for path in files}


def _digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with suppress(FileNotFoundError), path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def _is_superseded(folder: Path, new: dict[str, Any]) -> bool:
    """Whether the folder holds the same result as the new run, with nothing more and nothing edited."""
    old = read_record(folder) or {}
    written = old.get("files", {})
    return (
        old.get("data") == new["data"]
        and all(written.get(name) == new["files"][name] for name in ("config.yaml", "rates.csv", "outcomes.npz"))
        and written.keys() <= new["files"].keys()
        and all(written.get(name) == digest for name, digest in _digests(folder).items())
    )
