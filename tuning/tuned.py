"""A search as an estimator, for tuning nested inside cross-validation."""

from typing import Any, Self

from sklearn.exceptions import NotFittedError

import zoo
from tuning.method import SEARCH_OPTIONS, check_search, search
from zoo.data.sequences import as_sequences
from zoo.estimators.base import OptionsEstimator
from zoo.models.registry import RANKERS


class Tuned(OptionsEstimator):
    """`fit` runs `tuning.search` with these arguments; the rest is the best estimator's.

    Attributes: `best_`, `trials_`, and every attribute of `best_`.
    """

    def __init__(
        self,
        model: str = "xlstm",
        *,
        max_trials: int = 12,
        seed: int | None = 0,
        verbose: bool = True,
        **options: Any,
    ) -> None:
        self.model = model
        self.max_trials = max_trials
        self.seed = seed
        self.verbose = verbose
        self.options = options

    def _untuned(self) -> Any:
        options = {k: v for k, v in self.options.items() if k not in SEARCH_OPTIONS}
        kind = zoo.Ranker if self.model in RANKERS else zoo.Classifier
        return kind(self.model, seed=self.seed, verbose=self.verbose, **options)

    def __sklearn_tags__(self) -> Any:
        return self._untuned().__sklearn_tags__()

    def check(self, data: Any) -> None:
        check_search(self._untuned(), data)

    def needs_scores(self, data: Any) -> bool:
        return bool(self._untuned().needs_scores(data))

    def score_key(self) -> str:
        return str(self._untuned().score_key())

    def unimodal_scores(self, data: Any) -> dict[str, float]:
        return dict(self._untuned().unimodal_scores(data))

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        found = search(
            X if isinstance(X, zoo.Pairs) else as_sequences(X, y, groups), **self.get_params()
        )
        self.best_, self.trials_ = found.best, found.trials
        return self

    def _fitted(self) -> Any:
        if "best_" not in vars(self):
            raise NotFittedError("This Tuned instance is not fitted yet; call `fit` first.")
        return self.best_

    def predict(self, X: Any) -> Any:
        return self._fitted().predict(X)

    def predict_proba(self, X: Any) -> Any:
        return self._fitted().predict_proba(X)

    def score(self, X: Any, y: Any = None) -> float:
        return float(self._fitted().score(X, y))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._fitted(), name)  # NotFittedError is an AttributeError
