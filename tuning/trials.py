"""Scoring one choice of options on held-out subjects."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import keras_tuner
import numpy as np
from sklearn.base import clone

from tuning.ledger import Ledger, Outcome
from tuning.spaces import as_options
from tuning.stopping import Deadline, Hopeless
from zoo import Pairs, Sequences
from zoo.estimators.choice import Estimator
from zoo.kernels.threads import in_order
from zoo.options import Options
from zoo.storage.model_file import Content, fitted_content
from zoo.tasks.folds import Split
from zoo.tasks.scores import pair_accuracy

SCORE_PREFIX = "_score of "
_BEHIND = 0.03  # of what the leader's score lacks of 1


class _Run(NamedTuple):
    score: float
    curve: list[float]
    estimates: np.ndarray
    fit: Content
    parameters: float
    stopped: bool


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
    ledger: Ledger = field(default_factory=lambda: Ledger(None))

    @cached_property
    def fingerprint(self) -> str:
        return self.data.fingerprint()

    def configured(self, values: Mapping[str, Any]) -> Estimator:
        scores = {
            n.removeprefix(SCORE_PREFIX): v for n, v in values.items() if n.startswith(SCORE_PREFIX)
        }
        return clone(self.estimator).set_params(
            **as_options(values), **({"scores": scores} if scores else {})
        )

    def _run(self, estimator: Any, number: int, leader: Outcome | None) -> _Run:
        (train, test), scores = self.splits[number], []
        hopeless = Hopeless(leader.curves[number] if leader else [])
        deadline = Deadline(self.deadline)
        for offset in reversed(range(self.seeds)):  # the last is the one that is kept
            model = clone(estimator).set_params(seed=(estimator.seed or 0) + offset)
            if model.takes("intervals"):
                model.set_params(intervals=False)
            watched = (
                [deadline, hopeless][: 1 + (self.seeds == 1)] if model.takes("epochs") else None
            )
            fitted = model.fit(self.data[train], callbacks=watched).fitted_
            held_out = self.data[test]
            if isinstance(held_out, Pairs):
                estimates, content = np.zeros(0), {}
                scores.append(pair_accuracy(fitted.margins(held_out)))
            else:
                estimates, content = fitted.estimates(held_out), fitted_content(fitted)
                scores.append(
                    fitted.task.score(held_out.labels, fitted.task.predictions(estimates))
                )
        curve = model.history_.get("val_loss", np.zeros(0)).tolist()
        stopped = hopeless.stopped or deadline.stopped
        return _Run(
            float(np.mean(scores)),
            curve,
            estimates,
            content,
            float(model.parameters_ or 0),
            stopped,
        )

    def outcome(self, estimator: Estimator, leader: Outcome | None = None) -> Outcome:
        """With a `leader`, it stops after half of the splits if it is clearly behind on them."""
        outcome, count = Outcome(options_of(estimator)), len(self.splits)
        half = -(-count // 2) if leader else count
        for numbers in (range(half), range(half, count)):
            runs = in_order([partial(self._run, estimator, number, leader) for number in numbers])
            for run in runs:
                outcome.scores.append(run.score)
                outcome.curves.append(run.curve)
                outcome.estimates.append(run.estimates)
                outcome.fits.append(run.fit)
                outcome.parameters = max(outcome.parameters, run.parameters)
            if leader and len(outcome.scores) < count:
                rival = np.mean(leader.scores[:half])
                outcome.stopped = (
                    bool(outcome.score < rival - _BEHIND * (1 - rival))
                    or time.time() > self.deadline
                )
            elif leader:
                outcome.stopped = outcome.stopped or (
                    any(r.stopped for r in runs) and outcome.score < leader.score
                )
            if outcome.stopped:
                outcome.estimates, outcome.fits = [], []
                break
        return outcome

    def evaluate(self, values: Mapping[str, Any]) -> dict[str, float]:
        if values["_data"] != self.fingerprint:
            raise keras_tuner.errors.FatalValueError("This worker has other data than its chief.")
        start, estimator = time.time(), self.configured(values)
        leader = self.ledger.leader(estimator.model) if self.stop_early else None
        self.ledger.add(outcome := self.outcome(estimator, leader))
        score = outcome.score
        if leader:  # its splits may be easier or harder than the rest
            score += leader.score - float(np.mean(leader.scores[: len(outcome.scores)]))
        facts = {"parameters": outcome.parameters, "stopped": float(outcome.stopped)}
        return {"score": score, **facts, "seconds": time.time() - start}


def options_of(estimator: Estimator) -> Options:
    """What tells one trial or baseline of a search from another."""
    shared = ("seed", "verbose", "positive", "callbacks", "warm_start")
    return {k: v for k, v in estimator.given_params().items() if k not in shared}
