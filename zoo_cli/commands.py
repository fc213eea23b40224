"""Runs the command that the arguments name."""

from argparse import Namespace

from zoo.models.registry import specs
from zoo_cli.applying import explain, export, predict
from zoo_cli.output import check_outputs
from zoo_cli.training import compare, demo, fit, rank, tune

_KINDS = ("network", "baseline", "ranker")


def models(arguments: Namespace) -> None:
    for spec in sorted(specs(), key=lambda spec: _KINDS.index(spec.kind)):
        print(f"{spec.name:8}{spec.kind:10}{spec.summary}")


def run(arguments: Namespace) -> None:
    commands = (models, demo, fit, tune, compare, rank, predict, explain, export)
    check_outputs(arguments)
    {command.__name__: command for command in commands}[arguments.command](arguments)
