"""Heddle's autoscheduler and its tuner as sides of a comparison."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import TypedDict

import numpy as np  # type: ignore[import-not-found]
from sides import Bridge, Side
from workloads import Arguments, Workload


class Shares(TypedDict):
    """For each of `auto`, `blind` and `tuned`, its speed over the hand schedule's."""

    workload: str
    threads: int
    held_out: bool
    of_hand: dict[str, float]


def inputs_of(workload: Workload) -> list[tuple[str, list[str]]]:
    """The name and the sizes of each."""
    head = re.search(r"^kernel \w+\((.*?)\)", workload.source(), re.MULTILINE | re.DOTALL)
    found = re.findall(r"(\w+): \w+(?:\[(.*?)\])?", head.group(1) if head else "")
    return [(name, shape.split(", ")) for name, shape in found]


def sizes_of(workload: Workload, arguments: Arguments) -> dict[str, int]:
    """What `heddle bench` would know, and Adams2019 is told."""
    sizes: dict[str, int] = {}
    for (name, shape), value in zip(inputs_of(workload), arguments, strict=False):
        if isinstance(value, int):
            sizes[name] = value
        elif not isinstance(value, float):
            sizes |= {s: n for s, n in zip(shape, value.shape, strict=True) if s.isidentifier()}
    return sizes


def tuned(
    workload: Workload, bridge: Bridge, arguments: Arguments, heddle: str, seconds: int
) -> Side:
    with tempfile.TemporaryDirectory() as folder:
        command = [heddle, "tune", str(workload.path), f"--seconds={seconds}"]
        command += [f"-D{name}={value}" for name, value in bridge.defines(workload).items()]
        for (name, _), value in zip(inputs_of(workload), arguments, strict=False):
            if isinstance(value, int | float):
                command.append(f"{name}={value}")
            else:
                np.save(Path(folder, name), value)
                command.append(f"{name}={folder}/{name}.npy")
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return bridge.heddle(workload, "tuned", arguments, more_source=done.stdout)
