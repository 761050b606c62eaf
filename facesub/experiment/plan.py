"""From a config to its images, splits and tasks, with every problem found on the way."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xxhash

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import Problems, UserError, count, some
from facesub.core.grouping import grouped
from facesub.datasets.base import Catalogue
from facesub.datasets.synthetic import credit_of, title_of
from facesub.experiment import feasibility
from facesub.experiment.backdrop import backdrop_note
from facesub.experiment.config.family import Variant
from facesub.experiment.config.model import Config
from facesub.experiment.probing import levels_of, probe_sets, with_spoiled_sets
from facesub.experiment.scheduling import compressed_images, make_tasks
from facesub.experiment.task import Context, Task
from facesub.preprocess.loading import Loaded, Loader
from facesub.preprocess.perturbations import Perturbation
from facesub.protocols.base import Design, Split
from facesub.recognisers.base import Extents, Setting
from facesub.recognisers.samples import Images
from facesub.results.records import Data


@dataclass(frozen=True, eq=False)
class Plan:
    """`config` has the protocol's defaults filled in.

    `task_bytes` is roughly the memory of the largest task. `levels` are the steps that spoil the probes.
    """

    config: Config
    catalogue: Catalogue
    data: Data
    context: Context
    tasks: list[Task]
    notes: list[str]
    overlap: bool
    task_bytes: int
    levels: list[Perturbation]


def make_plan(config: Config, allow_import: bool = False, illustrate: bool = False) -> Plan:
    problems = Problems()
    variants = feasibility.variants_of(config, allow_import, problems)
    with problems.catch("dataset"):
        catalogue = config.dataset.open()
        with problems.catch("protocol"):
            plan = _Planner(config, variants, config.protocol.needed(catalogue), problems).plan(illustrate)
    problems.raise_any()
    return plan


class _Planner:
    def __init__(self, config: Config, variants: list[Variant], catalogue: Catalogue, problems: Problems) -> None:
        self.config, self.variants, self.catalogue, self.problems = config, variants, catalogue, problems
        self.labels, self.notes = catalogue.labels, list(catalogue.notes)
        self.front_ends = [steps for variant in variants for steps, _, _ in variant.recipe.front_ends()]
        self.shapes: feasibility.Shapes = dict.fromkeys(self.front_ends, (1, 1 << 15, 1 << 15))
        self.blank = np.zeros(len(self.labels), bool)
        self.task_bytes = 0

    def plan(self, illustrate: bool) -> Plan:
        # Even if some images are faulty, the protocol and the methods can be checked.
        loaded = self._load()
        if loaded and loaded.copies:
            design = self.config.protocol.design(self.catalogue, loaded.copies, self.config.seed)
        else:
            design = self._design_if_distinct
        levels = levels_of(self.config, self.front_ends)
        splits = [with_spoiled_sets(split, levels) for split in design.splits]
        feasibility.check_volume(self.variants, splits)
        self.notes += design.notes
        if loaded:
            self.blank = loaded.blank
            self.notes += loaded.notes
            self._check_blanks(design.splits, loaded.faceless)
            if note := backdrop_note(loaded, self.labels, design.splits):
                self.notes.append(note)
        settings = self._feasible_settings(design.splits)
        for variant in self.variants:
            with self.problems.catch("method", variant.entry):
                if loaded:
                    feasibility.check_traits(variant.recipe, loaded.images, design.splits[0].leave_out)
        self.problems.raise_any()
        assert loaded is not None

        data = self._data(loaded)
        if self.config.fingerprint not in (None, data.fingerprint):
            self.notes.append(
                f"These are not the images that the config was run on: their fingerprint is {data.fingerprint}, "
                f"not {self.config.fingerprint}. Some image or label differs, so the rates may differ too."
            )
        config = self.config.model_copy(update={"protocol": design.protocol, "fingerprint": data.fingerprint})
        images = Images(loaded.images, self.labels, _first_of_identical(loaded))
        sets = probe_sets(self.catalogue, images, design.splits, levels)
        context = Context(
            images, compressed_images(images, splits), self.blank, self.variants, splits, sets, config.seed
        )
        tasks = make_tasks(context, settings, config.keep_scores, illustrate)
        return Plan(
            config,
            self.catalogue,
            data,
            context,
            tasks,
            self.notes,
            design.overlap,
            self.task_bytes,
            list(levels.values()),
        )

    @cached_property
    def _design_if_distinct(self) -> Design:
        """The design if no image is a copy of another, which is known before they are read."""
        return self.config.protocol.design(self.catalogue, [], self.config.seed)

    def _load(self) -> Loaded | None:
        with self.problems.catch("dataset"):
            loader = Loader(self.catalogue, self.front_ends)
            if loader.usual.keys() == self.shapes.keys():
                self.shapes = loader.usual
                if not self._fits_in_memory(loader.bytes):
                    return None
            return loader.load()
        return None

    def _fits_in_memory(self, held: int) -> bool:
        """Checked before the images are read, which may take minutes."""
        try:
            splits = self._design_if_distinct.splits
        except UserError:
            return True
        training = self.labels[max(splits, key=lambda split: len(split.training)).training]
        known = len(self.problems.found)
        for variant in self.variants:
            with self.problems.catch("method", variant.entry):
                need = variant.recipe.memory(feasibility.extents(self.shapes, training), len(self.labels))
                self.task_bytes = max(self.task_bytes, need)
                limits.require_memory(
                    held + need,
                    f"fitting '{variant.recipe.name}' on {len(training):,} images",
                    "Shrink the images with 'resize', or use fewer images or dimensions.",
                )
        return len(self.problems.found) == known

    def _check_blanks(self, splits: list[Split], faceless: Array) -> None:
        blank = self.blank
        if not blank.any():
            return
        if names := self._names(blank & ~faceless):
            self.notes.append(
                f"Found {count(len(names), 'blank image')}: {some(names)}. As a probe it counts as a miss; "
                "it is neither trained on nor matched."
            )
        for split in splits:
            if len(set(self.labels[split.gallery[~blank[split.gallery]]])) < 2 or blank[split.training].all():
                raise UserError(f"too many images show no face for recognition: {some(self._names(blank))}.")

    def _names(self, marked: Array) -> list[str]:
        return [self.catalogue.faces[i].name for i in np.flatnonzero(marked)]

    def _feasible_settings(self, splits: list[Split]) -> dict[tuple[int, int], list[Setting]]:
        """The settings to run, by split and variant. A setting runs on all the repeats of a design or on none."""
        designs = grouped(range(len(splits)), lambda i: (splits[i].subjects, splits[i].gallery_per_subject)).values()
        trainings = [self._distinct_trainings([splits[i] for i in repeats]) for repeats in designs]
        feasible: dict[tuple[int, int], list[Setting]] = {}
        for r, variant in enumerate(self.variants):
            recipe = variant.recipe
            refused: defaultdict[str, list[int | str]] = defaultdict(list)
            for repeats, extents in zip(designs, trainings, strict=True):
                allowed = []
                for setting in recipe.settings:
                    reasons = (recipe.obstacle(setting, own) for own in extents)
                    if reason := next(filter(None, reasons), None):
                        refused[reason].append(setting.dimensions)
                    else:
                        allowed.append(setting)
                feasible |= {(i, r): allowed for i in repeats}
            for reason, dimensions in refused.items():
                asked = (
                    f" at {some(dict.fromkeys(dimensions), 12)} dimensions" if isinstance(dimensions[0], int) else ""
                )
                if any(feasible[i, r] for i in range(len(splits))):
                    self.notes.append(f"Skipped '{recipe.name}'{asked}: {reason}")
                else:
                    self.problems.add(f"'{recipe.name}' cannot run{asked}: {reason}", "method", variant.entry)
        return feasible

    def _distinct_trainings(self, splits: list[Split]) -> list[Extents]:
        found = {}
        for split in splits:
            training = split.training[~self.blank[split.training]]
            if split.leave_out:
                training = training[training != next(iter(split.probes.values()))[0]]
            labels = self.labels[training]
            found[len(labels), len(np.unique(labels))] = feasibility.extents(self.shapes, labels)
        return list(found.values())

    def _data(self, loaded: Loaded) -> Data:
        catalogue, synthetic = self.catalogue, bool(loaded.synthetic.any())
        title, credit = title_of(catalogue, loaded.synthetic), credit_of(catalogue, loaded.synthetic)
        fingerprint = xxhash.xxh3_128_hexdigest(
            "".join(loaded.identities).encode() + self.labels.astype("<i8").tobytes()
        )
        names = [face.name for face in catalogue.faces]
        known = dict.fromkeys(key for face in catalogue.faces for key in face.attributes)
        attributes = {key: [face.attributes.get(key, "") for face in catalogue.faces] for key in known}
        identities = list(loaded.identities)
        return Data(
            title, credit, fingerprint, synthetic, names, identities, catalogue.subjects, self.labels, attributes
        )


def _first_of_identical(loaded: Loaded) -> Array:
    """For each image, the first with the same pixels and eyes."""
    firsts: dict[tuple[str, bytes], int] = {}
    eyes = [b"" if found is None else found.tobytes() for found in loaded.eyes]
    return np.array([firsts.setdefault(key, i) for i, key in enumerate(zip(loaded.identities, eyes, strict=True))])
