"""Scoring several models on the same splits."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, Unpack, cast

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from tqdm import tqdm

from zoo.data.joining import join_sequences
from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences, as_sequences
from zoo.errors import check_choice, check_count, suggest
from zoo.estimators.base import OptionsEstimator
from zoo.estimators.choice import BY_TASK, estimator_kind
from zoo.estimators.keywords import StudyOptions
from zoo.estimators.model_estimator import ModelEstimator
from zoo.estimators.predictor import Predictor
from zoo.estimators.rule import FeatureRule
from zoo.files import PathLike
from zoo.kernels.threads import side_by_side
from zoo.keywords import lists_options
from zoo.models import registry
from zoo.options import Options, parameters_of
from zoo.storage import archive
from zoo.storage.folders import WorkFolder, read_fold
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

Contender: TypeAlias = str | BaseEstimator
Models: TypeAlias = str | Sequence[Contender] | Mapping[str, Contender]
Estimators = dict[str, BaseEstimator]


def usual_models(data: Sequences | Pairs, task: str | None = None) -> tuple[str, ...]:
    name = estimator_kind(data, task).task_name
    usual = [spec for spec in registry.specs() if spec.usual and name in spec.tasks]
    return tuple(spec.name for spec in sorted(usual, key=lambda spec: spec.usual or 0))


def _labelled(models: Models) -> dict[str, Contender]:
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


def _task_name(models: dict[str, Contender], data: Sequences | Pairs, task: str | None) -> str:
    declared = {getattr(model, "task_name", None) for model in models.values()} - {None}
    if not task and len(declared) == 1:
        task = declared.pop()
    return estimator_kind(data, task).task_name


def _estimators(
    models: dict[str, Contender], task: str, shared: Options, options: Options
) -> tuple[Estimators, set[str]]:
    """Unfitted, quiet estimators, and the `options` that no model given by name has."""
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
            model.set_params(**taken)
            unused -= set(taken)
        estimators[label] = model = clone(model)
        if isinstance(model, OptionsEstimator):
            model.set_params(verbose=False)
            if getattr(model, "task_name", task) != task:
                raise ValueError(
                    f"{label} is no model for {task}, which this study is; set `task`."
                )
    return estimators, unused


def _given_params(model: BaseEstimator) -> Options:
    return model.given_params() if isinstance(model, OptionsEstimator) else model.get_params()


def _as_begun(model: BaseEstimator, folder: WorkFolder) -> BaseEstimator:
    """The estimator with the defaults of the release that began the study."""
    if not isinstance(model, OptionsEstimator):
        return model
    given = model.given_params()
    params = folder.params(given, getattr(model, "searched", None))
    return model if params is given else type(model)(**params)


def _target(
    estimators: Estimators, data: Sequences | Pairs, task: str, positive: object
) -> Task | None:
    """None for pairs. Without `positive`, the first that a model names is the study's."""
    if isinstance(data, Pairs):
        return None
    for model in estimators.values():
        # Only ours, since Ridge's `positive` is about its coefficients.
        if positive is None and isinstance(model, OptionsEstimator):
            positive = model.get_params().get("positive")
    return make_task(task, data.labels, positive)


def _settle(estimators: Estimators, task: Task) -> None:
    """What the study decides for all of its folds."""
    for label, model in estimators.items():
        if not isinstance(model, OptionsEstimator):
            continue
        if isinstance(model, ModelEstimator):
            model.without_intervals()
        elif not isinstance(model, Predictor):  # a search would guess the task in each fold
            model.set_params(task=task.name)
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
        strata = np.zeros(len(data)) if strata is None else strata
        return grouped_folds(strata, None, folds, seed), "folds"
    if isinstance(folds, int | np.integer):
        name = "time" if one_subject(data) else "folds"
    else:
        name = folds if isinstance(folds, str) else type(folds).__name__
    return make_folds(data, strata, folds, seed), name


def _evened(design: Design, task: Task | None, folder: WorkFolder) -> Design:
    """Not the paper's own folds, nor those that a stored study has begun on as they are."""
    published = design.protocol == "paper" and design.split_name == "folds"
    begun = folder.began_on(split_digest(design.splits))
    if begun or published or not isinstance(task, Classification):
        return design
    codes = task.codes(design.data.labels)
    if not priors_mislead(design.splits, codes, pooled=design.split_name == "subjects"):
        return design
    splits = evened(design.splits, codes, design.data.subject_numbers(), design.seed)
    return replace(design, splits=splits, evened=True)


def _holding(
    folder: WorkFolder, design: Design, estimators: Estimators, task: str, call: Options
) -> AbstractContextManager[None]:
    if folder.path is None:  # an identity takes time: it hashes the data
        return nullcontext()
    shared = {"data": design.data.fingerprint(), "seed": design.seed, "protocol": design.protocol}
    identity = shared | {
        "seeds": call["seeds"],
        "task": task,
        "splits": split_digest(design.splits),
        "models": _identities(estimators, design.data),
    }
    return folder.hold(identity, shared | call)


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
    done = [read_fold(file) if file and file.exists() else {} for file in files]
    jobs = []
    for number, split in enumerate(splits):
        finished = {label for label, record in done[number].items() if "error" not in record}
        if left := {label: model for label, model in estimators.items() if label not in finished}:
            jobs.append((number, left, split, work))
    parallel = Parallel(n_jobs, return_as="generator_unordered")
    if n_jobs is None and parallel.n_jobs == 1:  # nothing else was asked for, so share the cores
        results = side_by_side([partial(run_fold, *job) for job in jobs])
    else:
        results = parallel([delayed(run_fold)(*job) for job in jobs])
    for number, records in tqdm(results, "folds", len(jobs), leave=False, disable=not verbose):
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


