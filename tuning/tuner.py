"""The KerasTuner tuner that scores estimators on held-out subjects."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras_tuner
import numpy as np
from sklearn.base import clone

import zoo
from tuning.spaces import as_options
from zoo.evaluation.scores import roc_auc

OBJECTIVE = keras_tuner.Objective("score", "max")
SCORE_PREFIX = "_score of "


@dataclass
class Job:
    """All that a worker needs besides a trial's values."""

    estimator: Any
    data: Any
    splits: list[tuple[np.ndarray, np.ndarray]]
    seeds: int
    verbose: bool

    @cached_property
    def fingerprint(self) -> str:
        return str(self.data.fingerprint())

    def configured(self, values: dict[str, Any]) -> Any:
        options = as_options(values)
        scores = {
            n.removeprefix(SCORE_PREFIX): v for n, v in values.items() if n.startswith(SCORE_PREFIX)
        }
        return clone(self.estimator).set_params(**options, **({"scores": scores} if scores else {}))

    def evaluate(self, values: dict[str, Any]) -> dict[str, float]:
        if values["_data"] != self.fingerprint:
            raise keras_tuner.errors.FatalValueError("This worker has other data than its chief.")
        scores = []
        for train, test in self.splits:
            for offset in range(self.seeds):
                estimator = self.configured(values)
                estimator.set_params(seed=(estimator.seed or 0) + offset).fit(self.data[train])
                held_out = self.data[test]
                if isinstance(estimator, zoo.Ranker):
                    scores.append(estimator.score(held_out))
                else:
                    labels = np.searchsorted(estimator.classes_, held_out.labels)
                    scores.append(roc_auc(labels, estimator.predict_proba(held_out)))
        return {"score": float(np.mean(scores)), "parameters": float(estimator.parameters_ or 0)}


class EstimatorTuner(keras_tuner.Tuner):
    def __init__(self, oracle: Any, job: Job, directory: Any) -> None:
        super().__init__(oracle, directory=str(directory), project_name="trials")
        self.job = job
        self.errors: list[Exception] = []

    def save(self) -> None:
        """The oracle saves itself after each change, and the tuner has no state."""

    def run_trial(self, trial: Any, **_: Any) -> dict[str, float]:
        values = trial.hyperparameters.values
        shown = ", ".join(f"{name}={value}" for name, value in as_options(values).items())
        try:
            metrics = self.job.evaluate(values)
        except Exception as error:
            self.errors.append(error)
            raise
        if self.job.verbose:
            print(
                f"Trial {int(trial.trial_id) + 1}: {shown}: {metrics['score']:.4f}", file=sys.stderr
            )
        return metrics
