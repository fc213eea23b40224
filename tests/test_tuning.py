import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import joblib
import keras_tuner
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.base import clone

import tuning
import zoo
from tests.helpers import ROOT, numbers, toy
from tuning.stopping import Hopeless
from tuning.trials import Job
from zoo.models.registry import trainable_parameters
from zoo.storage.folders import WorkFolder

QUICK = {"epochs": 1, "verbose": False, "scores": {"a": 0.9, "b": 0.7}}


def drive(hypermodel, folder, score, trials, **options):
    """The values that an oracle proposes when trials get this score."""
    oracle = tuning.BudgetOracle(hypermodel, keras_tuner.Objective("s", "max"), trials, **options)
    oracle.verbose = 0
    keras_tuner.Tuner(oracle, hypermodel, directory=folder)
    while (trial := oracle.create_trial("one")).status == "RUNNING":
        oracle.update_trial(trial.trial_id, {"s": score(trial.hyperparameters.values)})
        trial.status = "COMPLETED"
        oracle.end_trial(trial)
    return [trial.hyperparameters.values for trial in oracle.trials.values()]


def test_the_oracle_covers_then_refines(tmp_path):
    tried = drive(
        tuning.XLSTMHyperModel(),
        tmp_path,
        lambda v: (v["cross"] == "A") - abs(v["k"] - 18) / 100,
        12,
    )
    assert {values["cross"] for values in tried[:3]} == set("ABN")
    assert np.ptp([values["k"] for values in tried[:6]]) > 50
    assert all(values["cross"] == "A" for values in tried[6:])
    assert min(abs(values["k"] - 18) for values in tried if values["cross"] == "A") < 4


def test_the_oracle_never_repeats_or_overspends(tmp_path):
    least = 9_920  # fits N alone, and few of its widths
    for budget in (least, 12_000):
        hypermodel = tuning.XLSTMHyperModel(budget=budget)
        plans = [
            hypermodel.plan(v)
            for v in drive(hypermodel, tmp_path / str(budget), lambda v: v["k"], 200)
        ]
        assert 0 < len({plan.architecture for plan in plans}) == len(plans) < 100
        assert max(plan.parameters for plan in plans) <= budget


def test_a_stock_tuner_runs_it_and_refuses_another_budget(tmp_path):
    data, space = toy(), keras_tuner.HyperParameters()
    space.Float("learning_rate", 1e-4, 1e-2, sampling="log")

    def tuner(budget):
        hypermodel = tuning.XLSTMHyperModel(data=data, scores=QUICK["scores"], budget=budget)
        oracle = tuning.BudgetOracle(hypermodel, max_trials=2, hyperparameters=space.copy())
        return keras_tuner.Tuner(oracle, hypermodel, directory=tmp_path)

    tuner(20_000).search(data.inputs(), data.labels, validation_split=0.3, verbose=0)
    resumed = tuner(20_000)
    assert [trial.status for trial in resumed.oracle.trials.values()] == ["COMPLETED"] * 2
    assert trainable_parameters(resumed.get_best_models()[0]) <= 20_000
    with pytest.raises(ValueError, match="budget=20000, not 30000"):
        tuner(30_000)


class FailsAtFirst(keras_tuner.Tuner):
    """Its first four trials give NaN and raise in turn."""

    def run_trial(self, trial, *args, **kwargs):
        number = len(self.oracle.trials)
        if number in (2, 4):
            raise MemoryError("out of room")
        return {"val_loss": np.nan if number in (1, 3) else 1 / number}


def failing_search(folder, **options):
    hypermodel = tuning.XLSTMHyperModel({"a": 2, "b": 1}, scores=QUICK["scores"], budget=30_000)
    tuner = FailsAtFirst(tuning.BudgetOracle(hypermodel, **options), hypermodel, directory=folder)
    tuner.search()
    return tuner


def test_a_stock_tuner_with_its_display_outlasts_failed_trials(tmp_path, capsys):
    tuner = failing_search(tmp_path, max_trials=6)
    assert [trial.score for trial in tuner.oracle.get_best_trials(6)] == [1 / 6, 1 / 5]
    assert "Best val_loss So Far: None" in capsys.readouterr().out


