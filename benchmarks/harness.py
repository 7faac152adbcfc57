"""Time our call and its peers interleaved, and count only the peers that are as accurate."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.baseline import MIN_ROUNDS, time_round

#: In its turn, a short call is repeated for this long.
TURN_SECONDS = 0.03
#: A peer gets no further turn after this long in all.
MAX_PEER_SECONDS = 1.5
#: Nor does a peer whose best time is this many times that of the fastest peer.
MAX_PEER_RATIO = 1.3


@dataclass
class Workload:
    """One task, with our implementation and those of the peer libraries."""

    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    #: Validates the return value of a call. It is not timed.
    is_accurate: Callable[[Any], bool]
    #: Workloads with the same group are summarised by a geometric mean.
    group: str = ""
    #: The peers that take many seconds here and are not the fastest. ``--all-peers`` times them.
    slow_peers: tuple[str, ...] = ()
    #: A peer whose first call takes longer is timed by that call alone.
    max_warm_up_seconds: float = float("inf")


@dataclass
class Result:
    """Median times for a workload. ``peer_name`` identifies the fastest accurate peer."""

    our_seconds: float
    peer_name: str
    peer_seconds: float


def measure_against_peers(workload: Workload, seconds: float, all_peers: bool = False) -> Result:
    """Warm up each call, then interleave the calls for about ``seconds``."""
    check_accuracy(workload)
    accurate, inaccurate = {}, {}
    for name, call in workload.peers.items():
        if name in workload.slow_peers and not all_peers:
            continue
        wait_until_idle()
        elapsed, output = time_call(call)
        if workload.is_accurate(output):
            accurate[name] = elapsed, call
        else:
            inaccurate[f"{name} (inaccurate)"] = elapsed, call
    # If no peer is accurate, report the fastest inaccurate one, labelled as such.
    candidates = accurate or inaccurate
    calls = {name: call for name, (_, call) in candidates.items()}
    warm_up_seconds = {name: elapsed for name, (elapsed, _) in candidates.items()}
    times = {
        name: [elapsed] if elapsed > workload.max_warm_up_seconds else []
        for name, elapsed in warm_up_seconds.items()
    }
    our_times, round_count, deadline = [], 0, time.perf_counter() + seconds
    while round_count < MIN_ROUNDS or time.perf_counter() < deadline:
        wait_until_idle()
        our_times += time_round(workload.ours, TURN_SECONDS)
        best_times = {name: min([warm_up_seconds[name], *times[name]]) for name in calls}
        # A first call may spend up to a second on loading code.
        limit = MAX_PEER_RATIO * min(best_times.values()) + (0 if round_count else 1)
        for name, call in calls.items():
            if best_times[name] <= limit and sum(times[name]) < MAX_PEER_SECONDS:
                wait_until_idle()
                times[name] += time_round(call, TURN_SECONDS)
        round_count += 1

    medians = {name: statistics.median(samples) for name, samples in times.items() if samples}
    fastest_peer = min(medians, key=medians.__getitem__)
    return Result(statistics.median(our_times), fastest_peer, medians[fastest_peer])


def wait_until_idle(timeout: float = 0.3) -> None:
    """Wait for BLAS and OpenMP threads to stop busy-waiting, which would slow the next call."""
    deadline = time.perf_counter() + timeout
    while time.perf_counter() < deadline:
        start = time.process_time()
        time.sleep(0.01)
        if time.process_time() - start < 0.002:
            return


def check_accuracy(workload: Workload) -> None:
    """Run our call once, which also warms it up, and raise if its output is inaccurate."""
    if not workload.is_accurate(workload.ours()):
        raise AssertionError(f"Our output for the workload {workload.name!r} fails is_accurate.")


def time_call(call: Callable[[], Any]) -> tuple[float, Any]:
    """Return the elapsed seconds and the return value of ``call()``."""
    start = time.perf_counter()
    output = call()
    return time.perf_counter() - start, output
