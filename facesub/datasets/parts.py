"""Folders and columns that give a split, such as train/ and test/, in their usual spellings."""

import re
from collections.abc import Collection, Iterable

PART = "part"
"""The attribute that says which of these an image is in."""
ENROLLED = ("gallery", "train")
PROBED = ("test", "probe", "val")

_SPELLINGS = {
    "train": "train|training|trn|[xy]tr",
    "gallery": "gallery|enroll?|enroll?ment|enrolled",
    "val": "val|valid|validate|validation|dev",
    "test": "test|tests|testing|tst|[xy]t[es]|eval|evaluation|holdout",
    "probe": "probes?|query|queries",
}
_GLUED = "(?:set|data|dataset|images?|imgs?|faces?|photos?|pics?|dir|db|database|labels?|fea|gnd|[xy])?"
_WORDS = {part: re.compile(f"{_GLUED}(?:{words}){_GLUED}") for part, words in _SPELLINGS.items()}


def part_called(name: str) -> str | None:
    """Which part a name such as Training, test_set or orl-val stands for."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    parts = {part for part, spelling in _WORDS.items() if any(map(spelling.fullmatch, words))}
    return parts.pop() if len(parts) == 1 else None


def are_parts(names: Iterable[str]) -> bool:
    """Whether all the names are parts, and not all the same one: test1 and test2 may be people."""
    parts = set()
    for name in names:
        if (part := part_called(name)) is None:
            return False
        parts.add(part)
    return len(parts) > 1


def is_a_split(names: Collection[str]) -> bool:
    """Whether the names are parts, with something to enrol and something to probe."""
    return are_parts(names) and {part_called(name) in ENROLLED for name in names} == {True, False}
