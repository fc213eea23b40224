"""Pairs of heartbeat windows: two public sets and a simulator."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd

from zoo import hrv
from zoo.data import listed_beats
from zoo.data.intervals import read_intervals
from zoo.data.pairs import Pairs
from zoo.data.samples import of_beats
from zoo.data.tracks import joined
from zoo.datasets.sources import SIMULATED, locate
from zoo.errors import check_choice, check_count
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.readers.archives import read_matching

GUDB_URL = "https://berndporr.github.io/ECG-GUDB/experiment_data"
GUDB_CREDIT = "Glasgow University ECG Database (Howell and Porr 2018), CC BY 3.0."
MEDITATION_URL = "https://physionet.org/files/meditation/1.0.0/data"
MEDITATION_CREDIT = (
    "Heart Rate Oscillations during Meditation (Peng et al. 1999; Goldberger et al. 2000), "
    "Open Data Commons Attribution License 1.0."
)
_TASKS = ("sitting", "maths", "walking", "hand_bike", "jogging")
_NOT_ANNOTATED = ((2, "hand_bike"), (14, "jogging"))


def _gudb_windows(peaks: bytes, seconds: float) -> list[np.ndarray]:
    times = 4 * np.array(peaks.split(), float)  # sampled at 250 Hz
    return hrv.windows(times, seconds, unit="peaks_ms")


@suggests_keywords
def gudb(
    folder: PathLike | None = None,
    prefer: Sequence[str] = ("sitting", "maths"),
    seconds: float = 40,
    *,
    download: bool = False,
) -> Pairs:
    """Chest-strap heartbeats of 25 people in two-minute tasks, in windows of `seconds`.

    `prefer` orders any of sitting, maths, walking, hand_bike and jogging.
    `folder` holds the publisher's files, packed or not; `download=True` fetches any that it lacks.
    """
    for task in prefer:
        check_choice("task", task, _TASKS)
    names = [
        f"subject_{subject:02}/{task}/annotation_cs.tsv"
        for subject in range(25)
        for task in prefer
        if (subject, task) not in _NOT_ANNOTATED
    ]
    root = locate("gudb", folder, download, {n: f"{GUDB_URL}/{n}" for n in names}, GUDB_CREDIT)
    rows = [
        (path.parts[-3], path.parts[-2], window)
        for path, text in read_matching(root, "subject_*/annotation_cs.tsv").items()
        if path.parts[-2] in prefer
        for window in _gudb_windows(text, seconds)
    ]
    frame = pd.DataFrame(rows, columns=["subject", "condition", "recording"])
    pairs = Pairs.from_frame(frame, prefer=prefer)
    pairs.source = GUDB_CREDIT
    return pairs


@suggests_keywords
def meditation(
    folder: PathLike | None = None,
    seconds: float = 40,
    most_windows: int = 12,
    *,
    download: bool = False,
) -> Pairs:
    """Meditating, preferred to the rest before it, for 8 Chi and 4 Kundalini yoga practitioners.

    A recording gives at most `most_windows` evenly spaced windows of `seconds`, so that long ones
    don't dominate.
    `folder` holds the publisher's files, packed or not; `download=True` fetches any that it lacks.
    """
    people = [*(f"chi/C{n}" for n in range(1, 9)), *(f"yoga/Y{n}" for n in range(1, 5))]
    conditions = {".med": "meditation", ".pre": "before"}
    urls = {p + end: f"{MEDITATION_URL}/{p}{end}" for p in people for end in conditions}
    root = locate("meditation", folder, download, urls, MEDITATION_CREDIT)
    windows, rows = [], []
    for path, text in read_matching(root, "[CY][0-9].[pm][re][ed]").items():
        times, rates = np.loadtxt(io.BytesIO(text)).T
        beats = listed_beats.cleaned(read_intervals([60_000 / rates], "ms", [times]))
        cut, _, starts = listed_beats.cut(beats, seconds)
        chosen = np.linspace(0, len(starts) - 1, min(most_windows, len(starts))).round().astype(int)
        windows.append(cut[chosen])
        rows += [(path.stem, conditions[path.suffix])] * len(chosen)
    subjects, states = np.transpose(rows)
    pairs = Pairs.from_ratings(
        of_beats(joined(windows)), states == "meditation", subjects, conditions=states
    )
    pairs.source = MEDITATION_CREDIT
    return pairs


@suggests_keywords
def simulate_breathing(
    subjects: int = 40, sessions: int = 8, seconds: float = 40, seed: int = 0
) -> Pairs:
    """Simulated breathing sessions, in which the calmer of a subject's two is preferred.

    Calm lengthens the intervals, and slows and deepens their swing with the breath. Subjects differ
    in all three. `pairs.about["rating"]` is each recording's hidden calm. Each of the `subjects`
    has `sessions` recordings of `seconds`, and the `seed` decides them all.

    >>> import zoo
    >>> pairs = zoo.datasets.simulate_breathing(subjects=3, sessions=4)
    >>> len(pairs.recordings), len(pairs)
    (12, 18)
    """
    check_count("subjects", subjects)
    check_count("sessions", sessions, 2)
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(subjects), sessions)
    calm = rng.normal(size=len(subject))

    def trait(effect: float, between: float, within: float) -> np.ndarray:
        offsets = rng.normal(0, between, subjects)[subject]
        return effect * calm + offsets + rng.normal(0, within, len(calm))

    mean = 830 * np.exp(trait(0.06, 0.07, 0.02))
    swing = (0.035 * np.exp(trait(0.35, 0.25, 0.12))).clip(max=0.18)
    breath = (0.22 * np.exp(trait(-0.18, 0.08, 0.08))).clip(0.08, 0.38)
    phase, slow_phase = rng.uniform(0, 2 * np.pi, (2, len(calm)))
    time, beats = np.zeros(len(calm)), []
    while time.min() < seconds:
        waves = swing * np.sin(2 * np.pi * breath * time + phase)
        waves += 0.02 * np.sin(2 * np.pi * 0.09 * time + slow_phase)
        rr = mean * (1 + waves + rng.normal(0, 0.01, len(calm)))
        time = time + rr / 1000
        beats.append(np.where(time <= seconds, rr.round(), np.nan))
    conditions = np.array(["tense", "neutral", "calm"])[np.digitize(calm, [-0.45, 0.45])]
    pairs = Pairs.from_ratings(np.transpose(beats), calm, subject, conditions=conditions)
    pairs.source = SIMULATED
    return pairs
