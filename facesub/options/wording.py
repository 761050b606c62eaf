"""Pydantic's complaints in plain words."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from facesub.core.errors import Problem, choices
from facesub.options import Stray


def worded(error: ValidationError) -> list[Problem]:
    return [Problem(_sentence(detail), _key(detail)) for detail in faults_of(error)]


def faults_of(error: ValidationError) -> list[ErrorDetails]:
    """Without "too short" for a list with faulty entries, which pydantic adds since those entries do not count."""
    details = error.errors(include_url=False)
    above_faults = {detail["loc"][:end] for detail in details for end in range(len(detail["loc"]))}
    return [detail for detail in details if detail["type"] != "too_short" or detail["loc"] not in above_faults]


def _key(detail: ErrorDetails) -> tuple[str | int, ...]:
    """Where a union has tried each of its members, their type names are in the location too."""
    parts = tuple(part for part in detail["loc"] if isinstance(part, int) or "[" not in part)
    return parts or ("",)


def _sentence(detail: ErrorDetails) -> str:
    found, name = detail["input"], str(detail["loc"][-1]) if detail["loc"] else ""
    if isinstance(found, Stray):
        return f"unknown key '{name}'. {choices(name, found.valid)}"
    if detail["type"] == "missing":
        return "a value is missing." if name.isdecimal() else f"the key '{name}' is required."
    text = detail["msg"].removeprefix("Value error, ")
    if detail["type"] != "value_error":
        shown = "nothing" if found is None else repr(found)
        for theirs, ours in _PLAIN_WORDS.items():
            text = text.replace(theirs, ours)
        text = f"{text.partition(', unable to')[0].partition(', got a')[0]}, found {shown[:80]}"
    return text if text.endswith((".", "?")) else f"{text}."


_PLAIN_WORDS = {
    "Input should be greater": "expected a value greater",
    "Input should be less": "expected a value less",
    "Input should be": "expected",
    "a valid integer": "a whole number",
    "a valid number": "a number",
    "a valid boolean": "true or false",
    "a valid string": "text",
    "a valid tuple": "a list",
    "a valid dictionary": "a set of key: value entries",
    "Tuple should have": "expected a list of",
    "Value should have": "expected a list of",
    " after validation": "",
}
