"""The operations in which every transform's maths is written, once.

A runtime supplies the few primitives, and gets all transforms: `ARRAYS` here for NumPy, and
`zoo.engine.tensors.TENSORS` for layers and exports.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from scipy import fft

from zoo.kernels import features

Tensor: TypeAlias = Any  # an array, or a backend's tensor; they have no common type

NAN = float("nan")
# With NumPy's names and meanings, besides arithmetic, comparisons and slices. Each has a form in
# ONNX and in LiteRT, so a new one must have too. A converter may fold `0 * x` to 0, even for NaN.
PRIMITIVES = frozenset(
    {"abs", "ceil", "clip", "cos", "floor", "log", "maximum", "minimum", "sign", "sin", "sqrt"}
    | {"square", "equal", "isnan", "logical_and", "logical_not"}
    | {"cumsum", "matmul", "max", "min", "sort", "sum"}
    | {"arange", "concatenate", "pad", "reshape", "shape", "stack", "swapaxes", "take"}
)
_SPLITTER = 2.0**12 + 1  # parts a float32 into halves whose products are exact (Dekker 1971)


class TensorOps(ABC):
    """The `PRIMITIVES` of a `module`, four that differ by runtime, and what follows from them."""

    module: ModuleType

    def __getattr__(self, name: str) -> Callable[..., Tensor]:
        if name not in PRIMITIVES:
            raise AttributeError(f"{name!r} is not among the operations that every runtime has.")
        return getattr(self.module, name)

    @abstractmethod
    def floats(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def integers(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def where(self, condition: Tensor, chosen: Tensor, other: Tensor) -> Tensor: ...

    @abstractmethod
    def highest(self, x: Tensor) -> Tensor:
        """`argmax` of the last axis, which is kept."""

    def total(self, x: Tensor) -> Tensor:
        """The sum over time of (batch, channels, time), keeping the axis."""
        return self.sum(x, axis=2, keepdims=True)

    def count(self, x: Tensor) -> Tensor:
        """Like `total`, of the values that aren't NaN."""
        return self.total(self.floats(self.logical_not(self.isnan(x))))

    def mean_of(self, x: Tensor, axis: int) -> Tensor:
        """Of the values that aren't NaN, keeping the axis; NaN if there are none.

        The second pass takes back the first one's rounding, which grows with the values' offset
        and depends on the order of the sum. So the mean of a constant is that constant.
        """
        missing = self.isnan(x)
        count = self.sum(self.floats(self.logical_not(missing)), axis=axis, keepdims=True)

        def plain_mean(values: Tensor) -> Tensor:
            total = self.sum(self.where(missing, 0.0, values), axis=axis, keepdims=True)
            return total / self.maximum(count, 1.0)

        rough = plain_mean(x)
        return self.where(count > 0, rough + plain_mean(x - rough), NAN)

    def centred(self, x: Tensor, axis: int) -> Tensor:
        """Less its mean, which at a large offset can lie far from any float32."""
        rough = x - self.mean_of(x, axis)
        return rough - self.mean_of(rough, axis)

    def deviation(self, x: Tensor) -> Tensor:
        """Over time, the population standard deviation of the values that aren't NaN."""
        return self.sqrt(self.mean_of(self.centred(x, 2) ** 2, 2))

    def nearest_root(self, x: Tensor) -> Tensor:
        """`sqrt` right to the last bit, where some runtimes only estimate it."""
        root = self.sqrt(x)
        scaled = root * _SPLITTER
        high = scaled - (scaled - root)
        low = root - high
        left_over = x - high * high - 2 * high * low - low * low
        return root + left_over / self.maximum(2 * root, 1e-30)

    def steps(self, x: Tensor) -> Tensor:
        """0, 1, ... along the last axis."""
        return self.arange(self.shape(x)[-1], dtype="int32")

    def pick(self, x: Tensor, positions: Tensor) -> Tensor:
        """`take_along_axis` on the last axis of (batch, channels, time), clipped to it."""
        batch, channels, steps = self.shape(x)
        rows = self.reshape(self.arange(batch * channels, dtype="int32") * steps, (-1, channels, 1))
        # LiteRT would turn a clip to 0 and 6 into an operation that it has only for floats.
        chosen = self.where(positions < 0, 0, self.minimum(positions, steps - 1)) + rows
        return self.take(self.reshape(x, (-1,)), chosen, axis=0)

    def pick_steps(self, x: Tensor, positions: Tensor) -> Tensor:
        """`pick`, with the same (batch, 1, count) positions for every channel."""
        return self.pick(x, positions + np.zeros((1, x.shape[1], 1), np.int32))

    def interpolated(self, x: Tensor, reach: int) -> Tensor:
        """Over time, straight lines between the values, and level beyond the first and last.

        A step that is further than `reach` from any value stays NaN.
        """
        missing, steps = self.isnan(x), self.floats(self.steps(x))
        known_steps = self.sort(self.where(missing, 1e9, steps), axis=-1)
        so_far = self.cumsum(self.integers(self.logical_not(missing)), axis=2)
        before = self.pick(known_steps, so_far - 1)
        after = self.pick(known_steps, self.minimum(so_far, so_far[..., -1:] - 1))
        first, second = (self.pick(x, self.integers(step)) for step in (before, after))
        since, until = self.abs(steps - before), self.abs(after - steps)
        line = first + since / self.maximum(since + until, 1.0) * (second - first)
        return self.where(self.minimum(since, until) <= reach, line, NAN)

    def bridged(self, x: Tensor, reach: int) -> Tensor:
        """`interpolated`, only between the first value and the last."""
        so_far = self.cumsum(self.integers(self.logical_not(self.isnan(x))), axis=2)
        inside = self.logical_and(so_far > 0, so_far < so_far[..., -1:])
        return self.where(inside, self.interpolated(x, reach), x)

    def extreme(self, x: Tensor, sign: float) -> Tensor:
        """Over time, the largest value for a `sign` of 1 and the least for -1; NaN if none."""
        largest = self.max(self.where(self.isnan(x), -3e38, sign * x), axis=2, keepdims=True)
        return self.where(largest > -3e38, sign * largest, NAN)

    def quantiles(self, x: Tensor, shares: np.ndarray) -> Tensor:
        """Over time, the nearest of the values that aren't NaN; NaN if there are none."""
        count, ordered = self.count(x), self.sort(self.where(self.isnan(x), 3e38, x), axis=-1)
        ranks = self.integers(shares * (count - 1) + 0.501)
        return self.where(count > 0, self.pick(ordered, ranks), NAN)

    def _fourier(self, x: Tensor, frequencies: int, period: int) -> tuple[Tensor, Tensor]:
        """The sums of the last axis times cosines and times sines.

        Time is split into blocks, so that the tables of waves grow with the root of its length.
        """
        length, rank = x.shape[-1], len(x.shape)
        size = math.isqrt(length - 1) + 1
        blocks = self.pad(x, [(0, 0)] * (rank - 1) + [(0, size * size - length)])

        def waves(times: np.ndarray) -> list[np.ndarray]:
            angles = 2 * np.pi * (np.outer(times, np.arange(frequencies)) % period) / period
            return [wave(angles).astype(np.float32) for wave in (np.cos, np.sin)]

        real, imaginary = (
            self.reshape(self.matmul(self.reshape(blocks, (-1, size)), w), (-1, size, frequencies))
            for w in waves(np.arange(size))
        )
        cosines, sines = waves(size * np.arange(size))
        shape = (-1, *x.shape[1:-1], frequencies)
        return (
            self.reshape(self.sum(real * cosines - imaginary * sines, axis=1), shape),
            self.reshape(self.sum(real * sines + imaginary * cosines, axis=1), shape),
        )

    def power_spectrum(self, x: Tensor, size: int) -> Tensor:
        """The squared magnitudes of `rfft(x, size)`."""
        return sum(part**2 for part in self._fourier(x, size // 2 + 1, size))

    def autocorrelation(self, power: Tensor, lags: int) -> Tensor:
        """The first `lags` values of `irfft(power)`."""
        period = 2 * power.shape[-1] - 2
        counted = np.r_[1, np.full(period // 2 - 1, 2), 1] / period
        return self._fourier(power * counted.astype(np.float32), lags, period)[0]


class NumpyOps(TensorOps):
    """For fitting and predicting. It overrides a derived operation where that is much faster."""

    module = np

    def where(self, condition: np.ndarray, chosen: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.where(condition, chosen, other)

    def floats(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(x, np.float32)

    def integers(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(x, np.int32)

    def mean_of(self, x: np.ndarray, axis: int) -> np.ndarray:
        before, after = x.shape[:axis], x.shape[axis + 1 :]
        shape = math.prod(before), x.shape[axis], math.prod(after)
        means = features.means(np.ascontiguousarray(x, np.float32).reshape(shape))
        return means.reshape(*before, 1, *after)

    def bridged(self, x: np.ndarray, reach: int) -> np.ndarray:
        missing = np.isnan(x)
        if len(rows := np.flatnonzero((missing[..., :-1] > missing[..., 1:]).any(axis=(1, 2)))):
            x = x.copy()
            x[rows] = super().bridged(x[rows], reach)
        return x

    def nearest_root(self, x: np.ndarray) -> np.ndarray:
        return np.sqrt(x)

    def highest(self, x: np.ndarray) -> np.ndarray:
        return self.integers(x.argmax(axis=-1, keepdims=True))

    def power_spectrum(self, x: np.ndarray, size: int) -> np.ndarray:
        spectrum = fft.rfft(x, size)
        return spectrum.real**2 + spectrum.imag**2

    def autocorrelation(self, power: np.ndarray, lags: int) -> np.ndarray:
        return fft.dct(power, 1)[..., :lags] / np.float32(2 * power.shape[-1] - 2)


ARRAYS = NumpyOps()
