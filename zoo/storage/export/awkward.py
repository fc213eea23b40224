"""Made-up signals on which badly conditioned maths shows: its results are then rounding noise."""

import numpy as np

AWKWARD_SIGNALS = 4


def awkward_signals(low: np.ndarray, high: np.ndarray, steps: int) -> np.ndarray:
    """A constant, a linear, a quantised and a tied signal, as (4, steps, channels).

    `low` and `high` hold a value for each channel.
    """
    time = np.arange(steps)
    shares = [
        np.zeros(steps),
        time / steps,
        np.random.default_rng(0).integers(0, 5, steps) / 4,
        time // 2 % 2,
    ]
    return low + np.array(shares)[..., None] * (high - low)
