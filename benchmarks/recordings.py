"""From raw recordings to predictions, at full size, and the features that came with that."""

import tarfile
import tempfile
import time
import timeit
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import in_new_process, peak_megabytes


@contextmanager
def _timed(title):
    start = time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    print(f"| {title} | {seconds:.2f} s | {peak_megabytes():.0f} MB |", flush=True)


def _sepsis():
    import zoo
    from benchmarks import tasks

    with _timed("Sepsis: the loader"):
        recordings = zoo.datasets.physionet2019(tasks.folder("physionet2019"))
    with _timed("Sepsis: cutting the windows"):
        data = tasks.sepsis_windows(recordings)
    with _timed(f"Sepsis: fitting the default X-LSTM to {len(data):,} windows"):
        zoo.Classifier(verbose=False).fit(data)


def _sepsis_files():
    import zoo
    from benchmarks import tasks

    with tempfile.TemporaryDirectory() as folder:
        for packed in tasks.folder("physionet2019").glob("*.tar*"):
            with tarfile.open(packed) as archive:
                archive.extractall(folder, filter="data")
        pattern = Path(folder, "**", "*.psv")
        columns = next(Path(folder).rglob("*.psv")).read_text().partition("\n")[0].split("|")[:34]
        with _timed("Sepsis: read_table on its separate files"):
            zoo.read_table(pattern, time="ICULOS", modalities={"all": columns})


def _wrist(hours):
    import zoo

    recordings, labels = zoo.datasets.simulate_wrist(4)
    model = zoo.Classifier(epochs=1, verbose=False).fit(
        zoo.windows(recordings, "30s", labels=labels)
    )
    # One simulated stretch over and over, since simulating a week takes more memory than using it.
    (stretch,), _ = zoo.datasets.simulate_wrist(1, 84)
    shifts = pd.to_timedelta(84 * np.arange(round(hours / 1.4)), "min")
    recording = zoo.Recording(
        {
            name: pd.concat([signal.set_axis(signal.index + shift) for shift in shifts])
            for name, signal in stretch.signals.items()
        }
    )
    size = sum(np.sum(signal.memory_usage()) for signal in recording.signals.values()) / 2**20
    print(f"| simulating {size:.0f} MB of signals | | {peak_megabytes():.0f} MB |")
    with _timed(f"predict_over, {hours:g} simulated hours"):
        model.predict_over(recording)


def recordings():
    """The Sepsis task's files, windows and fit; a simulated week of wrist data. Needs ZOO_DATA."""
    in_new_process(_sepsis)
    in_new_process(_sepsis_files)
    for hours in (16.8, 168):
        in_new_process(_wrist, hours)


def cutting():
    """Cutting each real set's windows, as the least of five times. Needs ZOO_DATA."""
    import zoo
    from benchmarks import tasks

    wrists, blocks = zoo.datasets.hongn_stress(tasks.folder("hongn_stress"))
    phones, activities = tasks.hapt()
    beds = zoo.datasets.bidmc(tasks.folder("bidmc"))
    stays = zoo.datasets.physionet2019(tasks.folder("physionet2019"))
    jobs = {
        "Stress": lambda: zoo.windows(wrists, "30s", labels=blocks, signals=tasks.STRESS_SIGNALS),
        "Activity": lambda: zoo.windows(phones, 128 / 50, 64 / 50, labels=activities),
        "Pulse": lambda: zoo.windows(beds, 16, labels="HR", signals=["PLETH"]),
        "Sepsis": lambda: tasks.sepsis_windows(stays),
    }
    for name, job in jobs.items():
        print(f"| {name} | {min(timeit.repeat(job, number=1, repeat=5)):.3f} s |", flush=True)


def _results():
    import zoo
    from benchmarks import tasks

    for count in (15_000, 150_000):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(count, 2, 1))
        labels = x[:, 0, 0] + rng.normal(size=count) > 0
        data = zoo.Sequences({"a": x}, labels=labels, groups=np.arange(count) // 30)
        with _timed(f"a study of `linear` with its intervals, {count:,} simulated predictions"):
            zoo.compare(["linear"], data, 2, verbose=False).intervals()
    ((train, test),) = tasks.icu()
    for name in ("xlstm", "gbdt"):
        model = zoo.Classifier(name, verbose=False).fit(train[:1000])
        model.explain(test[0])
        for count in (1, 10):
            with _timed(f"{name}: explaining {count} ICU stays"):
                model.explain(test[1 : 1 + count])
        with _timed(f"{name}: importance over ICU set b"):
            zoo.study.importance(model, test)


def results():
    """Intervals of many predictions, and explanations of ICU stays. Needs ZOO_DATA."""
    in_new_process(_results)
