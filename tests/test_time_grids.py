import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo

LAYOUT = {"id": "id", "time": "t", "modalities": {"m": ["x"]}}


def read(times, **options):
    frame = pd.DataFrame({"id": 1, "t": times, "x": np.arange(len(times))})
    return zoo.Sequences.from_frame(frame, **LAYOUT, **options).values[:, 0]


@given(
    st.floats(0.001, 500), st.sampled_from(["jitter", "decimals", "float32"]), st.integers(0, 99)
)
def test_regular_times_lose_no_reading(rate, blur, seed):
    rng = np.random.default_rng(seed)
    kept = np.flatnonzero((rng.random(600) < 0.95) | (np.arange(600) == 0))
    exact = (kept + rng.integers(50)) / rate
    times = {
        "jitter": exact + rng.uniform(-0.05, 0.05, len(kept)) / rate,
        "decimals": exact.round(max(0, int(np.ceil(np.log10(rate))) + 1)),
        "float32": exact.astype(np.float32),
    }[blur]
    values = read(times)
    np.testing.assert_array_equal(np.flatnonzero(~np.isnan(values)), kept)
    np.testing.assert_array_equal(values[kept], np.arange(len(kept)))


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (pd.date_range("2024-03-29", periods=20, freq="6h").tz_localize("Europe/London"), {}),
        (pd.date_range("2024-10-25", periods=20, freq="6h").tz_localize("Europe/London"), {}),
        (
            pd.Timestamp("2024") + pd.to_timedelta(np.arange(30) * 12 + np.arange(30) % 2 * 2, "h"),
            {},
        ),
        ([202311, 202312, 202401, 202402], {}),
        (["2023-11-05", "2023-12-20", "2024-01-02", "2024-02-29"], {"step": "1M"}),
        (["2021-12-31", "2022-01-01", "2023-06-01"], {"step": "1Y"}),
        ([10, 86_400 + 86_399, 2 * 86_400], {"step": 86_400}),
    ],
)
def test_each_reading_gets_its_own_step(times, options):
    np.testing.assert_array_equal(read(times, **options), np.arange(len(times)))


def test_clock_times_across_midnight_name_the_doubt():
    with pytest.raises(ValueError, match="midnight"):
        read(["22:00", "23:00", "00:00", "01:00"])


def test_rows_of_one_time_merge_unless_a_cell_repeats():
    frame = pd.DataFrame({"id": 1, "t": [0, 0, 1], "x": [1, None, 3], "y": [None, 2, 4]})
    layout = {**LAYOUT, "modalities": {"m": ["x", "y"]}}
    assert zoo.Sequences.from_frame(frame, **layout).values.tolist() == [[1, 2], [3, 4]]
    with pytest.raises(ValueError, match="Duplicate"):
        zoo.Sequences.from_frame(frame.fillna(7), **layout)


def test_a_gzipped_table_is_read(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"id;t;x\n1;0;1,5\n1;1;2,5\n"))
    assert zoo.read_table(tmp_path / "t.csv.gz", **LAYOUT).values.tolist() == [[1.5], [2.5]]


def test_random_times_never_pass_for_a_clock():
    rng = np.random.default_rng(0)
    for count in rng.integers(40, 800, 150):
        times = np.sort(rng.uniform(0, 48, count))
        expected = pd.Series(np.arange(count)).groupby(times // 1).mean()
        values = read(times, step=1)
        np.testing.assert_allclose(values[~np.isnan(values)], expected, rtol=1e-6)
        with pytest.raises(ValueError, match="irregular"):
            read(times)


def test_a_schedule_of_visits_keeps_its_weeks():
    weeks = [0, 1, 4, 8, 12, 16, 20, 24, 28, 32]
    frame = pd.DataFrame({"id": np.repeat(range(5), 10), "t": weeks * 5, "x": 1.0})
    assert (
        np.flatnonzero(zoo.Sequences.from_frame(frame, **LAYOUT)[0].values == 1).tolist() == weeks
    )
