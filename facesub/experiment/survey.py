"""A first look at a data set: what its images are like, whatever is wrong with some of them."""

from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np

from facesub.core.document import Block, Table
from facesub.core.errors import Problems, count, some
from facesub.core.grouping import grouped
from facesub.datasets.base import Catalogue
from facesub.datasets.finding import NO_FACE
from facesub.datasets.synthetic import credit_of, title_of
from facesub.experiment.sheets import COLUMNS, Tile, sheet, small_picture
from facesub.preprocess.base import Steps, run_steps
from facesub.preprocess.copies import groups_of
from facesub.preprocess.loading import locate_eyes
from facesub.preprocess.reading import Reading

_SHEET_SUBJECTS = 6


class Survey:
    """Reads every image. `sizes` are (width, height); unreadable images are in `problems`, and in nothing else.

    `twins` are the groups of copies of one photo, each led by the one that an experiment keeps.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.problems = catalogue, Problems()
        every = catalogue.faces
        reading = Reading(every)
        for i in reading.sample():
            reading.read(i)
        reading.each(reading.read)
        for _, text in sorted(reading.unreadable.items()):
            self.problems.add(text)
        readable = [i for i in range(len(every)) if i not in reading.unreadable]
        if not readable:
            self.problems.raise_any()
        self.faces = tuple(every[i] for i in readable)
        self.sizes: dict[str, tuple[int, ...]] = {
            every[i].name: tuple(reading.seen.sizes[i, ::-1].tolist()) for i in readable
        }
        self.blank = [every[i].name for i in np.flatnonzero(reading.seen.blank)]
        self.twins = [[every[i] for i in group] for group in groups_of(reading.leaders())]
        self.synthetic = reading.synthetic[readable]
        self.counts = Counter(face.subject for face in self.faces)
        self.title = title_of(catalogue, self.synthetic)

    def description(self) -> list[Block]:
        fewest, most = min(self.counts.values()), max(self.counts.values())
        sizes = Counter(self.sizes.values()).most_common()
        facts = {
            "Images": f"{len(self.faces):,}",
            "Subjects": f"{len(self.counts):,}: {some(self.counts, 5)}",
            "Images per subject": f"{fewest} to {most}" if most > fewest else str(most),
            "Sizes": some((f"{width}×{height} ({count(n, 'image')})" for (width, height), n in sizes), 5),
            "Copies of one photo": some(" = ".join(face.name for face in group) for group in self.twins) or "none",
            "Blank images": some(self.blank) or "none",
            "Partitions": ", ".join(f"{name} {len(names)}" for name, names in self.catalogue.partitions.items()),
            "Credit": credit_of(self.catalogue, self.synthetic),
        }
        return [
            Table(["Data set", self.title], [[key, value] for key, value in facts.items() if value]),
            *self.catalogue.notes,
        ]

    def contact_sheet(self, steps: Steps) -> bytes:
        """A PNG of the first subjects' images, each row followed by its preprocessed form."""
        steps = tuple(takewhile(lambda step: not step.gives_features, steps))
        rows = []
        for subject, faces in list(grouped(self.faces, lambda face: face.subject).items())[:_SHEET_SUBJECTS]:
            shown = tuple(faces[:COLUMNS])
            located, reading = locate_eyes(replace(self.catalogue, faces=shown), [steps]), Reading(shown, copies=False)
            before, after = [], []
            for i, face in enumerate(shown):
                frame = reading.read(i, located.eyes[i], located.detected)
                assert frame is not None
                name = face.name.rpartition("/")[2]
                before.append(Tile(small_picture(frame.pixels), name, subject))
                if i in located.faceless:
                    after.append(Tile(before[-1].picture, name, NO_FACE, alarming=True))
                else:
                    after.append(Tile(small_picture(run_steps(steps, frame)[0]), name, "preprocessed"))
            rows += [before, after] if steps else [before]
        return sheet(f"Contact sheet: {self.title}", rows)
