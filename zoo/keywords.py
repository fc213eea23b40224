"""Naming the keyword that a misspelt one may have meant, as Python itself does only from 3.13."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from zoo.errors import suggest

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")


def suggests_keywords(function: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """For a public function whose options are all in its signature."""
    known = [name for name in inspect.signature(function).parameters if name != "self"]

    @wraps(function)
    def checked(*args: Arguments.args, **keywords: Arguments.kwargs) -> Outcome:
        for name in keywords:
            if name not in known:
                raise TypeError(
                    f"{function.__name__}() has no keyword {name!r}. {suggest(name, known)}"
                )
        return function(*args, **keywords)

    return checked
