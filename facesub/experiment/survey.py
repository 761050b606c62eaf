"""A first look at a data set: what its images are like, whatever is wrong with some of them."""

from collections import Counter
from dataclasses import replace
from itertools import takewhile

from facesub.core import parallel
from facesub.core.document import Block, Table
from facesub.core.errors import Problems, count, some
from facesub.core.grouping import grouped
from facesub.core.progress import progress
from facesub.datasets.base import Catalogue, Face
from facesub.experiment.illustration import thumbnails
from facesub.preprocess.base import Frame, Steps, run_steps
from facesub.preprocess.loading import checked, eyes_for, identity_of, is_blank
from facesub.results.records import Strip

_SHEET_SUBJECTS = 6
_SHEET_IMAGES = 10


class Survey:
    """Reads every image once. `sizes` are (width, height); unreadable images are in `problems`."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.problems = catalogue, Problems()

        def look(face: Face) -> tuple[Face, tuple[int, ...], bytes, bool, bool] | None:
            advance()
            with self.problems.catch():
                picture = face.origin.read()
                pixels = checked(picture, face.name)
                return face, pixels.shape[::-1], identity_of(pixels), is_blank(pixels), picture.synthetic
            return None

        with progress("Reading images", len(catalogue.faces)) as advance:
            seen = [found for found in parallel.each(look, catalogue.faces) if found]
        if not seen:
            self.problems.raise_any()
        self.faces, sizes, identities, blank, synthetic = zip(*seen, strict=True)
        self.sizes: dict[str, tuple[int, ...]] = {face.name: size for face, size in zip(self.faces, sizes, strict=True)}
        self.blank = [face.name for face, empty in zip(self.faces, blank, strict=True) if empty]
        self.twins = [
            [self.faces[i] for i in group]
            for group in grouped(range(len(identities)), identities.__getitem__).values()
            if len(group) > 1
        ]
        self.synthetic = any(synthetic)
        self.counts = Counter(face.subject for face in self.faces)

    @property
    def title(self) -> str:
        title = self.catalogue.title
        return f"synthetic {title}" if self.synthetic and "synthetic" not in title else title

    def description(self) -> list[Block]:
        fewest, most = min(self.counts.values()), max(self.counts.values())
        sizes = Counter(self.sizes.values()).most_common()
        facts = {
            "Images": f"{len(self.faces):,}",
            "Subjects": f"{len(self.counts):,}: {some(self.counts, 5)}",
            "Images per subject": f"{fewest}{f' to {most}' * (most > fewest)}",
            "Sizes": some((f"{width}×{height} ({count(n, 'image')})" for (width, height), n in sizes), 5),
            "Identical images": some(" = ".join(face.name for face in group) for group in self.twins) or "none",
            "Blank images": some(self.blank) or "none",
            "Partitions": ", ".join(f"{name} {len(names)}" for name, names in self.catalogue.partitions.items()),
            "Credit": "" if self.synthetic else self.catalogue.credit,
        }
        return [
            Table(["Data set", self.title], [[key, value] for key, value in facts.items() if value]),
            *self.catalogue.notes,
        ]

    def contact_sheet(self, steps: Steps) -> bytes:
        """A PNG of the first subjects' images, each row followed by its preprocessed form."""
        from facesub.reports.drawing import styled
        from facesub.reports.plates import plate

        steps = tuple(takewhile(lambda step: not step.gives_features, steps))
        strips = []
        for subject, faces in list(grouped(self.faces, lambda face: face.subject).items())[:_SHEET_SUBJECTS]:
            shown = faces[:_SHEET_IMAGES]
            before = [checked(face.origin.read(), face.name) for face in shown]
            strips.append(Strip("sheet", subject, [face.name.rpartition("/")[2] for face in shown], thumbnails(before)))
            if steps:
                eyes = eyes_for(replace(self.catalogue, faces=tuple(shown)), [steps])
                normalised = shown[0].origin.read().normalised
                after = [
                    run_steps(steps, Frame(pixels, at, normalised=normalised))[0]
                    for pixels, at in zip(before, eyes, strict=True)
                ]
                strips.append(Strip("sheet", "preprocessed", strips[-1].captions, thumbnails(after)))
        with styled():
            return plate("sheet", f"Contact sheet: {self.title}", "", strips).saved("png")
