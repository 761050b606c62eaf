"""A run's config as its folder holds it: with no absolute path, and with its small input files beside it."""

import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from facesub.core.errors import Key
from facesub.experiment.plan import Plan
from facesub.options import Kind
from facesub.options.trees import put
from facesub.recognisers.grid import with_short_paths
from facesub.results.records import Portable

_INPUTS = "inputs"
_SPLIT_SUFFIXES = (".mat", ".npz")


def portable(plan: Plan, folder: Path) -> Portable:
    """Without `photos` the folder is meant to be shared, and says even less about this machine."""
    config = plan.config.spelled_out()
    files: dict[str, bytes] = {}
    paths: list[Key] = []
    for key, path, travels in _paths(plan):
        name = f"{_INPUTS}/{len(paths) + 1}-{_without_number(path.name)}"
        if travels and path.is_file():
            files[name] = _without_folders(path.read_bytes(), getattr(plan.config.dataset, "root", None))
        elif travels and key[0] == "protocol":
            splits = (file for file in path.iterdir() if file.suffix.lower() in _SPLIT_SUFFIXES)
            files |= {f"{name}/{file.name}": file.read_bytes() for file in splits}
        elif travels and key[-1] == "eyes":  # a folder, which may be that of the images
            name = f"{name}.csv"
            files[name] = _eyes_table(plan)
        else:
            name = _way_to(path, folder.resolve(), shared=not plan.config.photos)
        put(config, key, name)
        paths.append(key)
    if not plan.config.photos:
        config["method"] = with_short_paths(config["method"])
    return Portable(config, paths, files)


def _paths(plan: Plan) -> Iterator[tuple[Key, Path, bool]]:
    """Every path in the config, with whether its file goes into the run's folder."""
    config = plan.config
    for name, kind in (("dataset", config.dataset), ("protocol", config.protocol)):
        for key, path in _paths_in(kind, (name,)):
            yield key, path, key[1] in kind.travelling
    for key, path in _paths_in(config.perturb, ("perturb",)):
        yield key, path, config.photos


def _paths_in(value: Any, key: Key) -> Iterator[tuple[Key, Path]]:
    if isinstance(value, Path):
        yield key, value
    elif isinstance(value, Kind | dict):
        for name, item in dict(value).items():
            yield from _paths_in(item, (*key, name))
    elif isinstance(value, tuple):
        for position, item in enumerate(value):
            yield from _paths_in(item, (*key, position))


def _without_number(name: str) -> str:
    """A stored config that is run again must not gain a number each time."""
    return re.sub(r"^\d+-(?=.)", "", name)


def _way_to(path: Path, folder: Path, shared: bool) -> str:
    """The path from the run's folder or from the home folder, or else only its last part."""
    home = Path.home().resolve()
    if path.is_relative_to(home) and not folder.is_relative_to(home):
        return Path("~", path.relative_to(home)).as_posix()
    with suppress(ValueError):  # on another drive there is no way
        way = Path(os.path.relpath(path, folder))
        descent = [part for part in way.parts[:-1] if part != ".."]
        in_one_project = folder.is_relative_to(Path.cwd()) and path.is_relative_to(Path.cwd())
        is_nearby = not descent or in_one_project or path.is_relative_to(home)
        if not shared or (is_nearby and home.name not in descent):
            return way.as_posix()
    return path.name


def _without_folders(content: bytes, root: Path | None) -> bytes:
    """A list or coordinates file, less the way to the data set where it names images by their full paths."""
    if root is None or b"\0" in content:
        return content
    folders = rb"(?<![\w.])(?:[A-Za-z]:)?[\\/](?:[^\\/\r\n\t,;|\"]+[\\/])*?"
    return re.sub(folders + re.escape(os.fsencode(root.name)) + rb"[\\/]", b"", content)


def _eyes_table(plan: Plan) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["file", "left_x", "left_y", "right_x", "right_y"])
    faces, look_up = plan.catalogue.faces, plan.catalogue.eyes
    for face, eyes in zip(faces, look_up(faces) if look_up else (), strict=False):
        if eyes is not None:
            writer.writerow([f"./{face.name}", *eyes.ravel().tolist()])
    return text.getvalue().encode()
