"""`SampleInputs` on tensors, for exports.

Fitting keeps its kernels, which are hundreds of times faster than the peers. The two share their
constants, and a property test holds them equal. Tensors are (batch, channels, time).
"""

import math

import numpy as np

from zoo import hrv
from zoo.data.samples import UNITS
from zoo.kernels import heartbeats
from zoo.kernels.heartbeats import SLACK_BINS, SLACK_MS, SLACK_SECONDS
from zoo.transforms.operations import NAN, Tensor, TensorOps
from zoo.transforms.sample_inputs import LEAST_DEVIATION, USUAL_DEPARTURE, SampleInputs
from zoo.transforms.window_features import summaries


def _take(x: Tensor, positions: Tensor, xp: TensorOps) -> Tensor:
    """The same (batch, 1, count) positions of every channel."""
    return xp.pick(x, positions + np.zeros((1, x.shape[1], 1), np.int32))


def _compact(x: Tensor, kept: Tensor, xp: TensorOps) -> tuple[Tensor, Tensor]:
    """The kept steps moved to the front, and how many there are."""
    order = xp.sort(xp.where(kept, xp.floats(xp.steps(x)), 1e9), axis=-1)
    return _take(x, xp.integers(order), xp), xp.total(xp.integers(kept))


def _normal(rr: Tensor, length: Tensor, xp: TensorOps) -> Tensor:
    beat, size = xp.steps(rr), xp.minimum(length, heartbeats.NEIGHBOURS)
    first = xp.minimum(xp.maximum(beat - heartbeats.NEIGHBOURS // 2, 0), length - size)
    near = [xp.where(size > n, xp.pick(rr, first + n), 1e9) for n in range(heartbeats.NEIGHBOURS)]
    ordered = xp.sort(xp.stack(near, axis=3), axis=-1)
    middle = xp.equal(
        np.arange(len(near), dtype=np.int32), (xp.maximum(size, 1)[..., None] - 1) // 2
    )
    median = xp.sum(ordered * xp.floats(middle), axis=3)
    plausible = xp.logical_and(
        rr >= heartbeats.SHORTEST - SLACK_MS, rr <= heartbeats.LONGEST + SLACK_MS
    )
    close = xp.abs(rr - median) <= hrv.TOLERANCE * median + SLACK_MS
    return xp.logical_and(xp.logical_and(plausible, close), beat < length)


def _beats(x: Tensor, inputs: SampleInputs, xp: TensorOps) -> tuple[Tensor, Tensor]:
    """Channels: the interval, the time cleaned away so far, its position, and the gaps so far."""
    missing = xp.isnan(x)
    rr = xp.where(missing, 0.0, x) * UNITS[inputs.unit]
    facts = [0 * rr, 0 * rr + xp.floats(xp.steps(x)), xp.cumsum(xp.floats(missing), axis=2)]
    beats, length = _compact(xp.concatenate([rr, *facts], axis=1), xp.logical_not(missing), xp)
    if not inputs.clean:
        return beats, length
    rr = beats[:, :1]
    normal = _normal(rr, length, xp)
    removed = xp.cumsum(xp.where(normal, 0.0, rr), axis=2)
    return _compact(xp.concatenate([rr, removed, beats[:, 2:]], axis=1), normal, xp)


def _windows(x: Tensor, length: Tensor, size: int, xp: TensorOps) -> tuple[Tensor, Tensor, Tensor]:
    """(batch * windows, channels, size), their real steps, and their weights in a sample's mean."""
    count = xp.maximum((length + size - 1) // size, 1)
    number, each = xp.arange((xp.shape(x)[2] + size - 1) // size, dtype="int32"), length // count
    longer, offsets = length - each * count, np.arange(size, dtype=np.int32)
    starts = (number * each + xp.minimum(number, longer))[..., None] + offsets
    inside = xp.reshape(offsets < (each + xp.integers(number < longer))[..., None], (-1, 1, size))
    taken = _take(x, xp.reshape(starts, (xp.shape(x)[0], 1, -1)), xp)
    taken = xp.swapaxes(xp.reshape(taken, (xp.shape(x)[0], x.shape[1], -1, size)), 1, 2)
    windows = xp.where(inside, xp.reshape(taken, (-1, x.shape[1], size)), NAN)
    return windows, inside, (xp.floats(number < count) / xp.floats(count))[:, 0]


def _count(x: Tensor, xp: TensorOps) -> Tensor:
    return xp.count(x)


def _deviation(x: Tensor, xp: TensorOps) -> Tensor:
    count, variance = _count(x, xp), xp.mean_of(xp.centred(x, 2) ** 2, 2)
    return xp.where(count > 1, xp.sqrt(variance * count / xp.maximum(count - 1, 1.0)), NAN)


def _band_power(
    beats: Tensor, following: Tensor, band: tuple[float, float, float], xp: TensorOps
) -> Tensor:
    (low, high, least_seconds), count = band, _count(beats[:, :1], xp)
    since = xp.where(xp.isnan(beats), 0.0, beats - beats[..., :1])
    rr = xp.where(xp.isnan(beats[:, :1]), 0.0, beats[:, :1])
    centred = since[:, :1]
    # Summed within the window, since float32 can't time the beats of a long recording.
    times = (
        xp.where(xp.isnan(beats[:, :1]), 0.0, xp.cumsum(rr, axis=2) - rr[..., :1] + since[:, 1:2])
        / 1000
    )
    span, seconds = xp.maximum(xp.max(times, axis=2, keepdims=True), 1e-3), xp.total(rr) / 1000
    width = xp.minimum(high, 0.5 * count / xp.maximum(seconds, 1e-3)) - low
    taper = xp.sin(math.pi * times / span) ** 2
    weights = taper * (rr + xp.where(xp.isnan(following), rr, following)) / 2000
    centred = centred - xp.total(weights * centred) / (xp.total(weights) + 1e-20)
    bins = xp.maximum(xp.ceil(width * 2 * span - SLACK_BINS), 1.0)
    number = np.arange(int(beats.shape[2] * 1.5) + 2, dtype=np.float32)[:, None]
    angles = 2 * math.pi * (low + (number + 0.5) * width / bins) * times
    power = sum(xp.total(weights * centred * wave(angles)) ** 2 for wave in (xp.sin, xp.cos))
    total = xp.sum(xp.where(number < bins, power, 0.0), axis=1, keepdims=True)
    total = total * 2 * width / bins / (xp.total(weights * taper) + 1e-20)
    enough = xp.logical_and(
        count >= 4,
        seconds + SLACK_SECONDS >= xp.maximum(heartbeats.LEAST_COVERAGE * span, least_seconds),
    )
    known = xp.logical_and(width > 0, xp.max(since[:, 3:], axis=2, keepdims=True) < 0.5)
    return xp.where(xp.logical_and(enough, known), total, NAN)


def _variability(beats: Tensor, xp: TensorOps) -> Tensor:
    rr, later = beats[:, :1], xp.concatenate([beats[..., 1:], beats[..., :1] * NAN], axis=2)
    following = xp.where(later[:, 2:3] - beats[:, 2:3] < 1.5, later[:, :1], NAN)
    changes = following - rr
    count, sdsd = _count(changes, xp), _deviation(changes, xp)
    large = xp.total(xp.floats(xp.abs(changes) > heartbeats.LARGE_CHANGE))
    lf, hf = (_band_power(beats, following, band, xp) for band in (heartbeats.LF, heartbeats.HF))
    columns = [
        *(xp.mean_of(rr, 2), _deviation(rr, xp), xp.sqrt(xp.mean_of(changes**2, 2)), sdsd),
        xp.where(count > 0, 100 * large / (count + 1), NAN),
        *(sdsd / 2**0.5, _deviation(following + rr, xp) / 2**0.5),
        *(lf, hf, xp.where(hf > heartbeats.LEAST_POWER, lf / hf, NAN)),
    ]
    return xp.concatenate(columns, axis=2)[:, 0]


def prepare_samples(samples: Tensor, inputs: SampleInputs, xp: TensorOps) -> tuple[Tensor, Tensor]:
    """What the scorer reads for each window, and (batch, windows) weights; NaN if empty."""
    if inputs.kind == "rr":
        x, length = _beats(samples[:, None], inputs, xp)
        anything = length > 0
    else:
        x = samples[..., None] if inputs.kind == "features" else xp.swapaxes(samples, 1, 2)
        seen = xp.sum(xp.floats(xp.logical_not(xp.isnan(x))), axis=1) > 0
        anything = xp.sum(xp.floats(seen), axis=1)[:, None, None] > 0
        so_far = xp.cumsum(xp.integers(seen), axis=1)
        inside = xp.logical_and(so_far > 0, so_far - xp.integers(seen) < so_far[:, -1:])
        x, length = _compact(x, inside[:, None], xp)
    windows, inside, weights = _windows(x, length, inputs.window, xp)
    weights = xp.where(anything[:, 0], weights, NAN)
    if not inputs.recurrent:
        if inputs.kind == "sequences":
            table = xp.reshape(
                xp.concatenate(summaries(windows, xp)[:-1], axis=2), (-1, 6 * x.shape[1])
            )
        else:
            table = _variability(windows, xp) if inputs.kind == "rr" else windows[..., 0]
        return inputs.scaler.apply_filled(table, xp), weights
    values = windows[:, : inputs.channels]
    scaled = inputs.scaler.apply_filled(xp.swapaxes(values, 1, 2), xp)
    if inputs.kind == "rr":
        centred = xp.centred(values, 2)
        deviation = xp.sqrt(xp.mean_of(centred**2, 2))
        local = xp.where(deviation > LEAST_DEVIATION, centred / deviation, 0.0)
        parts = [xp.swapaxes(local, 1, 2), scaled]
        if inputs.relative:
            parts.append(xp.swapaxes(centred / (USUAL_DEPARTURE * xp.mean_of(values, 2)), 1, 2))
        scaled = xp.concatenate(parts, axis=2)
    return xp.where(xp.swapaxes(inside, 1, 2), scaled, NAN), weights
