"""An enrolled gallery that names new images."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from facesub.core import parallel
from facesub.core.arrays import Array
from facesub.core.errors import UserError, some
from facesub.core.formats import Storable
from facesub.core.grouping import grouped
from facesub.core.progress import progress
from facesub.datasets.finding import NO_FACE
from facesub.preprocess.base import Frame, Route, needs_eyes
from facesub.preprocess.reading import checked, is_blank
from facesub.recognisers.base import Recogniser
from facesub.recognisers.forecast import Forecast
from facesub.recognisers.intake import EyePair, Image, Intake, Query, with_eyes_found
from facesub.recognisers.likeness import MOST_MISMATCH, Likeness
from facesub.recognisers.samples import Images, Samples

_AT_A_TIME = 64


@dataclass(frozen=True)
class Identification:
    """`subject` is None for an unknown face. `matches` are (subject, distance), nearest first, and `mismatches` theirs.

    `remark` is `blank` or `no face`, which leave no matches, or `tie`, or the detector's `close call` or `unsure`.
    """

    image: str
    subject: str | None = None
    matches: list[tuple[str, float]] = field(default_factory=list)
    mismatches: list[float] = field(default_factory=list)
    remark: str = ""
    synthetic: bool = False

    @property
    def mismatch(self) -> float | None:
        """The best match's, which the threshold applies to."""
        return self.mismatches[0] if self.mismatches else None


@dataclass(frozen=True)
class Fault:
    """An image that cannot be used. Unless the text is `whole`, it needs the image's name before it."""

    image: str
    text: str
    whole: bool = False


@dataclass(frozen=True)
class _Prepared:
    """An image after each list of steps, with its answer so far."""

    rows: list[Array]
    answer: Identification


