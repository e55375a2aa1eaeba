"""Heddle and OpenBLAS as sides of a comparison, through bridge.cc."""

import ctypes
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np  # type: ignore[import-not-found]
from workloads import Arguments, Array, Workload

# Calls a kernel that many times.
Run = Callable[[int], object]


@dataclass
class Side:
    run: Run
    # Compiles it afresh, and gives the seconds that took.
    compile: Callable[[], float] | None = None


class Tensor(ctypes.Structure):
    """A DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


def describe(array: Array) -> Any:
    shape = (ctypes.c_int64 * array.ndim)(*array.shape)
    kind = "iuf".index(array.dtype.kind), 8 * array.itemsize, 1
    return ctypes.pointer(Tensor(array.ctypes.data, (1, 0), array.ndim, *kind, shape))


class Bridge:
    def __init__(self, library: Path, lanes: int) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.bridge_compile.restype = ctypes.c_char_p
        self.library.bridge_schedule.restype = ctypes.c_char_p
        self.library.bridge_call.restype = ctypes.c_char_p
        self.lanes = lanes
        self.tensors: list[Any] = []  # The bridge keeps only their addresses.

    def defines(self, workload: Workload) -> dict[str, int]:
        has_lanes = re.search(r"^const LANES\b", workload.source(), re.MULTILINE)
        return workload.defines | ({"LANES": self.lanes} if has_lanes else {})

    def scheduling(self, workload: Workload, sizes: dict[str, int]) -> float:
        """The seconds that `auto` takes to choose."""
        words = workload.source(), pairs(self.defines(workload)), pairs(sizes)
        start = time.perf_counter()
        check(self.library.bridge_schedule(*map(str.encode, words)))
        return time.perf_counter() - start

    def heddle(
        self,
        workload: Workload,
        schedule: str,
        arguments: Arguments,
        sizes: dict[str, int] | None = None,
        more_source: str = "",
    ) -> Side:
        source = workload.source() + more_source
        words = source, pairs(self.defines(workload)), pairs(sizes or {}), schedule

        def build(result: ctypes.c_void_p) -> float:
            start = time.perf_counter()
            check(self.library.bridge_compile(*map(str.encode, words), ctypes.byref(result)))
            return time.perf_counter() - start

        bound = ctypes.c_void_p()
        build(bound)
        for value in arguments:
            if isinstance(value, int):
                self.library.bridge_integer(bound, ctypes.c_int64(value))
            elif isinstance(value, float):
                self.library.bridge_float(bound, ctypes.c_double(value))
            else:
                self.tensors.append(describe(value))
                self.library.bridge_tensor(bound, self.tensors[-1])
        return Side(
            lambda count: check(self.library.bridge_call(bound, ctypes.c_int64(count))),
            lambda: build(ctypes.c_void_p()),
        )

    def openblas(self, arguments: Arguments) -> Side:
        """Its sgemm is called directly: NumPy's own overhead would swamp the small sizes."""
        sgemm = numpy_blas().scipy_cblas_sgemm64_
        tensors = [describe(array) for array in arguments]
        return Side(lambda n: self.library.bridge_sgemm(sgemm, *tensors, ctypes.c_int64(n)))


def pairs(values: dict[str, int]) -> str:
    return ",".join(f"{name}={value}" for name, value in values.items())


def check(error: bytes | None) -> None:
    if error:
        raise SystemExit(error.decode())


def numpy_blas() -> ctypes.CDLL:
    folder = Path(np.__file__).parents[1] / "numpy.libs"
    return ctypes.CDLL(str(next(folder.glob("libscipy_openblas64_*"))))


def openblas_version() -> str:
    config = numpy_blas().scipy_openblas_get_config64_
    config.restype = ctypes.c_char_p
    return " ".join(config().decode().split())
