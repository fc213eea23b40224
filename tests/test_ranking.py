import pickle

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_score

import zoo
from tests.helpers import REFERENCE
from zoo.layers import ESN
from zoo.storage.export.function import ExportedFunction
from zoo.storage.export.run_exported import run
from zoo.training import pair_ridge as ridge

VARIANTS = [
    ("esn", "ws"),
    ("elm", "ws"),
    ("elm", "bin"),
    ("mlp", "ws"),
    ("mlp", "bin"),
    ("rnn", "ws"),
]


def quick(model="esn", **options):
    ranker = zoo.Ranker(model, **{"verbose": False, "units": 30, **options})
    return ranker.set_params(epochs=60) if ranker.takes("epochs") else ranker


def test_esn_matches_tensorflow_addons_and_reservoirpy():
    from reservoirpy.nodes import Reservoir

    z = np.load(REFERENCE / "tfa_esn.npz")
    layer = ESN(16, leaky=0.4, return_sequences=True)
    layer.build(z["inputs"].shape)
    layer.set_weights([z["kernel"], z["recurrent_kernel"], z["bias"]])
    np.testing.assert_allclose(layer(z["inputs"]), z["outputs"], atol=1e-5)
    theirs = Reservoir(W=z["recurrent_kernel"].T, Win=z["kernel"].T, bias=z["bias"], lr=0.4)
    np.testing.assert_allclose(layer(z["inputs"])[0], theirs.run(z["inputs"][0]), atol=1e-5)


@pytest.mark.parametrize("units", [1, 3, 100])
def test_the_reservoir_has_the_size_asked_for(units):
    radius, norm = (ESN(units, spectral_radius=0.7, use_norm2=own, seed=0) for own in (False, True))
    twin = ESN.from_config(radius.get_config())
    for layer in (radius, norm, twin):
        layer.build((None, None, 2))
    assert abs(np.linalg.eigvals(radius.get_weights()[1])).max() == pytest.approx(0.7, rel=1e-4)
    assert np.linalg.norm(norm.get_weights()[1]) == pytest.approx(0.7, rel=1e-5)
    np.testing.assert_array_equal(twin.get_weights()[0], radius.get_weights()[0])
    assert not radius.trainable_weights


def test_the_loss_and_the_metric():
    margins, first_preferred = np.array([[0.5], [0.0], [1.0]], "f"), np.array([1, 1, 0])
    assert float(zoo.losses.PreferenceLoss()(first_preferred, margins)) == pytest.approx(
        (2.25 + 4 + 9) / 3
    )
    assert float(zoo.metrics.PairAccuracy()(first_preferred, margins)) == pytest.approx(0.5)


@given(st.integers(1, 12), st.integers(2, 40), st.integers(1, 300))
def test_the_readout_is_ridge_regression_on_differences(units, recordings, count):
    rng = np.random.default_rng(count)
    states = rng.standard_normal((recordings, units), "f")
    index = rng.integers(recordings, size=(count, 2))
    rows = (states[index[:, 0]] - states[index[:, 1]]).astype(float)
    expected = (
        Ridge(0.3, fit_intercept=False).fit(np.r_[rows, -rows], np.repeat([1, -1], count)).coef_
    )
    gram = ridge.Gram(units)
    gram.add(states, index)
    np.testing.assert_allclose(gram.path(np.array([9, 0.3]))[:, 1], expected, atol=1e-4)
    np.testing.assert_allclose(gram.solve(0.3), expected, atol=1e-4)


def test_blocks_encode_each_recording_once():
    pairs, encoded = zoo.datasets.simulate_breathing(150, 9, seconds=5), []
    blocks = list(
        ridge.recording_blocks(
            pairs.index, pairs.components(), lambda own: encoded.extend(own) or own, 10**6
        )
    )
    assert len(blocks) == 3
    assert sorted(encoded) == list(range(len(pairs.recordings)))
    for numbers, states, local in blocks:
        np.testing.assert_array_equal(states[local], pairs.index[numbers])


