"""A search's blend of trials and baselines, and the one network that it teaches."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from sklearn.base import clone

from tuning.outcomes import Outcome
from tuning.stopping import Deadline
from tuning.trials import Job
from zoo import Sequences
from zoo.data.schema import Schema
from zoo.data.sequences import as_sequences
from zoo.estimators.blend import Blend, BlendedClassifier, BlendedRegressor
from zoo.estimators.sequence_estimator import SequenceEstimator
from zoo.models.registry import specs
from zoo.options import Options
from zoo.storage.model_file import fitted_from
from zoo.tasks.calibration import Calibration
from zoo.training.blending import converted, learn_weights, mix
from zoo.training.choices import is_dense
from zoo.training.fitted import Fitted
from zoo.training.fitting import errors_from
from zoo.training.network import Network
from zoo.training.settings import Run
from zoo.training.teaching import teach

_WORTH_TEACHING = 0.03  # the blend's gain, as a share of what the best trial's score lacks of 1
_TRIAL_ROUNDS, _FINAL_ROUNDS, _ROUNDS_IN_TIME = 6, 10, 60
_TRIAL_SHARE = 0.35  # of the time left, for the lessons that show whether teaching helps


def baselines_for(estimator: SequenceEstimator, data: Sequences) -> dict[str, SequenceEstimator]:
    shared = {
        k: v for k, v in estimator.given_params().items() if k in ("seed", "verbose", "positive")
    }
    return {
        spec.name: type(estimator)(spec.name, **shared)
        for spec in specs()
        if spec.blended and spec.name != estimator.model and estimator.task_name in spec.tasks
        if spec.reads != "signals" or is_dense(data)
    }


def outcomes_of(
    job: Job, estimators: Mapping[str, SequenceEstimator], deadline: float = math.inf
) -> dict[str, Outcome]:
    """Those that the job has, and the others fitted now, while there is time."""
    outcomes = {}
    for label, estimator in estimators.items():
        outcome = job.outcomes.get(label)
        if outcome is None and time.time() < deadline:
            outcome = job.outcome(estimator)
            job.outcomes.add(label, outcome)
        if outcome:
            outcomes[label] = outcome
    return outcomes


def _own_params(part: SequenceEstimator) -> Options:
    """Without those that a blend gives to all of its parts."""
    shared = ("seed", "verbose", "positive", "callbacks", "warm_start")
    return {name: value for name, value in part.given_params().items() if name not in shared}


class Blender:
    """The first of the `parts` is the best trial. No other is fitted after the `deadline`."""

    def __init__(self, job: Job, parts: Mapping[str, SequenceEstimator], deadline: float) -> None:
        self.job, self.parts, self.data = job, parts, as_sequences(job.data)
        first, self.winner = next(iter(parts.items()))
        self.outcomes = outcomes_of(job, {first: self.winner}) | outcomes_of(job, parts, deadline)
        self.task = self.winner.task_for(self.data)
        self.rows = np.concatenate([test for _, test in self.job.splits])
        self.held_out = self.data[self.rows]
        estimates = {label: self._pooled(outcome) for label, outcome in self.outcomes.items()}
        shares = learn_weights(self.task, list(estimates.values()), self.held_out, self.winner.seed)
        self.weights = {
            label: float(share) for label, share in zip(estimates, shares, strict=True) if share
        }
        self.estimates = [estimates[label] for label in self.weights]

    @cached_property
    def _conversions(self) -> list[Calibration]:
        """Each split's models scale numbers by the labels of its own training side."""
        tasks = (self.winner.task_for(self.data[train]) for train, _ in self.job.splits)
        return [self.task.conversion_from(task) for task in tasks]

    def _pooled(self, outcome: Outcome) -> np.ndarray:
        pairs = zip(self._conversions, outcome.estimates, strict=True)
        return np.vstack([convert(estimates) for convert, estimates in pairs])

    @cached_property
    def _fits(self) -> list[list[Fitted]]:
        """For each part, its model of each split."""
        return [
            [converted(fitted_from(fit), self.task) for fit in self.outcomes[label].fits]
            for label in self.weights
        ]

    def _mixed(self, splits: slice) -> Fitted:
        parts, shares = [fits[splits] for fits in self._fits], np.array(list(self.weights.values()))
        return mix(parts, shares, self.estimates, self.data, self.rows)

    @cached_property
    def blend(self) -> Blend:
        kind = BlendedClassifier if self.task.columns > 1 else BlendedRegressor
        parts = {label: _own_params(self.parts[label]) for label in self.weights}
        positive = getattr(self.winner, "positive", None)
        blend = kind(
            parts, self.weights, positive=positive, seed=self.winner.seed, verbose=self.job.verbose
        )
        blend.fitted_ = replace(self._mixed(slice(None)), schema=Schema.of(self.data))
        return blend

    def _score(self, estimates: np.ndarray, data: Sequences) -> float:
        return self.task.score(np.asarray(data.labels), self.task.predictions(estimates))

    def taught(self, deadline: float) -> SequenceEstimator | None:
        """The best trial's network, taught by the blend; None unless that scores better.

        It is judged on the first split's held-out subjects, whom neither it nor its teacher has
        seen, and its intervals come from its errors on them. Only then does it go on
        learning from all the data.
        """
        best, (train, test) = next(iter(self.outcomes.values())), self.job.splits[0]
        alone = self._score(self._pooled(best), self.held_out)
        if (self.blend.validation_score_ or 0) - alone < _WORTH_TEACHING * (1 - alone):
            return None
        start, timed = fitted_from(best.fits[0]), math.isfinite(deadline)
        if len(start.members) > 1:
            return None
        (member,), recipe, seed = start.members, self.winner.recipe(), self.winner.seed
        student = member.learner_as(Network)
        teachers = [self._mixed(slice(n, n + 1)) for n in range(len(self.job.splits))]

        def lessons(
            teachers: list[Fitted], data: Sequences, rounds: int, until: float, offset: int
        ) -> None:
            rounds = min(recipe.settings.epochs, _ROUNDS_IN_TIME if timed else rounds)
            run = Run((seed or 0) + offset, self.job.verbose, [Deadline(until)])
            teach(student, member.preparation, teachers, data, recipe.settings, rounds, run)

        now = time.time()
        until = now + _TRIAL_SHARE * (deadline - now)
        lessons(teachers[:1], self.data[train], _TRIAL_ROUNDS, until, offset=1)
        # It has learnt calibrated probabilities, so they need no calibration of their own.
        members = [replace(member, calibration=Calibration.none(self.task.columns))]
        fitted = replace(
            self.blend.fitted_,
            members=members,
            calibration=None,
            typical=start.typical,
            scores=start.scores,
        )
        estimates = fitted.estimates(self.data[test])
        score = self._score(estimates, self.data[test])
        if not score > self._score(self._conversions[0](best.estimates[0]), self.data[test]):
            return None
        lessons(teachers[1:] + teachers[:1], self.data, _FINAL_ROUNDS, deadline, offset=2)
        if fitted.errors is not None:
            errors = errors_from(self.data, test, self.task.predictions(estimates))
            fitted = replace(fitted, errors=errors)
        taught = clone(self.winner)
        taught.fitted_ = replace(fitted, validation_score=score)
        return taught
