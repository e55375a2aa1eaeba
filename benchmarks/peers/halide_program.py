"""What the workloads' versions in Halide share. Its innermost dimension comes first."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import halide as hl  # type: ignore[import-not-found]

# Constants such as 0.2 are meant as f32.
warnings.filterwarnings("ignore", "The floating-point value")

TARGET = hl.get_host_target()
LANES: int = TARGET.natural_vector_size(hl.Float(32))
# The vectors across a register tile of six rows.
ACROSS = 4 if LANES == 16 else 2

GUARD = hl.TailStrategy.GuardWithIf
ROUND = hl.TailStrategy.RoundUp

x, y, z, c, i, j, k, n = (hl.Var(name) for name in "xyzcijkn")
xo, xi, yo, yi, tile = (hl.Var(name) for name in ("xo", "xi", "yo", "yi", "tile"))


@dataclass
class Program:
    output: Any
    inputs: list[Any]
    schedule: Callable[[], object] = lambda: None  # Applies the hand schedule.


def func(name: str, indices: Any, value: Any) -> Any:
    result = hl.Func(name)
    result[indices] = value
    return result


def array(name: str, rank: int, element: Any = None) -> Any:
    """Its indices start at 0, as Heddle's do."""
    result = hl.ImageParam(element or hl.Float(32), rank, name)
    for dimension in range(rank):
        result.dim(dimension).set_min(0)
    return result


def scalar(name: str, element: Any = None) -> Any:
    return hl.Param(element or hl.Float(32), name)


def lerp(a: Any, b: Any, t: Any) -> Any:
    return a + (b - a) * t