@dataclass(frozen=True, eq=False, repr=False)
class Model(Storable):
    """`subjects` run beside the recogniser's distances, and `shapes` beside its projections.

    `threshold` is the greatest mismatch of a known face. A model from format 1 has no `likeness` to measure that,
    and no `forecast`: its threshold is a distance.
    """

    stored_as = "model"

    recogniser: Recogniser
    subjects: tuple[str, ...]
    shapes: tuple[tuple[int, ...], ...]
    threshold: float | None
    description: str
    synthetic: bool
    intake: Intake = field(default_factory=Intake)
    likeness: Likeness | None = None
    forecast: Forecast | None = None

    def __repr__(self) -> str:
        return f"<Model: {self.description}>"

    def identify(
        self,
        images: Iterable[Image] | str | os.PathLike[str],
        eyes: Sequence[EyePair] | None = None,
        top: int = 3,
        threshold: float | None = None,
        *,
        detector: str | os.PathLike[str] | None = None,
    ) -> list[Identification]:
        """Name each image, given as an array, a file, or a folder or zip archive of files.

        `eyes` holds x, y, x, y for each, if the model aligns and does not find them, or is to use these instead.
        A face is unknown if it is beyond the threshold, or equally near to two subjects.
        All images that cannot be used are named in one `UserError`.
        """
        given = [images] if isinstance(images, str | os.PathLike) else list(images)
        queries = self.intake.queries(given, eyes)
        answers, faults = self.answer(queries, top, threshold, None if detector is None else Path(detector))
        require_no_faults(faults)
        return answers

    def answer(
        self, queries: Sequence[Query], top: int, threshold: float | None, detector: Path | None
    ) -> tuple[list[Identification], list[Fault]]:
        """The answers for the images that can be used, and what is wrong with the others."""
        if not isinstance(top, Integral) or top < 1:
            raise UserError(f"'top' must be a whole number of at least 1, not {top!r}.")
        limit = self._limit(threshold)
        if self.intake.detected:
            queries = with_eyes_found(queries, detector)
        route = Route([steps for steps, _ in self.recogniser.projections], views=False)

        def prepare(query: Query) -> _Prepared | Identification | Fault:
            advance()
            return self._prepared(query, route)

        def named(part: slice) -> list[Identification | Fault]:
            found = parallel.each(prepare, queries[part])
            matched = iter(self._matched([item for item in found if isinstance(item, _Prepared)], top, limit))
            return [next(matched) if isinstance(item, _Prepared) else item for item in found]

        with progress("Identifying", len(queries)) as advance:
            every = [item for part in parallel.each(named, parallel.blocks(len(queries), _AT_A_TIME)) for item in part]
        answers = [item for item in every if isinstance(item, Identification)]
        return answers, [item for item in every if isinstance(item, Fault)]

    def _limit(self, threshold: float | None) -> float:
        if threshold is None:
            return math.inf if self.threshold is None else self.threshold
        if not isinstance(threshold, Real) or math.isnan(threshold):
            raise UserError(f"the threshold must be a number, or inf never to say unknown, not {threshold!r}.")
        if self.likeness and math.isfinite(threshold) and not 0 <= threshold <= MOST_MISMATCH:
            raise UserError(
                f"the threshold is a mismatch, not a distance, so {threshold:g} cannot be meant. "
                f"Give 0 to {MOST_MISMATCH:g}, where an unrelated face has about 1, or inf never to say unknown."
            )
        return float(threshold)

    def _prepared(self, query: Query, route: Route) -> _Prepared | Identification | Fault:
        if query.problem:
            return Fault(query.name, query.problem, whole=True)
        answer = Identification(query.name, remark=query.doubt, synthetic=self.synthetic)
        if query.faceless:
            return replace(answer, remark=NO_FACE)
        try:
            picture = self.intake.on_scale(query.origin.read())
            pixels = checked(picture, query.name)
        except UserError as error:
            return Fault(query.name, str(error), whole=True)
        answer = replace(answer, synthetic=self.synthetic or picture.synthetic)
        if is_blank(pixels):
            return replace(answer, remark="blank")
        frame = Frame(pixels, query.eyes, normalised=picture.normalised, detected=self.intake.detected)
        try:
            return _Prepared(self._rows(frame, route), answer)
        except UserError as error:
            return Fault(query.name, str(error))

    def _rows(self, frame: Frame, route: Route) -> list[Array]:
        if needs_eyes(*route.front_ends) and frame.eyes is None and not frame.normalised:
            raise UserError("this model aligns faces by their eyes. Give their coordinates with --eyes FILE.")
        rows = [views for views, _ in route.run(frame)]
        for views, shape in zip(rows, self.shapes, strict=True):
            if views.shape[1:] != shape:
                found, needed = ("×".join(map(str, sides[::-1])) for sides in (views.shape[1:], shape))
                raise UserError(
                    f"the image is {found} after preprocessing, but the model needs {needed}. Frame it like "
                    "the gallery, or fit the model with a 'resize' step."
                )
        return rows

    def _matched(self, prepared: list[_Prepared], top: int, limit: float) -> list[Identification]:
        if not prepared:
            return []
        front_ends = [steps for steps, _ in self.recogniser.projections]
        pixels = {steps: np.array([item.rows[i] for item in prepared]) for i, steps in enumerate(front_ends)}
        positions = np.arange(len(prepared))
        probes = Samples(Images(pixels, positions, positions), positions)
        distances = self.recogniser.distances(probes)
        scores = self.likeness.mismatches(probes) if self.likeness else distances
        answers = []
        for item, row, own_scores in zip(prepared, distances, scores, strict=True):
            order = np.argsort(row, kind="stable")
            best, is_tie = order[0], row[order[0]] == row[order[1]]
            answer = replace(
                item.answer,
                subject=self.subjects[best] if not is_tie and own_scores[best] <= limit else None,
                matches=[(self.subjects[j], float(row[j])) for j in order[:top]],
                mismatches=own_scores[order[:top]].tolist() if self.likeness else [],
            )
            answers.append(replace(answer, remark="tie") if is_tie else answer)
        return answers


def require_no_faults(faults: Sequence[Fault]) -> None:
    """Images with the same fault share a line."""
    texts = []
    for text, alike in grouped(faults, lambda fault: fault.text).items():
        advised = text.replace(" with 'exclude'", "")  # an option of data sets alone
        texts.append(advised if alike[0].whole else f"{some(fault.image for fault in alike)}: {text}")
    if texts:
        raise UserError(*texts)
