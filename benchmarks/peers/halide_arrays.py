"""The numerical workloads in Halide. Each has the algorithm of its namesake in examples/."""

from typing import Any

import halide as hl  # type: ignore[import-not-found]
from halide_program import (
    ACROSS,
    GUARD,
    LANES,
    Program,
    array,
    c,
    func,
    i,
    j,
    k,
    n,
    scalar,
    tile,
    x,
    xi,
    xo,
    y,
    yi,
    yo,
)

WIDE = ACROSS * LANES


def in_registers(
    f: Any, user: Any, at: Any, columns: Any, rows: Any, terms: list[Any], steps: int = 2
) -> None:
    f.compute_at(user, at).store_in(hl.MemoryType.Register)
    for stage in (f, f.update()):
        stage.vectorize(columns, LANES).unroll(columns).unroll(rows)
    f.update().reorder(columns, rows, *terms).unroll(terms[0], steps)


def in_lanes(f: Any, term: Any, user: Any, at: Any) -> None:
    outer, inner = hl.RVar("outer"), hl.RVar("inner")
    partial = f.compute_at(user, at).update().split(term, outer, inner, 4 * LANES).rfactor(inner, k)
    partial.compute_at(f, f.args()[0]).vectorize(k).update().vectorize(k)
    f.update().atomic().vectorize(inner)


def attention() -> Program:
    q, keys, v = array("q", 2), array("keys", 2), array("v", 2)
    depth, every = hl.RDom([(0, q.width())]), hl.RDom([(0, keys.height())])
    dot = func("dot", (j, i), 0.0)
    dot[j, i] += q[depth.x, i] * keys[depth.x, j]
    score = func("score", (j, i), dot[j, i] * (1 / hl.sqrt(hl.f32(q.width()))))
    peak = func("peak", i, hl.Float(32).min())
    peak[i] = hl.max(peak[i], score[every.x, i])
    weight = func("weight", (j, i), hl.exp(score[j, i] - peak[i]))
    total = func("total", i, 0.0)
    total[i] += weight[every.x, i]
    mix = func("mix", (x, i), 0.0)
    mix[x, i] += weight[every.x, i] * v[x, every.x]
    out = func("out", (x, i), mix[x, i] / total[i])

    def schedule() -> None:
        out.split(i, tile, i, 24).tile(x, i, xo, yo, xi, yi, WIDE, 6).reorder(yo, xo)
        out.parallel(tile).vectorize(xi, LANES).unroll(xi).unroll(yi)
        in_registers(mix, out, yo, x, i, [every.x])
        score.compute_at(out, tile).tile(j, i, xo, yo, xi, yi, WIDE, 6).reorder(yo, xo)
        score.vectorize(xi, LANES).unroll(xi).unroll(yi)
        in_registers(dot, score, yo, j, i, [depth.x])
        packed = keys.in_(dot).compute_root()
        packed.reorder_storage(hl._1, hl._0).align_storage(hl._1, 3 * LANES)
        packed.split(hl._1, yo, yi, LANES).reorder(yi, hl._0).parallel(yo).vectorize(yi)
        weight.compute_at(out, tile).vectorize(j, 2 * LANES)
        in_lanes(peak, every.x, out, tile)
        in_lanes(total, every.x, out, tile)

    return Program(out, [q, keys, v], schedule)


def conv_layer() -> Program:
    data, weights, bias = array("data", 4), array("weights", 4), array("bias", 1)
    r = hl.RDom([(0, data.dim(0).extent()), (0, 3), (0, 3)])
    conv = func("conv", (c, x, y, n), 0.0)
    conv[c, x, y, n] += data[r.x, x + r.y, y + r.z, n] * weights[c, r.x, r.y, r.z]
    out = func("out", (c, x, y, n), hl.max(conv[c, x, y, n] + bias[c], 0.0))

    def schedule() -> None:
        out.split(y, yo, yi, 28).fuse(yo, n, tile).tile(c, x, i, xo, j, xi, WIDE, 6)
        out.reorder(j, xi, xo, yi, i, tile).parallel(tile).vectorize(j, LANES).unroll(j).unroll(xi)
        in_registers(conv, out, xo, c, x, [r.x, r.y, r.z])
        weights.in_(conv).compute_at(out, i).vectorize(hl._0, LANES)

    return Program(out, [data, weights, bias], schedule)


