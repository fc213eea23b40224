"""One person's signals over time, each on its own clock."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from zoo.data import display
from zoo.data.cutting.clocks import infer_rate, seconds_from, time_kind
from zoo.errors import check_choice, check_modality_name, listed


class Recording:
    """Signals as they were measured. `zoo.windows` cuts recordings into `Sequences`.

    Args:
        signals: for each name, a Series or frame indexed by its own times. Times are timestamps,
            durations or numbers. Text columns are categories.
        subject: who it is. Folds keep a subject's windows together.
        static: facts that hold throughout, such as {"age": 31}.
        tags: times of button presses or other marks.
    """

    def __init__(
        self,
        signals: Mapping[str, pd.Series | pd.DataFrame],
        subject: Hashable = None,
        static: Mapping[str, object] | None = None,
        *,
        tags: Sequence[object] | pd.Index = (),
        source: str | None = None,
    ) -> None:
        if not isinstance(signals, Mapping) or not signals:
            raise ValueError("Give the signals as a dict, such as {'eda': series}.")
        self.signals = {name: _in_time_order(name, signal) for name, signal in signals.items()}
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

    def _with(self, signals: Mapping[str, pd.Series | pd.DataFrame]) -> "Recording":
        return Recording(signals, self.subject, self.static, tags=self._tags, source=self.source)

    def select(self, names: str | Sequence[str]) -> "Recording":
        """The same recording with only these signals."""
        for name in listed(names):
            check_choice("signal", name, self.signals)
        return self._with({name: self.signals[name] for name in listed(names)})

    def between(self, start: object = None, end: object = None) -> "Recording":
        """The readings from `start` to `end`, both included."""
        return self._with({name: signal.loc[start:end] for name, signal in self.signals.items()})

    def _rows(self) -> dict[str, dict[str, object]]:
        rows: dict[str, dict[str, object]] = {}
        for name, signal in self.signals.items():
            times = signal.index[:100_000]
            rate = infer_rate([seconds_from(times, times[0])]) if len(times) else None
            pace = ""
            if rate:
                clock = time_kind(times) != "numbers"
                pace = display.rate_text(rate.rate, clock) if rate.regular else "irregular"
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
        name = "Recording" if self.subject is None else f"Recording of {self.subject}"
        return name + (f" ({', '.join(facts)})" if facts else "")

    def __repr__(self) -> str:
        signals = [
            f"{name} ({row['rate'] or row['readings']})" for name, row in self._rows().items()
        ]
        return f"<{self._title()}: {', '.join(signals)}>"

    def _repr_html_(self) -> str:
        return display.html(self._title(), self._rows(), [self.source] if self.source else [])


def _in_time_order(name: str, signal: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
    check_modality_name(name)
    if not isinstance(signal, pd.Series | pd.DataFrame):
        raise TypeError(
            f"Signal {name!r} must be a pandas Series or frame indexed by time; "
            f"got {type(signal).__name__}."
        )
    index = signal.index
    if not len(index):
        return signal
    if index.dtype.kind not in "Mmfiu":
        raise ValueError(
            f"Signal {name!r} must be indexed by timestamps or numbers, not by {index.dtype} "
            f"such as {index[0]!r}. Convert the index with pandas.to_datetime."
        )
    if not index.is_monotonic_increasing:
        if index.hasnans:
            raise ValueError(f"Signal {name!r} has a reading without a time.")
        return signal.iloc[np.argsort(index, kind="stable")]
    return signal
