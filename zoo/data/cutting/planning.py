"""Each signal's rate in a window, chosen from the training recordings and checked on new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from zoo.data.cutting.clocks import SAME_RATE, Clock
from zoo.data.cutting.heartbeats import beat_rates, check_are_beats, check_units, declared_clock
from zoo.data.cutting.labels import Labels, how_to_read
from zoo.data.cutting.placing import Placed, other_clocks
from zoo.data.cutting.signals import Pool
from zoo.data.cutting.timeline import DAY, MONTH, StepLike, Timeline, is_number, is_whole
from zoo.data.cutting.window import MIN_COVERAGE, Window
from zoo.data.display import rate_text, span_text
from zoo.data.limits import check_limit
from zoo.errors import check_choice
from zoo.kernels.clocks import STEP

_READINGS_A_BIN = 3
_OFTEN_SKIPPED = 0.03
_GIVE_A_RATE = "Give the rate to average it at: `rates` for recordings, or `step` for a table."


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
    beats: Sequence[str] | None = None


def needs_unit(how: Request | Window) -> bool:
    return how.clock if isinstance(how, Window) else not is_number(how.length)


def _refuse_rate(pool: Pool, name: str, row: int, found: float, usual: float, advice: str) -> None:
    signal, clock = pool.signals[name].readings, pool.timeline.clock
    owner = np.searchsorted(signal.bounds, [row], "right") - 1
    start = pool.timeline.stamps(signal.times[[row]], owner)[0]
    raise ValueError(
        f"From {start}, signal {name!r}{pool.whose(owner[0])} has the rate "
        f"{rate_text(1 / found, clock)}, where {rate_text(1 / usual, clock)} is expected. {advice}"
    )


def _is_skipping(pool: Pool, name: str, row: int) -> bool:
    """Whether that reading's recording has blank rows, which show that its clock went on."""
    signal, readings = pool.signals[name], pool.signals[name].readings
    owner = np.searchsorted(readings.bounds, row, "right") - 1
    return bool(np.diff(signal.bounds)[owner] > np.diff(readings.bounds)[owner])


def one_clock(pool: Pool, name: str, advice: str | None, beats: Sequence[str] | None) -> Clock:
    """The signal's clock. A rate that changes is an error with `advice`, or else irregular."""
    signal = pool.signals[name].readings
    clock = signal.clock(pool.timeline, may_beat=beats is None or name in beats)
    if beats and name in beats:
        check_are_beats(name, signal.columns.values)
        return clock if clock.beat else declared_clock(pool, name)
    if clock.beat or not clock.step:
        return clock
    others = other_clocks(signal, clock if clock.regular else Clock(False, 0), pool.timeline)
    if not clock.regular and len(others) > 1:  # each stretch may have a clock, though not one
        clock = max(others.values(), key=lambda own: (-own.step, own.slack))
    for row, own in others.items():
        if clock.regular and not own.ticks_every(clock.step) and not _is_skipping(pool, name, row):
            if advice is None:
                return Clock(False, max(own.step, clock.step))
            _refuse_rate(pool, name, row, own.step, clock.step, advice)
    return clock


def check_none_merged(pool: Pool, name: str, placed: Placed) -> None:
    """Readings of a regular signal are averaged only where that was asked for."""
    rows, values = placed.crowded(), placed.stamps.columns.values
    row = rows[(abs(values[rows] - values[rows - 1]) > 0).any(axis=1)][:1]
    if len(row) and placed.counted.all():
        owner = placed.stamps.owners[row]
        raise ValueError(
            f"Signal {name!r}{pool.whose(owner[0])} has more readings than its rate of "
            f"{rate_text(1 / placed.states[owner[0], STEP], pool.timeline.clock)} allows, first at "
            f"{pool.timeline.stamps(placed.stamps.times[row], owner)[0]}. {_GIVE_A_RATE}"
        )


def like_training(pool: Pool, labels: Labels, window: Window) -> Window:
    """A model's window, for recordings that must suit it and labels of perhaps another form."""
    if window.clock != pool.timeline.clock:
        raise ValueError("The model's windows were cut by plain numbers, but these times aren't.")
    for name in window.rates.keys() & window.beats:
        check_units(pool, name, window.clocks[name], window.rates[name])
    # A faster signal is averaged down, but a slower one would leave every window part empty.
    for name in [n for n in window.rates if n in window.steady and window.clocks[n].regular]:
        step = max(window.clocks[name].step, 1 / window.rates[name])
        known = replace(window.clocks[name], step=step)
        others = other_clocks(pool.signals[name].readings, known, pool.timeline, at_start=True)
        for row, own in others.items():
            if own.step > step and not _is_skipping(pool, name, row):
                advice = "Resample it, or give `rates` when cutting the training windows."
                _refuse_rate(pool, name, row, own.step, step, advice)
    label_at = window.label_at
    if isinstance(labels, pd.DataFrame):
        window = replace(window, closed="time" in labels and "steps" not in window.calendar)
        label_at = None if "time" in labels else label_at
    at_end = window.closed or bool(window.horizon)
    return replace(window, label_at=how_to_read(labels, label_at, at_end))


