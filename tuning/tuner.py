"""The KerasTuner tuner that runs a `Job`'s trials, and the oracle that it talks to.

KerasTuner's chief and workers can send each other only hyperparameters and numbers. So two messages
travel as hyperparameters. Neither is searched or stored.
"""

import json
import sys
from pathlib import Path

import keras_tuner
from keras_tuner.engine.trial import Trial

from tuning.oracle import BudgetOracle
from tuning.spaces import EstimatorSpace, as_options
from tuning.trials import Job, label_of
from zoo.files import plain

OBJECTIVE = keras_tuner.Objective("score", "max")
_BRIEFING, _ERROR = "_briefing", "_error"
_MOST_FAILURES = 3  # at the start, after which the fault is unlikely to be a trial's own
_RIVALS = 20  # of the best trials, among which a worker on another machine finds one of its own


class JobOracle(BudgetOracle):
    def __init__(
        self, job: Job, extra: keras_tuner.HyperParameters, max_trials: int, seed: int | None
    ) -> None:
        space = EstimatorSpace(job.estimator, job.data, extra)
        super().__init__(
            space,
            OBJECTIVE,
            max_trials,
            seed,
            job.deadline,
            hyperparameters=space.hp,
            max_consecutive_failed_trials=_MOST_FAILURES,
        )
        self._briefing = {"data": job.fingerprint, "scores": job.estimator.options.get("scores")}

    def get_space(self) -> keras_tuner.HyperParameters:
        space = super().get_space()
        space.Fixed(_BRIEFING, json.dumps(plain(self._briefing)))
        return space

    def end_trial(self, trial: Trial) -> None:
        trial.message = trial.hyperparameters.values.pop(_ERROR, trial.message)
        super().end_trial(trial)


class EstimatorTuner(keras_tuner.Tuner):
    def __init__(self, oracle: BudgetOracle, job: Job, directory: Path) -> None:
        super().__init__(oracle, directory=str(directory), project_name="trials")
        self.job = job
        self.errors: list[Exception] = []

    def save(self) -> None:
        """The oracle saves itself after each change, and the tuner has no state."""

    def take_briefing(self) -> None:
        """For a worker that made its own job: the unimodal scores are the chief's."""
        briefing = json.loads(self.oracle.get_space()[_BRIEFING])
        if briefing["data"] != self.job.fingerprint:
            raise ValueError("This worker has other data than its chief.")
        if briefing["scores"]:
            self.job.estimator.set_params(scores=briefing["scores"])

    def run_trial(self, trial: Trial, **_: object) -> dict[str, float]:
        values, best = trial.hyperparameters.values, self.oracle.get_best_trials(_RIVALS)
        try:
            metrics = self.job.evaluate(trial, best)
        except Exception as error:
            self.errors.append(error)
            values[_ERROR] = f"{type(error).__name__}: {' '.join(str(error).split())}"
            raise
        if self.job.verbose:
            shown = ", ".join(f"{name}={value}" for name, value in as_options(values).items())
            note = " (stopped early)" if metrics["stopped"] else ""
            line = f"{label_of(trial).capitalize()}: {shown}: {metrics['score']:.4f}{note}"
            print(line, file=sys.stderr)
        return metrics
