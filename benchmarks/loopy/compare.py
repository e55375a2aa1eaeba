"""Times Heddle beside Loopy, in one process, on one OpenCL queue and the same buffers.

Each NAME.hd here has a kernel and a schedule, and the function NAME below makes the same
transformations with Loopy.
"""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import loopy as lp  # type: ignore[import-not-found]
import numpy as np  # type: ignore[import-not-found]
import pyopencl as cl  # type: ignore[import-not-found]
from pyopencl.array import to_device  # type: ignore[import-not-found]


def make(name: str, domain: str, statement: str, inputs: str, assumptions: str) -> Any:
    kernel = lp.make_kernel(
        domain, statement, name=name, assumptions=assumptions, lang_version=(2018, 2)
    )
    return lp.add_dtypes(kernel, {inputs: np.float32})


def matmul() -> Any:
    kernel = make(
        "matmul",
        "{[i, j, k]: 0 <= i < M and 0 <= j < N and 0 <= k < K}",
        "c[i, j] = sum(k, a[i, k] * b[k, j])",
        "a, b",
        "M, N, K >= 16 and M mod 16 = 0 and N mod 16 = 0 and K mod 16 = 0",
    )
    kernel = lp.split_iname(kernel, "i", 16, outer_tag="g.1", inner_tag="l.1")
    kernel = lp.split_iname(kernel, "j", 16, outer_tag="g.0", inner_tag="l.0")
    kernel = lp.split_iname(kernel, "k", 16, inner_tag="unr")
    for array, tile in [("a", ["i_inner", "k_inner"]), ("b", ["k_inner", "j_inner"])]:
        kernel = lp.add_prefetch(
            kernel, array, tile, fetch_outer_inames="i_outer,j_outer,k_outer", default_tag="l.auto"
        )
    return kernel


def stencil() -> Any:
    kernel = make(
        "stencil",
        "{[y, x]: 0 <= y < H - 2 and 0 <= x < W - 2}",
        "b[y, x] = 0.2f * (a[y+1, x+1] + a[y+1, x] + a[y+1, x+2] + a[y, x+1] + a[y+2, x+1])",
        "a",
        "H, W >= 3",
    )
    kernel = lp.split_iname(kernel, "y", 8, outer_tag="g.1", inner_tag="l.1")
    return lp.split_iname(kernel, "x", 32, outer_tag="g.0", inner_tag="l.0")


def reduction() -> Any:
    kernel = make(
        "reduction",
        "{[i, k]: 0 <= i < M and 0 <= k < K}",
        "s[i] = sum(k, a[i, k] * a[i, k])",
        "a",
        "M >= 1 and K >= 128 and K mod 128 = 0",
    )
    kernel = lp.tag_inames(kernel, "i:g.0")
    kernel = lp.split_iname(kernel, "k", 128, inner_tag="l.0")
    kernel = lp.split_reduction_outward(kernel, "k_inner")
    # It warns of the last store, which only one thread makes.
    return kernel.with_kernel(kernel["reduction"].copy(silenced_warnings=["write_race(insn)"]))


@dataclass
class Case:
    transform: Callable[[], Any]
    shapes: dict[str, tuple[int, ...]]  # The last is the output's.
    reference: Callable[..., Any]


CASES = [
    Case(matmul, {"a": (768, 768), "b": (768, 768), "c": (768, 768)}, lambda a, b: a @ b),
    Case(
        stencil,
        {"a": (4000, 4000), "b": (3998, 3998)},
        lambda a: 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]),
    ),
    Case(reduction, {"a": (4096, 4096), "s": (4096,)}, lambda a: (a * a).sum(axis=1)),
]


