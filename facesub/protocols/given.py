"""Protocols whose partitions are given: the user's lists, FERET's, and Cai's split files."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field, WithJsonSchema

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import Problems, UserError, count, some
from facesub.datasets.array_files import read_arrays
from facesub.datasets.base import Catalogue, Roles
from facesub.datasets.lists import ListReader
from facesub.datasets.names import natural
from facesub.options import AnyCase, Count, Location, Many, option
from facesub.protocols.base import PROBES, Copies, Design, Protocol, Split, common_count, no_images


@dataclass(frozen=True)
class Partition:
    training: Array
    gallery: Array
    probes: Mapping[str, Array]
    impostors: Array = field(default_factory=no_images)


class Given(Protocol):
    published: ClassVar[bool] = True
    """Identical images in a published partition stay, so that rates remain comparable."""
    allow_overlap: bool = option(
        False, "Accept probes that occur in the training set or the gallery. The outputs then say so."
    )

    @abstractmethod
    def partitions(self, catalogue: Catalogue, seed: int) -> list[Partition]: ...

    def design(self, catalogue: Catalogue, copies: Copies, seed: int) -> Design:
        labels = catalogue.labels
        names = np.array([face.name for face in catalogue.faces])
        pictures = np.arange(len(labels))
        for group in copies:
            pictures[list(group)] = group[0]
        problems = Problems()
        splits, notes, twins = [], [], set()
        partitions = self.partitions(catalogue, seed)
        # Splits with different galleries are still repeats of one design, and are averaged as such.
        sizes = {common_count(labels[partition.gallery]) for partition in partitions}
        size = sizes.pop() if len(sizes) == 1 else None
        subjects = len(set(labels[np.concatenate([partition.gallery for partition in partitions])]))
        for number, part in enumerate(partitions):
            _check_subjects(part, labels, names, problems)
            for name, probes in {**part.probes, "impostors": part.impostors}.items():
                for role, known in (("gallery", part.gallery), ("training set", part.training)):
                    same, alike = np.isin(probes, known), np.isin(pictures[probes], pictures[known])
                    twins |= set(names[probes[alike & ~same]])
                    overlap = names[probes[same if self.published else alike]]
                    aside = " (or are identical to images)" if (alike & ~same).any() and not self.published else ""
                    text = f"{count(len(overlap), 'probe')} of '{name}' occur{aside} in the {role}: {some(overlap, 5)}."
                    if len(overlap) and self.allow_overlap:
                        notes.append(f"Overlap: {text} Rates are optimistic.")
                    elif len(overlap):
                        problems.add(
                            f"{text} That inflates rates. Remove them, or set 'allow_overlap: true' "
                            "to replicate a published protocol."
                        )
            splits.append(Split(number, subjects, size, part.training, part.gallery, part.probes, part.impostors))
        problems.raise_any()
        overlaps = bool(notes)
        if twins and self.published:
            notes.append(
                f"The published partitions are kept as they are, although {count(len(twins), 'probe')} "
                f"had an identical image in the gallery or training set: {some(sorted(twins, key=natural), 5)}."
            )
        return Design(self, splits, notes, overlaps)


def _check_subjects(part: Partition, labels: Array, names: Array, problems: Problems) -> None:
    enrolled = np.unique(labels[part.gallery])
    if len(enrolled) < 2:
        problems.add(f"the gallery has {count(len(enrolled), 'subject')}; recognition needs at least 2.")
    for name, probes in part.probes.items():
        if not len(probes):
            problems.add(f"the probe set '{name}' is empty.")
        if len(strangers := names[probes[~np.isin(labels[probes], enrolled)]]):
            problems.add(
                f"the subjects of {count(len(strangers), 'probe')} of '{name}' are not in the gallery: "
                f"{some(strangers)}. Enrol them, or list these images under 'impostors'."
            )
    if len(known := names[part.impostors[np.isin(labels[part.impostors], enrolled)]]):
        problems.add(f"the subjects of the impostors {some(known)} are in the gallery. List them as probes.")


class Named(Given):
    """Partitions by image name, so that only the listed images need to be read."""

    @abstractmethod
    def lists(self, catalogue: Catalogue) -> Roles:
        """The names of the images in each role."""

    def needed(self, catalogue: Catalogue) -> Catalogue:
        roles = self.lists(catalogue)
        listed = {name for names in roles.values() for name in names}
        return replace(catalogue.keeping(lambda face: face.name in listed), roles=roles)

    def training_from(self, gallery: Array, seed: int) -> Array:
        return gallery

    def partitions(self, catalogue: Catalogue, seed: int) -> list[Partition]:
        position = {face.name: i for i, face in enumerate(catalogue.faces)}
        found = {
            key: np.sort(np.array([position[name] for name in names if name in position], np.intp))
            for key, names in (catalogue.roles or self.lists(catalogue)).items()
        }
        gallery = found["gallery",]
        training = found["training",] if ("training",) in found else self.training_from(gallery, seed)
        probes = {key[1]: images for key, images in found.items() if key[0] == "probes"}
        return [Partition(training, gallery, probes, found.get(("impostors",), no_images()))]


def _read_all(files: Mapping[tuple[str, ...], Path | None], catalogue: Catalogue) -> Roles:
    problems = Problems()
    lists, reader = {}, ListReader(catalogue)
    for key, path in files.items():
        if path is not None:
            with problems.catch("protocol", *dict.fromkeys(key)):
                lists[key] = reader.read(path)
    problems.raise_any()
    return lists


def _named_sets(given: Any) -> Any:
    return {PROBES: given} if isinstance(given, str | Path) else given


class Lists(Named):
    """Your own lists of image names: a name a line, or CSU's `.srt` with a subject a line."""

    kind = "lists"
    travelling = ("gallery", "probes", "training", "impostors")
    published = False
    gallery: Location = option(..., "The list of gallery images.")
    probes: Annotated[
        dict[str, Location],
        Field(min_length=1),
        BeforeValidator(_named_sets),
        WithJsonSchema({"type": ["string", "object"], "additionalProperties": {"type": "string"}}),
    ] = option(..., "A list of probes, or `{name: file}` for several probe sets.")
    training: Location | None = option(None, "The list of training images. By default the gallery.")
    impostors: Location | None = option(None, "A list of probes whose subjects are not enrolled.")

    def lists(self, catalogue: Catalogue) -> Roles:
        files: dict[tuple[str, ...], Path | None] = {("probes", name): path for name, path in self.probes.items()}
        files |= {("gallery",): self.gallery, ("training",): self.training, ("impostors",): self.impostors}
        return _read_all(files, catalogue)


