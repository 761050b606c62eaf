"""Subjects' names. Whatever their source, one person has one name and a missing label is not a person."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from facesub.core.errors import Problems, UserError, count, some
from facesub.core.grouping import grouped
from facesub.datasets.parts import is_a_split

NUMBER = re.compile(r"[+-]?(?:[0-9]{1,40}(?:[.,][0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?")
_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)(?:\.0+|,00?)")
_SCIENTIFIC = re.compile(r"-?[0-9](?:\.[0-9]{1,40})?[eE][+-][0-9]{2}")
# What pandas, R, SQL and spreadsheets write for no value. Nan and Na are people.
_MISSING = re.compile(
    r"|-?(?:NaN|nan|NAN|[iI]nf)|NA|<NA>|#?[nN]/[aA]|NULL|null|None|none|undefined|missing|[-–—?.]|#[A-Z/0]+[!?]"
)


def number_in(text: str) -> Decimal | None:
    """The value of text that is a number, with a decimal point or comma."""
    return Decimal(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def subject_name(text: str) -> str:
    """A label without what programs add to it: 3.0 and 3.000000e+00 are 3."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if whole := _WHOLE_WITH_POINT.fullmatch(text):
        return whole[1]
    if _SCIENTIFIC.fullmatch(text) and (value := Decimal(text)) == int(value):
        return str(int(value))
    return text


def is_missing(label: str) -> bool:
    return _MISSING.fullmatch(label) is not None


def likeness(subject: str) -> str:
    """Equal for names that may be two spellings of one: P03 and p3, or Jo Lee and jo_lee."""
    unpadded = re.sub(r"(?<![0-9.])0+(?=[0-9])", "", unicodedata.normalize("NFKC", subject))
    return re.sub(r"(?<=.)[ _-]+", " ", unpadded).casefold()


def require_one_spelling(title: str, subjects: Iterable[str]) -> None:
    problems = Problems()
    for alike in grouped(subjects, likeness).values():
        if len(alike) > 1:
            problems.add(
                f"in {title}, the subjects {some(map(repr, sorted(alike)))} differ only in letter case, leading zeros "
                "or spacing. Spell one person one way, and different people differently."
            )
    problems.raise_any()


def require_people(title: str, names: Sequence[str], subjects: Sequence[str]) -> None:
    """`subjects` has the label of each image in `names`."""
    distinct = dict.fromkeys(subjects)
    if missing := [label for label in distinct if is_missing(label)]:
        images = [name for name, label in zip(names, subjects, strict=True) if label in missing]
        raise UserError(
            f"in {title}, {some(map(repr, missing))} stands for the subject of {count(len(images), 'image')}: "
            f"{some(images, 5)}. That marks a missing label. Give each image a subject, "
            "or leave these out with 'exclude' or 'subjects'."
        )
    if is_a_split(distinct):
        raise UserError(
            f"in {title}, the subjects would be {some(map(repr, distinct))}, which are parts of a split, not people. "
            "Take the subject from another folder, column or part of the name."
        )
