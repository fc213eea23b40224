"""How much each modality says on its own, which decides its share of a network."""

from dataclasses import replace

import numpy as np

from zoo.data.sequences import Sequences
from zoo.models.counting import default_budget
from zoo.models.registry import get_spec
from zoo.tasks.base import Task
from zoo.training.choices import choose_inputs, raw_shapes
from zoo.training.fitting import fit_member, prepare
from zoo.training.recipe import Recipe
from zoo.training.sampling import thinned
from zoo.training.settings import Run, Settings

# A score only has to rank its modality, so its model is small and sees a sample of large data.
_PROBE_SAVING, _PROBE_SEQUENCES = 45_000, 4_000


def needs_scores(recipe: Recipe, data: Sequences) -> bool:
    spec, modalities = recipe.spec, len(data.channels)
    unknown = spec.takes("scores") and recipe.options.get("scores") is None
    return unknown and modalities > 1 and spec.uses_scores(recipe.options, modalities)


def _probe(recipe: Recipe, alone: Sequences, task: Task, on_features: bool) -> Recipe:
    """The plainest model of what the network reads: window features, or else steps."""
    settings = replace(
        recipe.settings, validation=recipe.settings.validation or Settings.validation
    )
    if on_features:
        return Recipe(get_spec("linear"), replace(settings, validation=0.3, normalise=False), {})
    spec, budget = get_spec("lstm"), default_budget(raw_shapes(alone, task)) - _PROBE_SAVING
    shared = {name: recipe.options.get(name, value) for name, value in spec.options.items()}
    return Recipe(spec, replace(settings, features=False), shared | {"budget": budget})


def unimodal_scores(recipe: Recipe, data: Sequences, task: Task, run: Run) -> dict[str, float]:
    """Each modality's validation merit, beside the static features."""
    on_features = choose_inputs(recipe, data, task).features != "none"
    if len(data) > 1.25 * _PROBE_SEQUENCES:
        data = data[thinned(data, task.targets(data.labels), run.seed, _PROBE_SEQUENCES)[0]]
    seed, scores = int(np.random.default_rng(run.seed).integers(2**31)), {}
    for name in data.channels:
        alone = data.select([name])
        training = prepare(_probe(recipe, alone, task, on_features), alone, task, seed)
        if (split := training.split(seed)) is None:
            return dict.fromkeys(data.channels, 1.0)
        _, estimates = fit_member(training, split, Run(seed, run.verbose), refit=False)
        scores[name] = task.merit(
            task.score(training.labels[split[1]], task.predictions(estimates))
        )
    return scores
