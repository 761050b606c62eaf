"""A config's entries before validation: trees of mappings, lists and text."""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import Any

from facesub.core.errors import Key
from facesub.options import Scalar, as_mapping, fold_key


def typed(value: Any) -> Any:
    """Plain data for values whose types nothing declares. Unquoted text is read by the rules of YAML 1.2."""
    if isinstance(value, Mapping):
        return {str(key): typed(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [typed(item) for item in value]
    if not isinstance(value, Scalar):
        return value
    if not value.quoted:
        if value.lower() in ("true", "false"):
            return value.lower() == "true"
        if re.fullmatch(r"[-+]?[0-9]{1,100}", value):
            return int(value)
        if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", value):
            return float(value)
    return str(value)


def replaced(tree: Any, path: Sequence[str], value: Any, above: Key = ()) -> tuple[Any, Key]:
    """A copy of the tree with `value` at the path, and the path as the keys and positions that it led through.

    An entry of a list is named by its position, counted from 0, or by its kind.
    """
    if not path:
        return value, above
    part, *rest = path
    if isinstance(tree, list | tuple):
        position, rest = _position(tree, path, above)
        item, key = replaced(tree[position], rest, value, (*above, position))
        return [*tree[:position], item, *tree[position + 1 :]], key
    if tree is not None and rest and _names(tree, 0, part):  # a list of one, written as its only entry
        return replaced(tree, rest, value, above)
    if tree is not None and part == "0":
        return value, above
    mapping = tree if isinstance(tree, Mapping) else as_mapping(tree) or {}
    name = next((name for name in mapping if fold_key(name) == fold_key(part)), part)
    item, key = replaced(mapping.get(name), rest, value, (*above, fold_key(part)))
    return {**mapping, name: item}, key


def at(tree: Any, key: Key) -> Any:
    return reduce(getitem, key, tree)


def put(tree: Any, key: Key, value: Any) -> None:
    """Change, in place, the value that exactly these keys and positions lead to."""
    at(tree, key[:-1])[key[-1]] = value


def _names(entry: Any, position: int, part: str) -> bool:
    return part == str(position) or fold_key(part) == fold_key((as_mapping(entry) or {}).get("kind"))


def _position(entries: Sequence[Any], path: Sequence[str], above: Key) -> tuple[int, list[str]]:
    """The entry that a path leads into, and the rest of the path."""
    named = [i for i, entry in enumerate(entries) if _names(entry, i, path[0])]
    if len(named) == 1:
        return named[0], list(path[1:])
    if len(entries) == 1 and not path[0].isdecimal():
        return 0, list(path)
    raise ValueError(
        f"'{above[-1]}' is a list of {len(entries)}. Name an entry by its position, "
        f"counted from 0, as in {above[-1]}.0.{path[-1]}"
    )
