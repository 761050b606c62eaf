"""The metrics that a config can name."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, WithJsonSchema

from facesub.core.errors import choices
from facesub.options import Many, fold_key
from facesub.options.ranges import distinct
from facesub.scorers.distances import ChiSquare, CityBlock, Cosine, Distance, Euclidean


@dataclass(frozen=True)
class Metric:
    """`whitened`: divide each feature by its deviation over the training set.

    `from_mean`: it depends on the origin, which is the training mean. `levelled`: subtract each
    vector's own mean first.
    """

    description: str
    distance: type[Distance]
    whitened: bool = False
    from_mean: bool = False
    levelled: bool = False
    non_negative: bool = False


METRICS = {
    "l1": Metric("The sum of absolute differences.", CityBlock),
    "l2": Metric("The Euclidean distance.", Euclidean),
    "cosine": Metric("1 − the cosine of the angle.", Cosine, from_mean=True),
    "correlation": Metric("1 − Pearson's correlation of the two vectors.", Cosine, from_mean=True, levelled=True),
    "mahalanobis_l1": Metric("`l1` on features divided by their training deviations.", CityBlock, whitened=True),
    "mahalanobis_l2": Metric("`l2` on the same.", Euclidean, whitened=True),
    "mahalanobis_cosine": Metric("`cosine` on the same.", Cosine, whitened=True, from_mean=True),
    "chi2": Metric("Σ (a − b)² / (a + b), for non-negative features such as `lbp`'s.", ChiSquare, non_negative=True),
}


COLUMN_SUM = "yang"
DESCRIPTIONS = {name: metric.description for name, metric in METRICS.items()} | {
    COLUMN_SUM: "For `2dpca`: the sum of the Euclidean distances between the feature matrices' columns."
}


def _known(name: Any) -> str:
    if fold_key(name) not in DESCRIPTIONS:
        raise ValueError(f"unknown metric '{name}'. {choices(name, DESCRIPTIONS)}")
    return fold_key(name)


MetricName = Annotated[str, AfterValidator(_known), WithJsonSchema({"enum": list(DESCRIPTIONS)})]
Metrics = Annotated[Many[MetricName], AfterValidator(distinct)]
