"""What earlier releases wrote still opens. Never regenerate these files; add a folder a format."""

import shutil

import numpy as np
import pandas as pd
import pytest

import tuning
import zoo
from tests.helpers import COLUMNS, ROOT
from tuning.trials import Job

STORED = ROOT / "tests" / "stored" / "format-1"
EXPECTED = STORED / "expected.npz"
SEARCH = {"budget": 13_000, "max_trials": 2, "epochs": 2, "verbose": False}


def table():
    return zoo.read_table(STORED / "stays.csv", **COLUMNS)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.zoo")), ids=lambda path: path.stem)
def test_stored_models_predict_as_they_did(path):
    model, expected = zoo.load(path), np.load(EXPECTED)
    if isinstance(model, zoo.Ranker):
        result = model.score_samples(expected["rr"])
    else:
        result = model.predict_proba(zoo.read_table(STORED / "stays.csv", **model.columns_))
    np.testing.assert_allclose(result, expected[path.stem], atol=1e-4)


def test_a_stored_search_resumes_and_extends(tmp_path, monkeypatch):
    folder = shutil.copytree(STORED / "search", tmp_path / "search")
    with monkeypatch.context() as patch:
        patch.delattr(Job, "evaluate")
        patch.setattr(zoo.Classifier, "fit", None)
        stored = tuning.search(table(), folder, **SEARCH)
    np.testing.assert_allclose(
        stored.best.predict_proba(table()), np.load(EXPECTED)["search"], atol=1e-4
    )
    longer = tuning.search(table(), folder, **{**SEARCH, "max_trials": 3})
    pd.testing.assert_frame_equal(longer.trials[:2], stored.trials)
    assert len(longer.trials) == 3


def test_a_stored_study_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(zoo.Classifier, "fit", None)
    folder = shutil.copytree(STORED / "study", tmp_path / "study")
    result = zoo.compare(["rf"], table(), 2, directory=folder, verbose=False)
    np.testing.assert_allclose(result.predictions["probability"], np.load(EXPECTED)["study"])
