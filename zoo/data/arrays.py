"""Checks that turn a user's arrays into the flat form that `Sequences` keeps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from zoo.data import ragged
from zoo.data.limits import check_limit
from zoo.errors import check_modality_name


def finite_floats(values: Any, what: str) -> np.ndarray:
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


def flatten(values: Any, what: str) -> tuple[np.ndarray, np.ndarray]:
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
        raise ValueError(f"{what} has sequences with different channel counts: {sorted(counts)}.")
    flat = np.concatenate(filled) if filled else np.empty((0, max(counts, default=1)), np.float32)
    return flat, np.array([len(item) for item in items], np.intp)


def join_modalities(modalities: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """All channels side by side, the lengths, and each modality's channel count."""
    if not isinstance(modalities, Mapping) or not modalities:
        raise ValueError("Give the modalities as a dict, such as {'vitals': array}.")
    check_limit("modalities", len(modalities))
    flats = {name: flatten(values, f"Modality {name!r}") for name, values in modalities.items()}
    first, (_, lengths) = next(iter(flats.items()))
    for name, (flat, own) in flats.items():
        check_modality_name(name)
        if not flat.shape[1]:
            raise ValueError(f"Modality {name!r} has no channels.")
        if len(own) != len(lengths):
            raise ValueError(
                f"Modality {name!r} has {len(own)} sequences, but {first!r} has {len(lengths)}."
            )
        for index in np.flatnonzero(own != lengths)[:1]:
            raise ValueError(
                f"Modalities share one time axis, but sequence {index} has length {own[index]} in "
                f"{name!r} and {lengths[index]} in {first!r}. Fill missing steps with NaN."
            )
    counts = {name: flat.shape[1] for name, (flat, _) in flats.items()}
    check_limit("channels", sum(counts.values()))
    check_limit("steps in a sequence", lengths.max(initial=0))
    return np.hstack([flat for flat, _ in flats.values()]), lengths, counts


def real_rows(
    values: np.ndarray, stored: np.ndarray, lengths: Any, pad_value: float | None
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


def per_sequence(values: Any, what: str, count: int) -> np.ndarray:
    """One label, group or id for each sequence, of any type."""
    array = values if isinstance(values, np.ndarray) else pd.Series(_column(values)).to_numpy()
    array = array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array
    if array.shape != (count,):
        raise ValueError(f"`{what}` needs one value for each of {count}; got shape {array.shape}.")
    for index in np.flatnonzero(pd.isna(array))[:1]:
        raise ValueError(f"`{what}` is missing at position {index}.")
    return array


def _column(values: Any) -> Any:
    return values.squeeze(axis="columns") if isinstance(values, pd.DataFrame) else list(values)