@pytest.mark.parametrize("limit", ["max_trials", "max_consecutive_failed_trials"])
def test_a_stock_tuner_has_no_best_if_every_trial_failed(limit, tmp_path):
    tuner = failing_search(tmp_path, **{limit: 3})
    assert len(tuner.oracle.trials) == 3
    with pytest.raises(RuntimeError, match=r"Every trial failed(.|\n)*val_loss was NaN"):
        tuner.get_best_hyperparameters()


@pytest.mark.parametrize(
    ("data", "options", "answer"),
    [
        (toy(), {"model": "lstm", "epochs": 1}, "predict_proba"),
        (numbers(12, 4), {"model": "linear"}, "predict"),
    ],
    ids=["classifier", "regressor"],
)
def test_a_search_result_pickles_without_its_directory(data, options, answer, tmp_path):
    found = tuning.search(data, tmp_path / "a", max_trials=1, folds=2, verbose=False, **options)
    before_the_blend = pickle.dumps(found)
    expected = {name: getattr(getattr(found, name), answer)(data) for name in ("best", "blend")}
    shutil.rmtree(tmp_path / "a")
    joblib.dump(found, tmp_path / "found")
    once = pickle.loads(before_the_blend)
    for twin in (once, pickle.loads(pickle.dumps(once)), joblib.load(tmp_path / "found")):
        assert twin.trials.equals(found.trials)
        for name, answers in expected.items():
            np.testing.assert_array_equal(getattr(getattr(twin, name), answer)(data), answers)


def test_a_search_of_rankers_pickles_and_still_has_no_blend(breathing):
    found = tuning.search(breathing, model="elm", max_trials=1, folds=2, seeds=1, verbose=False)
    twin = pickle.loads(pickle.dumps(found))
    np.testing.assert_array_equal(twin.best.margins(breathing), found.best.margins(breathing))
    with pytest.raises(AttributeError, match="rankers has no blend"):
        _ = twin.blend


def test_a_tuned_estimator_and_its_study_pickle():
    tuned = tuning.Tuned("linear", max_trials=1, folds=2, verbose=False)
    result = zoo.compare({"tuned": tuned}, toy(), 2, verbose=False)
    assert pickle.loads(pickle.dumps(result)).summary().equals(result.summary())
    twin = pickle.loads(pickle.dumps(tuned.fit(toy())))
    np.testing.assert_array_equal(twin.predict_proba(toy()), tuned.predict_proba(toy()))


def test_an_interrupted_search_resumes_as_if_it_had_not_been(tmp_path, monkeypatch):
    options = {"max_trials": 3, "budget": 20_000, "epochs": 6, "folds": 2, "verbose": False}
    whole, calls, evaluate = tuning.search(toy(), **options), [], Job.evaluate

    def second_is_interrupted(job, trial, best):
        calls.append(trial)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return evaluate(job, trial, best)

    monkeypatch.setattr(Job, "evaluate", second_is_interrupted)
    with pytest.raises(KeyboardInterrupt):
        tuning.search(toy(), tmp_path / "[a]", **options)
    for _ in range(2):
        found = tuning.search(toy(), tmp_path / "[a]", **options)
        assert found.trials.equals(whole.trials)
        np.testing.assert_array_equal(
            found.best.predict_proba(toy()), whole.best.predict_proba(toy())
        )
    assert len(calls) == 4
    assert {"k", "cross", "features", "dropout", "parameters", "score"} < set(found.trials)
    assert found.scores == whole.scores
    assert found.scores["a"] > found.scores["b"]
    assert found.best.parameters_ <= 20_000


def test_a_directory_of_other_work_is_refused_and_kept(tmp_path):
    options = {"model": "rf", "max_trials": 1, "verbose": False}
    tuning.search(toy(), tmp_path / "a", **options)
    before = sorted(tmp_path.rglob("*"))
    for data, change, message in [
        (toy(seed=1), {}, "other data"),
        (toy(), {"seed": 3}, "seed=0, not 3"),
        (toy(), {"seed": None}, "needs a `seed`"),
    ]:
        with pytest.raises(ValueError, match=message):
            tuning.search(data, tmp_path / "a", **options, **change)
    with pytest.raises(ValueError, match="other files"):
        tuning.search(toy(), tmp_path, **options)
    assert sorted(tmp_path.rglob("*")) == before
    with (
        WorkFolder(tmp_path / "b", "search").hold({}, {}),
        pytest.raises(ValueError, match="Another search"),
    ):
        tuning.search(toy(), tmp_path / "b", **options)


