"""Which results a chart has room for, what they are called there, and how each looks."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from statistics import fmean

from facesub.core.caveats import ON_PROBES, UNCONVERGED
from facesub.core.grouping import grouped
from facesub.reports.figures.figure import Style
from facesub.reports.study import Study
from facesub.results.coordinates import Condition
from facesub.results.entries import Entry, is_sweep

MOST_LINES = 10

# After Okabe and Ito, for colour-blind readers, and moved to stand out from both white and near-black.
_COLOURS = (
    *("#1f77c4", "#d55e00", "#009e73", "#c4629a", "#b08500"),
    *("#7f7f7f", "#8a63d2", "#1a9fc0", "#a0623c", "#739412"),
)
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right")
_DASHES = ((1, 0), (7, 3), (2, 3), (9, 3, 2, 3))


def marked(name: str, entries: Sequence[Entry]) -> str:
    """The name, with what a reader of a legend must know about these results."""
    marks = [caveat for caveat in (UNCONVERGED, ON_PROBES) if any(caveat in entry.caveats for entry in entries)]
    return ", ".join([name, *marks])


def common_name(entries: Sequence[Entry]) -> str:
    """One name for a line's entries under several conditions, whose dimensions may differ."""
    first = entries[0]
    if all(entry.name == first.name for entry in entries):
        return first.name
    dimensions = " / ".join(dict.fromkeys(entry.dimensions for entry in entries))
    return f"{first.method} ({dimensions}, {first.cell.metric})"


class Lineup:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.swept = is_sweep(study.entries)
        self.main = max(study.columns, key=lambda condition: condition.subjects)
        # From the whole run, so that a filtered page has the same colours.
        cells = dict.fromkeys(outcome.cell for outcome in study.runs[0].outcomes)
        self._numbers = {method: n for n, method in enumerate(dict.fromkeys(cell.method for cell in cells))}
        for cell in cells:  # a varied method's family looks like its first member
            self._numbers.setdefault(str(cell.get("family") or cell.method), self._numbers[cell.method])

    @cached_property
    def has_short_names(self) -> bool:
        """Whether each method was run one way only."""
        cells = {entry.cell for entry in self.study.entries}
        return len(cells) == len({cell.method for cell in cells})

    def name(self, entry: Entry) -> str:
        """For sentences: without the dimensions and the metric, where those tell nothing apart."""
        return entry.method if self.has_short_names else entry.name

    def style(self, method: str, variant: int = 0) -> Style:
        """A method has one colour. Its variants within a chart differ in marker and dashes."""
        number = self._numbers[method]
        return Style(
            _COLOURS[number % len(_COLOURS)],
            _SHAPES[(number + variant) % len(_SHAPES)],
            _DASHES[variant % len(_DASHES)],
        )

    def styles(self, methods: dict[str, str]) -> dict[str, Style]:
        """A style for each name in a legend, given its method."""
        variants = grouped(methods, methods.__getitem__)
        return {name: self.style(method, variants[method].index(name)) for name, method in methods.items()}

    @cached_property
    def contenders(self) -> list[list[Entry]]:
        """Each cell's entries under all conditions. In a sweep, each series' best entry under each."""
        entries = self.study.entries
        if self.swept:
            series = grouped(entries, lambda entry: (entry.series, entry.condition))
            entries = [max(found, key=Entry.rate) for found in series.values()]
        return list(grouped(entries, self._contender).values())

    def _contender(self, entry: Entry) -> Hashable:
        return entry.series if self.swept else entry.cell

    @cached_property
    def featured(self) -> dict[str, list[Entry]]:
        """The contenders that a chart has room for, by name."""
        leader = max(self.study.columns[self.main], key=Entry.rate)
        return {marked(common_name(entries), entries): entries for entries in highest(self.contenders, leader)}

    @cached_property
    def legend(self) -> dict[str, Style]:
        return self.styles({name: entries[0].cell.method for name, entries in self.featured.items()})

    def under(self, condition: Condition) -> dict[str, Entry]:
        """The featured entries of one condition, by their name in the legend."""
        every = ((name, entry) for name, entries in self.featured.items() for entry in entries)
        return {name: entry for name, entry in every if entry.condition == condition}

    @property
    def note(self) -> str:
        """What `featured` leaves out."""
        notes = [left_out(len(self.featured), len(self.contenders))]
        if self.swept:
            notes.append("Each method is shown at its best number of dimensions, chosen on the probes.")
        return " ".join(notes).strip()


def highest(groups: Sequence[list[Entry]], leader: Entry | None = None) -> list[list[Entry]]:
    """The groups with the highest mean rates, and that of the `leader`, in their own order."""
    best = sorted(groups, key=lambda entries: (leader not in entries, -fmean(map(Entry.rate, entries))))[:MOST_LINES]
    return [entries for entries in groups if entries in best]


def left_out(shown: int, total: int) -> str:
    return f"Only the {shown} with the highest rates are drawn, of {total}." if shown < total else ""
