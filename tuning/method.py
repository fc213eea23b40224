"""The whole method: score each modality, search, blend, and teach or refit the best."""

import math
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Unpack, cast

from keras_tuner import HyperParameters
from keras_tuner.engine.trial import Trial
from sklearn.base import clone

from tuning.blending import Blender, baselines_for, outcomes_of
from tuning.oracle import BudgetOracle, metric
from tuning.outcomes import Outcomes
from tuning.result import SearchResult, trials_frame
from tuning.spaces import Choices, as_hyperparameters, as_options, check_conflicts
from tuning.stopping import Deadline
from tuning.trials import Job, label_of
from tuning.tuner import JobOracle
from tuning.workers import is_worker, resumed_tuner, run_workers, work_for_chief
from zoo import Classifier, Pairs, Sequences, load
from zoo.data.sequences import as_sequences
from zoo.errors import check_count
from zoo.estimators.choice import Estimator, estimator_kind
from zoo.estimators.keywords import SearchOptions
from zoo.estimators.sequence_estimator import SequenceEstimator
from zoo.files import PathLike, read_json, write_json
from zoo.keywords import lists_options
from zoo.options import Options, check_known, parameters_of
from zoo.storage.folders import WorkFolder
from zoo.tasks.folds import Split
from zoo.tasks.splitting import Folds, make_folds, split_digest, validation_split

_USUAL_TRIALS, _TRIALS_IN_TIME, _BLENDED_TRIALS = 12, 40, 4
_SMALL, _VALIDATION = 10_000, 0.2  # up to so many rows, trials are scored on folds
# Of `seconds`: when baselines may last start, trials end, and everything must stop.
_BASELINES_SHARE, _TRIALS_SHARE, _LAST_SHARE = 0.3, 0.45, 0.94
_UNTAUGHT_TRIALS_SHARE = 0.7  # where no time is kept for teaching


def check_search(estimator: Estimator, data: Sequences | Pairs) -> None:
    """Fail before any training. A budget that is divided by k need only fit the smallest type."""
    if estimator.spec.plan and "cross" not in estimator.options:
        estimator = clone(estimator).set_params(cross="N")
    estimator.check(data)


def _splits(
    estimator: Estimator,
    data: Sequences | Pairs,
    validation: float | None,
    folds: Folds | None,
    seed: int | None,
) -> list[Split]:
    strata = estimator.task_for(data).strata(data.labels)
    if folds is not None:
        splits = make_folds(data, strata, folds, seed)
        if strata is not None and any(len(set(strata[test])) < 2 for _, test in splits):
            raise ValueError(
                f"With folds={folds!r} a fold holds only one class, so trials have no ROC AUC on "
                "it. Give a number of folds."
            )
        return splits
    if validation is None and len(data) <= _SMALL and data.subject_numbers().any():
        for count in (4, 3):
            with suppress(ValueError):  # too few subjects have some class
                return make_folds(data, strata, count, seed)
    if (split := validation_split(data, strata, validation or _VALIDATION, seed)) is None:
        raise ValueError(
            "Trials can't be scored: no stretch at this subject's end holds every class."
        )
    return [split]


def _settle_scores(job: Job, file: Path) -> None:
    """Give the job's estimator any unimodal scores that it needs. The `file` keeps them."""
    estimator = job.estimator
    if not isinstance(estimator, SequenceEstimator):
        return
    if estimator.needs_scores(data := as_sequences(job.data)):
        if not file.exists():
            write_json(file, clone(estimator).set_params(verbose=job.verbose).unimodal_scores(data))
        estimator.set_params(scores=read_json(file))


def _run_trials(
    make_oracle: Callable[[], BudgetOracle], job: Job, folder: Path, workers: int
) -> BudgetOracle:
    if workers > 1:
        run_workers(make_oracle, job, folder, workers)
    tuner = resumed_tuner(make_oracle(), job, folder)
    tuner.search()  # after workers there is nothing left, unless all failed: then see why
    if tuner.errors and all(trial.status != "COMPLETED" for trial in tuner.oracle.trials.values()):
        raise tuner.errors[0]
    if not tuner.oracle.trials:
        raise ValueError("The budget is too small for any of the models searched.")
    return tuner.oracle


