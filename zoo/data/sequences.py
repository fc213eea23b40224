"""Ragged, gappy, multimodal sequences with their static features, labels and subjects."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from zoo.data import arrays, ragged
from zoo.data.statics import encode_static
from zoo.errors import check_choice


class Sequences:
    """A data set in raw units. NaN means missing.

    Args:
        modalities: for each name, a (sequences, time, channels) array or a list of
            (time, channels) arrays. Modalities share one time axis.
        static: (sequences, features) array, or a frame, whose text columns become categories.
        labels, groups, ids: one value a sequence. `groups` names the subject.
        lengths, pad_value: how the arrays are padded, unless with NaN. Data that looks
            zero-padded is refused without them; `pad_value=nan` says that the zeros are real.
        channels: names of each modality's channels. Named channels are matched by name.

    Leading and trailing steps without any measurement are dropped. `values` holds all remaining
    steps end to end, as (steps, channels).
    """

    def __init__(
        self,
        modalities: Mapping[str, Any],
        static: Any = None,
        labels: Any = None,
        groups: Any = None,
        *,
        ids: Any = None,
        lengths: Any = None,
        pad_value: float | None = None,
        channels: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        values, stored, counts = arrays.join_modalities(modalities)
        seen = arrays.real_rows(values, stored, lengths, pad_value)
        for name in channels or {}:
            check_choice("modality", name, counts)
        names = {
            name: _channel_names(name, count, (channels or {}).get(name), modalities[name])
            for name, count in counts.items()
        }
        self._fill(values, stored, seen, names, static, labels, groups, ids)

    def _fill(
        self,
        values: np.ndarray,
        lengths: np.ndarray,
        seen: np.ndarray,
        channels: dict[str, list[str]],
        static: Any,
        labels: Any,
        groups: Any,
        ids: Any,
    ) -> None:
        count = len(lengths)
        if not count:
            raise ValueError("There are no sequences.")
        if not seen.all():
            rows, lengths = ragged.trim(seen, lengths)
            values = values[rows]
        self.values, self.lengths, self.channels = values, lengths.astype(np.intp), channels
        self.static, self.static_names, self.categories = encode_static(static, count)
        self.labels = None if labels is None else arrays.per_sequence(labels, "labels", count)
        self.groups = None if groups is None else arrays.per_sequence(groups, "groups", count)
        self.ids = np.arange(count) if ids is None else arrays.per_sequence(ids, "ids", count)
        self.columns: dict[str, Any] | None = None  # how a table was read, for the next one
        self.source: str | None = None  # credit, or the fact that it is simulated
        self.details: dict[str, Any] = {}  # what a builder found on the way; never an input

    @classmethod
    def from_flat(
        cls,
        values: np.ndarray,
        lengths: np.ndarray,
        channels: Mapping[str, Sequence[str]],
        static: Any = None,
        labels: Any = None,
        groups: Any = None,
        ids: Any = None,
    ) -> "Sequences":
        """From all steps end to end, as (steps, channels), and each sequence's length."""
        values = np.ascontiguousarray(arrays.finite_floats(values, "The data"))
        names = {name: list(own) for name, own in channels.items()}
        if values.shape != (np.sum(lengths), sum(map(len, names.values()))):
            raise ValueError(f"`values` of shape {values.shape} don't match lengths and channels.")
        data = cls.__new__(cls)
        seen = ~np.isnan(values).all(axis=1)
        data._fill(values, np.asarray(lengths), seen, names, static, labels, groups, ids)
        return data

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **columns: Any) -> "Sequences":
        """From a frame with one row for each id and time. Takes `read_table`'s keywords."""
        from zoo.data.frames import sequences_from_frame  # which imports this module

        return sequences_from_frame(frame, **columns)

    @property
    def modalities(self) -> dict[str, int]:
        return {name: len(channels) for name, channels in self.channels.items()}

    @property
    def shape(self) -> tuple[int, int, int]:
        """(sequences, longest length, channels)."""
        return len(self), int(self.lengths.max(initial=0)), self.values.shape[1]

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, key: Any) -> "Sequences":
        if isinstance(key, tuple) and key[1:] == (Ellipsis,):  # how scikit-learn indexes
            key = key[0]
        chosen = np.atleast_1d(np.arange(len(self))[key])
        part = copy.copy(self)
        rows = ragged.rows_of(self.lengths, chosen)
        part.values = self.values.take(rows, axis=0)
        for name in ("lengths", "static", "labels", "groups", "ids"):
            if (own := getattr(self, name)) is not None:
                setattr(part, name, own[chosen])
        return part

    def replace(self, **attributes: Any) -> "Sequences":
        """A shallow copy with some attributes changed, unchecked."""
        changed = copy.copy(self)
        vars(changed).update(attributes)
        return changed

    def spans(self) -> dict[str, slice]:
        """Each modality's columns of `values`."""
        spans, start = {}, 0
        for name, channels in self.channels.items():
            spans[name] = slice(start, start + len(channels))
            start += len(channels)
        return spans

    def select(self, modalities: Sequence[str]) -> "Sequences":
        """The same sequences with only these modalities."""
        for name in modalities:
            check_choice("modality", name, self.channels)
        values = np.hstack([self.values[:, self.spans()[name]] for name in modalities])
        rows, lengths = ragged.trim(~np.isnan(values).all(axis=1), self.lengths)
        channels = {name: self.channels[name] for name in modalities}
        columns = self.columns and {**self.columns, "modalities": channels}
        return self.replace(
            values=values[rows], lengths=lengths, channels=channels, columns=columns
        )

    def inputs(self) -> dict[str, np.ndarray]:
        """The NaN-padded dict that a built model takes. Values are not standardised."""
        inputs = {
            name: ragged.pad(self.values[:, span], self.lengths)
            for name, span in self.spans().items()
        }
        return {**inputs, "static": self.static} if self.static_names else inputs

    def fingerprint(self) -> str:
        """Equal for equal data, so that stored work is never resumed on other data."""
        digest = hashlib.sha256(repr((self.channels, self.static_names)).encode())
        for array in (self.values, self.static):
            digest.update(np.where(np.isnan(array), np.float32("nan"), array).tobytes())
        for own in (self.lengths, self.labels, self.groups):
            digest.update(repr(None if own is None else own.tolist()).encode())
        return digest.hexdigest()

    def __repr__(self) -> str:
        steps = f"{self.lengths.min()} to {self.lengths.max()}" if len(self) else "no"
        facts = [f"{len(self):,} sequences of {steps} steps", f"modalities {self.modalities}"]
        facts.append(f"{len(self.static_names)} static")
        if self.labels is not None:
            facts.append(f"labels {pd.Series(self.labels).value_counts().head(10).to_dict()}")
        if self.groups is not None:
            facts.append(f"{len(pd.unique(self.groups)):,} subjects")
        return f"<Sequences: {'; '.join(facts)}>" + (f"\n{self.source}" if self.source else "")


