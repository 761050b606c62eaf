"""The page's head, and the sections on rates, on what the methods learned and on what was done."""

from facesub.core.caveats import BACKDROP_NOTE, ON_PROBES, UNCONVERGED
from facesub.core.errors import count, some
from facesub.reports.figures import curves
from facesub.reports.figures.lineup import Lineup
from facesub.reports.figures.plates import plate
from facesub.reports.methods_paragraph import methods_paragraph
from facesub.reports.page.answer import names
from facesub.reports.page.parts import Download, Front, Part, Points, Section, Term, first_open
from facesub.reports.rates import percent, rate_tables
from facesub.reports.study import Study
from facesub.results.entries import Entry, entries_of
from facesub.results.private import without_folders

_CAVEATS = {
    UNCONVERGED: "Some fits did not converge, so their rates may be too low: {}.",
    ON_PROBES: "Some results were chosen on the probes, so their rates are optimistic: {}.",
}


def front(study: Study, photos: bool) -> Front:
    (run,) = study.runs
    data = run.data
    methods = count(len({entry.method for entry in study.entries}), "method")
    summary = (
        f"Face recognition by {methods} on {without_folders(data.title)}: "
        f"{count(len(data.names), 'image')} of {count(len(data.subjects), 'person', 'people')}."
    )
    remarks = []
    if photos and not data.synthetic:
        summary += " This page holds photos of them."
        licence = "Check the data's licence before you pass them on."
        if run.config["dataset"]["kind"] == "feret":
            licence = "FERET's licence does not let you pass them on."
        remarks.append(f"This page and its folder hold photos of the subjects. {licence} --no-photos leaves them out.")
    if data.credit:
        remarks.append(f"Data: {without_folders(data.credit)}.")
    return Front(run.name, summary, _warnings(study), remarks)


def _warnings(study: Study) -> list[str]:
    """What a reader must know before believing the answer."""
    (run,) = study.runs
    warnings = [without_folders(note) for note in run.notes if note.startswith(BACKDROP_NOTE)]
    if run.data.synthetic:
        warnings.append("These results come from synthetic faces. They say nothing about real ones.")
    if run.overlap:
        warnings.append("Some probes overlap the training set or the gallery, so the rates are optimistic.")
    for caveat, sentence in _CAVEATS.items():
        if methods := dict.fromkeys(entry.method for entry in study.entries if caveat in entry.caveats):
            warnings.append(sentence.format(some(methods)))
    if len(study.entries) < (total := len(entries_of(run))):
        warnings.append(f"This page shows {len(study.entries):,} of the run's {total:,} results, and tests only those.")
    return warnings


def rates(lineup: Lineup, photos: bool) -> Section:
    study = lineup.study
    best = max(study.columns[lineup.main], key=Entry.rate)
    parts: list[Part] = [
        curves.against_levels(lineup),
        plate(study, "perturbations") if photos else None,
        *curves.against_options(lineup),
        curves.against_dimensions(lineup),
        *first_open(rate_tables(study), 1 if lineup.swept else 3),
        Download("Every rate and interval, as plain numbers", "summary.csv", list(study.summary())),
        names(best) if lineup.has_short_names else None,
        curves.cumulative_matches(lineup),
    ]
    if (rank := min(5, lineup.main.subjects - 1)) > 1:
        meaning = (
            f"counts a probe if the right person is among the first {rank} candidates. That holds for "
            f"{percent(best.rate(rank))}% of the probes under {lineup.name(best)}{curves.where(study, lineup.main)}."
        )
        parts.append(Term(f"Rank {rank}", meaning))
    return Section("Rates", "How often is each method right?", parts)


def learned(study: Study, photos: bool) -> Section:
    plates = [plate(study, kind) for kind in ("basis", "reconstructions") if photos]
    return Section("Basis faces", "What did the methods learn?", [figure for figure in plates if figure])


def methods(study: Study) -> Section:
    parts: list[Part] = [methods_paragraph(study)]
    if notes := [note for note in study.runs[0].notes if not note.startswith(BACKDROP_NOTE)]:
        parts += ["The run also noted:", Points([("", without_folders(note)) for note in notes])]
    return Section("Methods", "What exactly was done?", parts)
