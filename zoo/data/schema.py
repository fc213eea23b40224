"""The channels and static features that a model was fitted on, and fitting new data to them."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.data.sequences import Sequences, numbered
from zoo.errors import suggest


@dataclass
class Schema:
    channels: dict[str, list[str]]
    static_names: list[str]
    categories: dict[str, list[str]]
    columns: dict[str, Any] | None  # `read_table`'s keywords, if the data came from a table
    longest: int

    @classmethod
    def of(cls, data: Sequences) -> "Schema":
        return cls(
            data.channels, data.static_names, data.categories, data.columns, max(1, data.shape[1])
        )

    def align(self, data: Sequences) -> Sequences:
        """`data` in the fitted order: by name where both sides have names, else by position."""
        self._check_step(data)
        if list(data.channels.items()) != list(self.channels.items()):
            data = data.replace(values=self._values(data), channels=self.channels)
        if data.static_names != self.static_names:
            data = data.replace(static=self._static(data), static_names=self.static_names)
        return data

    def _check_step(self, data: Sequences) -> None:
        if self.columns and data.columns and self.columns["step"] != data.columns["step"]:
            raise ValueError(
                f"The model was fitted on steps of {self.columns['step']}, but this table was "
                f"read at steps of {data.columns['step']}. Pass the same `step`."
            )

    def _values(self, data: Sequences) -> np.ndarray:
        for name in self.channels.keys() - data.channels.keys():
            raise ValueError(f"Modality {name!r} is missing. {suggest(name, data.channels)}")
        for name in data.channels.keys() - self.channels.keys():
            raise ValueError(f"The model has no modality {name!r}. {suggest(name, self.channels)}")
        order = [
            data.spans()[name].start + position
            for name, wanted in self.channels.items()
            for position in _positions(name, wanted, data.channels[name], "channels")
        ]
        return data.values.take(order, axis=1)

    def _static(self, data: Sequences) -> np.ndarray:
        given = dict(zip(data.static_names, data.static.T, strict=True))
        for column, levels in self.categories.items():
            if column in data.categories:
                known = np.zeros(len(data), bool)
                for level in data.categories[column]:
                    if level in levels:
                        known |= given[level] == 1
                    elif (given.pop(level) == 1).any():
                        warnings.warn(
                            f"{level!r} is new to the model: read as missing.", stacklevel=2
                        )
            elif column in given and np.isnan(given.pop(column)).all():
                known = np.zeros(len(data), bool)
            else:
                continue
            given.update({level: np.where(known, given.get(level, 0), np.nan) for level in levels})
        order = _positions("static", self.static_names, list(given), "features")
        return np.array(list(given.values()), np.float32).reshape(-1, len(data))[order].T


def _positions(name: str, wanted: list[str], given: list[str], noun: str) -> list[int]:
    named = given != numbered(name, len(given)) and wanted != numbered(name, len(wanted))
    for item in wanted if named else ():
        if item not in given:
            raise ValueError(f"{name!r} lacks {item!r}. {suggest(item, given)}")
    if len(given) != len(wanted):
        raise ValueError(f"{name!r} has {len(given)} {noun}, but the model has {len(wanted)}.")
    return [given.index(item) for item in wanted] if named else list(range(len(wanted)))
