"""The shared LSTM: streams of equal width that use one recurrent kernel at each depth."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from zoo.data.sequences import Sequences
from zoo.errors import check_choice
from zoo.models import counting
from zoo.models.allocation import check_scores
from zoo.models.counting import RECURRENT_DEFAULTS, Gate, Pooling, StoredWidths
from zoo.models.registry import register
from zoo.models.shapes import Shapes
from zoo.models.spec import Space
from zoo.options import Options

if TYPE_CHECKING:
    from zoo.engine.model import Model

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


def _uses_scores(options: Options, modalities: int) -> bool:
    return options["share"] in ("wsl", "cut") and not options["shared"] and modalities > 2


def _space(data: Sequences, protocol: str) -> Space:
    """The strategies differ only from three modalities up."""
    return {"share": ["wsl", "all", "cut"] if len(data.channels) > 2 else ["all"]}


def _variant(options: Options) -> tuple[str, str] | None:
    share = options.get("share")
    return (f"SH-LSTM ({share.upper()})", "ROC AUC") if share else None


@register(
    summary="streams that share their recurrent kernels",
    defaults=RECURRENT_DEFAULTS,
    uses_scores=_uses_scores,
    space=_space,
    variant=_variant,
    usual=6,
)
def shlstm(
    shapes: Shapes,
    share: str = "wsl",
    shared: Sequence[str] | None = None,
    scores: dict[str, float] | None = None,
    budget: int | None = None,
    pooling: Pooling = "last",
    skip: bool = False,
    dropout: float = 0.1,
    gate: Gate = "hard_sigmoid",
    pad_value: float | None = None,
    widths: StoredWidths = None,
    seed: int | None = None,
) -> "Model":
    """Every stream shares ("all"), or only the `shared` ones do.

    The others then keep a stream of half the width ("wsl") or are left out ("cut"). `shared`
    defaults to the two best `scores`, else the first two modalities.
    """
    from zoo.layers.shared_lstm import SharedLSTM
    from zoo.models.wiring import Wiring

    check_choice("share", share, STRATEGIES)
    sharing = _sharing(shapes, share, shared, scores)
    alone = [m for m in shapes.modalities if m not in sharing and share == "wsl"]

    skipped = [*sharing, *alone] if skip else []
    skipping = sum(shapes.streams[m] for m in skipped)

    def widths_at(scale: float) -> dict[str, counting.Widths]:
        scales = dict.fromkeys(sharing, scale) | dict.fromkeys(alone, scale * _OWN_STREAM_SCALE)
        return {m: counting.scaled_widths(size) for m, size in scales.items()}

    def count(widths: dict[str, counting.Widths]) -> int:
        streams = sum(counting.stream_parameters(shapes.streams[m], widths[m]) for m in widths)
        saved = (len(sharing) - 1) * sum(4 * units**2 for units in widths[sharing[0]])
        last_widths = sum(layers[-1] for layers in widths.values())
        return streams - saved + counting.head_parameters(shapes, last_widths, pooling, skipping)

    budget = counting.default_budget(shapes) if budget is None else budget
    planned = counting.largest_within(budget, widths_at, count)
    graph = Wiring(shapes, pad_value, seed, widths, dropout, gate)
    h = [graph.streams[m] for m in sharing]
    for depth, units in enumerate(planned[sharing[0]], 1):
        name = graph.name(f"{'_'.join(sharing)}_shared{depth}")
        sequences = depth < 3 or pooling != "last"
        h = SharedLSTM(
            graph.widths.get(name, units), gate, dropout, sequences, graph.seeds(), name=name
        )(h, mask=graph.mask)
    separate = [graph.stream(m, planned[m], graph.streams[m], pooling) for m in alone]
    return graph.head("shlstm", [*h, *separate], pooling, [graph.streams[m] for m in skipped])
