from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import zoo
from tests.helpers import toy
from zoo.datasets.weight_goals import PLANTED
from zoo.models import registry
from zoo.study import comparison


def compare(models, data, folds=3, **options):
    return zoo.compare(models, data, folds, verbose=False, **options)


class Fragile(zoo.Classifier):
    def fit(self, X, y=None, groups=None):
        if 0 not in X.ids:
            raise RuntimeError("no first row")
        return super().fit(X, y)


def test_scores_and_p_values_follow_from_the_saved_predictions(cohort, tmp_path):
    compare(["rf", "svm", "ghmm"], cohort, 4).save(tmp_path)
    saved, folds, table = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("predictions", "folds", "table")
    )
    folds, table = folds.set_index(["model", "fold"]), table.set_index("model")
    for key, rows in saved.groupby(["model", "fold"]):
        y, p, said = rows["label"], rows["probability"], rows["predicted"]
        expected = {
            "roc_auc": metrics.roc_auc_score(y, p),
            "auprc": metrics.average_precision_score(y, p),
            "accuracy": metrics.accuracy_score(y, said),
            "precision": metrics.precision_score(y, said),
            "recall": metrics.recall_score(y, said),
            "specificity": metrics.recall_score(y, said, pos_label=0),
            "f1": metrics.f1_score(y, said),
            "mcc": metrics.matthews_corrcoef(y, said),
            "brier": metrics.brier_score_loss(y, p),
        }
        assert folds.loc[key, list(expected)].to_dict() == pytest.approx(expected)
    assert (saved.groupby("group")["fold"].nunique() == 1).all()
    models = ["rf", "svm", "ghmm"]
    best, others = table["roc_auc"][models].idxmax(), table["p_plain"].dropna()
    tests = [
        stats.ttest_rel(folds["roc_auc"][best], folds["roc_auc"][model]) for model in others.index
    ]
    assert others.tolist() == pytest.approx([test.pvalue for test in tests])


def test_labels_that_follow_identity_score_at_chance():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(150), 5)
    x = rng.normal(size=(150, 1, 3))[subject] + rng.normal(0, 0.02, (750, 4, 3))
    data = zoo.Sequences({"a": x}, labels=rng.permutation(150)[subject] % 2, groups=subject)
    assert compare(["rf"], data, 5).table["roc_auc"]["rf"] == pytest.approx(0.5, abs=0.12)
    assert compare(["rf"], data, 5, protocol="paper").table["roc_auc"]["rf"] > 0.95


def test_a_failure_is_reported_and_a_study_resumes(tmp_path, monkeypatch):
    models = {"rf": "rf", "fragile": Fragile("rf")}
    first = compare(models, toy(), directory=tmp_path)
    assert first.table["failed_folds"][list(models)].tolist() == [0, 1]
    assert "fragile failed in 1 of the folds" in first.conclusion
    assert first.folds["error"].dropna().tolist() == ["RuntimeError: no first row"]
    (tmp_path / f"fold-{(first.folds['error'].last_valid_index() + 1) % 3}.zip").unlink()
    run_fold, asked = comparison.run_fold, []
    monkeypatch.setattr(
        comparison,
        "run_fold",
        lambda n, left, *rest: asked.append(list(left)) or run_fold(n, left, *rest),
    )
    assert compare(models, toy(), directory=tmp_path).predictions.equals(first.predictions)
    assert sorted(asked) == [["fragile"], ["rf", "fragile"]]
    with pytest.raises(ValueError, match="other data"):
        compare(models, toy(seed=1), directory=tmp_path)


class Picky(DummyClassifier):
    def fit(self, X, y):
        raise ValueError(f"got {type(X).__name__}")


class PickyOfSequences(Picky):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def test_what_a_foreign_estimator_gets_is_decided_before_it_is_fitted():
    forest = zoo.Classifier("rf", verbose=False)
    models = {
        "alone": forest,
        "pipeline": make_pipeline(forest),
        "grid": GridSearchCV(make_pipeline(forest), {"classifier__trees": [50]}, cv=2),
        "plain": Picky(),
        "tagged": PickyOfSequences(),
    }
    folds = compare(models, toy().select(["a"]).replace(groups=None), 2).folds.groupby("model")
    scores, errors = folds["roc_auc"].mean(), folds["error"].first()
    assert scores["pipeline"] == scores["grid"] == scores["alone"] > 0.9
    assert errors["plain"] == "ValueError: got ndarray"
    assert errors["tagged"] == "ValueError: got Sequences"


