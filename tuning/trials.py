"""Scoring one choice of options on held-out subjects."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import keras
import numpy as np
from keras_tuner.engine.trial import Trial
from sklearn.base import clone

from tuning.outcomes import Outcome, Outcomes
from tuning.spaces import as_options
from tuning.stopping import Deadline, Hopeless
from zoo import Pairs, Sequences
from zoo.estimators.choice import Estimator
from zoo.kernels.threads import in_order
from zoo.storage.model_file import Content, fitted_content
from zoo.tasks.folds import Split

_BEHIND = 0.03  # of what the leader's score lacks of 1


class _Run(NamedTuple):
    score: float
    curve: list[float]
    estimates: np.ndarray
    fit: Content
    parameters: float
    stopped: bool


def label_of(trial: Trial) -> str:
    return f"trial {int(trial.trial_id) + 1}"


def _mean_score(runs: Sequence[_Run]) -> float:
    return float(np.mean([run.score for run in runs]))


def _outcome(runs: Sequence[_Run]) -> Outcome:
    return Outcome(
        scores=[run.score for run in runs],
        curves=[run.curve for run in runs],
        estimates=[run.estimates for run in runs],
        fits=[run.fit for run in runs],
    )


@dataclass
class Job:
    """All that a worker needs besides a trial's values."""

    estimator: Estimator
    data: Sequences | Pairs
    splits: list[Split]
    seeds: int
    verbose: bool
    stop_early: bool = True
    deadline: float = math.inf
    outcomes: Outcomes = field(default_factory=Outcomes)

    @cached_property
    def fingerprint(self) -> str:
        return self.data.fingerprint()

    def configured(self, trial: Trial) -> Estimator:
        return clone(self.estimator).set_params(**as_options(trial.hyperparameters.values))

    def _run(self, estimator: Any, number: int, leader: Outcome | None) -> _Run:
        (train, test), scores = self.splits[number], []
        stoppers: list[keras.callbacks.Callback] = [Deadline(self.deadline)]
        if leader and self.seeds == 1:
            stoppers.append(Hopeless(leader.curves[number]))
        for offset in reversed(range(self.seeds)):  # the last is the one that is kept
            model = clone(estimator).set_params(seed=(estimator.seed or 0) + offset)
            callbacks = stoppers if model.recipe().descends else None
            fitted = model.without_intervals().fit(self.data[train], callbacks=callbacks).fitted_
            held_out = self.data[test]
            if isinstance(held_out, Pairs):  # rankers aren't blended, so no model is kept
                estimates, content = model.margins(held_out, allow_shift=True), {}
            else:
                estimates, content = fitted.estimates(held_out), fitted_content(fitted)
            scores.append(fitted.task.score(held_out.labels, fitted.task.predictions(estimates)))
        return _Run(
            score=float(np.mean(scores)),
            curve=model.history_.get("val_loss", np.zeros(0)).tolist(),
            estimates=estimates,
            fit=content,
            parameters=float(model.parameters_ or 0),
            stopped=any(stopper.stopped for stopper in stoppers),
        )

    def _runs(self, estimator: Estimator, numbers: range, leader: Outcome | None) -> list[_Run]:
        return in_order([partial(self._run, estimator, number, leader) for number in numbers])

    def _race(self, estimator: Estimator, leader: Outcome) -> tuple[list[_Run], bool]:
        """The runs, and whether the trial was given up: after half of the splits if it is clearly
        behind on them, or at the end if its last runs were cut short and it didn't win."""
        count = len(self.splits)
        half = math.ceil(count / 2)
        runs = last = self._runs(estimator, range(half), leader)
        if half < count:
            rival = np.mean(leader.scores[:half])
            if _mean_score(runs) < rival - _BEHIND * (1 - rival) or time.time() > self.deadline:
                return runs, True
            last = self._runs(estimator, range(half, count), leader)
            runs = runs + last
        cut_short = any(run.stopped for run in last)
        return runs, cut_short and _mean_score(runs) < float(np.mean(leader.scores))

    def outcome(self, estimator: Estimator) -> Outcome:
        return _outcome(self._runs(estimator, range(len(self.splits)), None))

    def evaluate(self, trial: Trial, best: Sequence[Trial]) -> dict[str, float]:
        """The trial's metrics. It races the first of the `best` whose outcome is at hand."""
        start, estimator = time.time(), self.configured(trial)
        at_hand = filter(None, (self.outcomes.get(label_of(other)) for other in best))
        if leader := next(at_hand, None) if self.stop_early else None:
            runs, stopped = self._race(estimator, leader)
            # The splits that it ran on may be easier or harder than the rest.
            allowance = float(np.mean(leader.scores) - np.mean(leader.scores[: len(runs)]))
        else:
            runs = self._runs(estimator, range(len(self.splits)), None)
            stopped, allowance = False, 0.0
        if not stopped:
            self.outcomes.add(label_of(trial), _outcome(runs))
        return {
            "score": _mean_score(runs) + allowance,
            "parameters": max(run.parameters for run in runs),
            "stopped": float(stopped),
            "seconds": time.time() - start,
        }
