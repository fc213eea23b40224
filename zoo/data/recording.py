"""One person's signals over time, each on its own clock."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from zoo.data import display
from zoo.data.cutting.clocks import clock_of
from zoo.data.cutting.signals import check_no_repeated_hour, time_order
from zoo.data.cutting.timeline import UNITS, Timeline, raw_times, seconds_from, time_kind
from zoo.data.tables.cells import plain_values
from zoo.data.tables.times import plain_index
from zoo.errors import check_choice, check_modality_name, listed
from zoo.keywords import suggests_keywords

Readings: TypeAlias = pd.Series | pd.DataFrame


class Recording:
    """Signals as they were measured. `zoo.windows` cuts recordings into `Sequences`.

    Args:
        signals: for each name, a Series or frame indexed by its own times. Times are timestamps,
            durations or numbers. Text columns are categories.
        subject: who it is. Folds keep a subject's windows together.
        static: facts that hold throughout, such as {"age": 31}.
        name: tells a subject's recordings apart, for labels that have a `recording` column. By
            default it is the recording's position among those that are cut.
        time_unit: of times that are numbers, such as "s" or "ms", so that lengths can be like
            "2s". Unix times don't need one.
        beats: the signals that are intervals between heartbeats, in seconds or milliseconds. By
            default those whose values follow the gaps between their times; [] says that none is.
        tags: times of button presses or other marks.
        source: whom to credit for the data, which reports repeat.

    Example:
        >>> import pandas as pd, zoo
        >>> times = pd.date_range("2024-03-01", periods=240, freq="250ms")
        >>> zoo.Recording({"eda": pd.Series(0.4, times)}, "A")
        <Recording of A: eda (4 Hz)>
    """

    @suggests_keywords
    def __init__(
        self,
        signals: Mapping[str, Readings],
        subject: Hashable = None,
        static: Mapping[str, object] | None = None,
        *,
        name: Hashable = None,
        time_unit: str | None = None,
        beats: Sequence[str] | None = None,
        tags: Sequence[object] | pd.Index = (),
        source: str | None = None,
    ) -> None:
        if not isinstance(signals, Mapping) or not signals:
            raise ValueError("Give the signals as a dict, such as {'eda': series}.")
        check_choice("time_unit", time_unit, (None, *UNITS))
        self.signals = {key: _in_time_order(key, signal) for key, signal in signals.items()}
        self.name, self.time_unit = name, time_unit
        self.beats = None if beats is None else listed(beats)
        for key in self.beats or ():
            check_choice("signal", key, self.signals)
        self.subject, self.static = subject, {} if static is None else dict(static)
        self._tags, self.source = tags, source
        kinds = {time_kind(s.index): name for name, s in self.signals.items() if len(s)}
        if len(kinds) > 1:
            found = " and ".join(f"{name!r} has {kind}" for kind, name in kinds.items())
            raise ValueError(f"A recording's signals need times of one kind, but {found}.")

    @property
    def tags(self) -> pd.Index:
        return pd.Index(self._tags)

    def _edges(self, position: int) -> list[pd.Timestamp | float]:
        edges = [signal.index[position] for signal in self.signals.values() if len(signal)]
        if not edges:
            raise ValueError(f"The recording of {self.subject!r} has no readings.")
        return edges

    @property
    def start(self) -> pd.Timestamp | float:
        """The time of the first reading."""
        return min(self._edges(0))

    @property
    def end(self) -> pd.Timestamp | float:
        """The time of the last reading."""
        return max(self._edges(-1))

    def with_signals(self, signals: Mapping[str, Readings]) -> "Recording":
        """The same recording with these parts of its signals, unchecked."""
        changed = copy.copy(self)
        changed.signals, changed.static = dict(signals), dict(self.static)
        return changed

    def select(self, names: str | Sequence[str]) -> "Recording":
        """The same recording with only these signals."""
        for name in listed(names):
            check_choice("signal", name, self.signals)
        return self.with_signals({name: self.signals[name] for name in listed(names)})

    def between(self, start: object = None, end: object = None) -> "Recording":
        """The readings from `start` to `end`, both included."""
        return self.with_signals(
            {name: signal.loc[start:end] for name, signal in self.signals.items()}
        )

    def _rows(self) -> dict[str, dict[str, object]]:
        rows: dict[str, dict[str, object]] = {}
        for name, signal in self.signals.items():
            times, pace = signal.index[:20_000], ""
            if len(times) > 1:
                timeline = Timeline(times[:1]).with_unit(self.time_unit, wanted=False)
                gaps, values = np.diff(timeline.since(raw_times(times), 0)), signal.to_numpy()
                may_beat = (
                    self.beats is None and values.size == len(signal) and values.dtype.kind in "fiu"
                )
                readings = values.ravel()[1 : len(times)].astype(float) if may_beat else None
                clock = clock_of(gaps, readings, timeline.clock)
                pace = "irregular"
                if clock.beat or name in (self.beats or ()):
                    pace = "heartbeats"
                elif clock.regular:
                    pace = display.rate_text(1 / clock.step, timeline.clock)
            rows[name] = {
                "channels": display.names_text(list(getattr(signal, "columns", [name]))),
                "rate": pace,
                "readings": f"{len(signal):,}",
                "from": str(signal.index[0]) if len(signal) else "",
                "to": str(signal.index[-1]) if len(signal) else "",
            }
        return rows

    def _title(self) -> str:
        facts = [f"{name} {value}" for name, value in self.static.items()]
        facts += [f"{len(self._tags)} tags"] if len(self._tags) else []
        title = "Recording" if self.name is None else f"Recording {self.name}"
        title += "" if self.subject in (None, self.name) else f" of {self.subject}"
        return title + (f" ({', '.join(facts)})" if facts else "")

    def __repr__(self) -> str:
        signals = [
            f"{name} ({row['rate'] or row['readings']})" for name, row in self._rows().items()
        ]
        return f"<{self._title()}: {', '.join(signals)}>"

    def _repr_html_(self) -> str:
        return display.html(self._title(), self._rows(), [self.source] if self.source else [])


def _in_time_order(name: str, signal: Readings) -> Readings:
    check_modality_name(name)
    if not isinstance(signal, pd.Series | pd.DataFrame):
        raise TypeError(
            f"Signal {name!r} must be a pandas Series or frame indexed by time; "
            f"got {type(signal).__name__}."
        )
    if not len(signal):
        return signal
    if isinstance(signal, pd.Series):
        as_it_is = signal.dtype == "category"  # a label's classes
    else:
        as_it_is = signal.to_numpy().dtype.kind in "fiub"  # far quicker to ask than `dtypes`
    signal, index = signal if as_it_is else plain_values(signal), plain_index(signal.index)
    if index.dtype.kind not in "Mmfiu":
        raise ValueError(
            f"Signal {name!r} must be indexed by timestamps or numbers, not by {index.dtype} "
            f"such as {index[0]!r}. Convert the index with pandas.to_datetime."
        )
    if index.hasnans:
        raise ValueError(f"Signal {name!r} has a reading without a time.")
    if time_kind(index) == "times without a zone":
        advice = "Give them one, as with signal.tz_localize('Europe/Paris', ambiguous='infer')."
        check_no_repeated_hour(index.to_numpy(), f"signal {name!r}", advice)
    if not index.is_monotonic_increasing:
        times = seconds_from(index, index[0])
        rows, stamps = time_order(times, np.zeros(len(times), int), signal.to_numpy())
        signal, index = signal.iloc[rows], index[stamps]
    return signal if index is signal.index else signal.set_axis(index)