class Heddle:
    """The functions of bridge.cc."""

    def __init__(self, library: Path) -> None:
        self.library = ctypes.CDLL(str(library.resolve()))

    def call(self, name: str, *arguments: Any) -> None:
        function = getattr(self.library, f"bridge_{name}")
        function.restype = ctypes.c_char_p
        if error := function(*arguments):
            raise SystemExit(error.decode())

    def source(self, text: bytes) -> str:
        source = ctypes.c_char_p()
        self.call("source", text, ctypes.byref(source))
        return (source.value or b"").decode()

    def bind(self, text: bytes, queue: Any, arrays: Sequence[Any]) -> Callable[[], None]:
        executable = ctypes.c_void_p()
        self.call("load", text, ctypes.c_void_p(queue.int_ptr), ctypes.byref(executable))
        buffers = (ctypes.c_void_p * len(arrays))(*(array.data.int_ptr for array in arrays))
        words = [word for array in arrays for word in (array.ndim, *array.shape)]
        shapes = (ctypes.c_int64 * len(words))(*words)
        return lambda: self.call("call", executable, len(arrays), buffers, shapes)


def bind_loopy(kernel: Any, queue: Any, arrays: dict[str, Any]) -> Callable[[], None]:
    executor = lp.set_options(kernel, skip_arg_checks=True, no_numpy=True).executor(queue.context)

    def run() -> None:
        executor(queue, **arrays)
        queue.finish()

    return run


def in_turns(sides: Sequence[Callable[[], object]], turns: int) -> list[float]:
    """The median milliseconds of each, after a warm-up. They take turns to go first."""
    times: list[list[float]] = [[] for _ in sides]
    for turn in range(-2, turns):
        for index in sorted(range(len(sides)), reverse=turn % 2 == 1):
            start = time.perf_counter()
            sides[index]()
            if turn >= 0:
                times[index].append(1e3 * (time.perf_counter() - start))
    return [statistics.median(side) for side in times]


def compare(case: Case, heddle: Heddle, queue: Any, turns: int, show: bool) -> None:
    name = case.transform.__name__
    text = Path(__file__).with_name(f"{name}.hd").read_bytes()
    writers: list[Callable[[], str]] = [
        lambda: heddle.source(text),
        lambda: lp.generate_code_v2(case.transform()).device_code(),
    ]
    if show:
        print(*(write() for write in writers), sep="\n")

    random = np.random.default_rng(0)
    host = {key: random.random(shape, np.float32) for key, shape in case.shapes.items()}
    arrays = {key: to_device(queue, values) for key, values in host.items()}
    *inputs, output = host
    expected = case.reference(*(host[key].astype(np.float64) for key in inputs))
    runners = {
        "Heddle": heddle.bind(text, queue, list(arrays.values())),
        "Loopy": bind_loopy(case.transform(), queue, arrays),
    }
    for side, run in runners.items():
        arrays[output].set(np.full_like(host[output], np.nan))
        run()
        np.testing.assert_allclose(arrays[output].get(), expected, rtol=1e-5, err_msg=side)

    row = f"{name:<10}"
    for ours, theirs in [in_turns(list(runners.values()), turns), in_turns(writers, 15)]:
        row += f"{ours:11.2f}{theirs:10.2f}{theirs / ours:8.2f}"
    print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", choices=[case.transform.__name__ for case in CASES])
    parser.add_argument("--turns", type=int, default=51, help="runs of each kernel")
    parser.add_argument("--show", action="store_true", help="print both sides' OpenCL C")
    arguments = parser.parse_args()
    if arguments.turns < 1:
        parser.error("--turns must be at least 1")

    heddle = Heddle(arguments.library)
    device = cl.get_platforms()[0].get_devices()[0]
    queue = cl.CommandQueue(cl.Context([device]))
    print(f"{device.name}, {device.max_compute_units} units, driver {device.driver_version}")
    print(f"Median ms, and Loopy {lp.version.VERSION_TEXT}'s time over Heddle's")
    print(f"{'':10}{'running the kernel':>29}{'writing its source':>29}")
    print(f"{'':10}" + f"{'Heddle':>11}{'Loopy':>10}{'ratio':>8}" * 2)
    for case in CASES:
        if arguments.only in (None, case.transform.__name__):
            compare(case, heddle, queue, arguments.turns, arguments.show)


if __name__ == "__main__":
    main()
