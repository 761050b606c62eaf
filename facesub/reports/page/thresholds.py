"""The sections on verification and on open-set identification, both of which need a threshold."""

import math

from facesub.core.errors import count
from facesub.reports.figures.curves import opening, where
from facesub.reports.figures.errors import open_set_curves, verification_curves
from facesub.reports.figures.lineup import Lineup
from facesub.reports.page.parts import Aside, Download, Fold, Lead, Part, Section, Term
from facesub.reports.rates import percent
from facesub.reports.verification import NO_SCORES, Errors, Measures

_OPEN_ROWS = 24


def verification(lineup: Lineup, errors: Errors) -> Section:
    title = "How well can it check a claimed identity?"
    if not errors.measures:
        return Section("Verification", title, [NO_SCORES])
    best = min(_foremost(lineup, errors), key=lambda measures: measures.equal_error)
    name = opening(lineup.study, best.entry.condition) + lineup.name(best.entry)
    rate = percent(best.equal_error)
    lead = f"{name} has an equal error rate of {rate}%."
    if len(_foremost(lineup, errors)) > 1:
        lead = f"{name} has the lowest equal error rate, {rate}%."
    if all(measures.equal_error == 0 for measures in errors.measures):
        lead = "Perfectly: one threshold accepts every true claim and refuses every false one, so there is no curve."
    example = "There are too few false claims here to measure the shares asked for."
    if point := _operating_point(errors, best):
        example = (
            f"Set to let in {point[0]}% of those, {lineup.name(best.entry)} accepts {point[1]}% of the true claims."
        )
    claims = (
        f"asks whether a probe shows the person it claims to. Each probe here claims to be each of the "
        f"{best.entry.condition.subjects:,} enrolled people, and is accepted if it is nearer than a threshold."
    )
    equal = f"is the error at the threshold where false accepts and false rejects are equally common: {rate}% of each."
    untested = Aside("Differences in these rates are not tested for significance.")
    parts: list[Part] = [
        Lead(lead),
        Term("Verification", claims),
        Term("False accepts", f"are the false claims that get in. {example}"),
        Term("The equal error rate (EER)", equal),
        verification_curves(lineup, errors),
        *_table(lineup, errors, "verification.csv"),
        untested if len(errors.measures) > 1 else None,
    ]
    return Section("Verification", title, parts)


def open_set(lineup: Lineup, errors: Errors) -> Section:
    section = Section("Open set", "What if some probes are strangers?")
    if not errors.measures:
        return section
    best = max(_foremost(lineup, errors), key=_strictest)
    entry = best.entry
    name = f"{lineup.name(entry)}{where(lineup.study, entry.condition)}"
    strangers = count(len(entry.run.splits[entry.outcomes[0].split].impostors), "probe")
    lead = "There are too few strangers to measure the shares of false accepts asked for."
    if point := _operating_point(errors, best):
        lead = f"Set to let in {point[0]}% of strangers, {name} still names {point[1]}% of the other probes correctly."
    if all(measures.equal_error == 0 for measures in errors.measures):
        lead = "No errors: one threshold turns away every stranger, and every other probe is named correctly."
    meaning = (
        f"means that not everyone is enrolled. Here {strangers} in a split show strangers, who should be turned away. "
        "Letting one in is a false accept, and any other probe counts only if it is accepted and named correctly."
    )
    figure = open_set_curves(lineup, errors)
    section.parts.extend([Lead(lead), Term("Open set", meaning), figure, *_table(lineup, errors, "open_set.csv")])
    return section


def _foremost(lineup: Lineup, errors: Errors) -> list[Measures]:
    """Those of the main condition, or all if it has none."""
    return [measures for measures in errors.measures if measures.entry.condition == lineup.main] or errors.measures


def _strictest(measures: Measures) -> float:
    return next((rate for rate in measures.accepts.tolist() if not math.isnan(rate)), 0.0)


def _operating_point(errors: Errors, measures: Measures) -> tuple[str, str] | None:
    """The first false accept rate that could be measured, and the rate there, as percentages."""
    for false_accepts, rate in zip(errors.false_accepts, measures.accepts.tolist(), strict=True):
        if not math.isnan(rate):
            return f"{100 * false_accepts:g}", percent(rate)
    return None


def _table(lineup: Lineup, errors: Errors, name: str) -> list[Part]:
    study = lineup.study
    contenders = {entry for entries in lineup.contenders for entry in entries}
    shown = [measures.entry for measures in errors.measures if measures.entry in contenders]
    parts: list[Part] = []
    if shown:
        table = errors.table(study, shown)
        parts.append(table if len(shown) <= _OPEN_ROWS else Fold(table.caption, [table]))
    if len(shown) < len(errors.measures):
        parts.append(Aside("The table has each method at the number of dimensions with its best rank-1 rate."))
        parts.append(Download(f"All {len(errors.measures):,} results", name, list(errors.rows())))
    if (lacking := len(study.entries) - len(errors.measures)) > 0 and not errors.open_set:
        parts.append(Aside(f"{count(lacking, 'result')} had no scores. {NO_SCORES}"))
    return parts
