"""Times the library and its peers on the same workload."""

import time
from collections.abc import Callable

# A runner is not repeated once its rounds have taken this many seconds in total.
TIME_BUDGET = 2.0
# A first round may include lazy imports, so a second follows unless the first took this long.
FIRST_ROUND_BUDGET = 10.0


def measure_best_time(run: Callable[[], float], rounds: int) -> tuple[float, float]:
    """Return the shortest time in seconds of up to `rounds` calls, and the last call's error."""
    time.sleep(0.2)  # lets the previous runner's idle threads stop spinning
    durations = []
    while len(durations) < rounds:
        start = time.perf_counter()
        error = run()
        durations.append(time.perf_counter() - start)
        if sum(durations) > (FIRST_ROUND_BUDGET if len(durations) == 1 else TIME_BUDGET):
            break
    return min(durations), float(error)


def race(
    work: str,
    library_runner: Callable[[], float],
    peers: dict[str, Callable[[], float]],
    rounds: int = 7,
    warm_up: bool = True,
) -> list[dict]:
    """Return a record for each peer. A runner returns its test error, and its best time counts.

    With `warm_up`, an untimed call compiles the library's kernels. A slow peer runs only once, so
    the caller must warm up a peer that compiles.
    """
    if warm_up:
        library_runner()
    seconds, error = measure_best_time(library_runner, rounds)
    records = []
    for peer, run in peers.items():
        peer_seconds, peer_error = measure_best_time(run, rounds)
        records.append(
            {
                "work": work,
                "seconds": seconds,
                "error": error,
                "peer": peer,
                "peer_seconds": peer_seconds,
                "peer_error": peer_error,
            }
        )
    return records
