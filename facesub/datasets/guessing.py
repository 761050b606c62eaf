"""Works out what kind of data set lies at a path."""

import re
from pathlib import Path
from typing import Any

from facesub.datasets.array_files import read_arrays
from facesub.datasets.feret import is_feret_name
from facesub.datasets.files import list_files, unwrapped
from facesub.datasets.folder import images_among
from facesub.datasets.layout import Layout, guess_pattern, subject_in
from facesub.datasets.names import IMAGE_SUFFIX
from facesub.datasets.table import read_lines

_ARRAYS = (".npz", ".npy", ".mat")
_TABLES = (".csv", ".tsv", ".txt", ".lst", ".ext")
_FEATURES = re.compile("feat|embed|encoding|descriptor|vector", re.IGNORECASE)
_MANY_NUMBERS = 16


def guess_dataset(path: Path) -> dict[str, Any]:
    """A config's `dataset` entry. What cannot be guessed is left for the data set to explain."""
    if path.suffix.lower() in _ARRAYS and not path.is_dir():
        are_features = any(map(_FEATURES.search, read_arrays(path)))
        return {"kind": "features" if are_features else "array", "root": str(path)}
    if path.suffix.lower() in _TABLES and not path.is_dir():
        return {"kind": _kind_of_table(path), "root": str(path)}
    files = list_files(path)
    has_lists = any(file.name.lower().endswith((".names", ".srt", "dup1.txt")) for file in files)
    if has_lists and any(is_feret_name(file.name) for file in files):
        return {"kind": "feret", "root": str(path)}
    names = [file.name for file in unwrapped(images_among(files, []), 1)]
    if not names and path.is_file() and any(file.name.lower().endswith(".npy") for file in files):
        return {"kind": "array", "root": str(path)}
    dataset = {"kind": "folder", "root": str(path)}
    pattern = guess_pattern(names)
    if pattern and Layout.of(names).subject_folders() != [subject_in(name, pattern) for name in names]:
        dataset["subject"] = pattern
    return dataset


def _kind_of_table(path: Path) -> str:
    """Rows of many numbers are pixels, or features if each also names its image."""
    last = next((line.text for line in reversed(read_lines(path))), "")
    if len(re.findall(r"(?<![\w/\\.])-?\d[\d.]*", last)) < _MANY_NUMBERS:
        return "list"
    return "features" if re.search(IMAGE_SUFFIX, last, re.IGNORECASE) else "array"
