"""FERET as NIST ships it (gray or Color), or as CSU's flat folder."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from facesub.core.arrays import Array
from facesub.core.errors import Problems, UserError, some
from facesub.core.grouping import grouped
from facesub.datasets.base import Catalogue, Face, default_root
from facesub.datasets.eyes import eyes_from, labelled_eyes, ordered
from facesub.datasets.files import File, list_files
from facesub.datasets.lists import ListReader
from facesub.datasets.names import excluded, has_image_suffix, stem
from facesub.datasets.on_disk import OnDisk
from facesub.options import AnyCase, Location, option

CREDIT = "The FERET database, collected under the FERET program and distributed by NIST (Phillips et al. 2000)"
STANDARD_COUNTS = {"gallery": 1196, "fafb": 1195, "fafc": 194, "dup1": 722, "dup2": 234}
NIST_LISTS = {
    "gallery": "gallery.names",
    "fafb": "probe_fafb_expression.names",
    "fafc": "probe_fafc_diffcamera_diffillum.names",
    "dup1": "probe_dup1_temporal_zero_to_34_months.names",
    "dup2": "probe_dup2_at_least_18_months.names",
}
_CSU_LISTS = {name: f"{name}.srt" for name in NIST_LISTS} | {"gallery": "feret_gallery.srt"}
_COLOR_LISTS = {"gallery": "fa.txt", "fafb": "fb.txt", "dup1": "dup1.txt", "dup2": "dup2.txt"}
_LISTS = {"gray": (NIST_LISTS, _CSU_LISTS), "color": (_COLOR_LISTS,)}
_NAMES = {
    "gray": re.compile(r"\d{5}[a-z]{2}\d{3}[a-z]?_\d{6}"),
    "color": re.compile(r"\d{5}_\d{6}_[a-z]{2}(?:_[a-z])?"),
}
_SMALL_COPY = re.compile(r"(?:^|/)(?:smaller|thumbnails)/", re.IGNORECASE)
_HOW_TO_OBTAIN = (
    "FERET needs a licence from NIST (https://www.nist.gov/itl/products-and-services/color-feret-database); "
    "give the discs' folder with --data PATH. To try the config on generated faces, run "
    "'facesub data feret-stand-in data/feret-stand-in' and add --data data/feret-stand-in."
)

Partition = Annotated[Literal["gallery", "fafb", "fafc", "dup1", "dup2"], AnyCase]


class Feret(OnDisk):
    """FERET with its standard partitions: the gray discs, the Color discs or CSU's flat folder."""

    kind = "feret"
    travelling = ("eyes", "partitions")
    root: Location | None = option(None, "The folder that holds the discs or the images.")
    edition: Annotated[Literal["auto", "gray", "color"], AnyCase] = option(
        "auto", "Which images to use where both are present. `auto` prefers gray, as the literature does."
    )
    partitions: dict[Partition, Location] | Location | None = option(
        None, "The folder of the lists, or a file for each list. By default they are looked for under `root`."
    )
    standard_counts: bool = option(True, "Refuse gray partitions whose sizes are not the published ones.")

    def catalogue(self) -> Catalogue:
        root = self.root or default_root(self.kind)
        if root.is_file():
            raise UserError(f"{root} is a file. FERET is read from a folder: unpack it, and give that.")
        files = list_files(root) if root.exists() else []
        edition, images = self._images(root, files)
        faces = [Face(name, name[:5], file) for name, file in sorted(images.items())]
        beside = list_files(self.partitions) if isinstance(self.partitions, Path) else []
        lists = self.partitions if isinstance(self.partitions, dict) else _find_lists(beside or files, edition, root)
        left_out = {_key(name) for name in excluded((f.name for f in images.values()), self.exclude)}
        left_out |= excluded(images, self.exclude)
        kept = [face for face in faces if face.name not in left_out]
        catalogue = self.assemble("Color FERET" if edition == "color" else "FERET", kept, [], CREDIT)
        catalogue = replace(catalogue, left_out=tuple(left_out))
        partitions = _read_partitions(lists, catalogue)
        notes = tuple(self._count_notes(edition, partitions))
        training = _first_called("feret_training.srt", beside + files)
        eyes = catalogue.eyes
        if eyes is None:
            coordinates = _first_called("coords.3368", beside + files) if edition == "gray" else None
            eyes = eyes_from(coordinates, kept) if coordinates else partial(_ground_truth, files)
        return replace(catalogue, partitions=partitions, notes=notes, training_list=training, eyes=eyes)

    def _images(self, root: Path, files: list[File]) -> tuple[str, dict[str, File]]:
        full_size = [file for file in files if has_image_suffix(file.name) and not _SMALL_COPY.search(file.name)]
        for edition in _NAMES if self.edition == "auto" else [self.edition]:
            named = (file for file in full_size if _NAMES[edition].fullmatch(_key(file.name)))
            copies = grouped(named, lambda file: _key(file.name))
            if copies:
                return edition, {name: _one_copy(name, alike) for name, alike in copies.items()}
        which = "" if self.edition == "auto" else f"{self.edition} "
        raise UserError(f"there are no {which}FERET images in {root}. {_HOW_TO_OBTAIN}")

    def _count_notes(self, edition: str, partitions: dict[str, tuple[str, ...]]) -> list[str]:
        sizes = ", ".join(f"{name} {len(names)}" for name, names in partitions.items())
        if edition == "color":
            without = f" Excluded from them: {some(self.exclude)}." if self.exclude else ""
            return [
                f"Color FERET has its own partitions ({sizes}); its rates do not compare with gray FERET's.{without}"
            ]
        odd = [
            f"{name} has {len(names)} images, not {STANDARD_COUNTS[name]}"
            for name, names in partitions.items()
            if len(names) != STANDARD_COUNTS[name]
        ]
        if odd and self.standard_counts:
            raise UserError(
                f"these are not FERET's standard partitions: {'; '.join(odd)}. "
                "Use the published lists, or set 'standard_counts: false' to go on with these."
            )
        return [f"Not FERET's standard partitions: {'; '.join(odd)}."] if odd else []


