"""A weighted mix of models, as `tuning.search` finds it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences, as_sequences
from zoo.estimators.classifier import Classifier, ClassPredictor
from zoo.estimators.regressor import NumberPredictor, Regressor
from zoo.estimators.sequence_estimator import SequenceEstimator
from zoo.estimators.sequence_predictor import SequencePredictor
from zoo.options import Options
from zoo.tasks.splitting import validation_split
from zoo.training.blending import mix
from zoo.training.fitted import Fitted
from zoo.training.fitting import errors_from, interval_folds

_HELD_OUT = 0.2


class Blend(SequencePredictor):
    """`parts` holds each model's parameters under a label, and `weights` their shares.

    Fitting it again trains the same parts with the same weights, and calibrates their mix on
    held-out subjects.
    """

    part_kind: type[Classifier | Regressor]

    def __init__(
        self,
        parts: Mapping[str, Options],
        weights: Mapping[str, float],
        *,
        positive: object = None,
        seed: int | None = 0,
        verbose: bool = True,
    ) -> None:
        self.parts, self.weights, self.positive = parts, weights, positive
        self.seed, self.verbose = seed, verbose
        self.model, self.options = "blend", {}

    def _estimators(self) -> list[SequenceEstimator]:
        shared: Options = {"seed": self.seed, "verbose": self.verbose}
        if self.positive is not None:
            shared["positive"] = self.positive
        if self.options:
            raise ValueError(f"A blend has no option {next(iter(self.options))!r}; its `parts` do.")
        return [self.part_kind(**{**params, **shared}) for params in self.parts.values()]

    @property
    def weights_(self) -> pd.Series:
        return pd.Series(self.weights, name="weight").sort_values(ascending=False)

    def check(self, data: Sequences | Pairs) -> None:
        for estimator in self._estimators():
            estimator.check(data)

    def identity(self, data: Sequences | Pairs) -> Options:
        return {
            "parts": [estimator.identity(data) for estimator in self._estimators()],
            "weights": self.weights,
        }

    def needs_scores(self, data: Sequences) -> bool:
        return False

    def _fit_parts(
        self, data: Sequences, rows: np.ndarray, weights: np.ndarray | None
    ) -> list[Fitted]:
        own_weights = None if weights is None else weights[rows]
        return [
            part.without_intervals().fit(data[rows], sample_weight=own_weights).fitted_
            for part in self._estimators()
        ]

    def fit(
        self,
        X: Sequences,
        y: object = None,
        groups: object = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        data = as_sequences(X, y, groups)
        task = self.task_for(data)
        split = validation_split(data, task.strata(data.labels), _HELD_OUT, self.seed)
        train, held_out = split or (np.arange(len(data)),) * 2
        weights = None if sample_weight is None else np.asarray(sample_weight)
        shares = np.array([self.weights[label] for label in self.parts])
        fits = self._fit_parts(data, train, weights)
        estimates = [fit.estimates(data[held_out]) for fit in fits]
        fitted = mix([[fit] for fit in fits], shares, estimates, data, held_out)
        wants_intervals = task.columns == 1 and self._estimators()[0].recipe().settings.intervals
        if split and wants_intervals and (folds := interval_folds(data, held_out, self.seed)):
            mixed = []
            for others, scored in folds:
                parts = self._fit_parts(data, others, weights)
                each = np.array([part.estimates(data[scored]) for part in parts])
                own_task = parts[0].task  # which scales numbers by the fold's own labels
                mixed.append(own_task.predictions(own_task.combine(each, shares)))
            rows = np.concatenate([scored for _, scored in folds])
            fitted = replace(fitted, errors=errors_from(data, rows, np.vstack(mixed)))
        self.fitted_ = replace(fitted, source=data.source)
        self._remember(data)
        return self

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        shares = " + ".join(f"{share:.2f} {label}" for label, share in self.weights_.items())
        return f"{type(self).__name__}({shares})"


# A blend predicts as these do, but has no one model's options or attributes.
@Classifier.register
class BlendedClassifier(ClassPredictor, Blend):
    part_kind = Classifier


@Regressor.register
class BlendedRegressor(NumberPredictor, Blend):
    part_kind = Regressor


BlendedClassifier.stored_as, BlendedRegressor.stored_as = BlendedClassifier, BlendedRegressor
