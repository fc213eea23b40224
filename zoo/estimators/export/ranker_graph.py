"""A fitted ranker as TensorFlow operations, from raw samples to scores.

Rows are ragged, so each step works on NaN-padded arrays with a mask.
"""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.data import hrv
from zoo.data.samples import UNITS, read_samples
from zoo.estimators.export.classifier_graph import NAN, standardise
from zoo.kernels.heartbeats import ONE_SEGMENT_BEATS
from zoo.layers.steps import between_first_and_last


def _take(x: Any, positions: Any) -> Any:
    """x[b, positions[b, ...]], as the plain gather that every format has."""
    batch, steps = tf.shape(x)[0], tf.shape(x)[1]
    offsets = tf.reshape(tf.range(batch) * steps, [-1] + [1] * (positions.shape.rank - 1))
    return tf.gather(
        tf.reshape(x, [-1, *x.shape[2:]]), tf.clip_by_value(positions, 0, steps - 1) + offsets
    )


def _compact(x: Any, kept: Any) -> tuple[Any, Any]:
    """The kept steps moved to the front, and how many there are."""
    steps, kept = tf.shape(x)[1], tf.cast(kept, tf.int32)
    order = tf.math.top_k(tf.cast(kept * steps - tf.range(steps), tf.float32), steps).indices
    return _take(x, order), tf.reduce_sum(kept, 1, keepdims=True)


