"""The signals of many recordings, each pooled in one array."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from zoo.data import arrays, ragged
from zoo.data.categories import Columns, encode_frame
from zoo.data.cutting.clocks import seconds_from, time_kind
from zoo.data.recording import Recording
from zoo.kernels.windows import search_within


@dataclass(frozen=True)
class Signal:
    """Recording r has the rows `bounds[r]:bounds[r + 1]`, with `times` from its own origin."""

    times: np.ndarray
    bounds: np.ndarray
    columns: Columns

    def runs(self) -> list[np.ndarray]:
        return np.split(self.times, self.bounds[1:-1])

    def rows_from(self, owners: np.ndarray, edges: np.ndarray) -> np.ndarray:
        return search_within(self.times, self.bounds, owners, edges)

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Each recording's first and last time, or NaN."""
        times, empty = np.append(self.times[:1], np.nan), np.diff(self.bounds) == 0
        times = self.times if len(self.times) else times
        first, last = (
            times.take(rows, mode="clip") for rows in (self.bounds[:-1], self.bounds[1:] - 1)
        )
        return np.where(empty, np.nan, first), np.where(empty, np.nan, last)

    def measured(self) -> np.ndarray:
        return ~pd.isna(self.columns.values).all(axis=1)

    def keep(self, rows: np.ndarray) -> "Signal":
        if rows.all():
            return self
        bounds = np.r_[0, np.cumsum(rows)][self.bounds]
        return Signal(
            self.times[rows], bounds, self.columns._replace(values=self.columns.values[rows])
        )


@dataclass(frozen=True)
class Pool:
    """Recordings in the form that cutting works on."""

    signals: dict[str, Signal]
    subjects: np.ndarray
    origins: pd.Index  # each recording's time 0
    static: pd.DataFrame | None

    @property
    def clock(self) -> bool:
        return time_kind(self.origins) != "numbers"

    def since_origin(self, times: pd.Index, owners: np.ndarray) -> np.ndarray:
        since = times.values - self.origins.values[owners]
        return since / np.timedelta64(1, "s") if self.clock else since.astype(float)

    def times_at(self, seconds: np.ndarray, owners: np.ndarray) -> pd.Index:
        if self.clock:
            since = np.round(seconds * 1e6).astype("m8[us]")
        else:
            whole = self.origins.dtype.kind in "iu" and not (seconds % 1).any()
            since = seconds.astype(np.int64) if whole else seconds
        return (self.origins[owners] + since).rename("end")

    def by_wall_clock(self) -> "Pool":
        """With zoned times as the clock on the wall showed them, so that every day has 24 hours."""
        local = replace(self, origins=self.origins.tz_localize(None))
        signals = {}
        for name, signal in self.signals.items():
            owners = ragged.owners(np.diff(signal.bounds))
            shown = self.times_at(signal.times, owners).tz_localize(None)
            signals[name] = replace(signal, times=local.since_origin(shown, owners))
        return replace(local, signals=signals)


def _stacked(name: str, parts: Sequence[pd.Series | pd.DataFrame], raw: bool) -> Columns:
    frames = [part for part in parts if isinstance(part, pd.DataFrame)]
    headers = frames[0].columns if frames else pd.Index([name])
    for frame in frames:
        if not frame.columns.equals(headers) and set(frame.columns) != set(headers):
            raise ValueError(
                f"Signal {name!r} has the columns {list(headers)} in one recording, and "
                f"{list(frame.columns)} in another."
            )
    blocks = [
        (part if part.ndim == 1 or part.columns.equals(headers) else part[headers]).to_numpy()
        for part in parts
    ]
    values = np.concatenate([block.reshape(len(block), len(headers)) for block in blocks])
    unnamed = isinstance(headers, pd.RangeIndex)
    names = [f"{name}[{header}]" if unnamed else str(header) for header in headers]
    if raw or values.dtype.kind in "fiub":
        return Columns(values, names, {})
    return encode_frame(pd.DataFrame(values, columns=names))


def _signal(name: str, recordings: Sequence[Recording], origins: pd.Index, raw: bool) -> Signal:
    found = [recording.signals.get(name) for recording in recordings]
    sizes = np.array([0 if part is None else len(part) for part in found])
    present = [part for part in found if part is not None]
    filled = [part for part in present if len(part)]
    columns = _stacked(name, filled or present[:1], raw)
    if not raw:
        arrays.finite_floats(
            columns.values[:: len(columns.values) // 10**6 + 1], f"Signal {name!r}"
        )
    if len(filled) == 1:
        times = seconds_from(filled[0].index, origins[sizes.argmax()])
    elif filled:
        since = np.concatenate([part.index.values for part in filled]) - origins.values.repeat(
            sizes
        )
        times = since / np.timedelta64(1, "s") if since.dtype.kind == "m" else since.astype(float)
    else:
        times = np.zeros(0)
    return Signal(times, np.r_[0, np.cumsum(sizes)], columns)


def pool_recordings(
    recordings: Sequence[Recording],
    names: Sequence[str],
    label: str | None = None,
    origin: pd.Timestamp | float | None = None,
) -> tuple[Pool, Signal | None]:
    """The signals `names`, and the signal `label` with its values as they are."""
    firsts = [next((s.index for s in r.signals.values() if len(s)), None) for r in recordings]
    known = [index for index in firsts if index is not None]
    if not known and origin is None:
        raise ValueError("The recordings have no readings.")
    if len(kinds := {time_kind(index) for index in known}) > 1:
        raise ValueError(f"The recordings mix {' and '.join(sorted(kinds))}.")
    starts = [origin] if origin is not None else [(known[0] if i is None else i)[0] for i in firsts]
    if kinds == {"times with a zone"}:
        starts = [pd.Timestamp(start).tz_convert(known[0].tz) for start in starts]
    origins = pd.Index(starts)
    subjects = [n if r.subject is None else r.subject for n, r in enumerate(recordings)]
    static = pd.DataFrame([recording.static for recording in recordings])
    pool = Pool(
        {name: _signal(name, recordings, origins, False) for name in names},
        pd.Series(subjects).to_numpy(),
        origins,
        static if len(static.columns) else None,
    )
    return pool, None if label is None else _signal(label, recordings, origins, True)
