"""What a reader hands over to make `Sequences` from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from zoo.data.categories import Categories
from zoo.data.cutting.window import Window
from zoo.data.tracks import Track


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
    recordings: np.ndarray | None = None
    coverage: np.ndarray | None = None
    window: Window | None = None
    columns: dict[str, object] | None = None
    beats: list[str] = field(default_factory=list)
    details: dict[str, pd.Series] = field(default_factory=dict)
