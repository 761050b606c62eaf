"""The top level of a config."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, model_validator

from facesub.datasets import DATASETS
from facesub.datasets.base import Dataset
from facesub.experiment.config.family import FAMILIES, Family
from facesub.options import AnyCase, Many, Options, Whole, as_mapping, fold_key, option
from facesub.options.ranges import Counts, Dimensions
from facesub.preprocess import StepList
from facesub.preprocess.perturbations import PERTURBATIONS, Perturbation
from facesub.protocols import PROTOCOLS
from facesub.protocols.base import Protocol
from facesub.results.selection import Filter
from facesub.results.settings import Significance
from facesub.scorers.metrics import Metrics


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*", name) or len(name.encode()) > 200:
        raise ValueError(f"'{name}' cannot be a folder's name. Leave out slashes and a leading dot, or use --out")
    return name


class Published(Options):
    """A paper's rates, to print beside the run's own."""

    source: str = option(..., "The paper, in a few words.")
    dataset: str = option(..., "The kind of data set that it used. With another, its rates are not shown.")
    rates: dict[Annotated[str, AfterValidator(Filter.check)], dict[str, float]] = option(
        ..., "For each filter, the rate in % by probe set or number of subjects."
    )


class Config(Options):
    """An experiment: the product of its methods, dimensions and metrics, on the protocol's splits."""

    name: Annotated[str, AfterValidator(_folder_name)] = option("run", "The run's name. By default the file's stem.")
    seed: Whole = option(0, "Every random choice derives from it.")
    dataset: Annotated[Dataset, DATASETS] = option(..., "The images.")
    preprocess: StepList = option((), "Steps, in order.")
    protocol: Annotated[Protocol, PROTOCOLS] = option(
        "random", "Training, gallery and probes. By default `feret` for that data set.", validate_default=True
    )
    perturb: Many[Annotated[Perturbation, PERTURBATIONS]] = option(
        (), "Ways to spoil the probes before preprocessing. Each level of each is one more probe set."
    )
    method: Many[Annotated[Family, FAMILIES]] = option(
        ("pca",), "One method or a list.", min_length=1, validate_default=True
    )
    dimensions: Dimensions = option(
        ("auto",),
        "A number, a list, `{from, to, step}`, or `all` that the method can give. `auto` is `all`, but for `ica` "
        "and `nmf` it is 2.5 √n for n training images, and at most n/2 and 100.",
    )
    metric: Metrics = option(("l2",), "One metric or a list.")
    ranks: Counts = option(
        (1,), "The ranks to tabulate and test. Rank k counts a probe whose subject is among the first k."
    )
    significance: Significance = option({}, "The tests.", validate_default=True)
    keep_scores: Annotated[Literal["auto", "all", "none"], AnyCase] = option(
        "auto",
        "Store every distance, which verification, export and permutation need. "
        "`auto` keeps all splits up to 32 MB, else the first up to 100 MB.",
    )
    photos: bool = option(True, "Put pictures of faces in the report. `--no-photos` turns it off.")
    fingerprint: str | None = option(
        None, "The digest of the images and labels that is expected. A run says if its own differs, and stores its own."
    )
    published: Published | None = option(None, "A paper's rates, to print beside the run's own.")

    @model_validator(mode="before")
    @classmethod
    def _protocol_follows_dataset(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        entries = {fold_key(key): value for key, value in given.items()}
        dataset, protocol = as_mapping(entries.get("dataset")), as_mapping(entries.get("protocol") or {})
        if dataset is not None and protocol is not None and fold_key(dataset.get("kind")) == "feret":
            return entries | {"protocol": {"kind": "feret"} | protocol}
        return given

    @model_validator(mode="after")
    def _rank_one_first(self) -> Self:
        object.__setattr__(self, "ranks", tuple(sorted({1, *self.ranks})))
        return self
