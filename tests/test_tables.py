import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from tests.helpers import COLUMNS, stays
from zoo.data.tables.cells import read_numbers
from zoo.data.tables.times import local_dates

CLEAN = stays(6)
EXPECTED = zoo.Sequences.from_frame(CLEAN, **COLUMNS)
SIMPLE = {"id": "id", "time": "t", "modalities": {"m": ["x"]}}


def csv(frame=CLEAN, **options):
    return frame.to_csv(index=False, **options)


def read(tmp_path, text, **columns):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8", newline="")
    return zoo.read_table(tmp_path / "table.csv", **columns)


def assert_clean(data):
    assert data.fingerprint() == EXPECTED.fingerprint()
    assert data.ids.tolist() == EXPECTED.ids.tolist()


def test_a_skipped_day_is_a_missing_day():
    assert np.isnan(EXPECTED.inputs()["vitals"][:, 2]).all()
    assert EXPECTED.inputs()["vitals"][0, 3, 0] == np.float32(CLEAN["hr"][2])


@pytest.mark.parametrize(
    "text",
    [
        csv(),
        csv(sep="\t", lineterminator="\r\n"),
        "\ufeff" + csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
        csv(CLEAN.rename(columns=lambda name: f" {name.upper()} ")),
        csv().replace(",", " , "),
        csv(date_format="%m/%d/%y"),
        csv(date_format="%d/%m/%Y 12:00 AM"),
        csv(date_format="%d %B %Y"),
        csv(date_format="%Y%m%d"),
        csv(date_format="%Y-%m-%dT23:30:00-05:00"),
        "Ward export, January\n\n" + csv().replace("\n", "\n,,,,,,,\n\n"),
        csv(CLEAN.sample(frac=1, random_state=0)),
        csv(CLEAN.assign(steps=CLEAN["steps"].map("{:,}".format))),
        csv(
            CLEAN.assign(steps=CLEAN["steps"].map("{:,}".format).str.replace(",", ".")), decimal=","
        ),
        csv().replace("icu", "ICU", 1).replace("east", "East"),
    ],
    ids=range(15),
)
def test_files_as_people_save_them(tmp_path, text):
    assert_clean(read(tmp_path, text, **COLUMNS))


def test_workbooks_parquet_tall_and_second_tables(tmp_path):
    CLEAN.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    CLEAN.to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert_clean(zoo.read_table(tmp_path / name, **COLUMNS))
    CLEAN[["stay", "age", "ward", "outcome"]].drop_duplicates().to_csv(
        tmp_path / "meta.csv", index=False
    )
    tall = CLEAN.melt(["stay", "day"], ["hr", "temp", "steps"])
    assert_clean(
        read(
            tmp_path,
            csv(tall),
            variable="variable",
            value="value",
            meta=tmp_path / "meta.csv",
            **COLUMNS,
        )
    )


def test_irregular_times_are_binned_and_ids_keep_their_spelling(tmp_path):
    text = "id,t,x\n007,00:05,1\n007,00:48,3\n007,02:11,7\nNA,,\n"
    data = read(tmp_path, text, step="1h", **SIMPLE)
    np.testing.assert_array_equal(data.values[:, 0], [2, np.nan, 7])
    assert (data.ids.tolist(), data.lengths.tolist()) == (["007", "NA"], [3, 0])


def test_a_clock_change_repeats_no_hour(tmp_path):
    times = pd.date_range("2024-10-27", periods=5, freq="h", tz="Europe/Paris")
    assert read(
        tmp_path, csv(pd.DataFrame({"id": 1, "t": times, "x": range(5)})), **SIMPLE
    ).lengths == [5]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,t,y\n1,0,1\n", {}, "no column 'x'"),
        ("id,t,x,X \n1,0,1,2\n", {"modalities": {"m": "x "}}, "2 columns"),
        ("id,t,x\n1,0,1\n1,0,2\n", {}, "Duplicate time step.*row 3"),
        ("id,t,x\n1,0,1\n1,1,<5\n", {}, "row 3: '<5' is not a number"),
        ("id,t,x\n1,0,inf\n", {}, "infinite"),
        ("id,t,x\n1,0,1,5\n", {}, "more cells"),
        ('id,t,x\n1,0,"1,234"\n', {}, "decimals or thousands"),
        ("id;t;x\n1;0;1.234\n", {}, "decimals or thousands"),
        ("id,t,x\n1,01/02/2024,1\n", {}, "day first or month first"),
        ("id,t,x\n1,2024-13-01,1\n", {}, "not a date"),
        ("id,t,x\n1,0.1,1\n1,0.37,1\n1,2,1\n", {}, "irregular.*step"),
        ("id,t,x\n1,0,1\n1,1e9,1\n", {"step": 1}, "Too many steps"),
        ("id,t,x\n1,2024-01-01,1\n", {"step": 1}, "'1h'"),
        ("id,t,x\n1,0,1\n,1,1\n", {}, "Row 3 has no 'id'"),
        ("id,t,x\n1,,1\n", {}, "no 't'"),
        ("id,t,x,y\n1,0,1,a\n1,1,1,b\n", {"label": "y"}, "'y' varies within id 1"),
        ("id,t,x,y\n1,0,1,\n", {"label": "y"}, "id 1 has no 'y'"),
        ("id,t,x\n1,0,1\n", {"label": "x"}, "also an input"),
        ("id,t,x\n", {}, "no rows"),
        ("", {}, "empty"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text, **{**SIMPLE, **options})


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.booleans(),
)
def test_numbers_survive_any_spelling(cents, marks, grouped):
    text = [
        format(c / 100, ",.2f" if grouped else ".2f").translate(str.maketrans(",.", marks))
        for c in cents
    ]
    np.testing.assert_allclose(
        read_numbers([pd.Series(text)], separator=";")[0], np.array(cents) / 100
    )


@given(
    st.lists(st.dates(pd.Timestamp("1990").date(), pd.Timestamp("2060").date()), min_size=1),
    st.sampled_from(
        ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%Y/%m/%d", "%b %d, %Y", "%d-%b-%y", "%m-%d-%Y"]
    ),
)
def test_dates_are_right_or_refused(dates, spelling):
    cells = pd.Series([date.strftime(spelling) for date in dates], name="day")
    if (
        spelling[1] in "dm"
        and spelling[2:5] in ("/%m", "/%d", "-%d")
        and all(d.day <= 12 for d in dates)
        and any(d.day != d.month for d in dates)
    ):
        with pytest.raises(ValueError, match="day first"):
            local_dates(cells)
    else:
        assert list(local_dates(cells).date) == dates


def test_an_accent_spelled_in_two_ways_is_one_id(tmp_path):
    data = read(tmp_path, "id,t,x\nZo\u00eb,0,1\nZoe\u0308,1,2\n", **SIMPLE)
    assert data.lengths.tolist() == [2]
