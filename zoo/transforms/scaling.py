"""Putting channels, static features and window features on one scale."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from zoo.data.sequences import FEATURES, Sequences
from zoo.data.tracks import Track
from zoo.kernels import features
from zoo.transforms.base import Batch, Transform
from zoo.transforms.operations import Tensor, TensorOps
from zoo.transforms.resolution import LAST_BITS

_KNEE = 2.0
_MOST_ROWS = 400_000


@dataclass(frozen=True)
class Scaler:
    """Standard: mean and deviation. Robust: median and percentile range, with compressed tails."""

    centre: np.ndarray
    scale: np.ndarray
    robust: bool

    @classmethod
    def fit(cls, values: np.ndarray, robust: bool, resolution: ArrayLike = 0.0) -> "Scaler":
        """No scale is below its column's `resolution`: a smaller difference may be rounding."""
        resolution = np.broadcast_to(resolution, values.shape[1])
        centre, scale = np.zeros(values.shape[1]), np.full(values.shape[1], np.inf)
        for index, column in enumerate(values.T):
            seen = column[~np.isnan(column)].astype(float)
            if not len(seen):
                continue
            centre[index], spread = seen.mean(), seen.std()
            least = resolution[index]
            if robust:
                sample = seen[:: len(seen) // _MOST_ROWS * 2 + 1]
                low, middle, high = np.percentile(sample, [16, 50, 84])  # ±1 deviation if normal
                if high - low > max(1e-4 * spread, least, LAST_BITS * abs(middle)):
                    centre[index], spread = middle, (high - low) / 2
            # An infinite scale silences a channel from which nothing could be learned.
            varies = np.ptp(seen) > max(least, LAST_BITS * abs(centre[index]))
            scale[index] = max(spread, least) if varies else np.inf
        return cls(centre, scale, robust)

    @property
    def knee(self) -> float:
        return _KNEE if self.robust else np.inf

    def apply(self, x: Tensor, xp: TensorOps) -> Tensor:
        """On the last axis. NaN stays NaN."""
        nearest = self.centre.astype(np.float32)
        rest = ((self.centre - nearest) / self.scale).astype(np.float32)  # counts at large offsets
        z = (x - nearest) * (1 / self.scale).astype(np.float32) - rest
        if not self.robust:
            return z
        beyond = xp.maximum(xp.abs(z) - _KNEE, 0.0)
        return xp.where(xp.isnan(x), x, xp.clip(z, -_KNEE, _KNEE) + xp.sign(z) * xp.log(1 + beyond))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """`apply` for (rows, columns) in one pass, since every prediction waits for it."""
        values = np.ascontiguousarray(values, np.float32)
        if not values.shape[1:] == self.centre.shape == self.scale.shape:
            raise ValueError(f"Expected {len(self.centre)} columns; got {values.shape[1]}.")
        return features.standardise(values, self.centre, self.scale, self.knee)

    def filled(self, values: np.ndarray) -> np.ndarray:
        """Scaled, with a missing value read as the typical one."""
        scaled = self(values)
        scaled[np.isnan(scaled)] = 0
        return scaled

    def apply_filled(self, x: Tensor, xp: TensorOps) -> Tensor:
        return xp.where(xp.isnan(x), 0.0, self.apply(x, xp))

    def invert(self, z: np.ndarray) -> np.ndarray:
        beyond = np.maximum(abs(z) - self.knee, 0)
        z = z + np.sign(z) * (np.expm1(beyond) - beyond)
        return self.centre + z * np.where(np.isinf(self.scale), 0, self.scale)


@dataclass(frozen=True)
class Scaling(Transform):
    """Only the modalities that have a scaler go on."""

    signals: dict[str, Scaler]
    static: Scaler
    features: Scaler | None

    @classmethod
    def fit(cls, data: Sequences, robust: bool, resolutions: Mapping[str, np.ndarray]) -> "Scaling":
        """`resolutions` are of the columns that were computed, by modality and for `FEATURES`."""
        signals = {
            name: Scaler.fit(track.flat(), robust, resolutions.get(name, 0.0))
            for name, track in data.tracks.items()
        }
        table = data.features
        whole = None if table is None else Scaler.fit(table, True, resolutions[FEATURES])
        return cls(signals, Scaler.fit(data.static, robust), whole)

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        signals = {
            name: xp.swapaxes(scaler.apply(xp.swapaxes(batch.signals[name], 1, 2), xp), 1, 2)
            for name, scaler in self.signals.items()
        }
        static = (
            self.static.apply_filled(batch.static, xp) if len(self.static.centre) else batch.static
        )
        whole = self.features and self.features.apply_filled(batch.features, xp)
        return replace(batch, signals=signals, static=static, features=whole)

    def __call__(self, data: Sequences) -> Sequences:
        tracks = {
            name: Track.of(scaler(data.tracks[name].flat()), data.tracks[name].lengths)
            for name, scaler in self.signals.items()
        }
        whole = self.features and data.features is not None and self.features.filled(data.features)
        return data.replace(tracks=tracks, static=self.static.filled(data.static), features=whole)


@dataclass(frozen=True)
class WindowScaling(Transform):
    """Standardises each channel within each sequence, which leaves only its shape."""

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        def standardised(_: str, x: Tensor) -> Tensor:
            centred = xp.centred(x, 2)
            spread = xp.sqrt(xp.mean_of(centred**2, 2))
            return centred / (spread + 1e-3 * xp.abs(xp.mean_of(x, 2)) + 1e-20)

        return batch.each(standardised)
