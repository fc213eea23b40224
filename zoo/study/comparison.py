"""Scoring several models on the same splits."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from tqdm import tqdm

from zoo.data.joining import join_sequences
from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences, as_sequences
from zoo.errors import check_choice, check_count
from zoo.estimators.base import ModelEstimator, OptionsEstimator
from zoo.estimators.choice import BY_TASK, estimator_kind
from zoo.estimators.rule import FeatureRule
from zoo.files import PathLike
from zoo.kernels.threads import side_by_side
from zoo.models import registry
from zoo.options import Options
from zoo.storage import archive, format1, format2
from zoo.storage.folders import check_seed, stored_identity, work_folder
from zoo.study import references
from zoo.study.classification import ClassificationResult
from zoo.study.design import Design
from zoo.study.fold_work import FoldWork, Record, run_fold
from zoo.study.ranking import RankingResult
from zoo.study.regression import RegressionResult
from zoo.tasks.base import Task
from zoo.tasks.choice import make_task
from zoo.tasks.classification import Classification
from zoo.tasks.evening import evened, priors_mislead
from zoo.tasks.folds import Split, grouped_folds
from zoo.tasks.scores import LOWER_IS_BETTER
from zoo.tasks.splitting import Folds, make_folds, one_subject, split_digest
from zoo.training.recipe import PROTOCOLS

Model: TypeAlias = str | BaseEstimator
Models: TypeAlias = str | Sequence[Model] | Mapping[str, Model]
Estimators = dict[str, BaseEstimator]


def usual_models(data: Sequences | Pairs, task: str | None = None) -> tuple[str, ...]:
    name = estimator_kind(data, task).task_name
    usual = [spec for spec in registry.specs() if spec.usual and name in spec.tasks]
    return tuple(spec.name for spec in sorted(usual, key=lambda spec: spec.usual or 0))


def _labelled(models: Models) -> dict[str, Model]:
    if isinstance(models, Mapping):
        labelled = {str(label): model for label, model in models.items()}
    else:
        listed = [models] if isinstance(models, str) else list(models)
        labelled = {model if isinstance(model, str) else repr(model): model for model in listed}
        if len(labelled) < len(listed):
            raise ValueError(f"A model is listed twice in {listed}; name each as {{label: model}}.")
    if not labelled:
        raise ValueError("There are no models to compare.")
    if taken := [label for label in labelled if label in references.NAMES]:
        raise ValueError(f"{taken[0]!r} is the name of a reference; choose another label.")
    return labelled


def _estimators(
    models: dict[str, Model], task: str, shared: Options, options: Options, frozen: bool
) -> Estimators:
    """Unfitted, quiet estimators. A model given by name takes those `options` that it has."""
    estimators, unused = {}, set(options)
    for label, model in models.items():
        if isinstance(model, str):
            model = BY_TASK[task](model, **shared)
            training = {"training": options["training"]} if "training" in options else {}
            taken = {
                name: value
                for name, value in options.items()
                if clone(model).set_params(**training).takes(name)
            }
            model, unused = model.set_params(**taken), unused - set(taken)
        estimators[label] = model = clone(model)
        if isinstance(model, OptionsEstimator):
            model.set_params(
                verbose=False, **(format1.frozen_protocol(model.given_params()) if frozen else {})
            )
            if getattr(model, "task_name", task) != task:
                raise ValueError(
                    f"{label} is no model for {task}, which this study is; set `task`."
                )
    if unused and not frozen:
        raise ValueError(f"No model that is given by name has the options {sorted(unused)}.")
    return estimators


def _settle(estimators: Estimators, task: Task) -> None:
    """What the study decides for all of its folds."""
    for label, model in estimators.items():
        if not isinstance(model, OptionsEstimator):
            continue
        if not isinstance(model, ModelEstimator):  # a search would guess the task in each fold
            model.set_params(task=task.name)
        elif "intervals" in model.get_params():
            model.set_params(intervals=False)
        if isinstance(task, Classification) and task.positive is not None:
            given = model.given_params().get("positive")
            if given is not None and task.find(np.array([given], object))[0] != task.positive:
                raise ValueError(
                    f"{label} has another positive class than the study's, {task.positive_class!r}."
                )
            model.set_params(positive=task.positive_class)


def _identities(estimators: Estimators, data: Sequences | Pairs) -> dict[str, Options]:
    return {
        label: model.identity(data)
        if isinstance(model, OptionsEstimator)
        else {"class": type(model).__name__, **model.get_params()}
        for label, model in estimators.items()
    }


def _splits(
    data: Sequences | Pairs,
    task: Task | None,
    folds: Folds,
    test: np.ndarray | None,
    protocol: str,
    seed: int | None,
) -> tuple[list[Split], str]:
    strata = task.strata(data.labels) if task else None
    if test is not None:
        train = np.setdiff1d(np.arange(len(data)), test)
        if not (len(train) and len(test)):
            raise ValueError("`test` must leave some rows on each side.")
        return [(train, test)], "test"
    if isinstance(folds, int | np.integer) and protocol == "paper" and task:
        return grouped_folds(
            np.zeros(len(data)) if strata is None else strata, None, folds, seed
        ), "folds"
    name = folds if isinstance(folds, str) else type(folds).__name__
    if isinstance(folds, int | np.integer):
        name = "time" if one_subject(data) else "folds"
    return make_folds(data, strata, folds, seed), name


def _needs_evening(
    data: Sequences | Pairs,
    task: Task | None,
    splits: list[Split],
    split_name: str,
    protocol: str,
    stored: Options,
) -> bool:
    """Not the paper's own folds, nor those that a `stored` study has begun on as they are."""
    begun = stored.get("format") == 1 or stored.get("splits") == split_digest(splits)
    published = protocol == "paper" and split_name == "folds"
    if begun or published or not isinstance(task, Classification):
        return False
    return priors_mislead(splits, task.codes(data.labels), pooled=split_name == "subjects")


