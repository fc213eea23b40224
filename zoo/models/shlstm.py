"""The shared LSTM: streams of equal width that use one recurrent kernel at each depth."""

from collections.abc import Sequence

from zoo.errors import check_choice
from zoo.layers.shared_lstm import SharedLSTM
from zoo.models import counting
from zoo.models.allocation import check_scores
from zoo.models.model import Model
from zoo.models.parts import Graph
from zoo.models.registry import register
from zoo.models.shapes import Shapes, resolve_shapes

STRATEGIES = ("all", "wsl", "cut")
_OWN_STREAM_SCALE = 0.5


def _sharing(
    shapes: Shapes, share: str, shared: Sequence[str] | None, scores: dict[str, float] | None
) -> list[str]:
    names = list(shapes.modalities)
    if shared is not None:
        if share == "all" or isinstance(shared, str) or len(set(shared)) < 2:
            raise ValueError("`shared` lists two or more modalities, for share='wsl' or 'cut'.")
        for name in shared:
            check_choice("modality", name, names)
    elif share == "all":
        shared = names
    elif scores is None:
        shared = names[:2]
    else:
        check_scores(scores, shapes)
        shared = sorted(names, key=lambda name: -scores[name])[:2]
    return [name for name in names if name in shared]


@register
def shlstm(
    modalities: dict[str, int] | None,
    static: int,
    classes: int,
    share: str | Sequence[str] = "wsl",
    shared: Sequence[str] | None = None,
    scores: dict[str, float] | None = None,
    budget: int | None = None,
    pooling: str = "last",
    skip: bool = False,
    dropout: float = 0.1,
    gate: str = "hard_sigmoid",
    pad_value: float | None = None,
    seed: int | None = None,
) -> Model:
    """Every stream shares ("all"), or only the `shared` ones do.

    The others then keep a stream of half the width ("wsl") or are left out ("cut"). `shared`
    defaults to the two best `scores`, else the first two modalities. `share=[names]` means "wsl".
    """
    shapes = resolve_shapes(modalities, static, classes)
    if not isinstance(share, str):
        share, shared = "wsl", list(share)
    check_choice("share", share, STRATEGIES)
    sharing = _sharing(shapes, share, shared, scores)
    alone = [m for m in shapes.modalities if m not in sharing and share == "wsl"]

    skipped = [*sharing, *alone] if skip else []
    skipping = sum(shapes.modalities[m] for m in skipped)

    def widths_at(scale: float) -> dict[str, counting.Widths]:
        scales = dict.fromkeys(sharing, scale) | dict.fromkeys(alone, scale * _OWN_STREAM_SCALE)
        return {m: counting.scaled_widths(own) for m, own in scales.items()}

    def count(widths: dict[str, counting.Widths]) -> int:
        streams = sum(counting.stream_parameters(shapes.modalities[m], widths[m]) for m in widths)
        saved = (len(sharing) - 1) * sum(4 * units**2 for units in widths[sharing[0]])
        last_widths = sum(own[-1] for own in widths.values())
        return streams - saved + counting.head_parameters(shapes, last_widths, pooling, skipping)

    budget = counting.default_budget(shapes) if budget is None else budget
    widths = counting.largest_within(budget, widths_at, count)
    graph = Graph(shapes, pad_value, seed, dropout=dropout, gate=gate)
    h = [graph.streams[m] for m in sharing]
    for depth, units in enumerate(widths[sharing[0]], 1):
        name = graph.name(f"{'_'.join(sharing)}_shared{depth}")
        sequences = depth < 3 or pooling != "last"
        h = SharedLSTM(units, gate, dropout, sequences, graph.seeds(), name=name)(
            h, mask=graph.mask
        )
    own = [graph.stream(m, widths[m], graph.streams[m], pooling) for m in alone]
    return graph.head("shlstm", [*h, *own], pooling, [graph.streams[m] for m in skipped])
