"""The KerasTuner tuner that runs a `Job`'s trials."""

import sys
from pathlib import Path

import keras_tuner
from keras_tuner.engine.trial import Trial

from tuning.oracle import ERROR, BudgetOracle
from tuning.spaces import as_options
from tuning.trials import Job

OBJECTIVE = keras_tuner.Objective("score", "max")


class EstimatorTuner(keras_tuner.Tuner):
    def __init__(self, oracle: BudgetOracle, job: Job, directory: Path) -> None:
        super().__init__(oracle, directory=str(directory), project_name="trials")
        self.job = job
        self.errors: list[Exception] = []

    def save(self) -> None:
        """The oracle saves itself after each change, and the tuner has no state."""

    def run_trial(self, trial: Trial, **_: object) -> dict[str, float]:
        values = trial.hyperparameters.values
        shown = ", ".join(f"{name}={value}" for name, value in as_options(values).items())
        try:
            metrics = self.job.evaluate(values)
        except Exception as error:
            self.errors.append(error)
            values[ERROR] = f"{type(error).__name__}: {' '.join(str(error).split())}"
            raise
        if self.job.verbose:
            outcome = f"{metrics['score']:.4f}" + " (stopped early)" * int(metrics["stopped"])
            print(f"Trial {int(trial.trial_id) + 1}: {shown}: {outcome}", file=sys.stderr)
        return metrics
