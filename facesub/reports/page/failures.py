"""Where the best method fails: on whom, for whom, under what, and where a rival does not."""

from collections import Counter

from facesub.core.document import Heading, Table
from facesub.core.errors import count, some
from facesub.reports.attributes import attribute_tables
from facesub.reports.figures import vega
from facesub.reports.figures.curves import data_row, opening, where
from facesub.reports.figures.figure import Axis, Figure, Span
from facesub.reports.figures.lineup import Lineup
from facesub.reports.figures.plates import plate
from facesub.reports.page.parts import Aside, Fold, Lead, Part, Section, first_open
from facesub.reports.prose import listed
from facesub.reports.rates import percent
from facesub.reports.subjects import NOBODY, Answers
from facesub.results.coordinates import Condition
from facesub.results.entries import Entry
from facesub.results.private import without_folders

_MOST_SUBJECTS = 10
_MOST_PAIRS = 10
_MOST_PROBES = 100


def section(lineup: Lineup, photos: bool) -> Section:
    study = lineup.study
    conditions = sorted(study.columns, key=lambda condition: condition != lineup.main)
    erring = [condition for condition in conditions if any(entry.rate() < 1 for entry in study.columns[condition])]
    parts: list[Part] = [Lead("Nowhere: every probe was named correctly.")]
    if erring:
        first, *others = erring
        entry = _best_that_errs(lineup, first)
        parts = [
            *_summary(lineup, entry),
            _chart(lineup, entry),
            _subjects(lineup, entry),
            _confusions(lineup, entry),
            plate(study, "mistakes") if photos else None,
            *_attributes(lineup),
        ]
        if disagreements := _disagreements(lineup, first):
            parts += [Heading("Probes that only one of two methods gets right"), *disagreements, Aside(lineup.note)]
        if others:
            parts.append(Heading("Under the other conditions"))
        for condition in others:
            entry = _best_that_errs(lineup, condition)
            tables = [_subjects(lineup, entry), _confusions(lineup, entry)]
            inside = [*_summary(lineup, entry), *tables, *_disagreements(lineup, condition, most=1)]
            parts.append(Fold(study.title(condition), inside))
    return Section("Failures", "Where does it fail?", parts)


def _best_that_errs(lineup: Lineup, condition: Condition) -> Entry:
    return max((entry for entry in lineup.study.columns[condition] if entry.rate() < 1), key=Entry.rate)


def _placed(lineup: Lineup, entry: Entry) -> str:
    return lineup.name(entry) + where(lineup.study, entry.condition)


def _hardest(answers: Answers) -> list[int]:
    """Subjects with errors, by falling share of them, then their number, then the worst rank."""
    errors, probes, ranks = answers.errors, answers.probes, answers.worst_ranks
    return sorted(errors, key=lambda s: (-errors[s] / probes[s], -errors[s], -ranks[s], s))


def _how_many(answers: Answers) -> str:
    if len(answers.errors) <= _MOST_SUBJECTS:
        return "Nobody else was missed."
    return f"These are {_MOST_SUBJECTS} of the {len(answers.errors):,} people with errors."


def _summary(lineup: Lineup, entry: Entry) -> list[Part]:
    answers, names = Answers.of(entry), entry.run.data.subjects
    errors = answers.errors.total()
    splits = f" over {len(entry.positions)} splits" if len(entry.positions) > 1 else ""
    lead = (
        f"{opening(lineup.study, entry.condition)}{lineup.name(entry)} makes {count(errors, 'error')} in "
        f"{count(len(answers.hits), 'probe')}{splits}, on {len(answers.errors):,} of the "
        f"{len(answers.probes):,} people."
    )
    facts = []
    if any(other.rate() == 1 for other in lineup.study.columns[entry.condition]):
        facts.append("It is the best of those that make any.")
    worst = [(subject, times) for subject, times in answers.errors.most_common(3) if times > 1]
    if worst and len(answers.errors) > len(worst):
        share = sum(times for _, times in worst) / errors
        people = listed(names[subject] for subject, _ in worst)
        facts.append(f"{share:.0%} of the errors fall on {count(len(worst), 'person', 'people')}: {people}.")
    if answers.confusions and answers.confusions[0][2] > 1:
        subject, rival, times = answers.confusions[0]
        facts.append(f"The commonest is to take person {names[subject]} for person {names[rival]} ({times}×).")
    return [Lead(lead), " ".join(facts)]


