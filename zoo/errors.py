"""Wording shared by error messages."""

import difflib
from collections.abc import Iterable
from numbers import Integral


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence that lists what `name` could have been, closest first."""
    names = [str(item) for item in known]
    close = difflib.get_close_matches(str(name), names, n=1)
    listed = ", ".join(map(repr, names[:40])) + (", ..." if len(names) > 40 else "")
    return (f"Did you mean {close[0]!r}? " if close else "") + f"Available: {listed}."


def check_choice(argument: str, value: object, choices: Iterable[object]) -> None:
    if value not in list(choices):
        raise ValueError(f"Unknown {argument} {value!r}. {suggest(value, choices)}")


def check_modality_name(name: object) -> None:
    if not isinstance(name, str) or name in ("", "static", "window_features"):
        raise ValueError(f"A modality's name must be text other than 'static'; got {name!r}.")


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"`level` must be between 0 and 1; got {level}.")


def check_count(argument: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"`{argument}` must be a whole number, at least {least}; got {value!r}.")


def listed(names: str | Iterable[str] | None) -> list[str]:
    """One name or several, as a list."""
    if isinstance(names, bool | Integral):
        raise ValueError(f"Expected a name or a list of names; got {names!r}.")
    return [names] if isinstance(names, str) else list(names or ())
