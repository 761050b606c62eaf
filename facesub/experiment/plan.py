"""From a config to its images, splits and tasks, with every problem found on the way."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xxhash

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import Problems, UserError, count, some
from facesub.core.grouping import grouped
from facesub.datasets.base import Catalogue
from facesub.datasets.synthetic import CREDIT as SYNTHETIC_CREDIT
from facesub.experiment import feasibility
from facesub.experiment.config.model import Config
from facesub.experiment.task import Context, Task
from facesub.preprocess.base import Steps
from facesub.preprocess.loading import Loaded, Loader
from facesub.protocols.base import Design, Split
from facesub.recognisers.pipeline import Size, fit_groups, metrics_of, sizes_of
from facesub.recognisers.system import pipelines
from facesub.recognisers.workspace import Workspace
from facesub.results.records import Data

_ALL_SCORES_BYTES = 32e6
_FIRST_SCORES_BYTES = 100e6


@dataclass(frozen=True, eq=False)
class Plan:
    """`config` has every default filled in. `skipped_steps` were already applied to the files.

    `task_bytes` is roughly the memory of the largest task. `images_key` changes whenever the images may have.
    """

    config: Config
    catalogue: Catalogue
    data: Data
    context: Context
    tasks: list[Task]
    notes: list[str]
    overlap: bool
    skipped_steps: Steps
    task_bytes: int
    images_key: str


def make_plan(config: Config, allow_import: bool = False, illustrate: bool = False) -> Plan:
    problems = Problems()
    feasibility.check_methods(config, allow_import, problems)
    untrusted = not allow_import and any(any(method.imports()) for method in config.methods)
    if untrusted or feasibility.cell_count(config.methods) > limits.CELLS:
        problems.raise_any()
    with problems.catch("dataset"):
        catalogue = config.dataset.open()
        with problems.catch("protocol"):
            planner = _Planner(config, config.protocol.needed(catalogue), problems)
            plan = planner.plan(illustrate)
    problems.raise_any()
    return plan


class _Planner:
    def __init__(self, config: Config, catalogue: Catalogue, problems: Problems) -> None:
        self.config, self.catalogue, self.problems = config, catalogue, problems
        self.methods, self.labels = config.methods, catalogue.labels
        self.skipped_steps: Steps = ()
        self.before = config.preprocess
        self.notes = list(catalogue.notes)
        self.front_ends = [steps for method in self.methods for _, steps in pipelines(method, self.before)]
        self.shapes: feasibility.Shapes = dict.fromkeys(self.front_ends, (1, 1 << 15, 1 << 15))
        self.task_bytes = 0

    def plan(self, illustrate: bool) -> Plan:
        loaded = self._load()
        # Even if some images are faulty, the protocol and the methods can be checked.
        blank = loaded.blank if loaded else np.zeros(len(self.labels), bool)
        if loaded and loaded.copies:
            design = self.config.protocol.design(self.catalogue, loaded.copies, self.config.seed)
        else:
            design = self._design_if_distinct
        feasibility.check_volume(self.methods, design.splits)
        self.notes += (loaded.notes if loaded else []) + design.notes
        self._check_blanks(design, blank)
        sizes = self._feasible_sizes(design.splits, blank)
        for i, method in enumerate(self.methods):
            with self.problems.catch("method", i):
                if loaded:
                    feasibility.check_signs(method, self.before, loaded.images)
        self.problems.raise_any()
        assert loaded is not None
        named = tuple(method.model_copy(update={"label": method.name}) for method in self.config.method)
        config = self.config.model_copy(update={"protocol": design.protocol, "method": named})
        workspace = Workspace.of(loaded, self.labels)
        context = Context(workspace, self.methods, self.before, design.splits, config.seed)
        tasks = self._tasks(design.splits, sizes, illustrate)
        return Plan(
            config,
            self.catalogue,
            self._data(loaded),
            context,
            tasks,
            self.notes,
            design.overlap,
            self.skipped_steps,
            self.task_bytes,
            loaded.key,
        )

    @cached_property
    def _design_if_distinct(self) -> Design:
        """The design if no two images are identical, which is known before they are read."""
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
        for i, method in enumerate(self.methods):
            with self.problems.catch("method", i):
                need = feasibility.fit_memory(method, self.before, self.shapes, training, len(self.labels))
                self.task_bytes = max(self.task_bytes, need)
                limits.require_memory(
                    held + need,
                    f"fitting '{method.name}' on {len(training):,} images",
                    "Shrink the images with 'resize', or use fewer images or dimensions.",
                )
        return len(self.problems.found) == known

    def _check_blanks(self, design: Design, blank: Array) -> None:
        if not blank.any():
            return
        names = some(self.catalogue.faces[i].name for i in np.flatnonzero(blank))
        self.notes.append(
            f"Found {count(int(blank.sum()), 'blank image')}: {names}. As a probe it counts as a miss; "
            "it is neither trained on nor matched."
        )
        for split in design.splits:
            if len(set(self.labels[split.gallery[~blank[split.gallery]]])) < 2 or blank[split.training].all():
                raise UserError(f"too many images are blank for recognition: {names}.")

    def _feasible_sizes(self, splits: list[Split], blank: Array) -> dict[tuple[int, int], list[Size]]:
        """The sizes to run, by split and method. A size runs on all the repeats of a design or on none."""
        designs = grouped(range(len(splits)), lambda i: (splits[i].subjects, splits[i].gallery_per_subject))
        feasible: dict[tuple[int, int], list[Size]] = {}
        for m, method in enumerate(self.methods):
            refused: defaultdict[str, list[Size]] = defaultdict(list)
            for repeats in designs.values():
                trainings = (self._training_labels(splits[i], blank) for i in repeats)
                kinds = list({(len(labels), len(np.unique(labels))): labels for labels in trainings}.values())
                allowed = []
                for size in sizes_of(method):
                    reasons = (feasibility.obstacle(method, self.before, size, self.shapes, labels) for labels in kinds)
                    if reason := next(filter(None, reasons), None):
                        refused[reason].append(size)
                    else:
                        allowed.append(size)
                feasible |= {(i, m): allowed for i in repeats}
            possible = any(feasible[i, m] for i in range(len(splits)))
            for reason, sizes in refused.items():
                asked = f" at {some(dict.fromkeys(sizes), 12)} dimensions" if isinstance(sizes[0], int) else ""
                if possible:
                    self.notes.append(f"Skipped '{method.name}'{asked}: {reason}")
                else:
                    self.problems.add(f"'{method.name}' cannot run{asked}: {reason}", "method", m)
        return feasible

    def _training_labels(self, split: Split, blank: Array) -> Array:
        training = split.training[~blank[split.training]]
        if split.leave_out:
            training = training[training != next(iter(split.probes.values()))[0]]
        return np.asarray(self.labels[training])

    def _splits_with_scores(self, splits: list[Split], sizes: dict[tuple[int, int], list[Size]]) -> set[int]:
        volumes = np.zeros(len(splits))
        for (i, m), allowed in sizes.items():
            queries = sum(len(splits[i].queries(name)) for name in splits[i].probes)
            volumes[i] += 4 * len(allowed) * len(metrics_of(self.methods[m])) * queries * len(splits[i].gallery)
        if self.config.keep_scores == "all" or (
            self.config.keep_scores == "auto" and volumes.sum() <= _ALL_SCORES_BYTES
        ):
            limits.require_memory(
                2 * volumes.sum(), "Keeping all the scores", "Use 'keep_scores: auto', or fewer cells."
            )
            return set(range(len(splits)))
        firsts = [i for i, split in enumerate(splits) if split.number == 0]
        return (
            set(firsts) if self.config.keep_scores == "auto" and volumes[firsts].sum() <= _FIRST_SCORES_BYTES else set()
        )

    def _tasks(self, splits: list[Split], sizes: dict[tuple[int, int], list[Size]], illustrate: bool) -> list[Task]:
        """Split by split, so that the methods of one split share its PCA while it is at hand."""
        keep = self._splits_with_scores(splits, sizes)
        tasks = [
            Task(i, m, tuple(served), left_out, i in keep)
            for i, split in enumerate(splits)
            for left_out in (next(iter(split.probes.values())).tolist() if split.leave_out else [None])
            for m, method in enumerate(self.methods)
            if sizes[i, m]
            for _, served in reversed(fit_groups(method, sizes[i, m]))
        ]
        for own in grouped(range(len(tasks)), lambda t: self.methods[tasks[t].method].name).values():
            shown = max(own, key=lambda t: len(splits[tasks[t].split].training) * (splits[tasks[t].split].number == 0))
            tasks[shown] = replace(tasks[shown], illustrate=illustrate)
        return tasks

    def _data(self, loaded: Loaded) -> Data:
        catalogue, synthetic = self.catalogue, bool(loaded.synthetic.any())
        title, credit = catalogue.title, catalogue.credit
        if synthetic and "synthetic" not in title:
            title = f"{'synthetic' if loaded.synthetic.all() else 'partly synthetic'} {title}"
        fingerprint = xxhash.xxh3_128_hexdigest(
            "".join(loaded.identities).encode() + self.labels.astype("<i8").tobytes()
        )
        names = [face.name for face in catalogue.faces]
        credit = SYNTHETIC_CREDIT if loaded.synthetic.all() else credit
        known = dict.fromkeys(key for face in catalogue.faces for key in face.attributes)
        attributes = {key: [face.attributes.get(key, "") for face in catalogue.faces] for key in known}
        identities = list(loaded.identities)
        return Data(
            title, credit, fingerprint, synthetic, names, identities, catalogue.subjects, self.labels, attributes
        )
