"""A run's config as its folder holds it: with no absolute path, and with its small input files beside it."""

import csv
import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import Key
from facesub.datasets.array_files import is_array_file, read_arrays
from facesub.datasets.parts import part_called
from facesub.datasets.variables import as_text, vectors_among
from facesub.experiment.plan import Plan
from facesub.options import Kind
from facesub.options.trees import put
from facesub.recognisers.grid import with_short_paths
from facesub.results.private import without_folders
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
        if travels and key[:2] == ("protocol", "files") and path.is_dir():
            for file in path.iterdir():
                if file.suffix.lower() in _SPLIT_SUFFIXES and not file.name.startswith("."):
                    files[f"{name}/{_as_npz(file.name)}"] = _split_alone(file, plan)
        elif travels and key[:2] == ("protocol", "files"):
            name = _as_npz(name)
            files[name] = _split_alone(path, plan)
        elif travels and key[-1] in ("labels", "names") and is_array_file(path):
            name = _as_npz(name)
            files[name] = _vectors_alone(path, plan)
        elif travels and path.is_file():
            files[name] = _without_folders(path.read_bytes(), plan)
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


def _as_npz(name: str) -> str:
    return f"{name.removesuffix('.npz')}.npz"


def _npz(arrays: dict[str, Array]) -> bytes:
    """`np.savez` would take an array called "file" for its own argument."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, array, allow_pickle=False)
    return content.getvalue()


def _split_alone(path: Path, plan: Plan) -> bytes:
    """The file may hold the images as well, and they must stay behind."""
    images = len(plan.catalogue.numbering or plan.catalogue.faces)
    small = {name: array for name, array in read_arrays(path).items() if array.size <= images}
    return _npz({name: array for name, array in small.items() if name.lower().endswith("idx") or part_called(name)})


def _vectors_alone(path: Path, plan: Plan) -> bytes:
    """Likewise for a file of labels or names."""
    vectors, depth = vectors_among(read_arrays(path)), _depth(plan)
    for title, vector in vectors.items():
        if vector.dtype.kind in "SU":
            vectors[title] = np.array([without_folders(text, depth) for text in as_text(vector)])
    return _npz(vectors)


def _depth(plan: Plan) -> int:
    """The folders that it takes to name an image."""
    return max(name.count("/") for name in plan.data.names)


def _without_folders(content: bytes, plan: Plan) -> bytes:
    """A list or coordinates file, less the way to the data set where it names images by their full paths."""
    if b"\0" in content:
        return content
    text = content.decode(errors="surrogateescape")
    if root := getattr(plan.config.dataset, "root", None):
        folders = r"(?<![\w.])(?:[A-Za-z]:)?[\\/](?:[^\\/\r\n\t,;|\"]+[\\/])*?"
        text = re.sub(rf"{folders}{re.escape(root.name)}[\\/]", "", text)
    # The paths may be those of the machine that the file came from.
    return without_folders(text, _depth(plan)).encode(errors="surrogateescape")


def _eyes_table(plan: Plan) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["file", "left_x", "left_y", "right_x", "right_y"])
    faces, look_up = plan.catalogue.faces, plan.catalogue.eyes
    for face, eyes in zip(faces, look_up(faces) if look_up else (), strict=False):
        if eyes is not None:
            writer.writerow([f"./{face.name}", *eyes.ravel().tolist()])
    return text.getvalue().encode()
