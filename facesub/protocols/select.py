"""The protocol that chooses gallery and probes by the images' attributes."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, WithJsonSchema

from facesub.core.arrays import Array
from facesub.core.errors import Problems, UserError, count, some
from facesub.datasets.attributes import SUBJECT
from facesub.datasets.base import Catalogue, Roles
from facesub.datasets.names import natural
from facesub.datasets.subjects import number_in
from facesub.options import AnyCase, Options, fold_key, option
from facesub.protocols.base import PROBES
from facesub.protocols.given import Named

_SHOWN_VALUES = 30


class Span(Options):
    start: float | None = option(None, "The least value.", alias="from")
    to: float | None = option(None, "The greatest value.")


def _is_span(given: Any) -> bool:
    return isinstance(given, Mapping) and bool(given) and set(map(fold_key, given)) <= {"from", "to"}


def _values(given: Any) -> Any:
    if _is_span(given):
        return Span.model_validate(given)
    values = given if isinstance(given, list | tuple | range) else [given]
    if not values or not all(isinstance(value, str | int | float | np.number) for value in values):
        raise ValueError("expected a value, a list of values in brackets, or {from: least, to: greatest}")
    return tuple(str(value).strip() for value in values)


def _selection(given: Any) -> Any:
    if not isinstance(given, Mapping) or not given:
        raise ValueError("expected attributes with their values, such as {session: [1, 2]}")
    return given


def _named_sets(given: Any) -> Any:
    """A selection on its own is the only probe set."""
    are_named = any(isinstance(entry, Mapping) and not _is_span(entry) for entry in _selection(given).values())
    return given if are_named else {PROBES: given}


Selection = Annotated[
    dict[str, Annotated[tuple[str, ...] | Span, BeforeValidator(_values)]],
    BeforeValidator(_selection),
    WithJsonSchema({"type": "object", "minProperties": 1}),
]
ProbeSets = Annotated[
    dict[str, Selection],
    Field(min_length=1),
    BeforeValidator(_named_sets),
    WithJsonSchema({"type": "object", "minProperties": 1}),
]


class Select(Named):
    """Gallery and probes chosen by attribute. An image must match every attribute of a selection."""

    kind = "select"
    for_strangers = "set 'unenrolled: impostors'"
    gallery: Selection = option(..., "Attributes, or `subject`, each with a value, a list or `{from, to}`.")
    probes: ProbeSets | None = option(
        None, "A selection, or `{name: selection}` for several probe sets. By default all other images."
    )
    training: Selection | None = option(None, "The selection of training images. By default the gallery.")
    unenrolled: Annotated[Literal["refuse", "impostors"], AnyCase] = option(
        "refuse", "What to do with probes whose subjects are not in the gallery."
    )

    def lists(self, catalogue: Catalogue) -> Roles:
        facts = _Facts(catalogue)
        chosen = self._chosen(facts)
        probe_sets = [key for key in chosen if key[0] == "probes"]
        if not self.allow_overlap:
            self._require_apart(chosen, probe_sets, facts)
        if self.unenrolled == "impostors":
            labels = catalogue.labels
            enrolled = np.isin(labels, labels[chosen["gallery",]])
            chosen["impostors",] = np.any([chosen[key] for key in probe_sets], axis=0) & ~enrolled
            chosen |= {key: chosen[key] & enrolled for key in probe_sets}
        return {key: tuple(catalogue.faces[i].name for i in np.flatnonzero(mask)) for key, mask in chosen.items()}

    def _selections(self) -> dict[tuple[str, ...], Selection]:
        selections: dict[tuple[str, ...], Selection] = {("gallery",): self.gallery}
        if self.training:
            selections["training",] = self.training
        return selections | {("probes", name): selection for name, selection in (self.probes or {}).items()}

    def _chosen(self, facts: "_Facts") -> dict[tuple[str, ...], Array]:
        """A mask over the images for each role."""
        problems = Problems()
        chosen = {}
        for key, selection in self._selections().items():
            chosen[key] = facts.matching(selection, problems, ("protocol", *dict.fromkeys(key)))
        problems.raise_any()
        if not self.probes:
            chosen["probes", PROBES] = ~np.any(list(chosen.values()), axis=0)
        return chosen

    def _require_apart(
        self, chosen: Mapping[tuple[str, ...], Array], probe_sets: list[tuple[str, ...]], facts: "_Facts"
    ) -> None:
        problems = Problems()
        selections = self._selections()
        for key in probe_sets:
            for role, wording in ((("gallery",), "gallery"), (("training",), "training set")):
                if role in chosen and (shared := chosen[key] & chosen[role]).any():
                    attributes = [*selections[role], *selections[key]]
                    problems.add(
                        f"the probe set '{key[1]}' overlaps the {wording} in {count(int(shared.sum()), 'image')}, with "
                        f"{facts.described(attributes, shared)}. That inflates rates. The data set has "
                        f"{facts.described(attributes)}. Choose other values, or set 'allow_overlap: true' to "
                        "replicate a published protocol.",
                        "protocol",
                        *dict.fromkeys(key),
                    )
        problems.raise_any()


class _Facts:
    """Every image's value of each attribute."""

    def __init__(self, catalogue: Catalogue) -> None:
        faces = catalogue.faces
        self.images = len(faces)
        self.columns = {SUBJECT: np.array([face.subject for face in faces], object)}
        for name in dict.fromkeys(name for face in faces for name in face.attributes):
            self.columns.setdefault(fold_key(name), np.array([face.attributes.get(name, "") for face in faces], object))

    def matching(self, selection: Selection, problems: Problems, key: tuple[str, ...]) -> Array:
        mask = np.ones(self.images, bool)
        for attribute, wanted in selection.items():
            with problems.catch(*key, attribute):
                mask &= self._with_value(attribute, wanted)
        if not mask.any():
            problems.add(f"no image matches all of this selection. {self._combinations(selection)}", *key)
        return mask

    def described(self, attributes: Iterable[str], among: Array | None = None) -> str:
        names = dict.fromkeys(map(fold_key, attributes))
        return "; ".join(f"{name} {self._values(name, among)}" for name in names)

    def _with_value(self, attribute: str, wanted: tuple[str, ...] | Span) -> Array:
        column = self.columns.get(fold_key(attribute))
        if column is None:
            known = "; ".join(f"{name} ({self._values(name, most=6)})" for name in self.columns)
            raise UserError(
                f"there is no attribute '{attribute}'. There are: {known}. "
                "Others come from the data set's 'attributes' or a list's further columns."
            )
        keys = {value: _comparable(value) for value in set(column)}
        if isinstance(wanted, Span):
            numbers = {key for key in keys.values() if isinstance(key, Decimal)}
            least = -np.inf if wanted.start is None else wanted.start
            most = np.inf if wanted.to is None else wanted.to
            accepted: set[Decimal | str] = {key for key in numbers if least <= float(key) <= most}
            absent = [] if accepted else [f"from {least:g} to {most:g}"]
        else:
            accepted = set(map(_comparable, wanted))
            existing = set(keys.values())
            absent = [repr(value) for value in wanted if _comparable(value) not in existing]
        if absent:
            raise UserError(f"no image has {attribute} {some(absent)}. Its values are {self._values(attribute)}.")
        return np.array([keys[value] in accepted for value in column])

    def _values(self, attribute: str, among: Array | None = None, most: int = _SHOWN_VALUES) -> str:
        column = self.columns[fold_key(attribute)]
        values = sorted(set(column if among is None else column[among]), key=_order)
        return some((value or "''" for value in values), most)

    def _combinations(self, selection: Selection) -> str:
        names = [name for name in map(fold_key, selection) if name in self.columns]
        rows = set(zip(*(self.columns[name] for name in names), strict=True))
        ordered = sorted(rows, key=lambda row: list(map(_order, row)))
        listed = some((f"({', '.join(row)})" for row in ordered), _SHOWN_VALUES)
        return f"The values of ({', '.join(names)}) that exist are {listed}."


def _comparable(value: str) -> Decimal | str:
    """Numbers match as numbers, so that 5 finds +005, and text in any letter case."""
    number = number_in(value)
    return value.casefold() if number is None else number


def _order(value: str) -> tuple[bool, Decimal, object]:
    number = number_in(value)
    return number is None, number or Decimal(), natural(value)