def numbered(name: str, count: int) -> list[str]:
    """The names of channels or static features that came without any."""
    return [f"{name}[{index}]" for index in range(count)]


def _channel_names(name: str, count: int, given: Sequence[str] | None, values: Any) -> list[str]:
    if given is None and isinstance(values, list) and isinstance(values[0], pd.DataFrame):
        given = list(map(str, values[0].columns))
        if any(list(map(str, getattr(item, "columns", given))) != given for item in values):
            raise ValueError(f"The frames of modality {name!r} must all have the columns {given}.")
    if given is not None and not len(given) == len(set(given)) == count:
        raise ValueError(f"Modality {name!r} has {count} channels, but the names {list(given)}.")
    return numbered(name, count) if given is None else list(map(str, given))


def as_sequences(data: Any, labels: Any = None, groups: Any = None) -> Sequences:
    """`data` with any labels and groups that were passed beside it."""
    if isinstance(data, Mapping):
        data = Sequences({k: v for k, v in data.items() if k != "static"}, data.get("static"))
    if not isinstance(data, Sequences):
        raise TypeError(
            f"Expected zoo.Sequences; got {type(data).__name__}. Wrap arrays as "
            "zoo.Sequences({'name': array}), or use zoo.Sequences.from_frame."
        )
    for name, values in (("labels", labels), ("groups", groups)):
        if values is not None:
            data = data.replace(**{name: arrays.per_sequence(values, name, len(data))})
    return data
