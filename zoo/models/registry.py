"""Builders by name."""

import fnmatch
import inspect
import math
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import keras

from zoo.errors import suggest
from zoo.models.shapes import resolve_shapes

Builder = Callable[..., keras.Model]
CLASSICAL = ("svm", "rf", "ghmm", "gbdt")
RANKERS = ("elm", "esn", "mlp", "rnn")
SHAPE_ARGUMENTS = ("modalities", "static", "classes")
_builders: dict[str, Builder] = {}
_building = threading.RLock()


def register(name: str | Builder, builder: Builder | None = None) -> Any:
    """Add a sequence classifier: `@register`, `@register("name")` or `register("name", builder)`.

    The builder is called with `modalities`, `static`, `classes` and the user's options, and returns
    an uncompiled Keras model with the inputs and output of `build`. It receives `seed`, `budget`
    and `scores` only if it has such parameters.
    """
    if not isinstance(name, str):
        return register(name.__name__, name)
    if builder is None:
        return lambda function: register(name, function)
    if is_built_in(name):
        raise ValueError(f"{name!r} is a built-in model; choose another name.")
    _builders[name] = builder
    return builder


def is_built_in(name: str) -> bool:
    module = getattr(_builders.get(name), "__module__", "")
    return name in CLASSICAL or module.startswith("zoo.models.")


def user_builders() -> dict[str, Builder]:
    """For sending to another process, which passes them to `adopt`."""
    return {name: builder for name, builder in _builders.items() if not is_built_in(name)}


def adopt(builders: dict[str, Builder]) -> None:
    _builders.update(builders)


def list_models(pattern: str = "*") -> list[str]:
    """The names that `build` takes, filtered by a shell-style pattern."""
    return sorted(fnmatch.filter(_builders, pattern))


def get_builder(name: str) -> Builder:
    if name in CLASSICAL:
        raise ValueError(
            f"{name!r} isn't a Keras graph; use zoo.Classifier({name!r}) or zoo.compare."
        )
    if name not in _builders:
        raise ValueError(
            f"Unknown model {name!r}. {suggest(name, [*list_models(), *CLASSICAL])} "
            "A model of your own needs zoo.register first."
        )
    return _builders[name]


def accepts(model: str | Callable[..., Any], option: str) -> bool:
    return (
        option
        in inspect.signature(get_builder(model) if isinstance(model, str) else model).parameters
    )


def check_options(name: str, function: Callable[..., Any], options: dict[str, Any]) -> None:
    parameters = inspect.signature(function).parameters
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
        for option in options.keys() - parameters.keys():
            known = [key for key in parameters if key not in SHAPE_ARGUMENTS]
            raise ValueError(f"{name!r} has no option {option!r}. {suggest(option, known)}")


def trainable_parameters(model: keras.Model) -> int:
    """What a classifier's budget counts; `count_params` includes batch norm's statistics."""
    return sum(math.prod(weight.shape) for weight in model.trainable_weights)


@contextmanager
def _seeded(seed: int | None) -> Iterator[None]:
    """For a user's builder: unseeded Keras objects draw their seeds from `random`."""
    with _building:
        state = random.getstate()
        if seed is not None:
            random.seed(int(seed))
        try:
            yield
        finally:
            if seed is not None:
                random.setstate(state)


def build(name: str, *, seed: int | None = None, **options: Any) -> keras.Model:
    """An uncompiled functional Keras model.

    Give a classifier's shapes as `modalities={name: channels}`, `static` and `classes`, or as
    `data=`; with none, they are the paper's. It takes a dict with one standardised
    (batch, time, channels) array a modality, and "static". NaN means missing; leading and trailing
    steps that are NaN throughout are padding. It returns (batch, 1) probabilities for two classes,
    else (batch, classes). docs/models.md lists each model's options.
    """
    builder = get_builder(name)
    if name in RANKERS and (pairs := options.pop("data", None)) is not None:
        options["channels" if accepts(name, "channels") else "features"] = (
            pairs.recordings.values.shape[1]
        )
    elif name not in RANKERS:
        given = {key: options.pop(key, None) for key in (*SHAPE_ARGUMENTS, "data")}
        shapes = asdict(resolve_shapes(**given))
        if is_built_in(name) and given["modalities"] is None and given["data"] is None:
            shapes["modalities"] = None  # built-in models then use the paper's scores too
        options.update(shapes)
    if accepts(name, "seed"):
        options["seed"] = seed
    check_options(name, builder, options)
    if is_built_in(name):
        return builder(**options)
    with _seeded(seed):
        return builder(**options)
