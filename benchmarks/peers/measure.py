"""One process of the comparison. It prints a table, and each row again as a line of JSON."""

import json
import statistics
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import chart
import halide_side
import numpy as np  # type: ignore[import-not-found]
import timing
from halide_program import LANES, TARGET
from sides import Bridge, Side, openblas_version
from workloads import WORKLOADS, Arguments, Workload, result_of

COMPILE_ROUNDS = 3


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


def compare(workload: Workload, bridge: Bridge, job: dict[str, Any]) -> None:
    arguments = workload.arguments()
    sides = {"heddle": bridge.heddle(workload, "cpu", arguments)}
    if "openblas" in workload.peers:
        sides["openblas"] = bridge.openblas(arguments)
    if "halide" in workload.peers:
        sides["halide"] = halide_side.by_hand(workload, arguments)
        if workload.suits_adams2019 and not job["hand_only"]:
            cache = Path(job["cache"]) / f"adams2019-{version('halide')}"
            sides["adams2019"] = halide_side.by_adams2019(workload, arguments, job["cores"], cache)
    check_answers(workload, sides, arguments)
    turns = {name: partial(timing.turn, side.run) for name, side in sides.items()}
    times = timing.in_turns(turns, job["rounds"])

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
    print(f"Halide {version('halide')} for {TARGET}\n{openblas_version()}")
    print(f"{chart.threads_text(job['threads']):<31}{'running':>39}{'compiling':>31}")
    print(f"{'workload':<22}{'peer':<9}{'Heddle':>10}{'peer':>11}{'Adams2019':>11}", end="")
    print(f"{'ratio':>7}{'Heddle':>12}{'peer':>12}{'ratio':>7}")
    for workload in WORKLOADS:
        if workload.name in job["names"]:
            compare(workload, bridge, job)
    print()


if __name__ == "__main__":
    main()