@pytest.mark.parametrize(("model", "architecture"), VARIANTS)
def test_every_ranker_learns_reloads_and_flips(model, architecture, breathing, tmp_path):
    ranker = quick(model, architecture=architecture).fit(breathing)
    unseen = zoo.datasets.simulate_breathing(12, 6, seed=1)
    scores = ranker.score_samples(unseen.recordings.to_list())
    assert ranker.score(unseen) > 0.75
    assert kendalltau(scores, unseen.about["rating"]).statistic > 0.4
    np.testing.assert_array_equal(ranker.predict(unseen), -ranker.predict(unseen.swapped()))
    ranker.save(tmp_path / "ranker.zoo")
    for twin in (zoo.load(tmp_path / "ranker.zoo"), pickle.loads(pickle.dumps(ranker))):
        np.testing.assert_array_equal(twin.score_samples(unseen), scores)
    known = np.isfinite(ranker.score_samples([[], [800], np.full(200, 800)]))
    assert known.tolist() == [False, True, True]


@pytest.mark.parametrize(
    "options",
    [{}, {"protocol": "paper"}, {"model": "elm"}, {"model": "elm", "training": "gradient"}],
)
def test_the_kernel_scores_as_the_keras_model_does(options, breathing):
    ranker = quick(**options).fit(breathing)
    prepared = ranker.fitted_.members[0].preparation(breathing.recordings.renumbered())
    inputs = prepared.inputs()["rr"] if prepared.features is None else prepared.features
    pieces = keras.ops.convert_to_numpy(ranker.model_.scorer(inputs))[:, 0]
    expected = pd.Series(pieces).groupby(prepared.rows).mean()
    np.testing.assert_allclose(ranker.score_samples(breathing), expected, rtol=1e-3, atol=1e-4)


def test_long_recordings_traces_and_units(breathing):
    rr = 800 + 40 * np.sin(np.arange(120)) + np.arange(120)
    ranker = quick().fit(breathing)
    halves = ranker.score_samples([rr[:60], rr[60:]])
    assert ranker.score_samples([rr])[0] == pytest.approx(halves.mean(), abs=1e-5)
    np.testing.assert_allclose(ranker.trace(rr)[[59, 119]], halves, atol=1e-4)
    assert np.isnan(ranker.trace(np.insert(rr, 9, 1700))).nonzero()[0].tolist() == [9]
    seconds = [own / 1000 for own in breathing.recordings.to_list()]
    about = breathing.about
    in_seconds = quick().fit(
        zoo.Pairs.from_ratings(seconds, about["rating"], about["subject"], unit="s")
    )
    assert in_seconds.score_samples([rr / 1000]) == ranker.score_samples([rr])
    with pytest.raises(ValueError, match="unit='ms'"):
        in_seconds.score_samples([rr])


@pytest.mark.parametrize("model", ["esn", "elm"])
def test_other_kinds_and_tiny_sets(model, breathing):
    rng = np.random.default_rng(0)
    for kind, shape in [("features", (60, 3)), ("sequences", (60, 7, 3))]:
        pairs = zoo.Pairs(
            rng.normal(2, 1, shape), rng.normal(0, 1, shape), np.arange(60) // 6, kind=kind
        )
        assert (
            cross_val_score(quick(model), pairs, groups=pairs.groups, cv=GroupKFold(2)).min() > 0.85
        )
    for pairs in (
        breathing[breathing.groups == 0],
        breathing[0],
        zoo.Pairs([[800] * 9], [[800] * 9]),
    ):
        assert np.isfinite(quick(model).fit(pairs).score_samples(pairs)).all()