class FeretProtocol(Named):
    """FERET's standard gallery and probe sets. The default for the `feret` data set."""

    kind = "feret"
    travelling = ("training",)
    training: Count | Literal["csu"] | Location = option(
        500,
        "A number of random gallery images, a list file, or `csu` for `feret_training.srt` found with the data.",
        union_mode="left_to_right",
    )
    probes: Many[Annotated[str, AnyCase]] | None = option(None, "The probe sets to use. By default all.", min_length=1)

    def lists(self, catalogue: Catalogue) -> Roles:
        sets = [name for name in catalogue.partitions if name != "gallery"]
        if "gallery" not in catalogue.partitions or not sets:
            raise UserError("the feret protocol needs the feret data set, with a gallery and a probe set.")
        if unknown := [name for name in self.probes or () if name not in sets]:
            raise UserError(f"there is no probe set {some(unknown)}. Choose from: {some(sets)}.")
        file = self.training if isinstance(self.training, Path) else None
        if self.training == "csu" and (file := catalogue.training_list) is None:
            raise UserError(
                "CSU's feret_training.srt is not with the data. Copy it there from CSU's imagelists folder, "
                "or add --set protocol.training=PATH."
            )
        lists = dict(_read_all({("training",): file}, catalogue))
        lists["gallery",] = catalogue.partitions["gallery"]
        return lists | {("probes", name): catalogue.partitions[name] for name in self.probes or sets}

    def training_from(self, gallery: Array, seed: int) -> Array:
        assert isinstance(self.training, int)
        if self.training > len(gallery):
            raise UserError(f"{self.training} training images were asked of a gallery of {len(gallery)}.")
        return np.sort(np.random.default_rng([seed, 0]).permutation(gallery)[: self.training])


class SplitFiles(Given):
    """Cai's split files: `.mat` or `.npz` with `trainIdx` and `testIdx`, counted from 1."""

    kind = "splits"
    travelling = ("files",)
    files: Many[Location] = option(..., "The files, or the folder that holds them.", min_length=1)

    def partitions(self, catalogue: Catalogue, seed: int) -> list[Partition]:
        paths = [path for entry in self.files for path in _split_files(entry)]
        if not 0 < len(paths) <= limits.SPLITS:
            raise UserError(f"expected 1 to {limits.SPLITS:,} split files in {some(self.files)}, found {len(paths)}.")
        problems = Problems()
        partitions = []
        for path in paths:
            with problems.catch("protocol", "files"):
                arrays = {name.lower(): value for name, value in read_arrays(path).items()}
                training, probes = (_positions(path, name, arrays, catalogue) for name in ("trainIdx", "testIdx"))
                partitions.append(Partition(training, training, {PROBES: probes}))
        problems.raise_any()
        used = np.concatenate([np.concatenate([part.training, part.probes[PROBES]]) for part in partitions])
        if (found := len(set(catalogue.labels[used]))) < len(catalogue.subjects):
            raise UserError(
                f"the split files use {len(set(used)):,} of {len(catalogue.faces):,} images and only {found} of "
                f"{len(catalogue.subjects)} subjects, so they belong to another data set. For a subset, use 'lists'."
            )
        return partitions


def _split_files(entry: Path) -> list[Path]:
    if not entry.is_dir():
        return [entry]
    found = [p for p in entry.iterdir() if p.suffix.lower() in (".mat", ".npz") and not p.name.startswith(".")]
    return sorted(found, key=lambda path: natural(path.name))


def _positions(path: Path, name: str, arrays: dict[str, Array], catalogue: Catalogue) -> Array:
    values = arrays.get(name.lower())
    if values is None or values.dtype.kind not in "iuf":
        raise UserError(f"{path} has no numbers called '{name}'; it has: {some(arrays)}.")
    images = len(catalogue.faces)
    if not np.isin(values, np.arange(1, images + 1)).all() or len(np.unique(values)) < values.size:
        raise UserError(f"'{name}' in {path} must hold distinct numbers from 1 to {images}, the data set's size.")
    return np.sort(values.ravel().astype(np.intp) - 1)
