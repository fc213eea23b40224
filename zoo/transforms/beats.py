"""Maths on intervals between heartbeats, in ms, as (batch, 1, beats) with NaN for none."""

import numpy as np

from zoo.kernels.heartbeats import LARGE_CHANGE, LONGEST, NEIGHBOURS, SHORTEST, SLACK_MS, TOLERANCE
from zoo.transforms.operations import NAN, Tensor, TensorOps

RESOLUTION = 0.2  # in ms, and each HRV feature's own unit; float32 holds an interval to 1e-4 ms
_FAR = 1e9


def compacted(x: Tensor, kept: Tensor, xp: TensorOps) -> Tensor:
    """Every channel's (batch, 1, time) `kept` steps moved to the front, and NaN after them."""
    order = xp.sort(xp.where(kept, xp.floats(xp.steps(x)), _FAR), axis=-1)
    return xp.where(order < _FAR, xp.pick_steps(x, xp.integers(order)), NAN)


def spread_out(x: Tensor, kept: Tensor, xp: TensorOps) -> Tensor:
    """The inverse of `compacted`."""
    return xp.where(kept, xp.pick_steps(x, xp.cumsum(xp.integers(kept), axis=2) - 1), NAN)


def next_of(x: Tensor, xp: TensorOps) -> Tensor:
    return xp.concatenate([x[..., 1:], x[..., :1] * NAN], axis=2)


def is_plausible(rr: Tensor, xp: TensorOps) -> Tensor:
    return xp.logical_and(rr >= SHORTEST - SLACK_MS, rr <= LONGEST + SLACK_MS)


def is_normal(rr: Tensor, xp: TensorOps) -> Tensor:
    """Of compacted intervals: plausible, and near the median of the five around them."""
    length = xp.integers(xp.count(rr))
    size = xp.minimum(length, NEIGHBOURS)
    first = xp.minimum(xp.maximum(xp.steps(rr) - NEIGHBOURS // 2, 0), length - size)
    near = [xp.where(size > n, xp.pick(rr, first + n), _FAR) for n in range(NEIGHBOURS)]
    ordered = xp.sort(xp.stack(near, axis=3), axis=-1)
    middle = (xp.maximum(size, 1)[..., None] - 1) // 2
    is_middle = xp.equal(np.arange(NEIGHBOURS, dtype=np.int32), middle)
    median = xp.sum(ordered * xp.floats(is_middle), axis=3)
    return xp.logical_and(
        is_plausible(rr, xp), xp.abs(rr - median) <= TOLERANCE * median + SLACK_MS
    )


def _deviation(x: Tensor, xp: TensorOps) -> Tensor:
    count, variance = xp.count(x), xp.mean_of(xp.centred(x, 2) ** 2, 2)
    return xp.where(count > 1, xp.sqrt(variance * count / xp.maximum(count - 1, 1.0)), NAN)


def time_domain(rr: Tensor, following: Tensor, xp: TensorOps) -> dict[str, Tensor]:
    """The first seven of `zoo.hrv.FEATURES`. `following` is each beat's true neighbour, or NaN."""
    changes = following - rr
    count, sdsd = xp.count(changes), _deviation(changes, xp)
    large = xp.total(xp.floats(xp.abs(changes) > LARGE_CHANGE))
    return {
        "mean_nn": xp.mean_of(rr, 2),
        "sdnn": _deviation(rr, xp),
        "rmssd": xp.sqrt(xp.mean_of(changes**2, 2)),
        "sdsd": sdsd,
        "pnn50": xp.where(count > 0, 100 * large / (count + 1), NAN),
        "sd1": sdsd / 2**0.5,
        "sd2": _deviation(following + rr, xp) / 2**0.5,
    }
