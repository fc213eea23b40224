"""A table with a whole sequence for each id, whose steps depend on its own rows only."""

from dataclasses import replace

import numpy as np
import pandas as pd

from zoo.data import arrays, ragged
from zoo.data.cutting.clocks import Clock
from zoo.data.cutting.placing import Placed, first_states, other_clocks, place
from zoo.data.cutting.signals import Signal
from zoo.data.cutting.timeline import MONTH, StepLike, Timeline, is_number, is_whole
from zoo.data.limits import check_limit
from zoo.data.parts import Parts
from zoo.data.tables.measurements import Table
from zoo.data.tables.table_signals import TableSignals, mean_by_place
from zoo.data.tracks import Track
from zoo.kernels.clocks import SLACK, STEP

_CHANCE = 2e-3  # that random times would lie as near to whole steps as regular ones must


def step_mismatch(fitted: StepLike, found: StepLike) -> ValueError:
    return ValueError(
        f"The model was fitted on steps of {fitted}, but this table has steps of {found}. "
        "Pass the same `step` to bin it."
    )


def _spelled(step: float, timeline: Timeline) -> StepLike:
    if not timeline.clock:
        return step
    return f"{step / MONTH:.0f}M" if is_whole(step, MONTH) else str(pd.Timedelta(round(step * 1e9)))


def _on_steps(signal: Signal, clock: Clock, timeline: Timeline) -> Placed:
    first, last = signal.extent()
    # Slow readings come in no packets, so only a pace near the step can hide a clock.
    paces = (last - first) / np.diff(signal.bounds).clip(1) / clock.step
    looked_at = np.where((clock.step < 60) | (paces > 0.7), np.inf, -np.inf)
    states = first_states(signal, clock, timeline, looked_at)
    return place(signal, clock, 1 / clock.step, timeline, states)


def _merging(table: Table, placed: Placed, readings: np.ndarray) -> np.ndarray:
    """For each id, whether two readings of one column got the same step."""
    owners, merges = placed.stamps.owners, ~placed.counted
    if not len(placed.crowded()):
        return merges
    for rows, _ in table.measured.values():
        own = np.unique(readings[rows])
        again = (np.diff(placed.places[own]) == 0) & (np.diff(owners[own]) == 0)
        merges[owners[own[1:][again]]] = True
    return merges


def _binned(
    table: Table, signal: Signal, readings: np.ndarray, step: float, timeline: Timeline
) -> np.ndarray:
    """Bins that start at round times, unless a sequence has this very step apart from jitter."""
    placed, owners = _on_steps(signal, Clock(regular=True, step=step), timeline), signal.owners
    gaps = np.diff(signal.on_calendar(timeline, step).times / step)
    errors = pd.Series(gaps - gaps.round())[(np.diff(owners) == 0) & (gaps > 0)]
    whose, everyone = owners[1:][errors.index], range(len(table.ids))
    worst = errors.abs().groupby(whose).max().reindex(everyone).to_numpy()
    count, drift = (np.bincount(whose, weights, len(everyone)) for weights in (None, errors))
    even = (count >= 2) & ((2 * worst) ** count < _CHANCE) & ((abs(drift) < 0.5) | (worst < 0.05))
    even = (even | (placed.states[:, SLACK] > 0)) & ~_merging(table, placed, readings)
    times = timeline.position(placed.ticks.times, owners, step) + timeline.phases(step)[owners]
    return np.where(even[owners], placed.places, np.floor(times / step + 1e-6))  # 0.3 / 0.1 < 3


def _regular(
    table: Table, signal: Signal, readings: np.ndarray, spacing: float | None, timeline: Timeline
) -> tuple[np.ndarray, float | None]:
    """A step for each reading, at the table's own step, which must be any `spacing`."""
    clock = signal.clock(timeline)
    if not (step := spacing or clock.step):
        return np.zeros(len(signal.times)), None
    fits = clock.ticks_every(step)
    known = replace(clock, step=step) if fits else Clock(regular=True, step=step)
    placed = _on_steps(signal, known, timeline)
    others = [own.step for own in other_clocks(signal, known, timeline).values()]
    if clock.regular and not fits and len(signal.times) - 20 >= len(table.ids) > 2:
        others.append(clock.step)
    elif step >= 1:  # one slow sequence may skip steps, though many that all do have a longer one
        others = [other for other in others if other < step]
    too_fast = placed.states[:, STEP] < step
    crowded = (_merging(table, placed, readings) & (placed.counted | too_fast)).any()
    if (spacing or clock.regular) and not (crowded or others):
        return np.floor(placed.places + 1e-6), step
    if spacing and (others or (clock.regular and not fits)):
        raise step_mismatch(_spelled(step, timeline), _spelled([*others, clock.step][0], timeline))
    example = "'1h' or '1D'" if timeline.clock else "1 or 60"
    raise ValueError(
        f"The times in {table.time_name!r} are irregular, or change their rate. Give a `step` to "
        f"bin at, such as {example}."
    )


def whole_sequences(table: Table) -> Parts:
    layout, given = table.layout, table.layout.step or table.layout.spacing
    signals = TableSignals(table, given is not None and not is_number(given))
    timeline, (signal, readings) = signals.timeline, signals.readings(layout.measured)
    step = None if given is None else timeline.length(given, "step")
    if step and layout.step:
        places = _binned(table, signal, readings, step, timeline)
    else:
        places, step = _regular(table, signal, readings, step, timeline)
    first, last = replace(signal, times=places).extent()
    lengths = np.nan_to_num(last - first + 1)
    advice = "Use a larger `step`, cut it with `window`, or look for a wrong time."
    check_limit("steps in a sequence", lengths.max(), advice)
    check_limit("values", lengths.sum() * len(layout.measured), advice)
    lengths = lengths.astype(np.intp)
    steps = (places + (ragged.starts_of(lengths) - first)[signal.owners]).astype(np.intp)
    step_of_row = np.append(steps, 0)[readings]

    parts = Parts({}, {}, groups=table.groups(), ids=table.ids)
    for modality, names in layout.channels.items():
        measured = [table.measured[name] for name in names]
        columns = mean_by_place(measured, step_of_row, lengths.sum())
        parts.tracks[modality] = Track.of(columns.values, lengths)
        parts.channels[modality] = columns.names
        parts.categories |= columns.categories
        parts.blurred += np.array(columns.names)[arrays.is_blurred(columns.values)].tolist()
    parts.static = table.static if len(table.static.columns) else None
    if layout.label is not None:
        labels = table.read_labels(table.find(layout.label)[0])
        parts.labels = table.per_id(layout.label, labels, required=True).to_numpy()
    spelled = step and _spelled(step, timeline)
    parts.columns = {
        "step": spelled if layout.step else None,
        "spacing": None if layout.step else spelled,
    }
    return parts
