"""Where windows end. Times count from each recording's origin."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from zoo.data import ragged
from zoo.data.cutting.placing import Placed
from zoo.data.cutting.signals import Pool
from zoo.data.cutting.window import Window
from zoo.data.limits import check_limit
from zoo.data.tracks import is_one_rate


@dataclass(frozen=True)
class Ends:
    owners: np.ndarray
    times: np.ndarray
    labels: np.ndarray | None = None
    at_labels: bool = False  # whether each was set by its label's time, and not by the stride
    jitter: float = 0.0  # of those labels' clock

    def __getitem__(self, rows: np.ndarray) -> "Ends":
        labels = None if self.labels is None else self.labels[rows]
        return replace(self, owners=self.owners[rows], times=self.times[rows], labels=labels)


def strided(lowest: np.ndarray, highest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the whole numbers from `lowest` to `highest`; and the pair that each is of."""
    counts = np.nan_to_num(np.floor(highest) - np.ceil(lowest) + 1).clip(0)
    check_limit("windows", counts.sum(), "Use a longer `stride`.")
    owners = ragged.owners(counts.astype(np.intp))
    return owners, np.ceil(lowest)[owners] + ragged.positions(counts.astype(np.intp))


class Laying:
    """Lays windows over the `placed` signals of a pool, whose recordings start at `first`.

    `last` is the latest that each recording's windows may end. `dropped` counts what is left out.
    """

    def __init__(
        self, pool: Pool, window: Window, placed: Mapping[str, Placed], first: np.ndarray
    ) -> None:
        self.pool, self.window, self.placed, self.timeline = pool, window, placed, pool.timeline
        self.everyone, self.dropped = np.arange(len(first)), Counter[str]()
        clocks = {name: window.clocks[name] for name in placed}
        # Ends that are as late as the jitter allows find every reading of their last step made.
        self.delay = max(clock.jitter for clock in clocks.values()) if window.closed else 0.0
        if self.timeline.origins.dtype.kind == "i":  # whole numbers get whole ends
            self.delay = np.ceil(self.delay / (self.timeline.unit or 1)) * (self.timeline.unit or 1)
        # A slow signal's last reading doesn't show that the fast ones went on for its whole step.
        even = {n: c.step for n, c in clocks.items() if c.regular or n in window.steady}
        lasts = []
        for name, signal in placed.items():
            last = np.fmax(pool.signals[name].extent()[1], signal.ticks.extent()[1])
            lasting = name in even and not window.closed
            lasts.append(self._later(last, min(even.values())) if lasting else last + self.delay)
        self.first, self.last = first, np.fmax.reduce(lasts)
        if "steps" in window.calendar:
            step = 1 / min(window.rates.values())
            self.first = self.timeline.floored(first, self.everyone, step)
            self.last = self.timeline.next_round(self.last - 0.01, self.everyone, step)

    def _later(self, times: np.ndarray, by: float) -> np.ndarray:
        return self.timeline.shifted(times, self.everyone, by, abs(by))

    def moved(self, ends: Ends, span: str, by: int = 1) -> Ends:
        """One "length" or "horizon" later, or with `by=-1` earlier."""
        size, counting = getattr(self.window, span), self.window.counting(span)
        times = self.timeline.shifted(ends.times, ends.owners, by * size, counting)
        return replace(ends, times=times)

    def keep(self, ends: Ends, passes: np.ndarray, rule: str) -> Ends:
        self.dropped[rule] += int(len(passes) - passes.sum())
        return ends if passes.all() else ends[passes]

    def every_stride(self, anchors: Ends, lowest: np.ndarray, highest: np.ndarray) -> Ends:
        """Whole strides from each anchor, within its limits. Each is labelled as its anchor."""
        window, counting = self.window, self.window.counting("stride")
        spare = self.timeline.bends(counting)  # one more on each side, as some strides are shorter
        lowest, highest = lowest - window.slack, highest + window.slack
        low, high = ((limit - anchors.times) / window.stride for limit in (lowest, highest))
        rows, strides = strided(low - spare, high + spare)
        ends = anchors[rows]
        times = self.timeline.shifted(ends.times, ends.owners, strides * window.stride, counting)
        ends = replace(ends, times=times)
        return ends[(times >= lowest[rows]) & (times <= highest[rows])] if spare else ends

    def first_whole(self) -> Ends:
        early = self.window.head_start if is_one_rate(self.window.rates) else 0.0
        return self.moved(Ends(self.everyone, self._later(self.first, -early)), "length")

    def sliding(self, after: float = -np.inf) -> Ends:
        """Every stride from the recording's start."""
        anchors = Ends(self.everyone, self.first_whole().times + self.delay)
        lowest = anchors.times
        if self.window.partial:
            lowest = self.first + (0 if self.window.closed else 2 * self.window.slack)
        return self.every_stride(anchors, np.maximum(lowest, after), self.last)
