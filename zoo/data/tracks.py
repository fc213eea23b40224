"""One modality of many sequences, as views into an array that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from zoo.data import ragged
from zoo.data.cutting.window import Window
from zoo.kernels import windows

Rates = Mapping[str, float]


@dataclass(frozen=True)
class Track:
    """Sequence i has `lengths[i]` steps, filled from `counts[i]` rows of `values` at `starts[i]`.

    Those rows are its steps in order, unless there are `places`: then row r belongs to step
    `floor(places[r] - origins[i])`, and steps without a row are missing. Overlapping windows
    therefore cost no memory until `flat` or `padded` copies them.
    """

    values: np.ndarray
    starts: np.ndarray
    counts: np.ndarray
    lengths: np.ndarray
    places: np.ndarray | None = None
    origins: np.ndarray | None = None

    @classmethod
    def end_to_end(cls, values: np.ndarray, lengths: np.ndarray) -> "Track":
        """From (steps, channels) values that lie end to end, in the precision that they have."""
        return cls(values, ragged.starts_of(lengths), lengths, lengths)

    @classmethod
    def of(cls, values: np.ndarray, lengths: np.ndarray) -> "Track":
        """`end_to_end`, as float32."""
        values = np.ascontiguousarray(values, np.float32)
        return cls.end_to_end(values, np.asarray(lengths, np.intp))

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def __getitem__(self, chosen: np.ndarray | slice) -> "Track":
        origins = None if self.origins is None else self.origins[chosen]
        parts = self.starts[chosen], self.counts[chosen], self.lengths[chosen]
        return Track(self.values, *parts, self.places, origins)

    def with_values(self, values: np.ndarray) -> "Track":
        return replace(self, values=np.ascontiguousarray(values, np.float32))

    def emptied(self) -> "Track":
        """The same steps, with nothing measured."""
        return replace(self, counts=np.zeros_like(self.counts))

    def _copy(self, rows: int, targets: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        counts = np.minimum(self.counts, lengths)
        out = np.empty((rows, self.width), self.values.dtype)
        if self.places is not None or counts.sum() < rows:
            out.fill(np.nan)
        if self.places is None:
            windows.copy_rows(self.values, self.starts, counts, out, targets)
        else:
            windows.place_rows(
                self.values,
                self.starts,
                self.counts,
                self.places,
                self.origins,
                lengths,
                out,
                targets,
            )
        return out

    def flat(self) -> np.ndarray:
        """(steps, channels), end to end. It may be `values` itself."""
        targets, rows = ragged.starts_of(self.lengths), int(self.lengths.sum())
        whole = self.places is None and rows == len(self.values) == self.counts.sum()
        if whole and np.array_equal(targets, self.starts):
            return self.values
        return self._copy(rows, targets, self.lengths)

    def padded(self, steps: int | None = None, at_start: bool = False) -> np.ndarray:
        """(sequences, steps, channels), with NaN after each sequence's end or before its start."""
        steps, count = steps or max(1, int(self.lengths.max(initial=0))), len(self.lengths)
        lengths = np.minimum(self.lengths, steps)
        targets = np.arange(count) * steps + (steps - lengths if at_start else 0)
        out = self._copy(count * steps, targets, lengths)
        return out.reshape(count, steps, self.width)

    def measured_span(self) -> tuple[np.ndarray, np.ndarray]:
        """The first step with a measurement and the one after the last; inf and 0 if none has."""
        blank = np.isnan(self.values[:, 0])  # only these rows need their other channels read
        blank[blank] = np.isnan(self.values[blank]).all(axis=1)
        seen = np.flatnonzero(~blank)
        first, after = np.searchsorted(seen, [self.starts, self.starts + self.counts])
        rows = np.append(seen, 0)[[first, after - 1]]  # the 0 is for empty sequences to point at
        if self.places is None:
            steps = rows - self.starts
        else:
            steps = np.floor(np.append(self.places, 0)[rows] - self.origins)
            steps = steps.clip(0, self.lengths - 1)
        return np.where(after > first, steps[0], np.inf), np.where(after > first, steps[1] + 1, 0)

    def cropped(self, skipped: np.ndarray, lengths: np.ndarray) -> "Track":
        """Without the first `skipped` steps, and with these lengths."""
        if self.origins is not None:
            return replace(self, origins=self.origins + skipped, lengths=lengths)
        counts = np.clip(self.counts - skipped, 0, lengths)
        return Track(self.values, self.starts + np.minimum(skipped, self.counts), counts, lengths)


def joined(tracks: list[Track]) -> Track:
    if len(tracks) == 1:
        return tracks[0]
    lengths = np.concatenate([track.lengths for track in tracks])
    values = np.concatenate([track.flat() for track in tracks])
    return Track.end_to_end(values, lengths)


def is_one_rate(rates: Rates | None) -> bool:
    return rates is None or len(set(rates.values())) == 1


def grown_together(tracks: Mapping[str, Track]) -> dict[str, Track]:
    """Windows that share a time axis, each as long as its longest modality."""
    longest = np.max([track.lengths for track in tracks.values()], axis=0)
    return {name: t.cropped(t.lengths - longest, longest) for name, t in tracks.items()}


def shortened(
    tracks: Mapping[str, Track], most: Mapping[str, int], window: Window
) -> dict[str, Track]:
    """Windows that grew, with no more than their `most` last steps and no empty one gained."""
    ends = {
        m: t.cropped((t.lengths - most[m]).clip(0), t.lengths.clip(max=most[m]))
        for m, t in tracks.items()
    }
    spare = {name: np.zeros_like(track.lengths) for name, track in ends.items()}
    for name, track in ends.items():
        grown = np.flatnonzero(track.lengths > window.size(name))
        empty = np.isnan(track[grown].padded()).all(axis=2).cumprod(axis=1).sum(axis=1)
        spare[name][grown] = np.minimum(empty, track.lengths[grown] - window.size(name))
    if is_one_rate(window.rates):
        spare = dict.fromkeys(spare, np.min(list(spare.values()), axis=0))
    return {m: track.cropped(spare[m], track.lengths - spare[m]) for m, track in ends.items()}


def trimmed(
    tracks: Mapping[str, Track], rates: Rates | None, window: Window | None
) -> dict[str, Track]:
    """Without the time at either end in which nothing was measured, unless it is a window's.

    A partial window begins at its first reading. The start moves by whole periods of the slowest
    modality, so that all stay aligned.
    """
    whole = window is not None and window.whole
    if window and whole and not window.partial:
        return dict(tracks)
    slowest = min(rates.values()) if rates else 1
    pace = {name: rates[name] / slowest if rates else 1 for name in tracks}
    spans = {name: track.measured_span() for name, track in tracks.items()}
    lead = np.min([np.floor(first / pace[name] + 1e-6) for name, (first, _) in spans.items()], 0)
    lead[np.isinf(lead)] = 0
    common_end = np.max([after for _, after in spans.values()], axis=0)
    result = {}
    for name, track in tracks.items():
        skipped = np.floor(lead * pace[name] + 1e-6).astype(np.intp)
        end = common_end if is_one_rate(rates) else spans[name][1]
        end = track.lengths if whole else end
        result[name] = track.cropped(skipped, np.maximum(end.astype(np.intp) - skipped, 0))
    return result
