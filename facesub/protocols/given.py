"""Protocols whose partitions are given: the user's lists, FERET's, and Cai's split files."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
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
from facesub.datasets.parts import part_called
from facesub.options import AnyCase, Count, Location, Many, option
from facesub.protocols.base import COPIES, PROBES, Copies, Design, Protocol, Split, common_count, no_images


@dataclass(frozen=True)
class Partition:
    training: Array
    gallery: Array
    probes: Mapping[str, Array]
    impostors: Array = field(default_factory=no_images)


class Given(Protocol):
    published: ClassVar[bool] = True
    """Copies of a photo in a published partition stay, so that rates remain comparable."""
    for_strangers: ClassVar[str] = "use the protocol 'lists', which takes 'impostors'"
    """What to do about probes whose subjects are not enrolled."""
    allow_overlap: bool = option(
        False, "Accept probes that occur in the training set or the gallery. The outputs then say so."
    )

    @abstractmethod
    def partitions(self, catalogue: Catalogue, seed: int) -> list[Partition]: ...

    def design(self, catalogue: Catalogue, copies: Copies, seed: int) -> Design:
        labels = catalogue.labels
        names = np.array([face.name for face in catalogue.faces])
        photos = np.arange(len(labels))
        for group in copies:
            photos[list(group)] = group[0]
        partitions = self.partitions(catalogue, seed)
        problems = Problems()
        notes: list[str] = []
        twins: set[str] = set()
        for part in partitions:
            _check_subjects(part, labels, names, self.for_strangers, problems)
            for leak in _leaks(part, photos):
                twins.update(names[leak.copies])
                if (text := self._overlap(leak, names)) and self.allow_overlap:
                    notes.append(f"Overlap: {text} Rates are optimistic.")
                elif text:
                    problems.add(
                        f"{text} That inflates rates. Remove them, or set 'allow_overlap: true' "
                        "to replicate a published protocol."
                    )
        problems.raise_any()
        overlaps = bool(notes)
        if twins and self.published:
            examples = some(sorted(twins, key=natural), 5)
            notes.append(
                f"The given partitions are kept as they are, although {count(len(twins), 'probe')} had a copy "
                f"({COPIES}) in the gallery or training set, which inflates rates: {examples}."
            )
        return Design(self, _splits(partitions, labels), notes, overlaps)

    def _overlap(self, leak: "_Leak", names: Array) -> str | None:
        probes, aside = leak.same, ""
        if len(leak.copies) and not self.published:
            probes, aside = np.union1d(leak.same, leak.copies), f" (or have a copy, {COPIES})"
        if not len(probes):
            return None
        which = f"{count(len(probes), 'probe')} of '{leak.probe_set}'"
        return f"{which} occur{aside} in the {leak.role}: {some(names[probes], 5)}."


@dataclass(frozen=True)
class _Leak:
    """The probes that are themselves in the gallery or training set, and those of which a copy is."""

    probe_set: str
    role: str
    same: Array
    copies: Array


def _leaks(part: Partition, photos: Array) -> Iterator[_Leak]:
    known = {"gallery": part.gallery}
    if not np.array_equal(part.training, part.gallery):
        known["training set"] = part.training
    for name, probes in [*part.probes.items(), ("impostors", part.impostors)]:
        for role, images in known.items():
            same, alike = np.isin(probes, images), np.isin(photos[probes], photos[images])
            yield _Leak(name, role, probes[same], probes[alike & ~same])


def _splits(partitions: list[Partition], labels: Array) -> list[Split]:
    """Splits with different galleries are still repeats of one design, and are averaged as such."""
    sizes = {common_count(labels[part.gallery]) for part in partitions}
    size = sizes.pop() if len(sizes) == 1 else None
    subjects = len(set(labels[np.concatenate([part.gallery for part in partitions])]))
    return [
        Split(number, subjects, size, part.training, part.gallery, part.probes, part.impostors)
        for number, part in enumerate(partitions)
    ]


def _check_subjects(part: Partition, labels: Array, names: Array, remedy: str, problems: Problems) -> None:
    enrolled = np.unique(labels[part.gallery])
    if len(enrolled) < 2:
        problems.add(f"the gallery has {count(len(enrolled), 'subject')}; recognition needs at least 2.")
    for name, probes in part.probes.items():
        if not len(probes):
            problems.add(f"the probe set '{name}' is empty.")
        if len(strangers := names[probes[~np.isin(labels[probes], enrolled)]]):
            problems.add(
                f"the subjects of {count(len(strangers), 'probe')} of '{name}' are not in the gallery: "
                f"{some(strangers)}. Enrol them, or {remedy}."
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
        found = _positions(catalogue.roles or self.lists(catalogue), catalogue)
        gallery = found["gallery",]
        training = found["training",] if ("training",) in found else self.training_from(gallery, seed)
        probes = {key[1]: images for key, images in found.items() if key[0] == "probes"}
        return [Partition(training, gallery, probes, found.get(("impostors",), no_images()))]


def _positions(roles: Roles, catalogue: Catalogue) -> dict[tuple[str, ...], Array]:
    """Images that the config leaves out are dropped."""
    position = {face.name: i for i, face in enumerate(catalogue.faces)}
    return {
        key: np.sort(np.array([position[name] for name in names if name in position], np.intp))
        for key, names in roles.items()
    }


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
    for_strangers = "list these images under 'impostors'"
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

    def needed(self, catalogue: Catalogue) -> Catalogue:
        return replace(catalogue, roles=self._read(catalogue))

    def _read(self, catalogue: Catalogue) -> Roles:
        """The names of the images, by part and the file's number."""
        paths = [path for entry in self.files for path in _split_files(entry)]
        if not 0 < len(paths) <= limits.SPLITS:
            raise UserError(f"expected 1 to {limits.SPLITS:,} split files in {some(self.files)}, found {len(paths)}.")
        counted = np.array(catalogue.numbering or [face.name for face in catalogue.faces], object)
        problems = Problems()
        roles: dict[tuple[str, ...], tuple[str, ...]] = {}
        for number, path in enumerate(paths):
            with problems.catch("protocol", "files"):
                arrays = read_arrays(path)
                for part in ("train", "test"):
                    roles[part, str(number)] = tuple(counted[_rows(path, part, arrays, len(counted))])
        problems.raise_any()
        return roles

    def partitions(self, catalogue: Catalogue, seed: int) -> list[Partition]:
        found = _positions(catalogue.roles or self._read(catalogue), catalogue)
        partitions = [
            Partition(training, training, {PROBES: found["test", number]})
            for (part, number), training in found.items()
            if part == "train"
        ]
        used = np.concatenate([np.concatenate([part.training, part.probes[PROBES]]) for part in partitions])
        if (subjects := len(set(catalogue.labels[used]))) < len(catalogue.subjects):
            raise UserError(
                f"the split files use {len(set(used)):,} of {len(catalogue.faces):,} images and only {subjects} of "
                f"{len(catalogue.subjects)} subjects, so they belong to another data set. For a subset, use 'lists'."
            )
        return partitions


def _split_files(entry: Path) -> list[Path]:
    if not entry.is_dir():
        return [entry]
    found = [p for p in entry.iterdir() if p.suffix.lower() in (".mat", ".npz") and not p.name.startswith(".")]
    return sorted(found, key=lambda path: natural(path.name))


def _rows(path: Path, part: str, arrays: dict[str, Array], images: int) -> Array:
    """Counted from 0."""
    names = [name for name in arrays if name.lower() == f"{part}idx"]
    names = names or [name for name in arrays if part_called(name) == part]
    if len(names) != 1 or arrays[names[0]].dtype.kind not in "iuf":
        raise UserError(f"{path} has no numbers called '{part}Idx'; it has: {some(arrays)}.")
    values = arrays[names[0]].ravel()
    if not np.isin(values, np.arange(1, images + 1)).all() or len(np.unique(values)) < values.size:
        remedy = " If it counts from 0, add 1 to both parts." if 0 in values else ""
        raise UserError(
            f"'{names[0]}' in {path} must hold distinct numbers from 1 to {images}, the data set's size.{remedy}"
        )
    return values.astype(np.intp) - 1
