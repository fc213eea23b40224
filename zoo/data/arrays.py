"""Checks that turn a user's arrays into the flat form that `Sequences` keeps."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data import ragged
from zoo.data.limits import check_limit
from zoo.data.tables.cells import plain_values
from zoo.data.tracks import Rates, Track, is_one_rate
from zoo.errors import check_choice, check_modality_name

Modality = np.ndarray | Iterable[ArrayLike]


def finite_floats(values: object, what: str) -> np.ndarray:
    values = plain_values(values) if isinstance(values, pd.Series | pd.DataFrame) else values
    try:
        with np.errstate(over="ignore"):
            array = np.ma.filled(np.asanyarray(values, np.float32), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must hold numbers only: {error}") from None
    if np.isinf(array).any():
        raise ValueError(
            f"{what} holds an infinite value (or one past 3e38). Use NaN for a missing value."
        )
    return array


def _looks_channels_first(items: Sequence[ArrayLike] | np.ndarray) -> bool:
    shapes = {np.shape(item) for item in items[:50]}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 2 or isinstance(items[0], pd.DataFrame):
        return False
    steps, channels = shape
    if channels <= max(steps, 15) or channels >= 4 * steps:
        return channels > max(steps, 15) and steps > 0
    # Neighbours in time are alike, and neighbouring channels seldom are.
    rows = pd.DataFrame(finite_floats(items[:50], "A modality").reshape(-1, channels))
    rows -= rows.mean()
    change, size = (cast(float, abs(x).mean(axis=None)) for x in (rows.diff(axis="columns"), rows))
    return bool(change < size / 2)


def time_first(values: Modality, time_axis: int | None, name: str) -> Modality:
    """As (sequences, time, channels). Without `time_axis`, it must not look like the other way."""
    check_choice("time_axis", time_axis, (None, 1, 2, -1))
    if isinstance(values, pd.DataFrame):
        return values
    items = np.asanyarray(values) if getattr(values, "ndim", 0) >= 2 else list(values)
    if time_axis in (2, -1):
        if isinstance(items, np.ndarray):
            return items.swapaxes(1, -1)
        return [np.transpose(item) for item in items]
    if time_axis is None and _looks_channels_first(items):
        steps, channels = np.shape(items[0])
        raise ValueError(
            f"Modality {name!r} would have {steps} steps of {channels} channels. If it is "
            "(sequences, channels, time), transpose it or pass time_axis=2. If not, pass "
            "time_axis=1."
        )
    return items


def flatten(values: Modality, what: str) -> tuple[np.ndarray, np.ndarray]:
    """(rows, channels) and lengths, from a 3-D array or a list of 2-D ones (1-D: one channel)."""
    if getattr(values, "ndim", 0) >= 2:
        array = finite_floats(values, what)
        if array.ndim > 3:
            raise ValueError(f"{what} must be (sequences, time, channels); got {array.shape}.")
        channels = array.shape[2] if array.ndim == 3 else 1
        lengths = np.full(len(array), array.shape[1])
        return array.reshape(lengths.sum(), channels), lengths
    items = [finite_floats(item, what) for item in values]
    if any(item.ndim not in (1, 2) for item in items):
        raise ValueError(f"{what} must be a 3-D array or a list of (time, channels) arrays.")
    filled = [item.reshape(len(item), -1) for item in items if item.size]
    counts = {item.shape[1] for item in filled} or {
        item.shape[1] for item in items if item.ndim == 2
    }
    if len(counts) > 1:
        turned = len({len(item) for item in filled}) == 1
        raise ValueError(
            f"{what} has sequences with different channel counts: {sorted(counts)[:10]}."
            + (" They look channels-first: transpose each, or pass time_axis=2." if turned else "")
        )
    flat = np.concatenate(filled) if filled else np.empty((0, max(counts, default=1)), np.float32)
    return flat, np.array([len(item) for item in items], np.intp)


def is_blurred(values: np.ndarray) -> np.ndarray:
    """For each column, whether float32 rounds its variation away, as for 1.7e9 plus a few."""
    sample = values[:: len(values) // 5000 + 1]
    blurred = np.zeros(values.shape[1], bool)
    if values.dtype == np.float32 or values.dtype.kind not in "fiu" or not len(values):
        return blurred
    size = np.fmax.reduce(abs(sample), axis=0)
    for column in np.flatnonzero(size > 1000):
        low, middle, high = np.nanpercentile(sample[:, column], [5, 50, 95])
        blurred[column] = 1e-12 < (high - low) / max(abs(middle), 1) < 4e-6
    return blurred


def blurred_channels(values: Modality) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return is_blurred(values.reshape(-1, values.shape[2] if values.ndim == 3 else 1))
    items: list[Any] = [item for item in values if np.size(item)]  # whatever a frame can take
    rows = [plain_values(pd.DataFrame(item)).to_numpy() for item in items[:: len(items) // 50 + 1]]
    return is_blurred(np.concatenate(rows)) if rows else np.zeros(0, bool)


def _check_alignment(
    lengths: Mapping[str, np.ndarray], widths: list[int], rates: Rates | None
) -> None:
    first, usual = next(iter(lengths.items()))
    for name, counts in lengths.items():
        if len(counts) != len(usual):
            raise ValueError(
                f"Modality {name!r} has {len(counts)} sequences, but {first!r} has {len(usual)}."
            )
        if rates is None or is_one_rate(rates):
            if (differs := counts != usual).any():
                index, turned = differs.argmax(), len(set(widths)) == 1 and widths[0] > usual.max()
                raise ValueError(
                    f"Modalities share one time axis, but sequence {index} has length "
                    f"{counts[index]} in {name!r} and {usual[index]} in {first!r}. "
                    + (
                        "They look channels-first: transpose them, or pass time_axis=2."
                        if turned
                        else "Fill missing steps with NaN, or give each modality's `rates`."
                    )
                )
        elif (both := (counts > 0) & (usual > 0)).any():
            spans = [np.median(lengths[m][both]) / rates[m] for m in (name, first)]
            if abs(spans[0] - spans[1]) > 0.2 * max(spans) + 1 / min(rates[name], rates[first]):
                raise ValueError(
                    f"At these `rates`, {name!r} lasts {spans[0]:g} but {first!r} {spans[1]:g}. "
                    "A sequence's modalities must cover the same time."
                )


def read_tracks(
    modalities: Mapping[str, Modality],
    rates: Rates | None,
    lengths: ArrayLike | None,
    pad_value: float | None,
) -> dict[str, Track]:
    """Each modality's track, with NaN in place of any padding."""
    check_limit("modalities", len(modalities))
    flats = {name: flatten(values, f"Modality {name!r}") for name, values in modalities.items()}
    for name, (flat, stored) in flats.items():
        check_modality_name(name)
        check_limit("steps in a sequence", stored.max(initial=0))
        if not flat.shape[1]:
            raise ValueError(f"Modality {name!r} has no channels.")
    widths = [flat.shape[1] for flat, _ in flats.values()]
    _check_alignment({name: stored for name, (_, stored) in flats.items()}, widths, rates)
    check_limit("channels", sum(widths), "Arrays must be (sequences, time, channels).")
    if is_one_rate(rates):
        joined = np.hstack([flat for flat, _ in flats.values()])
        real = real_rows(joined, next(iter(flats.values()))[1], lengths, pad_value)
        kept = dict.fromkeys(flats, real)
    elif lengths is not None:
        raise ValueError("With several rates, pad with NaN or give lists instead of `lengths`.")
    else:  # one sensor that starts at zero is no sign of padding
        padded = pad_value is not None or all(_looks_zero_padded(*part) for part in flats.values())
        kept = {m: real_rows(*flats[m], None, pad_value if padded else np.nan) for m in flats}
    tracks = {}
    for name, (flat, stored) in flats.items():
        inside = np.zeros(len(flat), bool)
        inside[ragged.trim(kept[name], stored)[0]] = True
        tracks[name] = Track.of(np.where(inside[:, None], flat, np.float32("nan")), stored)
    return tracks


