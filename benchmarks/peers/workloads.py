"""What is compared: each kernel in examples/, with its sizes and its data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np  # type: ignore[import-not-found]

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
H, W = 2560, 1536

Array = Any
Arguments = Sequence[Array | int | float]


@dataclass
class Workload:
    name: str
    # In the kernel's order. The result is the last array, and is also an input if `in_place`.
    arguments: Callable[[], Arguments]
    peers: tuple[str, ...] = ("halide",)
    example: str = ""  # If not `name`.
    defines: dict[str, int] = field(default_factory=dict)
    tolerance: float = 1e-5  # Of the largest value. Integers must be equal.
    in_place: bool = False
    suits_adams2019: bool = True
    held_out: bool = False  # Written after the autoscheduler, to test it.

    @property
    def kernel(self) -> str:
        return self.example or self.name

    @property
    def path(self) -> Path:
        return EXAMPLES / f"{self.kernel}.hd"

    def source(self) -> str:
        return self.path.read_text(encoding="utf-8")


def result_of(arguments: Arguments) -> Array:
    return next(value for value in reversed(arguments) if isinstance(value, np.ndarray))


def empty(*shape: int, dtype: str = "float32") -> Array:
    """Aligned to a cache line, as both sides would allocate it."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    start = -room.ctypes.data % 64
    return room[start : start + size].view(dtype).reshape(shape)


def holding(values: Array, dtype: str = "float32") -> Array:
    array = empty(*values.shape, dtype=dtype)
    array[...] = values
    return array


def normal(*shape: int, seed: int = 0) -> Array:
    return holding(np.random.default_rng(seed).standard_normal(shape, np.float32))


def uniform(*shape: int, dtype: str) -> Array:
    limits = np.iinfo(dtype)
    values = np.random.default_rng(0).integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return holding(values, dtype)


def picture(*shape: int) -> Array:
    """Waves and noise from 0.1 to 0.9, in steps that no rounding moves across a threshold."""
    y, x = np.indices(shape[-2:])
    noise = np.random.default_rng(0).random(shape, np.float32)
    values = 0.4 + 0.3 * np.sin(y / 97) * np.cos(x / 61) + 0.2 * noise
    return holding((np.floor(values * 1792) + 0.3) / 1792)


def sparse(rows: int, entries: int) -> Arguments:
    random = np.random.default_rng(0)
    cuts = np.sort(random.integers(0, entries + 1, rows - 1))
    return [
        holding(np.concatenate([[0], cuts, [entries]]), "int32"),
        holding(random.integers(0, rows, entries), "int32"),
        normal(entries),
        normal(rows),
        empty(rows),
    ]


def product(m: int, n: int, k: int) -> Callable[[], Arguments]:
    return lambda: [normal(m, k), normal(k, n, seed=1), empty(m, n)]


def whole(*shape: int, seed: int = 0, dtype: str = "float32") -> Array:
    """Small whole numbers, whose sums do not round."""
    return holding(np.random.default_rng(seed).integers(-99, 100, shape), dtype)


HELD_OUT: dict[str, Callable[[], Arguments]] = {
    "diffusion": lambda: [whole(64, 260, 260), normal(64, 256, 256), empty(64, 256, 256)],
    "layer_norm": lambda: [
        *(normal(4096, 768, seed=i) for i in range(2)),
        *(normal(768, seed=i) for i in range(2)),
        empty(4096, 768),
    ],
    "nbody": lambda: [normal(3, 4096), picture(1, 4096)[0], empty(3, 4096)],
    "nearest_centre": lambda: [
        whole(32768, 32, dtype="int16"),
        whole(64, 32, seed=1, dtype="int16"),
        empty(32768, dtype="int32"),
    ],
    "opening": lambda: [uniform(H, W, dtype="uint8"), empty(H, W, dtype="uint8")],
    "separable_conv": lambda: [
        normal(114, 114, 128),
        normal(3, 3, 128),
        normal(128, 128),
        empty(112, 112, 128),
    ],
}

WORKLOADS = [
    Workload("attention", lambda: [*(normal(2048, 64, seed=i) for i in range(3)), empty(2048, 64)]),
    Workload("bilateral_grid", lambda: [picture(H, W), empty(H, W)]),
    Workload("blur", lambda: [uniform(H, W, dtype="uint16"), empty(H, W, dtype="uint16")]),
    Workload(
        "color_convert", lambda: [uniform(H, W, 3, dtype="uint8"), empty(H, W, 3, dtype="uint8")]
    ),
    Workload(
        "conv_layer",
        lambda: [
            normal(4, 58, 58, 128),
            normal(3, 3, 128, 128),
            normal(128),
            empty(4, 56, 56, 128),
        ],
    ),
    Workload("harris", lambda: [picture(H, W), 0.04, empty(H - 4, W - 4)]),
    Workload(
        "hist_equalize", lambda: [holding(picture(H, W) * 256, "uint8"), empty(H, W, dtype="uint8")]
    ),
    Workload("iir_blur", lambda: [picture(3, H, W), 0.1, empty(3, H, W)]),
    Workload("jacobi2d", lambda: [picture(2000, 2000), 20], in_place=True),
    Workload(
        "local_laplacian",
        lambda: [picture(H, W), 0.14, 1.0, empty(H, W)],
        defines={"LEVELS": 8},
        tolerance=1e-4,
    ),
    Workload("matmul", product(1024, 1024, 1024), peers=("halide", "openblas")),
    Workload(
        "matmul_int8",
        lambda: [
            uniform(1024, 1024, dtype="uint8"),
            uniform(1024, 1024, dtype="int8"),
            empty(1024, 1024, dtype="int32"),
        ],
    ),
    Workload("resize", lambda: [picture(3, H, W), 1600, 960, empty(3, 1600, 960)], tolerance=1e-4),
    Workload("softmax", lambda: [normal(4096, 1024), empty(4096, 1024)]),
    # Under Adams2019's schedule, every row visits every entry, which takes hours.
    Workload("spmv", lambda: sparse(500_000, 8_000_000), suits_adams2019=False),
    Workload("stencil_chain", lambda: [picture(H, W), empty(H, W)], defines={"STAGES": 32}),
    Workload("unsharp", lambda: [picture(3, H, W), 1.5, 1.0, empty(3, H, W)]),
    *(
        Workload(name, arguments, peers=(), tolerance=1e-4, held_out=True)
        for name, arguments in HELD_OUT.items()
    ),
    Workload("matmul_2048", product(2048, 2048, 2048), ("openblas",), "matmul"),
    Workload("matmul_1000x1023x997", product(1000, 1023, 997), ("openblas",), "matmul"),
    *(
        Workload(f"matmul_{n}", product(n, n, n), ("openblas",), "matmul_small", {"N": n})
        for n in (16, 24, 32, 48, 64)
    ),
]
