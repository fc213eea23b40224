"""The `.ts` files of the UEA and UCR archives."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from zoo.data.limits import check_limit
from zoo.data.sequences import Sequences
from zoo.data.tables.cells import read_labels
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.readers.archives import existing


def _case(dimensions: list[str], number: int) -> np.ndarray:
    try:
        columns = [
            np.array(d.replace("?", "nan").split(",") if d.strip() else [], float)
            for d in dimensions
        ]
    except ValueError as error:
        raise ValueError(f"Line {number} holds something other than numbers: {error}") from None
    values = np.full((max(map(len, columns)), len(columns)), np.nan)
    for index, column in enumerate(columns):
        values[: len(column), index] = column
    return values


@suggests_keywords
def read_ts(path: PathLike, modalities: Mapping[str, Sequence[int]] | None = None) -> Sequences:
    """Read a `.ts` file with classes, numeric targets or no labels.

    `modalities` lists each one's dimensions, counted from 0; by default all are one, "series".
    """
    path = existing(path)
    check_limit("bytes in a file", path.stat().st_size)
    lines = enumerate(map(str.strip, path.read_text("utf-8-sig", "replace").splitlines()), 1)
    header: dict[str, list[str]] = {}
    for _, line in lines:
        if line.lower() == "@data":
            break
        if line.startswith("@"):
            key, *words = line.lower().split()
            header[key] = words[:1]
    else:
        raise ValueError(f"{path} has no @data line, so it is not a .ts file.")
    if header.get("@timestamps") == ["true"]:
        raise ValueError(f"{path} has timestamps. Save such data as a table, for zoo.read_table.")
    numeric, classes = (header.get(key) == ["true"] for key in ("@targetlabel", "@classlabel"))
    cases, texts = [], []
    for number, line in lines:
        if line and not line.startswith("#"):
            dimensions = line.split(":")
            if numeric or classes:
                texts.append(dimensions.pop())
            cases.append(_case(dimensions or [""], number))
            if cases[-1].shape[1] != cases[0].shape[1]:
                raise ValueError(
                    f"Line {number} of {path} has another number of dimensions than the first."
                )
    if not cases:
        raise ValueError(f"{path} has no cases.")
    width = cases[0].shape[1]
    modalities = modalities or {"series": range(width)}
    if not all(0 <= index < width for chosen in modalities.values() for index in chosen):
        raise ValueError(f"`modalities` must list dimensions from 0 to {width - 1}.")
    labels = read_labels(pd.Series(texts, name="label")).infer_objects() if texts else None
    return Sequences(
        {name: [case[:, list(chosen)] for case in cases] for name, chosen in modalities.items()},
        labels=labels.astype(float) if numeric and labels is not None else labels,
        pad_value=np.nan,
    )
