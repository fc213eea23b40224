"""A search as an estimator, for tuning nested inside cross-validation."""

from typing import Annotated as Doc
from typing import Any, Self, Unpack

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from tuning.method import check_search, search
from tuning.spaces import Choices, as_hyperparameters, as_options, check_conflicts
from zoo import Pairs, Sequences
from zoo.data.sequences import as_sequences
from zoo.estimators.base import OptionsEstimator
from zoo.estimators.choice import BY_TASK, estimator_kind
from zoo.estimators.keywords import SearchOptions
from zoo.files import PathLike
from zoo.keywords import lists_options
from zoo.models.keywords import BudgetOption
from zoo.models.registry import get_spec
from zoo.options import Options
from zoo.tasks.splitting import Folds


class TunedOptions(SearchOptions, BudgetOption, total=False):
    directory: Doc[PathLike | None, "keeps the trials, so that the same fit resumes."]
    task: Doc[str | None, "classification or regression; by default, what the labels pose."]
    seconds: Doc[float | None, "the time for each search."]
    hyperparameters: Doc[Choices, "more to search."]
    validation: Doc[float | None, "score trials on this share of the subjects."]
    folds: Doc[Folds | None, "score them on folds instead."]
    seeds: Doc[int | None, "fits averaged for each score."]
    stop_early: Doc[bool, "whether to end trials that are clearly behind."]
    teach: Doc[bool, "whether the blend may teach the best trial's network."]
    workers: Doc[int, "processes that run trials side by side."]


_OF_THE_SEARCH = [
    name
    for name in TunedOptions.__annotations__
    if name not in {*SearchOptions.__annotations__, "budget"}
]


@lists_options
class Tuned(OptionsEstimator):
    """`fit` runs `tuning.search` with these arguments; the rest is the best estimator's.

    With `blend=True`, that estimator is the search's blend. `model`, `max_trials`, `seed` and
    `verbose` are the search's too.

    Attributes: `best_`, `trials_`, and every attribute of `best_`.

    Example:
        >>> import tuning, zoo
        >>> tuned = tuning.Tuned("linear", max_trials=2, folds=2, verbose=False)
        >>> len(tuned.fit(zoo.datasets.simulate_weight_goals(100)).trials_)
        2
    """

    def __init__(
        self,
        model: str = "xlstm",
        *,
        max_trials: int | None = None,
        blend: bool = False,
        seed: int | None = 0,
        verbose: bool = True,
        **options: Unpack[TunedOptions],
    ) -> None:
        self.model = model
        self.max_trials = max_trials
        self.blend = blend
        self.seed = seed
        self.verbose = verbose
        self.options = dict(options)

    def _untuned(self, data: Sequences | Pairs | None = None) -> Any:
        options = {k: v for k, v in self.options.items() if k not in _OF_THE_SEARCH}
        task = self.options.get("task")
        if data is None:
            kind = BY_TASK[task or get_spec(self.model).tasks[0]]
        else:
            kind = estimator_kind(data, task)
        extra = as_hyperparameters(self.options.get("hyperparameters"))
        check_conflicts(extra, options)
        return kind(
            self.model, seed=self.seed, verbose=self.verbose, **options | as_options(extra.values)
        )

    @property
    def searched(self) -> list[str]:
        """The names of its `hyperparameters`."""
        return [hp.name for hp in as_hyperparameters(self.options.get("hyperparameters")).space]

    def __sklearn_tags__(self) -> Tags:
        estimator = self.best_ if "best_" in vars(self) else self._untuned()
        return estimator.__sklearn_tags__()

    def check(self, data: Sequences | Pairs) -> None:
        check_search(self._untuned(data), data)

    def identity(self, data: Sequences | Pairs) -> Options:
        own = {
            name: self.options.get(name)
            for name in _OF_THE_SEARCH
            if name not in ("directory", "workers")
        }
        space = as_hyperparameters(own["hyperparameters"]).get_config()["space"]
        search_settings = own | {
            "hyperparameters": space,
            "max_trials": self.max_trials,
            "blend": self.blend,
        }
        return {
            **self._untuned(data).identity(data),
            "search": search_settings,
            "fixed": sorted(self.options),
        }

    def needs_scores(self, data: Sequences) -> bool:
        return "hyperparameters" not in self.options and bool(
            self._untuned(data).needs_scores(data)
        )

    def score_key(self) -> str:
        return str(self._untuned().score_key())

    def unimodal_scores(self, data: Sequences) -> dict[str, float]:
        return dict(self._untuned(data).unimodal_scores(data))

    def fit(self, X: Sequences | Pairs, y: object = None, groups: object = None) -> Self:
        arguments = {name: value for name, value in self.get_params().items() if name != "blend"}
        found = search(X if isinstance(X, Pairs) else as_sequences(X, y, groups), **arguments)
        self.best_ = found.blend if self.blend else found.best
        self.trials_ = found.trials
        return self

    def _fitted(self) -> Any:
        if "best_" not in vars(self):
            raise NotFittedError("This Tuned instance is not fitted yet; call `fit` first.")
        return self.best_

    def predict(self, X: Sequences | Pairs, **keywords: bool) -> np.ndarray:
        return self._fitted().predict(X, **keywords)

    def predict_proba(self, X: Sequences, **keywords: bool) -> np.ndarray:
        return self._fitted().predict_proba(X, **keywords)

    def score(self, X: Sequences | Pairs, y: object = None, **keywords: bool) -> float:
        return float(self._fitted().score(X, y, **keywords))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._fitted(), name)  # NotFittedError is an AttributeError
