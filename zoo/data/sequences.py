"""Ragged, gappy, multimodal sequences with their static features, labels and subjects."""

import copy
import hashlib
import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data import arrays, display, listed_beats
from zoo.data.categories import Columns, encode_frame
from zoo.data.cutting.heartbeats import BEAT_RATE, on_steps
from zoo.data.parts import Parts
from zoo.data.tables.frames import TableOptions, parts_from_frame
from zoo.data.tracks import Track, is_one_rate, trimmed
from zoo.errors import check_choice, listed
from zoo.keywords import lists_options, suggests_keywords

_PER_SEQUENCE: tuple[str, ...] = ("static", "labels", "groups", "ids", "rows", "features")
_PER_SEQUENCE += ("ends", "coverage", "recordings")
FEATURES = "window_features"  # the key of a network's input


class Sequences:
    """A data set in raw units. NaN means missing.

    Args:
        modalities: for each name, a (sequences, time, channels) array or a list of
            (time, channels) arrays. A sequence's modalities start at the same moment.
        static: (sequences, features) array, or a frame, whose text columns become categories.
        labels, groups, ids: one value a sequence. `groups` names the subject; without it, equal
            ids are one subject. A Series or frame that is indexed by the ids is matched to them.
        rates: each modality's samples per second. Without it, they share one time axis.
        lengths, pad_value: how the arrays are padded, unless with NaN. Data that looks
            zero-padded is refused without them; `pad_value=nan` says that the zeros are real.
        channels: names of each modality's channels. Named channels are matched by name.
        time_axis: 2 for (sequences, channels, time), as aeon and tsai have it. Arrays that look
            like that are refused without it; 1 says that they aren't.
        beats: the modalities that list intervals between heartbeats, in seconds or milliseconds.
            Any others then need `rates`.

    Time at either end without any measurement is dropped. Windows of recordings keep theirs, and
    also have `ends`, `coverage`, `recordings` (each one's name) and `window`. A modality in
    `beats` has four steps a second, with each interval at the step in which it ended.

    Example:
        >>> import numpy as np, zoo
        >>> stays = [np.ones((5, 2)), np.ones((8, 2))]
        >>> zoo.Sequences({"vitals": stays}, labels=["home", "icu"]).shape
        (2, 8, 2)
    """

    @suggests_keywords
    def __init__(
        self,
        modalities: Mapping[str, arrays.Modality],
        static: object = None,
        labels: object = None,
        groups: object = None,
        *,
        ids: object = None,
        rates: Mapping[str, float] | None = None,
        lengths: ArrayLike | None = None,
        pad_value: float | None = None,
        channels: Mapping[str, Sequence[str]] | None = None,
        time_axis: int | None = None,
        beats: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(modalities, Mapping) or not modalities:
            raise ValueError("Give the modalities as a dict, such as {'vitals': array}.")
        beats = listed(beats)
        if beats:
            for name in beats:
                check_choice("modality", name, modalities)
                if name in (rates or {}) or lengths is not None or pad_value is not None:
                    raise ValueError(
                        f"Heartbeats, as {name!r}, take no rate and no padding but NaN."
                    )
            modalities = {**modalities, **{m: on_steps(m, modalities[m]) for m in beats}}
            rates = {**(rates or {}), **dict.fromkeys(beats, BEAT_RATE)}
        rates = _checked_rates(rates, list(modalities))
        modalities = {
            name: arrays.time_first(
                values, time_axis or (1 if name in (channels or {}) else None), name
            )
            for name, values in modalities.items()
        }
        if beats and is_one_rate(rates):  # that is by chance, so they needn't end together
            tracks = _to_one_length(modalities)
        else:
            tracks = arrays.read_tracks(modalities, rates, lengths, pad_value)
        for name in channels or {}:
            check_choice("modality", name, tracks)
        names = {
            name: _channel_names(name, track.width, (channels or {}).get(name), modalities[name])
            for name, track in tracks.items()
        }
        blurred = [
            names[name][index]
            for name, values in modalities.items()
            for index in np.flatnonzero(arrays.blurred_channels(values))
        ]
        parts = Parts(tracks, names, blurred=blurred, rates=rates, beats=beats)
        self._fill(replace(parts, static=static, labels=labels, groups=groups, ids=ids))

    def _fill(self, parts: Parts) -> None:
        count = len(next(iter(parts.tracks.values())).lengths)
        if not count:
            raise ValueError("There are no sequences.")
        self.tracks = trimmed(parts.tracks, parts.rates, parts.window)
        self.channels, self.rates = parts.channels, parts.rates
        self.beats = parts.beats
        self.has_ids = parts.ids is not None
        self.ids = (
            arrays.per_sequence(parts.ids, "ids", count) if self.has_ids else np.arange(count)
        )
        # Columns of the table that the ids came from are in their order already.
        rows = parts.ids.index if isinstance(parts.ids, pd.Series) else None

        def matched(values: object, what: str) -> object:
            same_table = isinstance(values, pd.Series | pd.DataFrame) and values.index.equals(rows)
            return values if same_table else arrays.by_id(values, self._own_ids, what)

        static = _static_columns(matched(parts.static, "static"), count)
        self.static = arrays.finite_floats(static.values, "`static`")
        self.static_names, self.categories = static.names, parts.categories | static.categories
        self.blurred = parts.blurred + [
            static.names[index] for index in np.flatnonzero(arrays.is_blurred(static.values))
        ]
        self.labels, self.groups = (
            None if values is None else arrays.per_sequence(matched(values, what), what, count)
            for what, values in (("labels", parts.labels), ("groups", parts.groups))
        )
        self.ends, self.coverage, self.window = parts.ends, parts.coverage, parts.window
        self.recordings = parts.recordings
        self.columns: dict[str, Any] | None = parts.columns  # `read_table`'s, for the next table
        self.features: np.ndarray | None = None  # of whole sequences, once they are prepared
        self.source: str | None = None  # credit, or the fact that it is simulated
        self.details = parts.details  # what a builder found on the way; never an input
        self.origin, self.rows = uuid.uuid4().hex, np.arange(count)  # both survive indexing

    @classmethod
    def assemble(cls, parts: Parts) -> "Sequences":
        data = cls.__new__(cls)
        data._fill(parts)
        return data

    @classmethod
    def from_flat(
        cls,
        values: np.ndarray,
        lengths: np.ndarray,
        channels: Mapping[str, Sequence[str]],
        static: object = None,
        labels: object = None,
        groups: object = None,
        ids: object = None,
    ) -> "Sequences":
        """From all steps end to end, as (steps, channels), and each sequence's length."""
        names = {name: list(own) for name, own in channels.items()}
        every = [name for own in names.values() for name in own]
        if np.shape(values) != (np.sum(lengths), len(every)):
            raise ValueError(
                f"`values` of shape {np.shape(values)} don't match lengths and channels."
            )
        floats = arrays.finite_floats(values, "The data")
        tracks = {name: Track.of(floats[:, span], lengths) for name, span in _spans(names).items()}
        blurred = [every[index] for index in np.flatnonzero(arrays.is_blurred(np.asarray(values)))]
        parts = Parts(tracks, names, blurred=blurred)
        return cls.assemble(replace(parts, static=static, labels=labels, groups=groups, ids=ids))

    @classmethod
    @lists_options
    def from_frame(cls, frame: pd.DataFrame, **options: Unpack[TableOptions]) -> "Sequences":
        """From a frame with one row for each id and time.

        The `options` are `zoo.read_table`'s, but for those about files; `id` is required.

        >>> import pandas as pd, zoo
        >>> frame = pd.DataFrame({"who": list("AAAB"), "day": [1, 2, 4, 1], "hr": [61, 63, 62, 75]})
        >>> data = zoo.Sequences.from_frame(frame, id="who", time="day", modalities={"heart": "hr"})
        >>> data.inputs()["heart"][..., 0].tolist()
        [[61.0, 63.0, nan, 62.0], [75.0, nan, nan, nan]]
        """
        return cls.assemble(parts_from_frame(frame, options))

    @property
    def _own_ids(self) -> np.ndarray | None:
        return self.ids if self.has_ids else None

    @property
    def modalities(self) -> dict[str, int]:
        return {name: len(channels) for name, channels in self.channels.items()}

    @property
    def one_rate(self) -> bool:
        return is_one_rate(self.rates)

    @property
    def paces(self) -> dict[str, float]:
        """Each modality's samples for one of the fastest modality's."""
        return paces_of(self.tracks, self.rates)

    @property
    def lengths(self) -> np.ndarray:
        """Each sequence's steps, at the fastest rate."""
        if self.one_rate:
            return next(iter(self.tracks.values())).lengths
        spans = [self.tracks[name].lengths / pace for name, pace in self.paces.items()]
        return np.ceil(np.max(spans, axis=0) - 1e-6).astype(np.intp)

    @property
    def values(self) -> np.ndarray:
        """All steps end to end, as (steps, channels)."""
        if not self.one_rate:
            raise ValueError("These modalities have different rates; use `inputs()`.")
        return np.hstack([track.flat() for track in self.tracks.values()])

    @property
    def shape(self) -> tuple[int, int, int]:
        """(sequences, longest length, channels)."""
        return len(self), int(self.lengths.max(initial=0)), sum(self.modalities.values())

    def subject_numbers(self) -> np.ndarray:
        """From `groups`, else from the ids."""
        return pd.factorize(self.ids if self.groups is None else self.groups)[0]

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("Sequences are ragged, and no array. Use `inputs()`, or a zoo estimator.")

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, key: ArrayLike | slice | tuple[object, ...]) -> "Sequences":
        if isinstance(key, tuple) and key[1:] == (Ellipsis,):  # how scikit-learn indexes
            key = np.asarray(key[0])
        are_rows = isinstance(key, np.ndarray) and key.ndim == 1 and key.dtype.kind == "i"
        chosen = np.atleast_1d(key if are_rows else np.arange(len(self))[key])  # type: ignore[index,arg-type]
        changes = {n: v[chosen] for n in _PER_SEQUENCE if (v := getattr(self, n)) is not None}
        return self.replace(
            tracks={m: track[chosen] for m, track in self.tracks.items()}, **changes
        )

    def replace(self, **attributes: object) -> "Sequences":
        """A shallow copy with some attributes changed, unchecked."""
        changed = copy.copy(self)
        if isinstance(values := attributes.pop("values", None), np.ndarray):
            changed.tracks = {
                m: Track.of(values[:, s], self.lengths) for m, s in self.spans().items()
            }
        vars(changed).update(attributes)
        return changed

    def renumbered(self) -> "Sequences":
        """With `rows` that count from 0, so that what is made of these can be traced back."""
        return self.replace(rows=np.arange(len(self)))

    def labelled(self, labels: object = None, groups: object = None) -> "Sequences":
        """With any labels and groups that were passed beside the data."""
        changes = {
            name: arrays.per_sequence(arrays.by_id(values, self._own_ids, name), name, len(self))
            for name, values in (("labels", labels), ("groups", groups))
            if values is not None
        }
        return self.replace(**changes) if changes else self

    def spans(self) -> dict[str, slice]:
        """Each modality's columns of `values`."""
        return _spans(self.channels)

    def select(self, modalities: Sequence[str]) -> "Sequences":
        """The same sequences with only these modalities."""
        for name in modalities:
            check_choice("modality", name, self.channels)
        rates = self.rates and {name: self.rates[name] for name in modalities}
        tracks = trimmed({name: self.tracks[name] for name in modalities}, rates, self.window)
        columns = self.columns and {
            **self.columns,
            "modalities": {name: self.columns["modalities"][name] for name in modalities},
        }
        return self.replace(
            tracks=tracks,
            channels={name: self.channels[name] for name in modalities},
            rates=rates,
            columns=columns,
            beats=[name for name in self.beats if name in modalities],
            window=self.window and replace(self.window, rates=rates or {}),
        )

    def inputs(self, steps: int | None = None) -> dict[str, np.ndarray]:
        """The NaN-padded dict that a built model takes. Values are not standardised.

        `steps` fixes the length of the fastest modality.
        """
        steps = steps or max(1, int(self.lengths.max(initial=0)))
        inputs = {
            name: self.tracks[name].padded(samples_in(steps, pace))
            for name, pace in self.paces.items()
        }
        return inputs | self.flat_inputs()

    def to_list(self) -> list[np.ndarray]:
        """Each sequence's (time, channels) values, or for a ranker's heartbeats its intervals."""
        if self.channels == listed_beats.CHANNELS:
            return listed_beats.to_list(self.tracks["rr"])
        return np.split(self.values, np.cumsum(self.lengths)[:-1])[: len(self)]

    def flat_inputs(self) -> dict[str, np.ndarray]:
        """The inputs that have no time axis."""
        inputs = {"static": self.static} if self.static_names else {}
        return inputs if self.features is None else inputs | {FEATURES: self.features}

    def fingerprint(self) -> str:
        """Equal for equal data, so that stored work is never resumed on other data."""
        digest = hashlib.sha256(repr((self.channels, self.static_names)).encode())
        if self.rates is None:
            contents = [self.values]
        else:  # overlapping windows may be far larger than the recordings that they view
            digest.update(repr(self.rates).encode())
            fields = [value for track in self.tracks.values() for value in vars(track).values()]
            contents = [value for value in fields if value is not None]
        for array in (*contents, self.static):
            digest.update(np.where(np.isnan(array), np.float32("nan"), array).tobytes())
        for column in (self.lengths, self.labels, self.groups):
            digest.update(repr(None if column is None else column.tolist()).encode())
        return digest.hexdigest()

    def describe(self) -> str:
        steps = f"{self.lengths.min()} to {self.lengths.max()}" if len(self) else "no"
        noun = "sequences" if self.window is None else "windows"
        facts = [f"{len(self):,} {noun} of {steps} steps", f"modalities {self.modalities}"]
        if self.beats:
            facts.append(f"heartbeats in {', '.join(self.beats)}")
        facts.append(f"{len(self.static_names)} static")
        if self.labels is not None:
            facts.append(f"labels {display.labels_text(self.labels)}")
        if self.groups is not None:
            facts.append(f"{len(pd.unique(self.groups)):,} subjects")
        return "; ".join(facts)

    def _notes(self) -> list[str]:
        dropped = dict(self.details.get("dropped", ())) if self.window else {}
        counts = ", ".join(f"{count:,} {rule}" for rule, count in dropped.items() if count)
        return [text for text in (counts and f"Dropped: {counts}.", self.source) if text]

    def __repr__(self) -> str:
        return "\n".join([f"<Sequences: {self.describe()}>", *self._notes()])

    def _repr_html_(self) -> str:
        sample = self[:: len(self) // 1000 + 1]
        rows = {
            name: {
                "channels": display.names_text(self.channels[name]),
                "rate": display.rate_text(self.rates[name], not self.window or self.window.clock)
                if self.rates
                else "",
                "longest": track.lengths.max(initial=0),
                "measured": display.measured_text(sample.tracks[name].flat()),
            }
            for name, track in self.tracks.items()
        }
        return display.html(f"Sequences: {self.describe()}", rows, self._notes())


def paces_of(modalities: Collection[str], rates: Mapping[str, float] | None) -> dict[str, float]:
    rates = rates or dict.fromkeys(modalities, 1.0)
    return {name: rates[name] / max(rates.values()) for name in modalities}


def samples_in(steps: int, pace: float) -> int:
    return max(1, int(np.ceil(steps * pace - 1e-6)))


def numbered(name: str, count: int) -> list[str]:
    """The names of channels or static features that came without any."""
    return [f"{name}[{index}]" for index in range(count)]


def _spans(channels: Mapping[str, Sequence[str]]) -> dict[str, slice]:
    spans, start = {}, 0
    for name, names in channels.items():
        spans[name] = slice(start, start + len(names))
        start += len(names)
    return spans


def _to_one_length(modalities: Mapping[str, arrays.Modality]) -> dict[str, Track]:
    tracks = {m: arrays.read_tracks({m: x}, None, None, None)[m] for m, x in modalities.items()}
    if len(counts := {len(track.lengths) for track in tracks.values()}) > 1:
        raise ValueError(f"The modalities must have as many sequences; got {sorted(counts)}.")
    longest = np.max([track.lengths for track in tracks.values()], axis=0)
    return {name: track.cropped(0 * longest, longest) for name, track in tracks.items()}


def _checked_rates(rates: Mapping[str, float] | None, names: list[str]) -> dict[str, float] | None:
    if rates is None:
        return None
    if not isinstance(rates, Mapping) or set(rates) != set(names):
        raise ValueError(f"`rates` must give a rate for each of {names}; got {rates!r}.")
    if not all(0 < rate < np.inf for rate in rates.values()):
        raise ValueError(f"`rates` must be positive; got {dict(rates)}.")
    return {name: float(rates[name]) for name in names}


def _static_columns(static: object, count: int) -> Columns:
    if isinstance(static, pd.Series | dict | pd.DataFrame):
        columns = encode_frame(pd.DataFrame(static))
    else:
        given = np.empty((count, 0)) if static is None else static
        floats = arrays.finite_floats(given, "`static`")
        values = given if type(given) is np.ndarray else floats
        values = values[:, None] if values.ndim == 1 else values
        columns = Columns(values, numbered("static", values.shape[-1]), {})
    if columns.values.ndim != 2 or len(columns.values) != count:
        raise ValueError(
            f"`static` must have shape ({count}, features); got {columns.values.shape}."
        )
    return columns


def _channel_names(name: str, count: int, given: Sequence[str] | None, values: object) -> list[str]:
    if given is None and isinstance(values, list) and isinstance(values[0], pd.DataFrame):
        given = list(map(str, values[0].columns))
        if any(list(map(str, getattr(item, "columns", given))) != given for item in values):
            raise ValueError(f"The frames of modality {name!r} must all have the columns {given}.")
    if given is not None and not len(given) == len(set(given)) == count:
        raise ValueError(f"Modality {name!r} has {count} channels, but the names {list(given)}.")
    return numbered(name, count) if given is None else list(map(str, given))


def as_sequences(data: object, labels: object = None, groups: object = None) -> Sequences:
    """`data` with any labels and groups that were passed beside it."""
    if isinstance(data, Mapping):
        data = Sequences({k: v for k, v in data.items() if k != "static"}, data.get("static"))
    if not isinstance(data, Sequences):
        raise TypeError(
            f"Expected zoo.Sequences; got {type(data).__name__}. Wrap arrays as "
            "zoo.Sequences({'name': array}), cut recordings with zoo.windows, or use "
            "zoo.Sequences.from_frame."
        )
    return data.labelled(labels, groups)
