"""Fitting one model to sequences, for classes and for numbers."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences, as_sequences
from zoo.estimators.model_estimator import Callbacks, ModelEstimator
from zoo.estimators.sequence_predictor import SequencePredictor
from zoo.models.registry import build
from zoo.options import Options
from zoo.training import fitting, unimodal
from zoo.training.settings import Run

_CHECKED_SEQUENCES = 500


class SequenceEstimator(SequencePredictor, ModelEstimator):
    def _trial_run(self, data: Sequences) -> fitting.Training:
        sample = data[:: len(data) // _CHECKED_SEQUENCES + 1]
        return fitting.prepare(self.recipe(), sample, self.task_for(data), self.seed)

    def model_options(self, data: Sequences) -> Options:
        """About what the builder gets for `data`: its shapes once prepared, and a budget."""
        return self._trial_run(data).options

    def check(self, data: Sequences | Pairs) -> None:
        recipe = self.recipe()
        if recipe.spec.kind == "baseline":
            recipe.spec.builder(**recipe.options)
        else:
            fitting.check_buildable(self._trial_run(as_sequences(data)))

    def identity(self, data: Sequences | Pairs) -> Options:
        if self.spec.built_in or self.spec.kind == "baseline":
            return self._resolved()
        from zoo.training.weights import blueprint

        model = build(self.model, seed=0, **self.model_options(as_sequences(data)))
        return self._resolved() | {"builder": blueprint(model)}

    def score_key(self) -> str:
        """Equal for estimators whose `unimodal_scores` are the same."""
        return repr((self.recipe().settings, self.protocol, self.seed, self.spec.takes("shapes")))

    def needs_scores(self, data: Sequences) -> bool:
        """Whether `fit` would first measure each modality on its own."""
        return unimodal.needs_scores(self.recipe(), data)

    def unimodal_scores(self, data: Sequences) -> dict[str, float]:
        """How well each modality predicts on its own, from 0.5 (chance) to 1."""
        return unimodal.unimodal_scores(
            self.recipe(), data, self.task_for(data), Run(self.seed, self.verbose)
        )

    def fit(
        self,
        X: Sequences,
        y: object = None,
        groups: object = None,
        sample_weight: ArrayLike | None = None,
        callbacks: Callbacks = None,
    ) -> Self:
        """Fit to `Sequences`. Labels and groups default to the data's own."""
        recipe, data = self.recipe(), as_sequences(X, y, groups)
        run, weights = self._run(recipe, callbacks), self._weights(sample_weight, data)
        if start := self._start():
            task, data = start.task, start.schema.align(data)
        else:
            task = self.task_for(data)
        training = fitting.prepare(
            recipe, data, task, self.seed, weights, start.members[0] if start else None
        )
        if not start and self.needs_scores(data):
            fitting.check_buildable(training)
            scores = {"scores": self.unimodal_scores(data)}
            recipe = replace(recipe, options=recipe.options | scores)
            training = replace(training, recipe=recipe, options=training.options | scores)
        self.fitted_ = fitting.fit_prepared(training, data, run, start)
        self._remember(data)
        return self

    def model_inputs(self, X: Sequences) -> dict[str, np.ndarray]:
        """The scaled and filled arrays that `model_` takes."""
        prepared = self.fitted_.members[0].preparation.in_blocks(self._aligned(X))
        return prepared.inputs() if prepared.tracks else prepared.flat_inputs()
