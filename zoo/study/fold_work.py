"""What is done in one fold. It may run in another process, and returns only plain data."""

import time
from typing import Any

import numpy as np
from scipy.stats import kendalltau
from sklearn.base import clone

from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.estimators.rule import FeatureRule
from zoo.evaluation.scores import roc_auc
from zoo.models import registry

_TOURNAMENT = 60  # recordings among which cyclic triples are counted


def _timed_fit(estimator: Any, train: Any) -> dict[str, Any]:
    start = time.perf_counter()
    estimator.fit(train, train.labels)
    record = {
        "fit_seconds": time.perf_counter() - start,
        "parameters": getattr(estimator, "parameters_", None),
    }
    if hasattr(estimator, "trials_"):
        record["trials"] = estimator.trials_.to_dict("list")
    return record


def _classify(
    estimator: Any, train: Sequences, test: Any, scores: dict[str, Any]
) -> dict[str, Any]:
    estimator = clone(estimator)
    if hasattr(estimator, "needs_scores") and estimator.needs_scores(train):
        if (key := estimator.score_key()) not in scores:
            scores[key] = estimator.unimodal_scores(train)
        estimator.set_params(scores=scores[key])
    record = _timed_fit(estimator, train)
    probabilities = estimator.predict_proba(test)
    if not np.isfinite(probabilities).all():
        raise FloatingPointError("Its probabilities are not finite.")
    predicted = (
        estimator.decide(probabilities) if hasattr(estimator, "decide") else estimator.predict(test)
    )
    labels, worth = np.searchsorted(estimator.classes_, test.labels), {}
    for name, span in test.spans().items() if len(test.channels) > 1 else ():
        values = test.values.copy()
        values[:, span] = np.nan
        hidden = estimator.predict_proba(test.replace(values=values))
        worth[name] = roc_auc(labels, probabilities) - roc_auc(labels, hidden)
    predicted = np.searchsorted(estimator.classes_, predicted)
    options = (
        getattr(estimator, "build_options_", None)
        if getattr(estimator, "model", "") == "xlstm"
        else None
    )
    return {
        **record,
        "probabilities": probabilities,
        "predicted": predicted,
        "worth": worth,
        "xlstm": options,
    }


def _binary_flaws(ranker: Any, test: Pairs, scores: np.ndarray) -> dict[str, float]:
    """How far a second pivot changes the ordering, and the share of triples that form a cycle."""
    recordings = test.recordings
    other = ranker.score_samples(recordings, pivot=recordings[np.array([scores.argmax()])])
    chosen = np.unique(np.linspace(0, len(recordings) - 1, _TOURNAMENT).astype(int))
    count = len(chosen)
    everyone = Pairs.from_ratings(
        recordings[chosen], np.arange(count), np.zeros(count), kind=test.kind
    )
    wins, outcomes = np.zeros((count, count)), ranker.predict(everyone)
    first, second = everyone.index.T
    wins[first, second], wins[second, first] = outcomes > 0, outcomes < 0
    triples = count * (count - 1) * (count - 2) / 6
    cyclic = np.trace(wins @ wins @ wins) / 3 / triples if triples else np.nan
    return {"pivot_kendall": kendalltau(scores, other).statistic, "cyclic_triples": cyclic}


def _rank(estimator: Any, train: Pairs, test: Pairs, seeds: int) -> dict[str, Any]:
    runs = []
    for offset in range(1 if isinstance(estimator, FeatureRule) else seeds):
        ranker = clone(estimator)
        if offset:
            ranker.set_params(seed=(ranker.seed or 0) + offset)
        run = _timed_fit(ranker, train)
        run |= {"margins": ranker.margins(test), "scores": ranker.score_samples(test)}
        if getattr(ranker, "pivot_", None) is not None:
            run |= _binary_flaws(ranker, test, run["scores"])
        runs.append({**run, "rule": getattr(ranker, "rule_", None)})
    return {"runs": runs}


def run_fold(
    number: int, estimators: dict[str, Any], data: Any, split: Any, seeds: int, builders: Any
) -> tuple[int, dict[str, dict[str, Any]]]:
    """Each model's record. One that fails has only an "error", and doesn't stop the others."""
    registry.adopt(builders)
    train, test = data[split[0]], data[split[1]]
    records: dict[str, dict[str, Any]] = {}
    scores: dict[str, Any] = {}
    for label, estimator in estimators.items():
        try:
            if isinstance(data, Pairs):
                records[label] = _rank(estimator, train, test, seeds)
            else:
                records[label] = _classify(estimator, train, test, scores)
        except Exception as error:
            records[label] = {"error": f"{type(error).__name__}: {error}"}
    return number, records
