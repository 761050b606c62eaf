"""What the variables of a .mat or .npz file are: the images, and vectors with an entry for each."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import Problem, UserError, some
from facesub.datasets.columns import is_subject_title
from facesub.options import fold_key

_FAR_LARGER = 10


def _is_vector(array: Array) -> bool:
    return array.size == max(array.shape, default=0) and array.dtype != object


def _is_one_hot(name: str, array: Array) -> bool:
    if not is_subject_title(name) or array.ndim != 2 or array.dtype.kind not in "biuf" or _is_vector(array):
        return False
    return bool((array.sum(axis=1) == 1).all() and np.count_nonzero(array) == len(array))


def vectors_among(arrays: Mapping[str, Array]) -> dict[str, Array]:
    vectors = {}
    for name, array in arrays.items():
        if _is_vector(array):
            vectors[fold_key(name)] = array.ravel()
        elif _is_one_hot(name, array):
            vectors[fold_key(name)] = array.argmax(axis=1)
    return vectors


def as_text(vector: Array) -> list[str]:
    texts = []
    for item in vector.tolist():
        if isinstance(item, bytes):
            item = item.decode(errors="backslashreplace")
        elif isinstance(item, float):
            item = f"{item:.0f}" if item.is_integer() else f"{item:.7g}".replace("nan", "NaN")
        texts.append(str(item).strip())
    return texts


def stacks_among(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The variables that could be images: matrices of numbers, and cell arrays of them."""
    numeric = {name: array for name, array in arrays.items() if array.size and array.dtype.kind in "biufO"}
    matrices = {name: array for name, array in numeric.items() if array.ndim >= 2 and not _is_vector(array)}
    return {name: array for name, array in matrices.items() if not _is_one_hot(name, array)}


def _values_in(array: Array) -> int:
    return sum(map(_values_in, array.ravel())) if array.dtype == object else array.size


def image_variable(path: Path, arrays: Mapping[str, Array], usual: Sequence[str], chosen: str | None) -> str:
    """The name of the variable with the images: the config's choice, a usual name, or by far the largest."""
    stacks = stacks_among(arrays)
    by_key = {fold_key(name): name for name in stacks}
    if chosen is not None and fold_key(chosen) not in by_key:
        text = f"{path} has no matrix called '{chosen}'. It has {_described(arrays)}."
        raise UserError(Problem(text, ("dataset", "variable")))
    if known := [by_key[key] for key in map(fold_key, [chosen] if chosen else usual) if key in by_key]:
        return known[0]
    if not stacks:
        raise UserError(
            f"{path} has no images: it has {_described(arrays) or 'no arrays'}. "
            "Expected numbers, as (images, height, width) or (images, values)."
        )
    largest, *others = sorted(stacks, key=lambda name: -_values_in(stacks[name]))
    if others and _values_in(stacks[largest]) < _FAR_LARGER * _values_in(stacks[others[0]]):
        raise UserError(
            f"in {path}, the images could be {_described(stacks)}. Say which in the data set, as in variable: {largest}"
        )
    return largest


def _described(arrays: Mapping[str, Array]) -> str:
    return some(f"{name} ({'×'.join(map(str, array.shape)) or 1} {array.dtype})" for name, array in arrays.items())