def real_rows(
    values: np.ndarray, stored: np.ndarray, lengths: ArrayLike | None, pad_value: float | None
) -> np.ndarray:
    """Which rows hold a measurement rather than padding."""
    blank = np.isnan(values)
    if pad_value is not None:
        blank |= values == np.float32(pad_value)
    seen = ~blank.all(axis=1)
    if lengths is not None:
        lengths = np.asarray(lengths)
        if (
            lengths.shape != stored.shape
            or ((lengths < 0) | (lengths > stored) | (lengths % 1 > 0)).any()
        ):
            raise ValueError("`lengths` needs one whole number a sequence, from 0 to its size.")
        inside = ragged.positions(stored) < np.repeat(lengths, stored)
        if pad_value is None and _is_left_padded(values, stored, lengths, inside):
            raise ValueError(
                "`lengths` counts from the start, but these sequences look zero-padded at the "
                "start. Pass pad_value=0 instead."
            )
        return seen & inside
    if pad_value is None and _looks_zero_padded(values, stored):
        raise ValueError(
            "These sequences look zero-padded. Pass pad_value=0 or lengths=... to mark the "
            "padding, or pad_value=numpy.nan if the zeros are real."
        )
    return seen


def _is_left_padded(
    values: np.ndarray, stored: np.ndarray, lengths: np.ndarray, inside: np.ndarray
) -> bool:
    leading = ragged.ranges(ragged.starts_of(stored), stored - lengths.astype(np.intp))
    return bool(len(leading) and not values[leading].any() and values[~inside].any())


