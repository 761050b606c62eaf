"""What decides a method's fit besides its images: its options and, if it is not facesub's own, its code."""

import inspect
import marshal
import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xxhash

from facesub.methods.base import Method

_LIBRARY_FOLDERS = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_MOST_FILES = 2000


def outside_digest(method: Method) -> str | None:
    """A digest of the outside code that the method runs, and of any files that its options name.

    None if that cannot be known, as for a class typed into a notebook.
    """
    kind = method.implementation
    if kind.__module__.startswith("facesub."):
        return ""
    digest = xxhash.xxh3_128()
    files = set(_named_files(method.spelled_out()))
    for base in kind.__mro__:
        package = base.__module__.partition(".")[0]
        if package in sys.stdlib_module_names or package == "facesub":
            continue
        if (file := getattr(sys.modules.get(base.__module__), "__file__", None)) is None:
            return None
        files.update(_sources(Path(file), sys.modules[package]))
        digest.update(str(getattr(sys.modules[package], "__version__", "")).encode())
        # The file may have been edited since this process imported it.
        for _, function in inspect.getmembers_static(base, inspect.isfunction):
            digest.update(marshal.dumps(function.__code__, 2))
    if len(files) > _MOST_FILES:
        return None
    try:
        for path in sorted(files):
            digest.update(path.read_bytes())
    except OSError:
        return None
    return digest.hexdigest()


def _sources(file: Path, package: Any) -> list[Path]:
    """A class may call on any module of its package, or on the user's other modules beside it."""
    inside = [path for folder in getattr(package, "__path__", ()) for path in Path(folder).rglob("*.py")]
    if any(file.is_relative_to(folder) for folder in _LIBRARY_FOLDERS):
        return [file, *inside]
    return [file, *inside, *file.parent.glob("*.py"), *file.parent.glob("*/*.py"), *_imported_by_the_user()]


def _imported_by_the_user() -> Iterator[Path]:
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if inspect.ismodule(module) else None
        is_ours = name.partition(".")[0] in ("facesub", "__main__")
        if file and not is_ours and not file.startswith(tuple(map(str, _LIBRARY_FOLDERS))):
            yield Path(file)


def _named_files(options: Any) -> Iterator[Path]:
    if isinstance(options, dict | list):
        for value in options.values() if isinstance(options, dict) else options:
            yield from _named_files(value)
    elif isinstance(options, str) and os.path.isfile(options):  # noqa: PTH113 - it takes any text
        yield Path(options)
