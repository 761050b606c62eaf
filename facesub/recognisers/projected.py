"""The recognisers that a pipeline is fitted into."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from facesub.core.arrays import Array
from facesub.core.caveats import ON_PROBES
from facesub.core.errors import UserError
from facesub.methods.projection import Projection
from facesub.preprocess.base import Steps
from facesub.protocols.base import no_images
from facesub.recognisers.base import Recogniser, Scores
from facesub.recognisers.samples import Samples
from facesub.scorers.base import Scorer
from facesub.scorers.ranking import by_subject


@dataclass(frozen=True, eq=False)
class Projected(Recogniser):
    """Steps, a projection and a scorer. With `cut`, only the first so many dimensions are used.

    `rule` is the scorer before enrolment, and `enrolled` has the image behind each row of its features.
    """

    stored_as = "projected"

    steps: Steps
    projection: Projection
    scorer: Scorer
    cut: int | None = None
    rule: Scorer | None = field(default=None, repr=False)
    enrolled: Array = field(default_factory=no_images, repr=False)

    def enrol(self, gallery: Samples) -> Self:
        features = gallery.features(self.steps, self.projection, every_view=True)
        enrolled = np.repeat(gallery.positions, len(features) // len(gallery.positions))
        scorer = self.scorer.enrol(features, gallery.images.labels[enrolled])
        return replace(self, scorer=scorer, rule=self.rule or self.scorer, enrolled=enrolled)

    def distances(self, probes: Samples) -> Array:
        features = probes.features(self.steps, self.projection)
        return by_subject(self.scorer.distances(features, self._width), self.scorer.labels)

    def score(self, probes: Samples, keep: bool) -> Scores:
        return self.score_sweep([self], probes, keep)[0]

    @property
    def projections(self) -> list[tuple[Steps, Projection]]:
        return [(self.steps, self.projection)]

    @property
    def sweep(self) -> Hashable:
        return self.rule

    def score_sweep(self, sweep: Sequence[Self], probes: Samples, keep: bool) -> list[Scores]:
        widths = sorted({recogniser._width for recogniser in sweep})
        results = self.scorer.match(probes.features(self.steps, self.projection), probes.labels, widths, keep)
        entries = self.enrolled[self.scorer.rows]
        scores = []
        for recogniser in sweep:
            matches, distances = results[widths.index(recogniser._width)]
            scores.append(Scores(recogniser.dimensions, matches, entries, distances))
        return scores

    @property
    def dimensions(self) -> int:
        return self.cut or self.projection.dimensions

    @property
    def _width(self) -> int:
        return self.projection.width(self.dimensions)


@dataclass(frozen=True, eq=False)
class BestOnProbes(Recogniser):
    """Whichever rival gets most of each probe set right. That is biased, and its scores say so."""

    rivals: tuple[Recogniser, ...]

    def enrol(self, gallery: Samples) -> Self:
        return replace(self, rivals=tuple(rival.enrol(gallery) for rival in self.rivals))

    def distances(self, probes: Samples) -> Array:
        raise UserError("'checkpoint: best_on_probes' needs probes to choose on. It serves neither fusion nor a model.")

    def score(self, probes: Samples, keep: bool) -> Scores:
        every = (rival.score(probes, keep) for rival in self.rivals)
        best = max(every, key=lambda scores: np.count_nonzero(scores.matches.rank == 1))
        return replace(best, caveats=(ON_PROBES,))

    @property
    def projections(self) -> list[tuple[Steps, Projection]]:
        return self.rivals[-1].projections
