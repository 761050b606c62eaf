"""What the variables of a .mat or .npz file are: the images, and vectors with an entry for each."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import Problem, UserError, some
from facesub.datasets.parts import is_a_split, part_called
from facesub.options import fold_key

_FAR_LARGER = 10


def _is_vector(array: Array) -> bool:
    return array.size == max(array.shape, default=0) and array.dtype != object


def _one_hot_axis(array: Array) -> int | None:
    """The axis that runs over the classes, if the array is a matrix with a single 1 for each image."""
    if array.ndim != 2 or array.dtype.kind not in "biuf" or min(array.shape) < 2:
        return None
    axis = int(array.shape[0] >= array.shape[1])
    is_one_hot = np.count_nonzero(array) == max(array.shape) and (array.sum(axis=axis) == 1).all()
    return axis if is_one_hot else None


def vectors_among(arrays: Mapping[str, Array]) -> dict[str, Array]:
    vectors = {}
    for name, array in arrays.items():
        if _is_vector(array):
            vectors[fold_key(name)] = array.ravel()
        elif (axis := _one_hot_axis(array)) is not None:
            vectors[fold_key(name)] = array.argmax(axis=axis)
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
    return {name: array for name, array in matrices.items() if _one_hot_axis(array) is None}


def _values_in(array: Array) -> int:
    return sum(map(_values_in, array.ravel())) if array.dtype == object else array.size


def come_in_parts(arrays: Mapping[str, Array]) -> bool:
    """Whether the images are in variables such as trainX and testX. Smaller matrices may lie beside them."""
    stacks = stacks_among(arrays)
    parts = list(filter(part_called, stacks))
    return is_a_split(parts) and max(stacks, key=lambda name: _values_in(stacks[name])) in parts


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
