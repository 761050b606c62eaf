"""What the folders and file names of a set of images stand for: subjects, or the parts of a split."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from facesub.core.grouping import grouped
from facesub.datasets.parts import ENROLLED, are_parts, part_called

_NAME = r"^([^\d.]+?)[ _.(-]*\d"  # Jo_Lee_0001.jpg, jo (2).png
_NUMBER = r"^(\D*\d+)"  # subject01.happy, m-001-14.bmp, 001_02_01_051_07.png
_FIRST_WORD = r"^([^_.-]+)[_.-]"  # jo_happy.png, KA.AN1.39.tiff
# What images are sorted by, or called after, other than a person.
_NOT_PEOPLE = re.compile(
    r"(?:(?:fe)?male|(?:wo)?m[ae]n|(?:un)?known|session|fold|split|set|cam|camera"
    r"|full|half|quarter|large|medium|small|smaller|originals?|resized|cropped|aligned|thumbs?|thumbnails?"
    r"|images?|imgs?|photos?|pics?|pictures?|dsc[fn]?|pxl|vid|screenshot|whatsapp|jpe?g|png|pgm)[\W\d_]*"
    r"|(?:size|res)?[\W_]*\d+(?:x\d+|px)",
    re.IGNORECASE,
)
_CONDITION = re.compile(r".+[ _-](?:happy|sad|angry|neutral|smil\w+|glasses|left|right|front\w*|train|test)", re.I)
_DATE = re.compile(r"(?:19|20)\d\d(?:\d{4}|$)")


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
    return are_parts(called) or not (parts.isdisjoint(ENROLLED) or parts.isdisjoint(("test", "probe")))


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
    """A pattern that finds the subjects: in the one level of folders that can be people, or else in the file names."""
    paths = {tuple(name.split("/")[:-1]) for name in names}
    levels = [{path[level] for path in paths if len(path) > level} for level in range(max(map(len, paths), default=0))]
    possible = [level for level, folders in enumerate(levels) if _may_be_people(folders)]
    if not possible:
        return _in_file_names(names, paths)
    if len(possible) > 1:
        possible = [level for level in possible if all(_is_named_after(name, level) for name in names)]
    if len(possible) != 1 or possible[0] >= min(map(len, paths)):
        return None
    return "^" + "[^/]+/" * possible[0] + "([^/]+)/"


def _may_be_people(labels: Collection[str]) -> bool:
    return len(labels) > 1 and not are_parts(labels) and not all(map(_NOT_PEOPLE.fullmatch, labels))


def _is_named_after(name: str, level: int) -> bool:
    *folders, file = name.split("/")
    return len(folders) > level and not folders[level].isdecimal() and file.startswith(folders[level])


def _in_file_names(names: Sequence[str], paths: Collection[tuple[str, ...]]) -> str | None:
    """The first pattern that sorts the names into several subjects, a fair share of them with several images."""
    parts = {part_called(" ".join(path)) for path in paths}
    for pattern in (_NAME, _NUMBER, _FIRST_WORD):
        sizes = Counter(subject_in(name, pattern) for name in names)
        if "" in sizes or not _may_be_people(sizes) or 5 * sum(size > 1 for size in sizes.values()) < len(sizes):
            continue
        if pattern == _NAME and not _are_whole_names(sizes):
            continue
        # gallery/1.png and probe/1.png show one person, but in other folders those would be each one's first shot.
        are_shots = len(paths) > len(parts) and len({name.rpartition("/")[2] for name in names}) == len(sizes)
        if not are_shots and not all(map(_DATE.search, sizes)):
            return pattern
    return None


def _are_whole_names(labels: Collection[str]) -> bool:
    """Neither codes such as m and w, nor names with a word such as happy after them."""
    are_codes = all(len(label) <= 2 and label.isascii() for label in labels)
    return not are_codes and not any(map(_CONDITION.fullmatch, labels))