def test_pairs_from_arrays_tables_and_the_authors_files(tmp_path):
    a, b, c = ([800.0 + n, 810, 790] for n in range(3))
    assert zoo.Pairs([a, a], [b, c]).index.tolist() == [[0, 1], [0, 2]]
    frame = pd.DataFrame(
        {"who": 1, "task": np.repeat(["Work", "rest", "other"], 3), "rr": a + b + c}
    )
    pairs = zoo.Pairs.from_frame(
        frame, subject="who", condition="task", value="rr", prefer=["rest", "work"]
    )
    assert pairs.inputs()["preferred"].ravel().tolist() == b
    columns = {
        f"{side}_{part}{i}": [i + (side == "post") / 2]
        for side in ("pre", "post")
        for part in "lg"
        for i in range(11)
    }
    pd.DataFrame({**columns, "length_pre": 3, "length_post": 11}).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert zoo.Pairs.from_authors_csv(tmp_path / "a.csv", "post").inputs()["preferred"][
        0, :, 1
    ].tolist() == [i + 0.5 for i in range(11)]
    names = ["SVI", "averageNN", "SDNN", "RMSSD", "SDSD", "pNN50", "SD1", "SD2", "LF", "HF"]
    pd.DataFrame(
        {f"{s}_{n}": [i + len(s)] for s in ("post", "pre") for i, n in enumerate(names)}
    ).to_csv(tmp_path / "b.csv")
    assert zoo.Pairs.from_authors_csv(tmp_path / "b.csv", "pre").inputs()["preferred"][
        0, [0, 9]
    ].tolist() == [4, 3]
    with pytest.raises(ValueError, match="2 samples, but `other` has 1"):
        zoo.Pairs([a, b], [c])


def test_a_study_of_pairs(breathing, tmp_path):
    result = zoo.compare(
        {"esn": quick(), "bin": quick("elm", architecture="bin")},
        breathing,
        2,
        seeds=2,
        verbose=False,
    )
    assert list(result.table.index) == ["esn", "bin", "chance", "best single feature"]
    assert (result.predictions.groupby("group")["fold"].nunique() == 1).all()
    by_fold = result.predictions.groupby(["model", "fold"], sort=False)["correct"].mean()
    np.testing.assert_allclose(by_fold, result.folds.query("model != 'chance'")["pair_accuracy"])
    assert 0.4 < result.agreement()["esn"]["esn"] < 1
    assert 0 <= result.binary_flaws()["cyclic_triples"]["bin"] < 0.25
    assert "On simulated data" in result.save(tmp_path).read_text()
    with pytest.raises(ValueError, match="subjects; got 1"):
        zoo.compare(["esn"], breathing[breathing.groups == 0])


