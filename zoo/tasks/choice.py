"""Which task some labels pose."""

import numpy as np
import pandas as pd

from zoo.errors import check_choice
from zoo.tasks.base import Task, require_labels
from zoo.tasks.classification import Classification, looks_measured
from zoo.tasks.regression import Regression

TASKS = (Classification.name, Regression.name)


def task_name(labels: np.ndarray | None, task: str | None = None) -> str:
    """`task`, or else regression for labels that have fractions or are too many to be classes."""
    if task is not None:
        check_choice("task", task, TASKS)
        return task
    values = pd.Series(require_labels(labels)).infer_objects()
    fractions = values.dtype.kind == "f" and bool((values % 1 != 0).any())
    return (
        Regression.name if fractions or looks_measured(values.to_numpy()) else Classification.name
    )


def make_task(name: str, labels: np.ndarray | None, positive: object = None) -> Task:
    if name == Classification.name:
        return Classification.of(labels, positive)
    if positive is not None:
        raise ValueError("`positive` names a class, but the labels are numbers to predict.")
    return Regression.of(labels)
