"""From raw samples to the standardised windows that a ranking model reads."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from zoo.data import hrv, ragged
from zoo.data.samples import Samples, read_samples
from zoo.errors import check_count
from zoo.estimators.preprocessing import Scaler
from zoo.kernels import features, heartbeats

_PAPER_BEATS = 60


class Windows(NamedTuple):
    """Every sample's windows in order, and how many each sample has (at least one)."""

    inputs: Samples
    counts: np.ndarray

    def of(self, samples: np.ndarray) -> "Windows":
        chosen = ragged.rows_of(self.counts, samples)
        return Windows(self.inputs[chosen], self.counts[samples])

    def mean(self, per_window: np.ndarray) -> np.ndarray:
        """From a row for each window to a row for each sample."""
        if len(per_window) == len(self.counts):
            return per_window
        sums = np.add.reduceat(per_window, ragged.starts_of(self.counts))
        return (sums.T / self.counts.astype(sums.dtype)).T


def _within_each(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    summary = features.summarise(values, lengths)[:, 0]
    deviation = np.where(summary[:, 3] > 1e-3, summary[:, 3], np.inf)
    return (values[:, 0] - summary[:, 0].repeat(lengths)) / deviation.repeat(lengths)


@dataclass
class SampleInputs:
    """Recurrent models read RR standardised within the window, and by the training set.

    The others read HRV features of RR, or each channel's summaries of other sequences.
    """

    kind: str
    unit: str
    names: list[str] | None
    channels: int
    recurrent: bool
    clean: bool
    window: int
    scaler: Any = None

    @classmethod
    def fit(
        cls,
        samples: Samples,
        unit: str,
        recurrent: bool,
        clean: bool,
        window: int | None,
        robust: bool,
    ) -> tuple["SampleInputs", Windows]:
        if window is None:
            window = (
                _PAPER_BEATS
                if recurrent and samples.kind == "rr"
                else max(1, samples.lengths.max())
            )
        check_count("window", window)
        own = cls(
            samples.kind,
            unit,
            samples.names,
            samples.values.shape[1],
            recurrent,
            clean,
            int(window),
        )
        raw = own._unscaled(samples)
        own.scaler = Scaler.fit(raw.inputs.values, robust)
        return own, own._scaled(raw)

    def read(self, samples: Any) -> Samples:
        samples = read_samples(samples, self.kind, self.unit).in_order_of(self.names)
        if samples.values.shape[1] != self.channels:
            given = samples.values.shape[1]
            raise ValueError(
                f"The samples have {given} channels, but the ranker has {self.channels}."
            )
        return samples

    def __call__(self, samples: Any) -> Windows:
        return self._scaled(self._unscaled(self.read(samples)))

    def kept_rows(self, samples: Samples) -> np.ndarray:
        cleans = self.kind == "rr" and self.clean
        return hrv.is_normal(samples) if cleans else np.ones(len(samples.values), bool)

    def _unscaled(self, samples: Samples) -> Windows:
        samples = samples.keep_rows(self.kept_rows(samples))
        counts = np.maximum(-(-samples.lengths // self.window), 1)
        whole, parts = samples.lengths.repeat(counts), counts.repeat(counts)
        lengths = whole // parts + (ragged.positions(counts) < whole % parts)
        if self.recurrent:
            kind = "sequences" if self.kind == "features" else self.kind
            return Windows(Samples(kind, samples.values, lengths), counts)
        table = samples.values
        if self.kind == "rr":
            table = heartbeats.variability(table.ravel(), lengths)
        elif self.kind == "sequences":
            table = features.summarise(table, lengths)[:, :, :-1].reshape(len(lengths), -1)
        return Windows(Samples("features", table, np.ones_like(lengths)), counts)

    def _scaled(self, raw: Windows) -> Windows:
        inputs = raw.inputs
        values = self.scaler(inputs.values)
        values[np.isnan(values)] = 0
        if inputs.kind == "rr":
            local = _within_each(inputs.values, inputs.lengths)
            values = np.column_stack([local.astype(np.float32), values])
            inputs = replace(inputs, kind="sequences")
        return Windows(replace(inputs, values=values), raw.counts)
