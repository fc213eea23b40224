"""The echo-state network's fully trained counterpart."""

import keras

from zoo.models import ranking
from zoo.models.registry import register
from zoo.models.seeds import Seeds


@register
def rnn(
    channels: int = 2,
    units: int | None = None,
    architecture: str = "ws",
    l2: float = 1e-3,
    budget: int | None = None,
    seed: int | None = None,
) -> ranking.RankingModel:
    """The last state of a simple tanh RNN, by default of 150 units."""
    (width,) = ranking.choose_units("rnn", channels, units, (150,), architecture, budget)
    seeds = Seeds(seed)
    given, x, mask = ranking.sequence_scorer(channels)
    penalties = {f"{kind}_regularizer": ranking.penalty(l2) for kind in ("kernel", "recurrent")}
    layer = keras.layers.SimpleRNN(
        width,
        kernel_initializer=seeds.glorot(),
        recurrent_initializer=keras.initializers.Orthogonal(seed=seeds()),
        seed=seeds(),
        name="hidden",
        **penalties,
    )
    layer.supports_masking = True
    return ranking.pair_model("rnn", given, layer(x, mask=mask), architecture, l2, seeds.glorot())
