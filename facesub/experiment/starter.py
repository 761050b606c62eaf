"""A commented first config, fitted to what a data set holds."""

import math
import os
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from facesub.core.errors import UserError, count, some
from facesub.core.progress import say
from facesub.datasets.guessing import guess_dataset
from facesub.datasets.names import odd_ones_out
from facesub.experiment.config.loading import gather, located, validate
from facesub.experiment.survey import Survey
from facesub.protocols.generated import default_gallery_size

_MOST_PIXELS = 20_000
_CSU_STEPS = "[align, mask, equalize, standardize, {kind: resize, width: 50, height: 60}]"


def starter(images: Path | None, config: Path) -> str:
    """The text of a config that will be saved as `config`."""
    dataset: dict[str, Any] = {"kind": "synthetic"} if images is None else guess_dataset(images)
    # Whether FERET's lists are whole is for the run to say.
    source = gather({"dataset": dataset}, settings=["dataset.standard_counts=false"] * (dataset["kind"] == "feret"))
    with located(source):
        opened = validate(source)
        catalogue = opened.dataset.open()
    if images is not None:
        dataset["root"] = os.path.relpath(images.resolve(), config.resolve().parent)
    if dataset["kind"] == "feret":
        body = [
            f"preprocess: {_CSU_STEPS}",
            "protocol: feret",
            "method: [pca, ica]",
            "dimensions: 200",
            "metric: [l1, cosine]",
        ]
        return _text("FERET's standard partitions, with CSU's normalisation.", dataset, body)
    survey = Survey(catalogue)
    survey.problems.raise_any()
    counts = survey.counts - Counter(face.subject for group in survey.twins for face in group[1:])
    if len(counts) < 2 or max(counts.values()) < 2:
        raise UserError(
            f"{images} has {count(len(survey.faces), 'image')} of {count(len(survey.counts), 'subject')}. "
            "An experiment needs at least 2 subjects, and 2 different images of one."
        )
    gallery = default_gallery_size(counts.values())
    body = [
        "# Steps for every image, in order. Others are crop, equalize, standardize and tan_triggs.",
        *_sizing(survey, dataset),
        "",
        "# So many random images of each subject are trained on and enrolled. The rest are probes.",
        f"protocol: {{kind: random, gallery_per_subject: {gallery}, repeats: 10}}",
        "",
        "# Others are ica, nmf and more. A method takes options as {kind: pca, drop_first: 3}.",
        *["# lda needs 2 gallery images of a subject."] * (gallery < 2),
        f"method: [pixels, pca{', lda' * (gallery > 1)}]",
        "",
        "# A number, a list, {from: 5, to: 50, step: 5}, or all that the method can give.",
        "dimensions: all",
        "",
        "# One or a list of l1, l2, cosine, correlation and mahalanobis_l1, _l2 or _cosine.",
        "metric: cosine",
    ]
    summary = f"{count(len(survey.faces), 'image')} of {count(len(counts), 'subject')}: {some(map(repr, counts), 4)}."
    say(f"Found {summary}{' Check them: they were guessed from the file names.' * ('subject' in dataset)}")
    return _text(summary, dataset, body)


def _sizing(survey: Survey, dataset: dict[str, Any]) -> list[str]:
    """A `preprocess` line that gives all images one modest size. A few odd files are excluded instead."""
    sizes = Counter(survey.sizes.values())
    (width, height), usual = sizes.most_common(1)[0]
    odd = [name for name, size in survey.sizes.items() if size != (width, height)]
    remarks = []
    if odd and usual > 10 * len(odd) and (pattern := odd_ones_out(odd, list(survey.sizes))):
        dataset["exclude"], odd = [pattern], []
        remarks.append(f"# 'exclude' above leaves out the images that are not {width}×{height}.")
    scale = min(1, math.sqrt(_MOST_PIXELS / (width * height))) if height > 1 else 1
    if not odd and scale == 1:
        return [*remarks, "preprocess: []"]
    remarks.append(f"# The images have {count(len(sizes), 'size')}, most often {width}×{height}.")
    width, height = (max(2, round(side * scale)) for side in (width, height))
    return [*remarks, f"preprocess: [{{kind: resize, width: {width}, height: {height}}}]"]


def _text(summary: str, dataset: dict[str, Any], body: list[str]) -> str:
    entry = yaml.safe_dump({"dataset": dataset}, sort_keys=False, allow_unicode=True, width=1000)
    return "\n".join([f"# {summary}", "# Paths are relative to this file.", entry, *body, ""])
