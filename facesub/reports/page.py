"""report.html, one self-contained page, and its figures as files."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np

from facesub.core.caveats import ON_PROBES
from facesub.core.document import Strong
from facesub.reports import charts
from facesub.reports.drawing import Drawing, styled
from facesub.reports.methods_paragraph import methods_paragraph
from facesub.reports.plates import plates
from facesub.reports.rates import rate_tables
from facesub.reports.spreadsheet import save_csv
from facesub.reports.study import Study
from facesub.reports.verdicts import details, verdicts
from facesub.reports.verification import FALSE_ACCEPTS, NO_SCORES, Errors

_OPEN_ROWS = 30


def write_page(study: Study, folder: Path, photos: bool = True, false_accepts: Sequence[float] = FALSE_ACCEPTS) -> None:
    """The page about one run, with figures/ and verification.csv beside it."""
    (run,) = study.runs
    errors, open_set = Errors.of(study.entries, False, false_accepts), Errors.of(study.entries, True, false_accepts)
    if errors.measures:
        save_csv(folder / "verification.csv", errors.rows())
    with styled():
        found = [charts.against_dimensions(study), charts.cumulative_matches(study), charts.who_beats_whom(study)]
        found += [charts.error_curves(study, errors), *(plates(run) if photos else [])]
        figures = [(drawing, _save(drawing, folder / "figures")) for drawing in found if drawing]
    leaders = [entry for condition in charts.shown_conditions(study) for entry in charts.featured(study, condition)]
    tables = rate_tables(study)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["strong"] = lambda text: isinstance(text, Strong)
    page = environment.get_template("page.html").render(
        run=run,
        table=tables[0],
        folded=len(tables[0].rows) > _OPEN_ROWS,
        more_tables=tables[1:],
        verdicts=verdicts(study.comparisons),
        tests=details(study.comparisons),
        figures=figures,
        photos=not run.data.synthetic and any(drawing.photos for drawing, _ in figures),
        errors=[part.table(study, leaders) for part in (errors, open_set) if part.measures],
        errors_note=charts.selection_note(study, charts.featured(study, charts.main_condition(study)))
        if errors.measures
        else NO_SCORES,
        methods=methods_paragraph(run, any(ON_PROBES in entry.caveats for entry in study.entries)),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _save(drawing: Drawing, folder: Path) -> str:
    """Write the figure and its data, and return the PNG in base 64."""
    folder.mkdir(exist_ok=True)
    png = drawing.saved("png")
    (folder / f"{drawing.name}.png").write_bytes(png)
    (folder / f"{drawing.name}.pdf").write_bytes(drawing.saved("pdf"))
    if rows := [row for row in drawing.data if isinstance(row, dict)]:
        save_csv(folder / f"{drawing.name}.csv", rows)
    else:
        np.savez(folder / f"{drawing.name}.npz", *map(np.asarray, drawing.data))
    return base64.b64encode(png).decode()
