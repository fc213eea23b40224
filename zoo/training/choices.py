"""The defaults that depend on the data. They rest on its shape: rate, length, sparsity and size."""

from dataclasses import replace
from typing import Literal

import numpy as np

from zoo.data.sequences import Sequences
from zoo.kernels.features import SUMMARIES, TRENDS
from zoo.models.counting import HEAD_WIDTHS, default_budget
from zoo.models.shapes import Shapes, choose_strides
from zoo.options import Options
from zoo.tasks.base import Task
from zoo.training.recipe import Recipe
from zoo.transforms.preparation import Inputs
from zoo.transforms.steps import find_vectors
from zoo.transforms.window_features import dense_segments

_LONG = 64  # steps, beyond which a recurrent layer is slow and forgets
_LEAST_FEATURE_UNITS, _MOST_FEATURE_UNITS = 4, 64
_HEAD_COST = 10_000  # about what the narrowest network needs


def raw_shapes(data: Sequences, task: Task) -> Shapes:
    return Shapes(data.modalities, len(data.static_names), task.columns, task.name)


def budget_of(recipe: Recipe, data: Sequences, task: Task) -> int:
    """By default the count of `zoo.build("lstm", data=data)`, for every network."""
    return int(recipe.options.get("budget") or default_budget(raw_shapes(data, task)))


def feature_units(features: int, budget: int) -> int:
    """The width that window features get from half of the budget that the head leaves."""
    return int(
        np.clip(
            (budget - _HEAD_COST) // 2 // (features + 1 + HEAD_WIDTHS[0]), 1, _MOST_FEATURE_UNITS
        )
    )


def is_dense(data: Sequences) -> bool:
    """Long, at several rates, or a nearly complete signal from a three-axis sensor."""
    if not data.one_rate or np.median(data.lengths) > _LONG:
        return True
    named = [name for name in dense_segments(data) if len(data.channels[name]) > 3]
    return any(find_vectors(data.channels[name]) for name in named)


def _features(recipe: Recipe, data: Sequences, task: Task) -> Literal["none", "summaries", "all"]:
    spec, wanted = recipe.spec, recipe.settings.features
    if wanted == "summaries":
        return "summaries"
    if spec.reads in ("features", "scaled features"):
        return "summaries" if wanted is False else "all"
    if not wanted or (spec.reads == "steps" and not spec.takes("shapes")):
        return "none"
    count = data.shape[2] * (len(SUMMARIES) + len(TRENDS))
    affordable = feature_units(count, budget_of(recipe, data, task)) >= _LEAST_FEATURE_UNITS
    return "all" if wanted is True or affordable or spec.kind != "network" else "none"


def choose_inputs(recipe: Recipe, data: Sequences, task: Task) -> Inputs:
    spec, settings = recipe.spec, recipe.settings
    front_end = settings.front_end if spec.reads == "steps" else "none"
    if front_end == "auto":
        front_end = "summaries" if settings.front_steps or is_dense(data) else "none"
    if front_end == "none" and spec.reads == "steps" and not data.one_rate:
        front_end = "summaries"  # the streams must meet on one grid
    if front_end == "convolution" and not spec.takes("shapes"):
        raise ValueError(f"{spec.name!r} can't learn a convolution; use front_end='summaries'.")
    strides = {} if front_end == "none" else choose_strides(data, front_end, settings.front_steps)
    gaps = "none" if front_end == "convolution" or spec.reads == "signals" else settings.gaps
    return Inputs(
        reads=spec.reads,
        scaling=settings.scaling,
        fill=settings.fill,
        gaps=gaps,
        front_end=front_end,
        strides=strides,
        normalise=settings.normalise,
        features=_features(recipe, data, task),
    )


def _mostly_missing(data: Sequences) -> bool:
    flats = [track.flat() for track in data[:: len(data) // 20_000 + 1].tracks.values()]
    return bool(2 * sum(np.isnan(flat).sum() for flat in flats) > sum(flat.size for flat in flats))


def network_options(
    recipe: Recipe, data: Sequences, prepared: Sequences, inputs: Inputs, task: Task
) -> Options:
    """All of `zoo.build`'s arguments. Any `scores` that are still to be measured are equal."""
    spec, options, budget = recipe.spec, dict(recipe.options), budget_of(recipe, data, task)
    shapes = raw_shapes(prepared, task)
    if inputs.front_end == "convolution":
        shapes = replace(shapes, front_end="convolution", strides=inputs.strides)
    if prepared.features is not None:
        count = prepared.features.shape[1]
        shapes = replace(shapes, features=count, feature_units=feature_units(count, budget))
    if spec.takes("budget"):
        options["budget"] = budget
    if spec.takes("scores") and options.get("scores") is None:
        options["scores"] = dict.fromkeys(data.channels, 1.0)
    if options.get("skip") == "auto":  # window features hold the same values, and more
        affordable = 3 * 2 * shapes.channels * HEAD_WIDTHS[0] <= budget
        options["skip"] = affordable and not shapes.features and _mostly_missing(data)
    described = shapes.arguments()
    plain = {name: described[name] for name in ("modalities", "static", "classes", "task")}
    return options | (described if spec.takes("shapes") else plain)
