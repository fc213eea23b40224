"""The commands that use a saved model."""

from argparse import Namespace

import numpy as np
import pandas as pd

import zoo
from zoo.datasets.sources import is_simulated
from zoo.estimators.sequence_predictor import SequencePredictor
from zoo.tasks.scores import METRIC_NAMES
from zoo_cli.inputs import read_new_data, read_recordings
from zoo_cli.output import emit, say

_REPORTED = ("roc_auc", "auprc", "accuracy", "mae", "rmse", "r2")


def _id_name(data: zoo.Sequences) -> str:
    return str((data.columns or {}).get("id", "id" if data.window is None else "subject"))


def _scores_line(model: SequencePredictor, data: zoo.Sequences, frame: pd.DataFrame) -> str:
    task, known = model.fitted_.task, frame["prediction"].notna().to_numpy()
    columns = frame.iloc[:, -task.columns :] if task.columns > 1 else frame[["prediction"]]
    predictions = columns.to_numpy(float)[known]
    scores = task.scores(np.asarray(data.labels)[known], predictions, model.decide(predictions))
    shown = [
        f"{METRIC_NAMES[n]} {v[0]:.4f}"
        for n, v in scores.items()
        if n in _REPORTED and not np.isnan(v[0])
    ]
    return f"{', '.join(shown)} on {known.sum():,} labelled sequences. {data.source or ''}".strip()


def predict(arguments: Namespace) -> None:
    model = zoo.load(arguments.model_file)
    if isinstance(model, zoo.Ranker):
        samples, about = read_recordings(arguments, model)
        scores = model.score_samples(samples, allow_shift=arguments.allow_shift)
        emit(about.drop(columns="rating", errors="ignore").assign(score=scores), arguments.out)
        return
    data = read_new_data(arguments, model)
    frame = model.predict_frame(data, allow_shift=arguments.allow_shift)
    # Scored before anything is written, since an unknown label is an error.
    line = None if data.labels is None else _scores_line(model, data, frame)
    rounded = {name: 6 for name in frame.columns if name.startswith("p_") or name == "coverage"}
    frame = frame.round(rounded).rename(columns={"prediction": "predicted"})
    ids = data.ids
    if (
        (data.columns or {}).get("id_from_file")
        and data.groups is not None
        and (data.groups != ids).any()
    ):
        frame.insert(0, "recording", ids)  # a pattern named the subjects of several files each
        ids = data.groups
    frame.insert(0, _id_name(data), ids, allow_duplicates=True)
    emit(frame, arguments.out)
    if line:
        say(line)
    if is_simulated(model.source_):
        say("This model was fitted on simulated data, so it says nothing about real people.")


def explain(arguments: Namespace) -> None:
    model = zoo.load(arguments.model_file)
    if isinstance(model, zoo.Ranker):
        raise ValueError("A ranker has no such explanation; `trace` gives its score beat by beat.")
    if arguments.data is None:
        static = {name: float(value) for name, value in arguments.set}
        preferred = zoo.study.preferred_inputs(model, arguments.steps, arguments.penalty, static)
        emit(preferred, arguments.out, lambda: zoo.report.plot_preferred(preferred))
        return
    data = read_new_data(arguments, model)
    if not 0 <= arguments.row < len(data) or arguments.most < 1:
        raise ValueError(f"--row must be from 0 to {len(data) - 1}, and --most at least 1.")
    if not arguments.allow_shift:  # judged on the whole file, though only a part is explained
        model.fitted_.schema.check_ranges(model.fitted_.schema.align(data))
    drawn = arguments.out is not None and arguments.out.suffix.lower() != ".csv"
    chosen = data[arguments.row] if drawn else data[: arguments.most]
    if not drawn and len(chosen) < len(data):
        say(f"Explaining the first {len(chosen):,} of {len(data):,} sequences; --most takes more.")
    found = model.explain(chosen, allow_shift=True)
    frame = found.frame.merge(found.totals).rename(columns={"id": _id_name(data)})
    if chosen.ends is not None:
        frame.insert(1, "end", chosen.ends[frame["row"]], allow_duplicates=True)
    emit(frame.drop(columns="row"), arguments.out, found.plot)
    importance = zoo.study.importance(model, data, arguments.most)
    say(f"Importance by channel:\n{importance.head(10).to_string(index=False)}")
    if arguments.importance:
        emit(importance, arguments.importance, lambda: zoo.report.plot_importance(importance))


def export(arguments: Namespace) -> None:
    difference = zoo.load(arguments.model_file).export(arguments.out, steps=arguments.steps)
    print(f"Wrote {arguments.out}; in its own runtime it agrees with the model to {difference:.1e}")