def _blend_parts(job: Job, oracle: BudgetOracle) -> dict[str, SequenceEstimator]:
    """The best trials that ran to their end, in order, and the baselines. Rankers have none."""
    if not isinstance(job.estimator, SequenceEstimator):
        return {}
    best = oracle.get_best_trials(_BLENDED_TRIALS)
    trials = {
        label_of(trial): cast(SequenceEstimator, job.configured(trial))
        for trial in best
        if not metric(trial, "stopped")
    }
    return trials | baselines_for(job.estimator, as_sequences(job.data))


@dataclass(frozen=True)
class _Clock:
    start: float
    seconds: float | None

    def at(self, share: float) -> float:
        return self.start + share * (self.seconds or math.inf)


def _estimator(data: Sequences | Pairs, task: str | None, params: Options) -> Estimator:
    """Quiet, and with one positive class for all the splits."""
    estimator = estimator_kind(data, task)(verbose=False, **params)
    if isinstance(estimator, Classifier):
        target = estimator.task_for(as_sequences(data))
        estimator.set_params(positive=getattr(target, "positive_class", None))
    return estimator


def _holding(
    folder: WorkFolder, job: Job, extra: HyperParameters, call: Options
) -> AbstractContextManager[None]:
    space = extra.get_config()["space"]
    shared = {"data": job.fingerprint, "seeds": job.seeds, "hyperparameters": space}
    resolved = clone(job.estimator).set_params(**as_options(extra.values)).identity(job.data)
    own = {"fixed": sorted(job.estimator.given_options()), "splits": split_digest(job.splits)}
    return folder.hold(shared | resolved | own, shared | call)


def _fit_best(
    job: Job, winner: Trial, teacher: Callable[[], Blender] | None, deadline: float
) -> tuple[Estimator, bool]:
    if teacher and (student := teacher().taught(deadline)) is not None:
        return cast(Estimator, student), True
    best: Any = job.configured(winner).set_params(verbose=job.verbose)
    best.fit(job.data, callbacks=[Deadline(deadline)] if best.recipe().descends else None)
    return best, False


def _best(
    job: Job,
    oracle: BudgetOracle,
    teacher: Callable[[], Blender] | None,
    folder: Path | None,
    deadline: float,
) -> tuple[Estimator, bool]:
    """The best trial's model for all the data, and whether the blend taught it."""
    (winner,) = oracle.get_best_trials()
    if folder is None:
        return _fit_best(job, winner, teacher, deadline)
    refitted = folder / f"best-{winner.trial_id}.zoo"
    student = folder / f"taught-{winner.trial_id}-of-{len(oracle.trials)}.zoo"
    for file in (refitted, student):
        if file.exists():
            return load(file), file == student
    best, taught = _fit_best(job, winner, teacher, deadline)
    best.save(student if taught else refitted)
    return best, taught


def _result(
    job: Job, oracle: BudgetOracle, folder: Path | None, clock: _Clock, teach: bool
) -> SearchResult:
    job.deadline, parts = math.inf, _blend_parts(job, oracle)
    for label in parts:  # read now, since the blend may be asked for when the files have gone
        job.outcomes.get(label)
    if folder is None:
        job.outcomes.folder = None
    blender = cache(partial(Blender, job, parts, clock.at(_BASELINES_SHARE)))
    best, taught = _best(job, oracle, blender if teach else None, folder, clock.at(_LAST_SHARE))
    make_blend = (lambda: blender().blend) if parts else None
    scores = job.estimator.options.get("scores")
    return SearchResult(best, trials_frame(oracle), scores, taught, make_blend)


