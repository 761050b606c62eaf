"""Subjects' names. Whatever their source, one person has one name and a missing label is not a person."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

from facesub.core.errors import Problems, UserError, count, some
from facesub.core.grouping import grouped
from facesub.datasets.parts import are_parts

NUMBER = re.compile(r"[+-]?(?:[0-9]{1,40}(?:[.,][0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?")
_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)(?:\.0+|,00?)")
_SCIENTIFIC = re.compile(r"-?[0-9](?:\.[0-9]{1,40})?[eE][+-][0-9]{2}")
_UNNAMED = re.compile(r"-1|unknowns?|unlabell?ed|unidentified|strangers?|others?|junk", re.IGNORECASE)
# What pandas, R, SQL and spreadsheets write for no value. Nan and Na are people.
_MISSING = re.compile(
    r"|-?(?:NaN|nan|NAN|[iI]nf)|NA|<NA>|#?[nN]/[aA]|NULL|null|None|none|undefined|missing|[-–—?.]|#[A-Z/0]+[!?]"
)

Images = Mapping[str, Sequence[str]]
"""The images' names, by subject."""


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
    return re.sub(r"(?<=.)[ _-]+", " ", unpadded).casefold().rstrip(".")


def unnamed_among(subjects: Collection[str]) -> list[str]:
    """Labels such as unknown and -1, which stand for many people. Of two labels, each is a class."""
    return [subject for subject in subjects if _UNNAMED.fullmatch(subject)] if len(subjects) > 2 else []


def require_one_spelling(title: str, images: Images) -> None:
    problems = Problems()
    for alike in grouped(images, likeness).values():
        if len(alike) > 1 and not _are_numbered_apart({subject: images[subject] for subject in alike}):
            problems.add(
                f"in {title}, the subjects {some(map(repr, sorted(alike)))} differ only in letter case, leading zeros, "
                "spacing or a full stop. Spell one person one way. If they differ, name everyone under 'subjects'."
            )
    problems.raise_any()


def _are_numbered_apart(images: Images) -> bool:
    """Beside 1/a.png, 01/a.png is not another image of the same person, but comes from another set."""
    if len({re.sub(r"\d", "", subject) for subject in images}) > 1:
        return False
    return bool(set.intersection(*(set(map(likeness, names)) for names in images.values())))


def require_people(title: str, images: Images) -> None:
    if missing := [label for label in images if is_missing(label) and not _is_a_name_here(label, images)]:
        names = [name for label in missing for name in images[label]]
        raise UserError(
            f"in {title}, {some(map(repr, missing))} stands for the subject of {count(len(names), 'image')}: "
            f"{some(names, 5)}. That marks a missing label. Give each image a subject, or leave these out with "
            "'exclude'. Or name the real subjects under 'subjects'."
        )
    if are_parts(images):
        raise UserError(
            f"in {title}, the subjects would be {some(map(repr, images))}, which are parts of a split, not people. "
            "Take the subject from another folder, column or part of the name."
        )


def _is_a_name_here(label: str, images: Images) -> bool:
    """NA is a person among other initials, and so is nan, among other names, if the images are called so."""
    if label == "NA" and all(re.fullmatch("[A-Z]{2,3}", other) for other in images):
        return True
    are_named = all(label in re.split(r"[\W\d_]", name) for name in images[label])
    return label in ("NA", "nan", "NAN") and are_named and not any(re.search(r"\d", other) for other in images)
