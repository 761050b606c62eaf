"""What decides a method's fit besides its images: its options and, if it is not facesub's own, its code."""

import inspect
import marshal
import os
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import xxhash

from facesub.methods.base import Method

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_MOST_FILES = 2000


def is_own(method: Method) -> bool:
    return method.implementation.__module__.startswith("facesub.")


def outside_digest(method: Method) -> str | None:
    """A digest of the outside code that the method runs, and of any files that its options name.

    None if that cannot be known, as for a class typed into a notebook.
    """
    if is_own(method):
        return ""
    kind = method.implementation
    options = {name: value for name, value in method.spelled_out().items() if name != "kind"}
    files = {Path(text) for text in texts_in(options) if os.path.exists(text)}  # noqa: PTH110 - it takes any text
    for base in kind.__mro__:
        package = base.__module__.partition(".")[0]
        if package in sys.stdlib_module_names or package == "facesub":
            continue
        if (file := getattr(sys.modules.get(base.__module__), "__file__", None)) is None:
            return None
        files.update(_sources(Path(file), sys.modules[package]))
    if len(files) > _MOST_FILES:
        return None
    digest = xxhash.xxh3_128(" ".join(_installed_versions()).encode())
    for part in _as_loaded(kind, {}):
        digest.update(part)
    try:
        for path in sorted(files):
            digest.update(path.read_bytes())
    except OSError:  # a folder too, whose content may be of any size
        return None
    return digest.hexdigest()


def _installed_versions() -> list[str]:
    """Outside code may call on any library."""
    return sorted(found.name for folder in sys.path if folder for found in Path(folder).glob("*.dist-info"))


def _sources(file: Path, package: ModuleType) -> list[Path]:
    """A class may call on any module of its package, or on the user's other modules."""
    inside = [path for folder in getattr(package, "__path__", ()) for path in Path(folder).rglob("*.py")]
    if str(file).startswith(_LIBRARY_FOLDERS):
        return [file, *inside]
    imported = [module for name, module in list(sys.modules.items()) if name != "__main__" and _is_users(module)]
    beside = [*file.parent.glob("*.py"), *file.parent.glob("*/*.py")]
    return [file, *inside, *beside, *(Path(str(module.__file__)) for module in imported)]


def _is_users(module: object) -> bool:
    if not inspect.ismodule(module) or module.__name__.partition(".")[0] == "facesub":
        return False
    file = vars(module).get("__file__")
    return bool(file and not file.startswith(_LIBRARY_FOLDERS))


def _as_loaded(value: Any, seen: dict[int, object]) -> Iterator[bytes]:
    """The user's code and data that a value leads to, as this process holds them.

    Files do not say it all: one may have been edited since it was imported, and a script may set a variable.
    """
    if not (inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)):
        for wrapped in ("__wrapped__", "fget", "func"):
            if inspect.getattr_static(value, wrapped, None) is not None:
                yield from _as_loaded(getattr(value, wrapped), seen)
        with suppress(Exception):  # what cannot be pickled, such as a lock, is no data
            yield pickle.dumps(value)
    elif id(value) not in seen and _is_users(inspect.getmodule(value)):
        seen[id(value)] = value
        if inspect.isfunction(value):
            yield marshal.dumps(value.__code__, 2)
        for part in _used_by(value) if inspect.isfunction(value) else _held_by(value):
            yield from _as_loaded(part, seen)


def _held_by(owner: type | ModuleType) -> list[object]:
    own = [value for name, value in vars(owner).items() if inspect.isfunction(value) or not name.startswith("__")]
    return [*own, *getattr(owner, "__bases__", ())]


def _used_by(function: FunctionType) -> list[object]:
    named = [function.__globals__.get(name, sys.modules.get(name)) for name in _names_in(function.__code__)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it has no value yet
            named.append(cell.cell_contents)
    return [function.__defaults__, function.__kwdefaults__, *named]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def texts_in(options: Any) -> Iterator[str | Path]:
    """All that may be a path in some plain data."""
    if isinstance(options, dict | list):
        for value in options.values() if isinstance(options, dict) else options:
            yield from texts_in(value)
    elif isinstance(options, str | Path):
        yield options
