"""facesub export"""

from pathlib import Path

import click

from facesub.cli import shared
from facesub.core.errors import UserError


@click.command()
@click.argument("run", type=shared.PATH)
@shared.output_format("outcomes", "bob", "csu")
@shared.only
@click.option("--split", type=click.IntRange(0), metavar="N", help="Only this split, counted from 0.")
@click.option(
    "-o", "--out", type=shared.PATH, help="A new file; a new folder for csu, or for bob with several cells or splits."
)
def export(run: Path, form: str, only: str | None, split: int | None, out: Path | None) -> None:
    """Write per-probe outcomes as CSV, scores in bob's CSV form, or distances in CSU's."""
    from facesub.core.output import new_output
    from facesub.reports.export import Part, bob_rows, csu_names, outcome_rows, write_csu
    from facesub.reports.spreadsheet import save_csv, write_csv
    from facesub.results.entries import entries_of
    from facesub.results.selection import Filter
    from facesub.results.storage import load_run

    stored = load_run(run)
    every = [Part(entry, position) for entry in Filter(only).apply(entries_of(stored)) for position in entry.positions]
    parts = [part for part in every if split in (None, part.number)]
    if not parts:
        raise UserError(f"there is no split {split}; {run} has splits 0 to {max(part.number for part in every)}.")
    if form == "outcomes" or (form == "bob" and len(parts) == 1):
        rows_of = outcome_rows if form == "outcomes" else bob_rows
        with shared.output(out) as file:
            write_csv(file, (row for part in parts for row in rows_of(part)))
        return
    if out is None:
        narrow = ", or pick one with --only and --split" if form == "bob" else ""
        raise UserError(f"that is {len(parts)} sets of scores, which need a folder. Name a new one with --out{narrow}.")
    with new_output(out, folder=True) as folder:
        if form == "bob":
            for part in parts:
                save_csv(folder / f"{part.file_name}.csv", bob_rows(part))
        else:
            names = csu_names(stored.data.names)
            for part in parts:
                write_csu(part, folder / part.file_name if len(parts) > 1 else folder, names)
    click.echo(f"Wrote {out}", err=True)
