"""The keys under which the cache keeps tasks. Each covers everything that can change its content."""

from dataclasses import replace

from facesub.core import cache, parallel
from facesub.experiment.task import Context, Task
from facesub.methods.provenance import outside_digest
from facesub.preprocess.base import Steps
from facesub.protocols.base import Split
from facesub.recognisers.base import Recipe
from facesub.recognisers.samples import Images


class Keys:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._pixels = _digests(context.images)
        spoiled = {found.spoiled for found in context.probe_sets.values() if found.spoiled}
        self._spoiled = {images: _digests(images) for images in spoiled}
        self._shared = cache.key(context.seed, cache.digest(context.images.labels), cache.digest(context.blank))
        self._splits = [_split_digest(split) for split in context.splits]
        self._code: dict[str, str | None] = {}
        self._inputs = [self._inputs_of(variant.recipe) for variant in context.variants]
        self._options = [repr([_in_full(v.recipe), v.recipe.name, v.axes]) for v in context.variants]
        self._probes = [self._probes_of(variant.recipe) for variant in context.variants]

    def _inputs_of(self, recipe: Recipe) -> str | None:
        """The recipe's methods, their code and the pixels that they get. None if some code is unknown."""
        found = []
        for steps, method, _ in recipe.front_ends():
            options = repr(method.spelled_out())
            if options not in self._code:
                self._code[options] = outside_digest(method)
            if self._code[options] is None:
                return None
            found.append([self._pixels[steps], options, self._code[options]])
        return cache.key(found)

    def _probes_of(self, recipe: Recipe) -> str:
        spoiled = [self._spoiled[found.spoiled] for found in self._context.probe_sets.values() if found.spoiled]
        pixels = [digests[steps] for digests in spoiled for steps, _, _ in recipe.front_ends()]
        return cache.key(pixels, [[name, found.axes] for name, found in self._context.probe_sets.items()])

    def remembering(self, task: Task) -> Task:
        """The task with a memory for its fits, whatever metrics, classifiers and probes they then serve."""
        position, settings = next(iter(task.settings.items()))
        if self._inputs[position] is None:
            return task
        dimensions = self._context.variants[position].recipe.nested or settings[0].dimensions
        training = cache.digest(self._context.splits[task.split].training)
        key = cache.key(self._shared, self._inputs[position], training, task.folds, dimensions)
        return replace(task, memory=f"fits/{key}")

    def of_result(self, task: Task) -> str | None:
        if task.memory is None:
            return None
        cells = [[self._options[v], self._probes[v], own, v in task.illustrated] for v, own in task.settings.items()]
        return f"fits/{cache.key(task.memory, self._splits[task.split], cells, task.keep_scores)}"


def _in_full(recipe: Recipe) -> list[object]:
    """A recipe's own entry need not show the dimensions and metrics that its members took from the run."""
    return [recipe.spelled_out(), *map(_in_full, recipe.members)]


def _digests(images: Images) -> dict[Steps, str]:
    rows = cache.digest(images.rows)
    found = parallel.each(cache.digest, list(images.pixels.values()))
    return {steps: digest + rows for steps, digest in zip(images.pixels, found, strict=True)}


def _split_digest(split: Split) -> str:
    design = (split.number, split.subjects, split.gallery_per_subject, split.leave_out)
    return cache.key(design, list(map(cache.digest, split.lists)))
