"""What a search gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from tuning.oracle import BudgetOracle, metric
from tuning.spaces import as_options
from zoo import report
from zoo.estimators.blend import Blend
from zoo.estimators.choice import Estimator


@dataclass
class SearchResult:
    """`best` is one model within the budget, fitted on all the data; `taught` says whether the
    blend taught it. Trial scores chose it, so they are not test scores."""

    best: Estimator
    trials: pd.DataFrame
    scores: dict[str, float] | None
    taught: bool
    _blend: Callable[[], Blend] | None = field(repr=False)

    @cached_property
    def blend(self) -> Blend:
        """The most accurate mix of the trials and the baselines, whatever its size."""
        if self._blend is None:
            raise AttributeError("A search of rankers has no blend.")
        return self._blend()

    def __getstate__(self) -> dict[str, object]:
        """The blend is made now, so that a pickle needs neither the data nor the directory."""
        made = {"blend": self.blend} if self._blend else {}
        return vars(self) | made | {"_blend": None}

    def plot(self) -> Figure:
        """The trials' scores against k, or in order if more than the widths was varied."""
        return report.plot_search(self.trials)

    def _headline(self) -> str:
        note = ", taught by the blend" if self.taught else ""
        return f"Best: {self.best!r}{note}"

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.trials.to_string()}"

    def _repr_html_(self) -> str:
        return report.html.paragraph(self._headline()) + report.html.table(self.trials)


def trials_frame(oracle: BudgetOracle) -> pd.DataFrame:
    rows = []
    for trial in oracle.trials.values():
        done = trial.status == "COMPLETED"
        rows.append(
            {
                **as_options(trial.hyperparameters.values),
                "parameters": round(metric(trial, "parameters")) or None,
                "score": trial.score if done else float("nan"),
                "stopped": bool(metric(trial, "stopped")),
                "error": None if done else (trial.message or "no score").strip().splitlines()[-1],
            }
        )
    frame = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="trial"))
    return frame if frame["error"].any() else frame.drop(columns="error")
