"""The echo-state network: a frozen reservoir and a trained readout."""

from typing import TYPE_CHECKING

from zoo.models import ranking
from zoo.models.registry import register

if TYPE_CHECKING:
    from zoo.engine.model import RankingModel


@register(
    kind="ranker",
    summary="a frozen random reservoir on sequences",
    defaults={
        "training": "closed_form",
        "pooling": "mean",
        "use_norm2": False,
        "spectral_radius": 0.9,
        "leaky": 1.0,
        "relative": True,
    },
    paper={**ranking.PAPER, "training": "closed_form", "ridge": 0.1},
    space={
        "units": [300, 5, 10, 25, 50, 100, 200],
        "leaky": [1.0, 0.1, 0.2, 0.3, 0.5],
        "spectral_radius": [0.9, 0.85, 0.95, 1.0],
        "input_scaling": [0.4, 0.2, 0.6],
    },
    paper_space={"ridge": [0.1, 0.0, 0.001, 0.01]},
    usual=2,
    small={"units": 7},
)
def esn(
    channels: int = 2,
    units: int | None = None,
    connectivity: float = 0.1,
    leaky: float = 0.1,
    spectral_radius: float = 0.95,
    use_norm2: bool = True,
    input_scaling: float = 0.4,
    pooling: str = "last",
    architecture: str = "ws",
    l2: float = 0.0,
    budget: int | None = None,
    seed: int | None = None,
) -> "RankingModel":
    """300 units by default. As in the paper, the "radius" is a Frobenius norm if `use_norm2`."""
    import keras

    from zoo.layers.reservoir import ESN
    from zoo.models import pair_wiring
    from zoo.models.seeds import Seeds

    (width,) = ranking.choose_units(
        channels, units, architecture, budget, usual=(300,), recurrent=True
    )
    seeds = Seeds(seed)
    reservoir = ESN(
        width,
        connectivity,
        leaky,
        spectral_radius,
        use_norm2,
        kernel_initializer=keras.initializers.TruncatedNormal(stddev=1.0),
        bias_initializer=keras.initializers.TruncatedNormal(stddev=input_scaling),
        input_scaling=input_scaling,
        return_sequences=pooling == "mean",
        seed=seeds(),
        name="hidden",
    )
    given, x = pair_wiring.sequence_scorer(channels, reservoir, pooling)
    return pair_wiring.pair_model("esn", given, x, architecture, l2, seeds.glorot())
