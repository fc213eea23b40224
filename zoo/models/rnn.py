"""The echo-state network's fully trained counterpart."""

import keras

from zoo.models import ranking
from zoo.models.registry import register
from zoo.models.seeds import Seeds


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
) -> ranking.RankingModel:
    """The last or mean state of a simple tanh RNN, by default of 150 units."""
    (width,) = ranking.choose_units(True, channels, units, (150,), architecture, budget)
    seeds = Seeds(seed)
    penalties = {f"{kind}_regularizer": ranking.penalty(l2) for kind in ("kernel", "recurrent")}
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
    given, x = ranking.sequence_scorer(channels, layer, pooling)
    return ranking.pair_model("rnn", given, x, architecture, l2, seeds.glorot())
