"""Options are declared once, as frozen models. Validation, the schema and the reference come from them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from facesub.core.errors import choices


class Scalar(str):
    """Text from a config, as typed. The option that receives it decides whether it is a number."""

    folder = Path()
    quoted = False


@dataclass(frozen=True)
class Stray:
    """Stands in for the value of an unknown key, to bring the valid keys to the error message."""

    valid: tuple[str, ...]


def option(default: Any, description: str, **rules: Any) -> Any:
    """Declare an option; a default of `...` makes it required."""
    return Field(default, description=description, **rules)


def fold_key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


def as_mapping(entry: Any) -> dict[str, Any] | None:
    """An entry with its keys folded, where a bare word stands for a kind."""
    if isinstance(entry, str):
        return {"kind": entry}
    if isinstance(entry, Mapping):
        return {fold_key(key): value for key, value in entry.items()}
    return None


class Options(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        valid = cls.option_names()
        folded = {fold_key(key): value for key, value in given.items()}
        return {
            key: value if key in valid else Stray(valid)
            for key, value in folded.items()
            if value is not None or key not in valid
        }

    @classmethod
    def option_names(cls) -> tuple[str, ...]:
        return tuple(field.alias or name for name, field in cls.model_fields.items())

    def idle(self) -> dict[str, str]:
        """The options that have no effect beside the others, each with the reason."""
        return {}

    def set_in_vain(self) -> dict[str, str]:
        """The idle options that were moved from their defaults."""
        fields = type(self).model_fields
        return {name: reason for name, reason in self.idle().items() if getattr(self, name) != fields[name].default}

    def spelled_out(self) -> dict[str, Any]:
        """Plain data with every default that matters filled in; validating it gives an object that does the same."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=set(self.idle()))


class Kind(Options):
    """One of several alternatives, chosen in a config by `kind`."""

    kind: ClassVar[str]

    def spelled_out(self) -> dict[str, Any]:
        return {"kind": self.kind, **super().spelled_out()}


K = TypeVar("K", bound=Kind)
T = TypeVar("T")


class Registry(Generic[K]):
    """The kinds of one config key. As pydantic metadata it parses, writes and describes them."""

    def __init__(self, noun: str, *kinds: type[K], default: str | None = None) -> None:
        self.noun = noun
        self.default = default
        self.kinds: dict[str, type[K]] = {}
        self.find_installed: Callable[[str], type[K] | None] = lambda name: None
        self.add(*kinds)

    def add(self, *kinds: type[K]) -> None:
        self.kinds |= {kind.kind: kind for kind in kinds}

    def find(self, name: str) -> type[K]:
        kind = self.kinds.get(fold_key(name)) or self.find_installed(name)
        if kind is None:
            raise ValueError(f"unknown {self.noun} '{name}'. {choices(name, self.kinds)}")
        return kind

    def entry(self, given: Any) -> dict[str, Any]:
        """A config's entry in full: a mapping with folded keys and a `kind`."""
        options = as_mapping(given.spelled_out() if isinstance(given, Kind) else given)
        if options is None:
            raise ValueError(f"expected a {self.noun}, as a name or as {{kind: name, option: value}}")
        if not isinstance(options.setdefault("kind", self.default), str):
            raise ValueError(f"a {self.noun} needs one 'kind', from: {', '.join(self.kinds)}")
        return options

    def parse(self, given: Any) -> K:
        options = self.entry(given)
        return self.find(options.pop("kind")).model_validate(options)

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            self.parse, serialization=core_schema.plain_serializer_function_ser_schema(lambda kind: kind.spelled_out())
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, _: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"x-registry": self.noun}


def expecting(wording: str) -> WrapValidator:
    """Replace the complaints of a union's members by one sentence on what is allowed."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value.strip().lower().replace(" ", "") if isinstance(value, str) else value)
        except ValidationError:
            raise PydanticCustomError("expecting", "expected {wording}", {"wording": wording}) from None

    return WrapValidator(validate)


class _OneOrMany:
    """Lets a single value stand for a list of one."""

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: value if isinstance(value, list | tuple | range) else [value], handler(source)
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, write: GetJsonSchemaHandler) -> dict[str, Any]:
        many = write(schema)
        return {"anyOf": [many["items"], many]}


def _beside_config(value: Any) -> Path:
    if not isinstance(value, str | Path) or "\0" in str(value):
        raise ValueError("expected a path")
    folder = value.folder if isinstance(value, Scalar) else Path()
    try:
        return (folder / Path(str(value).replace("\\", "/")).expanduser()).resolve()
    except (RuntimeError, OSError) as error:
        raise ValueError(f"'{value}' is not a usable path ({error})") from None


def _whole(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a whole number, found true or false")
    return float(value) if isinstance(value, str) and re.fullmatch(r"[0-9.]+[eE]\+?[0-9]", value) else value


Many = Annotated[tuple[T, ...], _OneOrMany()]
Location = Annotated[Path, BeforeValidator(_beside_config)]
# With `ge` and `le` here, pydantic would drop the narrower bounds that an option declares.
Count = Annotated[int, Field(gt=0, lt=10**9), BeforeValidator(_whole)]
Whole = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
AnyCase = BeforeValidator(lambda value: fold_key(value) if isinstance(value, str) else value)
AsNumber = BeforeValidator(lambda value: int(value) if isinstance(value, str) and value.isdecimal() else value)
