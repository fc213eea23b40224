"""A KerasTuner oracle that knows which models are too large, and which are the same."""

import math
from pathlib import Path
from typing import Any

import keras_tuner
from keras_tuner.engine.trial import Trial, TrialStatus

from tuning import candidates
from zoo.errors import check_count
from zoo.files import read_json, write_json

_FORMAT = 1


class BudgetOracle(keras_tuner.Oracle):
    """Covers the space with the first half of its trials, then refines around the best.

    It never proposes a model over the budget, nor one that differs from an earlier trial only in a
    value that changes nothing, such as a k that gives the same widths. It stops when none is left.

    Args:
        hypermodel: an `XLSTMHyperModel`, or anything with its `identify` and `describe`.
        objective, max_trials, hyperparameters, **kwargs: as for `keras_tuner.Oracle`.
        seed: unlike in KerasTuner, 0 is a seed.
    """

    def __init__(
        self,
        hypermodel: Any,
        objective: Any = "val_loss",
        max_trials: int = 12,
        seed: int | None = 0,
        **kwargs: Any,
    ) -> None:
        check_count("max_trials", max_trials)
        # KerasTuner raises for failures while it holds its lock; `populate_space` stops instead.
        self.most_failures = kwargs.pop("max_consecutive_failed_trials", 3)
        super().__init__(
            objective, max_trials, seed=1, max_consecutive_failed_trials=math.inf, **kwargs
        )
        self.hypermodel, self.pool_seed = hypermodel, seed or 0

    def _with_status(self, status: str) -> list[Any]:
        return [trial for trial in self.trials.values() if trial.status == status]

    def _ranked(self) -> list[Any]:
        done = self._with_status(TrialStatus.COMPLETED)
        return sorted(
            done, key=lambda trial: trial.score, reverse=self.objective.direction == "max"
        )

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        """Depends only on the trials so far, so a resumed search goes on as it would have."""
        trials, ranked = list(self.trials.values()), self._ranked()
        tried = [trial.hyperparameters.values for trial in trials]
        seen = {None, *map(self.hypermodel.identify, tried)}
        fresh: dict[Any, dict[str, Any]] = {}
        for values in candidates.pool(self.hyperparameters, self.pool_seed):
            if (identity := self.hypermodel.identify(values)) not in seen:
                fresh.setdefault(identity, values)
        hopeless = not ranked and len(self._with_status(TrialStatus.FAILED)) >= self.most_failures
        if hopeless or not fresh:
            return {"status": TrialStatus.STOPPED, "values": None}
        best = [] if len(trials) < max(3, self.max_trials / 2) else list(map(trials.index, ranked))
        values = candidates.next_point(self.hyperparameters, list(fresh.values()), tried, best)
        return {"status": TrialStatus.RUNNING, "values": dict(values)}

    def get_best_trials(self, num_trials: int = 1) -> list[Any]:
        """Completed trials only."""
        if (failed := self._with_status(TrialStatus.FAILED)) and not self._ranked():
            raise RuntimeError(f"Every trial failed. The first:\n{failed[0].message}")
        return self._ranked()[:num_trials]

    def _identity(self) -> dict[str, Any]:
        return {"format": _FORMAT, "objective": self.objective.name, **self.hypermodel.describe()}

    def save(self) -> None:
        write_json(self._get_oracle_fname(), {**self.get_state(), "zoo": self._identity()})

    def _save_trial(self, trial: Any) -> None:
        write_json(Path(self._get_trial_dir(trial.trial_id), "trial.json"), trial.get_state())

    def reload(self) -> None:
        """Go by the trials' own files, since `oracle.json` may lag behind them after a kill."""
        state = read_json(self._get_oracle_fname())
        for key, value in self._identity().items():
            if (stored := state.get("zoo", {}).get(key)) != value:
                raise ValueError(
                    f"{self._project_dir} holds a search with {key}={stored!r}, not {value!r}. "
                    "Choose a new directory."
                )
        files = Path(self._project_dir).glob("trial_*/trial.json")
        trials = sorted(
            (Trial.from_state(read_json(f)) for f in files), key=lambda t: int(t.trial_id)
        )
        self.trials = {trial.trial_id: trial for trial in trials}
        ended = self._ranked() and self._ranked() + self._with_status(TrialStatus.FAILED)
        state["start_order"] = list(self.trials)
        state["end_order"] = [trial.trial_id for trial in trials if trial in ended]
        state["retry_queue"] = [trial.trial_id for trial in reversed(trials) if trial not in ended]
        self.set_state({**state, "ongoing_trials": {}})
        for trial_id in state["retry_queue"]:
            self.trials[trial_id].metrics = Trial(None).metrics
