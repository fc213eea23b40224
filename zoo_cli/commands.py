"""One function a command. Results go to standard output or --out, the rest to standard error."""

import sys
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import zoo
from zoo.evaluation.scores import roc_auc
from zoo.files import atomic_path, csv_text, write_csv
from zoo.models.registry import CLASSICAL, RANKERS
from zoo_cli.arguments import literal, names
from zoo_cli.inputs import estimator_options, read_data, read_recordings

_SUMMARIES = {
    "lstm": "one three-layer LSTM on all channels",
    "xlstm": "a stream for each modality, with cross-connections",
    "shlstm": "streams that share their recurrent kernels",
    "dnn": "a feed-forward network on the last steps",
    "svm": "an RBF support vector machine on the last steps",
    "rf": "a random forest on the last steps",
    "ghmm": "a Gaussian hidden Markov model for each class",
    "gbdt": "gradient boosting on each channel's summaries",
    "elm": "a frozen random layer on features",
    "esn": "a frozen random reservoir on sequences",
    "mlp": "trained tanh layers on features",
    "rnn": "a trained simple RNN on sequences",
}


def _say(text: object) -> None:
    print(text, file=sys.stderr)


def _emit(frame: pd.DataFrame, arguments: Namespace) -> None:
    if arguments.out is None:
        sys.stdout.write(csv_text(frame))
    else:
        write_csv(arguments.out, frame)
        _say(f"Wrote {arguments.out}")


def _training_data(arguments: Namespace) -> tuple[Any, dict[str, Any]]:
    data = read_data(arguments)
    if not arguments.quiet:
        _say(data)
    return data, estimator_options(arguments, data)


def _estimator(arguments: Namespace, options: dict[str, Any], name: str | None = None) -> Any:
    kind = zoo.Ranker if arguments.pairs else zoo.Classifier
    return kind(name or arguments.model or kind().model, **options)


def _save(estimator: Any, path: Any) -> None:
    estimator.save(path)
    size = f", {estimator.parameters_:,} parameters" if estimator.parameters_ else ""
    print(f"Saved {estimator.model} to {path}{size}")


def models(arguments: Namespace) -> None:
    for name in sorted(
        [*zoo.list_models(), *CLASSICAL], key=lambda own: (own in RANKERS, own in CLASSICAL)
    ):
        kind = "ranker" if name in RANKERS else "baseline" if name in CLASSICAL else "classifier"
        print(f"{name:8}{kind:12}{_SUMMARIES.get(name, '')}")


def demo(arguments: Namespace) -> None:
    import tuning

    data = zoo.datasets.simulate_weight_goals(arguments.sequences)
    _say(f"{data}\n\nTuning an X-LSTM within the plain LSTM's parameter count")
    found = tuning.search(data, max_trials=6, epochs=arguments.epochs)
    scores = ", ".join(f"{name} {score:.3f}" for name, score in (found.scores or {}).items())
    print(f"Simulated cohort. Each modality alone: {scores}\n{found.trials.round(4).to_string()}\n")
    _say("Comparing untuned models on 3 folds")
    result: Any = zoo.compare(
        ["rf", "gbdt", "lstm", "xlstm"], data, folds=3, epochs=arguments.epochs
    )
    print(f"{result}\n\nReport: {result.save(arguments.out, search=found, feature='objective_kg')}")


def fit(arguments: Namespace) -> None:
    data, options = _training_data(arguments)
    _save(_estimator(arguments, options).fit(data), arguments.out)


def tune(arguments: Namespace) -> None:
    import tuning

    data, options = _training_data(arguments)
    found = tuning.search(
        data,
        arguments.directory,
        model=arguments.model,
        max_trials=arguments.trials,
        hyperparameters={name: list(map(literal, names(own))) for name, own in arguments.search},
        folds=arguments.folds,
        workers=arguments.workers,
        **options,
    )
    print(found.trials.round({"score": 4}).to_string())
    _save(found.best, arguments.out)


