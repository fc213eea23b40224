"""The peers of the accuracy benchmark. Each gives (rows, classes) scores or (rows, 1) numbers."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from zoo.models.baseline import feature_table
from zoo.transforms.preparation import Inputs, Preparation

_MOST_ROWS = 200_000  # beyond this, every third row of the commonest class stands for three


def lightgbm(train, test, regresses):
    """On the zoo's own window features, so that only the learner differs."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    weights = np.ones(len(train))
    if len(train) > _MOST_ROWS:
        common = train.labels == np.median(train.labels)
        weights = np.where(common, 3.0 * (np.arange(len(train)) % 3 == 0), 1)
    train, weights = train[weights > 0], weights[weights > 0]
    preparation, prepared = Preparation.fit(train, Inputs(reads="features"))
    settings = {"n_estimators": 800, "learning_rate": 0.02, "num_leaves": 12, "extra_trees": True}
    settings |= {"colsample_bytree": 0.15, "random_state": 0, "verbose": -1}
    settings |= {"min_child_samples": int(np.clip(len(train) // 200, 5, 500))}
    model = LGBMRegressor(objective="l1", **settings) if regresses else LGBMClassifier(**settings)
    model.fit(feature_table(prepared), train.labels, sample_weight=weights)
    x = feature_table(preparation.in_blocks(test))
    return model.predict(x)[:, None] if regresses else model.predict_proba(x)


def _on_one_clock(data):
    """(rows, channels, time), with the slower signals repeated and gaps filled."""
    arrays = [data.inputs()[name] for name in data.channels]
    steps = max(array.shape[1] for array in arrays)
    held = [array[:, np.arange(steps) * array.shape[1] // steps] for array in arrays]
    x = np.concatenate(held, axis=2).transpose(0, 2, 1)
    return np.nan_to_num(np.where(np.isnan(x), np.nanmean(x, axis=2, keepdims=True), x))


def aeon(name, train, test, regresses):
    """The scores, seconds and peak MB. AEON_PYTHON names an interpreter that has aeon, which
    needs older versions of NumPy and Numba than the zoo does."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "arrays.npz")
        y = train.labels if regresses else np.unique(train.labels, return_inverse=True)[1]
        np.savez(file, x=_on_one_clock(train), y=y, test=_on_one_clock(test))
        script = Path(__file__).with_name("run_aeon.py")
        python = os.environ.get("AEON_PYTHON", sys.executable)
        subprocess.run([python, script, name, file], check=True, stdout=subprocess.DEVNULL)
        with np.load(file) as answer:
            return answer["scores"], float(answer["seconds"]), float(answer["megabytes"])