@lists_options
def search(
    data: Sequences | Pairs,
    directory: PathLike | None = None,
    *,
    model: str | None = None,
    task: str | None = None,
    budget: int | None = None,
    seconds: float | None = None,
    max_trials: int | None = None,
    seed: int | None = 0,
    hyperparameters: Choices = None,
    validation: float | None = None,
    folds: Folds | None = None,
    seeds: int | None = None,
    stop_early: bool = True,
    teach: bool = True,
    workers: int = 1,
    verbose: bool = True,
    **options: Unpack[SearchOptions],
) -> SearchResult:
    """Tune a model on `Sequences` or `Pairs`.

    Trials are ranked by ROC AUC, by the share of the absolute error removed, or by pair accuracy.

    Args:
        data: what to tune on.
        directory: keeps the trials, so that the same call resumes. None keeps nothing.
        model: by default "xlstm", or "esn" for pairs.
        task: "classification" or "regression". By default, labels with fractions mean regression.
        budget: the most parameters. For networks, by default the plain LSTM's count.
        seconds: the time for the whole call. What it finds then depends on the machine.
        max_trials: by default 12, or with `seconds` as many as there is time for.
        hyperparameters: more to search, as {"learning_rate": [1e-3, 3e-3]} or a
            `keras_tuner.HyperParameters`, named like the estimator's options.
        validation, folds: score trials on this share of the subjects, or on folds. By default
            4 folds up to 10,000 rows, and a fifth of the subjects above that.
        seeds: fits averaged for each score; by default 1, or 3 for pairs.
        stop_early: end trials that are clearly behind the best.
        teach: let the blend teach the best trial's network, if that makes it better.
        workers: processes that run trials side by side.
        seed: of the splits, the oracle and the models.
        verbose: whether to report each trial.
        **options: fixed options of the estimator, which are then not searched.

    Example:
        >>> import tuning, zoo
        >>> data = zoo.datasets.simulate_weight_goals(100)
        >>> len(tuning.search(data, model="linear", max_trials=2, verbose=False).trials)
        2
    """
    if seconds is not None and not seconds > 0:
        raise ValueError(f"`seconds` must be positive; got {seconds}.")
    clock, ranks = _Clock(time.time(), seconds), isinstance(data, Pairs)
    if seeds is None:
        seeds = 3 if ranks else 1
    if max_trials is None:
        max_trials = _TRIALS_IN_TIME if seconds else _USUAL_TRIALS
    for name, count in (("max_trials", max_trials), ("seeds", seeds), ("workers", workers)):
        check_count(name, count)
    extra = as_hyperparameters(hyperparameters)
    fixed: Options = {**options} if budget is None else {**options, "budget": budget}
    check_conflicts(extra, fixed)

    folder = WorkFolder(directory, "search")
    folder.check_seed(seed)
    data = folder.data(data if isinstance(data, Pairs) else as_sequences(data))
    given = fixed | {"model": model or estimator_kind(data, task)().model, "seed": seed}
    given |= {"validation": validation, "stop_early": stop_early, "teach": teach}
    params = dict(folder.params(given, [hp.name for hp in extra.space]))
    validation, stop_early, teach = map(params.pop, ("validation", "stop_early", "teach"))
    estimator = _estimator(data, task, params)
    if not estimator.spec.open_ended:
        known = [
            *parameters_of(search),
            *parameters_of(type(estimator)),
            *estimator.spec.option_names,
        ]
        check_known(estimator.model, fixed, list(dict.fromkeys(known)))
    check_search(clone(estimator).set_params(**as_options(extra.values)), data)
    splits = _splits(estimator, data, validation, folds, seed)
    teach = teach and estimator.spec.kind == "network" and estimator.protocol == "default"
    trials_end = clock.at(_TRIALS_SHARE if teach else _UNTAUGHT_TRIALS_SHARE)
    job = Job(estimator, data, splits, seeds, verbose, stop_early, trials_end)

    with tempfile.TemporaryDirectory() as scratch:
        if is_worker():
            work_for_chief(job, Path(scratch))
            raise SystemExit(0)  # only the chief has a result
        with _holding(folder, job, extra, given | {"folds": folds}):
            path = folder.path or Path(scratch)
            if folder.path or workers > 1:
                job.outcomes = Outcomes(path / "outcomes")
            _settle_scores(job, path / "scores.json")
            if seconds and isinstance(estimator, SequenceEstimator):  # first, while there is time
                baselines = baselines_for(estimator, as_sequences(data))
                outcomes_of(job, baselines, clock.at(_BASELINES_SHARE))
            make_oracle = partial(JobOracle, job, extra, max_trials, seed)
            oracle = _run_trials(make_oracle, job, path, workers)
            return _result(job, oracle, folder.path, clock, teach)
