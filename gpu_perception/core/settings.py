"""Settings are declared once, as dataclass fields. Validation and ROS parameters come from them."""

import dataclasses
import difflib
import functools
import math
import numbers
import os
import re
import typing
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .errors import SettingError


@dataclass(frozen=True)
class Setting:
    """One setting's declaration. For a list, `kind` and the range apply to each item."""

    name: str
    kind: type
    is_list: bool = False
    default: Any = ""
    description: str = ""
    between: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False
    with_spaces: bool = False
    """Whether a list's items may hold spaces, so that only commas part them."""

    def check(self, value: Any) -> Any:
        """Return `value` as this setting's type. Text is parsed, since launch arguments are text."""
        if self.default is None and (value is None or str(value).strip().lower() == "unset"):
            return None
        if not self.is_list:
            return self._check_item(value)
        if isinstance(value, str):
            parts = re.split(r"""[,\[\]'"]""" if self.with_spaces else r"""[\s,\[\]'"]""", value)
            value = [part.strip() for part in parts if part.strip()]
        items = np.array(list(value) if isinstance(value, Iterable) else value, object)
        return tuple(self._check_item(str(one) if self.with_spaces else one) for one in items.ravel())

    def _check_item(self, given: Any) -> Any:
        wanted, convert = _KINDS[self.kind]
        try:
            value = convert(given)
        except (TypeError, ValueError, KeyError, OverflowError):
            raise SettingError(f"{self.name} must be {wanted}, not {given!r}") from None
        if self.choices:
            value = value.strip().lower()
            if value not in self.choices:
                raise SettingError(f"{self.name} must be one of {', '.join(self.choices)}, not {given!r}")
        if self.between and not self.between[0] <= value <= self.between[1]:
            raise SettingError(
                f"{self.name} must be from {self.between[0]} to {self.between[1]}, not {given}"
            )
        return value


def _to_bool(value: Any) -> bool:
    words = {"true": True, "yes": True, "on": True, "1": True}
    words |= {"false": False, "no": False, "off": False, "0": False}
    return words[str(value).strip().lower()]


def _to_float(value: Any) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real | str)
        or not math.isfinite(float(value))
    ):
        raise ValueError
    return float(value)


def _to_int(value: Any) -> int:
    number = _to_float(value)
    if not number.is_integer():
        raise ValueError
    return int(number)


_KINDS: dict[type, tuple[str, Callable[[Any], Any]]] = {
    bool: ("true or false", _to_bool),
    int: ("a whole number", _to_int),
    float: ("a finite number", _to_float),
    str: ("text", os.fsdecode),
}


def setting(
    default: Any,
    description: str,
    *,
    between: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = False,
    with_spaces: bool = False,
) -> Any:
    """Declare a field of a `Settings` class. A `live` one may change between frames."""
    details = {"description": description, "between": between, "choices": choices, "live": live}
    return dataclasses.field(default=default, metadata=details | {"with_spaces": with_spaces})


def declared(settings: type) -> dict[str, Setting]:
    """The declarations of a `Settings` class, by name."""
    return _read_fields(settings)


def declarations(classes: Iterable[type], without: Collection[str] = ()) -> dict[str, Setting]:
    """Those of several classes, which may inherit the same ones."""
    found: dict[str, Setting] = {}
    for settings in classes:
        for name, declaration in declared(settings).items():
            if name not in without and found.setdefault(name, declaration) != declaration:
                raise TypeError(f"{settings.__name__} declares {name}, which is another setting's name")
    return found


@functools.cache
def _read_fields(settings: type) -> dict[str, Setting]:
    found = {}
    for field in dataclasses.fields(settings):
        kind: Any = (typing.get_args(field.type) or [field.type])[0]  # T, T | None or tuple[T, ...]
        is_list = typing.get_origin(field.type) is tuple
        found[field.name] = Setting(field.name, kind, is_list, field.default, **field.metadata)
    return found


def unknown_name(name: str, known: Iterable[str]) -> str:
    """Say that `name` is no setting, and which one may have been meant."""
    known = sorted(known)
    close = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(known)}"
    return f"there is no setting {name!r}; {hint}"


@dataclass(frozen=True)
class Settings:
    """Checks every field on construction."""

    def __post_init__(self) -> None:
        for name, declaration in declared(type(self)).items():
            object.__setattr__(self, name, declaration.check(getattr(self, name)))


S = TypeVar("S", bound=Settings)


class Values:
    """Values by name, for any `Settings` classes."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.raw = dict(values)
        """As they were given."""
        self._built: dict[type, Any] = {}

    def __or__(self, changes: Mapping[str, Any]) -> "Values":
        return Values({**self.raw, **changes})

    def given(self, settings: type[Settings]) -> dict[str, Any]:
        return {name: self.raw[name] for name in declared(settings) if name in self.raw}

    def get(self, settings: type[S]) -> S:
        if settings not in self._built:
            self._built[settings] = settings(**self.given(settings))
        return self._built[settings]