def test_if_every_trial_fails_the_real_error_is_raised(monkeypatch):
    def fail(*_, **__):
        raise MemoryError("out of room")

    monkeypatch.setattr(zoo.Classifier, "fit", fail)
    with pytest.raises(MemoryError, match="out of room"):
        tuning.search(toy(), **QUICK)
    with pytest.raises(ValueError, match="too small"):
        tuning.search(toy(), budget=100)


@pytest.mark.parametrize(
    ("model", "varied"),
    [
        ("svm", "C"),
        ("rf", "trees"),
        ("ghmm", "states"),
        ("dnn", "layers"),
        ("gbdt", "leaves"),
        ("shlstm", "share"),
    ],
)
def test_every_model_can_be_searched(model, varied):
    short = {"epochs": 1} if zoo.Classifier(model).takes("epochs") else {}
    found = tuning.search(toy(), model=model, max_trials=2, folds=2, verbose=False, **short)
    assert found.trials["score"].notna().all()
    assert found.best.get_params()[varied] == found.trials[varied][found.trials["score"].idxmax()]


def test_own_hyperparameters_and_folds():
    rates = {"learning_rate": [1e-3, 1e-2]}
    found = tuning.search(toy(), max_trials=2, folds=2, hyperparameters=rates, cross="N", **QUICK)
    assert set(found.trials["learning_rate"]) == {1e-3, 1e-2}
    assert set(found.trials["cross"]) == {"N"}


@pytest.mark.parametrize("model", ["esn", "elm", "mlp"])
def test_a_rankers_budget_counts_frozen_weights(breathing, model):
    options = {"max_trials": 3, "seeds": 2, "validation": 0.3, "verbose": False}
    options |= {"epochs": 1} if zoo.Ranker(model).takes("epochs") else {}
    found = tuning.search(breathing, model=model, budget=3000, **options)
    assert found.trials["parameters"].max() <= 3000
    assert found.best.model_.count_params() <= 3000


def test_tuning_nests_inside_a_study():
    tuned = clone(tuning.Tuned("rf", max_trials=2, steps=3))
    result = zoo.compare({"tuned": tuned}, toy(), 2, verbose=False)
    assert len(result.trials) == 4
    assert tuned.set_params(verbose=False).fit(toy()).classes_.tolist() == [0, 1]


def test_killed_workers_and_killed_searches_lose_only_trials_in_flight(tmp_path):
    options = {"model": "rf", "max_trials": 40, "folds": 3, "verbose": False}
    script = (
        "import tuning, tests.helpers as h; tuning.search(h.toy(), "
        f"{str(tmp_path)!r}, workers=2, **{options})"
    )
    search = subprocess.Popen([sys.executable, "-c", script], cwd=ROOT)

    def wait_for(count):
        deadline = time.monotonic() + 200
        while True:
            states = [
                json.loads(file.read_text()) for file in tmp_path.glob("trials/trial_*/trial.json")
            ]
            done = {
                int(own["trial_id"]): own["score"] for own in states if own["status"] == "COMPLETED"
            }
            if len(done) >= count:
                return done
            assert time.monotonic() < deadline
            assert search.poll() is None
            time.sleep(0.05)

    try:
        wait_for(1)
        children = psutil.Process(search.pid).children()
        listening = [
            c.laddr.ip
            for child in children
            for c in child.net_connections()
            if c.status == "LISTEN"
        ]
        assert {ip.removeprefix("::ffff:") for ip in listening} == {"127.0.0.1"}
        children[-1].kill()
        finished = wait_for(6)
        children = psutil.Process(search.pid).children()
    finally:
        os.kill(search.pid, signal.SIGKILL)
        search.wait()
    psutil.wait_procs(children, timeout=30)
    assert not [child for child in children if child.is_running() and child.status() != "zombie"]
    trials = tuning.search(toy(), tmp_path, workers=2, **options).trials
    assert trials["score"].notna().sum() == len(trials.drop_duplicates(["trees", "steps"])) == 40
    assert all(trials["score"][number + 1] == score for number, score in finished.items())


