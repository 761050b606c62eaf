"""Output is written under a hidden name and renamed when whole, and never takes the place of anything."""

import itertools
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facesub.core.errors import UserError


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


def is_vacant(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def require_movable(target: Path) -> None:
    if Path.cwd().is_relative_to(target):
        raise UserError(f"{target} is, or holds, the current folder. Name a new folder inside it.")


@contextmanager
def new_output(path: Path, folder: bool = False) -> Iterator[Path]:
    """Yields where to write a file or folder that then becomes `path`, which must not be in use."""
    target = path.resolve()
    if not is_vacant(target) or (target.exists() and not folder):
        raise UserError(f"{path} already exists. Choose another name, or remove it first.")
    require_movable(target)
    with draft_beside(target) as draft:
        if folder:
            draft.mkdir()
        yield draft
        if folder and target.is_dir():
            target.rmdir()
        draft.rename(target)


def numbered(target: Path) -> Iterator[Path]:
    """target.1, target.2, ..., where free."""
    names = (target.with_name(f"{target.name}.{number}") for number in itertools.count(1))
    return (name for name in names if not os.path.lexists(name))
