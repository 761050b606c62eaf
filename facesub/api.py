"""The Python API. The commands are thin layers over it."""

import os
import time
from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from facesub.core.errors import UserError, some
from facesub.core.progress import say
from facesub.reports.study import Study
from facesub.results.entries import distinct_names, entries_of, surroundings
from facesub.results.publishing import require_run_target
from facesub.results.records import Run
from facesub.results.selection import Filter
from facesub.results.settings import Significance
from facesub.results.storage import load_run
from facesub.significance import pairing
from facesub.significance.comparison import Comparison, compare_pairs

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
) -> Run:
    """Run a config, given as a file or a dict. With `out`, also write the run's folder there.

    `settings` are `KEY=VALUE` strings as for `--set`. A user's mistake raises `UserError`.
    """
    from facesub.experiment.config.loading import gather

    _require_count("jobs", 1 if jobs is None else jobs)
    source = gather(config, data, settings)
    return conduct(source, lambda _: None if out is None else Path(out), jobs, scheduler, report, allow_import).runs[0]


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
) -> Study:
    """Run a config and write it to `place(name)`, if that is a path."""
    from facesub.experiment.config.loading import located, validate
    from facesub.experiment.execution import Execution
    from facesub.experiment.plan import make_plan
    from facesub.reports.run_folder import write_run

    with located(source):
        config = validate(source)
        out = place(config.name)
        if out is not None:
            require_run_target(out)
        started = time.perf_counter()
        execution = Execution(make_plan(config, allow_import, illustrate=report and config.photos and out is not None))
        study = Study.of(execution.run(jobs, scheduler, time.perf_counter() - started))
    if out is not None:
        write_run(study, out, report)
    execution.forget()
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
    runs = [given if isinstance(given, Run) else load_run(given) for given in (run_a, run_b) if given is not None]
    names = run_names(runs, [run_a, run_b]) if len(runs) == 2 else [""]
    sides = [entries_of(found, name) for found, name in zip(runs, names, strict=True)]
    side_a, side_b = Filter(a).apply(sides[0]), Filter(b).apply(sides[-1])
    pairs = pairing.between(side_a, side_b) if len(runs) == 2 or a or b else pairing.within(side_a, rank)
    if not pairs:
        raise UserError(
            f"that leaves one cell of '{runs[0].name}' and nothing to compare it with. "
            "Name a second run, or another cell."
        )
    chosen: dict[str, Any] = {"tests": tests or None, "alpha": alpha}
    try:
        settings = Significance.model_validate(
            runs[0].config["significance"] | {k: v for k, v in chosen.items() if v is not None}
        )
    except ValidationError as error:
        raise UserError(*(f"'{detail['loc'][0]}': {detail['msg']}." for detail in error.errors())) from None
    if len(runs) == 2 and not (a or b):
        conditions = surroundings(side_a + side_b)
        if lone := conditions - {entry.condition for pair in pairs for entry in pair}:
            say(f"Left out, as only one run has it: {some(sorted(c.title(conditions) for c in lone))}.")
    return compare_pairs(pairs, settings, rank, by_name)


def run_names(runs: Sequence[Run], given: Sequence[object]) -> list[str]:
    """The runs' own names, or their folders' where those tell them apart better."""
    names = [found.name for found in runs]
    if len(set(names)) < len(names):
        names = [
            Path(g).resolve().name if isinstance(g, str | os.PathLike) else n for g, n in zip(given, names, strict=True)
        ]
    return distinct_names(names)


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
