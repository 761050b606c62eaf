"""Stored outcomes and scores in other programs' forms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError
from facesub.datasets.names import stem
from facesub.reports.study import identify
from facesub.reports.verification import NO_SCORES
from facesub.results.entries import Entry
from facesub.scorers.ranking import by_subject


@dataclass(frozen=True)
class Part:
    """One split of an entry."""

    entry: Entry
    position: int

    @property
    def number(self) -> int:
        run = self.entry.run
        return run.splits[run.outcomes[self.position].split].number

    @property
    def file_name(self) -> str:
        entry, condition = self.entry, self.entry.condition
        design = f"{condition.subjects}x{condition.gallery_per_subject or 'n'}"
        words = [
            entry.cell.method,
            entry.cell.dimensions,
            entry.cell.metric,
            condition.probe_set,
            design,
            f"split{self.number}",
        ]
        if entry.run.data.synthetic:
            words.insert(0, "synthetic")
        return "_".join(_safe(str(word)) for word in words)

    def scores(self) -> tuple[Array, Array, Array]:
        """The distances, and the images behind their rows and columns."""
        run, outcome = self.entry.run, self.entry.run.outcomes[self.position]
        if self.position not in run.scores:
            raise UserError(f"{self.entry.name}, split {self.number}: {NO_SCORES}")
        return (run.scores[self.position], run.splits[outcome.split].queries(outcome.probe_set), run.columns(outcome))


def _safe(name: str) -> str:
    """One word that can name a file, and that differs for different names."""
    word = quote(name, safe="+=")
    return f"%{ord(word[0]):02X}{word[1:]}" if word.startswith((".", "-")) else word


def outcome_rows(part: Part) -> Iterator[dict[str, Any]]:
    run = part.entry.run
    outcome, data = run.outcomes[part.position], run.data
    shared = identify(part.entry) | {"dimensions": outcome.dimensions, "split": part.number}
    notes = "; ".join(run.caveats_of(outcome))
    queries, probes = run.splits[outcome.split].queries(outcome.probe_set), len(run.probes(outcome))
    columns = (values.tolist() for values in (queries, *outcome.matches.arrays().values()))
    for row, (probe, rank, mate, mate_distance, rival, rival_distance) in enumerate(zip(*columns, strict=True)):
        right = rank == 1 and mate >= 0
        match = mate if right else rival
        yield shared | {
            "probe": data.names[probe],
            "subject": data.subjects[data.labels[probe]],
            "impostor": int(row >= probes),
            "rank": rank if mate >= 0 else None,
            "correct": int(right),
            "predicted": data.subjects[data.labels[match]] if match >= 0 else None,
            "match": data.names[match] if match >= 0 and not outcome.per_subject else None,
            "distance": float(f"{mate_distance if right else rival_distance:.8g}"),
            "own_distance": float(f"{mate_distance:.8g}") if mate >= 0 else None,
            "notes": notes,
        }


def bob_rows(part: Part) -> Iterator[dict[str, Any]]:
    """A row for each probe and enrolled subject. bob's scores are similarities, so distances are negated."""
    run = part.entry.run
    data, notes = run.data, "; ".join(run.caveats_of(run.outcomes[part.position]))
    distances, probes, columns = part.scores()
    subjects = [data.subjects[label] for label in np.unique(data.labels[columns])]
    for probe, row in zip(probes, by_subject(distances, data.labels[columns]), strict=True):
        for subject, distance in zip(subjects, row.tolist(), strict=True):
            yield {
                "probe_template_id": data.names[probe],
                "probe_subject_id": data.subjects[data.labels[probe]],
                "bio_ref_template_id": subject,
                "bio_ref_subject_id": subject,
                "score": float(f"{-distance:.9g}"),
                "notes": notes,
            }


def csu_names(names: Sequence[str]) -> list[str]:
    """As in CSU's lists: the file's name, ending in .sfi. Folders, then suffixes, stay if names would clash."""
    stems = [stem(name) for name in names]
    bare = [name.rpartition("/")[2] for name in stems]
    chosen = next((words for words in (bare, stems) if len(set(map(str.casefold, words))) == len(names)), names)
    return [f"{_safe(word)}.sfi" for word in chosen]


def write_csu(part: Part, folder: Path, names: Sequence[str]) -> None:
    """A file for each probe, with a gallery image and its distance on each line. `names` are the run's CSU names."""
    run = part.entry.run
    distances, probes, columns = part.scores()
    if run.outcomes[part.position].per_subject:
        raise UserError(
            f"{part.entry.name} has distances to subjects, not to images as CSU's form needs. Use --format bob."
        )
    folder.mkdir(exist_ok=True)
    gallery = [names[image] for image in columns]
    for probe, row in zip(probes, distances, strict=True):
        lines = (f"{name} {distance:.8e}\n" for name, distance in zip(gallery, row.tolist(), strict=True))
        (folder / names[probe]).write_text("".join(lines), encoding="ascii", newline="\n")
    if caveats := run.caveats_of(run.outcomes[part.position]):
        (folder / "NOTES.txt").write_text(f"These distances: {'; '.join(caveats)}.\n", encoding="utf-8")
