"""A commented first config, fitted to what a data set holds."""

import math
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from facesub.core.arrays import Array
from facesub.core.errors import UserError, count, some
from facesub.core.grouping import grouped
from facesub.core.progress import say
from facesub.datasets.base import Catalogue
from facesub.datasets.finding import INSTALL, can_detect
from facesub.datasets.guessing import guess_dataset
from facesub.datasets.names import odd_ones_out
from facesub.datasets.parts import PROBED, is_a_split, part_called
from facesub.datasets.picture import is_smooth
from facesub.datasets.subjects import unnamed_among
from facesub.experiment.config.loading import gather, located, validate
from facesub.experiment.config.model import Config
from facesub.experiment.survey import Survey
from facesub.preprocess.photos import ALIGNMENT, looks_uncropped
from facesub.protocols.generated import default_gallery_size

_MOST_PIXELS = 20_000
_REPEATS = 10
_SAMPLE = 9
_AMBIENT = re.compile(r"_ambient[^/]*$", re.IGNORECASE)
_FERET_STEPS = "[align, mask, equalize, standardize, {kind: resize, width: 50, height: 60}]"
_FUSED = "fused"
_FUSED_ENTRY = """\
  - kind: fusion  # LDA on three kinds of texture, weighted by how each does on the training images
    label: fused
    weights: auto
    of:
      - kind: lda
        preprocess: [{kind: resize, width: 32, height: 32}, tan_triggs, mirror,
                     {kind: gabor, scales: 3, wavelength: 2.2, stride: 2, normalize: true}, unit_length]
      - kind: lda
        preprocess: [{kind: resize, width: 32, height: 32}, tan_triggs, mirror,
                     {kind: gabor, scales: 5, wavelength: 3, stride: 2}, unit_length]
      - kind: lda
        preprocess: [{kind: resize, width: 64, height: 64}, mirror,
                     {kind: lbp, radius: 2, grid: 4, root: true}, unit_length]"""

Entry = dict[str, Any]


@dataclass(frozen=True)
class Choices:
    """What the user asked for. The rest is decided from the images."""

    gallery: int | None = None
    repeats: int | None = None
    methods: tuple[str, ...] = ()
    detect: bool | None = None
    eyes: Path | None = None
    labels: Path | None = None
    subject: str | None = None
    exclude: tuple[str, ...] = ()
    min_images: int | None = None


def starter(images: Path | None, config: Path, choices: Choices) -> str:
    """The text of a config that will be saved as `config`."""
    dataset = _dataset(images, choices)
    if dataset["kind"] == "feret":
        summary, body = "FERET's standard partitions, with CSU's normalisation.", _feret(dataset, choices)
    else:
        summary, body = _Study(dataset, choices).written()
    for key in dataset.keys() & {"root", "eyes", "labels"}:
        if isinstance(dataset[key], Path):
            dataset[key] = _seen_from(config.resolve().parent, dataset[key].resolve())
    entry = yaml.safe_dump({"dataset": dataset}, sort_keys=False, allow_unicode=True, width=1000)
    return "\n".join([f"# {summary}", "# Paths are relative to this file.", entry, *body, ""])


