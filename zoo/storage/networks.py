"""A network's part of a model file: its builder's arguments and its weights."""

from typing import cast

from zoo.models.learner import Learner
from zoo.models.spec import ModelSpec
from zoo.models.wiring import widths_of
from zoo.options import Options
from zoo.tasks.base import Task
from zoo.training.network import Network
from zoo.training.ranking_network import RankingNetwork
from zoo.training.weights import named_weights, probe, restore_weights


def network_content(learner: Learner) -> Options:
    network = cast(Network, learner)
    spec, model = network.spec, network.stored_model
    content = {
        "options": network.options | ({"widths": widths_of(model)} if spec.takes("widths") else {}),
        "weights": named_weights(spec, model),
        "probe": None if spec.built_in else probe(model),
        "longest": network.longest,
        "history": list(network.history),
    }
    if isinstance(network, RankingNetwork):
        content |= {"ridge": network.ridge, "pivot": network.pivot}
    return content


def network_from(spec: ModelSpec, content: Options, task: Task) -> Network:
    kind = RankingNetwork if spec.kind == "ranker" else Network
    network = kind(spec, content["options"], task, content["longest"], device="auto")
    restore_weights(spec, network.stored_model, content["weights"], content["probe"])
    network.history = content["history"]
    if isinstance(network, RankingNetwork):
        network.ridge, network.pivot = content["ridge"], content["pivot"]
    return network
