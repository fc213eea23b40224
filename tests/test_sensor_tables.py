"""Sensor tables in their devices' layouts, written here with made-up values."""

import numpy as np
import pandas as pd
import pytest

import zoo

START = pd.Timestamp("2024-03-14 23:30")
VALUES = 100.0 + np.arange(600) % 37


def written(folder, lines, name="export.csv"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("\r\n".join(lines), encoding="utf-8-sig")
    return folder / name


def rows(pattern, step):
    times = pd.date_range(START, periods=len(VALUES), freq=step)
    return [
        pattern.format(t=t, v=int(v), n=n, ms=t.value / 1e6, ns=t.value)
        for n, (t, v) in enumerate(zip(times, VALUES, strict=True))
    ]


ACTIGRAPH = ["--- Data File Created By ActiGraph ---", "Serial Number: X1", "Start Time 23:30:00"]
ACTIGRAPH += [
    "Start Date 3/14/2024",
    "Epoch Period (hh:mm:ss) 00:01:00",
    *["Mode = 12"] * 4,
    "-" * 20,
]
DEXCOM = ["Index,Timestamp (YYYY-MM-DDThh:mm:ss),Event Type,Patient Info,Glucose Value (mg/dL)"]
DEXCOM += ["1,,FirstName,Made Up,", "2,,Device,,", "3,,Alert,,250", "4,,Alert,,70"]
GLUCOSE = {
    "time": "Timestamp (YYYY-MM-DDThh:mm:ss)",
    "modalities": {"m": ["Glucose Value (mg/dL)"]},
}
LAYOUTS = {
    "ActiGraph": (
        [*ACTIGRAPH, "TimeStamp,x,axis2", *rows("{t:%Y-%m-%dT%H:%M:%S}Z,{v},0", "min")],
        {"time": "timestamp", "window": "1h"},
    ),
    "ActiGraph without names or times": (
        [*ACTIGRAPH, *rows("{v},0,0", "min")],
        {"header": ["x", "y", "z"], "step": "60s", "start": "2024-03-14 23:30", "window": "1h"},
    ),
    "Axivity": (
        [row[:23] + row[26:] for row in rows("{t:%Y-%m-%d %H:%M:%S.%f},{v},0.5,0.25", "10ms")],
        {"header": ["time", "x", "y", "z"], "time": "time", "window": "2s"},
    ),
    "Actiware": (
        [
            *['"Setting:","1"'] * 140,
            *['"Line","Date","Time","Marker",', '"1","14/03/2024","23:30:00","1",', ""],
            *['"Line","Date","Time","x","Marker",', ""],
            *rows('"{n}","{t:%d/%m/%Y}","{t:%I:%M:%S %p}","{v}","NaN",', "30s"),
        ],
        {"time": ["Date", "Time"], "window": "1h"},
    ),
    "Polar": (
        [
            "Phone timestamp;sensor timestamp [ns];x",
            *rows("{t:%Y-%m-%dT%H:%M:%S.%f};{ns};{v}", "20ms"),
        ],
        {"time": "phone timestamp", "window": "2s"},
    ),
    "Shimmer": (
        ['"sep=;"', "Timestamp_Unix;x;", "ms;m/(s^2);", *rows("{ms:.15E};{v};", "19531250ns")],
        {"time": "Timestamp_Unix", "window": "390625us"},
    ),
    "Sensor Logger": (["time,x", *rows("{ns},{v}", "10ms")], {"time": "time", "window": "2s"}),
    "LibreView": (
        [
            *["Glucose Data,Generated on,20-03-2024 09:00 UTC", "Device Timestamp,x,Scan,Notes"],
            *["14-03-2024 23:11,,,breakfast", *rows("{t:%d-%m-%Y %H:%M},{v},,", "5min")],
            "15-03-2024 01:01,,104,",
        ],
        {"time": "Device Timestamp", "window": "2h"},
    ),
    "Dexcom": (
        DEXCOM
        + [row.replace(",100", ",Low") for row in rows("{n}0,{t:%Y-%m-%dT%X},EGV,,{v}", "5min")],
        {**GLUCOSE, "replace": {"low": 100}, "window": "2h"},
    ),
    "a zone's name": (
        ["time,x", *rows("{t:%Y-%m-%d %H:%M:%S.%f}+0000 [Europe/London],{v}", "30s")],
        {"time": "time", "window": "1h"},
    ),
}


@pytest.mark.parametrize("device", LAYOUTS)
def test_each_layout_is_read_as_it_is_saved(device, tmp_path):
    lines, options = LAYOUTS[device]
    path, options = written(tmp_path, lines), {"modalities": {"m": ["x"]}, **options}
    windows = zoo.read_table(path, **options)
    whole = zoo.read_table(path, **{**options, "window": None})
    for data in (windows, whole):
        np.testing.assert_array_equal(data.values[:, 0], VALUES)
        np.testing.assert_array_equal(zoo.read_table(path, **data.columns).values, data.values)


@pytest.mark.parametrize(
    ("device", "without", "message"),
    [
        ("Axivity", "header", "`header`"),
        ("ActiGraph without names or times", "header", "`header`"),
        ("ActiGraph without names or times", "step", "give the `step`"),
        ("Dexcom", "replace", "'Low' is not a number.*`replace`"),
    ],
)
def test_a_layout_that_needs_more_says_what_to_pass(device, without, message, tmp_path):
    lines, options = LAYOUTS[device]
    with pytest.raises(ValueError, match=message):
        zoo.read_table(
            written(tmp_path, lines), **{"modalities": {"m": ["x"]}, **options, without: None}
        )


def study(folder, pattern, sensors):
    for person in "ABC":
        for name, (column, step) in sensors.items():
            lines = [f"time,{column}", *rows("{t},{v}", step)]
            written(folder, lines, pattern.format(person=person, sensor=name))
    columns = {column for column, _ in sensors.values()}
    return {"time": "time", "modalities": {column: [column] for column in columns}, "window": "60s"}


VISITS = {"mon": ("x", "1s"), "tue": ("x", "1s")}
SENSORS = {"acc": ("acc", "250ms"), "eda": ("eda", "1s")}


@pytest.mark.parametrize(
    "pattern", ["{person}/{sensor}.csv", "{sensor}/{person}.csv", "{person}/{sensor}_{person}1.csv"]
)
def test_a_file_for_each_sensor_makes_one_subject(pattern, tmp_path):
    options = study(tmp_path, pattern, SENSORS)
    (tmp_path / pattern.format(person="A", sensor="acc")).with_name("Annotation.csv").touch()
    assert zoo.read_table(tmp_path, **options).groups.tolist() == list("AABBCC")
    if pattern.startswith("{person}"):
        one = zoo.read_table(tmp_path, **{**options, "modalities": {"acc": ["acc"]}})
        assert one.groups.tolist() == list("AABBCC")


@pytest.mark.parametrize(
    ("pattern", "sensors", "given"),
    [
        ("{person}_{sensor}.csv", SENSORS, "{subject}_*.csv"),
        ("{person}-{sensor}.csv", VISITS, "{subject}-*.csv"),
        ("{person}_{sensor}/data.csv", VISITS, "{subject}_*/*.csv"),
        ("{person}/{sensor}{person}.csv", VISITS, "{subject}/*.csv"),
        ("{person}/{sensor}.csv", VISITS, "{subject}/*.csv"),
        ("{sensor}/{person}.csv", VISITS, "*/{subject}.csv"),
        (
            "{person}/{sensor}/data.csv",
            VISITS,
            "{subject}/*/*.csv",
        ),
    ],
)
def test_files_that_could_split_a_person_ask_for_a_pattern(pattern, sensors, given, tmp_path):
    options = study(tmp_path, pattern, sensors)
    with pytest.raises(ValueError, match=r"one person's.*\{subject\}"):
        zoo.read_table(tmp_path, **options)
    data = zoo.read_table(tmp_path / given, **options)
    each = 2 if sensors is SENSORS else 20
    assert pd.Series(data.groups).value_counts().to_dict() == dict.fromkeys("ABC", each)
    ages = pd.DataFrame({"Subject": list("CAB"), "age": [3, 1, 2]})
    data = zoo.read_table(tmp_path / given, **options, meta=ages, static=["age"])
    assert ["ABC"[int(age) - 1] for age in data.static[:, 0]] == data.groups.tolist()


@pytest.mark.parametrize("pattern", ["site{site}/p{number}.csv", "sub_{number}.csv"])
def test_a_file_for_each_person_needs_no_pattern(pattern, tmp_path):
    for number in range(12):
        written(tmp_path, ["time,x", "0,1", "1,2"], pattern.format(site=number % 2, number=number))
    assert len(set(zoo.read_table(tmp_path, time="time", modalities={"x": ["x"]}).ids)) == 12


@pytest.mark.parametrize("shape", [(137, 3, 206), (40, 6, 100), (30, 1, 150), (50, 24, 51)])
def test_channels_first_arrays_need_their_time_axis(shape):
    x = np.random.default_rng(0).normal(size=shape).cumsum(axis=2).astype("f")
    for given in (x, list(x)):
        with pytest.raises(ValueError, match="time_axis=2"):
            zoo.Sequences({"x": given})
        turned = zoo.Sequences({"x": given}, time_axis=2)
        np.testing.assert_array_equal(turned.inputs()["x"], x.transpose(0, 2, 1))
    assert zoo.Sequences({"x": x}, time_axis=1).shape == shape


def test_a_short_sequence_of_many_channels_is_no_mistake():
    x = np.random.default_rng(0).normal(size=(50, 12, 37))
    assert zoo.Sequences({"x": x}).shape == x.shape