def _looks_zero_padded(values: np.ndarray, lengths: np.ndarray) -> bool:
    """Equal lengths, with all-zero steps gathered at the ends and hardly any between."""
    if not len(values) or (lengths != lengths[0]).any():
        return False
    filled = (values != 0).any(axis=1)
    if filled.all():
        return False
    inner, _ = ragged.trim(filled, lengths)
    at_ends, between = len(values) - len(inner), len(inner) - filled.sum()
    return bool(at_ends > 2 * between)


def by_id(values: object, ids: np.ndarray | None, what: str) -> object:
    """A Series or frame that is indexed by these ids, in their order; anything else as it is."""
    if ids is None or not isinstance(values, pd.Series | pd.DataFrame):
        return values
    index, wanted = values.index, pd.Index(ids)
    unlabelled = isinstance(index, pd.RangeIndex) and index.name is None
    if index.equals(wanted) or (unlabelled and len(index) == len(ids)):
        return values
    if index.has_duplicates:
        if index.astype(str).isin(wanted.astype(str)).all():
            raise ValueError(f"`{what}` has the id {index[index.duplicated()][0]!r} twice.")
        return values
    rows = index.astype(str).get_indexer(wanted.astype(str))
    if (rows >= 0).all():
        return values.iloc[rows]
    if (rows < 0).all() and pd.api.types.is_integer_dtype(index):  # row numbers of some table
        return values
    raise ValueError(
        f"`{what}` is matched to the sequences by its index, which lacks the id "
        f"{wanted[rows < 0].tolist()[0]!r}. To match by position, pass an array."
    )


def per_sequence(values: object, what: str, count: int) -> np.ndarray:
    """One label, group or id for each sequence, of any type."""
    if not isinstance(values, np.ndarray | pd.DataFrame):
        values = pd.Series(values)
    array = values if isinstance(values, np.ndarray) else plain_values(values).to_numpy()
    array = array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array
    if array.shape != (count,):
        raise ValueError(f"`{what}` needs one value for each of {count}; got shape {array.shape}.")
    if (missing := pd.isna(array)).any():
        raise ValueError(f"`{what}` is missing at position {missing.argmax()}.")
    return array
