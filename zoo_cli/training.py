"""The commands that fit models."""

from argparse import Namespace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import zoo
from zoo.estimators.base import OptionsEstimator
from zoo.estimators.choice import Estimator, estimator_kind
from zoo.estimators.rule import FeatureRule
from zoo.options import Options
from zoo.storage.folders import WorkFolder
from zoo_cli.arguments import PAIR_SETS, SEQUENCE_SETS, literal, names
from zoo_cli.inputs import estimator_options, read_data
from zoo_cli.output import emit, say


def _training_data(arguments: Namespace) -> tuple[Any, Options]:
    data = read_data(arguments)
    if not arguments.quiet:
        say(data)
    return data, estimator_options(arguments)


def _estimator(arguments: Namespace, data: zoo.Sequences | zoo.Pairs, options: Options) -> Any:
    kind = estimator_kind(data, arguments.task)
    return kind(arguments.model or kind().model, **options)


def _save(estimator: Estimator, path: Path) -> None:
    estimator.save(path)
    size = f", {estimator.parameters_:,} parameters" if estimator.parameters_ else ""
    print(f"Saved {estimator.model} to {path}{size}")


def demo(arguments: Namespace) -> None:
    import tuning

    data = zoo.datasets.simulate_weight_goals(arguments.sequences)
    say(f"{data}\n\nTuning an X-LSTM within the plain LSTM's parameter count")
    found = tuning.search(data, max_trials=4, validation=0.25, epochs=arguments.epochs)
    scores = ", ".join(f"{name} {score:.3f}" for name, score in (found.scores or {}).items())
    print(f"Simulated cohort. Each modality alone: {scores}\n{found.trials.round(4).to_string()}\n")
    say("Comparing untuned models on 3 folds")
    result = zoo.compare(["rf", "gbdt", "lstm", "xlstm"], data, folds=3, epochs=arguments.epochs)
    print(f"{result}\n\nReport: {result.save(arguments.out, search=found, feature='objective_kg')}")


def fit(arguments: Namespace) -> None:
    data, options = _training_data(arguments)
    _save(_estimator(arguments, data, options).fit(data), arguments.out)


def tune(arguments: Namespace) -> None:
    import tuning

    data, options = _training_data(arguments)
    if arguments.blend and arguments.pairs:
        raise ValueError("--blend is for classifiers and regressors.")
    found = tuning.search(
        data,
        arguments.directory,
        model=arguments.model,
        task=arguments.task,
        seconds=arguments.time_limit or (None if arguments.pairs else arguments.seconds),
        max_trials=arguments.trials,
        hyperparameters={
            name: list(map(literal, names(values))) for name, values in arguments.search
        },
        folds=arguments.folds,
        workers=arguments.workers,
        **options,
    )
    print(found.trials.round({"score": 4}).to_string())
    if arguments.blend:
        print(found.blend.weights_.round(2).to_string())
    _save(found.blend if arguments.blend else found.best, arguments.out)


def _folds_directory(arguments: Namespace) -> Path | None:
    return arguments.out / "folds" if arguments.out else None


def _contestants(
    arguments: Namespace, data: zoo.Sequences | zoo.Pairs, options: Options, shared: Options
) -> dict[str, OptionsEstimator]:
    """From texts such as "xlstm:cross=A". Each model gets those `options` that it has."""
    folder = WorkFolder(_folds_directory(arguments), "study")
    lists = arguments.models or folder.usual_models or zoo.study.usual_models(data, arguments.task)
    kind, unused = estimator_kind(data, arguments.task), set(options)
    chosen: dict[str, OptionsEstimator] = {}
    for text in chain.from_iterable(map(names, lists)):
        name, *assignments = text.split(":")
        parts = (assignment.partition("=") for assignment in assignments)
        settings: Options = {key: literal(value) for key, _, value in parts} | shared
        taken = {key: value for key, value in options.items() if kind(name, **settings).takes(key)}
        unused -= set(taken)
        if arguments.trials:
            import tuning

            chosen[text] = tuning.Tuned(name, max_trials=arguments.trials, **taken | settings)
        else:
            chosen[text] = kind(name, **taken | settings)
    if unused and not folder.allows_unused_options:
        raise ValueError(f"None of the models has the option {min(unused)!r}.")
    return chosen


def compare(arguments: Namespace) -> None:
    data, options = _training_data(arguments)
    study: Options = {
        key: options.pop(key)
        for key in ("protocol", "seed", "verbose", "positive")
        if key in options
    }
    test = None
    if arguments.test:
        named = arguments.test in SEQUENCE_SETS + PAIR_SETS
        test = read_data(
            Namespace(**vars(arguments) | {"data": arguments.test, "named": named}), data.columns
        )
    result = zoo.compare(
        _contestants(arguments, data, options, study),
        data,
        arguments.folds,
        task=arguments.task,
        test=test,
        directory=_folds_directory(arguments),
        n_jobs=arguments.jobs,
        **study,
    )
    print(result)
    if arguments.out:
        print(f"\nReport: {result.save(arguments.out)}")


def rank(arguments: Namespace) -> None:
    pairs, options = _training_data(arguments)
    ranker = _estimator(arguments, pairs, options)
    if (folds := min(arguments.folds, pairs.subject_numbers().max() + 1)) > 1:
        models, verbose = {ranker.model: ranker}, not arguments.quiet
        say(zoo.compare(models, pairs, folds, arguments.seed, seeds=1, verbose=verbose))
    scores = ranker.fit(pairs).score_samples(pairs)
    say(f"The best single feature on all pairs: {FeatureRule().fit(pairs).rule_}")
    if arguments.save:
        ranker.save(arguments.save)
        say(f"Saved {ranker.model} to {arguments.save}")
    if pairs.about is None:
        preferred, other = scores[pairs.index.T]
        frame = pd.DataFrame(
            {"pair": np.arange(len(pairs)) + 1, "preferred": preferred, "other": other}
        )
    else:
        frame = pairs.about.drop(columns="rating").assign(score=scores)
    emit(frame, arguments.out)
