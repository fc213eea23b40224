"""Fitting a recipe to pairs."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np

from zoo.data.pairs import Pairs
from zoo.data.samples import MERGED
from zoo.data.schema import Schema
from zoo.data.sequences import FEATURES, Sequences
from zoo.models.ranking import ranker_weights
from zoo.tasks.calibration import Calibration
from zoo.tasks.folds import holdout
from zoo.tasks.preference import Preference
from zoo.training.choices import choose_inputs
from zoo.training.fitted import Fitted, Member
from zoo.training.fitting import typical_values
from zoo.training.recipe import Recipe
from zoo.training.settings import RANKING, Run
from zoo.transforms import beats
from zoo.transforms.base import Transform
from zoo.transforms.beat_lists import BeatSteps, UsableBeats, Variability
from zoo.transforms.pieces import Pieces
from zoo.transforms.preparation import Inputs, Preparation
from zoo.transforms.scaling import Scaler, Scaling

if TYPE_CHECKING:
    from zoo.training.ranking_network import RankingNetwork

_PAPER_BEATS = 60


def _pieces(recipe: Recipe, pairs: Pairs) -> Pieces:
    size, samples = recipe.settings.window, pairs.recordings
    if pairs.kind == "rr" and recipe.spec.reads == "steps":
        return Pieces(size or _PAPER_BEATS)
    if pairs.kind == "rr" or list(samples.channels) == [MERGED]:
        return Pieces(size or max(1, samples.shape[1]))
    if size and pairs.kind == "sequences":
        raise ValueError("`window` cuts samples of one rate only. Cut these with zoo.windows.")
    return Pieces(None)


def _prepare_beats(recipe: Recipe, pieces: Sequences) -> tuple[Preparation, Sequences]:
    settings, robust = recipe.settings, recipe.settings.scaling == "robust"
    if recipe.spec.reads == "steps":
        scaler = Scaler.fit(pieces.tracks["rr"].flat()[:, :1], robust, beats.RESOLUTION)
        steps = BeatSteps(scaler, settings.relative)
        return Preparation([steps], keeps_steps=True), steps(pieces)
    table = Variability()(pieces).replace(tracks={})
    scaler = Scaler.fit(table.flat_inputs()[FEATURES], robust, beats.RESOLUTION)
    scaling = Scaling(signals={}, static=Scaler.fit(table.static, robust), features=scaler)
    return Preparation([Variability(), scaling], keeps_steps=False), scaling(table)


def check_settings(recipe: Recipe, pairs: Pairs) -> None:
    if pairs.kind == "features" and (recipe.settings.window or 1) > 1:
        raise ValueError("`window` would do nothing for 'features' samples.")
    for name in ("l2", "readout_scale"):
        if not recipe.descends and recipe.options.get(name) != recipe.spec.options.get(name):
            raise ValueError(f"`{name}` needs training='gradient'; a closed form has `ridge`.")
    if pairs.kind != "sequences":
        for name in ("features", "front_end", "front_steps", "fill", "gaps", "normalise"):
            if getattr(recipe.settings, name) != getattr(RANKING, name):
                raise ValueError(f"`{name}` would do nothing for {pairs.kind!r} samples.")


def prepare_pairs(recipe: Recipe, pairs: Pairs) -> tuple[Preparation, Sequences]:
    """The preparation, and the pieces of the pairs' recordings as it leaves them."""
    check_settings(recipe, pairs)
    first: list[Transform] = [_pieces(recipe, pairs)]
    if pairs.kind == "rr":
        first.insert(0, UsableBeats(recipe.settings.clean))
    pieces = Preparation(first, keeps_steps=True)(pairs.recordings.renumbered())
    if not len(pieces):
        raise ValueError("Every sample is empty, or has no plausible heartbeat.")
    if pairs.kind == "rr":
        rest, prepared = _prepare_beats(recipe, pieces)
    elif pairs.kind == "features":
        as_they_are = Inputs("steps", recipe.settings.scaling, fill="mean", features="none")
        rest, prepared = Preparation.fit(pieces, as_they_are)
    else:
        rest, prepared = Preparation.fit(pieces, choose_inputs(recipe, pieces, Preference()))
    return replace(rest, transforms=first + rest.transforms), prepared


