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
