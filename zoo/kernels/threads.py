"""Running kernels on several cores, within the user's limits.

Numba's own thread pools either abort when two Python threads use them or don't survive a fork,
so kernels release the GIL and run on ordinary threads.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import joblib
import numba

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
    limits += [limit, _cores(), numba.config.NUMBA_NUM_THREADS]
    return int(min(work / _WORTH_A_THREAD, *(count for count in limits if count > 0)))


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
