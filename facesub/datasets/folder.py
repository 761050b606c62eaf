"""A folder or zip archive of images."""

import re
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator

from facesub.core.errors import UserError, count, some
from facesub.core.textfile import LFS_POINTER
from facesub.datasets.attributes import compiled
from facesub.datasets.base import Catalogue, Face
from facesub.datasets.decode import looks_like_image
from facesub.datasets.files import File, list_files, unwrapped
from facesub.datasets.layout import Layout, guess_pattern, subject_in
from facesub.datasets.names import has_image_suffix, left_out_by, natural, shape
from facesub.datasets.on_disk import OnDisk
from facesub.datasets.parts import PART
from facesub.datasets.subjects import subject_name
from facesub.options import Location, option

_DOCUMENTS = "txt|md|rst|log|info|pdf|docx?|rtf|xlsx?|ods|csv|tsv|jsonl?|xml|html?|ya?ml|ini|srt|names|py|m|sh|ipynb"
_CACHES = "mat|np[yz]|db|sqlite3?|t7|pkl|pickle|pth?|h5|hdf5|onnx|joblib|cache|idx|index|parquet|pyc|lnk|lock"
_SIDECARS = "xmp|aae|pp3|dop|thm|eye|pts|5pt|gnd"
_RECORDINGS = "mov|mp4|m4v|avi|mkv|webm|wmv|mpe?g|3gp|mts|lrv|wav|mp3|m4a"
_OTHER_PROGRAMS = re.compile(
    r"(?:^|/)(?:read_?me|licen[cs]e|copying)[^/]*$|(?:^|/)(?:icon|_success)$"
    rf"|\.(?:{_DOCUMENTS}|{_CACHES}|{_SIDECARS}|{_RECORDINGS})(?:\.gz|\.bz2)?$",
    re.IGNORECASE,
)
_LEFT_OUT = {
    "marked as not part of the set": r"\.(?:bad|bak|tmp|part|crdownload)$|\.\w+\.(?:old|orig)$|~$",
    "that would need unpacking": r"\.(?:zip|tar|tgz|7z|rar|tar\.(?:gz|bz2|xz))$",
    "of a camera's or an editor's own": r"\.(?:cr[23]|nef|arw|dng|orf|rw2|raf|pef|psd|xcf)$",
}


def _one_group(pattern: str) -> str:
    if not compiled(pattern).groups:
        raise ValueError(f"'{pattern}' needs a group in brackets around the subject, as in '^(s\\d+)_'")
    return pattern


