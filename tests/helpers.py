import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import zoo

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
COLUMNS = {
    "id": "stay",
    "time": "day",
    "label": "outcome",
    "modalities": {"vitals": ["hr", "temp"], "activity": ["steps"]},
    "static": ["age", "ward"],
}


def python(*arguments, cwd=ROOT, check=True, **environment):
    run = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env={**os.environ, **environment},
    )
    assert not check or run.returncode == 0, run.stdout[-3000:] + run.stderr[-3000:]
    return run


def toy(n=90, classes=2, seed=0, gaps=0.15):
    """Ragged, gappy sequences whose class shifts the first channel."""
    rng = np.random.default_rng(seed)
    labels, lengths = np.arange(n) % classes, rng.integers(3, 9, n)
    first = [
        rng.normal(size=(steps, 2)) + np.array([2 * y, 0])
        for steps, y in zip(lengths, labels, strict=True)
    ]
    second = [
        np.where(rng.random((steps, 1)) < gaps, np.nan, rng.normal(50, 9, (steps, 1)))
        for steps in lengths
    ]
    return zoo.Sequences(
        {"a": first, "b": second}, rng.normal(size=(n, 2)), labels, np.arange(n) // 3
    )


def quick(model="lstm", kind=zoo.Classifier, **options):
    """An estimator that trains for only a moment."""
    short = {"epochs": 3} if kind(model).takes("epochs") else {}
    return kind(model, **{**short, "verbose": False, **options})


def numbers(subjects=40, each=6, seed=0, noise=0.3):
    """Sequences whose target is 100 + 20 times the first channel's level, plus noise."""
    rng, count = np.random.default_rng(seed), subjects * each
    level, who = rng.normal(size=count), np.repeat(np.arange(subjects), each)
    x = rng.normal(0, 0.3, (count, 6, 2)) + level[:, None, None] * [1, 0]
    errors = noise * (0.6 * rng.normal(size=subjects)[who] + 0.8 * rng.normal(size=count))
    modalities = {"a": x, "b": rng.normal(size=(count, 6, 1))}
    return zoo.Sequences(modalities, labels=100 + 20 * (level + errors), groups=who)


def two_rates(n=60, seed=0):
    """Ragged windows at 8 and 1 Hz, in which the class sets how much the fast sensor shakes."""
    rng, labels = np.random.default_rng(seed), np.arange(n) % 2
    seconds = rng.integers(8, 13, n)
    fast = [rng.normal(0, 1 + y, (8 * s, 3)) for s, y in zip(seconds, labels, strict=True)]
    slow = [np.where(rng.random((s, 1)) < 0.1, np.nan, rng.normal(size=(s, 1))) for s in seconds]
    modalities, rates = {"acc": fast, "hr": slow}, {"acc": 8, "hr": 1}
    return zoo.Sequences(modalities, labels=labels, groups=np.arange(n) // 3, rates=rates)


def stays(n=40, seed=0):
    """A made-up table, one row a stay and day."""
    rng, rows = np.random.default_rng(seed), []
    for stay in range(n):
        for day in pd.date_range("2024-01-28", periods=rng.integers(5, 9)).delete(2):
            vitals = {
                "hr": round(rng.normal(70 + 15 * (stay % 2), 5), 1),
                "temp": round(rng.normal(37, 0.4), 2),
            }
            about = {
                "age": 30 + stay,
                "ward": ["east", "west", "north"][stay % 3],
                "outcome": ["home", "icu"][stay % 2],
            }
            rows.append(
                {
                    "stay": f"s{stay:02}",
                    "day": day,
                    **vitals,
                    "steps": rng.integers(500, 15_000),
                    **about,
                }
            )
    return pd.DataFrame(rows)


def write_empatica(recording, folder, dated=False):
    """A simulated recording in an E4's files."""
    folder.mkdir(parents=True)
    start = str(recording.start) if dated else f"{recording.start.timestamp():.6f}"
    for name, rate in {"acc": 32, "bvp": 64, "eda": 4, "temp": 4, "hr": 1}.items():
        values = pd.DataFrame(recording.signals[name]) * (64 if name == "acc" else 1)
        head = "".join(", ".join([text] * values.shape[1]) + "\n" for text in (start, str(rate)))
        (folder / f"{name.upper()}.csv").write_text(head + values.to_csv(header=False, index=False))
    beats = recording.signals["ibi"]
    beats = beats.set_axis((beats.index - recording.start).total_seconds())
    (folder / "IBI.csv").write_text(f"{start}, IBI\n{beats.to_csv(header=False)}")
    (folder / "tags.csv").write_text(f"{start}\n")
