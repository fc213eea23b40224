"""What earlier releases wrote still opens. Never regenerate these files; add a folder a format.

All of their data is made up.
"""

import json
import shutil

import keras_tuner
import numpy as np
import pandas as pd
import pytest

import tuning
import zoo
from tests.helpers import COLUMNS, ROOT, quick, toy
from tuning.outcomes import Outcomes
from tuning.spaces import as_options
from tuning.trials import Job
from zoo.storage import archive, format1

STORED = ROOT / "tests" / "stored"
STAYS = STORED / "format-1" / "stays.csv"
SEARCH = {1: {"budget": 13_000, "max_trials": 2, "epochs": 2, "verbose": False}}
SEARCH[2] = SEARCH[3] = SEARCH[4] = SEARCH[1] | {"validation": 0.3}


def table():
    return zoo.read_table(STAYS, **COLUMNS)


def wrist(stored):
    signals = {
        name: pd.DataFrame(stored[f"{name} values"], stored[f"{name} times"], channels)
        for name, channels in {"acc": ["x", "y", "z"], "hr": ["hr"], "ibi": ["ibi"]}.items()
    }
    return zoo.Recording(signals)


def answers(model, stored):
    if isinstance(model, zoo.Ranker):
        modality, *others = model.fitted_.schema.channels
        return model.score_samples(
            zoo.windows(wrist(stored), "10s") if others else stored[modality]
        )
    if model.columns_ is None:
        return model.predict_over(wrist(stored))["p_stress"].to_numpy()
    data = zoo.read_table(STAYS, **model.columns_)
    regresses = isinstance(model, zoo.Regressor)
    return model.predict_interval(data) if regresses else model.predict_proba(data)


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.zoo")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_stored_models_predict_as_they_did_and_save_again(path, tmp_path):
    model, expected = zoo.load(path), np.load(path.with_name("expected.npz"))
    model.save(tmp_path / "again.zoo")
    for loaded in (model, zoo.load(tmp_path / "again.zoo")):
        np.testing.assert_allclose(answers(loaded, expected), expected[path.stem], atol=1e-4)


@pytest.mark.parametrize("version", SEARCH)
def test_a_stored_search_resumes_and_extends(version, tmp_path, monkeypatch):
    source, options = STORED / f"format-{version}", SEARCH[version]
    folder = shutil.copytree(source / "search", tmp_path / "search")
    with monkeypatch.context() as patch:
        patch.delattr(Job, "evaluate")
        patch.setattr(zoo.Classifier, "fit", None)
        stored = tuning.search(table(), folder, **options)
    np.testing.assert_allclose(
        stored.best.predict_proba(table()), np.load(source / "expected.npz")["search"], atol=1e-4
    )
    longer = tuning.search(table(), folder, **{**options, "max_trials": 3})
    pd.testing.assert_frame_equal(longer.trials[:2], stored.trials)
    assert len(longer.trials) == 3


@pytest.mark.parametrize("version", SEARCH)
def test_a_stored_study_resumes(version, tmp_path, monkeypatch):
    source = STORED / f"format-{version}"
    monkeypatch.setattr(zoo.Classifier, "fit", None)
    folder = shutil.copytree(source / "study", tmp_path / "study")
    result = zoo.compare(["rf"], table(), 2, directory=folder, verbose=False)
    expected = np.load(source / "expected.npz")["study"]
    np.testing.assert_allclose(result.predictions["probability"], expected)


def copied(version, kind, tmp_path):
    return shutil.copytree(STORED / f"format-{version}" / kind, tmp_path / kind)


def rewritten(source, target, change, monkeypatch):
    """A copy of a stored file in the same format, as if it had been made with other options."""
    content, version = archive.read(source)
    change(content)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT", version)
        archive.write(target, content)
    return target


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_search_blends_its_stored_models(version, tmp_path, monkeypatch):
    folder = copied(version, "search", tmp_path)
    monkeypatch.setattr(zoo.Classifier, "fit", None)
    for _ in range(2):
        found = tuning.search(table(), folder, **SEARCH[version])
        assert found.blend.score(table()) > 0.5
    for number, score in found.trials["score"].items():
        assert Outcomes(folder / "outcomes").get(f"trial {number}").scores == [score]


def test_the_first_releases_search_of_two_layers_is_one_choice():
    old = keras_tuner.HyperParameters()
    old.Int("units", 4, 5, default=5)
    old.Choice("second_units", [0, 3], default=3)
    new = keras_tuner.HyperParameters.from_config(format1.migrate_hyperparameters(old.get_config()))
    (units,) = new.space
    assert as_options(new.values) == {"units": (5, 3)}
    choices = [as_options({"units": value})["units"] for value in units.values]
    assert choices == [4, (4, 3), 5, (5, 3)]


def test_the_first_releases_defaults_become_ordinary_options(tmp_path, monkeypatch):
    old = zoo.load(STORED / "format-1" / "gbdt.zoo")
    expected = {"protocol": "default", "features": "summaries", "shrinkage": 0.05, "leaves": 15}
    assert expected.items() <= old.given_params().items()
    assert old.fit(table()).build_options_["leaves"] == 15

    def resaved(content):
        content["params"] |= {"protocol": "paper of 0.1", "epochs": 7}

    path = rewritten(STORED / "format-3" / "gbdt.zoo", tmp_path / "a.zoo", resaved, monkeypatch)
    params = zoo.load(path).fit(table()).given_params()
    assert (params["protocol"], params["leaves"], "epochs" in params) == ("paper", 15, False)