def _read_partitions(lists: Mapping[Any, Path], catalogue: Catalogue) -> dict[str, tuple[str, ...]]:
    reader, problems = ListReader(catalogue), Problems()
    partitions = {}
    for name, path in lists.items():
        with problems.catch():
            partitions[name] = reader.read(path)
    problems.raise_any()
    return partitions


def is_feret_name(name: str) -> bool:
    return any(pattern.fullmatch(_key(name)) for pattern in _NAMES.values())


def _base(file: File) -> str:
    return file.name.rpartition("/")[2].lower()


def _first_called(name: str, files: list[File]) -> Path | None:
    return next((Path(file.place) for file in files if _base(file) == name), None)


def _key(name: str) -> str:
    return stem(name.rpartition("/")[2]).lower()


def _one_copy(name: str, copies: list[File]) -> File:
    """The discs repeat a few images as software samples, and users unpack files beside the originals."""
    if len(copies) > 1:
        copies = [file for file in copies if "data/images/" in file.name.lower()] or copies
        copies = [file for file in copies if not file.name.lower().endswith(".sfi")] or copies
        copies.sort(key=lambda file: file.name)
        if len({file.read().pixels.tobytes() for file in copies}) > 1:
            places = some(file.place for file in copies)
            raise UserError(f"there are different images called {name}: {places}. Point 'root' at one set.")
    return copies[0]


def _find_lists(files: list[File], edition: str, root: Path) -> dict[str, Path]:
    """The lists that share a folder. A lone gallery.names is a software sample on the first disc."""
    folders: defaultdict[str, dict[str, Path]] = defaultdict(dict)
    for file in files:
        if _base(file).endswith((".names", ".srt", ".txt")):
            folders[file.name.rpartition("/")[0]][_base(file)] = Path(file.place)
    candidates = [(names, folders[folder]) for names in _LISTS[edition] for folder in sorted(folders)]
    names, found = max(
        candidates, key=lambda pair: len(pair[1].keys() & pair[0].values()), default=(_LISTS[edition][0], {})
    )
    if missing := [file for file in names.values() if file not in found]:
        raise UserError(
            f"the partition lists {some(missing)} are not under {root}. Give a folder that holds all the discs, "
            "or set 'partitions' to the folder of NIST's or CSU's lists, or to a file for each list."
        )
    return {name: found[file] for name, file in names.items()}


def _ground_truth(files: list[File], faces: Sequence[Face]) -> list[Array | None]:
    truths = {_base(file)[:-4]: file for file in files if _base(file).endswith((".gnd", ".txt"))}
    eyes: list[Array | None] = []
    for face in faces:
        text = truths[face.name].content(1 << 16) if face.name in truths else b""
        found = labelled_eyes(text.decode("latin-1"))
        eyes.append(ordered(found) if found else None)
    return eyes
