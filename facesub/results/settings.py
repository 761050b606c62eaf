"""The options of the significance report."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from facesub.options import AnyCase, Many, Options, option
from facesub.options.ranges import distinct

McNemar = Literal["mcnemar_exact", "mcnemar_exact_one_sided", "mcnemar_midp", "mcnemar_chi2", "mcnemar_chi2_corrected"]


class Significance(Options):
    """The tests between a run's cells."""

    tests: Annotated[Many[Annotated[McNemar, AnyCase]], AfterValidator(distinct)] = option(
        ("mcnemar_exact",),
        "The McNemar tests to report for each split. The first two-sided one gives the verdict "
        "where there is one split and one probe per subject.",
    )
    alpha: float = option(0.05, "The level of the verdicts; intervals cover 1 − alpha.", ge=1e-9, le=0.5)

    @property
    def deciding(self) -> McNemar:
        """A one-sided test takes its side from the data, so it would claim differences twice as often."""
        return next((test for test in self.tests if test != "mcnemar_exact_one_sided"), "mcnemar_exact")
