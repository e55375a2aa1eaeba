"""Times Heddle beside Halide and OpenBLAS, with one thread and with all."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import chart
from automatic import Shares
from workloads import WORKLOADS


def environment(threads: int) -> dict[str, str]:
    variables = {
        # OpenBLAS is to choose its own kernels, and Halide its own target.
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OPENBLAS_", "HL_", "HEDDLE_"))
    }
    for name in ("HEDDLE_THREADS", "HL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        variables[name] = str(threads)
    # OpenBLAS's idle threads spin for 2^24 cycles, and so stop before the next side's turn.
    variables["OPENBLAS_THREAD_TIMEOUT"] = "24"
    # Heddle keeps freed memory for the next call. Without these, Halide's malloc would return
    # it, and fault it in again.
    variables["MALLOC_MMAP_MAX_"] = "0"
    variables["MALLOC_TRIM_THRESHOLD_"] = str(1 << 34)
    return variables


def summarize(rows: list[chart.Row]) -> None:
    for peer, threads in sorted({(row["peer"], row["threads"]) for row in rows}):
        chosen = [row for row in rows if (row["peer"], row["threads"]) == (peer, threads)]
        worst = min(chosen, key=lambda row: row["speedup"])
        mean = statistics.geometric_mean(row["speedup"] for row in chosen)
        line = f"{peer}, {chart.threads_text(threads)}: geometric mean {mean:.2f}"
        line += f", least {worst['speedup']:.2f} ({worst['workload']})"
        if ratios := [row["compile_speedup"] for row in chosen if row["compile_speedup"]]:
            line += f"; compiling {statistics.geometric_mean(ratios):.1f}"
        print(line)


def summarize_shares(shares: list[Shares]) -> None:
    groups: dict[tuple[int, bool, str], dict[str, float]] = {}
    for row in shares:
        for side, share in row["of_hand"].items():
            groups.setdefault((row["threads"], row["held_out"], side), {})[row["workload"]] = share
    for (threads, held_out, side), found in sorted(groups.items()):
        worst = min(found, key=found.__getitem__)
        line = f"{side} over hand, {chart.threads_text(threads)}{', held out' * held_out}: "
        line += f"geometric mean {statistics.geometric_mean(found.values()):.2f}"
        print(f"{line}, least {found[worst]:.2f} ({worst})")


def positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number from 1 up")
    return int(text)


def main() -> None:
    names = [workload.name for workload in WORKLOADS]
    parser = argparse.ArgumentParser(prog="//benchmarks:compare", description=__doc__)
    parser.add_argument("bridge", help=argparse.SUPPRESS)
    parser.add_argument("heddle", help=argparse.SUPPRESS)
    parser.add_argument("cache", help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(names))
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the rows there")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw them there, as SVG")
    parser.add_argument("--threads", type=positive, help="only this many")
    parser.add_argument("--rounds", type=positive, default=9, help="turns of each side")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--hand-only", action="store_true", help="leave out the autoschedulers")
    only.add_argument("--auto-only", action="store_true", help="only their table")
    parser.add_argument("--tune", type=positive, metavar="SECONDS", help="add `heddle tune`")
    options = parser.parse_intermixed_args()
    for name in options.names:
        if name not in names:
            parser.error(f"there is no workload `{name}`; there are {', '.join(names)}")
    for path in filter(None, (options.json, options.chart)):
        if not os.access(path.parent, os.W_OK) or path.is_dir():
            parser.error(f"cannot write {path}")

    rows: list[chart.Row] = []
    shares: list[Shares] = []
    cores = len(os.sched_getaffinity(0))
    # Each side reads its number of threads once, so each count takes a process.
    for threads in [options.threads] if options.threads else sorted({1, cores}):
        job = {
            "bridge": options.bridge,
            "cache": options.cache,
            "names": options.names or names,
            "threads": threads,
            "cores": cores,
            "rounds": options.rounds,
            "hand_only": options.hand_only,
            "auto_only": options.auto_only,
            "heddle": options.heddle,
            "tune": options.tune,
        }
        command = [
            sys.executable,
            "-B",
            str(Path(__file__).with_name("measure.py")),
            json.dumps(job),
        ]
        with subprocess.Popen(
            command, env=environment(threads), stdout=subprocess.PIPE, text=True
        ) as child:
            for line in child.stdout or ():
                if line.startswith("{"):
                    row = json.loads(line)
                    (shares if "of_hand" in row else rows).append(row)
                else:
                    print(line, end="", flush=True)
        if child.returncode != 0:
            raise SystemExit(1)
    summarize(rows)
    summarize_shares(shares)
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1) + "\n", encoding="utf-8")
    if options.chart:
        options.chart.write_text(chart.draw(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
