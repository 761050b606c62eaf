"""The Python API. The commands are thin layers over it."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

from facesub.core.errors import UserError
from facesub.reports.study import Study
from facesub.results.merging import named_runs
from facesub.results.publishing import require_run_target
from facesub.results.records import Run
from facesub.significance.comparison import Comparison
from facesub.significance.runs import compare_runs, settings_of

if TYPE_CHECKING:
    from facesub.experiment.config.loading import ConfigLike
    from facesub.experiment.config.source import Source
    from facesub.recognisers.model import Model

PathLike = str | os.PathLike[str]


def run(
    config: "ConfigLike",
    out: PathLike | None = None,
    *,
    data: PathLike | None = None,
    settings: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    allow_import: bool = False,
    fresh: bool = False,
) -> Run:
    """Run a config, given as a file or a dict. With `out`, also write the run's folder there.

    `settings` are `KEY=VALUE` strings as for `--set`. `fresh` reuses no earlier fit.
    A user's mistake raises `UserError`.
    """
    from facesub.experiment.config.loading import gather

    _require_count("jobs", 1 if jobs is None else jobs)
    source = gather(config, data, settings)
    folder = None if out is None else Path(out)
    return conduct(source, lambda _: folder, jobs, scheduler, report, allow_import, fresh).runs[0]


def _require_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise UserError(f"'{name}' must be a whole number of at least 1, not {value!r}.")


def conduct(
    source: "Source",
    place: Callable[[str], Path | None],
    jobs: int | None,
    scheduler: str | None,
    report: bool,
    allow_import: bool,
    fresh: bool,
) -> Study:
    """Run a config and write it to `place(name)`, if that is a path."""
    from facesub.experiment.config.loading import located, validate
    from facesub.experiment.execution import execute
    from facesub.experiment.plan import make_plan
    from facesub.experiment.portable import portable
    from facesub.reports.run_folder import write_run

    with located(source):
        config = validate(source)
        out = place(config.name)
        if out is not None:
            require_run_target(out)
        started = time.perf_counter()
        plan = make_plan(config, allow_import, illustrate=report and config.photos and out is not None)
        stored = None if out is None else portable(plan, out)
        finished = execute(plan, jobs, scheduler, time.perf_counter() - started, fresh)
    study = Study.of(replace(finished, portable=stored))
    if out is not None:
        write_run(study, out, report)
    return study


def compare(
    run_a: Run | PathLike,
    run_b: Run | PathLike | None = None,
    *,
    a: str | None = None,
    b: str | None = None,
    rank: int = 1,
    tests: Sequence[str] = (),
    alpha: float | None = None,
    by_name: bool = False,
) -> list[Comparison]:
    """Paired tests between two runs, or within one. `a` and `b` are filters such as "method=pca,metric=l1".

    `tests` and `alpha` default to the first run's.
    """
    _require_count("rank", rank)
    runs = named_runs([run_a] if run_b is None else [run_a, run_b])
    return compare_runs(runs, a, b, settings_of(next(iter(runs.values())), tests, alpha), rank, by_name)


def fit(
    config: "ConfigLike",
    out: PathLike | None = None,
    *,
    data: PathLike | None = None,
    settings: Sequence[str] = (),
    everything: bool = False,
    false_accepts: float = 0.05,
) -> "Model":
    """Fit a config of one cell and enrol its first split's gallery, or `everything`. With `out`, save it."""
    from facesub.experiment.config.loading import gather, located, validate
    from facesub.experiment.enrolment import fit_model
    from facesub.recognisers.model_file import require_model_target, save_model

    if not 0 <= false_accepts < 1:
        raise UserError(f"the false accept rate must be at least 0 and below 1, not {false_accepts}.")
    if out is not None:
        require_model_target(Path(out))
    source = gather(config, data, settings)
    with located(source):
        model = fit_model(validate(source), everything, false_accepts)
    if out is not None:
        save_model(model, Path(out))
    return model
