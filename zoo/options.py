"""Options that are declared by a signature, and checked against its annotations."""

import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from zoo.errors import suggest

Options = dict[str, Any]  # the values' types are declared by each model's own signature
_KINDS: dict[object, tuple[type | types.UnionType, str]] = {
    bool: (bool | np.bool_, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    type(None): (type(None), "None"),
    Sequence: (Sequence | np.ndarray, "a list"),
    Mapping: (Mapping, "a dict"),
    dict: (Mapping, "a dict"),
}


_signature = cache(inspect.signature)


def parameters_of(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    return _signature(function).parameters


def _alternatives(hint: object) -> list[object]:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return list(typing.get_args(hint)) if is_union else [hint]


def check_value(name: str, value: object, hint: object) -> None:
    """Annotations other than plain types, literals and their unions accept anything."""
    allowed: list[str] = []
    for option in _alternatives(hint):
        origin = typing.get_origin(option) or option
        if origin is Literal:
            choices = typing.get_args(option)
            if isinstance(value, str | bool) and value in choices:
                return
            allowed += map(repr, choices)
        elif origin not in _KINDS or isinstance(value, _KINDS[origin][0]):
            return
        else:
            allowed.append(_KINDS[origin][1])
    shown = repr(value) if isinstance(value, str | Real | None) else f"a {type(value).__name__}"
    *others, last = allowed
    listing = f"{', '.join(others)} or {last}" if others else last
    raise ValueError(f"`{name}` must be {listing}; got {shown}.")


def check_known(model: str, given: Mapping[str, object], known: Sequence[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise ValueError(f"{model!r} has no option {unknown[0]!r}. {suggest(unknown[0], known)}")


def check_fields(settings: object) -> None:
    for name, parameter in parameters_of(type(settings)).items():
        check_value(name, getattr(settings, name), parameter.annotation)
