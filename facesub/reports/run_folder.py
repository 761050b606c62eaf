"""Writes everything in a run's folder."""

from dataclasses import replace
from pathlib import Path

from facesub.core.document import Block, Heading, as_markdown
from facesub.core.output import draft_beside
from facesub.reports.attributes import attribute_rows, attribute_tables
from facesub.reports.rates import rate_tables
from facesub.reports.spreadsheet import save_csv
from facesub.reports.study import Study
from facesub.reports.subjects import subject_rows
from facesub.reports.verdicts import COLUMNS, significance_report
from facesub.reports.verification import Errors
from facesub.results.private import without_folders
from facesub.results.publishing import publish_run
from facesub.results.storage import save


def tables(study: Study) -> list[Block]:
    """The recognition rates, and the open-set rates if there are impostors."""
    open_set = Errors.of(study.entries, open_set=True)
    found: list[Block] = [*rate_tables(study)]
    if open_set.measures:
        found.append(open_set.table(study))
    return found


def write_run(study: Study, path: Path, report: bool) -> None:
    (run,) = study.runs
    run = replace(run, notes=list(map(without_folders, run.notes)))
    title = f"{run.name} on {run.data.title}"
    with draft_beside(path.resolve()) as draft:
        draft.mkdir()
        record = save(run, draft)
        save_csv(draft / "rates.csv", run.rates())
        save_csv(draft / "significance.csv", (row for c in study.comparisons for row in c.rows()), COLUMNS)
        save_csv(draft / "subjects.csv", subject_rows(study))
        if by_attribute := list(attribute_rows(study)):
            save_csv(draft / "attributes.csv", by_attribute)
        documents = {
            "rates.md": [Heading(title, 1), *tables(study), *attribute_tables(study), *run.notes],
            "significance.md": significance_report(title, study.comparisons),
        }
        for name, blocks in documents.items():
            (draft / name).write_text(as_markdown(blocks), encoding="utf-8")
        if report:
            from facesub.reports.page import write_page

            write_page(study, draft)
        publish_run(draft, path, record)
