"""Two data sets as one."""

import numpy as np
import pandas as pd

from zoo.data.parts import Parts
from zoo.data.schema import Schema
from zoo.data.sequences import Sequences
from zoo.data.tracks import Track


def _join_tracks(first: Track, second: Track) -> Track:
    if first.places is None or second.places is None:
        return Track.of(
            np.vstack([first.flat(), second.flat()]), np.r_[first.lengths, second.lengths]
        )
    fields = {name: np.concatenate([vars(first)[name], vars(second)[name]]) for name in vars(first)}
    return Track(**fields | {"starts": np.r_[first.starts, second.starts + len(first.values)]})


def join_sequences(train: Sequences, test: Sequences) -> Sequences:
    """`test` after `train`, once it has passed the checks that a fitted model would make."""
    schema = Schema.of(train)
    schema.check_ranges(test := schema.align(test))

    def both(name: str) -> np.ndarray | None:
        columns = [getattr(part, name) for part in (train, test)]
        if (columns[0] is None) != (columns[1] is None):
            raise ValueError(f"Only one of the training and the test data has {name}.")
        return None if columns[0] is None else pd.concat(map(pd.Series, columns)).to_numpy()

    tracks = {name: _join_tracks(track, test.tracks[name]) for name, track in train.tracks.items()}
    static = pd.DataFrame(np.vstack([train.static, test.static]), columns=train.static_names)
    parts = Parts(
        tracks,
        train.channels,
        train.categories,
        rates=train.rates,
        static=static,
        labels=both("labels"),
        groups=both("groups"),
        ids=both("ids") if train.has_ids and test.has_ids else None,
        window=train.window,
        beats=train.beats,
    )
    if train.ends is not None and test.ends is not None:
        parts.ends, parts.coverage = train.ends.append(test.ends), both("coverage")
        parts.recordings = both("recordings")
    return Sequences.assemble(parts).replace(source=train.source)
