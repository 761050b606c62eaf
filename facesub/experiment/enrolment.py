"""Fits a model from a config, exactly as the experiment fits its first split."""

from contextlib import suppress

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import Problem, UserError, count
from facesub.core.progress import say
from facesub.experiment.config.model import Config
from facesub.experiment.feasibility import cell_count
from facesub.experiment.plan import make_plan
from facesub.experiment.task import Context
from facesub.protocols.generated import Everything
from facesub.recognisers.model import Model
from facesub.recognisers.pipeline import metrics_of
from facesub.recognisers.system import System, build, refit
from facesub.recognisers.workspace import Fold

_FOLDS = 10


def fit_model(config: Config, everything: bool, false_accepts: float) -> Model:
    """Enrol the gallery of the first split of the largest design, or with `everything` all the images."""
    if (cells := cell_count(config.methods)) > 1:
        text = f"a model needs one method, one number of dimensions and one metric, and these make {cells} cells."
        raise UserError(
            Problem(
                f"{text} Pick one, for instance with --set method=lda --set dimensions=all --set metric=cosine.",
                ("method",),
            )
        )
    if any(config.methods[0].imports()):
        raise UserError(Problem("an outside class cannot go into a model file, which holds no code.", ("method",)))
    plan = make_plan(config.model_copy(update={"protocol": Everything()}) if everything else config)
    context = plan.context
    (method,), workspace = context.methods, context.workspace
    split = max((s for s in context.splits if s.number == 0), key=lambda s: len(s.gallery))
    fold = context.fold(split)
    for note in plan.notes:
        say(note)
    with parallel.one_blas_thread():
        system = build(workspace, method, context.before, fold)
        threshold = _threshold(context, system, fold, false_accepts)
    if threshold is None:
        say("There are too few subjects to set a threshold, so strangers will be named unless you give one.")
    if not system.converged:
        say("The fit did not converge. Raise the method's 'max_iterations'.")
    subjects = tuple(plan.data.subjects[label] for label in np.unique(workspace.labels[fold.gallery]))
    description = (
        f"{method.name} ({system.dimensions}, {metrics_of(method)[0]}) with {len(fold.gallery):,} of the "
        f"{count(len(plan.data.names), 'image')} of {plan.data.title}, {count(len(subjects), 'subject')}"
    )
    shapes = tuple(workspace.images[member.steps].shape[2:] for member in system.members)
    return Model(system, subjects, shapes, plan.skipped_steps, threshold, description, plan.data.synthetic)


def _threshold(context: Context, system: System, fold: Fold, false_accepts: float) -> float | None:
    """The distance within which that share of strangers would be taken for someone.

    Training subjects stand in for strangers, a tenth at a time, against a system refitted without them.
    A fit that had seen them would place them unusually far from everybody else.
    """
    workspace, labels = context.workspace, context.workspace.labels
    if system.weights is not None and len(set(labels[fold.gallery])) < _FOLDS:
        return None  # standardised among so few subjects, distances change scale when one is taken away
    subjects = np.random.default_rng([*fold.seed, 0, 2]).permutation(np.unique(labels[fold.training]))

    def nearest(strangers: Array) -> Array:
        training, gallery = (images[~np.isin(labels[images], strangers)] for images in (fold.training, fold.gallery))
        if min(len(set(labels[images])) for images in (training, gallery)) > 1:
            with suppress(UserError):
                without = refit(
                    workspace, system, context.methods[0], context.before, Fold(training, gallery, fold.seed)
                )
                return np.asarray(without.distances(workspace, np.setdiff1d(fold.training, training)).min(axis=1))
        return np.empty(0)

    distances = np.sort(np.concatenate(parallel.each(nearest, np.array_split(subjects, min(_FOLDS, len(subjects))))))
    if not len(distances):
        return None
    return float(np.nextafter(distances[int(false_accepts * len(distances))], -np.inf))
