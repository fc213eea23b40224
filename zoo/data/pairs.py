"""Pairs of samples, of which the first is preferred."""

import copy
import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csgraph

from zoo.data import arrays, listed_beats, pair_tables, ragged
from zoo.data.intervals import Arrays, Unit
from zoo.data.limits import check_limit
from zoo.data.samples import (
    MERGED,
    Kind,
    Samples,
    concatenate,
    in_order_of,
    kind_of,
    likely_kind,
    read_samples,
)
from zoo.data.sequences import Sequences
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.options import Options


def _first_twins(samples: Sequences) -> np.ndarray:
    """For each sample, the position of the first that equals it."""
    tracks = [
        (track.flat(), np.cumsum(track.lengths).tolist()) for track in samples.tracks.values()
    ]
    if kind_of(samples.channels) == "rr":  # equal intervals are one recording
        tracks = [(values[:, 0].copy(), ends) for values, ends in tracks]
    contents = (
        [values[start:end].tobytes() for start, end in pairwise([0, *ends])]
        for values, ends in tracks
    )
    known: dict[tuple[bytes, ...], int] = {}
    return np.array([known.setdefault(key, n) for n, key in enumerate(zip(*contents, strict=True))])


class Pairs:
    """Comparisons within subjects: `preferred[i]` should score higher than `other[i]`.

    Args:
        preferred, other: the samples on each side.
        groups: each pair's subject.
        kind: "rr" for lists of RR recordings, "features" for (pairs, features) arrays or frames,
            and "sequences" for lists of (time, channels) arrays. By default "rr", but for
            `Sequences` that are more than one signal of heartbeats.
        unit: for RR, "ms", "s", "peaks_ms" or "peaks_s".
        times: for RR, two lists: when each interval of `preferred` and of `other` ended.

    `recordings` are `Sequences` with each distinct sample once, and `index` is (pairs, 2) positions
    in them. `about` is a frame with what is known of each recording, such as its condition.

    Example:
        >>> import zoo
        >>> calm, tense = [[900, 950, 910], [880, 940, 900]], [[700, 705, 702]] * 2
        >>> zoo.Pairs(calm, tense, groups=["A", "B"])
        <Pairs: 2 pairs of 3 rr samples from 2 subjects>
    """

    source: str | None = None  # credit, or the fact that it is simulated
    columns: Options | None = None  # how a table was read, for the next one

    @suggests_keywords
    def __init__(
        self,
        preferred: Samples,
        other: Samples,
        groups: object = None,
        *,
        kind: Kind | None = None,
        unit: Unit = "ms",
        times: tuple[Arrays, Arrays] | None = None,
    ) -> None:
        first_times, second_times = times or (None, None)
        kind = kind or likely_kind(preferred)
        first = read_samples(preferred, kind, unit, first_times)
        second = in_order_of(read_samples(other, kind, unit, second_times), first.channels)
        if len(first) != len(second):
            raise ValueError(
                f"`preferred` has {len(first)} samples, but `other` has {len(second)}."
            )
        both = concatenate([first, second])
        self._fill(both, _first_twins(both).reshape(2, -1).T, groups, unit, None)

    def _fill(
        self,
        recordings: Sequences,
        index: np.ndarray,
        groups: object,
        unit: Unit,
        about: pd.DataFrame | None,
    ) -> None:
        used, positions = np.unique(index, return_inverse=True)
        self.recordings, self.index, self.unit = recordings[used], positions.reshape(-1, 2), unit
        self.groups = None if groups is None else arrays.per_sequence(groups, "groups", len(index))
        self.about = None if about is None else about.iloc[used].reset_index(drop=True)
        self.origin, self.rows = uuid.uuid4().hex, np.arange(len(index))  # both survive indexing

    @classmethod
    @suggests_keywords
    def from_ratings(
        cls,
        recordings: Samples,
        ratings: object,
        groups: object,
        *,
        kind: Kind | None = None,
        unit: Unit = "ms",
        conditions: object = None,
        times: Arrays | None = None,
    ) -> "Pairs":
        """Every two recordings of one subject with different ratings; the higher is preferred."""
        samples = read_samples(recordings, kind or likely_kind(recordings), unit, times)
        about = pd.DataFrame({"subject": arrays.per_sequence(groups, "groups", len(samples))})
        ordered = getattr(getattr(ratings, "dtype", None), "ordered", False)
        levels = arrays.per_sequence(ratings, "ratings", len(samples))
        if ordered:
            about["rating"] = pd.Categorical(cast(pd.Series, ratings)).codes
        else:
            about["rating"] = arrays.finite_floats(levels, "`ratings`")
        given = levels if conditions is None else conditions
        about["condition"] = arrays.per_sequence(given, "conditions", len(samples))
        return cls._within_subjects(samples, about, unit)

    @classmethod
    def _within_subjects(cls, samples: Sequences, about: pd.DataFrame, unit: Unit) -> "Pairs":
        subjects, rating = about.groupby("subject").indices.values(), about["rating"].to_numpy()
        check_limit("pairs", sum(len(rows) ** 2 // 2 for rows in subjects), "Use longer windows.")
        index = np.vstack(
            [rows[np.argwhere(rating[rows, None] > rating[rows])] for rows in subjects]
        )
        if not len(index):
            raise ValueError(
                "There are no pairs: no subject has recordings that are rated differently."
            )
        pairs = cls.__new__(cls)
        pairs._fill(samples, index, about["subject"].to_numpy()[index[:, 0]], unit, about)
        return pairs

    @classmethod
    @suggests_keywords
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        prefer: Sequence[object] | None = None,
        subject: str = "subject",
        condition: str = "condition",
        recording: str | None = None,
        value: str | Sequence[str] | None = None,
        time: str | None = None,
        seconds: float | None = None,
        kind: Kind = "rr",
        unit: Unit = "ms",
    ) -> "Pairs":
        """From a table of subjects, conditions and recordings.

        `prefer` lists conditions from most to least preferred; without it, `condition` is a rating.
        Each row is a beat, step or feature vector in the `value` column(s), and `recording`
        optionally tells a subject's recordings of one condition apart. Without `value`, the
        `recording` column holds whole arrays. `time` is when each row's beat ended, and
        `seconds` cuts RR recordings into windows by the clock.
        """
        columns = pair_tables.RecordingColumns(subject, condition, recording, value, time, seconds)
        pairs = cls._described(
            *pair_tables.recordings_in(frame, columns, kind, unit, prefer), prefer, unit
        )
        pairs.columns = asdict(columns)
        return pairs

    @classmethod
    @suggests_keywords
    def from_windows(
        cls, windows: Sequences, prefer: Sequence[object] | None = None, *, kind: Kind | None = None
    ) -> "Pairs":
        """From labelled `zoo.windows`: of heartbeats alone, or else of any signals.

        `prefer` lists labels from most to least preferred; without it, they are ratings. Windows
        whose beats fill less than their `min_coverage` are left out.
        """
        if windows.labels is None or windows.window is None:
            raise ValueError("Pairs need labelled windows: use zoo.windows(..., labels=...).")
        kind = kind or likely_kind(windows)
        samples = read_samples(windows, kind)
        about = pd.DataFrame(
            {"subject": windows.groups, "condition": windows.labels, "end": windows.ends}
        )
        kept = ~np.isnan(pair_tables.ratings_of(about["condition"], prefer))
        if kind == "rr":
            window = windows.window
            kept &= (
                listed_beats.coverage(samples.tracks["rr"], window.length) >= window.min_coverage
            )
        if not kept.any():
            raise ValueError(
                "There are no pairs: no window has enough beats. Lower `min_coverage`."
            )
        pairs = cls._described(samples[np.flatnonzero(kept)], about[kept], prefer, "ms")
        pairs.source = windows.source
        return pairs

    @classmethod
    def _described(
        cls, samples: Sequences, about: pd.DataFrame, prefer: Sequence[object] | None, unit: Unit
    ) -> "Pairs":
        about = about.assign(rating=pair_tables.ratings_of(about["condition"], prefer))
        return cls._within_subjects(samples, about.reset_index(drop=True), unit)

    @classmethod
    def from_authors_csv(cls, path: PathLike, prefer: str) -> "Pairs":
        """From either layout of the preference paper's files. `prefer` is "pre" or "post"."""
        preferred, other, kind = pair_tables.authors_layout(path, prefer)
        return cls(preferred, other, kind=kind)

    @property
    def kind(self) -> Kind:
        return kind_of(self.recordings.channels)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), 2

    @property
    def labels(self) -> np.ndarray:
        """Ones, as a target for `model.fit`: the first of each pair is preferred."""
        return np.ones(len(self), np.float32)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, key: ArrayLike | slice) -> "Pairs":
        chosen = np.atleast_1d(np.arange(len(self))[key])  # type: ignore[index]
        part, groups = copy.copy(self), None if self.groups is None else self.groups[chosen]
        part._fill(self.recordings, self.index[chosen], groups, self.unit, self.about)
        part.origin, part.rows = self.origin, self.rows[chosen]
        return part

    def swapped(self) -> "Pairs":
        """The same pairs with their sides exchanged."""
        swapped = copy.copy(self)
        swapped.index = self.index[:, ::-1]
        return swapped

    def subject_numbers(self) -> np.ndarray:
        """From `groups`. Without them, pairs linked by shared recordings count as one subject's."""
        return pd.factorize(self.components() if self.groups is None else self.groups)[0]

    def components(self) -> np.ndarray:
        links = coo_array((np.ones(len(self)), tuple(self.index.T)), (len(self.recordings),) * 2)
        return csgraph.connected_components(links, directed=False)[1][self.index[:, 0]]

    def with_recordings(self, recordings: Sequences) -> "Pairs":
        changed = copy.copy(self)
        changed.recordings = recordings
        return changed

    def by_subject(self) -> Sequences:
        """`recordings`, with the subjects as their `groups`."""
        subjects = np.zeros(len(self.recordings), np.intp)
        subjects[self.index] = self.subject_numbers()[:, None]
        return self.recordings.replace(groups=subjects)

    def inputs(self) -> dict[str, np.ndarray]:
        """The dict that a built ranking model takes. Values are not standardised."""
        array = ragged.pad(self._values(), self.recordings.lengths)
        array = array[:, 0] if self.kind == "features" else array
        return {"preferred": array[self.index[:, 0]], "other": array[self.index[:, 1]]}

    def _values(self) -> np.ndarray:
        return self.recordings.values[:, :1] if self.kind == "rr" else self.recordings.values

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.kind, self.subject_numbers().tolist())).encode())
        recordings, (track, *_) = self.recordings, self.recordings.tracks.values()
        if self.kind == "sequences" and MERGED not in recordings.channels:
            digest.update(recordings.fingerprint().encode())
            contents = [self.index]
        elif self.kind == "features":
            contents = [track.padded(), np.ones(len(recordings)), self.index]
        else:
            contents = [self._values(), recordings.lengths, self.index]
        if self.kind == "rr" and (track.flat()[:, 1] == 0).any():  # they had timestamps
            contents.append(listed_beats.durations(track))
        for array in contents:
            digest.update(array.astype(float).tobytes())
        return digest.hexdigest()

    def __repr__(self) -> str:
        subjects = "" if self.groups is None else f" from {len(pd.unique(self.groups)):,} subjects"
        text = (
            f"<Pairs: {len(self):,} pairs of {len(self.recordings):,} "
            f"{self.kind} samples{subjects}>"
        )
        return text + (f"\n{self.source}" if self.source else "")
