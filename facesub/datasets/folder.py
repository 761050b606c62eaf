"""A folder or zip archive of images."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator

from facesub.core.errors import UserError, count, some
from facesub.datasets.base import Catalogue, Face
from facesub.datasets.decode import looks_like_image
from facesub.datasets.files import File, list_files, unwrapped
from facesub.datasets.names import IMAGE_SUFFIX, has_image_suffix, natural, shape
from facesub.datasets.on_disk import OnDisk
from facesub.options import Location, option

_DOCUMENT = re.compile(
    r"(?:^|/)(?:read_?me|licen[cs]e|copying)[^/]*$|\.(?:txt|md|rst|log|info|pdf|docx?|rtf|xlsx?|ods|csv|tsv"
    r"|json|xml|html?|ya?ml|mat|np[yz]|zip|tar|tgz|db|ini|srt|names|py|m|sh)(?:\.gz|\.bz2)?$",
    re.IGNORECASE,
)
_SET_ASIDE = re.compile(rf"{IMAGE_SUFFIX}(?:~|\.(?:bad|bak|old|orig|tmp))$", re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(?:zip|tar|tgz|tar\.gz|tar\.bz2)$", re.IGNORECASE)
_SUBJECT_PATTERNS = (
    r"^(.+)[_ -]\d+\.",
    r"^([^.]+)\.",
    r"^([^_]+)_",
    r"^(.+)[_ -]",
    r"^([^-]+)-",
    r"^(\D*\d+)",
    r"^(\D+)",
)


def _one_group(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"'{pattern}' is not a regular expression ({error})") from None
    if not groups:
        raise ValueError(f"'{pattern}' needs a group in brackets around the subject, as in '^(s\\d+)_'")
    return pattern


class Folder(OnDisk):
    """A folder or zip archive, with a folder for each subject or the subject in each file's name."""

    kind = "folder"
    travelling = ("eyes",)
    root: Location = option(..., "The folder or zip archive.")
    subject: Annotated[str, AfterValidator(_one_group)] | None = option(
        None,
        "A regular expression whose first group is the subject in the file name. "
        "If it holds a `/`, it is searched in the path below `root` and any wrapping folders.",
    )

    def catalogue(self) -> Catalogue:
        notes: list[str] = []
        every = list_files(self.root)
        kept = self.without_excluded(every, notes)
        files = unwrapped(images_among(kept, notes), 1)
        faces = self._by_pattern(files, self.subject) if self.subject else self._by_folder(files)
        faces.sort(key=lambda face: (natural(face.subject), natural(face.name)))
        left_out = {file.name for file in every} - {file.name for file in kept}
        return replace(self.assemble(self.root.name, faces, notes), left_out=dict.fromkeys(sorted(left_out), ""))

    def _by_pattern(self, files: list[File], pattern: str) -> list[Face]:
        subjects = [subject_in(file.name, pattern) for file in files]
        if unmatched := [file.name for file, subject in zip(files, subjects, strict=True) if not subject]:
            raise UserError(
                f"the pattern '{pattern}' finds no subject in {some(sorted(unmatched, key=natural))}. "
                "Correct 'subject', or leave these files out with 'exclude'."
            )
        return [Face(f.name, subject, f) for f, subject in zip(files, subjects, strict=True)]

    def _by_folder(self, files: list[File]) -> list[Face]:
        names = sorted((file.name for file in files), key=natural)
        loose = [name for name in names if "/" not in name]
        if names and len(loose) == len(names):
            pattern = guess_pattern(names) or "^([^_]+)_"
            raise UserError(
                f"{self.root} has no folder for each subject. Say where the subject is in names such as "
                f"'{names[0]}', for instance with subject: '{pattern}'"
            )
        if loose:
            raise UserError(
                f"{self.root} has images outside the subjects' folders: {some(loose)}. "
                "Move them, or leave them out with 'exclude'."
            )
        if deep := [name for name in names if name.count("/") > 1]:
            raise UserError(
                f"{self.root} has folders inside folders, as in '{deep[0]}', so the subject is unclear. Use "
                "subject: '([^/]+)/[^/]+$' for the innermost folder, or subject: '^([^/]+)/' for the outermost."
            )
        return [Face(file.name, file.name.split("/")[0], file) for file in files]


def images_among(files: list[File], notes: list[str]) -> list[File]:
    """All but documents and set-aside copies. A doubtful file stays, so that decoding it will complain."""
    aside = {file.name for file in files if _SET_ASIDE.search(file.name)}
    starts = {file.name: file.content(512) for file in files if not has_image_suffix(file.name)}
    # Text among images that have no suffix either, and named like them, has taken an image's place.
    image_shapes = {shape(name) for name, start in starts.items() if looks_like_image(start)}
    for words, names in (
        ("marked as not part of the set", aside),
        ("that would need unpacking", set(filter(_ARCHIVE.search, starts))),
    ):
        if names:
            notes.append(f"Left out {count(len(names), 'file')} {words}: {some(sorted(names, key=natural), 3)}.")

    def is_document(name: str, start: bytes) -> bool:
        if looks_like_image(start) and not start.startswith((b"BZh", b"\x1f\x8b")):
            return False
        is_text = len(start) >= 8 and not re.search(rb"[\x00-\x08\x0e-\x19]", start)
        return _DOCUMENT.search(name) is not None or (is_text and shape(name) not in image_shapes)

    aside |= {name for name, start in starts.items() if is_document(name, start)}
    return [file for file in files if file.name not in aside]


def subject_in(name: str, pattern: str) -> str:
    match = re.search(pattern, name if "/" in pattern else name.rpartition("/")[2])
    return (match and match[1]) or ""


def guess_pattern(names: Sequence[str]) -> str | None:
    """A pattern that sorts file names into several subjects, most with several images."""
    for pattern in _SUBJECT_PATTERNS:
        sizes = Counter(subject_in(name, pattern) for name in names)
        if "" not in sizes and len(sizes) > 1 and 2 * sum(n > 1 for n in sizes.values()) > len(sizes):
            return pattern
    return None
