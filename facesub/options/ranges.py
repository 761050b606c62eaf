"""Options that take a number, a list of numbers or a range."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from facesub.core import limits
from facesub.options import Count, Many, Options, expecting, option


class Range(Options):
    start: Count = option(..., "The first value.", alias="from")
    to: Count = option(..., "The last value, included if a step lands on it.")
    step: Count = option(1, "The distance between values.")


def _expand(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    span = Range.model_validate(given)
    values = range(span.start, span.to + 1, span.step)
    if not values:
        raise ValueError(f"the range from {span.start} to {span.to} is empty")
    if len(values) > limits.CELLS:
        raise ValueError(f"the range has {len(values):,} values; the limit is {limits.CELLS:,}. Raise 'step'")
    return values


def distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("the list is empty; give at least one value")
    return tuple(dict.fromkeys(values))


def _schema(item: dict[str, Any]) -> WithJsonSchema:
    span = {
        "type": "object",
        "properties": dict.fromkeys(("from", "to", "step"), _NUMBER),
        "required": ["from", "to"],
        "additionalProperties": False,
    }
    return WithJsonSchema({"anyOf": [item, {"type": "array", "items": item, "minItems": 1}, span]})


_NUMBER = {"type": "integer", "minimum": 1}

Dimension = Annotated[Count | Literal["all", "auto"], expecting("a whole number of at least 1, 'all' or 'auto'")]
Counts = Annotated[Many[Count], BeforeValidator(_expand), AfterValidator(distinct), _schema(_NUMBER)]
Dimensions = Annotated[
    Many[Dimension],
    BeforeValidator(_expand),
    AfterValidator(distinct),
    _schema({"anyOf": [_NUMBER, {"enum": ["all", "auto"]}]}),
]
