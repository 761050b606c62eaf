"""What the folders and file names of a set of images stand for: subjects, or the parts of a split."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from facesub.core.grouping import grouped
from facesub.datasets.parts import ENROLLED, is_a_split, part_called

_SUBJECT_PATTERNS = (
    r"^(.+)[_ -]\d+\.",
    r"^([^.]+)\.",
    r"^([^_]+)_",
    r"^(.+)[_ -]",
    r"^([^-]+)-",
    r"^(\D*\d+)",
    r"^(\D+)",
)


@dataclass(frozen=True)
class Layout:
    """By image name: its `parts`, such as train, if folders give a split, and the other `folders` that it lies in.

    An image outside the split's folders has the part ''.
    """

    parts: Mapping[str, str]
    folders: Mapping[str, tuple[str, ...]]

    @staticmethod
    def of(names: Sequence[str]) -> "Layout":
        folders = {name: tuple(name.split("/")[:-1]) for name in names}
        distinct = set(folders.values())
        for level in range(max(map(len, distinct), default=0)):
            called = {path[level]: part_called(path[level]) for path in distinct if len(path) > level}
            if _gives_a_split(called):
                return _split_at(level, folders, called)
        return Layout({}, folders)

    def subject_folders(self) -> list[str] | None:
        """Each image's folder, if each lies in just one and they are not all the same."""
        paths = self.folders.values()
        if any(len(path) != 1 for path in paths) or len(set(paths)) < 2:
            return None
        return [folder for (folder,) in paths]

    @property
    def is_flat(self) -> bool:
        return len(set(self.folders.values())) == 1


def _gives_a_split(called: Mapping[str, str | None]) -> bool:
    """Among other folders it takes a test folder to say so, since Val and Dev are also people."""
    parts = set(called.values())
    return is_a_split(called) or not (parts.isdisjoint(ENROLLED) or parts.isdisjoint(("test", "probe")))


def _split_at(level: int, folders: Mapping[str, tuple[str, ...]], called: Mapping[str, str | None]) -> Layout:
    parts, others = {}, {}
    for name, path in folders.items():
        parts[name] = (called[path[level]] or "") if len(path) > level else ""
        others[name] = path[:level] + path[level + 1 :]
    # Each part may have wrapping folders of its own, as in train/train/ or test/images/.
    for names in grouped(parts, parts.__getitem__).values():
        while all(len(others[name]) > 1 for name in names) and len({others[name][0] for name in names}) == 1:
            others |= {name: others[name][1:] for name in names}
    return Layout(parts, others)


def subject_in(name: str, pattern: str) -> str:
    match = re.search(pattern, name if "/" in pattern else name.rpartition("/")[2])
    return (match and match[1]) or ""


def guess_pattern(names: Sequence[str]) -> str | None:
    """A pattern that sorts file names into several subjects, most with several images."""
    for pattern in _SUBJECT_PATTERNS:
        sizes = Counter(subject_in(name, pattern) for name in names)
        repeated = sum(size > 1 for size in sizes.values())
        if "" not in sizes and len(sizes) > 1 and 2 * repeated > len(sizes) and not is_a_split(sizes):
            return pattern
    return None
