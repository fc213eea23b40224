"""Cross-validating several models on the same folds."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from tqdm import tqdm

from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences, as_sequences
from zoo.errors import check_choice, check_count
from zoo.estimators import model_file
from zoo.estimators.base import OptionsEstimator
from zoo.estimators.classifier import Classifier
from zoo.estimators.ranker import Ranker
from zoo.estimators.rule import FeatureRule
from zoo.evaluation.folds import grouped_folds
from zoo.evaluation.scores import encode_labels
from zoo.files import PathLike, work_folder
from zoo.models import registry
from zoo.study.classification import ClassificationResult
from zoo.study.fold_work import run_fold
from zoo.study.ranking import RULE, RankingResult

PAPER_MODELS = ("svm", "rf", "ghmm", "dnn", "lstm", "shlstm", "xlstm")


def usual_models(data: Sequences | Pairs) -> tuple[str, ...]:
    return registry.RANKERS if isinstance(data, Pairs) else (*PAPER_MODELS, "gbdt")


def _labelled(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return {str(label): model for label, model in models.items()}
    models = [models] if isinstance(models, str) else list(models)
    labels = [model if isinstance(model, str) else repr(model) for model in models]
    if len(set(labels)) < len(labels):
        raise ValueError(f"A model is listed twice in {labels}; name each as {{label: model}}.")
    return dict(zip(labels, models, strict=True))


def _estimators(
    models: Any, data: Any, shared: dict[str, Any], options: dict[str, Any]
) -> dict[str, Any]:
    """Unfitted, quiet estimators. A model given by name takes those `options` that it has."""
    kind: Any = Ranker if isinstance(data, Pairs) else Classifier
    estimators, unused = {}, set(options)
    for label, model in _labelled(models).items():
        if isinstance(model, str):
            own = {name: value for name, value in options.items() if kind.takes(model, name)}
            model, unused = kind(model, **shared, **own), unused - set(own)
        estimators[label] = model = clone(model)
        if isinstance(model, OptionsEstimator):
            given = model.get_params()
            inherited = {
                n: shared[n] for n in ("positive",) if n in shared and given.get(n) is None
            }
            model.set_params(verbose=False, **inherited).check(data)
    if not estimators:
        raise ValueError("There are no models to compare.")
    if unused:
        raise ValueError(f"No model that is given by name has the options {sorted(unused)}.")
    return estimators


def _run_folds(
    estimators: dict[str, Any],
    data: Any,
    splits: list[Any],
    seeds: int,
    folder: Path | None,
    n_jobs: int | None,
    verbose: bool,
) -> list[dict[str, Any]]:
    """Each fold's records. Those that `folder` holds are reused, except for failures."""
    files = [folder and folder / f"fold-{number}.zip" for number in range(len(splits))]
    done = [model_file.read(file) if file and file.exists() else {} for file in files]
    jobs = []
    for number, split in enumerate(splits):
        left = {k: v for k, v in estimators.items() if "error" in done[number].get(k, ["error"])}
        if left:
            jobs.append(
                delayed(run_fold)(number, left, data, split, seeds, registry.user_builders())
            )
    finished = Parallel(n_jobs, return_as="generator_unordered")(jobs)
    for number, records in tqdm(finished, "folds", len(jobs), leave=False, disable=not verbose):
        done[number] |= records
        if file := files[number]:
            model_file.write(file, done[number])
    errors = [record.get("error") for fold in done for record in fold.values()]
    if all(errors):
        raise ValueError(f"Every model failed in every fold. The first error: {errors[0]}")
    return [{label: fold[label] for label in estimators} for fold in done]


def compare(
    models: Sequence[Any] | Mapping[str, Any] | None,
    data: Sequences | Pairs,
    folds: int = 10,
    seed: int | None = 0,
    *,
    protocol: str = "default",
    positive: Any = None,
    seeds: int = 3,
    directory: PathLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = True,
    **options: Any,
) -> ClassificationResult | RankingResult:
    """Score models on the same stratified folds, each subject wholly in one.

    Args:
        models: names, estimators, or {label: either}. None means the paper's, and "gbdt".
        protocol: "paper" ignores subjects in the folds, picks each threshold on the test fold, and
            trains named models as published. All of that flatters a result.
        seeds: fits of each ranker in each fold. Rankers always meet the best single-feature rule.
        directory: keeps finished folds, so that the same call resumes.
        n_jobs: folds run at once. `joblib.parallel_config` can send them to Dask or Ray.
        **options: for the models given by name, such as `epochs` or `budget`.
    """
    check_choice("protocol", protocol, ("default", "paper"))
    check_count("seeds", seeds)
    shared: dict[str, Any] = {"seed": seed, "protocol": protocol}
    groups: Any
    models = usual_models(data) if models is None else models
    if isinstance(data, Pairs):
        estimators = _estimators(models, data, shared, options)
        estimators[RULE], groups = FeatureRule(), data.subject_numbers()
    else:
        data = as_sequences(data)
        encode_labels(data.labels, positive)
        shared |= {} if positive is None else {"positive": positive}
        estimators = _estimators(models, data, shared, options)
        groups = None if protocol == "paper" else data.groups
    splits = grouped_folds(data.labels, groups, folds, seed)
    identity = {"data": data.fingerprint(), "folds": folds, "seeds": seeds, **shared}
    identity["models"] = {
        label: dict(sorted(own.get_params().items())) for label, own in estimators.items()
    }
    if directory is not None and seed is None:
        raise ValueError(
            "A study that keeps its folds needs a `seed`, to make the same ones again."
        )
    with (
        nullcontext() if directory is None else work_folder(directory, "study", identity) as folder
    ):
        records = _run_folds(estimators, data, splits, seeds, folder, n_jobs, verbose)
    if isinstance(data, Pairs):
        return RankingResult(data, splits, records)
    return ClassificationResult(data, splits, records, estimators, positive, protocol)


def modality_worth(model: Any, data: Sequences, folds: int = 5, **arguments: Any) -> pd.DataFrame:
    """The ROC AUC lost in each fold when `model` is fitted again without a modality.

    Slower than a study's `worth`, which hides a modality from models that were fitted with it.
    """
    if len(data.channels) < 2:
        raise ValueError("A modality's worth can be measured only beside another.")

    def scores(subset: Sequences) -> pd.DataFrame:
        return compare([model], subset, folds, **arguments).folds

    full = scores(data)
    without = {m: scores(data.select([n for n in data.channels if n != m])) for m in data.channels}
    return pd.concat(
        [
            full[["model", "fold"]].assign(modality=m, lost=full["roc_auc"] - own["roc_auc"])
            for m, own in without.items()
        ],
        ignore_index=True,
    )
