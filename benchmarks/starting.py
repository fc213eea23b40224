"""What it costs to start, for work that needs no network."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

_ROUNDS = 5
_WINDOWS = """
import zoo
recordings, labels = zoo.datasets.simulate_wrist(subjects=4, minutes=10)
data = zoo.windows(recordings, "30s", labels=labels, signals=["eda", "hr", "ibi"])
"""
_JOBS = {
    "import keras": "import keras",
    "import zoo": "import zoo",
    "import its reading, cutting and fitting": "from zoo import Classifier, read_table, windows",
    "cut windows": _WINDOWS,
    "cut, and fit gbdt": _WINDOWS + "zoo.Classifier('gbdt').fit(data).save('model.zoo')",
    "cut, and fit linear": _WINDOWS + "zoo.Classifier('linear').fit(data)",
    "cut, load and predict": _WINDOWS + "zoo.load('model.zoo').predict(data)",
}
# Unlike `getrusage`, Linux's own figure doesn't start at the parent's.
_PEAK = "\nprint(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) // 1024)"


def starting():
    """Whole processes on a little simulated data, against importing Keras."""
    environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"}
    seconds, peaks = {job: [] for job in _JOBS}, {}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(_ROUNDS):
            for job, script in _JOBS.items():
                start, command = time.perf_counter(), [sys.executable, "-c", script + _PEAK]
                run = subprocess.run(
                    command, cwd=folder, env=environment, capture_output=True, check=True
                )
                seconds[job].append(time.perf_counter() - start)
                peaks[job] = int(run.stdout)
    for job, times in seconds.items():
        share = statistics.median(times) / statistics.median(seconds["import keras"])
        print(f"| {job} | {statistics.median(times):.2f} s | {share:.0%} | {peaks[job]} MB |")