def input_width(prepared: Sequences) -> int:
    return prepared.shape[2] if prepared.features is None else prepared.features.shape[1]


def fits_budget(recipe: Recipe, width: int) -> bool:
    """Whether the recipe's own `units` do, for so many inputs."""
    options, recurrent = recipe.options, recipe.spec.reads == "steps"
    if not (options.get("budget") and options.get("units")):
        return True
    weights = ranker_weights(recurrent, width, options["units"], options["architecture"])
    return bool(weights <= options["budget"])


def _new_network(recipe: Recipe, prepared: Sequences, seed: int) -> "RankingNetwork":
    from zoo.models.wiring import widths_of
    from zoo.training.ranking_network import RankingNetwork

    width, options = input_width(prepared), dict(recipe.options)
    if "units" not in recipe.given and not fits_budget(recipe, width):
        options["units"] = None  # so that the builder fits it to the budget
    options |= {recipe.spec.width_name: width, "seed": seed}
    network = RankingNetwork(recipe.spec, options, Preference(), 1, recipe.settings.device)
    if "units" in options and options["units"] is None:
        *hidden, _ = widths_of(network.stored_model).values()
        options["units"] = tuple(hidden) if len(hidden) > 1 else hidden[0]
    return network


def _held_out(pairs: Pairs, share: float, seed: int) -> np.ndarray:
    held_out, subjects = np.zeros(len(pairs), bool), pairs.subject_numbers()
    if share and len(pairs) > 1:
        groups = subjects if subjects.any() else None  # a lone subject can only hold out pairs
        _, rows = holdout(pairs.labels, groups, share, seed)
        held_out[rows] = True
    return held_out


def fit_pairs(
    recipe: Recipe, pairs: Pairs, weights: np.ndarray, run: Run, start: Fitted | None
) -> Fitted:
    """`start` is a fit to go on from, whose schema the pairs must already follow."""
    from zoo.training.ranking_network import Prepared, RankingNetwork

    settings, seed = recipe.settings, int(np.random.default_rng(run.seed).integers(2**31))
    if start:
        (member,) = start.members
        preparation = member.preparation
        prepared = preparation.in_blocks(pairs.recordings.renumbered())
        network = member.learner_as(RankingNetwork).copy(settings.device)
    else:
        preparation, prepared = prepare_pairs(recipe, pairs)
        network = _new_network(recipe, prepared, seed)
    samples = Prepared.of(prepared, len(pairs.recordings))
    if network.binary and network.pivot is None:  # the most ordinary training sample
        table = samples.table()[samples.counts > 0]
        network.pivot = table[np.square(table - np.median(table, axis=0)).sum(axis=1).argmin()]

    if not (usable := samples.counts[pairs.index].all(axis=1) & (weights > 0)).any():
        raise ValueError("Every pair has an empty sample.")
    samples, pairs = samples.only(np.unique(pairs.index[usable])), pairs[usable]
    held_out = _held_out(pairs, settings.validation, seed)
    if settings.training == "closed_form":
        network.fit_closed_form(samples, pairs, held_out, settings.ridge)
    else:
        shares = (weights[usable] / weights[usable].mean()).astype(np.float32)
        network.fit_by_gradient(samples, pairs, held_out, shares, settings, replace(run, seed=seed))

    schema = replace(Schema.of(pairs.by_subject()), columns=pairs.columns, unit=pairs.unit)
    if pairs.kind == "rr":  # their unit is checked as they are read
        schema = replace(schema, ranges={})
    return Fitted(
        task=Preference(),
        schema=start.schema.covering(schema) if start else schema,
        members=[
            Member(recipe.spec.name, asdict(settings), preparation, network, Calibration.none(1))
        ],
        typical=start.typical if start else typical_values(pairs.recordings, robust=True),
        source=pairs.source,
    )
