"""Each signal's rate in a window, chosen from the training recordings and checked on new ones."""

from collections.abc import Mapping

import numpy as np

from zoo.data.cutting.clocks import SAME_RATE, Rate, infer_rate
from zoo.data.cutting.signals import Pool, Signal
from zoo.data.display import rate_text, span_text
from zoo.data.limits import check_limit
from zoo.data.parts import Window
from zoo.errors import check_choice

_SURE_READINGS = 30  # fewer can look like another rate by chance
_MOST_CHECKED = 200  # recordings
_READINGS_A_BIN = 3


def _other_rate(signal: Signal, rate: float) -> tuple[int, float] | None:
    """A recording that is surely regular at another rate, and that rate."""
    sizes = np.diff(signal.bounds)
    for owner in np.flatnonzero(sizes >= _SURE_READINGS)[:: len(sizes) // _MOST_CHECKED + 1]:
        times = signal.times[signal.bounds[owner] : signal.bounds[owner + 1]]
        found = infer_rate([times[:5000]])
        if found and found.regular and abs(found.rate / rate - 1) > SAME_RATE:
            # Scattered readings may happen to leave no two steps in a row.
            scattered = found.rate < rate and found.filled < 0.9
            if not scattered:
                return owner, found.rate
    return None


def check_rates(pool: Pool, window: Window) -> None:
    for name, rate in window.rates.items():
        other = None if name in window.irregular else _other_rate(pool.signals[name], rate)
        if other:
            whose = f" of {pool.subjects.tolist()[other[0]]!r}" if len(pool.subjects) > 1 else ""
            raise ValueError(
                f"Signal {name!r}{whose} has the rate {rate_text(other[1], pool.clock)}, where "
                f"{rate_text(rate, pool.clock)} is expected. Resample it, or give `rates` when "
                "cutting the training windows."
            )


def check_overlap(pool: Pool, window: Window) -> None:
    extents = {name: pool.signals[name].extent() for name in window.steady if name in pool.signals}
    if len(extents) < 2:
        return
    firsts, lasts = np.transpose(list(extents.values()), (1, 0, 2))
    apart = np.fmax.reduce(firsts) > np.fmin.reduce(lasts) + window.length
    if apart.all():
        late, early = (
            list(extents)[i] for i in (np.nanargmax(firsts[:, 0]), np.nanargmin(lasts[:, 0]))
        )
        gap = span_text(np.nanmax(firsts[:, 0]) - np.nanmin(lasts[:, 0]), pool.clock)
        raise ValueError(
            f"The signals don't overlap in time: {late!r} starts {gap} after {early!r} ends. "
            "Are they in different time zones?"
        )


def _irregular_rate(found: Rate | None, slowest: float | None, length: float) -> float:
    """That of the slowest regular signal, unless that would average many readings away."""
    if slowest and (found is None or found.rate <= _READINGS_A_BIN * slowest):
        return slowest
    return max(1, int(float(f"{found.rate * length:.2g}"))) / length if found else 1 / length


def choose_rates(
    pool: Pool, length: float, given: Mapping[str, float]
) -> tuple[dict[str, float], list[str], list[str]]:
    """The rates, the irregular signals and the steady ones. One with a given rate is binned."""
    for name, rate in given.items():
        check_choice("signal", name, pool.signals)
        if not 0 < rate < np.inf:
            raise ValueError(f"`rates` must be positive; got {dict(given)}.")
    found = {name: infer_rate(signal.runs()) for name, signal in pool.signals.items()}
    regular = {name: rate for name, rate in found.items() if rate and rate.regular}
    rates = {name: rate.rate for name, rate in regular.items()} | dict(given)
    for name in regular.keys() - given.keys():  # sensors that differ by a drift share a clock
        rates[name] = next(r for r in rates.values() if abs(r / rates[name] - 1) < 1e-3)
    slowest = min(rates.values(), default=None)
    for name, rate in rates.items():
        if length * rate < 1 - 1e-6:
            raise ValueError(
                f"A window of {span_text(length, pool.clock)} is shorter than the period of "
                f"{name!r}, {span_text(1 / rate, pool.clock)}. Use a longer one, or leave it out."
            )
    rates = {m: rates.get(m) or _irregular_rate(found[m], slowest, length) for m in pool.signals}
    check_limit("steps in a sequence", length * max(rates.values()), "Use a shorter window.")
    irregular = [name for name in rates if name not in regular or name in given]
    steady = [
        name
        for name, rate in regular.items()
        if rate.filled * pool.signals[name].measured().mean() >= 0.5 and name not in given
    ]
    return rates, irregular, steady
