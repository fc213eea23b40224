"""Recordings that come with their labels."""

from typing import NamedTuple

import pandas as pd

from zoo.data.recording import Recording


class Labelled(NamedTuple):
    """Pass them on as `zoo.windows(recordings, length, labels=labels)`."""

    recordings: list[Recording]
    labels: pd.DataFrame
