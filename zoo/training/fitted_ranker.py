"""Fitting a ranking model to pairs, and what that leaves behind."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from zoo.data.pairs import Pairs
from zoo.data.samples import Samples
from zoo.engine.device import placed_on
from zoo.engine.model import RankingModel
from zoo.models.ranking import ranker_weights
from zoo.models.registry import build
from zoo.models.wiring import widths_of
from zoo.options import Options
from zoo.tasks.folds import holdout
from zoo.training.ranking import Scorer, fit_by_gradient, fit_closed_form, side_by_side
from zoo.training.recipe import Recipe
from zoo.training.settings import RankerSettings
from zoo.training.trainer import History, Run
from zoo.transforms.sample_inputs import SampleInputs, Windows


@dataclass
class FittedRanker:
    model_name: str
    options: Options  # all of `zoo.build`'s arguments
    inputs: SampleInputs
    ridge: float | None
    pivot: np.ndarray | None  # what a binary ranker compares a sample with
    columns: dict[str, Any] | None
    history: History
    device: str = "auto"
    model: RankingModel = field(init=False)

    def __post_init__(self) -> None:
        with placed_on(self.device):
            self.model = build(self.model_name, **self.options)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.model)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "scorer"}

    def scores(self, samples: Samples, pivot: Samples | None = None) -> np.ndarray:
        windows = self.inputs(samples)
        inputs = windows.inputs
        if self.pivot is not None:
            other = None if pivot is None else self.inputs(pivot)
            inputs = side_by_side(
                inputs.values, self.pivot if other is None else other.mean(other.inputs.values)
            )
        with placed_on(self.device):
            return np.where(windows.empty, np.nan, windows.mean(self.scorer(inputs)))

    def margins(self, pairs: Pairs) -> np.ndarray:
        with placed_on(self.device):
            return self.scorer.margins(self.inputs(pairs.recordings), pairs.index)


def prepare_pairs(recipe: Recipe[RankerSettings], pairs: Pairs) -> tuple[SampleInputs, Windows]:
    settings, recurrent = recipe.settings, recipe.spec.reads == "steps"
    how = recurrent, settings.clean, settings.window, settings.scaling == "robust"
    return SampleInputs.fit(pairs.recordings, pairs.unit, *how, settings.relative)


def weight_count(recipe: Recipe[RankerSettings], width: int) -> int:
    """For `width` inputs, with the recipe's own `units`."""
    options = recipe.options
    return ranker_weights(
        recipe.spec.reads == "steps", width, options["units"], options["architecture"]
    )


def _start(
    recipe: Recipe[RankerSettings], pairs: Pairs, narrow: bool, seed: int
) -> tuple[FittedRanker, Windows]:
    inputs, windows = prepare_pairs(recipe, pairs)
    width, options = windows.inputs.values.shape[1], dict(recipe.options)
    if (
        narrow
        and options.get("budget")
        and options.get("units")
        and weight_count(recipe, width) > options["budget"]
    ):
        options["units"] = None  # so that the builder fits it to the budget
    options |= {"channels" if inputs.recurrent else "features": width, "seed": seed}
    fitted = FittedRanker(
        recipe.spec.name, options, inputs, None, None, pairs.columns, [], recipe.settings.device
    )
    if options.get("units", 0) is None:
        *hidden, _ = widths_of(fitted.model.scorer).values()
        fitted.options["units"] = tuple(hidden) if hidden[1:] else hidden[0]
    if fitted.model.output_shape[-1] == 2:  # the most ordinary training sample
        table = windows.mean(windows.inputs.values)[~windows.empty]
        fitted.pivot = table[np.square(table - np.median(table, axis=0)).sum(axis=1).argmin()]
    return fitted, windows


def fit_ranker(
    recipe: Recipe[RankerSettings],
    pairs: Pairs,
    run: Run,
    weights: np.ndarray,
    narrow: bool,
    start: FittedRanker | None,
) -> FittedRanker:
    """`narrow` lets a budget reduce the `units`. `start` is a fit to go on from."""
    settings, seed = recipe.settings, int(np.random.default_rng(run.seed).integers(2**31))
    filled = pairs.recordings.keep_rows(pairs.recordings.measured).lengths > 0
    if not (usable := filled[pairs.index].all(axis=1) & (weights > 0)).any():
        raise ValueError("Every pair has an empty sample.")
    pairs, weights = pairs if usable.all() else pairs[usable], weights[usable]
    if start is None:
        fitted, windows = _start(recipe, pairs, narrow, seed)
    else:
        fitted = replace(start, inputs=replace(start.inputs, ranges=None))
        windows = start.inputs(pairs.recordings)
        fitted.model.set_weights(start.model.get_weights())
    held_out, subjects = np.zeros(len(pairs), bool), pairs.subject_numbers()
    if settings.validation and len(pairs) > 1:  # a lone subject can only hold out pairs
        held_out[
            holdout(pairs.labels, subjects if subjects.any() else None, settings.validation, seed)[
                1
            ]
        ] = True
    with placed_on(settings.device):
        if settings.training == "closed_form":
            fitted.ridge = fit_closed_form(fitted.scorer, windows, pairs, held_out, settings.ridge)
        else:
            run, weights = replace(run, seed=seed), (weights / weights.mean()).astype(np.float32)
            history = fit_by_gradient(
                fitted.model, windows, pairs.index, weights, held_out, settings, run
            )
            fitted.history = fitted.history + history
    return fitted
