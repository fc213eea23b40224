"""The ELM's fully trained counterpart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from zoo.models import ranking
from zoo.models.registry import register

if TYPE_CHECKING:
    from zoo.engine.model import RankingModel

_UNITS = [
    (first, second) if second else first
    for first in (100, 5, 10, 25, 50, 250)
    for second in (10, 0, 5, 50, 100, 250)
]


@register(
    kind="ranker",
    summary="trained tanh layers on features",
    reads="scaled features",
    paper={**ranking.PAPER, "learning_rate": 0.01, "momentum": 0.3},
    space={"units": _UNITS, **ranking.GRADIENT_SPACE},
    usual=3,
    small={"units": 7},
)
def mlp(
    features: int = 10,
    units: int | Sequence[int] | None = None,
    architecture: str = "ws",
    l2: float = 1e-4,
    budget: int | None = None,
    seed: int | None = None,
) -> "RankingModel":
    """Tanh layers, by default of 100 and 10 units."""
    import keras

    from zoo.models import pair_wiring
    from zoo.models.seeds import Seeds

    widths = ranking.choose_units(
        features, units, architecture, budget, usual=(100, 10), recurrent=False
    )
    seeds = Seeds(seed)
    given, x = pair_wiring.feature_scorer(features, architecture)
    for depth, width in enumerate(widths, 1):
        x = keras.layers.Dense(
            width,
            "tanh",
            kernel_initializer=seeds.glorot(),
            kernel_regularizer=pair_wiring.penalty(l2),
            name=f"hidden{depth}",
        )(x)
    return pair_wiring.pair_model("mlp", given, x, architecture, l2, seeds.glorot())
