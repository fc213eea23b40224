"""Static features as numbers, with text categories as indicator columns."""

from typing import Any

import numpy as np
import pandas as pd

from zoo.data.arrays import finite_floats
from zoo.data.limits import check_limit


def encode_static(static: Any, count: int) -> tuple[np.ndarray, list[str], dict[str, list[str]]]:
    """(count, features) values, their names, and for each text column its indicators' names."""
    names: list[str] = []
    categories: dict[str, list[str]] = {}
    if isinstance(static, pd.Series | dict):
        static = pd.DataFrame(static)
    if isinstance(static, pd.DataFrame):
        columns: list[np.ndarray] = [np.empty((len(static), 0))]
        for name, column in static.infer_objects().items():
            if pd.api.types.is_numeric_dtype(column) or column.isna().all():
                names.append(str(name))
                columns.append(column.to_numpy(float, na_value=np.nan)[:, None])
                continue
            codes, levels = pd.factorize(column.astype("string").str.strip().str.casefold(), True)
            check_limit(
                "categories", len(levels), f"Is the static column {name!r} an id or a date?"
            )
            categories[str(name)] = [f"{name}={level}" for level in levels]
            names += categories[str(name)]
            columns.append(np.where(codes[:, None] < 0, np.nan, np.eye(len(levels))[codes]))
        static = np.hstack(columns)
    values = finite_floats(np.empty((count, 0)) if static is None else static, "`static`")
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or len(values) != count:
        raise ValueError(f"`static` must have shape ({count}, features); got {values.shape}.")
    return values, names or [f"static[{index}]" for index in range(values.shape[1])], categories
