"""The echo-state network's fully trained counterpart."""

from typing import TYPE_CHECKING

from zoo.models import ranking
from zoo.models.registry import register

if TYPE_CHECKING:
    from zoo.engine.model import RankingModel


@register(
    kind="ranker",
    summary="a trained simple RNN on sequences",
    defaults={"pooling": "mean"},
    paper={**ranking.PAPER, "learning_rate": 1e-3, "momentum": 0.6},
    space={"units": [150, 5, 10, 25, 50, 100], **ranking.GRADIENT_SPACE},
    usual=4,
    small={"units": 7},
)
def rnn(
    channels: int = 2,
    units: int | None = None,
    pooling: str = "last",
    architecture: str = "ws",
    l2: float = 1e-3,
    budget: int | None = None,
    seed: int | None = None,
) -> "RankingModel":
    """The last or mean state of a simple tanh RNN, by default of 150 units."""
    import keras

    from zoo.models import pair_wiring
    from zoo.models.seeds import Seeds

    (width,) = ranking.choose_units(
        channels, units, architecture, budget, usual=(150,), recurrent=True
    )
    seeds = Seeds(seed)
    penalties = {f"{kind}_regularizer": pair_wiring.penalty(l2) for kind in ("kernel", "recurrent")}
    layer = keras.layers.SimpleRNN(
        width,
        kernel_initializer=seeds.glorot(),
        recurrent_initializer=keras.initializers.Orthogonal(seed=seeds()),
        return_sequences=pooling == "mean",
        seed=seeds(),
        name="hidden",
        **penalties,
    )
    layer.supports_masking = True
    given, x = pair_wiring.sequence_scorer(channels, layer, pooling)
    return pair_wiring.pair_model("rnn", given, x, architecture, l2, seeds.glorot())