def test_named_channels_are_matched_by_name():
    a, b = np.random.default_rng(0).normal(size=(2, 40, 6, 1))
    data = zoo.Sequences({"a": a, "b": b})
    pairs = zoo.Pairs.from_ratings(data, a.mean(axis=(1, 2)), np.arange(40) // 5, kind="sequences")
    ranker = quick().fit(pairs)
    expected = ranker.score_samples(data)
    np.testing.assert_array_equal(ranker.score_samples(data.select(["b", "a"])), expected)
    np.testing.assert_array_equal(ranker.score_samples(np.concatenate([a, b], -1)), expected)
    with pytest.raises(ValueError, match=r"b\[0\]"):
        ranker.score_samples(zoo.Sequences({"a": a, "c": b}))


@pytest.fixture(scope="module")
def wrist_pairs():
    recordings, labels = zoo.datasets.simulate_wrist(subjects=8, minutes=10)
    windows = zoo.windows(recordings, "20s", labels=labels, signals=["eda", "hr", "ibi"])
    return zoo.Pairs.from_windows(windows, prefer=sorted(set(windows.labels)))


@pytest.mark.parametrize(("model", "architecture"), VARIANTS[:4])
def test_a_ranker_reads_several_rates_and_heartbeats(model, architecture, wrist_pairs, tmp_path):
    train = wrist_pairs.subject_numbers() < 5
    ranker = quick(model, architecture=architecture, units=100).fit(wrist_pairs[train])
    assert ranker.score(wrist_pairs[~train]) > 0.8
    ranker.save(tmp_path / "a.zoo")
    samples = wrist_pairs.recordings
    scores = zoo.load(tmp_path / "a.zoo").score_samples(samples.select(["ibi", "hr", "eda"]))
    np.testing.assert_allclose(scores, ranker.score_samples(samples), atol=1e-6)
    np.testing.assert_allclose(ranker.score_samples(samples[3]), scores[3], atol=1e-4)


def test_a_ranker_of_several_signals_exports_as_a_classifier_does(wrist_pairs, tmp_path):
    ranker, samples = quick("elm").fit(wrist_pairs), wrist_pairs.recordings[:20]
    ranker.export(tmp_path / "a.tflite")
    found = run("litert", str(tmp_path / "a.tflite"), ranker.export_inputs(samples))
    np.testing.assert_allclose(found, ranker.score_samples(samples), atol=1e-4)


def test_a_ranker_gets_window_features():
    """Only the frequency differs, which no plain summary shows."""
    rng = np.random.default_rng(0)
    fast, slow = (np.sin(np.arange(64) * pace + rng.uniform(0, 7, (80, 1))) for pace in (0.9, 0.7))
    noisy = [x[..., None] + rng.normal(0, 0.3, (80, 64, 1)) for x in (fast, slow)]
    pairs = zoo.Pairs(*noisy, np.arange(80) // 4, kind="sequences")
    assert quick("elm", units=200).fit(pairs[:40]).score(pairs[40:]) > 0.95
    assert quick("elm", units=200, features="summaries").fit(pairs[:40]).score(pairs[40:]) < 0.8


def test_a_ranker_goes_on_from_its_weights_and_keeps_its_scaling(breathing):
    ranker = quick("mlp", warm_start=True).set_params(epochs=2).fit(breathing[:60])
    first, before = ranker.fitted_, ranker.score_samples(breathing)
    ranker.fit(breathing[60:])
    assert ranker.fitted_.members[0].preparation is first.members[0].preparation
    assert len(ranker.history_) == 4
    np.testing.assert_array_equal(first.predict(breathing.recordings)[:, 0], before)


def test_options_for_other_kinds_of_sample_are_refused(breathing):
    with pytest.raises(ValueError, match="`features` would do nothing for 'rr'"):
        quick("elm", features="summaries").fit(breathing)
    with pytest.raises(ValueError, match="`l2` needs training='gradient'"):
        quick("elm", l2=1.0).fit(breathing)


def test_a_ranker_refuses_another_rate_and_a_signal_that_is_no_heartbeat(breathing):
    x = np.random.default_rng(0).normal(size=(2, 30, 16, 1))
    first, second, faster = (
        zoo.Sequences({"x": own}, rates={"x": rate})
        for own, rate in [(x[0], 8), (x[1], 8), (x[1], 16)]
    )
    ranker = quick("elm").fit(zoo.Pairs(first, second, kind="sequences"))
    with pytest.raises(ValueError, match="rate of 8"):
        ranker.score_samples(faster)
    with pytest.raises(ValueError, match="must be alike"):
        zoo.Pairs(first, faster, kind="sequences")
    eda = pd.Series(2 + x.ravel() / 9, pd.to_timedelta(np.arange(x.size) / 4, "s"))
    with pytest.raises(ValueError, match="steady rate"):
        quick().fit(breathing).score_samples(zoo.windows(zoo.Recording({"eda": eda}), "30s"))


def test_rows_and_pivots_are_matched_by_name():
    rng = np.random.default_rng(0)
    first, second = (
        pd.DataFrame(rng.normal(m, 1, (40, 3)), columns=[*"abc"]) for m in ([2, 0, -1], 0)
    )
    ranker = quick("elm", architecture="bin").fit(zoo.Pairs(first, second, kind="features"))
    expected, turned = ranker.score_samples(first[:2], first.iloc[5]), first[[*"cab"]]
    for pivot in (turned.iloc[5], turned[5:6]):
        found = ranker.score_samples([turned.iloc[0], turned.iloc[1]], pivot)
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("model", ["esn", "elm"])
def test_empty_pieces_of_a_long_sample_are_left_out(model, tmp_path):
    first, second = np.random.default_rng(0).normal(size=(2, 40, 6, 2))
    ranker = quick(model).fit(zoo.Pairs(first + 1, second, kind="sequences"))
    long = np.vstack([first[0], np.full((12, 2), np.nan), first[1]])
    expected = ranker.score_samples(first[:2]).mean()
    assert ranker.score_samples([long])[0] == pytest.approx(expected, abs=1e-6)
    inputs = {"samples": keras.ops.convert_to_tensor(ranker.export_inputs([long])["samples"])}
    assert float(ExportedFunction(ranker.fitted_)(inputs)[0]) == pytest.approx(expected, abs=1e-5)