def _run_folds(
    estimators: Estimators,
    splits: list[Split],
    work: FoldWork,
    folder: Path | None,
    n_jobs: int | None,
    verbose: bool,
) -> list[dict[str, Record]]:
    """Each fold's records. Those that `folder` holds are reused, except for failures."""
    files = [folder and folder / f"fold-{number}.zip" for number in range(len(splits))]
    stored = [
        archive.read(file) if file and file.exists() else ({}, archive.FORMAT) for file in files
    ]
    done = [
        format1.migrate_fold(records) if version == 1 else records for records, version in stored
    ]
    jobs = []
    for number, split in enumerate(splits):
        if left := {
            k: v for k, v in estimators.items() if "error" in done[number].get(k, ["error"])
        }:
            jobs.append(delayed(run_fold)(number, left, split, work))
    parallel = Parallel(n_jobs, return_as="generator_unordered")
    here = n_jobs is None and parallel.n_jobs == 1  # nothing else was asked for, so share the cores
    finished = (
        side_by_side([partial(work, *given) for work, given, _ in jobs]) if here else parallel(jobs)
    )
    for number, records in tqdm(finished, "folds", len(jobs), leave=False, disable=not verbose):
        done[number] |= records
        if file := files[number]:
            archive.write(file, done[number])
    errors = [
        fold[label].get("error")
        for fold in done
        for label in estimators
        if label != references.RULE
    ]
    if all(errors):
        raise ValueError(f"Every model failed in every fold. The first error: {errors[0]}")
    return [{label: fold[label] for label in estimators} for fold in done]


def _shown_settings(model: BaseEstimator) -> Options:
    if not isinstance(model, OptionsEstimator):
        return {"estimator": " ".join(repr(model).split())}
    hidden = ("verbose", "seed", "positive", "callbacks", "warm_start", "intervals", "parts")
    given = {k: v for k, v in model.given_params().items() if k not in hidden and v is not None}
    return {
        k: v for k, v in given.items() if (k, v) not in (("protocol", "default"), ("ensemble", 1))
    }


