import json
import os
import signal
import subprocess
import sys
import time

import keras_tuner
import numpy as np
import psutil
import pytest
from sklearn.base import clone

import tuning
import zoo
from tests.helpers import ROOT, toy
from tuning.tuner import Job
from zoo.files import work_folder
from zoo.models.registry import trainable_parameters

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


def test_an_interrupted_search_resumes_as_if_it_had_not_been(tmp_path, monkeypatch):
    options = {"max_trials": 3, "budget": 20_000, "epochs": 6, "verbose": False}
    whole, calls, evaluate = tuning.search(toy(), **options), [], Job.evaluate

    def second_is_interrupted(job, values):
        calls.append(values)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return evaluate(job, values)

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
    assert list(found.trials) == ["k", "cross", "parameters", "score"]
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
        work_folder(tmp_path / "b", "search", {}),
        pytest.raises(ValueError, match="Another search"),
    ):
        tuning.search(toy(), tmp_path / "b", **options)


def test_if_every_trial_fails_the_real_error_is_raised(monkeypatch):
    def fail(*_):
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
    found = tuning.search(toy(), model=model, max_trials=2, epochs=1, verbose=False)
    assert found.trials["score"].notna().all()
    assert found.best.get_params()[varied] == found.trials[varied][found.trials["score"].idxmax()]


def test_own_hyperparameters_and_folds():
    rates = {"learning_rate": [1e-3, 1e-2]}
    found = tuning.search(toy(), max_trials=2, folds=2, hyperparameters=rates, cross="N", **QUICK)
    assert set(found.trials["learning_rate"]) == {1e-3, 1e-2}
    assert set(found.trials["cross"]) == {"N"}


@pytest.mark.parametrize("model", ["esn", "elm", "mlp"])
def test_a_rankers_budget_counts_frozen_weights(breathing, model):
    found = tuning.search(
        breathing, model=model, budget=3000, max_trials=3, seeds=2, epochs=1, verbose=False
    )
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
