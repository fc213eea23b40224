"""Filling gaps from the past, and adding channels that say where they were."""

from dataclasses import dataclass

import numpy as np

from zoo.data.sequences import Sequences
from zoo.data.tracks import Track
from zoo.kernels import features
from zoo.kernels.features import OBSERVED, RECENCY, VALUE
from zoo.transforms.base import Batch, Transform
from zoo.transforms.operations import Tensor, TensorOps

KINDS = {"none": [], "observed": [OBSERVED], "recency": [RECENCY], "both": [OBSERVED, RECENCY]}
_SUFFIXES = {VALUE: "", OBSERVED: " observed", RECENCY: " recency"}


@dataclass(frozen=True)
class GapFilling(Transform):
    """A gap gets the last value if `carry`, and otherwise 0. See `features.fill_gaps`."""

    columns: dict[str, np.ndarray]  # (channel, kind) for each column that comes out
    carry: bool

    @classmethod
    def fit(cls, data: Sequences, gaps: str, carry: bool) -> "GapFilling":
        columns = {}
        for name, track in data.tracks.items():
            missing, channels = np.isnan(track.flat()), range(track.width)
            gappy = missing.any(axis=0) & ~missing.all(axis=0)
            # Channels that are always measured together need only one record of when.
            patterns = {missing[:, c].tobytes(): c for c in reversed(channels) if gappy[c]}
            added = [(c, kind) for kind in KINDS[gaps] for c in sorted(patterns.values())]
            columns[name] = np.array([(c, VALUE) for c in channels] + added)
        return cls(columns, carry)

    def _check(self, widths: dict[str, int]) -> None:
        """The kernel follows these numbers unchecked, and they may come from a file."""
        for name, columns in self.columns.items():
            channels, kinds = zip(*columns.tolist(), strict=True)
            if (
                min(*channels, *kinds) < 0
                or max(channels) >= widths[name]
                or max(kinds) >= len(_SUFFIXES)
            ):
                raise ValueError("The model's list of input columns is damaged.")

    def renamed(self, channels: dict[str, list[str]]) -> dict[str, list[str]]:
        return {
            modality: [
                names[channel] + _SUFFIXES[kind]
                for channel, kind in self.columns[modality].tolist()
            ]
            for modality, names in channels.items()
        }

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        def filled(name: str, x: Tensor) -> Tensor:
            missing, steps = xp.isnan(x), xp.floats(xp.steps(x))
            seen, values = xp.floats(xp.logical_not(missing)), xp.where(missing, 0.0, x)
            so_far = xp.cumsum(seen, axis=2)
            measured_steps = xp.sort(xp.where(missing, 1e9, steps), axis=-1)
            latest = xp.where(so_far > 0, xp.pick(measured_steps, xp.integers(so_far) - 1), 0.0)
            if self.carry:
                values = xp.pick(values, xp.integers(latest))
            recency = xp.where(so_far > 0, 1 / (1 + steps - latest), 0.0)
            channel, kind = self.columns[name].T
            chosen = (kind * x.shape[1] + channel).astype(np.int32)
            return xp.take(xp.concatenate([values, seen, recency], axis=1), chosen, axis=1)

        return batch.each(filled).padded(xp)

    def __call__(self, data: Sequences) -> Sequences:
        self._check({name: track.width for name, track in data.tracks.items()})
        tracks = {
            name: Track.of(
                features.fill_gaps(t.flat(), t.lengths, self.columns[name], self.carry), t.lengths
            )
            for name, t in data.tracks.items()
        }
        return data.replace(tracks=tracks, channels=self.renamed(data.channels))
