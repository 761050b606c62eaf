"""Non-negative matrix factorisation (Lee and Seung 1999)."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.methods.base import Extent, Limit, Method, Training
from facesub.methods.projection import Fit, Projection
from facesub.methods.solvers import multiplicative, nmf
from facesub.options import AnyCase, Count, option


@dataclass(frozen=True, eq=False)
class Parts(Projection):
    """`parts` is (dimensions, pixels). Gallery and probes are encoded alike, with it fixed."""

    stored_as = "parts"

    parts: Array

    @property
    def dimensions(self) -> int:
        return len(self.parts)

    def transform(self, x: Array) -> Array:
        return nmf.encode(_non_negative(x), self.parts)

    def basis(self) -> Array:
        return self.parts

    def reconstruct(self, x: Array) -> Array:
        return np.asarray(self.transform(x) @ self.parts)


def _non_negative(x: Array) -> Array:
    if x.min() < 0:
        raise UserError(f"Negative values in data: NMF needs non-negative images, and these go down to {x.min():g}.")
    return np.ascontiguousarray(x, np.float32)


class Nmf(Method):
    """Non-negative matrix factorisation under the Kullback-Leibler divergence (Lee and Seung 1999)."""

    kind = "nmf"
    needs_non_negative = True
    keeps_sign = True
    nested = False
    suits_all = False
    solver: Annotated[Literal["newton", "multiplicative"], AnyCase] = option(
        "newton", "Solve to convergence, or make a fixed number of the papers' multiplicative updates."
    )
    max_iterations: Count | None = option(None, "By default 1000 at most, or exactly 200 multiplicative updates.")
    tolerance: float = option(
        nmf.TOLERANCE,
        "`newton` stops when an iteration gains less than this share × √dimensions. "
        "Large images are fitted on a sample first, and a full iteration must gain as much more as it costs.",
        ge=0,
    )

    @model_validator(mode="after")
    def _suit_the_solver(self) -> Self:
        usual = nmf.MAX_ITERATIONS if self.solver == "newton" else multiplicative.UPDATES
        object.__setattr__(self, "max_iterations", self.max_iterations or usual)
        return self

    def idle(self) -> dict[str, str]:
        return {} if self.solver == "newton" else {"tolerance": "multiplicative updates run for 'max_iterations'"}

    def limit(self, extent: Extent) -> Limit:
        most = min(extent.images, extent.pixels)
        return Limit(
            most, f"{extent.images} training images of {extent.pixels} pixels allow at most {most} NMF dimensions"
        )

    def memory(self, extent: Extent, dimensions: int) -> int:
        return super().memory(extent, dimensions) + 8 * extent.images * extent.pixels

    def fit(self, training: Training, dimensions: int | None, rng: np.random.Generator) -> Fit:
        x, components = _non_negative(training.x), dimensions or self.limit(training.extent).most
        assert self.max_iterations is not None
        if self.solver == "newton":
            solution = nmf.factorise(x, components, rng, max_iterations=self.max_iterations, tolerance=self.tolerance)
        else:
            solution = multiplicative.factorise(x, components, rng, self.max_iterations)
        return Fit(
            Parts(solution.matrix),
            solution.converged,
            {"iterations": solution.iterations, "objective": solution.objective, "curve": solution.curve},
        )