def _chart(lineup: Lineup, entry: Entry) -> Figure | None:
    """None where subjects have one probe each, so that every bar would be the same."""
    answers, names = Answers.of(entry), entry.run.data.subjects
    hardest = _hardest(answers)[:_MOST_SUBJECTS]
    if max(answers.probes.values()) == 1 or len(hardest) < 2:
        return None
    colour = lineup.style(entry.cell.method).colour
    spans, rows = [], []
    for subject in hardest:
        errors, probes = answers.errors[subject], answers.probes[subject]
        share = 100 * errors / probes
        says = f"{names[subject]}: {errors} of {probes} probes missed ({percent(errors / probes)}%)"
        spans.append(Span(names[subject], colour, share, 0, share, f"{errors} of {probes}", says))
        rows.append(data_row(entry, subject=names[subject], probes=probes, errors=errors))
    spec = vega.spans({"": spans}, Axis("Probes missed (%)", 0, spans[0].value))
    title = f"The hardest people for {_placed(lineup, entry)}"
    caption = _how_many(answers)
    alt = f"Bar chart. {some((span.says for span in spans), 3)}."
    return Figure("subjects", title, caption, alt, spec, rows)


def _subjects(lineup: Lineup, entry: Entry) -> Table:
    answers, names = Answers.of(entry), entry.run.data.subjects
    rivals = [other for other in lineup.under(entry.condition).values() if other is not entry]
    errors = [answers.errors, *(Answers.of(rival).errors for rival in rivals)]
    rows = []
    for subject in _hardest(answers)[:_MOST_SUBJECTS]:
        rival, times = answers.taken_for.get(subject, (NOBODY, 0))
        taken_for = "nobody" if rival == NOBODY else f"{names[rival]} ({times}×)"
        counts = [answers.worst_ranks[subject], answers.probes[subject], *(found[subject] for found in errors)]
        rows.append([names[subject], taken_for, *map(str, counts)])
    header = [
        "Person",
        "Most often taken for",
        "Worst rank",
        "Probes",
        *(lineup.name(shown) for shown in (entry, *rivals)),
    ]
    caption = f"Each method's errors on the people who are hardest for {_placed(lineup, entry)}."
    legend = f"{_how_many(answers)} The run's subjects.csv has every person and method."
    return Table(header, rows, caption, legend, labels=2)


def _confusions(lineup: Lineup, entry: Entry) -> Part:
    answers, names = Answers.of(entry), entry.run.data.subjects
    if not answers.confusions or answers.confusions[0][2] == 1:
        return Aside("No person is taken for the same other person twice.")
    times_of = {(subject, rival): times for subject, rival, times in answers.confusions}
    rows = [
        [names[subject], names[rival], str(times), str(times_of.get((rival, subject), 0))]
        for subject, rival, times in answers.confusions[:_MOST_PAIRS]
    ]
    caption = f"Who is taken for whom by {_placed(lineup, entry)}."
    legend = f"The {len(rows)} commonest of {len(times_of):,} pairs." if len(rows) < len(times_of) else ""
    return Table(["Person", "Taken for", "Times", "The other way round"], rows, caption, legend, labels=2)


def _attributes(lineup: Lineup) -> list[Part]:
    tables = attribute_tables(lineup.study)
    if not tables:
        return []
    return [Heading("By what is known of each image"), *first_open(tables, 3)]


def _disagreements(lineup: Lineup, condition: Condition, most: int | None = None) -> list[Part]:
    """The leader against each featured rival, or the `most` nearest."""
    leader = max(lineup.study.columns[condition], key=Entry.rate)
    others = (entry for entry in lineup.under(condition).values() if entry is not leader)
    return [_disagreement(lineup, leader, rival) for rival in sorted(others, key=lambda entry: -entry.rate())[:most]]


def _disagreement(lineup: Lineup, a: Entry, b: Entry) -> Part:
    only_a, only_b = _only(a, b), _only(b, a)
    name_a, name_b = lineup.name(a), lineup.name(b)
    if not only_a and not only_b:
        return f"{name_a} and {name_b} get the same probes right."
    sides = ((name_a, only_a), (name_b, only_b))
    rows = [[name, f"{len(images):,}", some(images, _MOST_PROBES) or "none"] for name, images in sides]
    legend = []
    if len(a.positions) > 1:
        legend.append("An image counts if that happened in some split, and brackets say in how many.")
    if max(len(only_a), len(only_b)) > _MOST_PROBES:
        legend.append("'facesub export' gives every probe's outcome.")
    caption = f"Probes that only one of {name_a} and {name_b} gets right{where(lineup.study, a.condition)}."
    table = Table(["Right only by", "Images", "Which"], rows, caption, " ".join(legend), labels=3)
    return Fold(f"Right only by {name_a}: {count(len(only_a), 'image')}. Only by {name_b}: {len(only_b):,}.", [table])


def _only(entry: Entry, other: Entry) -> list[str]:
    """The images that `entry` alone named in some split, the most frequent first."""
    right, wrong = Answers.of(entry), Answers.of(other)
    found = []
    for image, splits in Counter(right.images[right.hits & ~wrong.hits].tolist()).most_common():
        name = without_folders(entry.run.data.names[image])
        found.append(f"{name} ({splits})" if splits > 1 else name)
    return found