@pytest.mark.parametrize("version", SEARCH)
def test_stored_folders_refuse_other_settings(version, tmp_path):
    search, study = (copied(version, kind, tmp_path) for kind in ("search", "study"))
    for change, message in [
        ({"epochs": 3}, "epochs=2, not 3"),
        ({"folds": 2}, "with (folds|splits)="),
    ]:
        with pytest.raises(ValueError, match=message):
            tuning.search(table(), search, **SEARCH[version] | change)
    for change, message in [
        ({"trees": 7}, "trees=50, not 7"),
        ({"folds": 3}, "with (folds|splits)="),
    ]:
        with pytest.raises(ValueError, match=message):
            zoo.compare(["rf"], table(), directory=study, **{"folds": 2} | change)


def test_the_first_releases_study_goes_on_with_its_defaults_and_idle_options(tmp_path):
    folder = copied(1, "study", tmp_path)
    (folder / "fold-1.zip").unlink()
    result = zoo.compare(None, table(), 2, directory=folder, epochs=3, verbose=False)
    assert result.design.settings == {"rf": {"model": "rf", "front_end": "none"}}
    assert result.folds["error"].isna().all()


def test_a_study_made_with_a_choice_of_booster_resumes(tmp_path, monkeypatch):
    models = {"alone": "gbdt", "tuned": tuning.Tuned("gbdt", max_trials=1, folds=2, trees=3)}
    first = zoo.compare(models, toy(), 2, directory=tmp_path, trees=3, verbose=False)
    identity = json.loads((tmp_path / "study.json").read_text()) | {"format": 2}
    for own in identity["models"].values():
        own["library"] = "scikit-learn"
    identity["models"]["tuned"]["fixed"].append("library")
    (tmp_path / "study.json").write_text(json.dumps(identity))
    monkeypatch.setattr(zoo.Classifier, "fit", None)
    again = zoo.compare(models, toy(), 2, directory=tmp_path, trees=3, verbose=False)
    assert again.predictions.equals(first.predictions)


def test_a_model_whose_share_listed_modalities_predicts_as_it_did(tmp_path, monkeypatch):
    data = zoo.datasets.simulate_weight_goals(40)
    model = quick(
        "shlstm", shared=["weight", "steps"], epochs=1, budget=20_000, features=False
    ).fit(data)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT", 3)
        model.save(tmp_path / "new.zoo")

    def listed(content):
        for options in (content["params"], content["fitted"]["members"][0]["learner"]["options"]):
            options |= {"share": options["shared"], "shared": None}

    old = zoo.load(rewritten(tmp_path / "new.zoo", tmp_path / "old.zoo", listed, monkeypatch))
    np.testing.assert_array_equal(old.predict_proba(data), model.predict_proba(data))
    assert old.get_params() == model.get_params()
    with pytest.raises(ValueError, match="`share` must be text"):
        zoo.build("shlstm", share=["weight", "steps"])


def test_only_an_older_identity_may_lack_an_option(tmp_path):
    def resume_without_steps(folder):
        identity = json.loads((folder / "study.json").read_text())
        del identity["models"]["rf"]["steps"]
        (folder / "study.json").write_text(json.dumps(identity))
        return zoo.compare(["rf"], table(), 2, directory=folder, verbose=False)

    assert resume_without_steps(copied(3, "study", tmp_path)).models == ["rf"]
    zoo.compare(["rf"], table(), 2, directory=tmp_path / "new", verbose=False)
    with pytest.raises(ValueError, match="steps=None, not 10"):
        resume_without_steps(tmp_path / "new")


def test_a_stored_model_still_cuts_a_jittered_clock_by_its_stamps():
    model, rng = zoo.load(STORED / "format-2" / "rocket.zoo"), np.random.default_rng(0)
    window, stored = model.fitted_.schema.window, np.load(STORED / "format-2" / "expected.npz")
    start, rate, size = stored["acc times"][0], window.rates["acc"], window.size("acc")
    seconds = (np.arange(20 * size) + rng.uniform(-0.1, 0.1, 20 * size)) / rate
    acc = pd.DataFrame(
        dict.fromkeys("xyz", np.arange(20.0 * size)), start + pd.to_timedelta(seconds, "s")
    )
    data = model.windows(zoo.Recording({"acc": acc, "hr": acc["x"][:0], "ibi": acc["x"][:0]}))
    for values, end in zip(data.inputs()["acc"][..., 0], data.ends, strict=True):
        inside = acc["x"][
            (acc.index >= end - pd.Timedelta(seconds=window.length)) & (acc.index < end)
        ]
        assert values[np.isfinite(values)].tolist() == inside[-size:].tolist()


def test_what_averaged_its_heartbeats_goes_on_doing_so(tmp_path, monkeypatch):
    source = STORED / "format-3-samples"
    stored, model = np.load(source / "expected.npz"), zoo.load(source / "beats.zoo")
    data = zoo.windows(wrist(stored), "10s")
    assert data.beats == ["ibi"]
    np.testing.assert_allclose(model.predict_proba(data)[:, 1], stored["beats"], atol=1e-4)
    monkeypatch.setattr(zoo.Classifier, "fit", None)
    data = zoo.windows(wrist(stored), "10s", "1s")
    data = data.labelled(np.arange(len(data)) % 2, np.arange(len(data)) // 6)
    folder = shutil.copytree(source / "study", tmp_path / "study")
    result = zoo.compare(["linear"], data, 2, directory=folder, verbose=False)
    np.testing.assert_allclose(result.predictions["probability"], stored["study"])