def _clean(rr: Any, length: Any) -> tuple[Any, Any]:
    beat, size = tf.range(tf.shape(rr)[1])[None], tf.minimum(length, 5)
    first = tf.minimum(tf.maximum(beat - 2, 0), length - size)
    near = tf.where(tf.range(5) < size[..., None], _take(rr, first[..., None] + tf.range(5)), 1e9)
    middle = tf.cast(tf.equal(tf.range(5), (tf.maximum(size, 1)[..., None] - 1) // 2), tf.float32)
    median = tf.reduce_sum(-tf.math.top_k(-near, 5).values * middle, -1)
    normal = (rr >= 250) & (rr <= 2500) & (tf.abs(rr - median) <= hrv.TOLERANCE * median)
    return _compact(rr, normal & (beat < length))


def _windows(x: Any, length: Any, size: int) -> tuple[Any, Any, Any]:
    """(batch * windows, size, channels), their real steps, and their weights in a sample's mean."""
    count = tf.maximum((length + size - 1) // size, 1)
    number, each = tf.range((tf.shape(x)[1] + size - 1) // size)[None], length // count
    longer = length - each * count
    start, steps = (
        number * each + tf.minimum(number, longer),
        each + tf.cast(number < longer, tf.int32),
    )
    inside = tf.range(size) < steps[..., None]
    windows = tf.where(inside[..., None], _take(x, start[..., None] + tf.range(size)), NAN)
    weights = tf.cast(number < count, tf.float32) / tf.cast(count, tf.float32)
    return tf.reshape(windows, [-1, size, x.shape[2]]), tf.reshape(inside, [-1, size, 1]), weights


def _moments(x: Any, lost: int = 0) -> tuple[Any, Any, Any]:
    """Count, mean and deviation along axis 1, skipping NaN; NaN where there are too few."""
    missing = tf.math.is_nan(x)
    count = tf.reduce_sum(1 - tf.cast(missing, tf.float32), 1)
    mean = tf.reduce_sum(tf.where(missing, 0.0, x), 1) / tf.maximum(count, 1.0)
    squares = tf.reduce_sum(tf.where(missing, 0.0, x - tf.expand_dims(mean, 1)) ** 2, 1)
    deviation = tf.sqrt(squares / tf.maximum(count - lost, 1.0))
    return count, tf.where(count > 0, mean, NAN), tf.where(count > lost, deviation, NAN)


def _band_power(rr: Any, low: float, high: float, least_seconds: float) -> Any:
    count, mean, _ = (own[:, None] for own in _moments(rr))
    gaps = tf.where(tf.math.is_nan(rr), 0.0, rr) / 1000
    times = tf.cumsum(gaps, 1) - gaps[:, :1]
    span = tf.maximum(times[:, -1:], 1e-3)
    band = tf.minimum(high, 500 / tf.where(count > 0, mean, 1.0)) - low
    taper = tf.sin(math.pi * times / span) ** 2
    weights = taper * (gaps + tf.concat([gaps[:, 1:], 0 * gaps[:, :1]], 1)) / 2
    centred = 1000 * (gaps - gaps[:, :1])
    centred -= tf.reduce_sum(weights * centred, 1, True) / (tf.reduce_sum(weights, 1, True) + 1e-20)
    bins = tf.maximum(tf.math.ceil(band * 2 * span), 1.0)
    number = tf.range(int(rr.shape[1] * 1.5) + 2, dtype=tf.float32)[None]
    angles = 2 * math.pi * (low + (number + 0.5) * band / bins)[..., None] * times[:, None]
    power = sum(
        tf.reduce_sum((weights * centred)[:, None] * wave(angles), 2) ** 2
        for wave in (tf.sin, tf.cos)
    )
    total = tf.reduce_sum(tf.where(number < bins, power, 0.0), 1, True)
    total *= 2 * band / bins / (tf.reduce_sum(weights * taper, 1, True) + 1e-20)
    return tf.where((count >= 4) & (band > 0) & (span + gaps[:, :1] >= least_seconds), total, NAN)[
        :, 0
    ]


def _variability(rr: Any) -> Any:
    (count, mean, sdnn), changes = _moments(rr, 1), rr[:, 1:] - rr[:, :-1]
    sdsd, sums = _moments(changes, 1)[2], _moments(rr[:, 1:] + rr[:, :-1], 1)[2]
    large = tf.reduce_sum(
        tf.cast(tf.where(tf.math.is_nan(changes), 0.0, tf.abs(changes)) > 50.001, tf.float32), 1
    )
    pnn50 = tf.where(count > 1, 100 * large / tf.maximum(count, 1.0), NAN)
    lf, hf = _band_power(rr, 0.04, 0.15, 25), _band_power(rr, 0.15, 0.4, 10)
    columns = [
        mean,
        sdnn,
        tf.sqrt(_moments(changes**2)[1]),
        sdsd,
        pnn50,
        sdsd / 2**0.5,
        sums / 2**0.5,
    ]
    return tf.stack([*columns, lf, hf, tf.where(hf > 0, lf / hf, NAN)], 1)


def _summaries(x: Any) -> Any:
    (count, mean, deviation), missing = _moments(x), tf.math.is_nan(x)
    number = tf.cumsum(1 - tf.cast(missing, tf.float32), 1)
    first, last = (
        tf.reduce_sum(tf.where(~missing & tf.equal(number, wanted), x, 0.0), 1)
        for wanted in (1.0, count[:, None])
    )
    low, high = (
        tf.reduce_min(tf.where(missing, 3e38, x), 1),
        tf.reduce_max(tf.where(missing, -3e38, x), 1),
    )
    table = tf.where(
        count[..., None] > 0, tf.stack([mean, low, high, deviation, first, last], -1), NAN
    )
    return tf.reshape(table, [-1, 6 * x.shape[2]])


class RankerGraph:
    output = "score"

    def __init__(self, ranker: Any) -> None:
        self.ranker, self.inputs, self.models = ranker, ranker.inputs_, [ranker.model_.scorer]
        self.usual_steps = 2 * self.inputs.window
        if (
            self.inputs.kind == "rr"
            and not self.inputs.recurrent
            and self.inputs.window > ONE_SEGMENT_BEATS
        ):
            raise ValueError(
                f"To export HRV features, fit with a `window` of at most {ONE_SEGMENT_BEATS} beats."
            )

    def shapes(self, steps: int | None) -> dict[str, tuple[int | None, ...]]:
        channels = self.inputs.channels
        shapes: dict[str, Any] = {
            "rr": (steps,),
            "sequences": (steps, channels),
            "features": (channels,),
        }
        return {"samples": shapes[self.inputs.kind]}

    def _compacted(self, x: Any) -> tuple[Any, Any]:
        if self.inputs.kind == "features":
            return x[:, None], tf.ones_like(x[:, :1], tf.int32)
        if self.inputs.kind == "sequences":
            return _compact(x, between_first_and_last(tf.reduce_any(~tf.math.is_nan(x), -1)))
        missing = tf.math.is_nan(x)
        rr, length = _compact(tf.where(missing, 0.0, x) * UNITS[self.inputs.unit], ~missing)
        rr, length = _clean(rr, length) if self.inputs.clean else (rr, length)
        return rr[..., None], length

    def _prepared(self, x: Any) -> Any:
        kind, scaler = self.inputs.kind, self.inputs.scaler
        if not self.inputs.recurrent:
            table = (
                _variability(x[..., 0])
                if kind == "rr"
                else _summaries(x)
                if kind == "sequences"
                else x[:, 0]
            )
            z = standardise(table, scaler)
            return (
                z if self.ranker.pivot_ is None else tf.concat([z, 0 * z + self.ranker.pivot_], 1)
            )
        z = standardise(x, scaler)
        if kind == "rr":
            _, mean, deviation = (own[:, None] for own in _moments(x))
            z = tf.concat([tf.where(deviation > 1e-3, (x - mean) / deviation, 0.0), z], -1)
        return z

    def __call__(self, inputs: dict[str, Any]) -> Any:
        x, length = self._compacted(inputs["samples"])
        windows, inside, weights = _windows(x, length, self.inputs.window)
        prepared = self._prepared(windows)
        if self.inputs.recurrent:
            prepared = tf.where(inside, prepared, NAN)
        scores = self.models[0](prepared, training=False)
        return tf.reduce_sum(tf.reshape(scores, tf.shape(weights)) * weights, 1)

    def examples(self, count: int, steps: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Made-up samples of several lengths, and the ranker's scores for them."""
        rng, kind, unit = (
            np.random.default_rng(0),
            self.inputs.kind,
            self.inputs.unit.removeprefix("peaks_"),
        )
        if kind == "rr":
            x = (
                rng.integers(600, 1000, (count, 1)) + rng.integers(-20, 20, (count, steps)) * 3
            ) / UNITS[unit]
            x[:, 7::23] *= 2  # missed beats
        else:
            z = rng.normal(size=(count, steps, len(self.inputs.scaler.centre)))
            x = self.inputs.scaler.invert(z)[..., :: z.shape[2] // self.inputs.channels]
            x = np.where(rng.random(x.shape) < 0.1, np.nan, x)
        x[0, 1:], x[1, steps // 2 + 1 :] = np.nan, np.nan
        x = (x[:, 0] if kind == "features" else x).astype(np.float32)
        return {"samples": x}, self.ranker.score_samples(
            read_samples(x.astype(float).round(5), kind, unit)
        )
