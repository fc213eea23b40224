"""Models by name."""

import fnmatch
import math
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, Unpack

from zoo.data.pairs import Pairs
from zoo.errors import suggest
from zoo.forks import check_not_forked
from zoo.keywords import lists_options
from zoo.models.keywords import BuildOptions
from zoo.models.shapes import SHAPE_ARGUMENTS, resolve_shapes
from zoo.models.spec import ModelSpec
from zoo.options import Options

if TYPE_CHECKING:
    import keras

Builder = Callable[..., Any]
_specs: dict[str, ModelSpec] = {}
_building = threading.RLock()


def register(
    name: str | Builder | None = None, builder: Builder | None = None, **facts: Any
) -> Any:
    """Add a model: `@register`, `@register("name", ...)` or `register("name", builder)`.

    The builder is called with `modalities`, `static`, `classes` and the user's options, and returns
    an uncompiled Keras model with the inputs and output of `build`. It receives `seed`, `budget`,
    `scores` and `task` only if it has such parameters. `facts` are the fields of `ModelSpec`.
    """
    if callable(name):
        return register(name.__name__, name, **facts)
    if builder is None:
        return lambda function: register(name or function.__name__, function, **facts)
    spec = ModelSpec(name or builder.__name__, builder, **facts)
    if spec.name in _specs and _specs[spec.name].built_in:
        raise ValueError(f"{spec.name!r} is a built-in model; choose another name.")
    _specs[spec.name] = spec
    return builder


def specs() -> list[ModelSpec]:
    return [_specs[name] for name in sorted(_specs)]


def user_specs() -> dict[str, ModelSpec]:
    """For sending to another process, which passes them to `adopt`."""
    return {name: spec for name, spec in _specs.items() if not spec.built_in}


def adopt(others: dict[str, ModelSpec]) -> None:
    _specs.update(others)


def list_models(pattern: str = "*") -> list[str]:
    """The names that `build` takes, filtered by a shell-style pattern."""
    return fnmatch.filter([spec.name for spec in specs() if spec.kind != "baseline"], pattern)


def get_spec(name: str) -> ModelSpec:
    if not isinstance(name, str) or name not in _specs:
        raise ValueError(
            f"Unknown model {name!r}. {suggest(name, sorted(_specs))} "
            "A model of your own needs zoo.register first."
        )
    return _specs[name]


def trainable_parameters(model: "keras.Model") -> int:
    """What a network's budget counts; `count_params` includes batch norm's statistics."""
    return sum(math.prod(weight.shape) for weight in model.trainable_weights)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """For a builder without a `seed`: unseeded Keras objects draw theirs from `random`."""
    with _building:
        state = random.getstate()
        random.seed(int(seed))
        try:
            yield
        finally:
            random.setstate(state)


def _shape_arguments(spec: ModelSpec, options: Options) -> Options:
    """Moves what describes the data out of `options`, into the form that the builder takes."""
    if spec.kind == "ranker":
        pairs = options.pop("data", None)
        size = spec.width_name
        if isinstance(pairs, Pairs):
            return {size: pairs[:1].inputs()["preferred"].shape[-1]}
        return {size: options.pop(size)} if size in options else {}
    own = [] if spec.takes("shapes") else spec.option_names
    shapes = resolve_shapes(
        **{k: options.pop(k) for k in SHAPE_ARGUMENTS if k in options and k not in own}
    )
    if shapes.task not in spec.tasks:
        raise ValueError(
            f"{spec.name!r} can't do {shapes.task}: its builder has no `task` parameter."
        )
    if spec.takes("shapes"):
        return {"shapes": shapes}
    if shapes.front_end != "none":
        raise ValueError(f"{spec.name!r} has no front end. An estimator gives it step summaries.")
    plain = {"modalities": shapes.modalities, "static": shapes.static, "classes": shapes.classes}
    return plain | ({"task": shapes.task} if spec.takes("task") else {})


@lists_options
def build(name: str, *, seed: int | None = None, **options: Unpack[BuildOptions]) -> "keras.Model":
    """An uncompiled functional Keras model.

    Give a network's shapes as `modalities={name: channels}`, `static` and `classes` (or
    `task="regression"`), or as `data=`; with none, they are the paper's. It takes a dict with one
    standardised (batch, time, channels) array a modality, and "static". NaN means missing; leading
    and trailing steps that are NaN throughout are padding. It returns (batch, 1) probabilities for
    two classes, (batch, classes) for more, and (batch, 1) numbers for regression.
    `seed` decides the starting weights.

    Example:
        >>> import zoo
        >>> zoo.build("xlstm", modalities={"acc": 3, "hr": 1}, classes=4, cross="A").output_shape
        (None, 4)
    """
    spec = get_spec(name)
    if spec.kind == "baseline":
        raise ValueError(
            f"{name!r} isn't a Keras graph; use zoo.Classifier({name!r}) or zoo.compare."
        )
    check_not_forked()
    own: Options = dict(options)
    supplied = _shape_arguments(spec, own)
    if spec.takes("widths") and "widths" in own:
        supplied["widths"] = own.pop("widths")
    spec.check(own, others=[spec.width_name] if spec.kind == "ranker" else SHAPE_ARGUMENTS)
    if spec.takes("seed"):
        supplied["seed"] = seed
    with nullcontext() if seed is None or spec.built_in else _seeded(seed):
        return spec.builder(**supplied, **own)
