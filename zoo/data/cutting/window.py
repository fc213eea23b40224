"""How recordings are cut. A model keeps it, to cut new ones in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from zoo.data.cutting.clocks import Clock
from zoo.data.cutting.timeline import StepLike, Timeline, counts_days

MIN_COVERAGE = 0.7
EDGE = 1e-3  # of a step


@dataclass(frozen=True)
class Window:
    """Lengths are in seconds if `clock`, and otherwise in the unit of the times."""

    length: float
    stride: float
    clock: bool
    rates: dict[str, float]
    clocks: dict[str, Clock]
    steady: list[str]  # the signals that count towards the coverage
    horizon: float = 0.0
    closed: bool = False  # a window includes its end and not its start, instead of the reverse
    partial: bool = False
    min_coverage: float = MIN_COVERAGE
    label_at: str | None = None
    # Which of "length", "stride" and "horizon" follow the calendar, and "steps" if they are dates.
    calendar: list[str] = field(default_factory=list)
    # If not, as in format 2, a window goes by its stamps, never grows, and loses its empty edges.
    whole: bool = True
    unit: float = 1.0  # the length that 1 stands for in the windows' `ends`, if they are numbers
    beats: list[str] = field(default_factory=list)  # the signals that are read beat by beat

    @property
    def slack(self) -> float:
        """Times this close are equal."""
        return min(1e-6, EDGE / max(self.rates.values()))

    @property
    def nudge(self) -> float:
        """Added to a window's edges, so that a reading right on one falls on the proper side."""
        return self.slack if self.closed else -self.slack

    @property
    def head_start(self) -> float:
        """How long before its first reading a window that includes its end may start."""
        return 1 / min(self.rates.values()) if self.closed else 0.0

    def size(self, name: str) -> int:
        return int(np.ceil(self.length * self.rates[name] - EDGE))

    def counting(self, span: str) -> float:
        """The span's length if it follows the calendar, and otherwise 0, as `Timeline` takes it."""
        return float(getattr(self, span)) if span in self.calendar else 0.0

    def with_span(self, span: str, given: StepLike | None, timeline: Timeline) -> "Window":
        if given is None:
            return self
        size = timeline.length(given, "window" if span == "length" else span)
        calendar = [name for name in self.calendar if name != span]
        if counts_days(given):
            calendar.append(span)
        return replace(self, calendar=calendar, **{span: size})  # type: ignore[arg-type]

    def covers(self, coverage: np.ndarray, counts: Sequence[np.ndarray]) -> np.ndarray:
        """`counts` are each signal's readings. Without any, there is nothing to judge."""
        return (coverage >= self.min_coverage - 1e-9) & np.any(counts, axis=0)
