"""Which of a table's columns, or of a file's variables, holds the subjects."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from facesub.core.errors import Problem, UserError, some
from facesub.datasets.parts import are_parts
from facesub.datasets.subjects import subject_name
from facesub.options import fold_key

Columns = Mapping[str, Sequence[str]]
"""Cells by their column's title."""

_IMAGE = r"(?:image|img|file|photo|picture|face|sample)"
_IMAGE_TITLE = re.compile(rf"(?:{_IMAGE}|rel|relative|full)?(?:file)?(?:path|pth|name)s?|{_IMAGE}(?:s|id|file)?")
_ENDING = r"(?:s|ids?|names?|labels?|no|nr|num|number|index|idx|code)?"
_PERSON_TITLE = re.compile(
    rf"(?:subject|subj|person|people|identity|identities|individual|client|participant|actor|speaker|celebrity){_ENDING}|pid"
)
_LABEL_TITLE = re.compile(
    rf"(?:label|lbl|class|classes|target|category|user|reference){_ENDING}|gnd|groundtruth|y|ids?|names?|who"
)
_TRAIT_TITLE = re.compile(
    rf"(?:gender|sex|age|race|ethnicity|pose|yaw|session|emotion|expression|light|lighting|illumination|glasses|camera"
    rf"|date|year|split|set|subset|fold|usage|partition|score|quality|width|height|notes?|comments?){_ENDING}"
)


def _bare(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())


def is_image_title(title: str) -> bool:
    return _IMAGE_TITLE.fullmatch(_bare(title)) is not None


def is_person_title(title: str) -> bool:
    return _PERSON_TITLE.fullmatch(_bare(title)) is not None


def is_subject_title(title: str) -> bool:
    """Also for titles such as `label`, which may stand for something else."""
    return is_person_title(title) or _LABEL_TITLE.fullmatch(_bare(title)) is not None


def column_titles(path: Path, titles: Sequence[str], width: int) -> list[str]:
    """A distinct title for each column. One that has none is called by its number, as in column3."""
    keys: dict[str, None] = {}
    for column in range(width):
        key = fold_key(titles[column]) if column < len(titles) else ""
        if key in keys and (is_subject_title(key) or is_image_title(key)):
            raise UserError(f"{path} has two columns called '{key}'. Rename one.")
        keys[key if key and key not in keys else untitled(column)] = None
    return list(keys)


def untitled(column: int) -> str:
    return f"column{column + 1}"


def same_grouping(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two lists of labels differ only in what they call the groups."""
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def subject_column(path: Path, columns: Columns, chosen: str | None, notes: list[str]) -> str | None:
    """The title of the subjects' column, if any may be. `chosen` is the config's word on it."""
    if chosen is not None:
        return _chosen(path, columns, chosen)
    if "subject" in columns:
        return "subject"
    candidates = [title for title in columns if is_person_title(title)]
    if not candidates:
        grouping = [title for title, cells in columns.items() if 1 < len(set(cells)) < len(cells)]
        possible = [title for title in grouping or columns if _may_be_subjects(title, columns[title])]
        candidates = [title for title in possible if is_subject_title(title)] or possible
    if not candidates:
        return None
    labels = [list(map(subject_name, columns[title])) for title in candidates]
    if not all(same_grouping(labels[0], other) for other in labels[1:]):
        raise UserError(
            f"in {path}, the subjects could be {described(columns, candidates)}. "
            f"Say which in the data set, as in subject: {candidates[0]}"
        )
    if len(columns) > 1 and not is_person_title(candidates[0]):
        notes.append(f"The subjects are taken from '{candidates[0]}' in {path.name}.")
    return candidates[0]


def _may_be_subjects(title: str, cells: Sequence[str]) -> bool:
    return not _TRAIT_TITLE.fullmatch(_bare(title)) and not are_parts(set(cells))


def titles_for(chosen: str) -> tuple[str, str]:
    """A config gives a column by its title or its number."""
    return fold_key(chosen), f"column{chosen}"


def _chosen(path: Path, columns: Columns, chosen: str) -> str:
    for title in titles_for(chosen):
        if title in columns:
            return title
    text = f"{path} has no labels called '{chosen}'. It has {described(columns, list(columns)) or 'none'}."
    raise UserError(Problem(text, ("dataset", "subject")))


def described(columns: Columns, titles: Sequence[str]) -> str:
    """Titles with the first values under them."""
    return some((f"{title} ({some(list(dict.fromkeys(columns[title]))[:3])[:60]})" for title in titles), 6)
