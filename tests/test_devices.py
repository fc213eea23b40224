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
        "minutesToFallAsleep": 0,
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
    with pytest.raises(ValueError, match="timezone"):
        datasets.fitbit(tmp_path)
    day = datasets.fitbit(tmp_path, timezone="UTC").iloc[0]
    names = ["weight_kg", "steps", "deep_sleep_min", "bed_in_h"]
    assert day[names].tolist() == pytest.approx([79.832, 136, 70, -1], abs=1e-3)
    assert day[["wakeups", "time_to_sleep_min"]].isna().all()
    write(tmp_path / "Takeout" / "Fitbit", {"Profile.csv": "id,timezone\nx,Europe/Paris\n"})
    assert datasets.fitbit(tmp_path)["steps"].tolist() == [68, 68]


def test_a_takeout_in_two_zips(tmp_path):
    for number, day in (("001", "02"), ("002", "03")):
        steps = [{"dateTime": f"03/{day}/24 10:00:00", "value": "5"}]
        with zipfile.ZipFile(tmp_path / f"takeout-20240401T000000Z-{number}.zip", "w") as archive:
            archive.writestr(f"Takeout/Fitbit/steps-2024-03-{day}.json", json.dumps(steps))
    for path in (tmp_path, tmp_path / "takeout-20240401T000000Z-001.zip"):
        assert datasets.fitbit(path, timezone="UTC")["steps"].tolist() == [5, 5]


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


def health_export(folder, *records, name="export.xml"):
    exported = '<ExportDate value="2024-07-01 12:00:00 +0200"/>'
    return write(folder, {name: f"<HealthData>{exported}{''.join(records)}</HealthData>"})


def january_night(inside=""):
    """23:00 to 07:00 in Paris, as an export in July writes it."""
    return (
        '<Record type="HKCategoryTypeIdentifierSleepAnalysis" sourceName="Watch" '
        'startDate="2024-01-10 00:00:00 +0200" endDate="2024-01-10 08:00:00 +0200" '
        f'value="HKCategoryValueSleepAnalysisAsleepCore">{inside}</Record>'
    )


def test_apples_times_are_put_in_their_own_zone(tmp_path):
    zone = '<MetadataEntry key="HKTimeZone" value="Europe/Paris"/>'
    named = health_export(tmp_path / "a", january_night(zone), name="exportación.xml")
    bare = health_export(tmp_path / "b", january_night())
    with pytest.raises(ValueError, match="timezone"):
        datasets.apple_health(bare)
    for daily in (datasets.apple_health(named), datasets.apple_health(bare, timezone="CET")):
        assert daily[["bed_in_h", "bed_out_h"]].to_numpy().tolist() == [[-1, 7]]


def test_apples_overlapping_sleep_renamed_watch_and_repeated_attribute(tmp_path):
    def steps(source, device, count):
        return (
            f'<Record type="HKQuantityTypeIdentifierStepCount" sourceName="{source}" unit="count" '
            f'device="name:Apple, model:{device}" startDate="2024-01-10 10:00:00 +0200" '
            f'endDate="2024-01-10 10:10:00 +0200" value="{count}"/>'
        )

    twice = '<WorkoutStatistics startDate="2024-01-10" startDate="2024-01-10"/>'
    later = january_night().replace("00:00:00", "01:00:00")
    records = steps("A", "iPhone", 700), steps("Wrist", "Watch", 900), january_night(), later, twice
    daily = datasets.apple_health(health_export(tmp_path, *records), timezone="CET")
    assert daily[["asleep_min", "steps"]].to_numpy().tolist() == [[480, 900]]


def test_withings_headers_are_read_by_place_or_refused(tmp_path):
    known = 'von,bis,"leicht (s)","tief (s)","rem (s)","wach (s)",Aufwachen'
    write(tmp_path, {"sleep.csv": known + ',"Dauer des Schlafs (s)","Neu (s)"' + SLEEP_ROWS})
    night = datasets.withings(tmp_path).iloc[0]
    assert night[["time_to_sleep_min", "time_to_wake_min"]].tolist() == [5, 2]
    write(tmp_path, {"sleep.csv": known + ",Puls,Schnarchen" + SLEEP_ROWS})
    with pytest.raises(ValueError, match="unknown column 'Puls'"):
        datasets.withings(tmp_path)
