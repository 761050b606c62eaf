"""Fits a model from a config, exactly as the experiment fits its first split."""

from contextlib import suppress

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import Problem, Problems, UserError, count
from facesub.core.progress import say
from facesub.experiment.config.model import Config
from facesub.experiment.feasibility import cell_count, variants_of
from facesub.experiment.plan import make_plan
from facesub.methods.custom import Custom
from facesub.protocols.generated import Everything
from facesub.recognisers.base import Fitted
from facesub.recognisers.model import Model
from facesub.recognisers.samples import Samples, Seed

_FOLDS = 10


def fit_model(config: Config, everything: bool, false_accepts: float) -> Model:
    """Enrol the gallery of the first split of the largest design, or with `everything` all the images."""
    variants = variants_of(config, allow_import=True, problems=Problems())
    if any(isinstance(method, Custom) for _, method, _ in variants[0].recipe.front_ends()):
        raise UserError(Problem("an outside class cannot go into a model file, which holds no code.", ("method",)))
    if (cells := cell_count(variants)) > 1:
        text = f"a model needs one method, one number of dimensions and one metric, and these make {cells} cells."
        remedy = "Pick one, for instance with --set method=lda --set dimensions=all --set metric=cosine."
        raise UserError(Problem(f"{text} {remedy}", ("method",)))
    protocol = Everything() if everything else config.protocol
    plan = make_plan(config.model_copy(update={"protocol": protocol, "perturb": ()}))
    recipe = plan.context.variants[0].recipe
    split = max((s for s in plan.context.splits if s.number == 0), key=lambda s: len(s.gallery))
    training, gallery, seed = plan.context.fold(plan.context.images, split)
    for note in plan.notes:
        say(note)
    with parallel.one_blas_thread():
        fitted = recipe.fit_one(training, seed)
        recogniser = fitted.recogniser.enrol(gallery)
        recogniser.distances(Samples(gallery.images, gallery.positions[:1]))  # not every recogniser can
        threshold = _threshold(fitted, training, gallery, seed, false_accepts)
    if threshold is None:
        say("There are too few subjects to set a threshold, so strangers will be named unless you give one.")
    if fitted.converged is False:
        say("The fit did not converge. Raise the method's 'max_iterations'.")
    subjects = tuple(plan.data.subjects[label] for label in np.unique(gallery.labels))
    dimensions = sum(projection.dimensions for _, projection in recogniser.projections)
    description = (
        f"{recipe.name} ({dimensions}, {recipe.settings[0].metric}) with {len(gallery.positions):,} of the "
        f"{count(len(plan.data.names), 'image')} of {plan.data.title}, {count(len(subjects), 'subject')}"
    )
    shapes = tuple(gallery.extent(steps).shape for steps, _ in recogniser.projections)
    return Model(recogniser, subjects, shapes, threshold, description, plan.data.synthetic)


def _threshold(fitted: Fitted, training: Samples, gallery: Samples, seed: Seed, false_accepts: float) -> float | None:
    """The distance within which that share of strangers would be taken for someone.

    Training subjects stand in for strangers, a tenth at a time, against a recogniser refitted without them.
    A fit that had seen them would place them unusually far from everybody else.
    """
    subjects = np.random.default_rng([*seed, 0, 2]).permutation(np.unique(training.labels))

    def nearest(strangers: Array) -> Array:
        kept, enrolled = (Samples(s.images, s.positions[~np.isin(s.labels, strangers)]) for s in (training, gallery))
        if min(len(set(kept.labels)), len(set(enrolled.labels))) > 1:
            with suppress(UserError):
                probes = Samples(training.images, np.setdiff1d(training.positions, kept.positions))
                return np.asarray(fitted.refit(kept, seed).enrol(enrolled).distances(probes).min(axis=1))
        return np.empty(0)

    distances = np.sort(np.concatenate(parallel.each(nearest, np.array_split(subjects, min(_FOLDS, len(subjects))))))
    if not len(distances):
        return None
    return float(np.nextafter(distances[int(false_accepts * len(distances))], -np.inf))
