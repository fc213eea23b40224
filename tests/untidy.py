"""Made-up recordings with the clocks that real devices have."""

import numpy as np
import pandas as pd

import zoo

START = pd.Timestamp("2024-03-30 23:58")
STAMPINGS = ("exact", "jitter", "milliseconds", "packets", "whole seconds")


def at(seconds, start=START):
    return start + pd.to_timedelta(np.round(np.asarray(seconds) * 1e6), unit="us")


def stamped(stamping, rate, seconds, rng, dropouts=True):
    """The numbers of the readings that arrived, and the seconds that they were stamped with."""
    numbers = np.arange(int(rate * seconds))
    packet = {"packets": 5, "whole seconds": rate}.get(stamping, 1)
    lost = dropouts & (rng.random(len(numbers)) < 0.03)
    lost[:3] = False
    lost[(first := rng.integers(10, len(numbers) // packet)) : first + 7] = dropouts
    shake = rng.uniform(0, 0.2 * packet, len(numbers)) * (stamping in ("jitter", "packets"))
    shake[0] = 0
    times = (numbers // packet * packet + shake[numbers // packet]) / rate
    times = np.floor(times * 1000 + 1e-6) / 1000 if stamping == "milliseconds" else times
    kept = ~lost[numbers // packet]
    return numbers[kept], times[kept]


def untidy(seed, stamping, zone=None):
    """A fast signal, a slow one with jitter and an irregular one, across a change of the clocks."""
    rng, start = np.random.default_rng(seed), pd.Timestamp("2024-03-31 00:59", tz="UTC")
    start = start.tz_convert(zone) if zone else start.tz_localize(None)
    numbers, times = stamped(stamping, 30, 120, rng)
    slow_numbers, slow_times = stamped("jitter", 1, 120, rng)
    labs = np.r_[0, np.sort(rng.uniform(0, 119, 40))]
    signals = {
        "fast": pd.Series(numbers * 1.0, at(times, start)),
        "slow": pd.Series(slow_numbers * 1.0, at(slow_times, start)),
        "lab": pd.Series(rng.normal(size=41).round(3), at(labs, start)),
    }
    return zoo.Recording(signals, "a")


def as_table(recording):
    frames = [
        pd.DataFrame({"id": recording.subject, "time": signal.index, name: signal.to_numpy()})
        for name, signal in recording.signals.items()
    ]
    return pd.concat(frames).sort_values("time", kind="stable", ignore_index=True)


def layout_of(recording):
    return {"id": "id", "time": "time", "modalities": {name: [name] for name in recording.signals}}
