"""report.html, one self-contained page, and its figures as files."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from facesub.reports.figures.files import Layout, save_figures
from facesub.reports.figures.lineup import Lineup
from facesub.reports.page import answer, effort, failures, overview, thresholds
from facesub.reports.page.parts import figures_in, paged
from facesub.reports.page.rendering import render
from facesub.reports.spreadsheet import save_csv
from facesub.reports.study import Study
from facesub.reports.verification import FALSE_ACCEPTS, Errors


def write_page(study: Study, folder: Path, photos: bool = True, false_accepts: Sequence[float] = FALSE_ACCEPTS) -> None:
    """The page about one run, with figures/ and verification.csv beside it."""
    (run,) = study.runs
    with closing(Layout()) as layout:
        lineup = Lineup(study)
        verification = Errors.of(study.entries, open_set=False, false_accepts=false_accepts)
        open_set = Errors.of(study.entries, open_set=True, false_accepts=false_accepts)
        if verification.measures:
            save_csv(folder / "verification.csv", verification.rows())
        every = [
            answer.section(lineup),
            overview.rates(lineup, photos),
            failures.section(lineup, photos),
            answer.tests(lineup),
            thresholds.verification(lineup, verification),
            thresholds.open_set(lineup, open_set),
            overview.learned(study, photos),
            effort.section(lineup),
            overview.methods(study),
        ]
        sections = [replace(section, parts=list(paged(section.parts))) for section in every if section.parts]
        figures = [figure for section in sections for figure in figures_in(section.parts)]
        save_figures(figures, ", ".join([run.data.title, *run.caveats]), folder / "figures", layout)
    front = overview.front(study, photos=any(figure.faces for figure in figures))
    (folder / "report.html").write_text(render(front, sections, folder / "figures"), encoding="utf-8")
