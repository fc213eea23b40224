"""Placing a table's rows on a grid of steps. A sequence's places depend on its own rows only."""

import re
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from zoo.data.tables.times import DAY, Times

StepLike = str | float | timedelta
_MONTHS = {"M": 1, "MS": 1, "ME": 1, "month": 1, "Q": 3, "QS": 3, "QE": 3, "quarter": 3}
_MONTHS |= dict.fromkeys(("Y", "y", "YS", "YE", "A", "year"), 12)
# Readings count as regular if random times would lie so near a lattice less often than this.
_CHANCE = 1e-3
_DRIFTING_GAP = 0.05  # in steps; a drifting clock leaves the lattice, but its gaps stay even
_SAME_STEP = 0.02


@dataclass(frozen=True)
class Step:
    """`size` is in "numbers", "microseconds" or "months"."""

    size: float
    unit: str

    @classmethod
    def parse(cls, step: StepLike) -> "Step":
        size, unit = pd.to_numeric(str(step), errors="coerce"), "numbers"
        calendar = re.fullmatch(r"(\d*) ?([A-Za-z]+?)s?", str(step).strip())
        if calendar and calendar[2] in _MONTHS:
            size, unit = int(calendar[1] or 1) * _MONTHS[calendar[2]], "months"
        elif np.isnan(size):
            size, unit = duration(step, "step") / pd.Timedelta(1, "us"), "microseconds"
        if not 0 < size < np.inf:
            raise ValueError(f"`step` must be positive; got {step!r}.")
        return cls(float(size), unit)

    @property
    def spelled(self) -> str | float:
        """As `parse` reads it."""
        if self.unit == "microseconds":
            return str(pd.Timedelta(self.size, "us"))
        return f"{self.size:.0f}M" if self.unit == "months" else self.size

    def matches(self, other: "Step") -> bool:
        return self.unit == other.unit and abs(self.size / other.size - 1) < _SAME_STEP


def duration(length: StepLike, argument: str) -> pd.Timedelta:
    if isinstance(length, str):
        length = re.sub(r"(?<![A-Za-z])d$", "D", ("1" if length[:1].isalpha() else "") + length)
    try:
        return pd.Timedelta(length)
    except ValueError:
        raise ValueError(
            f"`{argument}` must be like '30s', '1h' or '14D'; got {length!r}."
        ) from None


def _months(microseconds: np.ndarray) -> np.ndarray:
    return microseconds.astype(np.int64).astype("M8[us]").astype("M8[M]").astype(float)


