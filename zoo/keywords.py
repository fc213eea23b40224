"""Making keywords easy to find: in `help`, and when one is misspelt."""

import inspect
from collections.abc import Callable
from functools import wraps
from inspect import Parameter
from typing import Annotated, ParamSpec, TypeVar, get_args, get_origin, get_type_hints

from zoo.errors import suggest

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Public = TypeVar("Public", bound=Callable[..., object])


def suggests_keywords(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """For a public function whose options are all in its signature."""
    known = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    called = function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def checked(*args: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        for name in keywords:
            if name not in known:
                raise TypeError(f"{called}() has no keyword {name!r}. {suggest(name, known)}")
        return function(*args, **keywords)

    return checked


class _Default:
    def __repr__(self) -> str:
        return "default"


def typed_options(subject: Callable[..., object]) -> dict[str, tuple[object, str]]:
    """The type and any description of each key in a signature's `**options: Unpack[...]`."""
    *_, options = inspect.signature(subject).parameters.values()
    (keys,) = get_args(options.annotation)
    hints = get_type_hints(keys, include_extras=True).items()
    return {n: get_args(hint) if get_origin(hint) is Annotated else (hint, "") for n, hint in hints}


def lists_options(subject: Public) -> Public:
    """Shows the `typed_options` of a function or class in its signature and its docstring.

    Editors read them from the annotation; `help` and Jupyter look only at these.
    """
    options = typed_options(subject)
    function = vars(subject)["__init__"] if isinstance(subject, type) else subject
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=_Default(), annotation=hint)
        for name, (hint, _) in options.items()
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*named, *added, rest])
    lines = "".join(f"\n    {name}: {text}" for name, (_, text) in options.items() if text)
    if lines and subject.__doc__:  # Python drops docstrings under -OO
        before, example, after = inspect.cleandoc(subject.__doc__).partition("\n\nExample:")
        subject.__doc__ = f"{before}\n\nOptions:{lines}{example}{after}\n"
    return subject