def compare(arguments: Namespace) -> None:
    data, options = _training_data(arguments)
    study = {
        key: options.pop(key)
        for key in ("protocol", "seed", "verbose", "positive")
        if key in options
    }
    kind: Any = zoo.Ranker if arguments.pairs else zoo.Classifier
    specs = [
        spec for own in arguments.models or zoo.study.usual_models(data) for spec in names(own)
    ]
    chosen = {}
    for spec in specs:
        name, *own = spec.split(":")
        settings = {key: value for key, value in options.items() if kind.takes(name, key)}
        settings |= {
            key: literal(value) for key, value in (text.partition("=")[::2] for text in own)
        } | study
        chosen[spec] = _estimator(arguments, settings, name)
        if arguments.trials:
            import tuning

            chosen[spec] = tuning.Tuned(name, max_trials=arguments.trials, **settings)
    for key in options:
        if not any(key in estimator.get_params() for estimator in chosen.values()):
            raise ValueError(f"None of the models has the option {key!r}.")
    directory = arguments.out and arguments.out / "folds"
    result = zoo.compare(
        chosen, data, arguments.folds, directory=directory, n_jobs=arguments.jobs, **study
    )
    print(result)
    if arguments.out:
        print(f"\nReport: {result.save(arguments.out)}")


def rank(arguments: Namespace) -> None:
    pairs, options = _training_data(arguments)
    ranker = _estimator(arguments, options)
    folds = min(arguments.folds, pairs.subject_numbers().max() + 1)
    if folds > 1:
        _say(
            zoo.compare(
                {ranker.model: ranker},
                pairs,
                folds,
                arguments.seed,
                seeds=1,
                verbose=not arguments.quiet,
            )
        )
    ranker.fit(pairs)
    if arguments.save:
        ranker.save(arguments.save)
        _say(f"Saved {ranker.model} to {arguments.save}")
    if pairs.about is None:
        preferred, other = ranker.score_samples(pairs)[pairs.index.T]
        _emit(
            pd.DataFrame(
                {"pair": np.arange(len(pairs)) + 1, "preferred": preferred, "other": other}
            ),
            arguments,
        )
    else:
        _emit(
            pairs.about.drop(columns="rating").assign(score=ranker.score_samples(pairs)), arguments
        )


def _say_scores(classifier: Any, data: zoo.Sequences, probabilities: np.ndarray) -> None:
    if data.labels is None or set(data.labels.tolist()) != set(classifier.classes_.tolist()):
        return
    text = (
        f"ROC AUC {roc_auc(np.searchsorted(classifier.classes_, data.labels), probabilities):.4f}"
    )
    if classifier.positive_ is not None:
        positive = probabilities[:, classifier.classes_.tolist().index(classifier.positive_)]
        text += (
            f", AUPRC {average_precision_score(data.labels == classifier.positive_, positive):.4f}"
        )
    _say(f"{text} on {len(data):,} labelled sequences. {data.source or ''}".strip())


def predict(arguments: Namespace) -> None:
    estimator = zoo.load(arguments.model_file)
    if isinstance(estimator, zoo.Ranker):
        samples, about = read_recordings(arguments, estimator)
        _emit(
            about.drop(columns="rating", errors="ignore").assign(
                score=estimator.score_samples(samples)
            ),
            arguments,
        )
        return
    if arguments.pairs:
        raise ValueError("The model is a classifier, but the data is for a ranker.")
    data = read_data(arguments, estimator.columns_)
    probabilities = estimator.predict_proba(data)
    frame = pd.DataFrame(
        probabilities.round(6), columns=[f"p_{name}" for name in estimator.classes_]
    )
    frame.insert(0, "predicted", estimator.decide(probabilities))
    frame.insert(0, (data.columns or {}).get("id", "id"), data.ids)
    _emit(frame, arguments)
    _say_scores(estimator, data, probabilities)
    if "Simulated" in (estimator.source_ or ""):
        _say("This model was fitted on simulated data, so it says nothing about real people.")


def explain(arguments: Namespace) -> None:
    static = {name: float(value) for name, value in arguments.set}
    preferred = zoo.study.preferred_inputs(
        zoo.load(arguments.model_file), arguments.steps, arguments.penalty, static
    )
    if arguments.out is None or arguments.out.suffix.lower() == ".csv":
        _emit(preferred, arguments)
        return
    with atomic_path(arguments.out) as temporary:
        zoo.report.plot_preferred(preferred).savefig(
            temporary, format=arguments.out.suffix[1:] or "png", dpi=150
        )
    _say(f"Wrote {arguments.out}")


def export(arguments: Namespace) -> None:
    difference = zoo.load(arguments.model_file).export(arguments.out, steps=arguments.steps)
    print(f"Wrote {arguments.out}; in its own runtime it agrees with the model to {difference:.1e}")
