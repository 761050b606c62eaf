"""Facts about each image, such as its light or session, taken from its path."""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator

from facesub.core.errors import Problem, UserError, count, some
from facesub.options import fold_key

SUBJECT = "subject"


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"'{pattern}' is not a regular expression ({error})") from None


def _named_groups(pattern: str) -> str:
    groups = compiled(pattern).groupindex
    if not groups:
        raise ValueError(f"'{pattern}' needs a named group for each attribute, as in '_S(?P<session>\\d)_'")
    if SUBJECT in map(fold_key, groups):
        raise ValueError(f"every image has the attribute '{SUBJECT}' already. Give the group another name")
    return pattern


AttributePattern = Annotated[str, AfterValidator(_named_groups)]


def attributes_in(names: Sequence[str], pattern: str, notes: list[str]) -> list[dict[str, str]]:
    """What the pattern's named groups find in each name. Where they find nothing, the value is empty."""
    expression = re.compile(pattern)
    matches = [expression.search(name) for name in names]
    unmatched = [name for name, match in zip(names, matches, strict=True) if not match]
    if len(unmatched) == len(names):
        text = f"'{pattern}' matches no image's name. The names are {some(names, 3)}."
        raise UserError(Problem(text, ("dataset", "attributes")))
    if unmatched:
        notes.append(f"No {some(expression.groupindex)} in {count(len(unmatched), 'name')}: {some(unmatched, 3)}.")
    nothing = dict.fromkeys(expression.groupindex, "")
    return [match.groupdict("") if match else nothing for match in matches]
