"""The extreme learning machine: one frozen tanh layer and a trained readout."""

from typing import TYPE_CHECKING

from zoo.models import ranking
from zoo.models.registry import register

if TYPE_CHECKING:
    from zoo.engine.model import RankingModel


@register(
    kind="ranker",
    summary="a frozen random layer on features",
    reads="scaled features",
    defaults={"training": "closed_form", "units": 1000, "stddev": 0.25},
    paper={**ranking.PAPER, "learning_rate": 1e-4, "momentum": 0.6},
    space={
        "units": [1000, 25, 100, 250, 500, 2500, 5000, 10_000],
        "stddev": [0.25, 0.1, 1.0, 2.5, 5.0],
    },
    paper_space=ranking.GRADIENT_SPACE,
    usual=1,
    small={"units": 7},
)
def elm(
    features: int = 10,
    units: int | None = None,
    stddev: float = 5.0,
    architecture: str = "ws",
    l2: float = 0.01,
    readout_scale: float = 10.0,
    budget: int | None = None,
    seed: int | None = None,
) -> "RankingModel":
    """10,000 units by default. The readout starts at a deviation of `readout_scale / units`."""
    import keras

    from zoo.layers.reservoir import ELM
    from zoo.models import pair_wiring
    from zoo.models.seeds import Seeds

    (width,) = ranking.choose_units(
        features, units, architecture, budget, usual=(10_000,), recurrent=False
    )
    seeds = Seeds(seed)
    given, x = pair_wiring.feature_scorer(features, architecture)
    start = keras.initializers.TruncatedNormal(stddev=readout_scale / width, seed=seeds())
    return pair_wiring.pair_model(
        "elm", given, ELM(width, stddev, seed=seeds(), name="hidden")(x), architecture, l2, start
    )
