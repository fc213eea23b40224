"""The simple predictions that a model has to beat. Each is chosen on a fold's training side."""

import numpy as np
import pandas as pd

from zoo.data.sequences import Sequences
from zoo.study.fold_work import Record, prediction_record
from zoo.tasks.base import Task, require_labels
from zoo.tasks.dependence import independent_units
from zoo.tasks.folds import Split
from zoo.tasks.splitting import times_of
from zoo.transforms.preparation import plain_summaries
from zoo.transforms.scaling import Scaler

CHANCE, MEAN, RULE = "chance", "mean", "best single feature"
LAST_VALUE, RUNNING_MEAN = "last value", "running mean"
NAMES = (CHANCE, MEAN, RULE, LAST_VALUE, RUNNING_MEAN)
_MOST_ROWS = 20_000  # for choosing among the features
_DOUBT = 0.05  # the weight of the priors beside a subject's own earlier classes


def _best_feature(
    table: np.ndarray, targets: np.ndarray, units: np.ndarray, train: np.ndarray, task: Task
) -> tuple[np.ndarray, int]:
    """Estimates for every row, from the line through the feature that explains the most."""
    rows = train[:: len(train) // _MOST_ROWS + 1]
    x, centre = Scaler.fit(table[rows], robust=True).filled(table[rows]), targets[rows].mean(axis=0)
    x -= x.mean(axis=0)
    products, squares = x.T @ (targets[rows] - centre), np.maximum(np.square(x).sum(axis=0), 1e-9)
    best = int((np.square(products).sum(axis=1) / squares).argmax())
    chosen = Scaler.fit(table[rows][:, [best]], robust=True).filled(table[:, [best]]).astype(float)
    outputs = centre + (chosen - chosen[rows].mean()) * products[best] / squares[best]
    calibration = task.calibrate(outputs[rows], targets[rows], centre, units[rows])
    return task.estimates(calibration(outputs)), best


def _earlier(data: Sequences, targets: np.ndarray) -> dict[str, np.ndarray]:
    """The last and the mean of the subject's labels that were known when each sequence ended."""
    rows = pd.DataFrame({"subject": data.subject_numbers(), "time": times_of(data)}).sort_values(
        "time", kind="stable"
    )
    order, horizon = rows.index.to_numpy(), data.window.horizon if data.window else 0
    known = rows.assign(time=rows["time"] + max(horizon - 1e-6, 1e-6), row=order)
    latest = np.full(len(data), -1)
    latest[order] = pd.merge_asof(rows, known, on="time", by="subject")["row"].fillna(-1)
    by_subject = pd.DataFrame(targets[order].astype(float), order).groupby(rows["subject"])
    means = by_subject.cumsum().div(by_subject.cumcount() + 1, axis="index").sort_index().to_numpy()
    return {
        name: np.where(latest[:, None] >= 0, values[latest], np.nan)
        for name, values in ((LAST_VALUE, targets), (RUNNING_MEAN, means))
    }


def reference_records(
    data: Sequences, task: Task, splits: list[Split], earlier_labels: bool
) -> list[dict[str, Record]]:
    labels = require_labels(data.labels)
    targets = task.targets(data.labels)
    classifies = task.columns > 1
    table, names = plain_summaries(data)
    units = independent_units(data)
    history = _earlier(data, targets) if earlier_labels else {}
    # Priors that changed from fold to fold would rank the pooled rows worse than chance.
    steady = np.mean([targets[train].mean(axis=0, dtype=float) for train, _ in splits], axis=0)
    records = []
    for train, test in splits:
        priors = steady if classifies else targets[train].mean(axis=0, dtype=float)
        estimates = {CHANCE if classifies else MEAN: np.tile(priors, (len(data), 1))}
        estimates[RULE], best = _best_feature(table, targets, units, train, task)
        for name, values in history.items():
            if classifies:
                values = values + _DOUBT * (priors - values)
            estimates[name] = np.where(np.isnan(values), priors, values)
        fold = {}
        for name, values in estimates.items():
            predictions = task.predictions(values)
            threshold = (
                None if name == CHANCE else task.threshold(labels[train], predictions[train])
            )
            fold[name] = prediction_record(
                task, predictions[test], task.decide(predictions[test], threshold)
            )
            if not classifies:
                fold[name]["level"] = float(predictions.mean())
        fold[RULE]["rule"] = names[best]
        records.append(fold)
    return records
