"""Every value in these exports is made up."""

import json
import shutil
import zipfile

import numpy as np
import pytest

from zoo import datasets

SLEEP_ROWS = """
2024-03-02T14:00:00+01:00,2024-03-02T14:40:00+01:00,2400,0,0,0,0,60,0
2024-03-01T23:30:00+01:00,2024-03-02T07:00:00+01:00,14400,7200,0,600,2,300,120
2024-03-02T01:00:00+01:00,2024-03-02T05:00:00+01:00,9000,3000,0,0,0,0,0
2024-03-03T00:30:00+01:00,2024-03-03T03:00:00+01:00,6000,3000,0,0,0,600,0
2024-03-03T03:30:00+01:00,2024-03-03T08:00:00+01:00,12000,3000,1200,0,1,60,180
2024-03-03T23:00:00+01:00,2024-03-04T06:00:00+01:00,0,0,0,0,0,0,0
"""
DURATIONS = ',"Duration to sleep (s)","Duration to wake up (s)"'


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(
            text if isinstance(text, str) else json.dumps(text), encoding="utf-8"
        )
    return folder


@pytest.mark.parametrize(
    ("weight", "factor", "sleep"),
    [
        (
            "Weight (lb)",
            1 / 0.45359237,
            'from,to,"light (s)","deep (s)","rem (s)","awake (s)","wake up"',
        ),
        ("Gewicht (kg)", 1, 'von,bis,"leicht (s)","tief (s)","rem (s)","wach (s)",Aufwachen'),
        ("Poids (kg)", 1, 'Début,Fin,"léger (s)","profond (s)","rem (s)","éveillé (s)",réveils'),
    ],
)
def test_withings(tmp_path, weight, factor, sleep):
    files = {
        "weight.csv": (
            f'Date,"{weight}",Comments\n"2024-03-02 20:00:00",{81 * factor},\n'
            f'"2024-03-02 07:10:00",{80 * factor},\n'
        ),
        "sleep.csv": sleep + DURATIONS + SLEEP_ROWS,
        "aggregates_steps.csv": "date,value\n2024-03-05,4000\n2024-03-03,0\n2024-03-02,9000\n",
    }
    folder = write(tmp_path / "export", files)
    daily = datasets.withings(shutil.make_archive(tmp_path / "packed", "zip", folder))
    assert daily.equals(datasets.withings(folder))
    assert daily["date"].dt.day.tolist() == [2, 3, 4, 5]
    expected = {
        "weight_kg": [80.5, np.nan, np.nan, np.nan],
        "steps": [9000, np.nan, np.nan, 4000],
        "light_sleep_min": [240, 300, np.nan, np.nan],
        "rem_sleep_min": [np.nan, 20, np.nan, np.nan],
        "time_to_sleep_min": [5, 10, np.nan, np.nan],
        "bed_in_h": [-0.5, 0.5, np.nan, np.nan],
        "bed_out_h": [7, 8, np.nan, np.nan],
    }
    np.testing.assert_allclose(daily[list(expected)].T, list(expected.values()))


def test_an_unstated_unit_is_asked_for(tmp_path):
    write(tmp_path, {"weight.csv": "Date,Weight\n2024-03-02 07:00:00,80\n"})
    with pytest.raises(ValueError, match="weight_unit"):
        datasets.withings(tmp_path)
    assert datasets.withings(tmp_path, weight_unit="kg")["weight_kg"].tolist() == [80]
    with pytest.raises(ValueError, match="no weight, steps or sleep"):
        datasets.fitbit(tmp_path)


def test_fitbit_personal_export(tmp_path):
    night = {
        "startTime": "2024-03-01T23:00:00.000",
        "endTime": "2024-03-02T06:30:00.000",
        "minutesAsleep": 400,
    }
    night["levels"] = {
        "summary": {"deep": {"minutes": 70}, "light": {"minutes": 250}, "wake": {"count": 3}}
    }
    steps = [{"dateTime": f"03/02/24 {clock}:00", "value": "68"} for clock in ("10:00", "23:30")]
    files = {
        "weight-2024-03-01.json": [{"weight": 176.0, "date": "03/02/24", "time": "23:59:59"}],
        "steps-2024-03-01.json": steps,
        "sleep-2024-03-01.json": [night],
        "sleep-2024-03-02.json": [night],
    }
    write(tmp_path / "Takeout" / "Fitbit" / "Global Export Data", files)
    with pytest.raises(ValueError, match="weight_unit"):
        datasets.fitbit(tmp_path)
    day = datasets.fitbit(tmp_path, weight_unit="lb").iloc[0]
    assert day[
        ["weight_kg", "steps", "deep_sleep_min", "wakeups", "bed_in_h"]
    ].tolist() == pytest.approx([79.832, 136, 70, 3, -1], abs=1e-3)
    assert datasets.fitbit(tmp_path, weight_unit="lb", timezone="Europe/Paris")[
        "steps"
    ].tolist() == [68, 68]


def test_fitabase(public_data):
    daily = datasets.fitbit(public_data / "fitbit_mturk")
    assert daily["user"].nunique() == 33
    assert daily[["steps", "asleep_min", "weight_kg"]].count().tolist() == [940 - 77, 413 - 3, 67]


def test_apple_health(tmp_path):
    def record(kind, source, start, end, value, unit="count"):
        times = f'startDate="2024-03-{start}:00 +0100" endDate="2024-03-{end}:00 +0100"'
        return (
            f'<Record type="HK{kind}" sourceName="{source}" unit="{unit}" {times} value="{value}"/>'
        )

    def sleep(source, start, end, state):
        return record(
            "CategoryTypeIdentifierSleepAnalysis",
            source,
            start,
            end,
            f"HKCategoryValueSleepAnalysis{state}",
        )

    steps = "QuantityTypeIdentifierStepCount"
    records = [
        *[record(steps, "Watch", "02 08:00", "02 08:10", 1000)] * 2,
        record(steps, "Pho\x0bne", "02 08:05", "02 08:15", 800),
        record(steps, "Phone", "02 18:00", "02 18:10", 300),
        record("QuantityTypeIdentifierBodyMass", "Scale", "02 07:00", "02 07:00", 176, "lb"),
        sleep("Phone", "01 22:30", "02 07:00", "InBed"),
        sleep("App", "01 22:40", "02 06:50", "Asleep"),
        sleep("Watch", "01 23:00", "02 03:00", "AsleepCore"),
        sleep("Watch", "02 03:00", "02 03:10", "Awake"),
        sleep("Watch", "02 03:10", "02 06:40", "AsleepDeep"),
    ]
    text = '<?xml version="1.0"?><!DOCTYPE HealthData [<!ATTLIST broken]><HealthData>' + "\n".join(
        records
    )
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("apple_health_export/export.xml", text + "</HealthData>")
    (day,) = datasets.apple_health(tmp_path / "export.zip").drop(columns="date").to_numpy()
    np.testing.assert_allclose(
        day, [79.832, 1700, 240, 210, 30, 10, 1, 20, -1.5, 7, 0, 450], atol=1e-3
    )
    with pytest.raises(ValueError, match="cut short"):
        datasets.apple_health(write(tmp_path / "cut", {"export.xml": text}))
