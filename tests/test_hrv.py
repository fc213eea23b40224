import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo import hrv


def beats(seconds, waves, mean=850):
    rr, time = [], 0
    while time < seconds:
        rr.append(mean + sum(size * np.sin(2 * np.pi * hertz * time) for hertz, size in waves))
        time += rr[-1] / 1000
    return np.array(rr)


@given(st.lists(st.integers(400, 1500), min_size=3, max_size=80))
def test_time_features_follow_their_definitions(values):
    rr = np.array(values, float)
    changes, row = np.diff(rr), hrv.features([rr]).iloc[0]
    expected = [rr.mean(), rr.std(ddof=1), np.sqrt(np.mean(changes**2)), changes.std(ddof=1)]
    expected += [100 * np.sum(abs(changes) > 50) / len(rr)]
    expected += [(own / np.sqrt(2)).std(ddof=1) for own in (changes, rr[1:] + rr[:-1])]
    np.testing.assert_allclose(row[:7], expected, atol=1e-9)


@pytest.mark.parametrize("seconds", [40, 120, 300, 1800])
@pytest.mark.parametrize("fast", [0.22, 0.33])
def test_band_powers_recover_sinusoids(seconds, fast):
    row = hrv.features([beats(seconds, [(0.1, 30), (fast, 20)])]).iloc[0]
    assert (row["lf"], row["hf"]) == pytest.approx((450, 200), rel=0.05)
    assert row["svi"] == row["lf"] / row["hf"]


def test_units_agree_or_are_named():
    rr = beats(60, [(0.2, 40)]).round()
    peaks = np.r_[5000, 5000 + rr.cumsum()]
    for values, unit in [(rr / 1000, "s"), (peaks, "peaks_ms"), (peaks / 1000, "peaks_s")]:
        assert hrv.features([values], unit).equals(hrv.features([rr]))
    for values, unit, message in [
        (rr / 1000, "ms", "unit='s'"),
        (rr, "s", "unit='ms'"),
        (peaks, "ms", "peak times"),
        (peaks / 1000, "s", "peak times"),
        (60_000 / rr, "ms", "neither"),
    ]:
        with pytest.raises(ValueError, match=message):
            hrv.features([values], unit)


def test_short_windows_give_nan():
    table = hrv.features([[], [800], [800, 810], np.full(15, 800), np.full(60, 800)])
    assert table.notna().sum(axis=1).tolist() == [0, 1, 4, 8, 9]


def test_cleaning_and_windows():
    rr = beats(120, [(0.1, 90)]).round()
    spoiled = np.insert(rr, [20, 50, 50], [1700, 500, 1200])
    np.testing.assert_array_equal(hrv.clean(spoiled), np.insert(rr, [20, 50, 50], np.nan))
    windows = hrv.windows(rr[:-3], 40)
    assert len(windows) == 3
    np.testing.assert_array_equal(np.concatenate(windows), rr[:-3])
    assert len(hrv.windows(rr, 40, step=10)) == 10


def test_features_match_neurokit2(public_data):
    import neurokit2

    recordings = zoo.datasets.gudb(public_data / "gudb", seconds=120).recordings.to_list()[::5]
    names = ["MeanNN", "SDNN", "RMSSD", "SDSD", "pNN50", "SD1", "SD2"]
    for rr, (_, ours) in zip(recordings, hrv.features(recordings).iterrows(), strict=True):
        peaks = np.r_[0, rr.cumsum()].astype(int)
        theirs = neurokit2.hrv_time(peaks).join(neurokit2.hrv_nonlinear(peaks)).iloc[0]
        np.testing.assert_allclose(ours[:7], theirs[[f"HRV_{name}" for name in names]], rtol=1e-9)


@given(st.integers(0, 999), st.booleans())
def test_differences_are_taken_only_between_true_neighbours(seed, timed):
    rng = np.random.default_rng(seed)
    rr, kept = rng.normal(850, 60, 80).round(), rng.random(80) < 0.75
    changes = np.diff(rr)[kept[1:] & kept[:-1]]
    if timed:
        row = hrv.features([rr[kept]], times=[rr.cumsum()[kept] / 1000]).iloc[0]
    else:
        row = hrv.features([np.where(kept, rr, np.nan)]).iloc[0]
    assert row["rmssd"] == pytest.approx(np.sqrt(np.mean(changes**2)))
    assert row["sd1"] == pytest.approx(changes.std(ddof=1) / np.sqrt(2))
    assert row["mean_nn"] == pytest.approx(rr[kept].mean())


def test_a_gap_or_a_cleaned_beat_joins_no_strangers():
    gap, missed = (np.r_[[800] * 30, between, [950] * 30] for between in (np.nan, 1750))
    row = hrv.features([gap]).iloc[0]
    assert row["rmssd"] == hrv.features([missed], clean=True)["rmssd"][0] == 0
    assert row[["lf", "hf"]].isna().all()


def test_timed_beats_keep_their_spectrum_and_are_cut_by_the_clock():
    rr = beats(300, [(0.1, 30)])
    times, kept = rr.cumsum() / 1000, np.arange(len(rr)) % 17 > 0
    assert hrv.features([rr[kept]], times=[times[kept]])["lf"][0] == pytest.approx(450, rel=0.1)
    kept = (times < 100) | (times > 195)
    windows = hrv.windows(rr[kept], 40, times=times[kept])
    assert len(windows) == 4
    assert all(30_000 <= np.nansum(window) <= 41_000 for window in windows)


def test_one_column_is_one_recording():
    assert len(hrv.features(pd.DataFrame({"rr": beats(40, [])}))) == 1


def test_a_dropout_among_good_recordings_is_no_wrong_unit():
    table = hrv.features([beats(40, []), beats(40, []), [57_000]], clean=True)
    assert table["mean_nn"].isna().tolist() == [False, False, True]


def test_an_empty_recording_has_no_score_and_ties(breathing):
    ranker = zoo.Ranker("esn", units=20).fit(breathing)
    assert np.isnan(ranker.score_samples([[], [np.nan] * 5, beats(40, [])])).sum() == 2
    assert ranker.score(zoo.Pairs([[]], [beats(40, [])])) == 0.5
