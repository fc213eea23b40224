"""Wrist signals during induced stress (Hongn et al.), and a simulator of such recordings."""

from collections import defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from zoo.data.recording import Recording
from zoo.datasets.sources import SIMULATED, locate
from zoo.errors import check_count
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.readers.archives import read_matching
from zoo.readers.empatica import recording_from

URL = "https://physionet.org/content/wearable-device-dataset/get-zip/1.0.1/"
CREDIT = (
    "Wearable device dataset from induced stress and structured exercise sessions (Hongn, Bosch, "
    "Prado and Bonomini 2025), doi:10.13026/he0v-tf17, Open Data Commons Attribution License 1.0."
)
_FAULTY = ("S02", "f07", "f14")  # as the authors' data_constraints.txt describes
# The tag at which each block starts, counted from 1; 0 is the recording's start.
_BLOCKS = {
    "S": {"calm": (1, 4, 6), "stress": (3, 5, 7, 9, 11)},
    "f": {"calm": (0, 3, 7), "stress": (2, 4, 6, 8)},
}


class Labelled(NamedTuple):
    """Pass them on as `zoo.windows(recordings, length, labels=labels)`."""

    recordings: list[Recording]
    labels: pd.DataFrame


@suggests_keywords
def hongn_stress(folder: PathLike | None = None, *, download: bool = False) -> Labelled:
    """33 people's Empatica E4 recordings, and their "calm" and "stress" blocks.

    S02, f07 and f14 are left out, since the authors report faults in them.
    `folder` holds the publisher's files, packed or not; `download=True` fetches any that it lacks.
    """
    root = locate("hongn_stress", folder, download, {"wearable-dataset.zip": URL}, CREDIT)
    by_subject: dict[str, dict[PurePosixPath, bytes]] = defaultdict(dict)
    for path, content in read_matching(root, "STRESS/[Sf][0-9]*/*.csv").items():
        if not path.parent.name.startswith(_FAULTY):
            by_subject[path.parent.name][path] = content
    recordings = [recording_from(files, subject) for subject, files in by_subject.items()]
    rows = []
    for recording, subject in zip(recordings, by_subject, strict=True):
        recording.source, marks = CREDIT, [recording.start, *recording.tags]
        for label, starts in _BLOCKS[subject[0]].items():
            rows += [(subject, marks[tag], marks[tag + 1], label) for tag in starts]
    blocks = pd.DataFrame(rows, columns=["subject", "start", "end", "label"])
    return Labelled(recordings, blocks.sort_values(["subject", "start"], ignore_index=True))


def _wrist_signals(
    rng: np.random.Generator, start: pd.Timestamp, stressed: np.ndarray
) -> dict[str, pd.Series | pd.DataFrame]:
    """`stressed` has a value for each second."""
    seconds = np.arange(len(stressed) + 1)

    def drift(spread: float) -> np.ndarray:
        return spread * np.interp(seconds, seconds[::40], rng.normal(size=len(seconds[::40])))

    def sampled(values: np.ndarray, rate: int, noise: float) -> pd.Series:
        times = np.arange(len(stressed) * rate) / rate
        readings = np.interp(times, seconds, values) + rng.normal(0, noise, len(times))
        return pd.Series(readings.astype(np.float32), start + pd.to_timedelta(times, unit="s"))

    level = pd.Series(np.r_[stressed, 0]).ewm(span=20).mean().to_numpy()
    heart_rate = rng.normal(70, 4) + 10 * level + drift(4)
    phase = np.cumsum(heart_rate / 60)
    beats = np.interp(np.arange(np.ceil(phase[0]), phase[-1]), phase, seconds)
    beats += rng.normal(0, 0.015, len(beats))
    kept = (rng.random(len(beats) - 1) < 0.95) & (beats[1:] < len(stressed))
    bvp = 50 * np.sin(2 * np.pi * sampled(phase, 64, 0.02))
    axes = {
        axis: sampled(tilt + drift(0.05), 32, 0.02)
        for axis, tilt in zip("xyz", (0, 0, 1), strict=True)
    }
    return {
        "acc": pd.DataFrame(axes),
        "bvp": bvp,
        "eda": sampled(np.exp(rng.normal(0.5, 0.2) + 0.4 * level + drift(0.15)), 4, 0.01),
        "temp": sampled(rng.normal(33, 0.5) + drift(0.1), 4, 0.01),
        "hr": sampled(heart_rate, 1, 0.5),
        "ibi": pd.Series(np.diff(beats), start + pd.to_timedelta(beats[1:], unit="s"))[kept],
    }


@suggests_keywords
def simulate_wrist(subjects: int = 8, minutes: int = 20, seed: int = 0) -> Labelled:
    """Simulated recordings of an Empatica E4's signals, calm and stressed by turns of 5 minutes.

    Stress raises the heart rate and the skin's conductance. Each of the `subjects` has one
    recording of `minutes`, and the `seed` decides them all.

    >>> import zoo
    >>> recordings, labels = zoo.datasets.simulate_wrist(subjects=1, minutes=10)
    >>> list(recordings[0].signals)
    ['acc', 'bvp', 'eda', 'temp', 'hr', 'ibi']
    >>> labels
      subject               start                 end   label
    0     S01 2024-03-01 09:00:00 2024-03-01 09:05:00    calm
    1     S01 2024-03-01 09:05:00 2024-03-01 09:10:00  stress
    """
    check_count("subjects", subjects)
    check_count("minutes", minutes)
    rng, recordings, rows = np.random.default_rng(seed), [], []
    for number in range(subjects):
        subject = f"S{number + 1:02}"
        start = pd.Timestamp("2024-03-01 09:00") + pd.Timedelta(days=number)
        stressed = (np.arange(60 * minutes) // 300 + number) % 2
        recordings.append(
            Recording(_wrist_signals(rng, start, stressed), subject, source=SIMULATED)
        )
        for second in range(0, len(stressed), 300):
            edges = (
                start + pd.Timedelta(seconds=s) for s in (second, min(second + 300, len(stressed)))
            )
            rows.append((subject, *edges, ("calm", "stress")[stressed[second]]))
    return Labelled(recordings, pd.DataFrame(rows, columns=["subject", "start", "end", "label"]))
