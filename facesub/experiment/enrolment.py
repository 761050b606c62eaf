"""Fits a model from a config, exactly as the experiment fits its first split."""

import math
import shlex
from typing import Any

import numpy as np
import yaml

from facesub.core import parallel
from facesub.core.errors import Problem, Problems, UserError, count
from facesub.core.progress import say
from facesub.datasets.finding import CorrectedEyes, FoundEyes
from facesub.experiment.config.family import Variant
from facesub.experiment.config.model import Config
from facesub.experiment.feasibility import cell_count, variants_of
from facesub.experiment.plan import Plan, make_plan
from facesub.methods.custom import Custom
from facesub.options import fold_key
from facesub.options.trees import typed
from facesub.preprocess.base import Steps, needs_eyes
from facesub.protocols.generated import Everything
from facesub.recognisers import RECIPES
from facesub.recognisers.base import Setting
from facesub.recognisers.calibration import Trial
from facesub.recognisers.intake import Intake
from facesub.recognisers.likeness import Likeness
from facesub.recognisers.model import Model
from facesub.recognisers.samples import Samples

_SAMPLE = 8
_SUGGESTIONS = 8


def fit_model(config: Config, everything: bool, false_accepts: float) -> Model:
    """Enrol the gallery of the first split of the largest design, or with `everything` all the images."""
    variants = variants_of(config, allow_import=True, problems=Problems())
    if cell_count(variants) > 1:
        raise UserError(Problem(_how_to_pick(config, variants), ("method",)))
    if any(isinstance(method, Custom) for _, method, _ in variants[0].recipe.front_ends()):
        raise UserError(Problem("an outside class cannot go into a model file, which holds no code.", ("method",)))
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
        front_ends = [steps for steps, _ in recogniser.projections]
        likeness = Likeness.of(front_ends, training, gallery)
        forecast = Trial(fitted, likeness, training, gallery, seed).forecast(float(false_accepts))
    if fitted.converged is False:
        say("The fit did not converge. Raise the method's 'max_iterations'.")
    subjects = tuple(plan.data.subjects[label] for label in np.unique(gallery.labels))
    dimensions = sum(projection.dimensions for _, projection in recogniser.projections)
    description = (
        f"{recipe.name} ({dimensions}, {recipe.settings[0].metric}) with {len(gallery.positions):,} of the "
        f"{count(len(plan.data.names), 'image')} of {plan.data.title}, {count(len(subjects), 'subject')}"
    )
    return Model(
        recogniser=recogniser,
        subjects=subjects,
        shapes=tuple(gallery.extent(steps).shape for steps in front_ends),
        threshold=forecast.threshold,
        description=description,
        synthetic=plan.data.synthetic,
        intake=_intake(plan, gallery, front_ends),
        likeness=likeness,
        forecast=forecast,
    )


def _intake(plan: Plan, gallery: Samples, front_ends: list[Steps]) -> Intake:
    sample = gallery.positions[:: math.ceil(len(gallery.positions) / _SAMPLE)]
    pictures = [plan.catalogue.faces[i].origin.read() for i in sample]
    aligns = needs_eyes(*front_ends)
    eyes = plan.catalogue.eyes
    if aligns and isinstance(eyes, FoundEyes) and eyes.detector:
        say("A model does not record where its detector lies. Give 'identify' the same --detector.")
    return Intake.like(pictures, aligns and isinstance(eyes, FoundEyes | CorrectedEyes))


def _how_to_pick(config: Config, variants: list[Variant]) -> str:
    """A line of flags for each method, with its last number of dimensions and its first metric."""
    lines = []
    for i, family in enumerate(config.method):
        entry = {fold_key(name): value for name, value in typed(family.grid.entry).items()}
        own = [variant for variant in variants if variant.entry == i]
        for point, variant in zip(family.grid.points, own, strict=False):
            changes = _one_cell(entry, point, variant.recipe.settings)
            if len(variants) == 1 and changes["method"] == entry:
                del changes["method"]
            elif changes["method"] == entry and entry.get("label") not in (None, *RECIPES.kinds):
                changes["method"] = entry["label"]
            flags = (f"--set {shlex.quote(f'{key}={_one_line(value)}')}" for key, value in changes.items())
            lines.append("    " + " ".join(flags))
    if len(lines) > _SUGGESTIONS:
        lines[_SUGGESTIONS:] = [f"    and likewise for {len(lines) - _SUGGESTIONS} more"]
    opening = (
        f"a model needs one method, one number of dimensions and one metric, and these make {cell_count(variants)} "
        "cells. Pick one by adding such a line to the command:"
    )
    return "\n".join([opening, *lines])


def _one_cell(entry: dict[str, Any], point: dict[str, Any], settings: list[Setting]) -> dict[str, Any]:
    """The config's keys to change. A method's own dimensions and metric override the run's, so they change there."""
    method = dict(entry)
    if point:
        method["vary"] = {name: [value] for name, value in point.items()}
    changes: dict[str, Any] = {"method": method}
    for axis, position in (("dimensions", -1), ("metric", 0)):
        values = list(dict.fromkeys(getattr(setting, axis) for setting in settings))
        if len(values) > 1:
            holder = method if method.get(axis) else changes
            holder[axis] = values[position]
    return changes


def _one_line(value: Any) -> str:
    if not isinstance(value, dict):
        return str(value)
    if len(value) == 1:
        return str(value["kind"])
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=math.inf, allow_unicode=True).strip()
