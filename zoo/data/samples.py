"""What a ranker scores, as `Sequences`: RR recordings, feature vectors or other sequences."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from zoo.data import arrays, listed_beats
from zoo.data.cutting.clocks import SAME_RATE
from zoo.data.cutting.heartbeats import unit_seconds
from zoo.data.intervals import Arrays, intervals_in, read_intervals
from zoo.data.parts import Parts
from zoo.data.schema import Schema
from zoo.data.sequences import Sequences, numbered
from zoo.data.tracks import Track, joined
from zoo.errors import check_choice

Kind = Literal["rr", "features", "sequences"]
Samples: TypeAlias = Arrays | Sequences
MERGED = "samples"  # the one modality of sequences at one rate


def kind_of(channels: Mapping[str, list[str]]) -> Kind:
    """Of samples, or of a ranker's schema."""
    if channels == listed_beats.CHANNELS:
        return "rr"
    return "features" if list(channels) == ["features"] else "sequences"


def likely_kind(samples: Samples) -> Kind:
    """Lists are heartbeats, and so are windows of one signal that has no steady rate."""
    if not isinstance(samples, Sequences):
        return "rr"
    name, *others = samples.channels
    uneven = samples.window is None or not samples.window.clocks[name].regular
    one_signal = not others and len(samples.channels[name]) == 1
    return "rr" if one_signal and uneven else kind_of(samples.channels)


def of_beats(beats: Track) -> Sequences:
    return Sequences.assemble(Parts({"rr": beats}, listed_beats.CHANNELS))


def _has_names(row: object) -> bool:
    return isinstance(row, pd.Series) and row.index.inferred_type == "string"


def _of_features(table: Arrays) -> Sequences:
    if isinstance(table, list) and all(_has_names(row) for row in table):
        table = pd.DataFrame(table)
    values = arrays.finite_floats(table, "The features")
    if values.ndim != 2:
        raise ValueError(f"Features must have shape (samples, features); got {values.shape}.")
    names = numbered("features", values.shape[1])
    if isinstance(table, pd.DataFrame):
        names = list(map(str, table.columns))
    blurred = np.array(names)[arrays.is_blurred(np.asarray(table))].tolist()
    track = Track.of(values, np.ones(len(values), np.intp))
    return Sequences.assemble(Parts({"features": track}, {"features": names}, blurred=blurred))


def _like(data: Sequences, tracks: dict[str, Track], blurred: list[str]) -> Sequences:
    """Other sequences of the same signals, with nothing else known of them."""
    parts = Parts(tracks, data.channels, data.categories, blurred, data.rates)
    return Sequences.assemble(replace(parts, window=data.window, beats=data.beats))


def _signals_of(data: Sequences) -> Sequences:
    """Static features and labels are no part of a sample. Signals at one rate are one array."""
    if data.beats or not data.one_rate:
        return _like(data, data.tracks, data.blurred)
    names = [name for own in data.channels.values() for name in own]
    if len(set(names)) < len(names):
        names = [f"{modality} {name}" for modality, own in data.channels.items() for name in own]
    if names == numbered(next(iter(data.channels)), len(names)):
        names = numbered(MERGED, len(names))
    track = Track.of(data.values, data.lengths)
    rates = data.rates and {MERGED: max(data.rates.values())}
    return Sequences.assemble(
        Parts({MERGED: track}, {MERGED: names}, blurred=data.blurred, rates=rates)
    )


def read_beats(samples: Samples, unit: str = "ms", times: Arrays | None = None) -> Track:
    if not isinstance(samples, Sequences):
        return read_intervals(samples, unit, times)
    if times is not None:
        raise ValueError("`times` goes with lists of RR recordings only.")
    return samples.tracks["rr"] if kind_of(samples.channels) == "rr" else intervals_in(samples)


def read_samples(
    samples: Samples, kind: Kind, unit: str = "ms", times: Arrays | None = None
) -> Sequences:
    check_choice("kind", kind, get_args(Kind))
    if kind == "rr":
        return of_beats(read_beats(samples, unit, times))
    if times is not None:
        raise ValueError("`times` goes with lists of RR recordings only.")
    if not isinstance(samples, Sequences):
        if kind == "features":
            return _of_features(samples)
        return _signals_of(Sequences({MERGED: cast(arrays.Modality, samples)}))
    if (found := kind_of(samples.channels)) != kind:
        raise ValueError(f"Expected samples of kind {kind!r}; got {found!r}.")
    return samples if kind == "features" else _signals_of(samples)


def read_like(schema: Schema, samples: Samples, times: Arrays | None = None) -> Sequences:
    """Aligned to a fitted ranker's samples."""
    kind = kind_of(schema.channels)
    if kind == "sequences" and MERGED not in schema.channels and times is None:
        if not isinstance(samples, Sequences):
            raise TypeError(f"This ranker reads Sequences of {list(schema.channels)}, not arrays.")
        return schema.align(_like(samples, samples.tracks, samples.blurred))
    read = read_samples(samples, kind, schema.unit, times)
    if list(read.channels) != list(schema.channels):
        raise ValueError(
            f"This ranker was fitted on signals at one rate, but these have the rates {read.rates}"
            f" and beats={read.beats}."
        )
    return schema.align(in_order_of(read, schema.channels))


def in_order_of(samples: Sequences, channels: Mapping[str, list[str]]) -> Sequences:
    """Those named channels of one array that `channels` has, in that order."""
    (part, wanted), *others = channels.items()
    if others or list(samples.channels) != [part]:
        return samples
    given = samples.channels[part]
    if given == wanted or any(names == numbered(part, len(names)) for names in (given, wanted)):
        return samples
    for name in wanted:
        check_choice("feature", name, given)
    track = samples.tracks[part]
    chosen = track.with_values(track.values[:, list(map(given.index, wanted))])
    return samples.replace(tracks={part: chosen}, channels={part: wanted})


def _same_rates(first: Sequences, other: Sequences) -> bool:
    if not (first.rates and other.rates):
        return True
    return all(abs(other.rates[m] / rate - 1) <= SAME_RATE for m, rate in first.rates.items())


def _beat_units(samples: Sequences) -> dict[str, float]:
    return {name: unit_seconds(samples.tracks[name].values) for name in samples.beats}


def concatenate(parts: Sequence[Sequences]) -> Sequences:
    first = parts[0]
    for other in parts[1:]:
        if other.modalities != first.modalities or not _same_rates(first, other):
            raise ValueError(
                f"Samples must be alike, but some have the channels {first.modalities} at the "
                f"rates {first.rates}, and others {other.modalities} at {other.rates}."
            )
        if _beat_units(other) != _beat_units(first):
            raise ValueError("The samples' heartbeats must all be in seconds, or all in ms.")
    tracks = {name: joined([part.tracks[name] for part in parts]) for name in first.tracks}
    return _like(first, tracks, [name for part in parts for name in part.blurred])
