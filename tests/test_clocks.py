"""The time engine against slow and obvious references, on untidy clocks. All data is made up."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from tests.helpers import quick
from tests.untidy import STAMPINGS, START, as_table, at, layout_of, untidy
from zoo.data.cutting.feeding import Cutter


def by_number(numbers, size, stride, count):
    """The reference for a regular signal whose true step numbers are known."""
    windows = np.full((count, size), np.nan)
    for number in numbers:
        for index in range(count):
            if 0 <= number - index * stride < size:
                windows[index, number - index * stride] = number
    return windows


def by_time(series, ends, length, steps):
    """The reference for a binned signal: the mean of the readings in each step."""
    windows = np.full((len(ends), steps), np.nan)
    for index, end in enumerate(ends):
        cells = [[] for _ in range(steps)]
        for time, value in series.items():
            if end - length <= time < end:
                cells[(time - (end - length)) * steps // length].append(value)
        windows[index] = [np.mean(cell) if cell else np.nan for cell in cells]
    return windows


def assert_same_windows(found, expected):
    assert list(found.ends) == list(expected.ends)
    np.testing.assert_allclose(found.coverage, expected.coverage)
    for name, values in expected.inputs().items():
        np.testing.assert_array_equal(found.inputs()[name], values)


clocks = st.integers(0, 9999), st.sampled_from(STAMPINGS)
zones = st.sampled_from([None, "UTC", "Europe/London", "Asia/Kolkata"])


@settings(max_examples=60)
@given(*clocks, zones, st.sampled_from([3, 10]))
def test_windows_equal_a_loop_over_the_readings(seed, stamping, zone, stride):
    recording = untidy(seed, stamping, zone)
    data = zoo.windows(recording, "10s", f"{stride}s", min_coverage=0)
    assert data.rates == {"fast": 30, "slow": 1, "lab": 1}
    ends = [recording.start + pd.Timedelta(seconds=10 + stride * n) for n in range(len(data))]
    assert list(data.ends) == ends
    assert len(data) >= 100 // stride
    found = {name: values[..., 0] for name, values in data.inputs().items()}
    labs = by_time(recording.signals["lab"], ends, pd.Timedelta("10s"), 10)
    np.testing.assert_allclose(found["lab"], labs, atol=1e-6)
    slow = by_number(recording.signals["slow"].astype(int), 10, stride, len(data))
    np.testing.assert_array_equal(found["slow"], slow)
    fast = by_number(recording.signals["fast"].astype(int), 300, 30 * stride, len(data))
    if stamping == "packets":  # their jitter is a whole step, so a gap's length is known to a step
        assert np.nanmax(abs(found["fast"][:, :300] - fast)) <= 3
    else:
        np.testing.assert_array_equal(found["fast"], fast)
        shares = [np.isfinite(windows).mean(axis=1) for windows in (fast, slow)]
        np.testing.assert_allclose(data.coverage, np.minimum(*shares))


@settings(max_examples=40)
@given(*clocks, zones)
def test_a_table_gives_the_windows_of_a_recording(tmp_path_factory, seed, stamping, zone):
    recording, path = untidy(seed, stamping, zone), tmp_path_factory.mktemp("table") / "a.csv"
    expected, layout = zoo.windows(recording, "10s", "4s"), layout_of(recording)
    cutting = {"window": "10s", "stride": "4s"}
    assert_same_windows(
        zoo.Sequences.from_frame(as_table(recording), **layout, **cutting), expected
    )
    as_table(recording).to_csv(path, index=False)
    assert_same_windows(zoo.read_table(path, **layout, **cutting), expected)


@settings(max_examples=40)
@given(
    *clocks, st.lists(st.floats(0, 125), max_size=12), st.sampled_from([None, "0s"]), st.booleans()
)
def test_pieces_give_the_windows_of_the_whole(seed, stamping, cuts, horizon, partial):
    recording = untidy(seed, stamping, "Europe/London")
    whole = zoo.windows(recording, "10s", "4s", horizon=horizon, partial=partial, min_coverage=0)
    cutter, found = Cutter(whole.window), []
    for low, high in pairwise([-1, *sorted(cuts), 200]):
        start, until = at([low, high], recording.start)
        piece = {n: s[(s.index >= start) & (s.index < until)] for n, s in recording.signals.items()}
        parts = cutter.feed(zoo.Recording(piece, "a"), None if high == 200 else until)
        found += list(zoo.Sequences.assemble(parts)) if parts else []
        assert len(cutter.held.signals["fast"]) < 30 * (16 + 3)
    found = [w for w in found if any(track.counts[0] for track in w.tracks.values())]
    assert len(found) == len(whole)
    for index, window in enumerate(found):
        assert_same_windows(window, whole[index])


@given(*clocks, st.floats(15, 110))
def test_no_window_depends_on_a_later_reading(seed, stamping, second):
    model = quick("linear", zoo.Regressor, intervals=False)
    training = zoo.windows([untidy(0, "exact")], "10s", "2s")
    model.fit(training, np.arange(len(training)) % 7.0)
    recording = untidy(seed, stamping)
    moment = at([second], recording.start)[0]
    future = {n: s[s.index >= moment] for n, s in untidy(seed + 1, "exact").signals.items()}
    changed = {
        n: pd.concat([s[s.index < moment], future[n] - 9]) for n, s in recording.signals.items()
    }
    before, after = (model.windows(r) for r in (recording, zoo.Recording(changed, "a")))
    count = (before.ends <= moment).sum()
    assert_same_windows(after[:count], before[:count])


def real_clocks():
    rng, i = np.random.default_rng(0), np.arange(12_000)
    for rate in (25.6, 104, 256, 512, 600, 700, 1024, 2048):
        yield f"{rate} Hz in ms", rate, np.floor(i / rate * 1000 + 1e-6) / 1000
    yield "64 Hz in hundredths", 64, np.round(i / 64, 2)
    for rate in (2, 25.6, 100):
        yield f"{rate} Hz in seconds", rate, np.floor(i / rate + 1e-9)
    yield "30 s epochs in minutes", 1 / 30, i // 2 * 60
    yield "90 s in minutes", 1 / 90, i[:6000] * 90 // 60 * 60
    yield "a 15.6 ms tick", 50, np.floor(i / 50 * 64) / 64
    yield "1 Hz with jitter in seconds", 1, np.floor(i + rng.normal(0, 0.05, len(i)))
    yield "long bursts", 25, i // 73 * 73 / 25 + i % 73 * 1e-4
    yield "begun within a second", 32, np.floor(i / 32 + 0.6)
    for jitter in (0.32, 0.9):
        yield (
            f"jitter {jitter}",
            50,
            np.maximum.accumulate(i + rng.uniform(-jitter, jitter, len(i))) / 50,
        )
    for size, jitter in ((2, 0), (20, 0.3), (75, 0.1)):
        arrivals = np.arange(len(i) // size) + rng.uniform(-jitter, jitter, len(i) // size)
        yield f"packets of {size}", 50, np.repeat(arrivals * size / 50, size).round(3)
    delays = rng.exponential(0.006, len(i)) + 0.05 * (rng.random(len(i)) < 0.02)
    yield "a busy phone", 100, np.maximum.accumulate(i / 100 + delays).round(3)
    yield "bursts", 50, i // 10 * 0.2 + i % 10 * 1e-4
    yield "a packet every 0.3 s", 52, np.ceil(i / 52 / 0.3) * 0.3
    for name, period in (("slow", 10.25), ("fast", 9.75)):
        periods = np.tile(np.repeat([10, period, 10, period, 10], 40), 60)
        yield f"{name} blocks", 100, (np.floor(np.cumsum(periods) - 10) - (i % 4 == 1)) / 1000
    yield "a loop that sleeps", 1, np.cumsum(1 + rng.exponential(0.0003, len(i)))


@pytest.mark.parametrize(
    ("rate", "seconds"), [pytest.param(*case[1:], id=case[0]) for case in real_clocks()]
)
def test_no_reading_is_lost_invented_or_merged(rate, seconds):
    signal = pd.Series(np.arange(len(seconds)) * 1.0, at(seconds))
    data = zoo.windows(zoo.Recording({"x": signal}), f"{max(2, round(200 / rate))}s")
    assert data.rates["x"] == pytest.approx(rate, rel=1e-3)
    steps = data.tracks["x"].flat()[:, 0]
    values = steps[~np.isnan(steps)]
    np.testing.assert_array_equal(values, signal[: len(values)])
    assert len(values) > max(len(signal) - data.lengths.max() - 75, 0.98 * len(steps))
    table = as_table(zoo.Recording({"x": signal}, "a"))
    whole = zoo.Sequences.from_frame(table, id="id", time="time", modalities={"x": ["x"]})
    np.testing.assert_array_equal(whole.values[:, 0], signal)


VALUE_TYPES = ["float32", "Float32", "Float64", "Int16", "UInt8", "object", "Sparse[float]"]
VALUE_TYPES += ["float[pyarrow]", "int32[pyarrow]", "category"]
TIME_TYPES = ["datetime64[s]", "timestamp[us][pyarrow]", "python", "period", "category"]
TIME_TYPES += ["timedelta64[ms]", "duration[ns][pyarrow]", "uint8", "float32", "Int64", "Float64"]
TIME_TYPES += ["int64[pyarrow]", "double[pyarrow]", "object"]


def as_type(index, kind):
    if kind in ("python", "period"):
        return index.to_period("s") if kind == "period" else index.astype(object)
    if kind.startswith(("datetime", "timestamp", "category")):
        return index.astype(kind)
    if kind.startswith(("timedelta", "duration")):
        return (index - index[0]).astype(kind)
    return pd.RangeIndex(len(index)).astype(kind)


@pytest.mark.filterwarnings("error")
@settings(max_examples=80)
@given(st.sampled_from(VALUE_TYPES), st.sampled_from(TIME_TYPES))
def test_every_pandas_type_gives_what_numpys_gives(values, times):
    index = pd.date_range(START, periods=120, freq="s")
    plain = pd.DataFrame(
        {"hr": 60.0 + np.arange(120) % 31, "spo2": 90.0 + np.arange(120) % 7}, index
    )
    plain.iloc[5, 0] = np.nan
    frame = plain.astype(values).set_axis(as_type(index, times))
    length = 30 if pd.api.types.is_number(frame.index[0]) else "30s"
    table = frame.rename_axis("time").reset_index().assign(id=1)
    layout = {"id": "id", "time": "time", "modalities": {"m": ["hr", "spo2"]}}
    coded = values == "category"  # in a table, that says the numbers are codes
    found = [zoo.windows(zoo.Recording({"m": frame}), length)]
    found += [] if coded else [zoo.Sequences.from_frame(table, window=length, **layout)]
    found += (
        [] if coded else [zoo.Sequences.from_frame(table, **layout), zoo.Sequences({"m": [frame]})]
    )
    for data in found:
        assert data.channels == {"m": ["hr", "spo2"]}
        np.testing.assert_array_equal(data.values, plain)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["Int64", "int64[pyarrow]", "boolean", "string", "category"])
def test_labels_and_their_times_of_any_type(kind):
    index = pd.date_range(START, periods=60, freq="s", tz="Europe/Paris")
    states = pd.Series(np.arange(60) // 30, index).astype(kind)
    states.iloc[3] = None
    arrow = index.astype("timestamp[us, tz=Europe/Paris][pyarrow]")
    recording = zoo.Recording({"x": pd.Series(np.arange(60.0), arrow), "state": states}, 7)
    expected = [states.iloc[0]] * 3 + [states.iloc[-1]] * 3
    assert zoo.windows(recording, "10s", labels="state").labels.tolist() == expected
    edges = pd.date_range(index[0], periods=3, freq="30s")
    blocks = pd.DataFrame({"subject": 7, "start": edges[:2], "end": edges[1:]})
    blocks = blocks.convert_dtypes(dtype_backend="pyarrow").assign(label=states.iloc[[0, -1]].array)
    assert zoo.windows(recording, "10s", labels=blocks, signals=["x"]).labels.tolist() == expected


def wave(rate, seconds, start=0):
    times = start + np.arange(rate * seconds) / rate
    return pd.Series(np.sin(2 * np.pi * times), at(times))


def fitted_on(signal, **cutting):
    data = zoo.windows(zoo.Recording({"x": signal}), "10s", **cutting)
    return quick("linear", zoo.Regressor, intervals=False).fit(data, np.arange(len(data)) % 3.0)


@pytest.mark.parametrize("later", [25, 50, 64, 128])
def test_a_rate_that_changes_keeps_its_time(later):
    signal = pd.concat([wave(32, 300), wave(later, 300, 300)])
    with pytest.raises(ValueError, match=r"has the rate .* `rates`"):
        zoo.windows(zoo.Recording({"x": signal}), "10s")
    given = zoo.windows(zoo.Recording({"x": signal}), "10s", rates={"x": 16})
    assert (len(given), given.coverage.min()) == (60, 1)
    steps = (
        fitted_on(wave(32, 600)).windows(zoo.Recording({"x": signal}))[31:].inputs()["x"][..., 0]
    )
    assert steps.shape[1] <= 321
    np.testing.assert_allclose(np.isfinite(steps).sum(axis=1), 10 * min(32, later), atol=1)
    assert np.nanmax(abs(steps[:, :320] - wave(32, 10).to_numpy())) < 0.3


def test_packets_saved_newest_first_are_not_reversed():
    signal = pd.Series(np.arange(3200.0), at(np.arange(3200) // 32))
    assert (
        zoo.windows(zoo.Recording({"x": signal[::-1]}), "10s").values[:, 0].tolist()
        == signal.tolist()
    )


@given(
    st.integers(0, 999),
    st.sampled_from([(0.98, 0.05), (1, 0.02), (1000, 30)]),
    st.sampled_from([0, 0.05]),
)
def test_values_near_one_a_second_are_no_heartbeats(seed, usual, lost):
    rng = np.random.default_rng(seed)
    seconds = np.flatnonzero(rng.random(600) >= lost)
    signal = pd.Series(
        rng.normal(*usual, len(seconds)), at(seconds + rng.uniform(-0.03, 0.03, len(seconds)))
    )
    values = zoo.windows(zoo.Recording({"x": signal}), "60s").values
    np.testing.assert_allclose(
        values[np.isfinite(values)], signal[: np.isfinite(values).sum()], rtol=1e-6
    )


@given(st.integers(0, 999), st.sampled_from([0, 50]), st.booleans())
def test_a_steady_heart_with_jittered_stamps_is_no_regular_signal(seed, breathing, at_starts):
    rng = np.random.default_rng(seed)
    rr = 850 + breathing * np.sin(np.arange(600)) + rng.normal(0, 12, 600)
    times = (np.cumsum(rr) - at_starts * rr + rng.uniform(-30, 30, 600)) / 1000
    data = zoo.windows(zoo.Recording({"rr": pd.Series(rr, at(times))}), "60s")
    assert data.window.clocks["rr"].beat == 0.001


@given(st.integers(0, 999), st.sampled_from([5, 40, 100]))
def test_scans_between_a_monitors_readings_leave_its_step(seed, scans):
    minutes = np.unique(np.r_[15 * np.arange(400), np.random.default_rng(seed).choice(6000, scans)])
    with pytest.raises(ValueError, match="its rate of every 15 min"):
        zoo.windows(zoo.Recording({"x": pd.Series(minutes * 1.0, at(60 * minutes))}), "3h")


def test_stamps_that_step_back_by_jitter_leave_the_order_alone():
    seconds = (np.arange(5000) + np.random.default_rng(0).uniform(-0.9, 0.9, 5000)) / 50
    values = zoo.windows(
        zoo.Recording({"x": pd.Series(np.arange(5000.0), at(seconds))}), "4s"
    ).values
    assert values[np.isfinite(values)].tolist() == list(range(np.isfinite(values).sum()))


def test_a_stray_reading_gets_a_step_of_its_own_or_is_named():
    seconds = np.sort(np.r_[np.arange(100), 42])
    data = zoo.windows(zoo.Recording({"x": pd.Series(np.arange(101.0), at(seconds))}), "10s")
    assert data.values[:, 0].tolist() == list(range(101))
    hourly = zoo.Recording({"x": pd.Series(np.arange(101.0), at(3600 * seconds))})
    with pytest.raises(ValueError, match=r"more readings than its rate.*2024-04-01 17:58.*`rates`"):
        zoo.windows(hourly, "10h")
    assert zoo.windows(hourly, "10h", rates={"x": 1 / 3600}).values[41:44, 0].tolist() == [
        41,
        42.5,
        44,
    ]


@pytest.mark.parametrize(("start", "count"), [("00:30", 60), ("00:00", 85), ("00:40", 200)])
def test_a_repeated_hour_is_seen_at_a_recordings_edge_and_through_gaps(start, count):
    times = pd.date_range(f"2024-10-27 {start}", periods=count, freq="min", tz="UTC")
    times = times[np.random.default_rng(0).random(count) < 0.7].tz_convert("Europe/Paris")
    with pytest.raises(ValueError, match="02:00:00 occurs twice"):
        zoo.Recording({"x": pd.Series(1.0, times.tz_localize(None))})


def test_numbers_held_as_text_become_no_categories():
    with pytest.raises(ValueError, match="to_numeric"):
        zoo.windows(zoo.Recording({"glucose": pd.Series([*map(str, range(80, 140)), "High"])}), 10)


def test_a_model_spreads_packets_that_it_never_met():
    signal = wave(32, 100)
    model = fitted_on(wave(32, 600))
    packed = model.windows(zoo.Recording({"x": signal.set_axis(signal.index.floor("s"))}))
    np.testing.assert_allclose(packed.inputs()["x"].ravel(), signal, atol=1e-6)


def test_coverage_is_the_share_that_is_filled():
    signal = wave(32, 120)
    numbers = np.arange(len(signal))
    gappy = signal[(numbers < 1920) | (numbers % 320 < 16)]
    table = as_table(zoo.Recording({"x": gappy}, "a"))
    layout = {"id": "id", "time": "time", "modalities": {"x": ["x"]}, "min_coverage": 0}
    for data in (
        zoo.windows(zoo.Recording({"x": pd.concat([gappy, gappy])}), "10s", min_coverage=0),
        zoo.windows(zoo.Recording({"x": gappy}), "10s", rates={"x": 16}, min_coverage=0),
        zoo.Sequences.from_frame(table, window="10s", step="1s", **layout),
    ):
        np.testing.assert_allclose(data.coverage, [1] * 6 + [0.05] * 5)


def test_a_dead_sensor_has_no_coverage_beside_one_of_its_rate():
    eda, temp = wave(4, 60), wave(4, 60).where(np.arange(240) < 120)
    data = zoo.windows(zoo.Recording({"eda": eda, "temp": temp}), "10s")
    assert (len(data), data.details["dropped"].sum()) == (3, 3)
    kept = zoo.windows(zoo.Recording({"eda": eda, "temp": temp}), "10s", min_coverage=0)
    assert kept.coverage.tolist() == [1, 1, 1, 0, 0, 0]


def test_a_window_keeps_the_age_of_its_last_reading(tmp_path):
    labs = zoo.Recording({"lab": pd.Series([1.0, 2, 3, 4], [0, 90.5, 99.5, 300])})
    events = pd.DataFrame({"time": [101, 131], "label": [0, 1]})
    data = zoo.windows(labs, 48, labels=events, rates={"lab": 1})
    assert data.lengths.tolist() == [48, 48]
    assert np.argwhere(np.isfinite(data.inputs()["lab"]))[:, 1].tolist() == [37, 46, 7, 16]
    assert data.select(["lab"]).lengths.tolist() == [48, 48]


@pytest.mark.parametrize("freq", ["h", "5min", "s"])
def test_an_hour_that_repeats_without_a_zone_is_named(freq):
    times = pd.date_range("2024-10-26 22:00", "2024-10-27 06:00", freq=freq, tz="Europe/Paris")
    values = np.arange(len(times)) * 1.0
    with pytest.raises(ValueError, match=r"2024-10-27 02:00:00 occurs twice.*tz_localize"):
        zoo.Recording({"x": pd.Series(values, times.tz_localize(None))})
    table = pd.DataFrame({"id": 1, "time": times.tz_localize(None).astype(str), "x": values})
    layout = {"id": "id", "time": "time", "modalities": {"x": ["x"]}}
    for options in ({}, {"duplicates": "mean"}, {"window": "2h"}):
        with pytest.raises(ValueError, match=r"02:00:00 occurs twice.*`timezone`"):
            zoo.Sequences.from_frame(table, **layout, **options)
    data = zoo.Sequences.from_frame(table, **layout, timezone="Europe/Paris")
    np.testing.assert_array_equal(data.values[:, 0], values)


@pytest.mark.parametrize(("day", "hours"), [("2024-03-31", 23), ("2024-10-27", 25)])
def test_a_day_is_a_calendar_day_and_24_hours_are_not(day, hours):
    first = pd.Timestamp(day) - pd.Timedelta(days=2)
    times = pd.date_range(first, periods=96 + hours, freq="h", tz="Europe/Paris")
    recording = zoo.Recording({"x": pd.Series(np.arange(len(times)) * 1.0, times)}, "a")
    days = zoo.windows(recording, "1D")
    assert set(days.ends.hour) == {0}
    assert np.isfinite(days.inputs()["x"]).sum(axis=(1, 2)).tolist() == [24, 24, hours, 24, 24]
    assert set(np.diff(zoo.windows(recording, "24h").ends)) == {pd.Timedelta("24h")}
    table = as_table(recording).astype({"time": str})
    assert_same_windows(zoo.Sequences.from_frame(table, window="1D", **layout_of(recording)), days)
    late = recording.between(times[9])
    means = late.signals["x"].resample("D").mean()
    for cutting in ({}, {"window": "5D"}):
        data = zoo.Sequences.from_frame(as_table(late), step="1D", **layout_of(late), **cutting)
        np.testing.assert_allclose(data.values[:, 0], means)


@pytest.mark.parametrize("freq", ["2D", "7D", "MS", "ME"])
def test_whole_sequences_and_windows_agree_on_the_step(freq):
    times = pd.date_range("2023-01-01", periods=24, freq=freq)
    recording = zoo.Recording({"x": pd.Series(np.arange(24.0), times)}, "a")
    length = "6M" if "M" in freq else f"{6 * int(freq[0])}D"
    for cutting in (
        {},
        {"window": length},
        {"window": length, "step": "1M" if "M" in freq else freq},
    ):
        data = zoo.Sequences.from_frame(as_table(recording), **layout_of(recording), **cutting)
        assert data.values[:, 0].tolist() == list(range(24))


def test_daily_readings_are_averaged_by_the_month():
    days = pd.Series(np.arange(350.0), pd.date_range("2023-01-10", periods=350))
    recording = zoo.Recording({"x": days}, "a")
    data = zoo.Sequences.from_frame(
        as_table(recording), window="3M", step="1M", **layout_of(recording)
    )
    np.testing.assert_allclose(data.values[:, 0], days.resample("MS").mean())


@pytest.mark.parametrize(
    ("unit", "per_second"), [("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)]
)
def test_numeric_times_with_a_unit_and_unix_times(unit, per_second):
    signal = wave(4, 60)
    expected = zoo.windows(zoo.Recording({"x": signal}), "2s")
    since = np.arange(240) / 4 if unit == "s" else np.arange(240) * (per_second // 4)
    unix = since + 1_700_000_000 * per_second
    for times, options in ((since, {"time_unit": unit}), (unix, {})):
        recording = zoo.Recording({"x": signal.set_axis(times)}, "a", **options)
        blocks = pd.DataFrame({"start": times[[0]], "end": times[[200]], "label": 1})
        table = zoo.Sequences.from_frame(
            as_table(recording), window="2s", **layout_of(recording), **options
        )
        for data in (zoo.windows(recording, "2s"), table):
            np.testing.assert_array_equal(data.inputs()["x"], expected.inputs()["x"])
            assert (data.rates, data.ends[0]) == ({"x": 4}, times[8])
        assert len(zoo.windows(recording, "2s", labels=blocks)) == 25
        assert len(fitted_on(wave(4, 600)).predict_over(recording, "5s")) == 11
    with pytest.raises(ValueError, match="time_unit"):
        zoo.windows(zoo.Recording({"x": signal.set_axis(since)}), "2s")


def heartbeats(seconds, mean):
    rr, now = [], 0.0
    while now < seconds:
        rr.append(mean + 8 * np.sin(0.2 * np.pi * now) + 20 * np.sin(0.36 * np.pi * now))
        now += rr[-1] / 1000
    return np.array(rr)


@pytest.mark.parametrize("mean", [450, 600, 1200])
@pytest.mark.parametrize("stamping", ["packets", "whole seconds", "starts"])
def test_beats_are_their_own_clock_and_stamps_only_show_gaps(mean, stamping):
    rr = heartbeats(400, mean)
    ends = np.cumsum(rr) / 1000
    times = {
        "packets": np.ceil(ends / 0.975) * 0.975 + 0.0123,
        "whole seconds": np.floor(ends),
        "starts": ends - rr / 1000 - 1.2 * rr / 1000 * (np.arange(len(rr)) % 50 == 49),
    }[stamping]
    expected = zoo.hrv.features([rr])
    pd.testing.assert_frame_equal(zoo.hrv.features([rr], times=[times]), expected, rtol=0.02)
    assert len(zoo.hrv.windows(rr, 40, times=times)) == len(zoo.hrv.windows(rr, 40))
    kept = (ends < 100) | (ends > 110)
    (piece,) = zoo.hrv.windows(rr[kept], 400, times=times[kept])
    assert np.isnan(piece).sum() == 1
    data = zoo.windows(zoo.Recording({"rr": pd.Series(rr, at(times))}), "60s")
    found = zoo.hrv.features(data)[1:]
    np.testing.assert_allclose(found["rmssd"], expected["rmssd"][0], rtol=0.1)
    np.testing.assert_allclose(found["svi"], expected["svi"][0], rtol=0.3)


@given(st.integers(0, 999), st.sampled_from([600, 900, 1000, 1400]), st.sampled_from([1, 5]))
def test_beats_are_known_though_packets_are_lost(seed, mean, period):
    rng = np.random.default_rng(seed)
    rr = mean * (1 + 0.05 * np.sin(np.arange(600))) + rng.normal(0, 8, 600)
    packets = np.ceil(np.cumsum(rr) / 1000 / period).astype(int)
    arrivals, kept = packets * period + rng.uniform(0, 0.05, 999)[packets], rng.random(999) > 0.04
    signal = pd.Series(rr, at(arrivals))[kept[packets]]
    found = zoo.hrv.features(zoo.windows(zoo.Recording({"rr": signal}), "60s"))
    assert len(found) >= rr.sum() // 60_000 - 1
    assert found["rmssd"].median() == pytest.approx(zoo.hrv.features([rr])["rmssd"][0], rel=0.15)