def test_a_worker_that_the_user_starts_gets_the_chiefs_scores_and_checks_its_data(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = {"max_trials": 2, "budget": 20_000, "epochs": 1, "validation": 0.3, "teach": False}
    script = f"""
import os, pytest, tuning, zoo
from tests.helpers import toy
if os.environ["KERASTUNER_TUNER_ID"] != "chief":
    zoo.Classifier.unimodal_scores = None
    with pytest.raises(ValueError, match="other data than its chief"):
        tuning.search(toy(seed=1), **{options})
tuning.search(toy(), {str(tmp_path)!r}, **{options})
"""
    address = {"KERASTUNER_ORACLE_IP": "127.0.0.1", "KERASTUNER_ORACLE_PORT": str(port)}
    address["no_grpc_proxy"] = "127.0.0.1"
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            cwd=ROOT,
            env={**os.environ, **address, "KERASTUNER_TUNER_ID": name},
        )
        for name in ("worker1", "chief")
    ]
    try:
        for process in processes:
            assert process.wait(200) == 0
    finally:
        for process in processes:
            process.kill()
    shared, alone = (tuning.search(toy(), path, **options).trials for path in (tmp_path, None))
    pd.testing.assert_frame_equal(shared, alone)
    stored = json.loads((tmp_path / "trials" / "trial_0" / "trial.json").read_text())
    assert set(stored["hyperparameters"]["values"]) < set(shared.columns)


def test_a_search_with_nothing_left_to_vary_has_one_trial():
    found = tuning.search(toy(), model="rf", trees=3, steps=3, folds=2, verbose=False)
    assert len(found.trials) == 1


def test_a_searched_budget_cant_exceed_the_given_one():
    with pytest.raises(ValueError, match="over budget=15000"):
        tuning.search(toy(), budget=15_000, hyperparameters={"budget": [40_000]})


def test_none_tuples_and_numpy_integers_are_searched(breathing):
    choices = {"trees": np.array([5, 9]), "class_weight": [None, "balanced"]}
    trials = tuning.search(
        toy(), model="rf", hyperparameters=choices, steps=3, verbose=False
    ).trials
    assert len(trials.drop_duplicates(list(choices))) == len(trials) == 4
    shapes = {"units": [(3, 2), (4,)]}
    options = {"seeds": 1, "validation": 0.3, "learning_rate": 0.01, "epochs": 1, "verbose": False}
    found = tuning.search(breathing, model="mlp", max_trials=2, hyperparameters=shapes, **options)
    assert set(found.trials["units"]) == {(3, 2), (4,)}


def test_a_study_of_a_tuned_model_with_keras_tuners_own_space_resumes(tmp_path):
    def study():
        space = keras_tuner.HyperParameters()
        space.Int("trees", 2, 9)
        tuned = tuning.Tuned("rf", max_trials=1, folds=2, hyperparameters=space)
        return zoo.compare({"tuned": tuned}, toy(), 2, directory=tmp_path, verbose=False)

    assert study().folds.equals(study().folds)


def test_a_blend_weighs_what_works_and_saves_and_resumes(tmp_path):
    options = {"model": "rf", "steps": 1, "max_trials": 2, "folds": 2, "verbose": False}
    found, new = tuning.search(toy(300), tmp_path / "run", **options), toy(600, seed=1)
    weights = found.blend.weights_
    assert weights.sum() == pytest.approx(1)
    assert weights.filter(like="trial").sum() < 0.3  # a forest that sees one step knows little
    assert found.blend.score(new) > found.best.score(new) + 0.05
    found.blend.save(tmp_path / "blend.zoo")
    resumed = tuning.search(toy(300), tmp_path / "run", **options).blend
    for again in (zoo.load(tmp_path / "blend.zoo"), resumed):
        np.testing.assert_array_equal(again.predict_proba(new), found.blend.predict_proba(new))
    models = {"fixed": found.blend, "nested": tuning.Tuned(blend=True, **options)}
    result = zoo.compare(models, toy(150), 2, verbose=False)
    assert (result.table["roc_auc"][list(models)] > 0.95).all()


