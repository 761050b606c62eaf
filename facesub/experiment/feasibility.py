"""What each method can do on each design, said in numbers before any fitting starts."""

from collections.abc import Mapping, Sequence

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.errors import Problems, UserError, count, some
from facesub.core.grouping import grouped
from facesub.experiment.config.model import Config
from facesub.methods.base import Extent, Method
from facesub.methods.fusion import Fusion
from facesub.preprocess.base import Steps
from facesub.protocols.base import Split
from facesub.recognisers.pipeline import ALL, CHOSEN, Size, metrics_of, sizes_of
from facesub.recognisers.system import pipelines
from facesub.recognisers.workspace import extent_of
from facesub.scorers.metrics import METRICS

Shapes = Mapping[Steps, tuple[int, ...]]
"""(views, *shape) of an image after each list of steps."""


def check_methods(config: Config, allow_import: bool, problems: Problems) -> None:
    """The problems that need no data."""
    methods = config.methods
    for i, method in enumerate(methods):
        if not allow_import and (classes := list(dict.fromkeys(method.imports()))):
            problems.add(
                f"using {some(classes)} runs that code on this machine. If you trust the config, "
                "add --allow-import (in Python, allow_import=True).",
                "method",
                i,
            )
        for member in method.parts() if isinstance(method, Fusion) else ():
            if len(sizes_of(member)) * len(metrics_of(member)) > 1:
                problems.add(
                    f"the member '{member.name}' needs one number of dimensions and one metric of its own.", "method", i
                )
    for name, alike in grouped(range(len(methods)), lambda i: methods[i].name.casefold()).items():
        cells = [(size, metric) for i in alike for size in sizes_of(methods[i]) for metric in metrics_of(methods[i])]
        rest = [methods[i].spelled_out() | {"dimensions": None, "metric": None} for i in alike]
        if len(set(cells)) < len(cells) or any(options != rest[0] for options in rest):
            problems.add(f"{len(alike)} methods are called '{name}'. Give each its own 'label'.", "method", alike[1])
    if (total := cell_count(methods)) > limits.CELLS:
        problems.add(
            f"methods × dimensions × metrics make {total:,} cells; the limit is {limits.CELLS:,}. Split the sweep.",
            "dimensions",
        )


def cell_count(methods: Sequence[Method]) -> int:
    return sum(len(sizes_of(method)) * len(metrics_of(method)) for method in methods)


def check_volume(methods: Sequence[Method], splits: Sequence[Split]) -> None:
    cells = cell_count(methods)
    rows = cells * sum(len(split.probes) for split in splits)
    decisions = cells * sum(len(split.queries(name)) for split in splits for name in split.probes)
    for found, limit, what in ((rows, limits.OUTCOMES, "rows of rates"), (decisions, limits.DECISIONS, "decisions")):
        if found > limit:
            raise UserError(
                f"{count(cells, 'cell')} on {count(len(splits), 'split')} make {found:,} {what}; "
                f"the limit is {limit:,}. Use fewer repeats, or split the sweep."
            )


def check_signs(method: Method, before: Steps, images: Mapping[Steps, Array]) -> None:
    for single, steps in pipelines(method, before):
        core = (single.parts() or (single,))[0]
        needy = [metric for metric in metrics_of(single) if metric in METRICS and METRICS[metric].non_negative]
        if needy and not core.keeps_sign:
            raise UserError(
                f"'{needy[0]}' needs non-negative features, and {core.title} gives signed ones. "
                "Use it with pixels or nmf."
            )
        if (needy or core.needs_non_negative) and (least := images[steps].min()) < 0:
            culprit = next((step.kind for step in reversed(steps) if step.gives_negatives), None)
            remedy = f"after '{culprit}'" if culprit else "in the data set"
            raise UserError(
                f"{core.title if core.needs_non_negative else repr(needy[0])} needs non-negative images, but values "
                f"{remedy} go down to {least:.3g}. Drop that step, or end with 'equalize', which gives 0 to 1."
            )


def obstacle(method: Method, before: Steps, size: Size, shapes: Shapes, labels: Array) -> str | None:
    """Why the method cannot give that size from training images with these labels, if it cannot."""
    if isinstance(method, Fusion):
        found = (obstacle(m, before + method.preprocess, sizes_of(m)[0], shapes, labels) for m in method.of)
        return next(filter(None, found), None)
    if method.tune and len(set(labels.tolist())) == len(labels):
        return "'tune' holds out training images, which needs a subject with at least 2, and each has 1."
    reasons = []
    for single, steps in pipelines(method, before):
        sizes = sizes_of(single) if size == CHOSEN else (size,)
        reasons += [size_obstacle(single, wanted, extent_of(shapes[steps], labels)) for wanted in sizes]
    return reasons[0] if all(reasons) else None


def size_obstacle(method: Method, size: Size, extent: Extent) -> str | None:
    if method.needs_labels and extent.images == extent.subjects:
        return (
            f"{method.title} learns from pairs of images of one subject, but {extent.images} training images of "
            f"{extent.subjects} subjects leave one image per subject. "
            "Train on at least 2 each, or add the 'mirror' step."
        )
    try:
        limit = method.limit(extent)
    except UserError as error:
        return str(error)
    return None if limit.most >= (size if isinstance(size, int) else 1) else f"{limit.reason}."


def fit_memory(method: Method, before: Steps, shapes: Shapes, labels: Array, images: int) -> int:
    """Roughly the bytes of the method's largest fit, and of the features of so many images."""
    needs = [0]
    for single, steps in pipelines(method, before):
        extent = extent_of(shapes[steps], labels)
        if size_obstacle(single, ALL, extent) is None:
            most = single.limit(extent).most
            dimensions = min(most, max(size if isinstance(size, int) else most for size in sizes_of(single)))
            needs.append(single.memory(extent, dimensions) + 16 * images * dimensions)
    return sum(needs) if isinstance(method, Fusion) else max(needs)
