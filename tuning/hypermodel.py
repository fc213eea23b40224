"""The X-LSTM's search space, as a KerasTuner hypermodel."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import keras
import keras_tuner
import numpy as np

import zoo
from zoo.errors import check_choice
from zoo.models.allocation import CROSS_TYPES, check_scores
from zoo.models.counting import default_budget
from zoo.models.shapes import PAPER_SCORES, resolve_shapes
from zoo.options import Options

_GREATEST_SHARE_RATIO = 100  # between the best and the worst modality, at the largest k
_K_VALUES = 41


def useful_k(scores: Mapping[str, float]) -> list[float]:
    """From equal streams to a starved weakest one. The paper's scores give 0 to 55."""
    spread = math.log(max(scores.values()) / min(scores.values()))
    largest = math.log(_GREATEST_SHARE_RATIO) / spread if spread else 0
    return sorted({float(f"{k:.2g}") for k in np.linspace(0, largest, _K_VALUES)})


def declare_widths(
    hp: keras_tuner.HyperParameters, k: Sequence[float], cross: Sequence[str]
) -> None:
    """Leaves a user's own "k" or "cross" alone."""
    hp.Choice("k", k, default=k[len(k) // 2])
    hp.Choice("cross", cross, default="B" if "B" in cross else cross[0])


class XLSTMHyperModel(keras_tuner.HyperModel):
    """Builds a compiled X-LSTM from the hyperparameters "k" and "cross".

    Takes the shapes, `scores`, `budget` and other options of `zoo.build("xlstm")`; `k` and `cross`
    list the values to search. A "learning_rate" or "dropout" in the oracle's space is used too.
    Models report "auc" (two classes), "accuracy" (more), or "mae" (regression).
    """

    def __init__(
        self,
        modalities: Mapping[str, int] | None = None,
        static: int | None = None,
        classes: int | None = None,
        *,
        data: zoo.Sequences | None = None,
        scores: Mapping[str, float] | None = None,
        budget: int | None = None,
        k: float | Sequence[float] | None = None,
        cross: str | Sequence[str] = CROSS_TYPES,
        seed: int | None = 0,
        **options: Any,
    ) -> None:
        super().__init__()
        shapes = resolve_shapes(modalities, static, classes, data, task=options.pop("task", None))
        if scores is None:
            paper = modalities is None and data is None
            scores = PAPER_SCORES if paper else dict.fromkeys(shapes.modalities, 1.0)
        check_scores(scores, shapes)
        self.k = useful_k(scores) if k is None else sorted(map(float, np.atleast_1d(k)))
        self.cross = [cross] if isinstance(cross, str) else list(cross)
        for name in self.cross:
            check_choice("cross", name, CROSS_TYPES)
        self.fixed: Options = {
            "modalities": shapes.modalities,
            "static": shapes.static,
            "classes": shapes.classes,
            "scores": {name: float(score) for name, score in scores.items()},
            "budget": default_budget(shapes) if budget is None else budget,
            "pooling": options.pop("pooling", "last"),
            "skip": options.pop("skip", False),
        }
        if shapes.classes == 1:
            self.fixed["task"] = shapes.task
        if shapes.strides:
            self.fixed["strides"] = shapes.strides
        self.seed, self.options = seed, options
        self._plans: dict[tuple[object, ...], zoo.Plan | None] = {}
        self._cheapest = max(self.cross)  # N, if it is searched, has no cross-connections
        zoo.allocate(**self.fixed, k=self.k[0], cross=self._cheapest)  # is the budget big enough?

    def declare_hyperparameters(self, hp: keras_tuner.HyperParameters) -> None:
        declare_widths(hp, self.k, self.cross)

    def _arguments(self, values: Options) -> Options:
        return {
            **self.fixed,
            **{n: values[n] for n in ("k", "cross", "pooling", "skip") if n in values},
        }

    def plan(self, values: Options) -> zoo.Plan | None:
        """None if even the narrowest model with these values is over the budget."""
        key = values["k"], values["cross"], values.get("pooling"), values.get("skip")
        if key not in self._plans:
            try:
                self._plans[key] = zoo.allocate(**self._arguments(values))
            except ValueError:
                self._plans[key] = None
        return self._plans[key]

    def identify(self, values: Options) -> Hashable:
        """Equal for values that train the same thing, and None for those over the budget."""
        others = sorted(
            (name, value) for name, value in values.items() if name not in ("k", "cross")
        )
        plan = self.plan(values)
        return None if plan is None else (plan.architecture, *others)

    def describe(self) -> Options:
        """What a stored search must share to be resumed."""
        return {**self.fixed, **self.options, "k": self.k, "cross": self.cross, "seed": self.seed}

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        self.declare_hyperparameters(hp)
        values = hp.values
        if self.plan(values) is None:  # only KerasTuner's trial build with the defaults gets here
            values = {**values, "cross": self._cheapest}
        options = {**self.options, **{n: values[n] for n in ("dropout", "gate") if n in values}}
        model = zoo.build("xlstm", seed=self.seed, **self._arguments(values), **options)
        if self.fixed["classes"] == 1:
            loss, metric = "huber", "mae"
        elif self.fixed["classes"] == 2:
            loss, metric = "binary_crossentropy", keras.metrics.AUC(name="auc")
        else:
            loss, metric = "sparse_categorical_crossentropy", "accuracy"
        model.compile(
            keras.optimizers.Adam(values.get("learning_rate", 1e-3)), loss, metrics=[metric]
        )
        return model
