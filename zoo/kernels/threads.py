"""Running kernels on several cores, within the user's limits.

Numba's own thread pools either abort when two Python threads use them or don't survive a fork,
so kernels release the GIL and run on ordinary threads.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from functools import cache
from typing import TypeVar

import joblib
import numba
from threadpoolctl import threadpool_limits

from zoo.forks import is_forked

Finished = TypeVar("Finished")
_job = threading.local()  # the cores and the stop signal of a job that runs beside others
_WORTH_A_THREAD = 8_000_000  # multiply-adds that outlast waking one


@cache
def _cores() -> int:
    return int(joblib.cpu_count())  # knows about affinity and container quotas


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cores(), thread_name_prefix="zoo")


def thread_count(work: float = float("inf"), limit: int = 0) -> int:
    """Threads to use for `work` multiply-adds; `limit` is the caller's own cap, if not 0."""
    if work < 2 * _WORTH_A_THREAD:
        return 1
    named = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"))
    limits = [int(text) for text in named if text.isdigit()]
    limits += [limit, getattr(_job, "cores", 0), _cores(), numba.config.NUMBA_NUM_THREADS]
    return int(min(work / _WORTH_A_THREAD, *(count for count in limits if count > 0)))


def openmp_thread_count(work: float) -> int:
    """1 in a forked child, where GNU OpenMP would wait for its parent's threads."""
    return 1 if is_forked() else thread_count(work)


def run_shares(job: Callable[[int], object], shares: int) -> None:
    """Run `job(0) ... job(shares - 1)` at once, and return only when all have ended."""
    if shares == 1:
        job(0)
        return
    futures = [_pool(os.getpid()).submit(job, share) for share in range(1, shares)]
    try:
        job(0)
    finally:
        wait(futures)
    for future in futures:
        future.result()


def check_not_stopped() -> None:
    """Ctrl-C reaches only the main thread, so long jobs in others ask here."""
    if hasattr(_job, "stop") and _job.stop.is_set():
        raise KeyboardInterrupt


def side_by_side(jobs: Sequence[Callable[[], Finished]]) -> Iterator[Finished]:
    """Each job's outcome as it ends. Whole fits share the cores better than kernels do."""
    cores, stop = thread_count(), threading.Event()
    if (threads := min(cores, len(jobs))) < 2:
        yield from (job() for job in jobs)
        return

    def run(job: Callable[[], Finished]) -> Finished:
        _job.cores, _job.stop = cores // threads, stop
        check_not_stopped()
        return job()

    with threadpool_limits(cores // threads), ThreadPoolExecutor(threads) as pool:
        try:
            yield from (
                future.result() for future in as_completed([pool.submit(run, job) for job in jobs])
            )
        finally:
            stop.set()


def in_order(jobs: Sequence[Callable[[], Finished]]) -> list[Finished]:
    """`side_by_side`, with the outcomes in the order of the jobs."""
    numbered = [lambda number=number, job=job: (number, job()) for number, job in enumerate(jobs)]
    outcomes = dict(side_by_side(numbered))
    return [outcomes[number] for number in range(len(jobs))]
