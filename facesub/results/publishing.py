"""Puts a finished run in place without ever destroying anything.

Renaming onto a folder that holds anything fails, so two runs at once need no lock.
"""

import errno
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from facesub.core.errors import UserError
from facesub.core.output import draft_beside, is_vacant, numbered, require_movable
from facesub.core.progress import logger, say
from facesub.results.storage import RECORD, read_record


def require_run_target(path: Path) -> None:
    """Refuse, before any work, a place where a run cannot or must not go."""
    target = path.resolve()
    # Another run may be moving its predecessor aside at this moment, so look twice.
    if not any(is_vacant(target) or read_record(target) for _ in range(2)):
        raise UserError(f"{path} exists and is not a facesub run, so it is left alone. Choose another --out or name.")
    require_movable(target)
    parent = next(folder for folder in target.parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise UserError(f"cannot write {path}: {parent} is not a writable folder. Choose another --out.")


def publish_run(draft: Path, path: Path, record: dict[str, Any]) -> None:
    """Finish the draft and move it to `path`. An earlier run there is kept unless it says nothing more."""
    target = path.resolve()
    record = record | {"files": _digests(draft)}
    (draft / RECORD).write_bytes(_sealed(record))
    displaced = []
    while not _moved(draft, target):
        require_run_target(target)
        aside = next(numbered(target))
        with suppress(FileNotFoundError):
            if _moved(target, aside):
                displaced.append(aside)
    for aside in displaced:
        if _is_superseded(aside, record):
            with draft_beside(aside) as doomed:
                aside.rename(doomed)
            continue
        kept = path.parent / aside.name
        say(f"The earlier run in {path} differs from this one, and is kept as {kept}")
        if not record["config"]["photos"] and (read_record(aside) or {}).get("pictures"):
            logger.warning("%s still holds photos of faces. Share %s alone, or delete it.", kept, path)


def _sealed(record: dict[str, Any]) -> bytes:
    """The text of run.json, with a digest of the rest by which a later run can tell that it was edited."""
    rest = {key: value for key, value in record.items() if key != "digest"}
    digest = xxhash.xxh3_128_hexdigest(json.dumps(rest).encode())
    return (json.dumps(rest | {"digest": digest}, indent=1, ensure_ascii=False) + "\n").encode(
        errors="backslashreplace"
    )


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
    inside = list(folder.rglob("*"))
    if any(path.is_symlink() or (path.is_dir() and is_vacant(path)) for path in inside):
        return False
    return (
        old.get("data") == new["data"]
        and (folder / RECORD).read_bytes() == _sealed(old)
        and all(written.get(name) == new["files"][name] for name in ("config.yaml", "rates.csv", "outcomes.npz"))
        and written.keys() <= new["files"].keys()
        and all(written.get(name) == digest for name, digest in _digests(folder).items())
    )
