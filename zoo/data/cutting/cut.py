"""From pooled recordings and their labels to the parts of `Sequences`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from zoo.data import arrays, ragged
from zoo.data.cutting import ends as placing
from zoo.data.cutting.clocks import DAY, infer_rate, read_length, time_kind
from zoo.data.cutting.ends import SLACK, Ends
from zoo.data.cutting.planning import check_overlap, check_rates, choose_rates
from zoo.data.cutting.signals import Pool, Signal
from zoo.data.parts import Parts, Window
from zoo.data.tables.grid import StepLike
from zoo.data.tables.table_file import find_column
from zoo.data.tracks import Track
from zoo.errors import check_choice

MIN_COVERAGE = 0.7
_EDGE = 1e-3  # of a step


@dataclass(frozen=True)
class Request:
    """The arguments of `zoo.windows`."""

    length: StepLike
    stride: StepLike | None = None
    horizon: StepLike | None = None
    min_coverage: float = MIN_COVERAGE
    partial: bool = False
    rates: Mapping[str, float] | None = None
    label_at: str | None = None


def _track(signal: Signal, name: str, ends: Ends, window: Window) -> Track:
    """Only rows whose own times lie in a window belong to it, so nothing later can leak in."""
    rate, measured = window.rates[name], signal.measured()
    size, starts = int(np.ceil(window.length * rate - _EDGE)), ends.times - window.length
    if name in window.irregular:
        places = signal.times * rate
    else:  # counting steps from reading to reading survives jitter and a drifting clock
        gaps = np.diff(signal.times, prepend=0)
        places = np.cumsum(np.maximum(np.round(gaps * rate), gaps != 0))
    signal, places = signal.keep(measured), places[measured]
    slack = SLACK if window.closed else -SLACK
    first, after = (signal.rows_from(ends.owners, edge + slack) for edge in (starts, ends.times))
    origins = (starts + slack) * rate
    if name not in window.irregular and len(places):
        head, tail = (np.clip(rows, 0, len(places) - 1) for rows in (first, after - 1))
        lead = (signal.times[head] - starts) * rate
        lead = np.ceil(lead - _EDGE) - 1 if window.closed else np.floor(lead + _EDGE)
        origins = np.maximum(places[head] - lead.clip(0), places[tail] + 1 - size)
    values = arrays.finite_floats(signal.columns.values, f"Signal {name!r}")
    lengths = np.full(len(first), size)
    return Track(np.ascontiguousarray(values), first, after - first, lengths, places, origins)


def _coverage(tracks: Mapping[str, Track], spans: np.ndarray, window: Window) -> np.ndarray:
    """Of the steady signals at each rate, the best covered; and of those, the worst."""
    by_rate: dict[float, np.ndarray] = {}
    for name in window.steady:
        if name in tracks:
            rate = window.rates[name]
            share = tracks[name].counts / np.maximum(np.floor(spans * rate + _EDGE), 1)
            by_rate[rate] = np.maximum(by_rate.get(rate, 0), share)
    anything = np.any([track.counts > 0 for track in tracks.values()], axis=0)
    return np.min([anything, *by_rate.values()], axis=0).astype(float)


def cut_at(pool: Pool, ends: Ends, window: Window, firsts: np.ndarray) -> Parts:
    """A window for every end, however little it holds. `firsts` are the recordings' starts."""
    signals = {name: pool.signals[name] for name in window.rates}
    tracks = {name: _track(signal, name, ends, window) for name, signal in signals.items()}
    spans = np.full(len(ends.times), window.length)
    if window.partial:
        spans = np.fmin(spans, ends.times - firsts[ends.owners] + placing.head_start(window))
    subjects = pool.subjects[ends.owners]
    parts = Parts(tracks, {}, rates=window.rates, window=window, groups=subjects, ids=subjects)
    for name, (values, names, categories) in ((n, s.columns) for n, s in signals.items()):
        parts.channels[name] = names
        parts.categories |= categories
        parts.blurred += np.array(names)[arrays.is_blurred(values)].tolist()
    parts.labels = (
        None if ends.labels is None else pd.Series(ends.labels).infer_objects().to_numpy()
    )
    parts.ends = pool.times_at(ends.times, ends.owners)
    parts.coverage = _coverage(tracks, spans, window)
    if pool.static is not None:
        parts.static = pool.static.iloc[ends.owners].reset_index(drop=True)
    return parts


def counts_days(pool: Pool, window: Window) -> bool:
    """Whether zoned times must be read by the wall clock, on which a day always has 24 hours."""
    zoned = time_kind(pool.origins) == "times with a zone"
    return zoned and not window.length % DAY and max(window.rates.values()) * DAY <= 1.001