def check_overlap(pool: Pool, window: Window) -> None:
    extents = {name: pool.signals[name].extent() for name in window.steady if name in window.rates}
    if len(extents) < 2:
        return
    firsts, lasts = np.transpose(list(extents.values()), (1, 0, 2))
    if (np.fmax.reduce(firsts) > np.fmin.reduce(lasts) + window.length).all():
        names = list(extents)
        late, early = names[np.nanargmax(firsts[:, 0])], names[np.nanargmin(lasts[:, 0])]
        gap = span_text(np.nanmax(firsts[:, 0]) - np.nanmin(lasts[:, 0]), window.clock)
        raise ValueError(
            f"The signals don't overlap in time: {late!r} starts {gap} after {early!r} ends. "
            "Are they in different time zones?"
        )


def irregular_rate(clock: Clock, slowest: float | None, length: float) -> float:
    """That of the slowest regular signal, unless that would average many readings away."""
    if slowest and (not clock.step or clock.step * slowest * _READINGS_A_BIN >= 1):
        return slowest
    return max(1, int(float(f"{length / clock.step:.2g}"))) / length if clock.step else 1 / length


def _choose_rates(window: Window, given: Mapping[str, float]) -> dict[str, float]:
    regular = {name: 1 / clock.step for name, clock in window.clocks.items() if clock.regular}
    rates = regular | dict(given)
    for name in regular.keys() - given.keys():  # sensors that differ by a drift share a clock
        rates[name] = next(r for r in rates.values() if abs(r / rates[name] - 1) < 1e-3)
    for name, rate in rates.items():
        if window.length * rate < 1 - 1e-6:
            raise ValueError(
                f"A window of {span_text(window.length, window.clock)} is shorter than the period "
                f"of {name!r}, {span_text(1 / rate, window.clock)}. Use a longer one, or leave "
                "it out."
            )
    slowest = min(rates.values(), default=None)
    return {
        name: rates.get(name) or irregular_rate(clock, slowest, window.length)
        for name, clock in window.clocks.items()
    }


def _steady(window: Window, given: Mapping[str, float], timeline: Timeline) -> list[str]:
    """The signals that usually fill their steps, so that an empty step means a dropout."""
    shares = {}
    for name, clock in window.clocks.items():
        readings_a_step = 1 / (window.rates[name] * (clock.step or np.inf))
        binned = name in given and not clock.beat and readings_a_step >= 1 - SAME_RATE
        shares[name] = clock.filled if clock.regular else float(binned)
    steady = []
    for name, share in shares.items():
        # A chart has a row for each hour, and not everything is written into each row.
        charted = timeline.is_slow(window.clocks[name].step)
        best = max(shares[other] for other in shares if window.rates[other] == window.rates[name])
        if share >= 0.5 and not (charted and share < best - _OFTEN_SKIPPED):
            steady.append(name)
    return steady


def plan_window(pool: Pool, labels: Labels, request: Request) -> Window:
    if not 0 <= request.min_coverage <= 1:
        raise ValueError(f"`min_coverage` must be from 0 to 1; got {request.min_coverage}.")
    given = request.rates or {}
    for name, rate in given.items():
        check_choice("signal", name, pool.signals)
        if not 0 < rate < np.inf:
            raise ValueError(f"`rates` must be positive; got {dict(given)}.")
    for name in request.beats or ():
        check_choice("signal", name, pool.signals)
        if name in given:
            raise ValueError(f"{name!r} can't be both read as `beats` and averaged at a rate.")
    clocks = {
        name: one_clock(pool, name, None if name in given else _GIVE_A_RATE, request.beats)
        for name in pool.signals
    }
    beats = beat_rates(pool, clocks, binned=list(given))
    for name, rate in beats.items():
        check_units(pool, name, clocks[name], rate)
    window = Window(
        length=0,
        stride=0,
        clock=pool.timeline.clock,
        rates={},
        clocks=clocks,
        steady=[],
        partial=request.partial,
        beats=list(beats),
    )
    stride = request.length if request.stride is None else request.stride
    for span, size in (
        ("length", request.length),
        ("stride", stride),
        ("horizon", request.horizon),
    ):
        window = window.with_span(span, size, pool.timeline)
    window = replace(
        window, rates=_choose_rates(window, given) | beats, min_coverage=request.min_coverage
    )
    check_limit("steps in a sequence", max(map(window.size, clocks)), "Use a shorter window.")
    dated = window.clock and all(
        (abs(rate * DAY - 1) < 1e-9 or is_whole(1 / rate, MONTH))
        and not clocks[name].ticks_every(1 / rate)
        for name, rate in window.rates.items()
    )
    label_at = how_to_read(labels, request.label_at, request.horizon is not None)
    closed = label_at == "end" or (isinstance(labels, pd.DataFrame) and "time" in labels)
    return replace(
        window,
        steady=_steady(window, given, pool.timeline),
        closed=(closed or (labels is None and request.horizon is not None)) and not dated,
        label_at=label_at,
        calendar=[*window.calendar, "steps"] if dated else window.calendar,
    )
