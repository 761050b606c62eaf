"""Image names: their order, their suffixes, and finding an image by the name that a list gives it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import translate
from functools import cached_property
from os.path import commonprefix

from facesub.core.errors import UserError, count, some

IMAGE_SUFFIX = r"\.(?:p[bgpn]m|png|jpe?g|jfif|gif|bmp|tiff?|webp|sfi|jp2|hei[cf]|avif)"
_ENDING = re.compile(rf"(?:{IMAGE_SUFFIX})(?:\.bz2|\.gz)?$", re.IGNORECASE)
# Leading folders that cannot be another name on the same line: no separators, and spaces only in a full path.
_FOLDERS = re.compile(r"[^\s,;|]*|(?:[a-z]:)?/(?!.* (?:[a-z]:)?/)[^\t,;|]*")
_ABSOLUTE = re.compile(r"(?:[A-Za-z]:)?[/\\]")
_MOST_WORDS = 12
_DIGITS = re.compile(r"([0-9]{1,100})")


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key under which 2.pgm comes before 10.pgm."""
    parts = _DIGITS.split(stem(name).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def tidy(name: str) -> str:
    """One spelling for the slashes and accents of every operating system."""
    return unicodedata.normalize("NFC", name.strip().replace("\\", "/")).removeprefix("./")


def stem(name: str) -> str:
    """The name without an image suffix. Other endings, as in subject01.happy, are part of the name."""
    return _ENDING.sub("", name)


def has_image_suffix(name: str) -> bool:
    return _ENDING.search(name) is not None


def is_absolute(name: str) -> bool:
    return _ABSOLUTE.match(name) is not None


def shared_folders(names: Sequence[str]) -> str:
    """The leading folders that all the names have, with the last slash."""
    start = commonprefix(names)  # noqa: RUF071 - it is cut at a slash below
    return start[: start.rfind("/") + 1]


def rejoined(words: list[str], is_name: Callable[[str], bool]) -> list[str]:
    """The words of a line, with each longest run that names an image put together again."""
    cells, start = [], 0
    while start < len(words):
        ends = range(min(len(words), start + _MOST_WORDS), start + 1, -1)
        end = next((end for end in ends if is_name(" ".join(words[start:end]))), start + 1)
        cells.append(" ".join(words[start:end]))
        start = end
    return cells


def shape(name: str) -> str:
    """The name's pattern of letters, digits and signs: subject01.happy gives a0.a."""
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", stem(name)))


def excluded(names: Iterable[str], patterns: Sequence[str]) -> set[str]:
    """The names that a glob pattern matches or equals, whole or in any run of their folders and file name."""
    if not patterns:
        return set()
    patterns = [tidy(pattern).rstrip("/") for pattern in patterns]
    matches = re.compile("|".join(f"{translate(p)}|{re.escape(p)}$" for p in patterns), re.IGNORECASE).match
    found = set()
    for name in names:
        parts = name.split("/")
        runs = ("/".join(parts[i:j]) for i in range(len(parts)) for j in range(i + 1, len(parts) + 1))
        if any(matches(run) for run in runs):
            found.add(name)
    return found


def left_out_by(patterns: Sequence[str], subjects: Mapping[str, str], notes: list[str]) -> set[str]:
    """The images that `exclude` matches by their own name or their subject's. `subjects` is by image name."""
    left_out: set[str] = set()
    for pattern in patterns:
        people = excluded(set(subjects.values()) - {""}, [pattern])
        found = excluded(subjects, [pattern]) | {name for name, subject in subjects.items() if subject in people}
        notes.append(f"Excluding '{pattern}' leaves out {count(len(found), 'file')}.")
        left_out |= found
    return left_out


def odd_ones_out(odd: Sequence[str], names: Sequence[str]) -> str | None:
    """A pattern such as *_Ambient.pgm that excludes these names and no others, if their ending gives one."""
    ending = commonprefix([name[::-1] for name in odd])[::-1]  # noqa: RUF071 - these are not paths
    patterns = (f"*{ending[ending.rfind(mark) :]}" for mark in "_-." if mark in ending)
    return next((pattern for pattern in patterns if excluded(names, [pattern]) == set(odd)), None)


class Index:
    """Finds images by name, whatever the letter case, suffix or leading folders."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.exact = {name: i for i, name in enumerate(names)}
        self._whole: defaultdict[str, list[int]] = defaultdict(list)
        self._tails: defaultdict[str, list[int]] = defaultdict(list)
        for i, name in enumerate(names):
            tails = _tails(name)
            self._whole[tails[0]].append(i)
            for tail in tails[1:]:
                self._tails[tail].append(i)

    def candidates(self, given: str) -> list[int]:
        """Every image that a name may stand for."""
        name = tidy(given)
        if name in self.exact:
            return [self.exact[name]]
        whole, *shorter = _tails(name)
        if found := self._whole.get(whole) or self._tails.get(whole):
            return found
        tail = next((tail for tail in shorter if tail in self._whole), None)
        return self._whole[tail] if tail and _FOLDERS.fullmatch(whole.removesuffix(tail)) else []

    def knows(self, given: str) -> bool:
        return bool(self.candidates(given))

    def find(self, given: str) -> int | None:
        found = self.candidates(given)
        if len(found) > 1:
            options = some(self.names[i] for i in found)
            raise UserError(f"'{given}' could be any of {options}. Give its folder and suffix.")
        return found[0] if found else None

    def rejoin(self, words: list[str]) -> list[str]:
        """For lines that were split at spaces, which a name or the folders of a full path may hold."""
        if len(words) > 1 and (self._has_spaces or is_absolute(words[0]) or is_absolute(words[1])):
            return rejoined(words, self.knows)
        return words

    @cached_property
    def _has_spaces(self) -> bool:
        return any(" " in name for name in self.names)


def _tails(name: str) -> list[str]:
    parts = stem(name).casefold().split("/")[-32:]
    return ["/".join(parts[i:]) for i in range(len(parts))]
