"""From `Recording`s to the pool that cutting works on."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from typing import cast

import numpy as np
import pandas as pd

from zoo.data import ragged
from zoo.data.categories import Columns, encode_frame
from zoo.data.cutting.signals import Pool, Signal
from zoo.data.cutting.timeline import Timeline, raw_times, time_kind, zone_offsets
from zoo.data.recording import Recording
from zoo.data.tables.cells import looks_numeric, plain_name

_MOST_CODES = 30


def _stacked(name: str, parts: Sequence[pd.Series | pd.DataFrame]) -> Columns:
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
    blocks = [block if block.ndim == 2 else block[:, None] for block in blocks]
    unnamed = isinstance(headers, pd.RangeIndex)
    names = [f"{name}[{header}]" if unnamed else str(header) for header in headers]
    return Columns(np.concatenate(blocks), names, {})


def _signal(name: str, recordings: Sequence[Recording], timeline: Timeline) -> Signal:
    found = [recording.signals.get(name) for recording in recordings]
    sizes = np.array([0 if part is None else len(part.index) for part in found])
    present = [part for part in found if part is not None]
    filled = [part for part, size in zip(found, sizes, strict=True) if part is not None and size]
    times = np.zeros(0)
    if len(filled) == 1:
        times = timeline.since(raw_times(filled[0].index), int(sizes.argmax()))
    elif filled:
        stamps = np.concatenate([raw_times(part.index) for part in filled])
        times = timeline.since(stamps, ragged.owners(sizes))
    return Signal(times, np.r_[0, np.cumsum(sizes)], _stacked(name, filled or present[:1]))


def _timeline(recordings: Sequence[Recording], origin: object) -> Timeline:
    firsts = [next((s.index for s in r.signals.values() if len(s)), None) for r in recordings]
    known = [index for index in firsts if index is not None]
    if not known and origin is None:
        raise ValueError("The recordings have no readings.")
    if len(kinds := {time_kind(index) for index in known}) > 1:
        raise ValueError(f"The recordings mix {' and '.join(sorted(kinds))}.")
    starts = [origin]
    if origin is None:
        starts = [known[0][0] if index is None else index[0] for index in firsts]
    if not getattr(starts[0], "tz", None):
        return Timeline(pd.Index(starts))
    stamps = cast(list[pd.Timestamp], starts)
    origins = pd.Index([start.tz_convert(stamps[0].tz) for start in stamps])
    return Timeline(
        origins, offsets=zone_offsets(origins, [cast(tzinfo, start.tz) for start in stamps])
    )


def pool_recordings(
    recordings: Sequence[Recording],
    names: Sequence[str],
    needs_unit: bool,
    label: str | None = None,
    origin: object = None,
) -> tuple[Pool, Signal | None]:
    """The signals `names`, and the signal `label` with its values as they are."""
    if len(units := {recording.time_unit for recording in recordings}) > 1:
        raise ValueError(
            f"The recordings need one `time_unit`, but have {sorted(map(str, units))}."
        )
    timeline = _timeline(recordings, origin).with_unit(units.pop(), needs_unit)
    # Beside others who have ids, a position could be taken for one of them.
    anonymous = all(recording.subject is None for recording in recordings)
    subjects = [
        f"unnamed {n}" if r.subject is None else r.subject for n, r in enumerate(recordings)
    ]
    if anonymous:
        subjects = list(range(len(recordings)))
    if len(set(map(plain_name, subjects))) < len(set(subjects)):  # 1 and "1" are one person
        subjects = list(map(plain_name, subjects))
    titles = [n if r.name is None else r.name for n, r in enumerate(recordings)]
    signals = {}
    for name in names:
        signal = _signal(name, recordings, timeline)
        if signal.columns.values.dtype.kind not in "fiub":
            frame = pd.DataFrame(signal.columns.values, columns=signal.columns.names)
            for channel, values in frame.infer_objects().select_dtypes(["object", "str"]).items():
                if values.nunique() > _MOST_CODES and looks_numeric(values):
                    raise ValueError(
                        f"{channel!r} holds numbers as text, each of which would be a category. "
                        "Convert it with pandas.to_numeric."
                    )
            signal = replace(signal, columns=encode_frame(frame))
        signals[name] = signal.as_input(name)
    static = pd.DataFrame([recording.static for recording in recordings])
    who, which = (pd.Series(values).to_numpy() for values in (subjects, titles))
    pool = Pool(signals, timeline, who, which, static if len(static.columns) else None)
    if label is None:
        return pool, None
    labels = _signal(label, recordings, timeline)
    if len(labels.columns.names) > 1:
        raise ValueError(f"The label {label!r} must be one column; it has {labels.columns.names}.")
    dtypes = (getattr(recording.signals.get(label), "dtype", None) for recording in recordings)
    coded = any(isinstance(dtype, pd.CategoricalDtype) for dtype in dtypes)
    columns = Columns(labels.columns.values, [label], {label: []} if coded else {})
    return pool, replace(labels, columns=columns)
