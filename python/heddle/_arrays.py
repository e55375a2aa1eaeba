"""Makes outputs of the caller's kind of array. No library is imported that is not in use."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np  # type: ignore[import-not-found]

from ._core import Error

DTYPES = {
    "bool": "bool",
    "bf16": "bfloat16",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
CACHE_LINE = 64
LARGE_BYTES = 1 << 16

# Makes an output, and if need be converts it once it is written.
Maker = tuple[Callable[[], Any], Callable[[Any], Any] | None]


def aligned(shape: tuple[int, ...], dtype: Any) -> Any:
    """NumPy aligns to 16 bytes, at which wide stores straddle lines and JAX copies."""
    size = math.prod(shape) * dtype.itemsize
    room = np.empty(size + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)


def library_of(like: Any, name: str, kind: str) -> Any:
    module = sys.modules.get(name)
    return module if module and isinstance(like, getattr(module, kind, ())) else None


def maker_of(like: Any, extents: list[int], element: str) -> Maker:
    shape, name = tuple(extents), DTYPES[element]
    if torch := library_of(like, "torch", "Tensor"):
        return partial(torch.empty, shape, dtype=getattr(torch, name), device=like.device), None
    if cupy := library_of(like, "cupy", "ndarray"):
        return partial(cupy.empty, shape, name), None
    if element == "bf16":
        raise Error("error: a `bf16` output needs PyTorch's tensors, or `out=`")
    dtype = np.dtype(name)
    if isinstance(like, np.ndarray | np.generic) or not hasattr(like, "__array_namespace__"):
        is_large = math.prod(shape) * dtype.itemsize >= LARGE_BYTES
        return partial(aligned if is_large else np.empty, shape, dtype), None
    return partial(aligned, shape, dtype), like.__array_namespace__().from_dlpack


def element_of(array: Any) -> str | None:
    """Heddle's name for an array's type."""
    name = str(getattr(array, "dtype", "")).rpartition(".")[2]
    return next((element for element, known in DTYPES.items() if known == name), None)