def _gaps(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    order = np.lexsort((values, owners))
    gaps = np.diff(values[order])[np.diff(owners[order]) == 0]
    return gaps[gaps > 0]


def usual_gap(gaps: np.ndarray) -> float:
    """The period of readings with jitter and dropouts: the mean of the shortest common gap."""
    period = float(np.percentile(gaps, 10, method="lower"))
    for _ in range(3):  # from the cluster's lower edge to its middle
        period = float(gaps[(gaps > 0.5 * period) & (gaps < 1.5 * period)].mean())
    counts = np.round(gaps / period)
    near = (counts >= 1) & (counts <= 4)
    return float(gaps[near].sum() / counts[near].sum())


def tidy(value: float, tolerance: float) -> float:
    """The roundest number, or reciprocal of one, within a relative tolerance."""
    for digits in range(1, 10):
        for candidate in (float(f"{value:.{digits}g}"), 1 / float(f"{1 / value:.{digits}g}")):
            if abs(candidate / value - 1) <= tolerance:
                return candidate
    return value


def _regular_gap(gaps: np.ndarray, per_second: float) -> float | None:
    least = float(f"{gaps.min():.9g}")
    if np.allclose(gaps / least, np.round(gaps / least), rtol=0, atol=1e-4):
        return least if np.median(gaps) <= 10 * least else None
    period = usual_gap(gaps)
    counts = np.round(gaps / period)
    error = abs(gaps / period - counts).max()
    by_chance = (2 * error) ** (len(gaps) - 1)
    if counts.min() < 1 or np.median(counts) > 10 or error > 0.42 or by_chance > 10 * _CHANCE:
        return None
    return per_second * tidy(period / per_second, max(error / np.sqrt(len(gaps)), 1e-9))


def infer_step(times: Times, owners: np.ndarray, name: str) -> Step | None:
    """None if no sequence has two times."""
    unit, whole_size = ("microseconds", DAY) if times.clock else ("numbers", 1)
    local_gaps = _gaps(times.local, owners)
    if not len(local_gaps):
        return None
    if times.clock and local_gaps.min() >= 28 * DAY:
        months = np.round(local_gaps / (30.4375 * DAY))
        near = abs(local_gaps / DAY - 30.4375 * months).max() < 3
        if near and (local_gaps % (7 * DAY)).any() and (local_gaps % (30 * DAY)).any():
            return Step(float(np.gcd.reduce(months.astype(int))), "months")
    whole = bool((times.local % whole_size == 0).all())
    whole = whole and bool(np.median(local_gaps) <= 31 * whole_size)
    found = [
        _regular_gap(gaps, 1e6 if times.clock else 1)
        for gaps in ([local_gaps, _gaps(times.absolute, owners)] if times.zoned else [local_gaps])
        if len(gaps)
    ]
    size = next((size for size in found if size), None)
    if whole and (size is None or size <= 3 * whole_size or size % whole_size):
        size = whole_size
    if size is None:
        example = "'1h' or '1D'" if times.clock else "60"
        raise ValueError(
            f"The times in {name!r} are irregular. Give a `step` to bin at, such as {example}."
        )
    return Step(float(size), unit)


def _nearest_steps(
    places: np.ndarray, owners: np.ndarray, channels: np.ndarray, known_regular: bool
) -> np.ndarray:
    """Each row's step if its sequence is regular apart from jitter, and otherwise NaN."""
    order = np.lexsort((places, owners))
    x, owner, channel = places[order], owners[order], channels[order]
    count, same_owner = owner.max() + 1, np.diff(owner, prepend=-1) == 0
    gaps = np.where(same_owner, np.diff(x, prepend=x[0]), 0)
    distinct = np.bincount(owner, gaps > 0, count)  # times after the first

    def worst(errors: np.ndarray) -> np.ndarray:
        largest = np.zeros(count)
        np.maximum.at(largest, owner, abs(errors))
        return largest

    def merges(steps: np.ndarray) -> np.ndarray:
        by = np.lexsort((x, channel, owner))
        together = ~(np.diff(steps[by]).astype(bool) | np.diff(channel[by]).astype(bool))
        merged = together & (np.diff(x[by]) > 0) & (np.diff(owner[by]) == 0)
        return np.bincount(owner[by][1:], merged, count) > 0

    angles = 2 * np.pi * (x % 1)
    phase = np.arctan2(*(np.bincount(owner, wave(angles), count) for wave in (np.sin, np.cos)))
    shifted = x - phase[owner] / (2 * np.pi)
    on_lattice, by_gaps = np.round(shifted), np.cumsum(np.round(gaps))
    lattice_error, gap_error = worst(shifted - on_lattice), worst(gaps - np.round(gaps))
    enough = distinct >= 2
    lattice = enough & ((distinct + 1) * (2 * lattice_error) ** distinct < _CHANCE)
    even = enough & (gap_error < _DRIFTING_GAP) & ((2 * gap_error) ** distinct < _CHANCE)
    steps = np.full(len(x), np.nan)
    for fits, candidate in ((even | known_regular, by_gaps), (lattice, on_lattice)):
        chosen = (fits & ~merges(candidate))[owner]
        steps[order[chosen]] = candidate[chosen]
    return steps


def positions(
    times: Times, owners: np.ndarray, channels: np.ndarray, step: Step, binning: bool
) -> np.ndarray:
    """Each row's step. Regular readings get one each; others fall into bins, or NaN without
    `binning`. Whole days follow local time."""
    if step.unit == "months":
        return _months(times.local) // step.size
    daily = step.size % DAY == 0
    clocks = [times.local, times.absolute] if daily else [times.absolute, times.local]
    scaled = clocks[0] / step.size
    if not times.zoned and (scaled == np.round(scaled)).all():
        return scaled
    steps = np.full(len(owners), np.nan)
    for known_regular in (False,) if binning else (False, True):
        for clock in clocks if times.zoned else clocks[:1]:
            if (left := np.isnan(steps)).any():
                steps[left] = _nearest_steps(
                    clock[left] / step.size, owners[left], channels[left], known_regular
                )
    # 0.3 / 0.1 is just under 3.
    bins = np.floor(scaled + 4 * np.spacing(abs(scaled)) + 1e-9)
    return np.where(np.isnan(steps) & binning, bins, steps)


def _check_unit(step: Step, times: Times, name: str) -> Step:
    if step.unit == "numbers" and times.monthly:
        return Step(step.size, "months")
    if (step.unit == "numbers") == times.clock:
        holds = "dates or times" if times.clock else "plain numbers"
        wanted = "'1h' or '1D'" if times.clock else "1"
        raise ValueError(
            f"{name!r} holds {holds}, so `step` must be like {wanted}, not {step.spelled!r}."
        )
    return step


def step_mismatch(fitted: StepLike, found: StepLike) -> ValueError:
    return ValueError(
        f"The model was fitted on steps of {fitted}, but this table has steps of {found}. "
        "Pass the same `step` to bin it."
    )


def place_rows(
    times: Times,
    owners: np.ndarray,
    channels: np.ndarray,
    step: StepLike | None,
    spacing: StepLike | None,
    name: str,
) -> tuple[np.ndarray, Step | None]:
    """Each row's step, and the step. `step` bins; the times must already keep to a `spacing`."""
    if not len(owners):
        return np.zeros(0), None
    if step is not None:
        given = _check_unit(Step.parse(step), times, name)
        return positions(times, owners, channels, given, binning=True), given
    if spacing is None:
        found = infer_step(times, owners, name)
        if found is None:
            return np.zeros(len(owners)), None
        return positions(times, owners, channels, found, binning=False), found

    expected = _check_unit(Step.parse(spacing), times, name)
    steps, gaps = positions(times, owners, channels, expected, False), _gaps(times.local, owners)
    if np.isnan(steps).any() or len(_gaps(steps, owners)) < len(gaps) / 2:
        found = infer_step(times, owners, name)
        raise step_mismatch(expected.spelled, found.spelled if found else "another size")
    # One sequence may skip steps; many that never have two in a row were measured less often.
    least = _gaps(steps, owners).min(initial=np.inf)
    if least > 1 and len(gaps) >= 20 and owners.max() >= 2:
        raise step_mismatch(expected.spelled, Step(least * expected.size, expected.unit).spelled)
    return steps, expected
