"""What a sequence classifier reads and predicts, and the paper's values for that."""

from collections.abc import Mapping
from dataclasses import dataclass

from zoo.data.limits import check_limit
from zoo.data.sequences import Sequences
from zoo.errors import check_count, check_modality_name

PAPER_SCORES = {"weight": 0.8062, "sleep": 0.8017, "steps": 0.7418}
PAPER_XLSTM_BUDGET = 75_089


@dataclass(frozen=True)
class Shapes:
    modalities: dict[str, int]
    static: int
    classes: int

    def __post_init__(self) -> None:
        if not self.modalities:
            raise ValueError("`modalities` must name at least one modality.")
        check_limit("modalities", len(self.modalities))
        for name, channels in self.modalities.items():
            check_modality_name(name)
            check_count(f"modalities[{name!r}]", channels)
        check_count("static", self.static, 0)
        check_count("classes", self.classes, 2)

    @property
    def channels(self) -> int:
        return sum(self.modalities.values())

    @property
    def outputs(self) -> int:
        return 1 if self.classes == 2 else self.classes


def resolve_shapes(
    modalities: Mapping[str, int] | None = None,
    static: int | None = None,
    classes: int | None = None,
    data: Sequences | None = None,
) -> Shapes:
    """Shapes from `data`, from the arguments, or else the paper's."""
    if data is not None:
        if modalities is not None or static is not None:
            raise ValueError("Give either `data` or `modalities` and `static`, not both.")
        modalities, static = data.modalities, len(data.static_names)
        if classes is None and data.labels is not None:
            classes = max(2, len(set(data.labels.tolist())))
    if modalities is None:
        modalities = {"weight": 1, "sleep": 8, "steps": 1}
        static = 4 if static is None else static
    if not isinstance(modalities, Mapping):
        raise ValueError(f"`modalities` must map names to channel counts; got {modalities!r}.")
    return Shapes(dict(modalities), static or 0, 2 if classes is None else classes)
