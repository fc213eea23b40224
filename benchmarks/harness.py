"""Times contenders in turn, each in a process of its own, and prints a row of ratios."""

import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

_jobs = {}


def _prepare(factory, arguments):
    _jobs.update(factory(*arguments))
    return list(_jobs)


def _seconds(job, at_least):
    """The median time of as many calls as fit in `at_least` seconds."""
    times = []
    while not times or sum(times) < at_least:
        start = time.perf_counter()
        _jobs[job]()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def new_process():
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they slow the peers' BLAS
        os.environ.pop(name, None)
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function, *arguments):
    with new_process() as process:
        return process.submit(function, *arguments).result()


def _duration(seconds):
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def _on_all(processes, call):
    """Untimed work, done side by side."""
    futures = {name: process.submit(*call(name)) for name, process in processes.items()}
    return {name: future.result() for name, future in futures.items()}


def _measure(factory, contenders, arguments, rounds, warm_up):
    """{job: {contender: seconds}} and {contender: peak MB}."""
    processes, seconds = {name: new_process() for name in contenders}, {}
    jobs = _on_all(processes, lambda name: (_prepare, factory, (name, *arguments)))
    for job in jobs[contenders[0]]:
        running = {name: process for name, process in processes.items() if job in jobs[name]}
        once = job.startswith("first")
        if warm_up and not once:
            _on_all(running, lambda _, job=job: (_seconds, job, 0))
        times = {name: [] for name in running}
        for _ in range(1 if once else rounds):
            for name, process in running.items():
                times[name].append(process.submit(_seconds, job, 0 if once else 0.3).result())
        seconds[job] = {name: statistics.median(own) for name, own in times.items()}
    peaks = _on_all(processes, lambda _: (peak_megabytes,))
    for process in processes.values():
        process.shutdown()
    return seconds, peaks


def race(title, factory, contenders, *arguments, rounds=5, warm_up=True, alone=False):
    """`factory(contender, *arguments)` returns {job: callable}; contenders named zoo* are ours.

    Rounds alternate between contenders, so that a slow spell of the machine falls on all of them.
    With `alone`, each ends before the next starts, for those that don't fit in memory together.
    """
    seconds, peaks = defaultdict(dict), {}
    for group in [[name] for name in contenders] if alone else [contenders]:
        own_seconds, own_peaks = _measure(factory, group, arguments, rounds, warm_up)
        peaks |= own_peaks
        for job, times in own_seconds.items():
            seconds[job] |= times
    for job, times in seconds.items():
        peers = [value for name, value in times.items() if not name.startswith("zoo")]
        ours = [value for name, value in times.items() if name.startswith("zoo")]
        shown = ", ".join(f"{name} {_duration(value)}" for name, value in times.items())
        ratios = ", ".join(f"**{min(peers) / own:.1f}x**" for own in ours if peers)
        print(f"| {title}: {job} | {shown} | {ratios} |")
    shown = ", ".join(f"{name} {peak:.0f} MB" for name, peak in peaks.items())
    print(f"| {title}: peak memory | {shown} | |", flush=True)
