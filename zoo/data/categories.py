"""Columns as numbers, with text categories as one indicator a level."""

import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from zoo.data.limits import check_limit
from zoo.data.tables.cells import plain_level, plain_values

Categories = dict[str, list[str]]  # for each text column, its indicators' names


class Columns(NamedTuple):
    values: np.ndarray
    names: list[str]
    categories: Categories


def indicators(name: str, column: pd.Series) -> Columns:
    codes, levels = pd.factorize(column.astype("string").str.strip().str.casefold(), sort=True)
    check_limit("categories", len(levels), f"Is the column {name!r} an id or a date?")
    names = [f"{name}={level}" for level in levels]
    table = np.vstack([np.eye(len(levels)), np.full(len(levels), np.nan)]).astype(np.float32)
    return Columns(table[codes], names, {name: names})


def encode_frame(frame: pd.DataFrame) -> Columns:
    parts = [Columns(np.empty((len(frame), 0), np.float32), [], {})]
    for name, column in plain_values(frame).items():
        if pd.api.types.is_numeric_dtype(column) or column.isna().all():
            parts.append(Columns(column.to_numpy(float, na_value=np.nan)[:, None], [str(name)], {}))
        else:
            parts.append(indicators(str(name), column))
    return side_by_side(parts)


def side_by_side(parts: Sequence[Columns]) -> Columns:
    return Columns(
        np.hstack([part.values for part in parts]),
        [name for part in parts for name in part.names],
        {column: levels for part in parts for column, levels in part.categories.items()},
    )


def in_fitted_levels(
    given: Mapping[str, np.ndarray], found: Categories, fitted: Categories, rows: int
) -> dict[str, np.ndarray]:
    """`given` with the indicators that a model has. Any other level is read as missing."""
    result = dict(given)
    for column, levels in fitted.items():
        known, present = np.zeros(rows, bool), dict[str, np.ndarray]()
        if column in found:
            spellings = {plain_level(name[len(column) + 1 :]): name for name in levels}
            for name in found[column]:
                values, level = result.pop(name), plain_level(name[len(column) + 1 :])
                if level in spellings:
                    present[spellings[level]] = values + present.get(spellings[level], 0)
                    known |= values > 0
                elif (values > 0).any():
                    warnings.warn(f"{name!r} is new to the model: read as missing.", stacklevel=2)
        elif column in result:  # it held only numbers or blanks, so it wasn't taken for text
            codes = result.pop(column)
            for name in levels:
                code = pd.to_numeric(name[len(column) + 1 :], errors="coerce")
                present[name] = codes == np.float32(code)
                known |= present[name]
        else:
            continue
        result |= {name: np.where(known, present.get(name, 0), np.nan) for name in levels}
    return result
