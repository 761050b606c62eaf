"""Folders and columns that give a split, such as train/ and test/, in their usual spellings."""

import re
from collections.abc import Iterable

PART = "part"
"""The attribute that says which of these an image is in."""
ENROLLED = ("gallery", "train")
PROBED = ("test", "probe", "val")

_SPELLINGS = {
    "train": "train|training|trn",
    "gallery": "gallery|enroll?|enroll?ment|enrolled",
    "val": "val|valid|validate|validation|dev",
    "test": "test|tests|testing|tst|eval|evaluation|holdout",
    "probe": "probes?|query|queries",
}
_GLUED = "(?:set|data|dataset|images?|imgs?|faces?|photos?|pics?|dir|db|database|[xy])?"
_WORDS = {part: re.compile(f"{_GLUED}(?:{words}){_GLUED}") for part, words in _SPELLINGS.items()}


def part_called(name: str) -> str | None:
    """Which part a name such as Training, test_set or orl-val stands for."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    parts = {part for part, spelling in _WORDS.items() if any(map(spelling.fullmatch, words))}
    return parts.pop() if len(parts) == 1 else None


def is_a_split(names: Iterable[str]) -> bool:
    """Whether all the names are parts, with something to enrol and something to probe."""
    parts = set()
    for name in names:
        part = part_called(name)
        if part is None:
            return False
        parts.add(part)
    return not parts.isdisjoint(ENROLLED) and not parts.isdisjoint(PROBED)
