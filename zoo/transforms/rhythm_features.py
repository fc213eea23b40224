"""Features of heartbeats in ms, and of their rhythm on even steps. Each is (batch, 1, count).

All are pure numbers or logarithms, so that one resolution suits them.
"""

import numpy as np

from zoo.data.cutting.heartbeats import BEAT_RATE
from zoo.kernels.heartbeats import SLACK_MS
from zoo.transforms import beats
from zoo.transforms.blocks import in_blocks
from zoo.transforms.operations import NAN, Tensor, TensorOps

RESOLUTION = 3e-3
_LEAST_MS, _LEAST_SHARE = 2.0, 2e-3  # of a change; less is a recorder's rounding
_SMALL_CHANGES = (10, 20, 100)  # ms
_LAGS = (1, 2, 3, 4)  # beats
_ALIKE = 30 + SLACK_MS
_SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.9], np.float32)
# In Hz: the usual very low, low and high bands, each in a few parts.
_BAND_EDGES = (0, 0.012, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.26, 0.33, 0.4, 0.6)
_BREATHING = 0.15, 0.5
_SPANS = (12, 20, 40)  # steps of the moving means that part slow swings from the breath's


def share_of(condition: Tensor, among: Tensor, xp: TensorOps) -> Tensor:
    """How often it holds where `among` isn't NaN."""
    return xp.mean_of(xp.where(xp.isnan(among), NAN, xp.floats(condition)), 2)


def _correlation(first: Tensor, second: Tensor, least: float, xp: TensorOps) -> Tensor:
    unpaired = xp.isnan(first + second)
    first, second = (xp.centred(xp.where(unpaired, NAN, x), 2) for x in (first, second))
    sizes = (xp.deviation(first) + least) * (xp.deviation(second) + least)
    return xp.mean_of(first * second, 2) / sizes


def variability(rr: Tensor, joined: Tensor, xp: TensorOps) -> list[Tensor]:
    """Time-domain HRV, also relative to the mean. `joined` beats have the next for a neighbour."""
    found = beats.time_domain(rr, xp.where(joined, beats.next_of(rr, xp), NAN), xp)
    level = xp.log(found["mean_nn"])
    sdnn, rmssd, sd2 = (xp.log(found[name] + _LEAST_MS) for name in ("sdnn", "rmssd", "sd2"))
    return [level, sdnn, rmssd, sd2, sdnn - level, rmssd - level, rmssd - sd2, found["pnn50"] / 100]


def irregularity(rr: Tensor, joined: Tensor, xp: TensorOps) -> list[Tensor]:
    """In fibrillation every change is large, and none foretells another.

    Ectopic beats are a few large changes, or a pattern that repeats.
    """
    later = [rr]
    for _ in _LAGS:
        later.append(xp.where(joined, beats.next_of(later[-1], xp), NAN))
    change, next_change = later[1] - later[0], later[2] - later[1]
    level = xp.log(xp.mean_of(rr, 2))
    features = [
        xp.log(xp.quantiles(xp.abs(change), _SHARES) + _LEAST_MS) - level,
        xp.log(xp.quantiles(rr, _SHARES)) - level,
        share_of(change * next_change < -0.5, next_change + change, xp),
        _correlation(change, next_change, _LEAST_MS, xp),
    ]
    features += [share_of(xp.abs(change) > ms + SLACK_MS, change, xp) for ms in _SMALL_CHANGES]
    for lag in _LAGS:
        difference = xp.abs(later[lag] - rr)
        median = xp.quantiles(difference, np.array([0.5], np.float32))
        features.append(share_of(difference < _ALIKE, difference, xp))
        features.append(xp.log(median + _LEAST_MS) - level)
        features.append(_correlation(rr, later[lag], _LEAST_MS, xp))
    return features


def bands(departures: Tensor, segment: int, xp: TensorOps) -> list[Tensor]:
    """The power in each band, and the place and sharpness of the breath's peak."""
    count = (xp.shape(departures)[-1] + segment - 1) // segment
    parts = xp.swapaxes(in_blocks(departures, segment, count, xp), 2, 3)
    taper = np.sin(np.pi * (np.arange(segment) + 0.5) / segment).astype(np.float32)
    parts = xp.reshape(xp.where(xp.isnan(parts), 0.0, parts) * taper, (-1, segment))
    power = xp.reshape(xp.power_spectrum(parts, 2 * segment), (-1, 1, count, segment + 1))
    known = xp.count(departures)
    power = xp.sum(power, axis=2) / xp.where(known > 0, known * segment, NAN)
    hertz = np.linspace(0, BEAT_RATE / 2, segment + 1, dtype=np.float32)
    members = np.searchsorted(_BAND_EDGES, hertz + 1e-6)[:, None] == np.arange(1, len(_BAND_EDGES))
    least = _LEAST_SHARE**2 / 10
    breath = power * ((hertz >= _BREATHING[0]) & (hertz < _BREATHING[1])).astype(np.float32)
    shares = breath / (xp.total(breath) + least)
    sharpness = xp.total(shares**2)
    return [
        xp.log(xp.matmul(power, members.astype(np.float32)) + least),
        sharpness,
        xp.total(shares**2 * hertz) / (sharpness + 1e-3),
    ]


def _moving_mean(x: Tensor, span: int, xp: TensorOps) -> Tensor:
    known = xp.floats(xp.logical_not(xp.isnan(x)))
    both = xp.concatenate([xp.where(xp.isnan(x), 0.0, x), known], axis=1)
    both = xp.pad(both, [(0, 0), (0, 0), (span // 2, span - span // 2)])
    # Summed shift by shift, since differences of a running sum lose precision in a long window.
    sums: Tensor = sum(both[..., shift : shift - span] for shift in range(span))
    return xp.where(xp.isnan(x), NAN, sums[:, :1] / xp.maximum(sums[:, 1:], 1.0))


def swings(departures: Tensor, xp: TensorOps) -> list[Tensor]:
    """Slow swings of the rate, the breath's ripple on them, and how the two go together."""
    features = []
    for span in _SPANS:
        slow = _moving_mean(departures, span, xp)
        ripple = xp.sqrt(_moving_mean((departures - slow) ** 2, _SPANS[-1], xp))
        later = xp.pad(slow, [(0, 0), (0, 0), (0, span)], constant_values=NAN)[..., span:]
        rise = later - slow
        slow_size, ripple_size = (
            xp.log(xp.deviation(x) + _LEAST_SHARE) for x in (slow, departures - slow)
        )
        features += [slow_size, ripple_size, slow_size - ripple_size]
        features += [xp.extreme(rise, sign) for sign in (-1.0, 1.0)]
        least, most = (xp.log(xp.extreme(ripple, sign) + _LEAST_SHARE) for sign in (-1.0, 1.0))
        skew = (
            xp.mean_of(rise * rise * rise, 2)
            / (xp.sqrt(xp.mean_of(rise**2, 2)) + _LEAST_SHARE) ** 3
        )
        features += [most - least, skew, _correlation(slow, ripple, _LEAST_SHARE / 4, xp)]
    return features
