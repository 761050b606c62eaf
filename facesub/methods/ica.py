"""Independent component analysis in Bartlett's two architectures (Bartlett, Movellan and Sejnowski 2002)."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.core.parallel import matmul
from facesub.methods.base import Extent, Limit, Method, TooManyDimensions, Training, pca_limit
from facesub.methods.eigenspace import significant
from facesub.methods.projection import Fit, Linear
from facesub.methods.solvers import fastica, infomax
from facesub.methods.solvers.solution import Solution
from facesub.options import AnyCase, AsNumber, Count, option


class Ica(Method):
    """Independent component analysis after PCA (Bartlett, Movellan and Sejnowski 2002)."""

    kind = "ica"
    nested = False
    suits_all = False
    architecture: Annotated[Literal[1, 2], AsNumber] = option(
        1, "1 makes the basis images independent (Baek's); 2 makes the coefficients independent."
    )
    solver: Annotated[Literal["infomax", "schedule", "fastica"], AnyCase] = option(
        "infomax", "InfoMax solved to convergence, InfoMax by the paper's `schedule`, or FastICA."
    )
    max_iterations: Count | None = option(None, "For `infomax` and `fastica`; by default the solver's own.")
    tolerance: PositiveFloat | None = option(None, "Their stopping tolerance; by default the solver's own.")
    schedule: tuple[tuple[PositiveFloat, Count], ...] = option(
        ((0.001, 1000), (0.0005, 200), (0.0002, 200), (0.0001, 200)), "Pairs of learning rate and sweeps.", min_length=1
    )
    block: Count = option(50, "Samples in each update of the schedule.")
    checkpoint: Annotated[Literal["last", "best_on_probes"], AnyCase] = option(
        "last",
        "`best_on_probes` reports the schedule's best checkpoint for each probe set, as Baek did. "
        "It is biased, and marked.",
    )
    checkpoint_every: Count = option(100, "Sweeps between checkpoints.")

    @model_validator(mode="after")
    def _suit_the_solver(self) -> Self:
        if self.solver != "schedule":
            solver = infomax if self.solver == "infomax" else fastica
            object.__setattr__(self, "max_iterations", self.max_iterations or solver.MAX_ITERATIONS)
            object.__setattr__(self, "tolerance", self.tolerance or solver.TOLERANCE)
        return self

    def idle(self) -> dict[str, str]:
        if self.solver == "schedule":
            return dict.fromkeys(("max_iterations", "tolerance"), "'schedule' sets how long that solver runs")
        options = ("schedule", "block", "checkpoint", "checkpoint_every")
        return dict.fromkeys(options, "only 'solver: schedule' uses it")

    @property
    def name(self) -> str:
        return f"ica{self.architecture}"

    @property
    def picks_on_probes(self) -> bool:
        return self.solver == "schedule" and self.checkpoint != "last"

    def limit(self, extent: Extent) -> Limit:
        if self.architecture == 1 and extent.pixels < extent.images:
            return Limit(extent.pixels - 1, f"{extent.pixels} pixels allow at most {extent.pixels - 1} ICA dimensions")
        return pca_limit(extent, self.title)

    def memory(self, extent: Extent, dimensions: int) -> int:
        samples = extent.pixels if self.architecture == 1 else extent.images
        return super().memory(extent, dimensions) + dimensions * (40 * samples + 200 * dimensions)

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        space = training.eigenspace
        m = dimensions or min(space.rank, self.limit(training.extent).most)
        if m > space.rank:
            raise TooManyDimensions(space.rank, self.title)
        v = space.axes(m)
        mixtures = v.T if self.architecture == 1 else Linear(space.mean, v).transform(training.x).T
        x = mixtures - mixtures.mean(axis=1, keepdims=True)
        variances, directions = np.linalg.eigh(matmul(x, x.T) / (x.shape[1] - 1))
        if not significant(variances, x.shape[1]).all():
            raise TooManyDimensions(m - 1, self.title)
        z = 2 * (directions / np.sqrt(variances)) @ directions.T
        solutions = self._solve(matmul(z, x), rng)

        def projection(solution: Solution) -> Linear:
            unmixing = solution.matrix @ z
            mix = np.linalg.inv(unmixing) if self.architecture == 1 else unmixing.T
            return Linear(space.mean, matmul(v, mix), generative=True)

        last = solutions[-1]
        checkpoints = tuple(map(projection, solutions)) if self.picks_on_probes else ()
        details = {"iterations": last.iterations, "objective": last.objective, "curve": last.curve}
        return Fit(projection(last), last.converged, details, checkpoints)

    def _solve(self, x: Array, rng: np.random.Generator) -> list[Solution]:
        if self.solver == "schedule":
            try:
                return infomax.follow_schedule(
                    x, rng, schedule=self.schedule, block=self.block, checkpoint_every=self.checkpoint_every
                )
            except FloatingPointError as error:
                raise UserError(f"{error}. Lower the rates in 'schedule', or use 'solver: infomax'.") from None
        stop = self.model_dump(include={"max_iterations", "tolerance"}, exclude_none=True)
        return [infomax.solve(x, **stop) if self.solver == "infomax" else fastica.solve(x, rng, **stop)]
