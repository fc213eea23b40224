"""Each prediction's contributions by modality, channel and time.

They are Shapley values, estimated from random orders. A player is one channel in one stretch of
time, or one static feature. The reference is the same sequence with every measured value replaced
by the typical one in training. Along any order the changes add up to the prediction less the
reference's, so the contributions do too, exactly.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from zoo.data.sequences import Sequences
from zoo.data.tracks import Track
from zoo.tasks.classification import Classification
from zoo.training.fitted import Fitted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_STRETCHES, _USUAL_PLAYERS = 24, 400
_EVALUATIONS, _VALUES = 1500, 6_000_000  # for one sequence
_BLOCK_VALUES = 4_000_000


class _Game(NamedTuple):
    players: pd.DataFrame
    owners: dict[str, np.ndarray]  # each cell's player, or -1 where nothing is measured
    values: dict[str, np.ndarray]


@dataclass(frozen=True)
class Explanation:
    """Attributes:
    frame: `id`, `row`, `modality`, `channel` and `contribution`.
    steps: the same for each stretch of time, from the sample `step` up to `stop`.
    totals: each sequence's `target`, `prediction` and `reference`. Its contributions add up to
        the prediction less the reference.
    """

    data: Sequences
    steps: pd.DataFrame
    frame: pd.DataFrame
    totals: pd.DataFrame

    @property
    def reference(self) -> np.ndarray:
        """What each sequence would get if all of its measurements had their typical values."""
        return self.totals["reference"].to_numpy()

    @property
    def prediction(self) -> np.ndarray:
        return self.totals["prediction"].to_numpy()

    def plot(self, row: int = 0, most_channels: int = 6) -> "Figure":
        """One sequence's signals, coloured by their contributions."""
        from zoo.report.explanation_plots import plot_explanation

        steps, frame = (table[table["row"] == row] for table in (self.steps, self.frame))
        return plot_explanation(self.data[row], steps, frame, self.totals.iloc[row], most_channels)

    def __repr__(self) -> str:
        largest = self.frame.loc[
            self.frame["contribution"].abs().sort_values(ascending=False).index[:10]
        ]
        return (
            "The reference has the typical training value in place of each measurement.\n"
            f"{self.totals.head(10).to_string(index=False)}\n\nLargest contributions:\n"
            f"{largest.to_string(index=False)}"
        )


def _columns(names: list[str], categories: dict[str, list[str]]) -> dict[str, list[int]]:
    """A category's indicators play together."""
    whole = {level: column for column, levels in categories.items() for level in levels}
    columns: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        columns.setdefault(whole.get(name, name), []).append(index)
    return columns


def _game(one: Sequences, stretches: int) -> _Game:
    values = {name: track.flat() for name, track in one.tracks.items()} | {"static": one.static}
    players, owners, length = [], {}, max(1, int(one.lengths[0]))
    for part, cells in values.items():
        owners[part], seen = np.full(cells.shape, -1), ~np.isnan(cells)
        span = length * one.paces[part] if part in one.tracks else 1
        edges = np.unique(np.ceil(np.linspace(0, span, stretches + 1) - 1e-6).astype(int))
        for column, indices in _columns(
            one.channels.get(part, one.static_names), one.categories
        ).items():
            players.append((part, column, -1, -1))  # so that every channel has a row
            for start, stop in pairwise(edges):
                if seen[start:stop, indices].any():
                    owners[part][start:stop, indices] = len(players)
                    players.append((part, column, start, min(stop, len(cells))))
        owners[part][~seen] = -1
    return _Game(
        pd.DataFrame(players, columns=["modality", "channel", "step", "stop"]), owners, values
    )


def _payoffs(fitted: Fitted, one: Sequences, game: _Game, present: np.ndarray) -> np.ndarray:
    """The predictions for (coalitions, players) flags."""
    filled = {}
    for part, cells in game.values.items():
        # Owner -1 picks an added flag that is always set, which leaves a gap as it is.
        kept = np.c_[present, np.ones(len(present), bool)][:, game.owners[part]]
        filled[part] = np.where(kept, cells, fitted.typical[part].centre.astype(np.float32))
    tracks = {
        name: Track.of(
            filled[name].reshape(-1, track.width), np.repeat(track.lengths, len(present))
        )
        for name, track in one.tracks.items()
    }
    copies = one[np.zeros(len(present), np.intp)]
    return fitted.predict(copies.replace(tracks=tracks, static=filled["static"][:, 0]))


