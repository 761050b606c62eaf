"""What the stored formats share."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from facesub.core.arrays import Array
from facesub.core.errors import UserError


class Storable:
    """A dataclass that a model file can hold. The file knows it by `stored_as`, which must never change."""

    stored_as: ClassVar[str]
    kinds: ClassVar[dict[str, type["Storable"]]] = {}

    def __init_subclass__(cls) -> None:
        cls.stored_as = vars(cls).get("stored_as", cls.__name__)
        Storable.kinds.setdefault(cls.stored_as, cls)


def packed_json(plain: object) -> Array:
    """Plain data as an array of bytes, to lie among other arrays."""
    return np.frombuffer(json.dumps(plain).encode(), np.uint8)


def require_format(path: object, header: Mapping[str, Any], newest: int) -> None:
    if header.get("format_version") not in range(1, newest + 1):
        raise UserError(
            f"{path} has format version {header.get('format_version')}, and this facesub reads "
            f"versions up to {newest}. Upgrade facesub."
        )
