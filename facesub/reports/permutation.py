"""The tables of a gallery and probe permutation study."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from facesub.core import limits
from facesub.core.arrays import Array
from facesub.core.document import Table
from facesub.core.errors import UserError
from facesub.reports.export import Part
from facesub.reports.rates import percent
from facesub.reports.study import Study
from facesub.results.entries import Entry, gallery_size
from facesub.significance.permutation import permuted_rates

_MOST_ENTRIES = 24


def permutation_tables(study: Study, trials: int, rank: int) -> Iterator[Table]:
    """From each condition's first split. A condition with nothing to permute is passed over."""
    possible = {condition: column for condition, column in study.columns.items() if _has_choices(column[0])}
    if not possible:
        raise UserError("there is nothing to permute: every subject has one gallery image and one probe.")
    for condition, column in possible.items():
        rates = _rates(column, trials, rank)
        where = ", ".join(filter(None, [study.data_title, study.title(condition)]))
        gallery = gallery_size(column)
        caveats = "; ".join(dict.fromkeys(caveat for entry in column for caveat in entry.caveats))
        note = f" Note: {caveats}." if caveats else ""
        yield Table(
            ["Method", "Mean", f"Middle {study.coverage}"],
            [[entry.name, *_spread(found, study)] for entry, found in zip(column, rates, strict=True)],
            f"Rank-{rank} rate (%) on {where}, over {trials:,} draws of one gallery image and one probe per subject.",
            f"The draws are from a split with {gallery}. "
            f"The spread is that due to the choice of images, for these subjects and this fit.{note}",
        )
        if len(column) > 1:
            rows = [
                [a.name, b.name, *_spread(x - y, study), *(percent(share.mean()) for share in (x > y, x == y, x < y))]
                for (a, x), (b, y) in combinations(zip(column, rates, strict=True), 2)
            ]
            header = ["A", "B", "A − B", f"Middle {study.coverage}", "A ahead (%)", "Level (%)", "B ahead (%)"]
            yield Table(header, rows, f"Differences in points on {where}, on the same draws from {gallery}.", labels=2)


def _has_choices(entry: Entry) -> bool:
    run, outcome = entry.run, entry.outcomes[0]
    return any(
        len(set(run.data.labels[images])) < len(images)
        for images in (run.probes(outcome), run.splits[outcome.split].gallery)
    )


def _rates(column: list[Entry], trials: int, rank: int) -> Array:
    run, first = column[0].run, column[0].outcomes[0]
    if len(column) > _MOST_ENTRIES:
        raise UserError(f"{len(column)} cells are too many to permute; pick up to {_MOST_ENTRIES} with --only.")
    if run.splits[first.split].leave_out:
        raise UserError("leave_one_out has no fixed gallery to permute. Use another protocol.")
    if whole := [entry.name for entry in column if entry.outcomes[0].per_subject]:
        raise UserError(f"{whole[0]} has distances to subjects, not to single images. Leave it out with --only.")
    drawn = 2 * trials * column[0].condition.subjects
    limits.require_memory(8 * drawn, f"{trials:,} draws of every subject", "Ask for fewer with --trials.")
    probes, labels = run.probes(first), run.data.labels
    distances = (Part(entry, entry.positions[0]).scores()[0][: len(probes)] for entry in column)
    return permuted_rates(distances, labels[probes], labels[run.columns(first)], trials, rank, run.config["seed"])


def _spread(values: Array, study: Study) -> list[str]:
    low, high = np.quantile(values, [study.settings.alpha / 2, 1 - study.settings.alpha / 2], method="inverted_cdf")
    return [percent(values.mean()), f"{percent(low)} to {percent(high)}"]
