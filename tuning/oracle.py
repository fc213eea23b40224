"""A KerasTuner oracle that knows which models are too large, and which are the same."""

import math
import time
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, Protocol

import keras_tuner
from keras_tuner.engine.trial import Trial, TrialStatus

from tuning import candidates
from zoo.errors import check_count
from zoo.files import read_json, write_json

_FORMAT = 1


class Searched(Protocol):
    """It may also have `leads`: settings of its own to start from, each naming the same options."""

    def identify(self, values: candidates.Values) -> Hashable: ...
    def describe(self) -> dict[str, object]: ...


def metric(trial: Trial, name: str) -> float:
    return float(trial.metrics.get_last_value(name)) if trial.metrics.exists(name) else 0.0


class BudgetOracle(keras_tuner.Oracle):
    """Covers the space with the first half of its trials, then refines around the best.

    It never proposes a model over the budget, nor one that differs from an earlier trial only in a
    value that changes nothing, such as a k that gives the same widths. It stops when none is left.

    Args:
        hypermodel: an `XLSTMHyperModel`, or anything with its `identify` and `describe`.
        objective, max_trials, hyperparameters, **kwargs: as for `keras_tuner.Oracle`.
        seed: unlike in KerasTuner, 0 is a seed.
        max_consecutive_failed_trials: so many failures before any success end the search.
            By default none do.
        deadline: a `time.time()` by which the trials should have ended.
    """

    def __init__(
        self,
        hypermodel: Searched | None,
        objective: str | keras_tuner.Objective = "val_loss",
        max_trials: int = 12,
        seed: int | None = 0,
        deadline: float = math.inf,
        **kwargs: Any,
    ) -> None:
        check_count("max_trials", max_trials)
        # KerasTuner raises for failures while it holds its lock; `populate_space` stops instead.
        self.most_failures = kwargs.pop("max_consecutive_failed_trials", math.inf)
        super().__init__(
            objective, max_trials, seed=1, max_consecutive_failed_trials=math.inf, **kwargs
        )
        self.hypermodel: Any = hypermodel  # a worker's oracle has none, and is never asked
        self.pool_seed, self.deadline = seed or 0, deadline

    def _with_status(self, status: str) -> list[Trial]:
        return [trial for trial in self.trials.values() if trial.status == status]

    def _ranked(self) -> list[Trial]:
        done = self._with_status(TrialStatus.COMPLETED)
        sign = -1 if self.objective.direction == "max" else 1
        return sorted(done, key=lambda trial: (metric(trial, "stopped"), sign * trial.score))

    def _out_of_time(self) -> bool:
        spent = sorted(metric(trial, "seconds") for trial in self._ranked())
        return bool(spent) and time.time() + 0.7 * spent[len(spent) // 2] > self.deadline

    def _next_values(self) -> candidates.Values | None:
        trials, ranked, space = list(self.trials.values()), self._ranked(), self.hyperparameters
        tried = [trial.hyperparameters.values for trial in trials]
        seen = {None, *map(self.hypermodel.identify, tried)}

        def fresh(points: Iterable[candidates.Values]) -> list[candidates.Values]:
            distinct: dict[Hashable, candidates.Values] = {}
            for values in points:
                if (identity := self.hypermodel.identify(values)) not in seen:
                    distinct.setdefault(identity, values)
            return list(distinct.values())

        leads = getattr(self.hypermodel, "leads", None) or [{}]
        for lead in leads:
            new = not any(lead.items() <= values.items() for values in tried)
            if new and (points := fresh(candidates.pool(space, self.pool_seed, lead))):
                return candidates.next_point(space, points, tried, [])
        if ranked:
            leader = ranked[0].hyperparameters.values
        else:
            leader = (tried[0] if tried else {}) | leads[0]
        changes = candidates.one_change(space, leader, list(leads[0]), tried)
        change = next((values for values in changes if fresh([values])), None)
        if change and len(trials) % 3:  # every third trial is from the pool
            return change
        pinned = {name: leader[name] for name in leads[0]}
        points = fresh(candidates.pool(space, self.pool_seed, pinned))
        covering = len(trials) < max(3, self.max_trials / 2)
        best = [] if covering else [trials.index(trial) for trial in ranked]
        return candidates.next_point(space, points, tried, best) if points else change

    def populate_space(self, trial_id: str) -> dict[str, object]:
        """Depends only on the trials so far, so a resumed search goes on as it would have."""
        hopeless = (
            not self._ranked() and len(self._with_status(TrialStatus.FAILED)) >= self.most_failures
        )
        if hopeless or self._out_of_time() or (values := self._next_values()) is None:
            return {"status": TrialStatus.STOPPED, "values": None}
        return {"status": TrialStatus.RUNNING, "values": dict(values)}

    def get_best_trials(self, num_trials: int = 1) -> list[Trial]:
        """Completed trials only. If a search has ended and all failed, that is an error."""
        failed = self._with_status(TrialStatus.FAILED)
        searching = bool(self.tuner_ids)  # KerasTuner's progress display asks after every trial
        if failed and not self._ranked() and not searching:
            reason = failed[0].message or f"Its {self.objective.name} was NaN."
            raise RuntimeError(f"Every trial failed. The first:\n{reason}")
        return self._ranked()[:num_trials]

    def _identity(self) -> dict[str, object]:
        return {"format": _FORMAT, "objective": self.objective.name, **self.hypermodel.describe()}

    def save(self) -> None:
        write_json(self._get_oracle_fname(), {**self.get_state(), "zoo": self._identity()})

    def _save_trial(self, trial: Trial) -> None:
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
        ended = self._ranked()
        if ended:  # if all have failed, they are tried again
            ended += self._with_status(TrialStatus.FAILED)
        state["start_order"] = list(self.trials)
        state["end_order"] = [trial.trial_id for trial in trials if trial in ended]
        state["retry_queue"] = [trial.trial_id for trial in reversed(trials) if trial not in ended]
        self.set_state({**state, "ongoing_trials": {}})
        for trial_id in state["retry_queue"]:
            self.trials[trial_id].metrics = Trial(None).metrics
