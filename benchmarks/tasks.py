"""The real tasks, from the public sets in the folder that ZOO_DATA names."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, cohen_kappa_score, mean_absolute_error, roc_auc_score
from sklearn.model_selection import GroupKFold

import zoo
from benchmarks.accuracy import BEAT_TASKS
from zoo.readers.archives import read_matching

HAPT_TEST_SUBJECTS = (2, 4, 9, 10, 12, 13, 18, 20, 24)
AFDB_RATE = 250
STRESS_SIGNALS = ["acc", "bvp", "eda", "temp", "hr"]


def folder(name):
    return Path(os.environ["ZOO_DATA"], name)


def _files(name, pattern):
    found = read_matching(folder(name), pattern)
    return {path.stem: io.BytesIO(content) for path, content in found.items()}


def _folds(data, count):
    splits = GroupKFold(count).split(np.zeros(len(data)), groups=data.groups)
    return [(data[train], data[test]) for train, test in splits]


def _split(data, tested):
    return [(data[~tested], data[tested])]


def icu():
    return [tuple(zoo.datasets.physionet2012(folder("physionet2012"), part) for part in "ab")]


def sepsis_windows(recordings):
    return zoo.windows(recordings, 24, 1, labels="SepsisLabel", partial=True)


def sepsis():
    data = sepsis_windows(zoo.datasets.physionet2019(folder("physionet2019")))
    return _split(data, data.groups % 5 == 0)


def stress_windows():
    recordings, blocks = zoo.datasets.hongn_stress(folder("hongn_stress"))
    return zoo.windows(recordings, "30s", labels=blocks, signals=STRESS_SIGNALS)


def stress():
    return _folds(stress_windows(), 4)


def hapt():
    """A recording for each experiment, and the intervals of the six basic activities."""
    files = _files("hapt", "*.txt")
    columns = ["experiment", "subject", "label", "first", "last"]
    labels = pd.read_csv(files["labels"], sep=" ", names=columns).query("label <= 6")
    recordings, intervals = [], []
    for (experiment, subject), rows in labels.groupby(["experiment", "subject"]):
        start, signals = 10_000 * experiment, {}  # seconds; a subject's experiments lie apart
        for name in ("acc", "gyro"):
            file = files[f"{name}_exp{experiment:02}_user{subject:02}"]
            signals[name] = pd.read_csv(file, sep=" ", names=["x", "y", "z"])
            signals[name].index = start + signals[name].index / 50
        recordings.append(zoo.Recording(signals, subject))
        times = {"start": start + (rows["first"] - 1) / 50, "end": start + rows["last"] / 50}
        intervals.append(rows[["subject", "label"]].assign(**times))
    return recordings, pd.concat(intervals, ignore_index=True)


def activity_windows():
    recordings, labels = hapt()
    return zoo.windows(recordings, 128 / 50, 64 / 50, labels=labels)


def activity():
    data = activity_windows()
    return _split(data, np.isin(data.groups, HAPT_TEST_SUBJECTS))


def few():
    ((train, test),) = activity()
    members = [np.flatnonzero(train.labels == label) for label in np.unique(train.labels)]
    draws = [
        np.concatenate([rng.choice(rows, 20, replace=False) for rows in members])
        for rng in map(np.random.default_rng, range(3))
    ]
    arrays = [{name: train[rows].inputs()[name] for name in train.channels} for rows in draws]
    return [
        (zoo.Sequences(x, labels=train.labels[rows], channels=train.channels), test)
        for x, rows in zip(arrays, draws, strict=True)
    ]


def transitions():
    return _folds(zoo.datasets.sp_sw_har(folder("sp_sw_har")), 5)


def pulse_windows():
    return zoo.windows(zoo.datasets.bidmc(folder("bidmc")), 16, labels="HR", signals=["PLETH"])


def pulse():
    return _folds(pulse_windows(), 4)


def apnea_pairs():
    """200 pairs of a normal and an apnea minute, for each night that has 10 of both."""
    files, rng = _files("apnea_rr", "*.csv"), np.random.default_rng(0)
    normal, apnea, nights = [], [], []
    for night, marks in pd.read_csv(files.pop("labels")).groupby("record"):
        beats = pd.read_csv(files[night])
        minutes = {m: rr.to_numpy() for m, rr in beats["rr_ms"].groupby(beats["t_s"] // 60)}
        marks = marks[marks["minute"].isin(minutes)]
        kinds = [marks.loc[marks["apnea"] == kind, "minute"] for kind in (0, 1)]
        if min(map(len, kinds)) >= 10:
            for side, own in zip((normal, apnea), kinds, strict=True):
                side += [minutes[minute] for minute in rng.choice(own, 200)]
            nights += [night] * 200
    return zoo.Pairs(normal, apnea, nights)


def _is_test_night(nights):
    last_for_training = {"a": 20, "b": 5, "c": 10}
    return np.array([int(night[1:]) > last_for_training[night[0]] for night in nights])


def apnea():
    pairs = apnea_pairs()
    return _split(pairs, _is_test_night(pairs.groups))


def _beats(times, intervals):
    return {"rr": pd.Series(intervals, pd.to_timedelta(times, "s"))}


def apnea_minute_windows():
    files = _files("apnea_rr", "*.csv")
    marks = pd.read_csv(files.pop("labels"))
    start = pd.to_timedelta(marks["minute"], "min")
    minutes = {"start": start, "end": start + pd.Timedelta("1min")}
    labels = pd.DataFrame({"subject": marks["record"], **minutes, "label": marks["apnea"]})
    nights = {night: pd.read_csv(file) for night, file in files.items()}
    recordings = [
        zoo.Recording(_beats(beats["t_s"], beats["rr_ms"].to_numpy()), night)
        for night, beats in nights.items()
    ]
    return zoo.windows(recordings, "1min", labels=labels)


def apnea_minutes():
    data = apnea_minute_windows()
    return _split(data, _is_test_night(data.groups))


def fibrillation_windows():
    import wfdb

    recordings, rhythms = [], []
    for header in sorted(folder("afdb").glob("*.hea")):
        record = str(header.with_suffix(""))
        beats, changes = (wfdb.rdann(record, kind) for kind in ("qrs", "atr"))
        times = beats.sample / AFDB_RATE
        recordings.append(zoo.Recording(_beats(times[1:], np.diff(times)), header.stem))
        edges = pd.to_timedelta([*changes.sample / AFDB_RATE, times[-1]], "s")
        fibrillates = [note.startswith("(AFIB") for note in changes.aux_note]
        spells = {"start": edges[:-1], "end": edges[1:], "label": fibrillates}
        rhythms.append(pd.DataFrame({"subject": header.stem, **spells}))
    labels = pd.concat(rhythms, ignore_index=True)
    return zoo.windows(recordings, "30s", labels=labels, label_at="most")


def fibrillation():
    return _folds(fibrillation_windows(), 4)


def score(task, labels, predictions):
    """Of the pooled (rows, classes) probabilities or decisions, or (rows, 1) numbers."""
    if task == "pulse":
        return mean_absolute_error(labels, predictions[:, 0])
    classes = np.unique(labels)
    if task in BEAT_TASKS:
        return cohen_kappa_score(labels, classes[predictions.argmax(axis=1)])
    if len(classes) == 2:
        return roc_auc_score(labels == classes[1], predictions[:, 1])
    return accuracy_score(labels, classes[predictions.argmax(axis=1)])


SEQUENCE_TASKS = {
    task.__name__: task
    for task in (
        icu,
        sepsis,
        stress,
        activity,
        few,
        transitions,
        pulse,
        apnea_minutes,
        fibrillation,
    )
}