def test_a_dask_cluster_gives_the_same_study():
    from distributed import Client

    with (
        Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None),
        joblib.parallel_config("dask"),
    ):
        remote = compare(["rf", "lstm"], toy(), epochs=2)
    local = compare(["rf", "lstm"], toy(), epochs=2)
    np.testing.assert_allclose(
        remote.predictions["probability"], local.predictions["probability"], atol=1e-3
    )


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (toy(12), {"folds": 5}, "at least 5 subjects; got 4"),
        (toy().replace(labels=np.arange(90) < 4), {}, "True has 2"),
        (toy(), {"tres": 3}, "tres"),
    ],
)
def test_impossible_studies_name_the_cause(data, options, message):
    with pytest.raises(ValueError, match=message):
        compare(["rf"], data, **options)


def test_names_stay_text(tmp_path):
    base, names = toy(classes=3), np.array(["=1+1", "<script>alert(1)</script>", "$\\bad$"])
    x = base.inputs()
    static = pd.DataFrame(x["static"], columns=["<script>$\\no$", "_b"])
    data = zoo.Sequences(
        {"<script>": x["a"], "$\\x$": x["b"]},
        static,
        names[base.labels],
        ids=[f"@{n}" for n in base.ids],
    )
    result = compare({"=1+1": "rf", "<script>": "xlstm"}, data, 2, epochs=1)
    page = result.save(tmp_path).read_text()
    assert "<script>" not in page + result._repr_html_()
    assert "&lt;script&gt;" in page
    assert page.count("<img") == 7
    for file in tmp_path.glob("*.csv"):
        cells = pd.read_csv(file, header=None, dtype=str).stack()
        assert not cells.str.startswith(("=", "@")).any()


def test_table_4_and_one_measurement_of_scores_a_fold(monkeypatch):
    calls = []
    monkeypatch.setattr(
        zoo.Classifier,
        "unimodal_scores",
        lambda _, data: calls.append(len(data)) or {"a": 0.9, "b": 0.8},
    )
    result = compare(zoo.study.paper_variants([10], epochs=1, budget=15_000), toy(), 2)
    table = result.variants()
    assert table["k=10"]["X-LSTM (B)"] == result.table["roc_auc"]["xlstm B k=10"]
    assert table.shape == (7, 2)
    assert sum(calls) == len(toy())  # each fold's training half, once
    assert result.errors_by("static[0]").to_numpy().sum() == len(toy())


def test_explanations_recover_what_the_simulator_planted():
    data = zoo.datasets.simulate_weight_goals(2500)
    model = zoo.Classifier("xlstm", k=0, budget=30_000, epochs=12, verbose=False)
    worth = compare({"xlstm": model}, data, 2).worth.groupby("modality")["lost"].mean()
    assert list(worth.sort_values(ascending=False).index) == list(PLANTED)
    frame = zoo.study.preferred_inputs(model.fit(data))
    papers = zoo.study.preferred_inputs(model, penalty=5)["standardised"]
    assert papers.abs().max() < 0.05 < frame["standardised"].abs().max() < 2
    assert papers.corr(frame["standardised"]) > 0.9
    preferred = frame.set_index(["label", "channel", "step"])["value"]
    towards_success = preferred[1] - preferred[0]
    signs = np.sign(towards_success.groupby("channel").mean())
    assert signs[["deep_sleep_min", "time_to_sleep_min", "bed_in_h", "steps"]].tolist() == [
        1,
        -1,
        -1,
        1,
    ]
    assert towards_success["weight_kg"][10] < 0 < towards_success["weight_kg"][1]
    assert preferred[1]["weight_kg"].between(70, 95).all()  # kilograms


def test_worth_by_refitting():
    lost = (
        zoo.study.modality_worth("rf", toy(), 2, verbose=False).groupby("modality")["lost"].mean()
    )
    assert lost["a"] > 0.3 > abs(lost["b"])


def test_none_for_an_option_means_its_default_in_a_report(tmp_path):
    model = zoo.Classifier("xlstm", k=None, epochs=1, budget=14_000)
    assert "xlstm" in compare({"xlstm": model}, toy(), 2).save(tmp_path).read_text()


def test_a_study_is_not_resumed_under_other_defaults(tmp_path, monkeypatch):
    compare(["rf"], toy(), directory=tmp_path)
    changed = replace(registry.get_spec("rf"), defaults={"trees": 7})
    monkeypatch.setitem(registry._specs, "rf", changed)
    with pytest.raises(ValueError, match="trees=50, not 7"):
        compare(["rf"], toy(), directory=tmp_path)
