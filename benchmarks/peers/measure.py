"""One process of the comparison. It prints a table, and each row again as a line of JSON."""

import json
import math
import statistics
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import automatic
import chart
import halide_side
import numpy as np  # type: ignore[import-not-found]
import timing
from halide_program import LANES, TARGET
from sides import Bridge, Side, openblas_version
from workloads import WORKLOADS, Arguments, Workload, result_of

COMPILE_ROUNDS = 3
# With the sizes, without them, and after a search.
AUTOMATIC = ("auto", "blind", "tuned")


def check_answers(workload: Workload, sides: dict[str, Side], arguments: Arguments) -> None:
    result = result_of(arguments)
    first = result.copy()
    answers = {}
    for name, side in sides.items():
        result[...] = first if workload.in_place else 77
        side.run(1)
        answers[name] = result.astype(np.float64)
    ours = answers.pop("heddle")
    allowed = workload.tolerance * np.abs(ours).max() if result.dtype.kind == "f" else 0
    for name, theirs in answers.items():
        error = np.abs(ours - theirs).max()
        if not error <= allowed:
            raise SystemExit(f"error: {workload.name}: {name} differs from heddle by {error:.3g}")


def duration(times: timing.Times, name: str) -> str:
    if name not in times:
        return ""
    seconds = statistics.median(times[name])
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-4 else f"{seconds * 1e9:.0f} ns"


def make_sides(
    workload: Workload, bridge: Bridge, arguments: Arguments, job: dict[str, Any]
) -> dict[str, Side]:
    sides = {"heddle": bridge.heddle(workload, "cpu", arguments)}
    if "openblas" in workload.peers:
        sides["openblas"] = bridge.openblas(arguments)
    if "halide" in workload.peers and not job["auto_only"]:
        sides["halide"] = halide_side.by_hand(workload, arguments)
    if "openblas" in workload.peers[:1] or job["hand_only"]:
        return sides
    sizes = automatic.sizes_of(workload, arguments)
    sides["auto"] = bridge.heddle(workload, "auto", arguments, sizes)
    sides["blind"] = bridge.heddle(workload, "auto", arguments)
    if job["tune"]:
        sides["tuned"] = automatic.tuned(workload, bridge, arguments, job["heddle"], job["tune"])
    if workload.suits_adams2019:
        cache = Path(job["cache"]) / f"adams2019-{version('halide')}"
        sides["adams2019"] = halide_side.by_adams2019(workload, arguments, job["cores"], cache)
    return sides


def report_auto(workload: Workload, times: timing.Times, choosing: float, threads: int) -> str:
    """Prints its rows, and returns its line of the second table."""
    shares: automatic.Shares = {
        "workload": workload.name,
        "threads": threads,
        "held_out": workload.held_out,
        "of_hand": {n: timing.speedup(times, n, "heddle") for n in AUTOMATIC if n in times},
    }
    print(json.dumps(shares))
    line = f"{workload.name:<22}{duration(times, 'heddle'):>10}{duration(times, 'auto'):>11}"
    line += "".join(f"{shares['of_hand'].get(name, math.nan):7.2f}" for name in AUTOMATIC)
    speedup = math.nan
    if "adams2019" in times:
        speedup = timing.speedup(times, "auto", "adams2019")
        row: chart.Row = {
            "workload": workload.name,
            "peer": "halide-auto",
            "threads": threads,
            "speedup": speedup,
            "compile_speedup": None,
        }
        print(json.dumps(row))
    line += f"{duration(times, 'adams2019'):>11}{speedup:7.2f}{choosing * 1e3:8.1f} ms"
    return line.replace("nan", "  -")


def report_hand(
    workload: Workload, sides: dict[str, Side], times: timing.Times, job: dict[str, Any]
) -> None:
    for peer in workload.peers:
        versions = [name for name in (peer, "adams2019" * (peer == "halide")) if name in sides]
        speedup = min(timing.speedup(times, "heddle", name) for name in versions)
        line = f"{workload.name:<22}{peer:<9}{duration(times, 'heddle'):>10}"
        line += (
            f"{duration(times, peer):>11}{duration(times, (*versions, '')[1]):>11}{speedup:7.2f}"
        )
        compile_speedup = None
        ours, theirs = sides["heddle"].compile, sides[peer].compile
        if ours and theirs:  # Making the sides was each one's warm-up.
            builds = timing.in_turns({"heddle": ours, peer: theirs}, COMPILE_ROUNDS)
            compile_speedup = timing.speedup(builds, "heddle", peer)
            line += f"{duration(builds, 'heddle'):>12}{duration(builds, peer):>12}"
            line += f"{compile_speedup:7.1f}"
        row: chart.Row = {
            "workload": workload.name,
            "peer": peer,
            "threads": job["threads"],
            "speedup": speedup,
            "compile_speedup": compile_speedup,
        }
        print(line, json.dumps(row), sep="\n", flush=True)


def main() -> None:
    job = json.loads(sys.argv[1])
    bridge = Bridge(Path(job["bridge"]), LANES)
    threads = chart.threads_text(job["threads"])
    print(f"Halide {version('halide')} for {TARGET}\n{openblas_version()}")
    if not job["auto_only"]:
        print(f"{threads:<31}{'running':>39}{'compiling':>31}")
        print(f"{'workload':<22}{'peer':<9}{'Heddle':>10}{'peer':>11}{'Adams2019':>11}", end="")
        print(f"{'ratio':>7}{'Heddle':>12}{'peer':>12}{'ratio':>7}")
    lines = []
    for workload in WORKLOADS:
        if workload.name not in job["names"] or (
            job["auto_only"] and "openblas" in workload.peers[:1]
        ):
            continue
        arguments = workload.arguments()
        sides = make_sides(workload, bridge, arguments, job)
        check_answers(workload, sides, arguments)
        turns = {name: partial(timing.turn, side.run) for name, side in sides.items()}
        times = timing.in_turns(turns, job["rounds"])
        if not job["auto_only"]:
            report_hand(workload, sides, times, job)
        if "auto" in sides:
            sizes = automatic.sizes_of(workload, arguments)
            choosing = statistics.median(
                bridge.scheduling(workload, sizes) for _ in range(COMPILE_ROUNDS)
            )
            lines.append(report_auto(workload, times, choosing, job["threads"]))
    if lines:
        print(f"\n{threads:<43}{'share of hand speed':>21}")
        print(f"{'workload':<22}{'by hand':>10}{'auto':>11}{'auto':>7}{'blind':>7}", end="")
        print(f"{'tuned':>7}{'Adams2019':>11}{'ratio':>7}{'choosing':>11}", *lines, sep="\n")
    print()


if __name__ == "__main__":
    main()
