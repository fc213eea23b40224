"""Fitting a recipe to sequences: prepare, train with early stopping, and calibrate."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from zoo.data.schema import Schema
from zoo.data.sequences import Sequences
from zoo.models.baseline import Baseline, Examples
from zoo.models.learner import Learner
from zoo.models.registry import build
from zoo.options import Options
from zoo.tasks.base import Task, require_labels
from zoo.tasks.calibration import Calibration, output_spread
from zoo.tasks.dependence import independent_units
from zoo.tasks.expected_errors import expected_errors
from zoo.tasks.folds import Split
from zoo.tasks.splitting import make_folds, one_subject, validation_split
from zoo.training.choices import choose_inputs, network_options
from zoo.training.fitted import Fitted, Member
from zoo.training.recipe import Recipe
from zoo.training.sampling import thinned
from zoo.training.settings import Run
from zoo.transforms.preparation import Preparation
from zoo.transforms.scaling import Scaler

_PLENTY = 10_000  # sequences, past which a baseline isn't fitted again for its validation rows
_ENOUGH_FOR_INTERVALS = 500  # held-out subjects; with fewer, the coverage would vary by 3 points
_FOLDS = 3
_COSTLY_DOUBT = 0.1  # the log loss that shrinking may add before more evidence is worth its time
_ENOUGH_TO_CHOOSE = 10  # subjects, whose errors hardly fall for having chosen an epoch or a ridge


@dataclass(frozen=True)
class Training:
    """Labelled data that has been prepared for one recipe."""

    recipe: Recipe
    task: Task
    preparation: Preparation
    examples: Examples
    stands_for: np.ndarray  # each row's weight before classes are balanced
    options: Options

    @property
    def priors(self) -> np.ndarray:
        return self.stands_for @ self.examples.targets / self.stands_for.sum()

    @property
    def labels(self) -> np.ndarray:
        return require_labels(self.examples.data.labels)

    def split(self, seed: int) -> Split | None:
        share = self.recipe.settings.validation
        return (
            validation_split(self.examples.data, self.task.strata(self.labels), share, seed)
            if share
            else None
        )


def prepare(
    recipe: Recipe,
    data: Sequences,
    task: Task,
    seed: int | None,
    sample_weight: np.ndarray | None = None,
    start: Member | None = None,
) -> Training:
    """With `start`, its preparation and shapes are kept."""
    given = np.ones(len(data)) if sample_weight is None else sample_weight
    data, given = (data, given) if given.all() else (data[given > 0], given[given > 0])
    rows, stands_for = thinned(data, task.targets(data.labels), seed)
    data, given = data[rows] if len(rows) < len(data) else data, given[rows] * stands_for
    targets, options = task.targets(data.labels), recipe.options
    weights = task.weights(targets, recipe.settings.class_weight, given)
    if start is not None:
        preparation, prepared = start.preparation, start.preparation.in_blocks(data)
    else:
        inputs = choose_inputs(recipe, data, task)
        preparation, prepared = Preparation.fit(data, inputs)
        if recipe.spec.kind == "network":
            options = network_options(recipe, data, prepared, inputs, task)
    examples = Examples(prepared, targets, weights / weights.mean())
    return Training(recipe, task, preparation, examples, given, options)


def check_buildable(training: Training) -> None:
    """Bad options and too small a budget fail here, before anything slow."""
    spec, options = training.recipe.spec, training.options
    if spec.kind == "baseline":
        spec.builder(**options)
    elif spec.plan:
        spec.plan(options)
    else:
        build(spec.name, **options)


def _fit_learner(
    training: Training, split: Split | None, run: Run, start: Member | None = None
) -> Learner:
    recipe, examples, seed = training.recipe, training.examples, run.seed or 0
    train, validation = (examples[split[0]], examples[split[1]]) if split else (examples, None)
    if recipe.spec.kind == "baseline":
        baseline: Baseline = recipe.spec.builder(**training.options)
        baseline.fit(train, validation, seed)
        return baseline
    from zoo.training.network import Network

    settings, longest = recipe.settings, examples.data.shape[1]
    if start:
        network = start.learner_as(Network).copy(settings.device)
        network.longest = longest
    else:
        options = training.options | {"seed": seed}
        network = Network(recipe.spec, options, training.task, longest, settings.device)
        if settings.small_start:
            network.shrink_start()
    network.fit(train, validation, training.priors, settings, run)
    return network


def _calibration_from_everyone(
    training: Training, split: Split, learner: Learner, run: Run
) -> Calibration | None:
    """Each training subject is judged by a model that never saw them. None if too few are left."""
    (train, validation), examples, task = split, training.examples, training.task
    subjects, classes = examples.data.subject_numbers(), examples.targets.argmax(axis=1)
    fewest = min(len(set(subjects[train][classes[train] == code])) for code in set(classes))
    if fewest < 2:
        return None
    folds = make_folds(examples.data[train], classes[train], min(_FOLDS, fewest), run.seed)
    if any(len(set(classes[train[rest]])) < len(set(classes)) for rest, _ in folds):
        return None
    outputs = learner.outputs(examples.data)
    middle, spread = outputs.mean(axis=0), output_spread(outputs)
    for rest, left_out in folds:
        other = _fit_learner(training, (train[rest], validation), Run(run.seed))
        found = other.outputs(examples.data)
        # Models that stop at other epochs have other scales.
        found = middle + (found - found.mean(axis=0)) * spread / output_spread(found)
        outputs[train[left_out]] = found[train[left_out]]
    rows = np.r_[train, validation]
    units = independent_units(examples.data)[rows]
    return task.calibrate(outputs[rows], examples.targets[rows], training.priors, units)


def fit_member(
    training: Training,
    split: Split | None,
    run: Run,
    start: Member | None = None,
    refit: bool = True,
) -> tuple[Member, np.ndarray]:
    """The member, and its estimates for the validation rows, or without any for all rows."""
    recipe, task, examples = training.recipe, training.task, training.examples
    learner = _fit_learner(training, split, run, start)
    seed, settings = run.seed or 0, recipe.settings
    checked = examples[split[1]] if split else examples
    outputs, calibration = learner.outputs(checked.data), Calibration.none(task.columns)
    if (settings.calibrate and split) or not learner.gives_probabilities:
        units = independent_units(examples.data)[split[1] if split else slice(None)]
        calibration = task.calibrate(outputs, checked.targets, training.priors, units)
        if split and not start:
            closest = task.calibrate(outputs, checked.targets, training.priors)
            if calibration.loss - closest.loss > _COSTLY_DOUBT:
                calibration = (
                    _calibration_from_everyone(training, split, learner, run) or calibration
                )
    # A baseline has no early stopping to hold rows back for; but members must differ.
    if (
        isinstance(learner, Baseline)
        and split
        and refit
        and len(examples) < _PLENTY
        and recipe.ensemble == 1
    ):
        learner.fit(examples, None, seed)
    member = Member(recipe.spec.name, asdict(settings), training.preparation, learner, calibration)
    return member, task.estimates(calibration(outputs))


def interval_folds(data: Sequences, held_out: np.ndarray, seed: int | None) -> list[Split]:
    """Folds that give everyone's errors; none if the `held_out` rows have enough subjects."""
    subjects = data.subject_numbers()
    if len(np.unique(subjects[held_out])) >= _ENOUGH_FOR_INTERVALS:
        return []
    count = _FOLDS if one_subject(data) else min(_FOLDS, subjects.max() + 1)
    return make_folds(data, None, count, seed)