def _sequence_result(
    design: Design, task: Task, records: list[dict[str, Record]], earlier_labels: bool | None
) -> ClassificationResult | RegressionResult:
    """The models' records beside the references'."""
    data = as_sequences(design.data)
    if earlier_labels is None:
        earlier_labels = design.split_name == "time" or bool(data.window and data.window.horizon)
    simple = references.reference_records(data, task, design.splits, earlier_labels)
    both = [ours | theirs for ours, theirs in zip(records, simple, strict=True)]
    kind = ClassificationResult if isinstance(task, Classification) else RegressionResult
    return kind(design, data, task, both)


@lists_options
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
    **options: Unpack[StudyOptions],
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
        data: labelled `Sequences`, or `Pairs`.
        seed: of the folds, and of the models that are given by name.
        positive: the positive class of two.
        verbose: whether to show progress.
        seeds: fits of each ranker in each fold.
        directory: keeps finished folds, so that the same call resumes.
        n_jobs: processes for the folds; by default, threads share the cores.
            `joblib.parallel_config` can send the folds to Dask or Ray.
        **options: for the models given by name, such as `epochs` or `budget`.

    Returns:
        A `ClassificationResult`, `RegressionResult` or `RankingResult`.

    Example:
        >>> import zoo
        >>> data = zoo.datasets.simulate_weight_goals(100)
        >>> zoo.compare(["gbdt", "linear"], data, folds=2, trees=20, verbose=False).models
        ['gbdt', 'linear']
    """
    check_choice("protocol", protocol, PROTOCOLS)
    check_count("seeds", seeds)
    folder = WorkFolder(directory, "study")
    folder.check_seed(seed)
    data = data if isinstance(data, Pairs) else as_sequences(data)
    if isinstance(test, Sequences):
        data, test = join_sequences(as_sequences(data), test), len(data) + np.arange(len(test))
    data = folder.data(data)

    if models is None:
        models = folder.usual_models or usual_models(data, task)
    labelled = _labelled(models)
    task = _task_name(labelled, data, task)
    given, unused = _estimators(labelled, task, {"seed": seed, "protocol": protocol}, dict(options))
    if unused and not folder.allows_unused_options:
        known = list(parameters_of(compare))
        advice = "" if unused <= set(known) else f" {suggest(min(unused - set(known)), known)}"
        raise ValueError(
            f"No model that is given by name has the options {sorted(unused)}.{advice}"
        )
    params = {label: _given_params(model) for label, model in given.items()}
    estimators = {label: _as_begun(model, folder) for label, model in given.items()}
    if target := _target(estimators, data, task, positive):
        _settle(estimators, target)
    for model in estimators.values():
        if isinstance(model, OptionsEstimator):
            model.check(data)

    rows = None if test is None else np.arange(len(data))[np.asarray(test)]
    splits, split_name = _splits(data, target, folds, rows, protocol, seed)
    settings = {label: _shown_settings(model) for label, model in estimators.items()}
    design = Design(data, splits, split_name, protocol, seed, settings, evened=False)
    design = _evened(design, target, folder)

    work = FoldWork(data, target, seeds, len(splits), registry.user_specs())
    rule = {} if target else {references.RULE: FeatureRule()}
    call = {"folds": folds, "seeds": seeds, "models": params}
    with _holding(folder, design, estimators, task, call):
        records = _run_folds(estimators | rule, design.splits, work, folder.path, n_jobs, verbose)
    if isinstance(data, Pairs):
        return RankingResult(design, data, records)
    return _sequence_result(design, cast(Task, target), records, earlier_labels)


def modality_worth(
    model: Contender, data: Sequences, folds: Folds = 5, **arguments: Any
) -> pd.DataFrame:
    """The first score lost in each fold when `model` is fitted again without a modality.

    Slower than a study's `worth`, which hides a modality from models that were fitted with it.
    """
    if len(data.channels) < 2:
        raise ValueError("A modality's worth can be measured only beside another.")

    def scores(subset: Sequences) -> pd.DataFrame:
        result = compare([model], subset, folds, **arguments)
        rows, metric = result.folds[result.folds["model"] == result.best], result.metrics[0]
        sign = -1 if metric in LOWER_IS_BETTER else 1
        return rows[["model", "fold"]].assign(score=sign * rows[metric])

    full = scores(data)
    without = {m: scores(data.select([n for n in data.channels if n != m])) for m in data.channels}
    lost = [
        full[["model", "fold"]].assign(modality=m, lost=full["score"] - rest["score"])
        for m, rest in without.items()
    ]
    return pd.concat(lost, ignore_index=True)
