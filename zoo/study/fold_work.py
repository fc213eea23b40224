"""What is done in one fold. It may run in another process, and returns only plain data."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import kendalltau
from sklearn.base import BaseEstimator, clone

from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences, as_sequences
from zoo.estimators.base import OptionsEstimator
from zoo.estimators.explanation import importance_of
from zoo.estimators.ranker import Ranker
from zoo.estimators.rule import FeatureRule
from zoo.models import registry
from zoo.models.spec import ModelSpec
from zoo.study.foreign import Foreign
from zoo.tasks.base import Task, require_labels
from zoo.tasks.classification import Classification
from zoo.tasks.folds import Split
from zoo.training.fitted import Fitted

Record = dict[str, Any]  # one model's plain results in one fold, as they are stored
_TOURNAMENT = 60  # recordings among which cyclic triples are counted
_EXPLAINED = 100  # sequences in a whole study
_LEVEL_SEQUENCES = 2000  # the same for each fold, whose mean prediction is its model's level


@dataclass(frozen=True)
class FoldWork:
    data: Sequences | Pairs
    task: Task | None  # None for pairs
    seeds: int
    fold_count: int
    user_specs: dict[str, ModelSpec]


def prediction_record(task: Task, predictions: np.ndarray, decided: np.ndarray) -> Record:
    codes = task.codes(decided) if isinstance(task, Classification) else None
    return {
        "predictions": predictions,
        "predicted": codes,
        "worth": {},
        "plan": None,
        "importance": {},
    }


def _timed(fit: Callable[[], object]) -> Record:
    start = time.perf_counter()
    model = fit()
    record: Record = {
        "fit_seconds": time.perf_counter() - start,
        "parameters": getattr(model, "parameters_", None),
    }
    if (trials := getattr(model, "trials_", None)) is not None:
        record["trials"] = trials.to_dict("list")
    return record


def _worth(
    predict: Callable[[Sequences], np.ndarray], test: Sequences, task: Task, predictions: np.ndarray
) -> dict[str, float]:
    """The first metric's loss when a modality is hidden."""
    labels = require_labels(test.labels)

    def score(found: np.ndarray) -> float:
        return float(task.scores(labels, found, task.decide(found, None))[task.metrics[0]][0])

    worth, whole, sign = {}, score(predictions), 1 if task.columns > 1 else -1
    for name, track in test.tracks.items():
        hidden = test.replace(tracks={**test.tracks, name: track.emptied()})
        worth[name] = sign * (whole - score(predict(hidden)))
    return worth


def _details(fitted: Fitted, test: Sequences, fold_count: int) -> Record:
    importance = importance_of(fitted, test, -(-_EXPLAINED // fold_count), evaluations=1)
    member, plan = fitted.members[0], None
    if registry.get_spec(member.model).plan and fitted.calibration is None:
        plan = {"model": member.model, **member.learner.options}
    return {"importance": importance.to_dict("list"), "plan": plan}


def _predict(
    estimator: BaseEstimator,
    train: Sequences,
    test: Sequences,
    task: Task,
    work: FoldWork,
    scores: dict[str, dict[str, float]],
) -> Record:
    if not isinstance(estimator, OptionsEstimator):
        foreign = Foreign(estimator, task)
        record, predict = _timed(lambda: foreign.fit(train).fitted), foreign.predict
        record |= prediction_record(task, predict(test), foreign.decide(test))
        takes_gaps = foreign.preparation is not None  # one of ours within it refuses them
    else:
        ours: Any = clone(estimator)  # a Classifier, a Regressor, or a search that stands for one
        if ours.needs_scores(train):
            if (key := ours.score_key()) not in scores:
                scores[key] = ours.unimodal_scores(train)
            ours.set_params(scores=scores[key])
        record = _timed(lambda: ours.fit(train, train.labels))

        def in_study_order(found: np.ndarray) -> np.ndarray:
            return found @ task.targets(ours.classes_) if task.columns > 1 else found

        def predict(data: Sequences) -> np.ndarray:
            # The scored side comes from the same file, so it can't have been read differently.
            return in_study_order(ours.fitted_.predict(data))

        found, takes_gaps = ours.fitted_.predict(test), True
        record |= prediction_record(task, in_study_order(found), ours.decide(found))
        record |= _details(ours.fitted_, test, work.fold_count)
    if not np.isfinite(record["predictions"]).all():
        raise FloatingPointError("Its predictions are not finite.")
    if task.columns == 1:
        sample = work.data[:: len(work.data) // _LEVEL_SEQUENCES + 1]
        record["level"] = float(predict(as_sequences(sample)).mean())
    if len(test.tracks) > 1 and takes_gaps:
        record["worth"] = _worth(predict, test, task, record["predictions"])
    return record


def _binary_flaws(ranker: Ranker, test: Pairs, scores: np.ndarray) -> dict[str, float]:
    """How far a second pivot changes the ordering, and the share of triples that form a cycle."""
    recordings = test.recordings
    other = ranker.score_samples(recordings, recordings[np.nanargmax(scores)], allow_shift=True)
    chosen = np.unique(np.linspace(0, len(recordings) - 1, _TOURNAMENT).astype(int))
    count = len(chosen)
    everyone = Pairs.from_ratings(
        recordings[chosen], np.arange(count), np.zeros(count), kind=test.kind
    )
    wins, outcomes = (
        np.zeros((count, count)),
        ranker.margins(everyone, allow_shift=True).mean(axis=1),
    )
    first, second = everyone.index.T
    wins[first, second], wins[second, first] = outcomes > 0, outcomes < 0
    triples = count * (count - 1) * (count - 2) / 6
    cyclic = np.trace(wins @ wins @ wins) / 3 / triples if triples else np.nan
    return {
        "pivot_kendall": kendalltau(scores, other, nan_policy="omit").statistic,
        "cyclic_triples": cyclic,
    }


def _rank(estimator: BaseEstimator, train: Pairs, test: Pairs, seeds: int) -> Record:
    if isinstance(estimator, FeatureRule):
        rule = FeatureRule()
        run = _timed(partial(rule.fit, train))
        run |= {"margins": rule.margins(test), "scores": rule.score_samples(test)}
        return {"runs": [run | {"rule": rule.rule_}]}
    runs = []
    for offset in range(seeds):
        ranker = clone(estimator)
        if offset:
            ranker.set_params(seed=(ranker.seed or 0) + offset)
        run = _timed(partial(ranker.fit, train)) | {"rule": None}
        run["margins"] = ranker.margins(test, allow_shift=True)
        run["scores"] = ranker.score_samples(test.recordings, allow_shift=True)
        runs.append(
            run if ranker.pivot_ is None else run | _binary_flaws(ranker, test, run["scores"])
        )
    return {"runs": runs}


def run_fold(
    number: int, estimators: dict[str, BaseEstimator], split: Split, work: FoldWork
) -> tuple[int, dict[str, Record]]:
    """Each model's record. One that fails has only an "error", and doesn't stop the others."""
    registry.adopt(work.user_specs)
    records: dict[str, Record] = {}
    scores: dict[str, dict[str, float]] = {}
    data, (train, test) = work.data, split
    for label, estimator in estimators.items():
        try:
            if isinstance(data, Pairs):
                records[label] = _rank(estimator, data[train], data[test], work.seeds)
            elif work.task:
                records[label] = _predict(
                    estimator, data[train], data[test], work.task, work, scores
                )
        except Exception as error:
            records[label] = {"error": f"{type(error).__name__}: {error}"}
    return number, records