def errors_from(data: Sequences, rows: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """`Fitted.errors`, from a regressor's predictions for `rows` that it wasn't trained on."""
    errors = require_labels(data.labels)[rows].astype(float) - predictions[:, 0]
    return expected_errors(errors, independent_units(data)[rows])


def _fold_estimates(training: Training, split: Split, run: Run, start: Member | None) -> np.ndarray:
    """For the scored side. If it has few subjects they choose nothing, which would flatter them."""
    (train, test), examples = split, training.examples
    subjects = examples.data.subject_numbers()
    if one_subject(examples.data) or len(np.unique(subjects[test])) >= _ENOUGH_TO_CHOOSE:
        return fit_member(training, split, run, start, refit=False)[1]
    rest = replace(training, examples=examples[train], stands_for=training.stands_for[train])
    inner = rest.split(run.seed or 0) if len(np.unique(subjects[train])) > 1 else None
    member, _ = fit_member(rest, inner, run, start)
    return training.task.estimates(member.calibration(member.learner.outputs(examples[test].data)))


def _expected_errors(
    training: Training, rows: np.ndarray, predictions: np.ndarray, run: Run, start: Member | None
) -> np.ndarray:
    data = training.examples.data
    if training.recipe.settings.intervals and (splits := interval_folds(data, rows, run.seed)):
        quiet = replace(run, callbacks=())
        estimates = [_fold_estimates(training, split, quiet, start) for split in splits]
        rows = np.concatenate([test for _, test in splits])
        predictions = training.task.predictions(np.vstack(estimates))
    return errors_from(data, rows, predictions)


def typical_values(data: Sequences, robust: bool) -> dict[str, Scaler]:
    sample = data[:: int(data.lengths.sum() * data.shape[2]) // 2_000_000 + 1]
    scalers = {name: Scaler.fit(track.flat(), robust) for name, track in sample.tracks.items()}
    return scalers | {"static": Scaler.fit(sample.static, robust)}


def fit_prepared(
    training: Training, data: Sequences, run: Run, start: Fitted | None = None
) -> Fitted:
    """`data` is what `training` was prepared from. `start` is a fit to go on from."""
    recipe, task = training.recipe, training.task
    starts: Sequence[Member | None] = start.members if start else [None] * recipe.ensemble
    seeds = np.random.default_rng(run.seed).integers(2**31, size=len(starts)).tolist()
    splits = [training.split(seed) for seed in seeds]
    results = [
        fit_member(training, split, replace(run, seed=seed), member)
        for split, seed, member in zip(splits, seeds, starts, strict=True)
    ]
    rows = np.concatenate(
        [split[1] if split else np.arange(len(training.examples)) for split in splits]
    )
    labels = training.labels[rows]
    predictions = task.predictions(np.vstack([e for _, e in results]))
    held_out, schema = all(splits), Schema.of(data)
    errors = None
    if training.examples.regresses and held_out:
        errors = _expected_errors(training, rows, predictions, run, starts[0])
    return Fitted(
        task,
        start.schema.covering(schema) if start else schema,
        [member for member, _ in results],
        start.typical if start else typical_values(data, recipe.settings.scaling == "robust"),
        threshold=task.threshold(labels, predictions, training.stands_for[rows]),
        errors=errors,
        validation_score=task.score(labels, predictions) if held_out else None,
        scores=start.scores if start else recipe.options.get("scores"),
        source=data.source or (start.source if start else None),
    )
