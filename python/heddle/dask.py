"""Maps a stencil kernel over Dask arrays, a chunk at a time, each with the halo that it needs."""

import itertools
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da  # type: ignore[import-not-found]
import numpy as np  # type: ignore[import-not-found]
from dask.base import tokenize  # type: ignore[import-not-found]
from dask.highlevelgraph import HighLevelGraph  # type: ignore[import-not-found]

from ._arrays import DTYPES
from ._core import Error
from ._kernel import Kernel

__all__ = ["map_stencil"]

Box = tuple[range, ...]
# How far the test of a stencil moves its window, and how much of the output it compares.
PROBE_SHIFT, PROBE_EXTENT = 1, 8


def slices(box: Box, origin: Box | None = None) -> tuple[slice, ...]:
    starts = [span.start for span in origin] if origin else [0] * len(box)
    return tuple(slice(s.start - n, s.stop - n) for s, n in zip(box, starts, strict=True))


class Stencil:
    """One call of a kernel, whose Dask arrays are cut alike and whose other inputs are whole."""

    def __init__(self, kernel: Kernel, inputs: dict[str, Any]) -> None:
        self.kernel = kernel
        self.cut = {name: v for name, v in inputs.items() if isinstance(v, da.Array)}
        self.whole = {name: v for name, v in inputs.items() if name not in self.cut}
        self.outputs = [p for p in kernel.parameters if p.role == "output"]
        if not self.cut or not self.outputs or any(p.role == "inout" for p in kernel.parameters):
            raise Error("error: a stencil needs a Dask array and an output, and has no `inout`")
        self.first = next(iter(self.cut.values()))
        if np.isnan(self.first.size) or any(a.shape != self.first.shape for a in self.cut.values()):
            raise Error("error: the Dask arrays must have one shape, which is known")
        for p in kernel.parameters:
            if p.name in self.cut and self.cut[p.name].dtype != DTYPES[p.type]:
                raise Error(f"error: `{p.name}` is {p.type}, but has {self.cut[p.name].dtype}")
        self.shape = self.shape_for(self.first.shape)
        # Around one point, far from any edge.
        rank = len(self.shape)
        middle = 1 << (40 // max(rank, 2) - 1)
        self.check_margins((2 * middle,) * rank)
        around = self.reach((range(middle, middle + 1),) * rank, (2 * middle,) * rank)
        self.halo = [range(span.start - middle, span.stop - middle) for span in around]

    def described(self, shape: tuple[int, ...]) -> dict[str, Any]:
        arrays = {p.name for p in self.kernel.parameters if p.role != "scalar"}
        return dict.fromkeys(self.cut, shape) | {
            name: np.shape(value) if name in arrays else np.asarray(value).item()
            for name, value in self.whole.items()
        }

    def shape_for(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        shapes = set(self.kernel.output_shapes(**self.described(shape)))
        if len(shapes) > 1 or len(next(iter(shapes))) != len(shape):
            raise self.refusal("its outputs must have one shape, of the inputs' rank")
        return shapes.pop()

    def check_margins(self, shape: tuple[int, ...]) -> None:
        margins = np.subtract(shape, self.shape_for(shape))
        if np.any(margins != np.subtract(self.first.shape, self.shape)):
            raise self.refusal("its outputs do not grow in step with its inputs")

    def refusal(self, reason: str) -> Error:
        return Error(f"error: `{self.kernel.name}` is not a stencil: {reason}")

    def reach(self, box: Box, shape: tuple[int, ...]) -> Box:
        """What the outputs in `box` read of inputs of that shape, with `box` itself."""
        wanted = {p.name: box for p in self.outputs}
        bounds = self.kernel.input_bounds(wanted, **self.described(shape))
        # An output with no border is smaller than its input, by the same at every size.
        margins = np.subtract(self.first.shape, self.shape).tolist()
        own = tuple(range(s.start, s.stop + n) for s, n in zip(box, margins, strict=True))
        boxes = [own, *(found for name in self.cut if (found := bounds[name]))]
        return tuple(
            range(min(s.start for s in spans), max(s.stop for s in spans))
            for spans in zip(*boxes, strict=True)
        )

    def window(self, box: Box) -> Box:
        """The part of the inputs from which the kernel computes `box`, and maybe more."""
        window = []
        needed = self.reach(box, self.first.shape)
        for span, halo, need, size in zip(box, self.halo, needed, self.first.shape, strict=True):
            start, stop = span.start + halo.start, span.stop + halo.stop - 1
            if start < 0 or stop > size:
                # A border turns reads back, or sends them to the far edge, which must then be
                # the window's too.
                is_near = start - len(halo) <= need.start and need.stop <= stop + len(halo)
                spare = 2 * len(halo) if is_near else size
                start, stop = start - spare, stop + spare
            window.append(range(max(min(start, need.start), 0), min(max(stop, need.stop), size)))
        self.check_margins(tuple(map(len, window)))
        return tuple(window)

    def runner(self, box: Box, window: Box) -> Callable[..., list[Any]]:
        return partial(run, self.kernel, list(self.cut), self.whole, slices(box, window))

    def check_shifts(self, dimensions: list[int]) -> None:
        """A chunk does not know where it lies, so positions and sizes must not matter."""
        box = tuple(range(n // 2, min(n // 2 + PROBE_EXTENT, n)) for n in self.shape)
        near = self.window(box)
        far = tuple(
            range(max(span.start - PROBE_SHIFT, 0), span.stop) if d in dimensions else span
            for d, span in enumerate(near)
        )
        random = np.random.default_rng(0)
        data = [
            (random.random(tuple(map(len, far))) * (1 if a.dtype.kind == "f" else 99)).astype(
                a.dtype
            )
            for a in self.cut.values()
        ]
        try:
            ours = self.runner(box, near)(*(a[slices(near, far)] for a in data))
            theirs = self.runner(box, far)(*data)
        except Error:
            return  # Made-up data need not suit it.
        for a, b in zip(ours, theirs, strict=True):
            if not np.allclose(a, b, rtol=1e-4, atol=1e-6, equal_nan=True):
                raise self.refusal("a value depends on its position, or on the array's size")


def run(
    kernel: Kernel, names: list[str], whole: dict[str, Any], part: tuple[slice, ...], *arrays: Any
) -> list[Any]:
    results = kernel(**whole, **dict(zip(names, arrays, strict=True)))
    return [result[part] for result in (results if isinstance(results, tuple) else [results])]


def map_stencil(kernel: Kernel, /, *inputs: Any, **named: Any) -> Any:
    """Like `kernel(*inputs)`, where some inputs are Dask arrays of one shape; so is the result.

    Each chunk reads the part that the bounds query gives. Borders are the whole array's.
    """
    names = [p.name for p in kernel.parameters if p.role != "output"]
    given = dict(zip(names, inputs, strict=False)) | named
    if len(inputs) + len(named) != len(names) or set(given) != set(names):
        raise Error(f"error: `{kernel.name}` takes {', '.join(names)}")
    stencil = Stencil(kernel, given)
    dtypes = [np.dtype(DTYPES[p.type]) for p in stencil.outputs]
    if 0 in stencil.shape:
        results = [da.empty(stencil.shape, dtype=dtype) for dtype in dtypes]
    else:
        results = assemble(stencil, dtypes)
    return results[0] if len(results) == 1 else tuple(results)


def assemble(stencil: Stencil, dtypes: list[Any]) -> list[Any]:
    cuts = []
    for chunks, extent in zip(stencil.first.chunks, stencil.shape, strict=True):
        edges = sorted({0, extent, *(n for n in itertools.accumulate(chunks) if n < extent)})
        cuts.append([range(*pair) for pair in itertools.pairwise(edges)])
    stencil.check_shifts([d for d, spans in enumerate(cuts) if len(spans) > 1])

    name = f"{stencil.kernel.name}-{tokenize(stencil.kernel, stencil.cut, stencil.whole)}"
    tasks: dict[tuple[Any, ...], tuple[Any, ...]] = {}
    pieces = []
    for place in itertools.product(*(range(len(spans)) for spans in cuts)):
        box = tuple(spans[i] for spans, i in zip(cuts, place, strict=True))
        window = stencil.window(box)
        parts = [array[slices(window)].rechunk(-1) for array in stencil.cut.values()]
        pieces += parts
        keys = ((part.name, *[0] * len(place)) for part in parts)
        tasks[(name, *place)] = (stencil.runner(box, window), *keys)
        for n in range(len(dtypes)):
            tasks[(f"{name}-{n}", *place)] = (operator.itemgetter(n), (name, *place))
    chunks = [tuple(map(len, spans)) for spans in cuts]
    return [
        da.Array(
            HighLevelGraph.from_collections(f"{name}-{n}", tasks, pieces),
            f"{name}-{n}",
            chunks,
            dtype,
        )
        for n, dtype in enumerate(dtypes)
    ]
