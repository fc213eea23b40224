"""KerasTuner's chief and workers as processes on this machine, listening on loopback only."""

import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

import cloudpickle
import grpc

from tuning.oracle import BudgetOracle
from tuning.trials import Job
from tuning.tuner import OBJECTIVE, EstimatorTuner
from zoo.kernels.threads import thread_count
from zoo.models import registry

_RESTARTS = 3  # for each worker
_LOOPBACK = "127.0.0.1"


def resumed_tuner(oracle: BudgetOracle, job: Job, directory: Path) -> EstimatorTuner:
    """A tuner whose oracle has taken up whatever trials the directory holds."""
    oracle.verbose = 0
    tuner = EstimatorTuner(oracle, job, directory)
    if is_worker():  # its oracle is a proxy for the chief's
        return tuner
    if Path(tuner.project_dir, "oracle.json").exists():
        oracle.reload()
    else:
        oracle.save()
    return tuner


def is_worker() -> bool:
    name = os.environ.get("KERASTUNER_TUNER_ID", "")
    return "KERASTUNER_ORACLE_IP" in os.environ and "chief" not in name


def _wait_for_chief() -> None:
    """KerasTuner gives up after an hour, which a chief may spend on the unimodal scores."""
    address = "{KERASTUNER_ORACLE_IP}:{KERASTUNER_ORACLE_PORT}".format(**os.environ)
    with grpc.insecure_channel(address, [("grpc.max_reconnect_backoff_ms", 2000)]) as channel:
        grpc.channel_ready_future(channel).result()


def work_for_chief(job: Job, scratch: Path) -> None:
    """Run trials in a worker that the user started, perhaps on another machine."""
    _wait_for_chief()
    tuner = EstimatorTuner(BudgetOracle(None, OBJECTIVE), job, scratch)
    tuner.take_briefing()
    tuner.search()


def serve() -> None:
    """The body of a chief or worker process. Its parent sends the job on standard input."""
    make_oracle, job, directory, builders = pickle.load(sys.stdin.buffer)
    registry.adopt(builders)

    def end_with_parent() -> None:
        os.read(0, 1)  # returns when the pipe closes, even after SIGKILL
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    if is_worker():
        _wait_for_chief()
    resumed_tuner(make_oracle(), job, directory).search()


def run_workers(
    make_oracle: Callable[[], BudgetOracle], job: Job, directory: Path, count: int
) -> None:
    """Return when all trials are done. A worker that dies is restarted, and repeats its trial."""
    with socket.socket() as probe:
        probe.bind((_LOOPBACK, 0))
        port = probe.getsockname()[1]
    threads = str(max(1, thread_count() // count))
    environment = {
        **os.environ,
        "KERASTUNER_ORACLE_IP": _LOOPBACK,
        "KERASTUNER_ORACLE_PORT": str(port),
        "OMP_NUM_THREADS": threads,
        "TF_NUM_INTRAOP_THREADS": threads,
        "no_grpc_proxy": _LOOPBACK,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    payload = cloudpickle.dumps((make_oracle, job, directory, registry.user_specs()))
    started: list[subprocess.Popen[bytes]] = []

    def feed(pipe: IO[bytes]) -> None:
        with suppress(OSError, ValueError):  # it died first, which the loop below sees
            pipe.write(payload)
            pipe.flush()

    def start(name: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-c", "from tuning.workers import serve; serve()"]
        named = {**environment, "KERASTUNER_TUNER_ID": name}
        process = subprocess.Popen(command, env=named, stdin=subprocess.PIPE)
        started.append(process)
        threading.Thread(target=feed, args=(process.stdin,), daemon=True).start()
        return process

    try:
        chief = start("chief")
        running = {f"worker{number}": start(f"worker{number}") for number in range(count)}
        while running and chief.poll() is None:
            time.sleep(0.1)
            for name, process in list(running.items()):
                if process.poll() == 0:
                    del running[name]
                elif process.poll() is not None:
                    if len(started) > (1 + _RESTARTS) * count:
                        raise RuntimeError("Workers keep dying. Run again to resume the search.")
                    running[name] = start(name)
        if chief.poll():
            raise RuntimeError("The search's chief process died. Run again to resume the search.")
    finally:
        for process in started:
            process.kill()
            process.wait()
            with suppress(OSError):
                process.communicate()
