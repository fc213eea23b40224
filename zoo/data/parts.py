"""What a reader hands over to make `Sequences` from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from zoo.data.categories import Categories
from zoo.data.tracks import Track


@dataclass(frozen=True)
class Window:
    """How recordings were cut. A model keeps it, to cut new ones in the same way.

    Lengths are in seconds if `clock`, and otherwise in the unit of the times.
    """

    length: float
    stride: float
    horizon: float
    clock: bool
    closed: bool  # a window includes its end and not its start, instead of the reverse
    partial: bool
    min_coverage: float
    rates: dict[str, float]
    irregular: list[str]  # signals that are averaged in bins
    steady: list[str]  # signals that count towards the coverage


@dataclass
class Parts:
    tracks: dict[str, Track]
    channels: dict[str, list[str]]
    categories: Categories = field(default_factory=dict)
    blurred: list[str] = field(default_factory=list)  # channels that float32 can't tell apart
    rates: dict[str, float] | None = None
    static: object = None
    labels: object = None
    groups: object = None
    ids: object = None
    ends: pd.Index | None = None
    coverage: np.ndarray | None = None
    window: Window | None = None
    columns: dict[str, object] | None = None
    details: dict[str, pd.Series] = field(default_factory=dict)
