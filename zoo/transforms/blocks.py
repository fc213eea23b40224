"""Samples in blocks of common steps, for the front ends and for the transform of summaries.

A modality's `stride` is its samples in one step, and need not be whole.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from zoo.transforms.operations import NAN, Tensor, TensorOps

FILTERS, KERNEL_STEPS = 24, 3  # of a convolution over blocks


def _ratio(stride: float) -> tuple[int, int]:
    return Fraction(stride).limit_denominator(max(200, math.ceil(2 / stride))).as_integer_ratio()


def block_size(stride: float) -> int:
    samples, steps = _ratio(stride)
    return -(-samples // steps)


def steps_of(lengths: Sequence[Tensor], strides: Sequence[float], xp: TensorOps) -> Tensor:
    """The steps that hold all of these samples."""
    most = None
    for length, (samples, steps) in zip(lengths, map(_ratio, strides), strict=True):
        count = (length * steps + (samples - steps)) // samples
        most = count if most is None else xp.maximum(most, count)
    return xp.maximum(most, 0)


def in_blocks(x: Tensor, stride: float, count: Tensor, xp: TensorOps) -> Tensor:
    """(batch, channels, time) as (batch, channels, samples, steps), filled up with NaN."""
    (samples, steps), length = _ratio(stride), xp.shape(x)[-1]
    edges = (xp.arange(count + 1, dtype="int32") * samples + steps - 1) // steps
    places = edges[None, :-1] + xp.arange(block_size(stride), dtype="int32")[:, None]
    inside = xp.logical_and(places < edges[None, 1:], places < length)
    return xp.where(inside, xp.take(x, xp.minimum(places, length - 1), axis=2), NAN)


def with_magnitudes(x: Tensor, vectors: Sequence[Sequence[int]], xp: TensorOps) -> Tensor:
    """Adds a channel for each vector, which doesn't depend on how the sensor is worn."""
    sizes = [xp.nearest_root(sum(xp.square(x[:, a : a + 1]) for a in axes)) for axes in vectors]
    return xp.concatenate([x, *sizes], axis=1) if sizes else x


def summary_names(stride: float, levels: bool) -> list[str]:
    names = ["mean", "offset"] if levels else ["offset"]
    return [*names, "sd", "change"] if stride > 1 else names


def summarise_steps(x: Tensor, stride: float, count: Tensor, levels: bool, xp: TensorOps) -> Tensor:
    """For each step: the mean, that less the window's, the deviation, and the mean change."""
    blocks = in_blocks(x, stride, count, xp)
    means = xp.mean_of(blocks, 2)
    offsets = xp.mean_of(blocks - xp.mean_of(x, 2)[..., None], 2)
    parts = [means, offsets] if levels else [offsets]
    if stride > 1:
        parts.append(xp.sqrt(xp.mean_of((blocks - means) ** 2, 2)))
        parts.append(xp.mean_of(xp.abs(blocks[:, :, 1:] - blocks[:, :, :-1]), 2))
    return xp.concatenate([part[:, :, 0] for part in parts], axis=1)


def summaries_width(channels: int, stride: float) -> int:
    """Of `zoo.layers.StepSummaries`, where a modality of three channels gets its magnitude."""
    return (channels + (channels == 3)) * len(summary_names(stride, levels=True))


def blocks_width(channels: int, stride: float) -> int:
    return channels * block_size(stride)
