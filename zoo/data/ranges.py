"""What the training data looked like, so that data that is read differently can be refused."""

from dataclasses import dataclass

import numpy as np

from zoo.data.tracks import Track
from zoo.kernels.features import COUNT, MEAN, SD, summarise

_LEAST_SUBJECTS = 3  # fewer may simply be extreme
_LEAST_READINGS = 30  # of one subject
_IMPLAUSIBLE = 1e-6
_SAMPLED_VALUES = 100_000
_ADVICE = "If the change is real, pass allow_shift=True (or --allow-shift)."


def _sample(
    track: Track, subjects: np.ndarray, sequences: int, values: int
) -> tuple[Track, np.ndarray]:
    size = max(1.0, track.lengths.mean() * track.width)
    count = int(min(len(subjects), sequences, max(32, values / size)))
    rows = np.linspace(0, len(subjects) - 1, count).astype(np.intp)
    return track[rows], subjects[rows]


def _by_subject(statistic: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    codes, known = np.unique(subjects, return_inverse=True)[1], ~np.isnan(statistic)
    totals, counts = np.zeros((2, codes.max() + 1, statistic.shape[1]))
    np.add.at(totals, codes, np.where(known, statistic, 0))
    np.add.at(counts, codes, known)
    return totals / np.where(counts, counts, np.nan)


def _limits(column: np.ndarray) -> np.ndarray:
    seen = column[~np.isnan(column)]
    return np.percentile(seen, [1, 99]) if len(seen) else np.full(2, np.nan)


def _mostly_outside(found: np.ndarray, limits: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """Whether three quarters of a column lie on one side of its limits, widened by `margin`.

    Positive quantities are widened by ratio, since a change of unit multiplies them.
    """
    low, high = limits
    with np.errstate(all="ignore"):
        ratio, extra = (high / low) ** margin, (high - low) * margin
        below = np.where(low > 0, low / ratio, low - extra)
        above = np.where(
            low > 0, np.maximum(high * np.minimum(ratio, 4), high + extra), high + extra
        )
    count = (~np.isnan(found)).sum(axis=0)
    beyond = np.maximum((found < below).sum(axis=0), (found > above).sum(axis=0))
    return (count >= _LEAST_SUBJECTS) & (beyond >= 0.75 * count) & (high > low)


@dataclass(frozen=True)
class Ranges:
    """For each channel of one modality: how often it was present, and its usual values."""

    presence: np.ndarray  # the share of sequences that have it
    values: np.ndarray  # (2, channels): the 1st and 99th percentile
    spreads: np.ndarray  # the same, of the deviation within a sequence
    subjects: int

    @classmethod
    def fit(cls, track: Track, subjects: np.ndarray) -> "Ranges":
        sample, _ = _sample(track, subjects, 5000, 20 * _SAMPLED_VALUES)
        flat = sample.flat()
        summary = summarise(flat, sample.lengths)
        presence = (~np.isnan(summary[..., MEAN])).sum(axis=0) / (len(summary) + 2)
        limits = [np.transpose([_limits(c) for c in t.T]) for t in (flat, summary[..., SD])]
        return cls(presence, limits[0], limits[1], len(np.unique(subjects)))

    @classmethod
    def covering(cls, old: "Ranges | None", new: "Ranges") -> "Ranges":
        """For a model that has been trained on both."""
        if old is None:
            return new
        values, spreads = (
            np.array([np.fmin(first[0], second[0]), np.fmax(first[1], second[1])])
            for first, second in ((old.values, new.values), (old.spreads, new.spreads))
        )
        return cls(
            np.minimum(old.presence, new.presence), values, spreads, max(old.subjects, new.subjects)
        )

    def _impossible(self, summary: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """For each channel, whether one subject is further out, and for longer, than anyone can be.

        Skin in Fahrenheit reads over 2.3 times as high as in Celsius, and no racing heart does.
        """
        (low, high), means, spreads = self.values, summary[..., MEAN], summary[..., SD]
        widths = (high - low) * (4 + 8 / self.subjects)
        with np.errstate(all="ignore"):
            ratio = np.clip((high / low) ** 2, 2.3, 30)
            above = np.where(low > 0, np.maximum(high * ratio, high + widths), high + 2 * widths)
            below = np.where(low > 0, low / ratio, low - 2 * widths)
        # Where the range is that of motion within a sequence, a mean never gets far outside it.
        moves, reach = self.spreads[1] > (high - low) / 8, widths / 3
        above = np.where(moves, np.minimum(above, np.maximum(high + reach, 3.5 * high)), above)
        below = np.where(moves, np.maximum(below, low - reach), below)
        shaking = (spreads > 30 * self.spreads[1]) & (spreads > widths)
        shrunk = (spreads < self.spreads[0] / 100) & (abs(means) < (high - low) / 100)
        # A sensor that has come off reads one value throughout, which says nothing of its unit.
        far = (means > above) | shaking | (((means < below) | shrunk) & (spreads > 0))
        far &= (high > low) & (self.presence > 0.9)
        # As a limb turns, gravity moves from one axis to another.
        either = np.broadcast_to(far.any(axis=1, keepdims=True), far.shape)
        codes = np.unique(owners, return_inverse=True)[1]
        totals = np.zeros((codes.max() + 1, len(low), 4))
        np.add.at(totals, codes, np.dstack([far, either, ~np.isnan(means), summary[..., COUNT]]))
        own, outside, sequences, readings = np.moveaxis(totals, 2, 0)
        # One value for each sequence, such as an age, doesn't last.
        lasting = (sequences >= 3) & (readings >= _LEAST_READINGS) & (readings > sequences)
        return (lasting & (outside > 0.9 * sequences) & (own > sequences / 3)).any(axis=0)

    def check(self, track: Track, subjects: np.ndarray, names: list[str]) -> None:
        sample, owners = _sample(track, subjects, 128, _SAMPLED_VALUES)
        summary = summarise(sample.flat(), sample.lengths)
        means = _by_subject(summary[..., MEAN], owners)
        found = (~np.isnan(means)).sum(axis=0)
        if subjects.max() + 1 >= _LEAST_SUBJECTS:
            self._check_presence(track, int(subjects.max()) + 1, found == 0, names)
        margin = 1 / np.sqrt(np.maximum(found, 1)) + 1 / np.sqrt(self.subjects)
        shifted = _mostly_outside(means, self.values, margin)
        spreads = _by_subject(np.where(summary[..., SD] > 0, summary[..., SD], np.nan), owners)
        rescaled = _mostly_outside(spreads, self.spreads * [[0.5], [2]], margin / 2)
        rescaled &= np.median(track.lengths) >= 8
        if (far := shifted | rescaled | self._impossible(summary, owners)).any():
            index = int(far.argmax())
            low, high = _limits(sample.flat()[:, index])
            usual_low, usual_high = self.values[:, index]
            raise ValueError(
                f"{names[index]!r} runs from {low:.4g} to {high:.4g} here, but from "
                f"{usual_low:.4g} to {usual_high:.4g} in training. Is it in another unit? "
                f"{_ADVICE}"
            )

    def _check_presence(
        self, track: Track, subjects: int, unseen: np.ndarray, names: list[str]
    ) -> None:
        suspect = unseen & ((1 - self.presence) ** subjects < _IMPLAUSIBLE)
        if not suspect.any():
            return
        for rows in np.array_split(np.arange(len(track.lengths)), len(track.lengths) // 2000 + 1):
            suspect &= np.isnan(track[rows].flat()).all(axis=0)
        if suspect.any():
            index = int(suspect.argmax())
            raise ValueError(
                f"{names[index]!r} has no values in any of these {len(track.lengths):,} sequences, "
                f"but {self.presence[index]:.0%} had it in training. Was it renamed? {_ADVICE}"
            )


def check_not_blurred(names: list[str] | tuple[str, ...]) -> None:
    if names:
        raise ValueError(
            f"{names[0]!r} varies by less than float32 can hold at its size. Subtract its "
            "typical value first."
        )
