"""Time this checkout's workloads interleaved with those of another checkout.

The other checkout runs in a subprocess that executes this file. It imports its own ``ldfcourse``
and ``benchmarks``, so this file imports neither at module level.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

MIN_ROUNDS = 3
#: Each process runs for at least this long per round. The other one's BLAS threads busy-wait
#: after its round, which would dominate a single short call.
ROUND_SECONDS = 0.15


class BaselineProcess(subprocess.Popen):
    """Times the workloads of one topic in ``checkout``, on request."""

    def __init__(self, checkout: Path, topic: str) -> None:
        super().__init__(
            [sys.executable, "-P", __file__, topic],
            cwd=checkout,
            env=os.environ | {"PYTHONPATH": str(checkout.resolve())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def time_round(self, workload_name: str) -> list[float]:
        """Return the times of one round, or an empty list if the checkout lacks the workload."""
        print(json.dumps(workload_name), file=self.stdin, flush=True)
        if not (response := self.stdout.readline()):
            raise RuntimeError(f"The baseline process exited with code {self.wait()}.")
        return json.loads(response)


def measure_against_baseline(
    workload: Any, baseline: BaselineProcess, seconds: float
) -> tuple[float, float] | None:
    """Return the median seconds here and in the baseline, or None if that lacks the workload."""
    if not baseline.time_round(workload.name):  # this round is the warm-up
        return None
    our_times, baseline_times, round_count = [], [], 0
    deadline = time.perf_counter() + seconds
    while round_count < MIN_ROUNDS or time.perf_counter() < deadline:
        our_times += time_round(workload.ours)
        baseline_times += baseline.time_round(workload.name)
        round_count += 1
    return statistics.median(our_times), statistics.median(baseline_times)


def time_round(call: Callable[[], Any], seconds: float = ROUND_SECONDS) -> list[float]:
    """Repeat ``call`` for ``seconds``, and return the time of each repetition."""
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times


def serve_requests(topic: str) -> None:
    """Answer each workload name on stdin with the times of one round on stdout."""
    responses = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        module = import_module(f"benchmarks.{topic}")
        # A workload is valid only until its generator advances, so they are visited in order.
        remaining, current = module.workloads(), None
        for name in map(json.loads, sys.stdin):
            if current is None or current.name != name:
                current = next((item for item in remaining if item.name == name), None)
            if current is None:
                remaining = module.workloads()
            print(json.dumps(time_round(current.ours) if current else []), file=responses)
            responses.flush()
        remaining.close()


if __name__ == "__main__":
    serve_requests(sys.argv[1])