class Folder(OnDisk):
    """A folder or zip archive, with a folder for each subject or the subject in each file's name."""

    kind = "folder"
    root: Location = option(..., "The folder or zip archive.")
    subject: Annotated[str, AfterValidator(_one_group)] | None = option(
        None,
        "A regular expression whose first group is the subject in the file name. "
        "If it holds a `/`, it is searched in the path below `root` and any wrapping folders.",
    )

    def catalogue(self) -> Catalogue:
        notes: list[str] = []
        every = list_files(self.root)
        left_out = left_out_by(self.exclude, self._named_subjects(every), notes) if self.exclude else set()
        files = unwrapped(images_among([file for file in every if file.name not in left_out], notes), 1)
        names = [file.name for file in files]
        layout = Layout.of(names)
        subjects = self._by_pattern(names, self.subject) if self.subject else self._by_folder(layout)
        faces = [
            Face(file.name, subject_name(subject), file, {PART: layout.parts[file.name]} if layout.parts else {})
            for file, subject in zip(files, subjects, strict=True)
        ]
        places = {subject: natural(subject) for subject in {face.subject for face in faces}}
        faces.sort(key=lambda face: (places[face.subject], natural(face.name)))
        return replace(self.assemble(self.root.name, faces, notes), left_out=tuple(sorted(left_out)))

    def _named_subjects(self, files: list[File]) -> dict[str, str]:
        """The subjects that file names give. One that a folder gives is part of the name, where `exclude` finds it."""
        if self.subject is None or "/" in self.subject:
            return {file.name: "" for file in files}
        return {file.name: subject_in(file.name, self.subject) for file in files}

    def _by_pattern(self, names: list[str], pattern: str) -> list[str]:
        subjects = [subject_in(name, pattern) for name in names]
        if unmatched := [name for name, subject in zip(names, subjects, strict=True) if not subject]:
            raise UserError(
                f"the pattern '{pattern}' finds no subject in {some(sorted(unmatched, key=natural))}. "
                "Correct 'subject', or leave these files out with 'exclude'."
            )
        return subjects

    def _by_folder(self, layout: Layout) -> list[str]:
        if not layout.folders:
            return []
        if outside := sorted((name for name, part in layout.parts.items() if not part), key=natural):
            raise UserError(
                f"{self.root} has folders for a split, such as train and test, and images outside them: "
                f"{some(outside, 3)}. Move them, or leave them out with 'exclude'."
            )
        if subjects := layout.subject_folders():
            return subjects
        names = sorted(layout.folders, key=natural)
        pattern = guess_pattern(names)
        if layout.is_flat:
            aside = " Its folders for train and test images are not people." if layout.parts else ""
            raise UserError(
                f"{self.root} has no folder for each subject.{aside} Say where the subject is in names such as "
                f"'{names[0]}', for instance with subject: '{pattern or '^([^_]+)_'}'. "
                "If the names do not say, use a 'list' of images and subjects."
            )
        if loose := [name for name in names if not layout.folders[name]]:
            raise UserError(
                f"{self.root} has images outside the subjects' folders: {some(loose)}. "
                "Move them, or leave them out with 'exclude'."
            )
        deep = next(name for name in names if len(layout.folders[name]) > 1)
        remedy = "subject: '([^/]+)/[^/]+$' for the innermost folder, or subject: '^([^/]+)/' for the outermost"
        if pattern:
            remedy = f"subject: '{pattern}' if that image shows '{subject_in(deep, pattern)}'"
        raise UserError(
            f"{self.root} has folders inside folders, as in '{deep}', so the subject is unclear. Use {remedy}."
        )


def images_among(files: list[File], notes: list[str]) -> list[File]:
    """All but other programs' files and set-aside images. A doubtful file stays, so that decoding it will complain."""
    unnamed = {file.name: file for file in files if not has_image_suffix(file.name)}
    left_out = {
        words: list(filter(re.compile(ending, re.IGNORECASE).search, unnamed)) for words, ending in _LEFT_OUT.items()
    }
    dropped = {name for names in left_out.values() for name in names}
    starts = {name: file.content(512) for name, file in unnamed.items() if name not in dropped}
    images = {name for name, start in starts.items() if _is_image(name, start)}
    # A file named like images that have no suffix either has taken an image's place.
    image_shapes = set(map(shape, images))
    unknown = left_out["in no format that facesub reads"] = []
    for name in starts.keys() - images:
        if _OTHER_PROGRAMS.search(name):
            dropped.add(name)
        elif shape(name) not in image_shapes and not _is_failed_copy(starts[name]):
            dropped.add(name)
            if re.search(rb"[\x00-\x08\x0e-\x19]", starts[name]):
                unknown.append(name)
    for words, names in left_out.items():
        if names:
            notes.append(f"Left out {count(len(names), 'file')} {words}: {some(sorted(names, key=natural), 3)}.")
    return [file for file in files if file.name not in dropped]


def _is_image(name: str, start: bytes) -> bool:
    """By content, but for a compressed document, whose content does not show, and a video's thumbnail."""
    is_veiled = start.startswith((b"BZh", b"\x1f\x8b")) or name.lower().endswith(".thm")
    return looks_like_image(start) and not (is_veiled and _OTHER_PROGRAMS.search(name))


def _is_failed_copy(start: bytes) -> bool:
    return not start.strip(b"\0") or start.startswith(LFS_POINTER.encode())
