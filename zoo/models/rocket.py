"""Frozen random convolutions and a closed-form readout: the ELM's idea, for classes and numbers.

The filters are those of MiniRocket (Dempster, Schmidt and Webb 2021): nine taps, three of them
raised, pooled as the share of steps above a threshold. Here each modality keeps its own rate.
"""

from dataclasses import dataclass

import numpy as np

from zoo.data.sequences import Sequences
from zoo.data.tracks import Track
from zoo.errors import check_count
from zoo.kernels import convolutions
from zoo.kernels.convolutions import TAPS
from zoo.kernels.threads import run_shares, thread_count
from zoo.models.baseline import Examples, feature_table
from zoo.models.readout import LinearReadout
from zoo.models.registry import register

_FILTERS_A_GROUP, _THRESHOLDS = 6, 3
_UNITS_A_VALUE = 8
_PARTS = ("signs", "dilations", "taps", "thresholds")


def _draw_bank(track: Track, groups: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    mixed = np.floor(2 ** rng.uniform(0, np.log2(min(track.width, 3) + 1), groups))
    chosen = rng.random((groups, track.width)).argsort(axis=1) < mixed[:, None]
    signs = (chosen * rng.choice([-1, 1], chosen.shape)).astype(np.float32)
    widest = max(1.0, (np.median(track.lengths) - 1) / (TAPS - 1))
    dilations = np.floor((widest + 1) ** rng.random(groups)).astype(np.intp)
    taps = rng.random((groups, _FILTERS_A_GROUP, TAPS)).argsort(axis=2)[..., :3].copy()
    examples = rng.integers(len(track.lengths), size=taps.shape[:2])
    quantiles = (np.arange(_THRESHOLDS) + rng.random((*examples.shape, _THRESHOLDS))) / _THRESHOLDS
    bank = signs, dilations, taps
    starts, lengths = track.starts[examples], track.lengths[examples]
    # The nudge keeps a response that equals its threshold on one side of it, however it is rounded.
    return *bank, convolutions.draw_thresholds(
        track.values, starts, lengths, bank, quantiles
    ) + np.float32(1e-5)


def _pooled(
    track: Track, signs: np.ndarray, dilations: np.ndarray, taps: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    sound = (  # the kernel follows these numbers unchecked, and they may come from a file
        signs.shape == (len(dilations), track.width)
        and taps.shape == (*thresholds.shape[:2], 3)
        and len(taps) == len(dilations)
        and 0 <= taps.min() <= taps.max() < TAPS
        and dilations.min() > 0
    )
    if not sound:
        raise ValueError("The model's filters are damaged.")
    result = np.zeros((len(track.lengths), thresholds.size), np.float32)
    threads = min(len(result), thread_count(float(track.lengths.sum()) * thresholds.size))
    edges = np.linspace(0, len(result), threads + 1).astype(int)

    def job(share: int) -> None:
        rows = slice(edges[share], edges[share + 1])
        starts, lengths, bank = track.starts[rows], track.lengths[rows], (signs, dilations, taps)
        convolutions.shares_above(track.values, starts, lengths, bank, thresholds, result[rows])

    run_shares(job, threads)
    return result


@register(
    "rocket",
    kind="baseline",
    summary="frozen random convolutions with a ridge readout",
    reads="signals",
    defaults={"gaps": "none"},
    space={"units": [4000, 1000, 2000, 8000], "normalise": [False, True]},
    usual=10,
    blended=True,
)
@dataclass
class Rocket(LinearReadout):
    """The readout also sees the window features and the static ones."""

    units: int = 4000
    ridge: float | None = None

    candidates = (0.3, 0.03, 3.0, 30.0)

    def __post_init__(self) -> None:
        check_count("units", self.units)

    def _shares(self, data: Sequences) -> list[np.ndarray]:
        return [
            _pooled(track, *(self.arrays[f"{number} {part}"] for part in _PARTS))
            for number, track in enumerate(data.tracks.values())
        ]

    def table(self, data: Sequences) -> np.ndarray:
        shares = np.hstack(self._shares(data))
        shares *= self.arrays["factors"]
        return np.hstack([shares, feature_table(data)])

    def fit(self, train: Examples, validation: Examples | None, seed: int) -> None:
        rng, self.arrays = np.random.default_rng(seed), {}
        tracks = list(train.data.tracks.values())
        sizes = np.sqrt([track.width for track in tracks])
        # Many features of a few values would be noise that drowns the window features.
        values = sum(max(1, np.median(track.lengths)) * track.width for track in tracks)
        units = min(self.units, _UNITS_A_VALUE * values)
        groups = np.ceil(units / _FILTERS_A_GROUP / _THRESHOLDS * sizes / sizes.sum())
        for number, (track, count) in enumerate(zip(tracks, groups, strict=True)):
            bank = _draw_bank(track, int(count), rng)
            self.arrays |= {f"{number} {part}": x for part, x in zip(_PARTS, bank, strict=True)}
        sample = train.data[:: len(train) // 300 + 1]
        self.arrays["factors"] = 1 / (
            np.hstack(self._shares(sample)).std(axis=0) + np.float32(0.01)
        )
        self.arrays |= self.fit_readout(train, validation)
