"""From raw values to a model's inputs, with statistics from the training rows only."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zoo.data.schema import Schema
from zoo.data.sequences import Sequences
from zoo.estimators.settings import Settings
from zoo.kernels import features
from zoo.kernels.features import OBSERVED, RECENCY, VALUE

_KINDS = {"none": [], "observed": [OBSERVED], "recency": [RECENCY], "both": [OBSERVED, RECENCY]}
_SUFFIXES = {VALUE: "", OBSERVED: " observed", RECENCY: " recency"}
_KNEE = 2.0


@dataclass
class Scaler:
    """Standard: mean and deviation. Robust: median and percentile range, with compressed tails."""

    centre: np.ndarray
    scale: np.ndarray
    robust: bool

    @classmethod
    def fit(cls, values: np.ndarray, robust: bool) -> "Scaler":
        centre, scale = np.zeros(values.shape[1]), np.full(values.shape[1], np.inf)
        for index, column in enumerate(values.T):
            seen = column[~np.isnan(column)].astype(float)
            if not len(seen):
                continue
            centre[index], spread = seen.mean(), seen.std()
            if robust:
                low, middle, high = np.percentile(seen, [16, 50, 84])  # ±1 deviation if normal
                if high > low:
                    centre[index], spread = middle, (high - low) / 2
            # An infinite scale silences a channel from which nothing could be learned.
            scale[index] = spread if seen.max() > seen.min() else np.inf
        return cls(centre, scale, robust)

    @property
    def knee(self) -> float:
        return _KNEE if self.robust else np.inf

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(values, np.float32)
        if not values.shape[1:] == self.centre.shape == self.scale.shape:
            raise ValueError(f"Expected {len(self.centre)} columns; got {values.shape[1]}.")
        return features.standardise(values, self.centre, self.scale, self.knee)

    def invert(self, z: np.ndarray) -> np.ndarray:
        beyond = np.maximum(abs(z) - self.knee, 0)
        z = z + np.sign(z) * (np.expm1(beyond) - beyond)
        return self.centre + z * np.where(np.isinf(self.scale), 0, self.scale)


@dataclass
class Preprocessor:
    """Scales, fills gaps, and adds channels that say where the gaps were."""

    schema: Schema
    scaler: Scaler
    static_scaler: Scaler
    columns: np.ndarray  # (channel, kind) for each output column
    carry: bool

    @classmethod
    def fit(cls, data: Sequences, settings: Settings) -> "Preprocessor":
        robust = settings.scaling == "robust"
        missing = np.isnan(data.values)
        gappy = missing.any(axis=0) & ~missing.all(axis=0)
        columns = []
        for span in data.spans().values():
            own = range(span.start, span.stop)
            # Channels that are always measured together need only one record of when.
            patterns = {missing[:, c].tobytes(): c for c in reversed(own) if gappy[c]}
            columns += [(c, VALUE) for c in own]
            columns += [
                (c, kind) for kind in _KINDS[settings.gaps] for c in sorted(patterns.values())
            ]
        scalers = Scaler.fit(data.values, robust), Scaler.fit(data.static, robust)
        return cls(Schema.of(data), *scalers, np.array(columns), settings.fill == "forward")

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Preprocessor":
        scalers = Scaler(**state["scaler"]), Scaler(**state["static_scaler"])
        columns = state["columns"]
        if ((columns < 0) | (columns >= (len(scalers[0].centre), len(_SUFFIXES)))).any():
            raise ValueError("its list of input columns is out of range")
        return cls(Schema(**state["schema"]), *scalers, columns, state["carry"])

    @cached_property
    def channels(self) -> dict[str, list[str]]:
        sources = [(m, name) for m, names in self.schema.channels.items() for name in names]
        channels: dict[str, list[str]] = {modality: [] for modality in self.schema.channels}
        for channel, kind in self.columns.tolist():
            modality, name = sources[channel]
            channels[modality].append(name + _SUFFIXES[kind])
        return channels

    def __call__(self, data: Sequences) -> Sequences:
        """`data` must already follow the schema."""
        values = features.fill_gaps(
            self.scaler(data.values), data.lengths, self.columns, self.carry
        )
        static = self.static_scaler(data.static)
        static[np.isnan(static)] = 0
        return data.replace(values=values, static=static, channels=self.channels)