def _shapley(
    fitted: Fitted, one: Sequences, game: _Game, evaluations: int
) -> tuple[np.ndarray, np.ndarray]:
    """(players, columns) contributions, and the reference's and the sequence's own predictions."""
    rng, active = np.random.default_rng(0), np.flatnonzero(game.players["step"] >= 0)
    size = max(1, sum(cells.size for cells in game.values.values()))
    pairs = max(1, int(min(evaluations, _VALUES / size)) // max(1, 2 * len(active)))
    orders = [rng.permutation(active) for _ in range(min(pairs, 16))]
    orders += [order[::-1] for order in orders]  # each order's reverse cancels much of its noise
    ranks = np.full((len(orders), len(game.players)), len(active))
    np.put_along_axis(
        ranks, np.array(orders).reshape(len(orders), -1), np.arange(len(active)), axis=1
    )
    present = (ranks[:, None] < np.arange(len(active) + 1)[:, None]).reshape(-1, len(game.players))
    blocks = np.array_split(present, min(len(present), len(present) * size // _BLOCK_VALUES + 1))
    paths = np.vstack([_payoffs(fitted, one, game, block) for block in blocks]).reshape(
        len(orders), len(active) + 1, -1
    )
    paths[:, 0], paths[:, -1] = paths[0, 0], paths[0, -1]  # the same sequences, but for rounding
    gains = np.zeros((len(game.players), paths.shape[2]))
    for order, path in zip(orders, paths, strict=True):
        gains[order] += np.diff(path, axis=0) / len(orders)
    return gains, paths[0, [0, -1]]


def explain(
    fitted: Fitted,
    data: Sequences,
    target: object = None,
    by_time: bool = True,
    evaluations: int = _EVALUATIONS,
) -> Explanation:
    """`data` must already follow the schema."""
    task = fitted.task
    chosen = task.positive if isinstance(task, Classification) else 0
    if target is not None:
        if not isinstance(task, Classification):
            raise ValueError("`target` names a class, but this model predicts a number.")
        chosen = int(task.codes(np.array([target], object))[0])
    stretches = int(np.clip(_USUAL_PLAYERS // data.shape[2], 4, _MOST_STRETCHES)) if by_time else 1
    tables, totals = [], []
    for row in range(len(data)):
        one = data[row]
        game = _game(one, stretches)
        gains, (reference, prediction) = _shapley(fitted, one, game, evaluations)
        column = int(prediction.argmax()) if chosen is None else chosen
        tables.append(game.players.assign(id=data.ids[row], row=row, contribution=gains[:, column]))
        name = task.classes[column] if isinstance(task, Classification) else "value"
        totals.append((data.ids[row], row, name, prediction[column], reference[column]))
    keys = ["id", "row", "modality", "channel"]
    table = pd.concat(tables, ignore_index=True)[[*keys, "step", "stop", "contribution"]]
    frame = table.groupby(keys, sort=False, as_index=False)[["contribution"]].sum()
    steps = table[table["step"] >= 0].reset_index(drop=True)
    return Explanation(
        data,
        steps,
        frame,
        pd.DataFrame(totals, columns=["id", "row", "target", "prediction", "reference"]),
    )


def importance_of(
    fitted: Fitted, data: Sequences, sequences: int, evaluations: int
) -> pd.DataFrame:
    """Each channel's mean absolute contribution, over evenly spread sequences."""
    rows = np.unique(np.linspace(0, len(data) - 1, sequences).astype(np.intp))
    frame = explain(fitted, data[rows], by_time=False, evaluations=evaluations).frame
    sizes = (
        frame["contribution"]
        .abs()
        .groupby([frame["modality"], frame["channel"]], sort=False)
        .mean()
    )
    return sizes.rename("importance").sort_values(ascending=False).reset_index()
