"""KerasTuner's chief and workers as processes on this machine, listening on loopback only."""

import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from tuning.tuner import EstimatorTuner, Job
from zoo.kernels.threads import thread_count
from zoo.models import registry

_RESTARTS = 3  # for each worker
_LOOPBACK = "127.0.0.1"


def resumed_tuner(oracle: Any, job: Job, directory: Any) -> EstimatorTuner:
    """A tuner whose oracle has taken up whatever trials the directory holds."""
    oracle.verbose = 0
    tuner = EstimatorTuner(oracle, job, directory)
    if tuner.oracle is oracle:  # a worker's is a proxy
        oracle.reload() if Path(tuner.project_dir, "oracle.json").exists() else oracle.save()
    return tuner


def serve() -> None:
    """The body of a chief or worker process. Its parent sends the job on standard input."""
    make_oracle, job, directory, builders = pickle.load(sys.stdin.buffer)
    registry.adopt(builders)

    def end_with_parent() -> None:
        os.read(0, 1)  # returns when the pipe closes, even after SIGKILL
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    resumed_tuner(make_oracle(), job, directory).search()


def run_workers(make_oracle: Any, job: Job, directory: Path, count: int) -> None:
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
    payload = cloudpickle.dumps((make_oracle, job, directory, registry.user_builders()))
    started: list[Any] = []

    def feed(process: Any) -> None:
        with suppress(OSError, ValueError):  # it died first, which the loop below sees
            process.stdin.write(payload)
            process.stdin.flush()

    def start(name: str) -> Any:
        command = [sys.executable, "-c", "from tuning.workers import serve; serve()"]
        own = {**environment, "KERASTUNER_TUNER_ID": name}
        started.append(subprocess.Popen(command, env=own, stdin=subprocess.PIPE))
        threading.Thread(target=feed, args=(started[-1],), daemon=True).start()
        return started[-1]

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
                process.stdin.close()
