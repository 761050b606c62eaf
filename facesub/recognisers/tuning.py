"""Inner cross-validation: choices made from the training images and nothing else."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import InstanceOf

from facesub.core.arrays import Array
from facesub.core.grouping import grouped
from facesub.options import fold_key
from facesub.preprocess.base import Steps
from facesub.protocols.generated import deal
from facesub.recognisers.base import CHOSEN, Extents, Fitted, Recipe, Setting, Shortfall, score_all
from facesub.recognisers.grid import Builder, Grid, grid_of
from facesub.recognisers.samples import Samples, Seed

FOLDS = 5
_TOO_FEW = "inner validation holds out a fifth of the training images, and the rest allow fewer dimensions"

Candidate = tuple[int, Setting]
"""A position among the members, and one of that member's settings."""


def inner_folds(training: Samples, seed: Seed) -> list[tuple[Samples, Samples, Seed]]:
    """For each fold: the images kept, those held out, and a seed. Every subject stays enrolled."""
    images = training.images
    order = np.random.default_rng([*seed, 0, 1]).permutation(training.positions)
    order = order[np.argsort(images.labels[order], kind="stable")]
    dealt = np.concatenate(deal(np.unique(training.labels, return_counts=True)[1].tolist(), FOLDS))
    folds = []
    for number in np.unique(dealt[dealt >= 0]).tolist():
        kept, held_out = np.sort(order[dealt != number]), np.sort(order[dealt == number])
        folds.append((Samples(images, kept), Samples(images, held_out), (*seed, 1 + number)))
    return folds


class Tuned(Recipe):
    """For each setting, the candidate that gets most held-out images right.

    Ties go to the better mean reciprocal rank, and then to the candidate listed first.
    """

    kind = "tuned"

    grid: InstanceOf[Grid]
    chooses: tuple[str, ...]

    @property
    def members(self) -> Sequence[Recipe]:
        return self.grid.recipes

    @property
    def name(self) -> str:
        return self.label or self.grid.name

    def spelled_out(self) -> dict[str, Any]:
        return self.grid.spelled_out() | {"tune": self.tune}

    def idle(self) -> dict[str, str]:
        first, *others = (member.idle() for member in self.members)
        return {name: reason for name, reason in first.items() if all(name in other for other in others)}

    def set_in_vain(self) -> dict[str, str]:
        moved = {name for member in self.members for name in member.set_in_vain()}
        return {name: reason for name, reason in self.idle().items() if name in moved}

    def within(self, preprocess: Steps, dimensions: Sequence[int | str], metric: Sequence[str]) -> Self:
        members = [member.within(preprocess, dimensions, metric) for member in self.members]
        chooses = set(self.chooses)
        for axis in Setting._fields:
            if len({frozenset(getattr(setting, axis) for setting in member.settings) for member in members}) > 1:
                chooses.add(axis)
        return self.model_copy(update={"grid": replace(self.grid, recipes=members), "chooses": sorted(chooses)})

    def _candidates(self) -> dict[Setting, list[Candidate]]:
        every = [(i, setting) for i, member in enumerate(self.members) for setting in member.settings]
        return grouped(every, lambda candidate: self._reported(candidate[1]))

    def _reported(self, setting: Setting) -> Setting:
        return setting._replace(**dict.fromkeys(self.chooses, CHOSEN))

    @property
    def settings(self) -> list[Setting]:
        return list(self._candidates())

    def obstacle(self, setting: Setting, extents: Extents) -> str | None:
        plain = extents(())
        if plain.images == plain.subjects:
            return "'tune' holds out training images, which needs a subject with at least 2, and each has 1."
        reasons = [self.members[i].obstacle(own, extents) for i, own in self._candidates()[setting]]
        return reasons[0] if all(reasons) else None

    def fit(self, training: Samples, settings: Sequence[Setting], seed: Seed) -> dict[Setting, Fitted | Shortfall]:
        merits = self._merits(training, settings, seed)
        rivals = grouped(merits, lambda candidate: self._reported(candidate[1]))
        winners = [max(candidates, key=merits.__getitem__) for candidates in rivals.values()]
        found: dict[Setting, Fitted | Shortfall] = dict.fromkeys(settings, Shortfall(_TOO_FEW))
        for i, won in grouped(winners, lambda candidate: candidate[0]).items():
            for own, fitted in self.members[i].fit(training, [own for _, own in won], seed).items():
                if isinstance(fitted, Fitted):
                    point = own._asdict() | self.grid.points[i]
                    record = {"chosen": {key: point[key] for key in self.tune or ()}, "inner_rate": merits[i, own][0]}
                    fitted = replace(fitted, details=fitted.details | {"tuned": [record]})
                found[self._reported(own)] = fitted
        return found

    def _merits(
        self, training: Samples, settings: Sequence[Setting], seed: Seed
    ) -> dict[Candidate, tuple[float, float]]:
        """The rate and mean reciprocal rank of each candidate that could be fitted in every fold."""
        folds = inner_folds(training, seed)
        ranks: defaultdict[Candidate, list[Array]] = defaultdict(list)
        for kept, held_out, inner_seed in folds:
            for i, member in enumerate(self.members):
                wanted = [own for own in member.settings if self._reported(own) in settings]
                fits = member.fit(kept, wanted, inner_seed).items()
                enrolled = {own: fitted.recogniser.enrol(kept) for own, fitted in fits if isinstance(fitted, Fitted)}
                for own, scores in zip(enrolled, score_all(list(enrolled.values()), held_out, False), strict=True):
                    ranks[i, own].append(scores.matches.rank)
        whole = {candidate: np.concatenate(parts) for candidate, parts in ranks.items() if len(parts) == len(folds)}
        return {
            candidate: (float((found == 1).mean()), float((1 / found).mean())) for candidate, found in whole.items()
        }


def tuned(entry: dict[str, Any], tune: Any, builder: Builder) -> Tuned:
    """Dimensions and metrics need no recipes of their own where one recipe gives many of them."""
    swept = {}
    if isinstance(tune, Mapping) and builder.find(entry["kind"]).takes_lists:
        swept = {fold_key(name): values for name, values in tune.items() if fold_key(name) in Setting._fields}
        tune = {name: values for name, values in tune.items() if fold_key(name) not in swept}
    grid = grid_of("tune", entry | swept, tune, builder)
    spelled = grid.recipes[0].model_dump(mode="json", include=set(swept))
    return Tuned(grid=grid, chooses=tuple(swept), tune=spelled | grid.values)
