"""A `Recipe` is fitted into a `Recogniser`, which enrols a gallery and scores probes.

Experiments and models run the same recognisers. Fusion and tuning are recipes made of any other recipes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.formats import Storable
from facesub.core.grouping import grouped
from facesub.methods.base import Extent, Method
from facesub.methods.projection import Projection
from facesub.options import AnyCase, Kind, option
from facesub.options.ranges import Dimensions
from facesub.preprocess import StepList
from facesub.preprocess.base import Steps
from facesub.recognisers.samples import Samples, Seed
from facesub.scorers.metrics import Metrics
from facesub.scorers.ranking import Matches

ALL = "all"
AUTO = "auto"
CHOSEN = "chosen"

Extents = Callable[[Steps], Extent]
"""The extent of some training images after a list of steps."""


class Setting(NamedTuple):
    """One of the results that a recipe gives. Either may be `CHOSEN`, and the dimensions may be `ALL` or `AUTO`."""

    dimensions: int | str
    metric: str


@dataclass(frozen=True, eq=False)
class Scores:
    """Matches point at gallery entries, and `distances`, if kept, has a column for each.

    `entries` holds the position of the image behind each entry, or of the first if there are several.
    """

    dimensions: int
    matches: Matches
    entries: Array
    distances: Array | None
    caveats: tuple[str, ...] = ()


class Recogniser(Storable, ABC):
    @abstractmethod
    def enrol(self, gallery: Samples) -> Self: ...

    @abstractmethod
    def distances(self, probes: Samples) -> Array:
        """(probes, enrolled subjects in rising order of label). No probe affects another's row."""

    @abstractmethod
    def score(self, probes: Samples, keep: bool) -> Scores: ...

    @property
    @abstractmethod
    def projections(self) -> list[tuple[Steps, Projection]]: ...

    @property
    def sweep(self) -> Hashable:
        """Equal for recognisers that are quicker to score together, through `score_sweep`."""
        return self

    def score_sweep(self, sweep: Sequence[Self], probes: Samples, keep: bool) -> list[Scores]:
        return [recogniser.score(probes, keep) for recogniser in sweep]


def score_all(recognisers: Sequence[Recogniser], probes: Samples, keep: bool) -> list[Scores]:
    found: dict[Recogniser, Scores] = {}
    for sweep in grouped(recognisers, lambda recogniser: recogniser.sweep).values():
        found |= zip(sweep, sweep[0].score_sweep(sweep, probes, keep), strict=True)
    return [found[recogniser] for recogniser in recognisers]


@dataclass(frozen=True, eq=False)
class Fitted:
    """A recogniser and how it came about. `details` are plain data for the run's record.

    `refit` fits it again on fewer images, with the same choices and as many of its dimensions as they allow.
    """

    recogniser: Recogniser
    refit: Callable[[Samples, Seed], Recogniser]
    converged: bool | None
    details: dict[str, Any]


class Shortfall(UserError):
    """The training images turned out too few or too alike for a setting."""


class Recipe(Kind):
    """The options that every method takes."""

    takes_lists: ClassVar[bool] = False
    """Lists of dimensions and metrics give a setting for each combination."""

    label: str | None = option(None, "Its name in the results. By default its kind.", min_length=1, max_length=200)
    dimensions: Dimensions | None = option(None, "Overrides the run's `dimensions`.")
    metric: Metrics | None = option(None, "Overrides the run's `metric`.")
    preprocess: StepList = option((), "Steps for this method alone, applied after the run's.")
    classifier: Annotated[Literal["nearest", "class_mean", "collaborative", "sparse"], AnyCase] = option(
        "nearest", "The nearest gallery image, the nearest class mean, or collaborative or sparse representation."
    )
    ridge: float = option(0.001, "The ridge of the `collaborative` classifier.", ge=1e-12)
    penalty: float = option(0.001, "The weight of the L1 penalty of the `sparse` classifier.", ge=1e-5, lt=1)
    occlusion: bool = option(True, "Let `sparse` put single features down to occlusion or noise, as Wright et al. do.")
    tune: dict[str, Any] | None = option(
        None, "`{option: [values]}` to choose among by cross-validation on each split's training images."
    )
    vary: dict[str, Any] | None = option(
        None, "`{option: [values]}` to run and report, as one method for each value or combination."
    )

    @abstractmethod
    def fit(self, training: Samples, settings: Sequence[Setting], seed: Seed) -> dict[Setting, Fitted | Shortfall]: ...

    @abstractmethod
    def obstacle(self, setting: Setting, extents: Extents) -> str | None:
        """Why it cannot give that setting from such training images, if it cannot."""

    @property
    @abstractmethod
    def settings(self) -> list[Setting]: ...

    @property
    def members(self) -> Sequence["Recipe"]:
        return ()

    @property
    def name(self) -> str:
        return self.label or self.kind

    @property
    def nested(self) -> bool:
        """One fit serves every number of dimensions."""
        return all(member.nested for member in self.members)

    @property
    def per_subject(self) -> bool:
        """Its distances are to subjects, not to single images."""
        return any(member.per_subject for member in self.members)

    def front_ends(self) -> Iterator[tuple[Steps, Method, tuple[str, ...]]]:
        """Every method that it may fit, with the steps before it and the metrics after it."""
        for member in self.members:
            yield from member.front_ends()

    def memory(self, extents: Extents, images: int) -> int:
        """Roughly the bytes of its largest fit, and of the features of so many images."""
        return max(member.memory(extents, images) for member in self.members)

    def within(self, preprocess: Steps, dimensions: Sequence[int | str], metric: Sequence[str]) -> Self:
        """The recipe after a run's steps, and with the run's dimensions and metrics if it has none of its own."""
        own = {"dimensions": self.dimensions or dimensions, "metric": self.metric or metric}
        return self.model_copy(update={"preprocess": preprocess + self.preprocess, **own})

    def groups(self, settings: Sequence[Setting]) -> list[list[Setting]]:
        """The settings that each fit serves."""
        return list(grouped(settings, lambda setting: self.nested or setting.dimensions).values())

    def fit_one(self, training: Samples, seed: Seed) -> Fitted:
        """Fit a recipe that has one setting."""
        (found,) = self.fit(training, self.settings, seed).values()
        if isinstance(found, Shortfall):
            raise found
        return found

    @classmethod
    def path_to(cls, name: str) -> list[str]:
        """Where an option that `tune` or `vary` names lies in the recipe's entry."""
        return name.split(".")