def test_a_blend_teaches_a_network_that_learnt_too_little(tmp_path):
    options = {"model": "lstm", "budget": 20_000, "epochs": 4, "learning_rate": 3e-4}
    options |= {"features": False, "verbose": False}
    found, new = tuning.search(toy(), tmp_path, max_trials=1, folds=2, **options), toy(600, seed=1)
    alone = zoo.Classifier(**options).fit(toy())
    assert found.taught
    assert found.best.parameters_ <= 20_000
    assert found.best.score(new) > alone.score(new)
    resumed = tuning.search(toy(), tmp_path, max_trials=1, folds=2, **options)
    np.testing.assert_array_equal(resumed.best.predict_proba(new), found.best.predict_proba(new))


@pytest.fixture
def fits(monkeypatch):
    """Every classifier that is fitted."""
    fitted, fit = [], zoo.Classifier.fit
    monkeypatch.setattr(
        zoo.Classifier, "fit", lambda own, *a, **k: fitted.append(own) or fit(own, *a, **k)
    )
    return fitted


@pytest.mark.parametrize(("stop_early", "splits"), [(True, 2), (False, 4)])
def test_a_trial_that_is_behind_stops_after_half_of_the_splits(stop_early, splits, fits):
    options = {"model": "rf", "trees": 50, "hyperparameters": {"steps": [5, 1]}, "verbose": False}
    trials = tuning.search(toy(300), stop_early=stop_early, **options).trials
    assert trials["stopped"].tolist() == [False, stop_early]
    assert sum(fit.options["steps"] == 1 for fit in fits) == splits


@pytest.mark.parametrize("stop_early", [True, False])
def test_a_hopeless_network_stops_before_its_last_epoch(stop_early, fits):
    options = {"model": "lstm", "budget": 15_000, "epochs": 8, "patience": None, "teach": False}
    options |= {"features": False, "dropout": 0.0, "mixup": False, "verbose": False}
    rates = {"learning_rate": [1e-2, 1e-9]}
    trials = tuning.search(
        toy(300), hyperparameters=rates, validation=0.3, stop_early=stop_early, **options
    ).trials
    assert trials["stopped"].tolist() == [False, stop_early]
    leader, hopeless = (len(fit.history_) for fit in fits[:2])
    assert leader == 8
    assert (hopeless < 8) == stop_early


@pytest.mark.parametrize(
    ("losses", "last_epoch"),
    [
        ([0.7, 0.7, 0.7, 0.7], 3),
        ([0.52, 0.52, 0.52, 0.52], None),
        ([1.5, 1.1, 0.8, 0.6], None),
        ([1.5, 0.8, 0.8, 0.8], 4),
    ],
    ids=["far behind", "close behind", "catching up", "stalled"],
)
def test_a_loss_is_hopeless_if_it_is_far_behind_and_not_catching_up(losses, last_epoch):
    hopeless, model = Hopeless([0.5, 0.5, 0.5, 0.5, 0.1]), SimpleNamespace(stop_training=False)
    hopeless.set_model(model)
    stops = []
    for epoch, loss in enumerate(losses):
        hopeless.on_epoch_end(epoch, {"val_loss": loss})
        stops.append(model.stop_training)
    assert (stops.index(True) + 1 if any(stops) else None) == last_epoch


def test_a_search_ends_when_its_time_is_up(monkeypatch):
    now, evaluate = [0.0], Job.evaluate

    def ten_seconds(job, trial, best):
        now[0] += 10
        return evaluate(job, trial, best) | {"seconds": 10.0}

    monkeypatch.setattr(Job, "evaluate", ten_seconds)
    for module in ("method", "oracle", "trials", "blending"):
        monkeypatch.setattr(f"tuning.{module}.time", SimpleNamespace(time=lambda: now[0]))
    assert (
        3 <= len(tuning.search(toy(), model="rf", seconds=60, folds=2, verbose=False).trials) <= 5
    )


def test_a_workers_failure_is_reported_with_its_real_error():
    options = {"model": "rf", "steps": 3, "folds": 2, "verbose": False}
    trials = tuning.search(toy(), hyperparameters={"trees": [5, 0]}, workers=2, **options).trials
    (error,) = trials["error"].dropna()
    assert "`trees` must be" in error


def test_folds_with_one_class_are_refused_before_any_trial():
    data = toy(36).replace(groups=np.arange(36) % 12)
    with pytest.raises(ValueError, match="only one class"):
        tuning.search(data, model="linear", folds="subjects", verbose=False)