def compare(
    models: Models | None,
    data: Sequences | Pairs,
    folds: Folds = 10,
    seed: int | None = 0,
    *,
    task: str | None = None,
    test: Sequences | ArrayLike | None = None,
    protocol: str = "default",
    positive: object = None,
    earlier_labels: bool | None = None,
    seeds: int = 3,
    directory: PathLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = True,
    **options: Any,
) -> Any:
    """Score models on the same splits, beside the simple references that they have to beat.

    Args:
        models: names, estimators, or {label: either}. None means all the built-in ones. A
            scikit-learn estimator gets the window features.
        folds: a number of stratified folds, each subject wholly in one; "subjects" to leave one
            out; "time" to go forward within subjects; or a scikit-learn splitter.
        task: "classification" or "regression". By default, labels with fractions mean regression.
        test: a fixed test set in place of folds: other `Sequences`, or a mask or rows of `data`.
        protocol: "paper" ignores subjects in the folds, picks each threshold on the test fold, and
            trains named models as published. All of that flatters a result.
        earlier_labels: whether a subject's earlier labels would be known, which adds their last
            value and running mean as references. By default, with a horizon or `folds="time"`.
        seeds: fits of each ranker in each fold.
        directory: keeps finished folds, so that the same call resumes.
        n_jobs: processes for the folds; by default, threads share the cores.
            `joblib.parallel_config` can send the folds to Dask or Ray.
        **options: for the models given by name, such as `epochs` or `budget`.

    Returns:
        A `ClassificationResult`, `RegressionResult` or `RankingResult`.
    """
    check_choice("protocol", protocol, PROTOCOLS)
    check_count("seeds", seeds)
    check_seed(directory, seed, "study")
    data = data if isinstance(data, Pairs) else as_sequences(data)
    stored = stored_identity(directory, "study")
    if isinstance(test, Sequences):
        data, test = join_sequences(as_sequences(data), test), len(data) + np.arange(len(test))
    data = data if isinstance(data, Pairs) else format2.as_stored(data, stored.get("data"))
    frozen = stored.get("format") == 1
    if models is None:
        models = (
            [m for m in stored["models"] if m != references.RULE]
            if frozen
            else usual_models(data, task)
        )
    labelled = _labelled(models)
    declared = {getattr(model, "task_name", None) for model in labelled.values()} - {None}
    task_name = estimator_kind(
        data, task or (declared.pop() if len(declared) == 1 else None)
    ).task_name
    estimators = _estimators(
        labelled, task_name, {"seed": seed, "protocol": protocol}, options, frozen
    )
    chosen = [
        found
        for model in estimators.values()
        if isinstance(model, OptionsEstimator)  # Ridge's `positive` is about its coefficients
        and (found := model.get_params().get("positive")) is not None
    ]
    target = (
        None
        if isinstance(data, Pairs)
        else make_task(
            task_name, data.labels, next(iter(chosen), None) if positive is None else positive
        )
    )
    if target:
        _settle(estimators, target)
    for model in estimators.values():
        model.check(data) if isinstance(model, OptionsEstimator) else None
    rows = None if test is None else np.arange(len(data))[np.asarray(test)]
    splits, split_name = _splits(data, target, folds, rows, protocol, seed)
    needs_evening = _needs_evening(data, target, splits, split_name, protocol, stored)
    if needs_evening and isinstance(target, Classification):
        splits = evened(splits, target.codes(data.labels), data.subject_numbers(), seed)
    design = Design(
        data,
        splits,
        split_name,
        protocol,
        seed,
        {k: _shown_settings(v) for k, v in estimators.items()},
        evened=needs_evening,
    )

    holding: Any = nullcontext()
    if directory is not None:
        identity = {"data": data.fingerprint(), "seeds": seeds, "seed": seed, "protocol": protocol}
        if frozen:
            identity |= {
                "folds": folds,
                "models": {k: format1.comparable(v) for k, v in _given(estimators).items()},
            }
            stored = {key: stored[key] for key in identity} | {
                "models": {
                    k: format1.comparable(v)
                    for k, v in stored["models"].items()
                    if k != references.RULE
                }
            }
        else:
            identity |= {
                "task": task_name,
                "splits": split_digest(splits),
                "models": _identities(estimators, data),
            }
        holding = work_folder(directory, "study", identity, stored if frozen else None)
    work = FoldWork(data, target, seeds, len(splits), registry.user_specs())
    with holding as folder:
        rule = {} if target else {references.RULE: FeatureRule()}
        records = _run_folds(estimators | rule, splits, work, folder, n_jobs, verbose)
    if isinstance(data, Pairs):
        return RankingResult(design, data, records)
    target = make_task(task_name, data.labels) if target is None else target
    if earlier_labels is None:
        earlier_labels = split_name == "time" or bool(data.window and data.window.horizon)
    simple = references.reference_records(data, target, splits, earlier_labels)
    kind = ClassificationResult if isinstance(target, Classification) else RegressionResult
    return kind(
        design, data, target, [ours | theirs for ours, theirs in zip(records, simple, strict=True)]
    )


def _given(estimators: Estimators) -> dict[str, Options]:
    return {
        label: getattr(model, "given_params", model.get_params)()
        for label, model in estimators.items()
    }


def modality_worth(
    model: Model, data: Sequences, folds: Folds = 5, **arguments: Any
) -> pd.DataFrame:
    """The first score lost in each fold when `model` is fitted again without a modality.

    Slower than a study's `worth`, which hides a modality from models that were fitted with it.
    """
    if len(data.channels) < 2:
        raise ValueError("A modality's worth can be measured only beside another.")

    def scores(subset: Sequences) -> pd.DataFrame:
        result = compare([model], subset, folds, **arguments)
        rows, metric = result.folds[result.folds["model"] == result.best], result.metrics[0]
        return rows[["model", "fold"]].assign(
            score=rows[metric] * (-1 if metric in LOWER_IS_BETTER else 1)
        )

    full = scores(data)
    without = {m: scores(data.select([n for n in data.channels if n != m])) for m in data.channels}
    lost = [
        full[["model", "fold"]].assign(modality=m, lost=full["score"] - rest["score"])
        for m, rest in without.items()
    ]
    return pd.concat(lost, ignore_index=True)
