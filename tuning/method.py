"""The whole method: score each modality, search, and refit the best."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

import zoo
from tuning.oracle import BudgetOracle
from tuning.spaces import EstimatorSpace, as_hyperparameters, as_options
from tuning.tuner import OBJECTIVE, SCORE_PREFIX, Job
from tuning.workers import resumed_tuner, run_workers
from zoo.data.sequences import as_sequences
from zoo.errors import check_count
from zoo.evaluation.folds import grouped_folds, holdout
from zoo.evaluation.scores import encode_labels
from zoo.files import PathLike, read_json, work_folder, write_json

SEARCH_OPTIONS = ("directory", "hyperparameters", "validation", "folds", "seeds", "workers")


@dataclass
class SearchResult:
    """`best` is refitted on all the data. Trial scores chose it, so they are not test scores."""

    best: Any
    trials: pd.DataFrame
    scores: dict[str, float] | None

    def plot(self) -> Any:
        """The trials' scores against k, or against whatever else was varied first."""
        return zoo.report.plot_search(self.trials)

    def __repr__(self) -> str:
        return f"Best: {self.best!r}\n{self.trials.to_string()}"

    def _repr_html_(self) -> str:
        return zoo.report.html.paragraph(f"Best: {self.best!r}") + zoo.report.html.table(
            self.trials
        )


def make_estimator(model: str, data: Any, **options: Any) -> Any:
    return (zoo.Ranker if isinstance(data, zoo.Pairs) else zoo.Classifier)(model, **options)


def wants_scores(estimator: Any, data: Any) -> bool:
    return isinstance(estimator, zoo.Classifier) and estimator.needs_scores(data)


def check_search(estimator: Any, data: Any) -> None:
    """Fail before any training. An X-LSTM's budget need only fit its smallest type."""
    if estimator.model == "xlstm" and "cross" not in estimator.options:
        estimator = clone(estimator).set_params(cross="N")
    estimator.check(data)


def _splits(data: Any, validation: float, folds: int | None, seed: int | None) -> list[Any]:
    groups = data.subject_numbers() if isinstance(data, zoo.Pairs) else data.groups
    if folds is None:
        return [holdout(data.labels, groups, validation, seed)]
    return grouped_folds(data.labels, groups, folds, seed)


def _trials_frame(oracle: BudgetOracle) -> pd.DataFrame:
    rows = []
    for trial in oracle.trials.values():
        done = trial.status == "COMPLETED"
        rows.append(
            {
                **as_options(trial.hyperparameters.values),
                "parameters": (done and round(trial.metrics.get_last_value("parameters"))) or None,
                "score": trial.score if done else float("nan"),
                "error": None if done else (trial.message or "no score").strip().splitlines()[-1],
            }
        )
    frame = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="trial"))
    return frame if frame["error"].any() else frame.drop(columns="error")


def _oracle_maker(job: Job, folder: Path, extra: Any, **oracle: Any) -> tuple[Any, Any]:
    """A function that makes the oracle, and the unimodal scores, which the folder keeps."""
    estimator, stored = clone(job.estimator), folder / "scores.json"
    scores = estimator.options.get("scores")
    if wants_scores(estimator, job.data):
        if not stored.exists():
            write_json(
                stored, clone(estimator).set_params(verbose=job.verbose).unimodal_scores(job.data)
            )
        scores = read_json(stored)
        estimator.set_params(scores=scores)
    space = EstimatorSpace(estimator, job.data, extra)
    # A worker learns nothing from its chief but a trial's values.
    space.hp.Fixed("_data", job.fingerprint)
    for name, score in (scores or {}).items():
        space.hp.Fixed(SCORE_PREFIX + name, float(score))
    return partial(BudgetOracle, space, OBJECTIVE, hyperparameters=space.hp, **oracle), scores


def search(
    data: Any,
    directory: PathLike | None = None,
    *,
    model: str | None = None,
    budget: int | None = None,
    max_trials: int = 12,
    seed: int | None = 0,
    hyperparameters: Any = None,
    validation: float = 0.2,
    folds: int | None = None,
    seeds: int | None = None,
    workers: int = 1,
    verbose: bool = True,
    **options: Any,
) -> SearchResult:
    """Tune a model on `Sequences` (by ROC AUC) or `Pairs` (by pair accuracy).

    Args:
        directory: keeps the trials, so that the same call resumes. None keeps nothing.
        model: by default "xlstm", or "esn" for pairs.
        budget: the most parameters. For classifiers, by default the plain LSTM's count.
        hyperparameters: more to search, as {"learning_rate": [1e-3, 3e-3]} or a
            `keras_tuner.HyperParameters`, named like the estimator's options.
        validation, folds: trials are scored on this share of the subjects, or else on folds.
        seeds: fits averaged for each score; by default 1, or 3 for pairs.
        workers: processes that run trials side by side.
        **options: fixed options of the estimator, which are then not searched.
    """
    ranks = isinstance(data, zoo.Pairs)
    if not ranks:
        data = as_sequences(data)
        encode_labels(data.labels)
    seeds = (3 if ranks else 1) if seeds is None else seeds
    for name, count in (("max_trials", max_trials), ("seeds", seeds), ("workers", workers)):
        check_count(name, count)
    if directory is not None and seed is None:
        raise ValueError("A search that keeps its trials needs a `seed`, to split the same way.")
    extra = as_hyperparameters(hyperparameters)
    options |= {} if budget is None else {"budget": budget}
    estimator = make_estimator(
        model or ("esn" if ranks else "xlstm"), data, seed=seed, verbose=False, **options
    )
    check_search(clone(estimator).set_params(**as_options(extra.values)), data)
    job = Job(estimator, data, _splits(data, validation, folds, seed), seeds, verbose)

    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        role = (
            os.environ.get("KERASTUNER_TUNER_ID", "")
            if "KERASTUNER_ORACLE_IP" in os.environ
            else "chief"
        )
        if "chief" not in role:
            resumed_tuner(BudgetOracle(None, OBJECTIVE), job, scratch).search()
            raise SystemExit(0)  # only the chief has a result
        identity = {"data": job.fingerprint, **dict(sorted(estimator.get_params().items()))}
        identity |= {"validation": validation, "folds": folds, "seeds": seeds}
        identity |= {"hyperparameters": extra.get_config()["space"]}
        folder = stack.enter_context(
            work_folder(scratch if directory is None else directory, "search", identity)
        )
        make_oracle, scores = _oracle_maker(job, folder, extra, max_trials=max_trials, seed=seed)
        if workers > 1:
            run_workers(make_oracle, job, folder, workers)
        tuner = resumed_tuner(make_oracle(), job, folder)
        tuner.search()  # after workers there is nothing left, unless all failed: then see why
        if tuner.errors and all(
            trial.status != "COMPLETED" for trial in tuner.oracle.trials.values()
        ):
            raise tuner.errors[0]
        if not tuner.oracle.trials:
            raise ValueError(
                f"A budget of {budget:,} parameters is too small for any of the models searched."
            )
        (winner,) = tuner.oracle.get_best_trials()
        saved = folder / f"best-{winner.trial_id}.zoo"
        if saved.exists():
            best = zoo.load(saved)
        else:
            best = (
                job.configured(winner.hyperparameters.values).set_params(verbose=verbose).fit(data)
            )
            if directory is not None:
                best.save(saved)
        return SearchResult(best, _trials_frame(tuner.oracle), scores)
