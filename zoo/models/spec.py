"""Everything that the rest of the library knows about a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import Parameter
from typing import Any, Literal

from zoo.data.sequences import Sequences
from zoo.models.allocation import Plan
from zoo.options import Options, check_known, check_value, parameters_of
from zoo.tasks.preference import Preference
from zoo.transforms.preparation import Reads

ModelKind = Literal["network", "baseline", "ranker"]
Space = Mapping[str, Sequence[object]]  # each option's values to search; the first one leads
# What the library fills in from the data.
SUPPLIED = ("shapes", "modalities", "static", "classes", "task", "widths", "seed")


def _always(options: Options, modalities: int) -> bool:
    return True


@dataclass(frozen=True)
class ModelSpec:
    """A model's options are its builder's parameters, with their annotations and defaults.

    Attributes:
        builder: gives an uncompiled Keras model, or for a baseline a `Baseline`.
        tasks: those it can do. By default a builder that takes `task` or `shapes` can regress.
        reads: what its inputs are made into. A ranker reads "steps" or "scaled features".
        defaults, paper: where an estimator's options and settings depart from the usual ones,
            under each protocol.
        unused: settings that would do nothing for it, and so are refused.
        space: what a search varies, or a function of the data and protocol that gives that.
        uses_scores: for a builder that takes `scores`, whether they matter with these options.
        plan: the widths that given options lead to, if it divides its budget by `k`.
        variant: its row and column in the paper's Table 4, from an estimator's options.
        usual: its place in a study of the usual models; None leaves it out.
        blended: whether every search fits it, as a part for its blend.
        small: options with which the contract tests build it quickly.
    """

    name: str
    builder: Callable[..., Any]
    kind: ModelKind = "network"
    summary: str = ""
    tasks: tuple[str, ...] = ()
    reads: Reads = "steps"
    defaults: Mapping[str, object] = field(default_factory=dict)
    paper: Mapping[str, object] = field(default_factory=dict)
    unused: tuple[str, ...] = ()
    space: Space | Callable[[Sequences, str], Space] = field(default_factory=dict)
    paper_space: Space = field(default_factory=dict)
    uses_scores: Callable[[Options, int], bool] = _always
    plan: Callable[[Options], Plan] | None = None
    variant: Callable[[Options], tuple[str, str] | None] | None = None
    usual: int | None = None
    blended: bool = False
    small: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.kind == "ranker" and self.reads == "features":
            object.__setattr__(self, "reads", "scaled features")
        if not self.tasks:
            both = self.kind == "baseline" or self.takes("task") or self.takes("shapes")
            tasks = ("classification", "regression") if both else ("classification",)
            object.__setattr__(
                self, "tasks", (Preference.name,) if self.kind == "ranker" else tasks
            )

    @property
    def built_in(self) -> bool:
        return getattr(self.builder, "__module__", "").startswith("zoo.models.")

    def takes(self, option: str) -> bool:
        return option in parameters_of(self.builder)

    @property
    def width_name(self) -> str:
        """The parameter by which a ranker's builder is told its number of inputs."""
        return "channels" if self.reads == "steps" else "features"

    @property
    def open_ended(self) -> bool:
        return any(p.kind == p.VAR_KEYWORD for p in parameters_of(self.builder).values())

    @property
    def options(self) -> Options:
        """Each option that has a default, with that default."""
        return {
            name: parameter.default
            for name, parameter in parameters_of(self.builder).items()
            if name in self.option_names and parameter.default is not Parameter.empty
        }

    @property
    def option_names(self) -> list[str]:
        parameters = parameters_of(self.builder).items()
        supplied = (*SUPPLIED, self.width_name) if self.kind == "ranker" else SUPPLIED
        return [n for n, p in parameters if n not in supplied and p.kind != p.VAR_KEYWORD]

    def check(self, options: Mapping[str, object], others: Sequence[str] = ()) -> None:
        """`others` are names that the caller takes besides the model's own."""
        if not self.open_ended:
            check_known(self.name, options, [*self.option_names, *others])
        for name, value in options.items():
            automatic = isinstance(value, str) and value == self.defaults.get(name) == "auto"
            if name in self.option_names and self.built_in and not automatic:
                check_value(name, value, parameters_of(self.builder)[name].annotation)