def _on_wall_clock(
    pool: Pool, labels: pd.DataFrame | Signal | None
) -> tuple[Pool, pd.DataFrame | Signal | None]:
    if isinstance(labels, Signal):
        return pool.by_wall_clock(), replace(pool, signals={"": labels}).by_wall_clock().signals[""]
    table: pd.DataFrame | None = None if labels is None else labels.copy()
    if table is not None:
        for name in table.columns:
            if str(name).strip().lower() in ("start", "end", "time"):
                times = placing.label_times(table[name].dropna(), name, pool)
                local = times.tz_convert(pool.origins.tz).tz_localize(None)
                table[name] = pd.Series(local, table[name].dropna().index)
    return pool.by_wall_clock(), table


def plan_window(pool: Pool, labels: pd.DataFrame | Signal | None, request: Request) -> Window:
    check_choice("label_at", request.label_at, (None, "end", "mean"))
    if not 0 <= request.min_coverage <= 1:
        raise ValueError(f"`min_coverage` must be from 0 to 1; got {request.min_coverage}.")
    length = read_length(request.length, pool.clock, "window")
    stride = length if request.stride is None else read_length(request.stride, pool.clock, "stride")
    horizon = read_length(request.horizon or 0, pool.clock, "horizon")
    if isinstance(labels, pd.DataFrame):
        closed = find_column(labels, "start") is None
        if closed and find_column(labels, "time") is None:
            raise ValueError(
                "`labels` needs the columns subject, start, end and label for intervals, or "
                f"subject, time and label for events; it has {list(labels.columns)}."
            )
    else:
        closed = request.horizon is not None or request.label_at == "end"
        closed = closed or bool(labels and placing.holds_classes(labels))
        closed = closed and request.label_at != "mean"
    rates = choose_rates(pool, length, request.rates or {})
    return Window(
        length, stride, horizon, pool.clock, closed, request.partial, request.min_coverage, *rates
    )


def _find_ends(
    pool: Pool, labels: pd.DataFrame | Signal | None, window: Window, dropped: Counter[str]
) -> Ends:
    first, last = placing.extent(pool, window)
    if isinstance(labels, pd.DataFrame):
        if not window.closed:
            return placing.inside_intervals(labels, pool, window, dropped)
        ends = placing.before_events(labels, pool, window, dropped)
    else:
        rate = None if labels is None else infer_rate(labels.runs())
        if not (labels and window.closed and not (rate and rate.regular)):
            ends = placing.sliding(first, last, window)
            return placing.read_label(labels, rate, ends, window, dropped) if labels else ends
        events = labels.keep(labels.measured())  # an irregular label says when its windows end
        owners = ragged.owners(np.diff(events.bounds))
        ends = Ends(owners, events.times - window.horizon, events.columns.values[:, 0])
    if window.partial:
        return ends
    whole = ends.times - window.length + placing.head_start(window) >= first[ends.owners] - SLACK
    return ends.keep(whole, "windows that start before their recording", dropped)


def cut(
    pool: Pool, labels: pd.DataFrame | Signal | None, window: Window, keep_all: bool = False
) -> Parts:
    """The labelled windows with enough coverage. `details["dropped"]` counts the others."""
    if window.clock != pool.clock:
        wanted = "timestamps" if window.clock else "numbers"
        raise ValueError(
            f"The model's windows were cut by {wanted}, but these are {time_kind(pool.origins)}."
        )
    zone = pool.origins.tz if counts_days(pool, window) else None
    pool, labels = _on_wall_clock(pool, labels) if zone else (pool, labels)
    check_rates(pool, window)
    check_overlap(pool, window)
    dropped: Counter[str] = Counter()
    ends, firsts = _find_ends(pool, labels, window, dropped), placing.extent(pool, window)[0]
    parts = cut_at(pool, ends, window, firsts)
    coverage = np.asarray(parts.coverage)
    covered = keep_all | ((coverage >= window.min_coverage - 1e-9) & (coverage > 0))
    ends = ends.keep(covered, f"windows with a coverage under {window.min_coverage:g}", dropped)
    parts = parts if covered.all() else cut_at(pool, ends, window, firsts)
    without = len(pd.unique(pool.subjects)) - len(pd.unique(pool.subjects[np.unique(ends.owners)]))
    dropped["subjects without any window"] = without
    if not len(ends.times):
        reasons = [f"{count:,} {rule}" for rule, count in dropped.items() if count][:-1]
        raise ValueError(
            "No window is left: "
            f"{'; '.join(reasons) or 'the recordings are shorter than a window'}."
        )
    if zone and parts.ends is not None:
        parts.ends = parts.ends.tz_localize(
            zone, ambiguous=np.ones(len(parts.ends), bool), nonexistent="shift_forward"
        )
    parts.details = {"dropped": pd.Series(dropped, name="dropped")}
    return parts
