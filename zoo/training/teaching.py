"""Training one network on what a larger teacher says about made-up sequences."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zoo.data import ragged
from zoo.data.sequences import Sequences
from zoo.data.tracks import Track
from zoo.models.baseline import Examples
from zoo.training.fitted import Fitted
from zoo.training.network import Network
from zoo.training.settings import Run, Settings
from zoo.transforms.preparation import Preparation, sizes_of
from zoo.transforms.window_features import dense_segments

_MOST_SWAPPED, _MOST_STRETCH = 0.6, 0.15
_ROUND_SEQUENCES, _ROUND_VALUES = 4000, 8_000_000
_REPLAYED_ROUNDS = 3


def _swapped(track: Track, partner: Track, taken: np.ndarray) -> np.ndarray:
    """The track's steps, with the (sequences, channels) `taken` from a partner of any length."""
    values, owner = track.flat(), ragged.owners(track.lengths)
    if not len(others := partner.flat()):
        return values
    place = (ragged.positions(track.lengths) + 0.5) * (
        partner.lengths / np.maximum(track.lengths, 1)
    )[owner]
    rows = ragged.starts_of(partner.lengths)[owner] + place.astype(np.intp)
    return np.where(
        (taken & (partner.lengths > 0)[:, None])[owner], others.take(rows, 0, mode="clip"), values
    )


def _replayed(
    values: np.ndarray, lengths: np.ndarray, shifts: np.ndarray, speeds: np.ndarray
) -> np.ndarray:
    """Each sequence from a later start and at another speed, going round at its end."""
    owner = ragged.owners(lengths)
    place = ragged.positions(lengths) * speeds[owner] + np.floor(shifts * lengths)[owner]
    size = lengths[owner]
    first, second = (
        ragged.starts_of(lengths)[owner] + (place.astype(np.intp) + step) % size for step in (0, 1)
    )
    share = (place % 1).astype(np.float32)[:, None]
    return np.where(
        share > 0, values[first] + share * (values[second] - values[first]), values[first]
    )


def made_up(
    data: Sequences, chances: np.ndarray, count: int, rng: np.random.Generator
) -> Sequences:
    """Real sequences with some channels from others. Dense signals swap whole, and are replayed."""
    base, partner = (data[rng.choice(len(data), count, p=chances)] for _ in range(2))
    rates, dense = rng.uniform(0, _MOST_SWAPPED, (count, 1)), dense_segments(data)
    moved = rng.random(count) < 0.5
    shifts = moved * rng.random(count)
    speeds = 1 + moved * rng.uniform(-_MOST_STRETCH, _MOST_STRETCH, count)

    def taken(names: list[str]) -> np.ndarray:
        # A category's indicators move together.
        columns = np.unique([name.partition("=")[0] for name in names], return_inverse=True)[1]
        return (rng.random((count, len(names))) < rates)[:, columns]

    tracks = {}
    for name, track in base.tracks.items():
        values = _swapped(
            track, partner.tracks[name], taken([name] if name in dense else data.channels[name])
        )
        if len(dense) == len(data.tracks):
            values = _replayed(values, track.lengths, shifts, speeds)
        tracks[name] = Track.of(values, track.lengths)
    static = (
        np.where(taken(data.static_names), partner.static, base.static)
        if data.static_names
        else base.static
    )
    return base.replace(tracks=tracks, static=static)


def teach(
    student: Network,
    preparation: Preparation,
    teachers: Sequence[Fitted],
    data: Sequences,
    settings: Settings,
    rounds: int,
    run: Run,
) -> None:
    """Each round makes up sequences for the next teacher to label, and replays the last few."""
    rng = np.random.default_rng(run.seed)
    task = student.task
    lessons = deque[Examples](maxlen=_REPLAYED_ROUNDS)
    count = int(
        np.clip(
            _ROUND_VALUES / max(1, sizes_of(data).mean()), 64, min(_ROUND_SEQUENCES, 8 * len(data))
        )
    )
    # A rare class is met more often than in the data, though not as often as the others.
    chances = np.sqrt(task.weights(task.targets(data.labels), "balanced", np.ones(len(data))))
    turns = iter(range(rounds))

    def lesson() -> list[Examples]:
        invented = made_up(data, chances / chances.sum(), count, rng)
        answers = teachers[next(turns) % len(teachers)].estimates(invented).astype(np.float32)
        lessons.append(Examples(preparation.in_blocks(invented), answers, np.ones(count)))
        return list(lessons)

    size = int(np.clip(count // 16, 32, 128))
    student.train(
        lesson,
        None,
        replace(settings, mixup=False, epochs=rounds, patience=None, batch_size=size),
        run,
    )
