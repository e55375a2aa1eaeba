"""Times several sides in turns, so that the machine's drift falls on all alike."""

import statistics
import time
from collections.abc import Callable, Mapping

from sides import Run

# Lets the last side's threads stop spinning.
PAUSE_SECONDS = 0.03
TURN_SECONDS = 0.03
LEAST_BATCH_SECONDS = 2e-4

Times = dict[str, list[float]]  # For each side, a time from each round.


def seconds(run: Run, count: int) -> float:
    start = time.perf_counter()
    run(count)
    return (time.perf_counter() - start) / count


def turn(run: Run) -> float:
    """The median time of a call, once the caches and the threads are this side's."""
    time.sleep(PAUSE_SECONDS)
    count = 1
    while seconds(run, count) * count < LEAST_BATCH_SECONDS:
        count *= 4
    times: list[float] = []
    while not times or sum(times) * count < TURN_SECONDS:
        times.append(seconds(run, count))
    return statistics.median(times)


def in_turns(sides: Mapping[str, Callable[[], float]], rounds: int) -> Times:
    times: Times = {name: [] for name in sides}
    for index in range(rounds):
        for name in sorted(sides, reverse=index % 2 == 1):
            times[name].append(sides[name]())
    return times


def speedup(times: Times, ours: str, theirs: str) -> float:
    return statistics.median(b / a for a, b in zip(times[ours], times[theirs], strict=True))