def jacobi2d() -> Program:
    """A Halide func has no loop around several updates, so the two grids are planes of one."""
    a, steps = array("a", 2), scalar("steps", hl.Int(32))
    grids = func("grids", (x, y, c), a[x, y])
    r = hl.RDom([(1, a.width() - 2), (1, a.height() - 2), (0, 2 * steps)])
    near = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
    terms = [grids[r.x + dx, r.y + dy, r.z % 2] for dx, dy in near]
    grids[r.x, r.y, 1 - r.z % 2] = 0.2 * sum(terms[1:], terms[0])
    out = func("out", (x, y), grids[x, y, 0])

    def schedule() -> None:
        out.parallel(y, 64).vectorize(x, LANES)
        grids.compute_root().parallel(y, 64).vectorize(x, LANES)
        grids.update().allow_race_conditions().parallel(r.y, 64).vectorize(r.x, LANES)

    return Program(out, [a, steps], schedule)


def matmul() -> Program:
    a, b = array("a", 2), array("b", 2)
    r = hl.RDom([(0, a.width())])
    acc = func("acc", (j, i), 0.0)
    acc[j, i] += a[r.x, i] * b[j, r.x]
    out = func("out", (j, i), acc[j, i])

    def schedule() -> None:
        out.tile(j, i, xo, yo, xi, yi, WIDE, 6).reorder(yo, xo).parallel(xo)
        out.vectorize(xi, LANES).unroll(xi).unroll(yi)
        in_registers(acc, out, yo, j, i, [r.x], steps=4)
        b.in_(acc).compute_at(out, xo).vectorize(hl._0, LANES).unroll(hl._0)

    return Program(out, [a, b], schedule)


def matmul_int8() -> Program:
    a, b = array("a", 2, hl.UInt(8)), array("b", 2, hl.Int(8))
    # Halide cannot split a dimension of storage, so the algorithm itself has groups of four.
    groups = a.width() / 4
    r = hl.RDom([(0, 4), (0, groups)])
    panel = func("panel", (k, j, n), b[j, 4 * n + k])
    acc = func("acc", (j, i), 0)
    acc[j, i] += hl.i32(a[4 * r.y + r.x, i]) * hl.i32(panel[r.x, j, r.y])
    out = func("out", (j, i), acc[j, i])
    a.dim(0).set_extent(4 * groups)

    def schedule() -> None:
        out.tile(j, i, xo, yo, xi, yi, WIDE, 6).reorder(yo, xo).parallel(xo)
        out.vectorize(xi, LANES).unroll(xi).unroll(yi)
        acc.compute_at(out, yo).store_in(hl.MemoryType.Register)
        acc.vectorize(j, LANES).unroll(j).unroll(i)
        update = acc.update().split(j, j, xi, LANES).reorder(r.x, xi, j, i, r.y)
        update.atomic().vectorize(r.x).vectorize(xi).unroll(j).unroll(i)
        panel.compute_at(out, xo).bound(k, 0, 4).reorder(j, k).vectorize(j).unroll(k)

    return Program(out, [a, b], schedule)


def softmax() -> Program:
    logits = array("logits", 2)
    every = hl.RDom([(0, logits.width())])
    peak = func("peak", y, hl.Float(32).min())
    peak[y] = hl.max(peak[y], logits[every.x, y])
    weight = func("weight", (x, y), hl.exp(logits[x, y] - peak[y]))
    total = func("total", y, 0.0)
    total[y] += weight[every.x, y]
    scale = func("scale", y, 1 / total[y])
    out = func("out", (x, y), weight[x, y] * scale[y])

    def schedule() -> None:
        out.split(y, yo, yi, 16).parallel(yo).vectorize(x, LANES)
        weight.compute_at(out, yi).vectorize(x, 2 * LANES)
        scale.compute_at(out, yi)
        in_lanes(peak, every.x, out, yi)
        in_lanes(total, every.x, out, yi)

    return Program(out, [logits], schedule)


def spmv() -> Program:
    """An RDom's bounds cannot depend on the row, so a predicate cuts it short.

    Halide then trims the loop. It cannot check an index that comes from data, so it clamps.
    """
    ptr, col = array("ptr", 1, hl.Int(32)), array("col", 1, hl.Int(32))
    val, dense = array("val", 1), array("dense", 1)
    r = hl.RDom([(0, val.width())])
    r.where((r.x >= ptr[i]) & (r.x < ptr[i + 1]))
    total = func("total", i, 0.0)
    total[i] += val[r.x] * dense[hl.clamp(col[r.x], 0, dense.width() - 1)]
    out = func("out", i, total[i])

    def schedule() -> None:
        out.parallel(i, 1024, GUARD)

    return Program(out, [ptr, col, val, dense], schedule)