def _seen_from(folder: Path, path: Path) -> str:
    """No relative path leads to another Windows drive."""
    return (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()


def _dataset(images: Path | None, choices: Choices) -> Entry:
    dataset: Entry = {"kind": "synthetic"} if images is None else guess_dataset(images) | {"root": images}
    if choices.detect and choices.eyes:
        raise UserError("--detect finds the eyes and --eyes gives them. Use one.")
    if dataset["kind"] not in ("folder", "list", "feret") and (choices.detect or choices.eyes or choices.exclude):
        raise UserError("--detect, --eyes and --exclude need IMAGES to be a folder, zip or list of image files.")
    if choices.labels and dataset["kind"] not in ("array", "features"):
        raise UserError("--labels needs IMAGES to be an array or a table of numbers.")
    given = {
        "labels": choices.labels,
        "subject": choices.subject,
        "exclude": list(choices.exclude),
        "min_images": choices.min_images,
        "eyes": "auto" if choices.detect else choices.eyes,
    }
    return dataset | {key: value for key, value in given.items() if value}


def _validated(dataset: Entry, body: list[str]) -> Config:
    source = gather({"dataset": dataset, **(yaml.safe_load("\n".join(body)) or {})})
    with located(source):
        return validate(source)


def _feret(dataset: Entry, choices: Choices) -> list[str]:
    if choices.gallery or choices.repeats:
        raise UserError("FERET has a standard gallery and probes. Leave out --gallery and --repeats.")
    body = [
        f"preprocess: {_FERET_STEPS}",
        "protocol: feret",
        *_method_lines(_named(choices.methods) or ["pca", "ica"]),
        "dimensions: 200",
        "metric: [l1, cosine]",
    ]
    # Whether FERET's lists are whole is for the run to say.
    _validated(dataset | {"standard_counts": False}, body).dataset.open()
    return body


class _Study:
    """Looks at the images, and adds to `dataset` what they call for."""

    def __init__(self, dataset: Entry, choices: Choices) -> None:
        self.dataset, self.choices = dataset, choices
        self.catalogue = self._opened()
        if any(_AMBIENT.search(face.name) for face in self.catalogue.faces):
            self._exclude("*_Ambient*", "the Ambient frames, which were taken with no flash")
        if dataset["kind"] == "array" and not _are_pictures(_sample(self.catalogue)):
            say(
                "The rows do not look like square pictures, so they are taken as features. For pixels, set the data "
                "set's kind to array, with 'width' and 'height'."
            )
            dataset["kind"] = "features"
            self.catalogue = self._opened()
        self.survey = Survey(self.catalogue)
        self.survey.problems.raise_any()

    def _opened(self) -> Catalogue:
        dataset = _validated(self.dataset, []).dataset
        try:
            return dataset.open()
        except UserError as error:
            if re.search("(?:subject|exclude|labels)[:']", str(error)):
                raise UserError(f"{error}\ninit takes such options as --subject, --exclude and --labels.") from None
            raise

    def _exclude(self, pattern: str, what: str) -> None:
        say(f"Leaving out {what}, with exclude: '{pattern}'.")
        self.dataset["exclude"] = [*self.dataset.get("exclude", []), pattern]
        self.catalogue = self._opened()

    def written(self) -> tuple[str, list[str]]:
        """A summary, and the config's lines after the data set."""
        steps = self._steps()
        counts = self._distinct_images()
        protocol, gallery = self._given_split() or self._random_split(counts)
        body = [
            *steps,
            *protocol,
            "",
            *self._methods(gallery),
            "",
            "# A number, a list, {from: 5, to: 50, step: 5}, or all that the method can give.",
            "# Left out, each method takes a number that suits it.",
            "# dimensions: 50",
            "",
            "# One or a list of l1, l2, cosine, correlation and mahalanobis_l1, _l2 or _cosine.",
            "metric: cosine",
        ]
        chosen = _validated(self.dataset, body).protocol
        chosen.design(chosen.needed(self.catalogue), [], 0)
        images = count(len(self.catalogue.faces), "image")
        summary = f"{images} of {count(len(counts), 'subject')}: {some(map(repr, counts), 4)}."
        say(f"Found {summary}")
        if "subject" in self.dataset and not self.choices.subject:
            say("Check the subjects: they were guessed from the paths. --subject sets another pattern.")
        for note in self.catalogue.notes:
            say(note)
        return summary, body

    def _distinct_images(self) -> Counter[str]:
        """Each subject's number of images, without copies."""
        copies = {face.name for _, *others in self.survey.twins for face in others}
        counts = Counter(face.subject for face in self.catalogue.faces if face.name not in copies)
        for label in unnamed_among(self.catalogue.subjects):
            del counts[label]
        if len(counts) < 2 or max(counts.values()) < 2:
            found = f"{count(len(self.catalogue.faces), 'image')} of {count(len(self.catalogue.subjects), 'subject')}"
            raise UserError(
                f"{self.catalogue.title} has {found}. "
                "An experiment needs at least 2 subjects, and 2 different images of one."
            )
        return counts

    def _steps(self) -> list[str]:
        if self.dataset["kind"] == "features":
            return []
        if "eyes" not in self.dataset and self.choices.detect is None and looks_uncropped(self.catalogue):
            say("The photos look uncropped, so each face will be found and aligned. --no-detect turns that off.")
            self.dataset["eyes"] = "auto"
        if "eyes" not in self.dataset:
            comment = "# Steps for every image, in order. Others are crop, equalize, standardize and tan_triggs."
            return [comment, *self._sizing(), ""]
        lines = ["# Each face is turned, scaled and cut out so that its eyes land on these two points."]
        if self.dataset["eyes"] == "auto":
            lines.append("# 'facesub data eyes' shows the faces that are found, and writes the eyes for correction.")
            if not can_detect():
                say(f"Finding faces needs an extra. Before you run the config: {INSTALL}")
        return [*lines, f"preprocess: [{_inline(ALIGNMENT)}]", ""]

    def _sizing(self) -> list[str]:
        """A `preprocess` line that gives all images one modest size. A few odd files are excluded instead."""
        sizes = Counter(self.survey.sizes.values())
        (width, height), usual = sizes.most_common(1)[0]
        odd = [name for name, size in self.survey.sizes.items() if size != (width, height)]
        if odd and usual > 10 * len(odd) and (pattern := odd_ones_out(odd, list(self.survey.sizes))):
            self._exclude(pattern, f"the images that are not {width}×{height}")
            odd = []
        scale = min(1, math.sqrt(_MOST_PIXELS / (width * height)))
        if not odd and scale == 1:
            return ["preprocess: []"]
        remark = f"# The images have {count(len(sizes), 'size')}, most often {width}×{height}."
        width, height = (max(2, round(side * scale)) for side in (width, height))
        return [remark, f"preprocess: [{{kind: resize, width: {width}, height: {height}}}]"]

    def _random_split(self, counts: Counter[str]) -> tuple[list[str], int]:
        """The protocol's lines, and the most gallery images that a subject has."""
        gallery = self.choices.gallery or default_gallery_size(counts.values())
        protocol: Entry = {
            "kind": "random",
            "gallery_per_subject": gallery,
            "repeats": self.choices.repeats or _REPEATS,
        }
        lines = ["# So many random images of each subject are trained on and enrolled. The rest are probes."]
        if short := [subject for subject, images in counts.items() if images < gallery]:
            protocol["skip_short"] = True
            lines.append("# 'skip_short' leaves out the subjects who have fewer.")
            say(f"Leaving out {count(len(short), 'subject')} with fewer than {gallery} images: {some(short)}.")
        return [*lines, f"protocol: {_inline(protocol)}"], gallery

    def _given_split(self) -> tuple[list[str], int] | None:
        """Likewise, if folders or a column say which images are for training and which for testing."""
        faces = self.catalogue.faces
        titles = (
            title for title in faces[0].attributes if is_a_split({face.attributes[title] for face in faces} - {""})
        )
        attribute = next(titles, None)
        if attribute is None or self.choices.gallery or self.choices.repeats:
            return None
        by_value = grouped(faces, lambda face: face.attributes[attribute])
        values = grouped(filter(None, by_value), part_called)

        def selection(part: str) -> Entry:
            return {attribute: values[part] if len(values[part]) > 1 else values[part][0]}

        def subjects(part: str) -> Counter[str]:
            return Counter(face.subject for value in values.get(part, []) for face in by_value[value])

        gallery = "gallery" if "gallery" in values else "train"
        enrolled = subjects(gallery)
        probed = [part for part in PROBED if subjects(part).keys() & enrolled.keys()]
        if not probed:
            say(f"The given split is not used: its test images show nobody who is among the {gallery} images.")
            return None
        lines = [
            "# The split that comes with the images. For random ones: {kind: random, gallery_per_subject: 2}",
            "protocol:",
            "  kind: select",
            f"  gallery: {_inline(selection(gallery))}",
            f"  probes: {_inline({part: selection(part) for part in probed})}",
        ]
        if gallery != "train" and "train" in values:
            lines.append(f"  training: {_inline(selection('train'))}")
        if any(subjects(part).keys() - enrolled.keys() for part in probed):
            lines.append("  unenrolled: impostors  # people who have test images only")
        say(f"Using the given split: {gallery} as the gallery, and {some(probed)} as probes.")
        return lines, max((subjects("train") or enrolled).values())

    def _methods(self, gallery: int) -> list[str]:
        methods = ["pixels", "pca"]
        if gallery > 1:
            methods.append("lda")
        # The recipe's first step takes the root of each pixel.
        if self.dataset["kind"] != "features" and min(pixels.min() for pixels in _sample(self.catalogue)) >= 0:
            methods.append(_FUSED)
        comment = "# Others are ica, nmf and more. A method takes options as {kind: pca, drop_first: 3}."
        return [comment, *_method_lines(_named(self.choices.methods) or methods)]


def _sample(catalogue: Catalogue) -> list[Array]:
    faces = catalogue.faces[:: len(catalogue.faces) // _SAMPLE + 1]
    return [np.asarray(face.origin.read().pixels, np.float32) for face in faces]


def _are_pictures(sample: list[Array]) -> bool:
    return 2 * sum(min(pixels.shape) > 1 and is_smooth(pixels) for pixels in sample) > len(sample)


def _named(methods: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^\s,]+", " ".join(methods))))


def _method_lines(methods: list[str]) -> list[str]:
    return ["method:", *(_FUSED_ENTRY if name == _FUSED else f"  - {_inline([name])[1:-1]}" for name in methods)]


def _inline(value: Any) -> str:
    return str(yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=1000)).strip()
