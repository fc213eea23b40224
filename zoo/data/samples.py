"""The things that a ranker scores: RR recordings, multichannel sequences or feature vectors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from zoo.data import arrays, ragged
from zoo.data.sequences import Sequences, numbered
from zoo.errors import check_choice

KINDS = ("rr", "features", "sequences")
UNITS = {"ms": 1.0, "s": 1000.0, "peaks_ms": 1.0, "peaks_s": 1000.0}


@dataclass
class Samples:
    """Rows stored end to end, as (rows, channels). RR is in ms; a feature vector is one row."""

    kind: str
    values: np.ndarray
    lengths: np.ndarray
    names: list[str] | None = None

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, chosen: np.ndarray) -> "Samples":
        rows = ragged.rows_of(self.lengths, chosen)
        return replace(self, values=self.values.take(rows, axis=0), lengths=self.lengths[chosen])

    def keep_rows(self, kept: np.ndarray) -> "Samples":
        if kept.all():
            return self
        lengths = np.bincount(ragged.owners(self.lengths)[kept], minlength=len(self))
        return replace(self, values=self.values[kept], lengths=lengths)

    def to_list(self) -> list[np.ndarray]:
        values = self.values[:, 0] if self.kind == "rr" else self.values
        return np.split(values, np.cumsum(self.lengths)[:-1])[: len(self)]

    def to_array(self) -> np.ndarray:
        """(samples, features), or NaN-padded (samples, time, channels)."""
        return self.values if self.kind == "features" else ragged.pad(self.values, self.lengths)

    def in_order_of(self, names: list[str] | None) -> "Samples":
        if not names or not self.names or names == self.names:
            return self
        for name in names:
            check_choice("feature", name, self.names)
        return replace(self, values=self.values[:, list(map(self.names.index, names))], names=names)


def _check_intervals(samples: Samples, unit: str) -> None:
    values, owner = samples.values[:, 0], ragged.owners(samples.lengths)
    falls = np.bincount(
        owner[1:][(np.diff(values) <= 0) & (np.diff(owner) == 0)], minlength=len(samples)
    )
    plausible = np.bincount(owner, (values >= 200) & (values <= 3000), len(samples))
    for index in np.flatnonzero(plausible < samples.lengths / 2)[:1]:
        middle = np.median(values[owner == index]) / UNITS[unit]
        if falls[index] == 0 and samples.lengths[index] > 3:
            guess = "peak times: pass unit='peaks_s' or 'peaks_ms'"
        else:
            name, own = ("seconds", "s") if middle < 10 else ("milliseconds", "ms")
            fits = 200 <= middle * UNITS[own] <= 3000
            prefix = "peaks_" if unit.startswith("peaks") else ""
            guess = (
                f"{name}: pass unit='{prefix}{own}'" if fits else "neither seconds nor milliseconds"
            )
        raise ValueError(
            f"Recording {index} has a median interval of {middle:.4g}, which is no heartbeat with "
            f"unit={unit!r}. It looks like {guess}. For other data, set `kind`."
        )
    if (values <= 0).any():
        raise ValueError("RR intervals must be positive, and peak times must rise. Pad with NaN.")


def read_intervals(recordings: Any, unit: str) -> Samples:
    """RR intervals in ms, from a list of recordings or a NaN-padded 2-D array."""
    check_choice("unit", unit, UNITS)
    items = [
        np.asarray(item, float)
        for item in (recordings.to_numpy() if isinstance(recordings, pd.DataFrame) else recordings)
    ]
    if any(item.ndim != 1 and item.shape[1:] != (1,) for item in items):
        raise ValueError("Expected a list of RR recordings, each a 1-D array. Wrap one as [rr].")
    values = np.concatenate([np.empty(0), *items], axis=None) * UNITS[unit]
    if np.isinf(values).any():
        raise ValueError("A recording holds an infinite value.")
    samples = Samples("rr", values[:, None], np.array([len(item) for item in items], np.intp))
    if unit.startswith("peaks"):
        owner = ragged.owners(samples.lengths)
        samples.values[:, 0] = np.where(
            np.diff(owner, prepend=-1), np.nan, np.diff(values, prepend=0)
        )
    samples = samples.keep_rows(~np.isnan(samples.values[:, 0]))
    samples.values = samples.values.round(4)  # so that every unit gives the very same numbers
    _check_intervals(samples, unit)
    return samples


def read_samples(samples: Any, kind: str, unit: str = "ms") -> Samples:
    check_choice("kind", kind, KINDS)
    if isinstance(samples, Samples):
        if samples.kind != kind:
            raise ValueError(f"Expected samples of kind {kind!r}; got {samples.kind!r}.")
        return samples
    if kind == "rr":
        return read_intervals(samples, unit)
    if kind == "sequences":
        data = samples if isinstance(samples, Sequences) else Sequences({"x": samples})
        channels = [name for own in data.channels.values() for name in own]
        if len(set(channels)) < len(channels):
            channels = [f"{m} {name}" for m, own in data.channels.items() for name in own]
        unnamed = channels == numbered(next(iter(data.channels)), len(channels))
        return Samples(kind, data.values, data.lengths, None if unnamed else channels)
    values = arrays.finite_floats(samples, "The features")
    if values.ndim != 2:
        raise ValueError(f"Features must have shape (samples, features); got {values.shape}.")
    names = list(map(str, samples.columns)) if isinstance(samples, pd.DataFrame) else None
    return Samples(kind, values, np.ones(len(values), np.intp), names)
