"""The image workloads in Halide. Each has the algorithm of its namesake in examples/."""

from typing import Any

import halide as hl  # type: ignore[import-not-found]
from halide_program import (
    GUARD,
    LANES,
    ROUND,
    Program,
    array,
    c,
    func,
    i,
    k,
    lerp,
    scalar,
    tile,
    x,
    xi,
    xo,
    y,
    yi,
    yo,
    z,
)

repeat_edge = hl.BoundaryConditions.repeat_edge


def bilateral_grid() -> Program:
    cell, bins = 8, 10
    img = array("img", 2)
    value = func("value", (x, y), hl.clamp(repeat_edge(img)[x, y], 0.0, 1.0))
    r = hl.RDom([(0, cell), (0, cell)])
    sample = value[cell * x + r.x - cell // 2, cell * y + r.y - cell // 2]
    grid = func("grid", (x, y, z, c), 0.0)
    grid[x, y, hl.clamp(hl.i32(hl.round(sample * bins)), 0, bins), c] += hl.mux(c, [sample, 1.0])

    def binomial(name: str, f: Any, dx: int, dy: int, dz: int) -> Any:
        t = [f[x + s * dx, y + s * dy, z + s * dz, c] for s in range(-2, 3)]
        return func(name, (x, y, z, c), t[0] + 4 * (t[1] + t[3]) + 6 * t[2] + t[4])

    blur_z = binomial("blur_z", grid, 0, 0, 1)
    blur_y = binomial("blur_y", blur_z, 0, 1, 0)
    blur_x = binomial("blur_x", blur_y, 1, 0, 0)

    def plane(level: Any) -> Any:
        rows = [
            lerp(
                blur_x[x // cell, y // cell + dy, level, c],
                blur_x[x // cell + 1, y // cell + dy, level, c],
                hl.f32(x % cell) / cell,
            )
            for dy in (0, 1)
        ]
        return lerp(rows[0], rows[1], hl.f32(y % cell) / cell)

    below = hl.clamp(hl.i32(value[x, y] * bins), 0, bins - 1)
    part = func(
        "slice", (x, y, c), lerp(plane(below), plane(below + 1), value[x, y] * bins - below)
    )
    out = func("out", (x, y), part[x, y, 0] / part[x, y, 1])

    def schedule() -> None:
        blur_z.compute_root().reorder_storage(x, z, c, y).reorder(x, z, c, y)
        blur_z.parallel(y).vectorize(x, LANES)
        grid.compute_at(blur_z, y).vectorize(x, LANES)
        grid.update().reorder(c, r.x, x, r.y, y).unroll(c)
        out.split(y, yo, yi, 128).parallel(yo).vectorize(x, LANES)
        blur_x.compute_at(out, yo).reorder_storage(x, z, c, y).vectorize(x, LANES)
        blur_y.compute_at(blur_x, y).vectorize(x, LANES)

    return Program(out, [img], schedule)


def blur() -> Program:
    img = array("img", 2, hl.UInt(16))
    edge = func("edge", (x, y), hl.u32(repeat_edge(img)[x, y]))
    rows = func("rows", (x, y), hl.u16((edge[x - 1, y] + edge[x, y] + edge[x + 1, y]) / 3))
    out = func("out", (x, y), hl.u16((hl.u32(rows[x, y - 1]) + rows[x, y] + rows[x, y + 1]) / 3))

    def schedule() -> None:
        out.split(y, yo, yi, 64).parallel(yo).vectorize(x, LANES)
        rows.store_at(out, yo).compute_at(out, yi).vectorize(x, LANES)

    return Program(out, [img], schedule)


def color_convert() -> Program:
    rgb = array("rgb", 3, hl.UInt(8))

    def weighted(weights: list[int], offset: int) -> Any:
        terms = [hl.u16(w % 65536) * rgb[at, x, y] for at, w in enumerate(weights)]
        return hl.u8((terms[0] + terms[1] + terms[2] + hl.u16(256 * offset + 128)) >> 8)

    rows = [([66, 129, 25], 16), ([-38, -74, 112], 128), ([112, -94, -18], 128)]
    out = func("out", (c, x, y), hl.mux(c, [weighted(*row) for row in rows]))
    for image in (rgb, out.output_buffer()):
        image.dim(0).set_bounds(0, 3).dim(1).set_stride(3)

    def schedule() -> None:
        out.parallel(y, 32).split(x, xo, xi, 4 * LANES).reorder(xi, c).unroll(c).vectorize(xi)

    return Program(out, [rgb], schedule)


def harris() -> Program:
    img, weight = array("img", 2), scalar("weight")
    dx = func("dx", (x, y), img[x + 1, y] - img[x - 1, y])
    dy = func("dy", (x, y), img[x, y + 1] - img[x, y - 1])
    gx = func("gx", (x, y), (dx[x, y - 1] + 2 * dx[x, y] + dx[x, y + 1]) * 0.125)
    gy = func("gy", (x, y), (dy[x - 1, y] + 2 * dy[x, y] + dy[x + 1, y]) * 0.125)

    def box(f: Any, g: Any) -> Any:
        terms = [f[x + u, y + v] * g[x + u, y + v] for v in (1, 2, 3) for u in (1, 2, 3)]
        return sum(terms[1:], terms[0])

    xx, xy, yy = box(gx, gx), box(gx, gy), box(gy, gy)
    out = func("out", (x, y), xx * yy - xy * xy - weight * (xx + yy) * (xx + yy))

    def schedule() -> None:
        out.split(y, yo, yi, 64).parallel(yo).vectorize(x, LANES)
        for gradient in (gx, gy):
            gradient.store_at(out, yo).compute_at(out, yi).vectorize(x, LANES, hl.TailStrategy.Auto)
        gy.compute_with(gx, x)

    return Program(out, [img, weight], schedule)


def hist_equalize() -> Program:
    img = array("img", 2, hl.UInt(8))
    across, down = hl.RDom([(0, img.width())]), hl.RDom([(0, img.height())])
    row_hist = func("row_hist", (i, y), 0)
    row_hist[img[across.x, y], y] += 1
    hist = func("hist", i, 0)
    hist[i] += row_hist[i, down.x]
    cdf = func("cdf", i, hist[i])
    scan = hl.RDom([(1, 255)])
    cdf[scan.x] += cdf[scan.x - 1]
    pixels = hl.i64(img.width()) * img.height()
    table = func("table", i, hl.u8((255 * hl.i64(cdf[i]) + pixels / 2) / pixels))
    out = func("out", (x, y), table[img[x, y]])

    def schedule() -> None:
        outer, inner = hl.RVar("outer"), hl.RVar("inner")
        bands = hist.update().split(down.x, outer, inner, 64).rfactor(outer, tile)
        bands.compute_root().vectorize(i, LANES)
        bands.update().reorder(i, inner, tile).parallel(tile).vectorize(i, LANES)
        row_hist.compute_at(bands, inner).store_in(hl.MemoryType.Stack).vectorize(i, LANES)
        row_hist.update().unroll(across.x, 4)
        hist.compute_root().vectorize(i, LANES).update().vectorize(i, LANES)
        cdf.compute_root()
        table.compute_root()
        out.parallel(y, 32).unroll(x, 8)

    return Program(out, [img], schedule)


def iir_blur() -> Program:
    img, alpha = array("img", 3), scalar("alpha")
    down, right = hl.RDom([(1, img.height() - 1)]), hl.RDom([(1, img.width() - 1)])
    up, left = img.height() - 1 - down.x, img.width() - 1 - right.x
    cols = func("cols", (x, y, c), img[x, y, c])
    cols[x, down.x, c] = lerp(cols[x, down.x - 1, c], cols[x, down.x, c], alpha)
    cols[x, up, c] = lerp(cols[x, up + 1, c], cols[x, up, c], alpha)
    rows = func("rows", (x, y, c), cols[x, y, c])
    rows[right.x, y, c] = lerp(rows[right.x - 1, y, c], rows[right.x, y, c], alpha)
    rows[left, y, c] = lerp(rows[left + 1, y, c], rows[left, y, c], alpha)
    out = func("out", (x, y, c), rows[x, y, c])

    def schedule() -> None:
        band = hl.Var("band")
        strips = cols.in_(rows)
        strips.compute_at(out, c).split(x, xo, xi, 64).reorder(xi, y, xo).parallel(xo)
        strips.vectorize(xi, LANES)
        cols.compute_at(strips, xo).vectorize(x, LANES)
        out.split(y, band, y, 32).parallel(band).tile(x, y, xi, yi, 8, 8).vectorize(xi).unroll(yi)
        rows.compute_at(out, band).reorder_storage(y, x, c)
        rows.tile(x, y, xi, yi, 8, 8).reorder(yi, xi).vectorize(yi).unroll(xi)
        # Tiles of 8 are the faster here. Halide transposes one by way of two copies.
        for source, user, along, over in ((strips, rows, x, y), (rows, out, y, x)):
            block = source.in_(user).compute_at(user, x)
            block.reorder_storage(along, over, c).vectorize(along).unroll(over)
        for scan in (0, 1):
            cols.update(scan).reorder(x, down.x).vectorize(x, LANES)
            rows.update(scan).reorder(y, right.x).vectorize(y, 32)

    return Program(out, [img, alpha], schedule)


def local_laplacian(levels: int) -> Program:
    tones, fine = 8, 256
    img, alpha, beta = array("img", 2), scalar("alpha"), scalar("beta")

    def halve(f: Any, name: str, *more: Any) -> tuple[Any, Any]:
        def taps(t: list[Any]) -> Any:
            return (t[0] + 3 * (t[1] + t[2]) + t[3]) * 0.125

        at = (x, y, *more)
        cols = func(f"{name}_cols", at, taps([f[x, 2 * y + d, *more] for d in range(-1, 3)]))
        return cols, func(name, at, taps([cols[2 * x + d, y, *more] for d in range(-1, 3)]))

    def up(f: Any, *more: Any) -> Any:
        rows = [
            lerp(
                f[(x - 1) // 2, row, *more], f[(x + 1) // 2, row, *more], 0.75 - 0.5 * hl.f32(x % 2)
            )
            for row in ((y - 1) // 2, (y + 1) // 2)
        ]
        return lerp(rows[0], rows[1], 0.75 - 0.5 * hl.f32(y % 2))

    def pick(f: Any, value: Any) -> Any:
        below = hl.clamp(hl.i32(value * (tones - 1)), 0, tones - 2)
        return lerp(f[x, y, below], f[x, y, below + 1], value * (tones - 1) - below)

    distance = hl.f32(i) / fine
    curve = func("curve", i, alpha * (distance * hl.exp(-0.5 * distance * distance)))
    gray = [func("gray0", (x, y), hl.clamp(repeat_edge(img)[x, y], 0.0, 1.0))]
    entry = hl.clamp(hl.i32(gray[0][x, y] * (fine * (tones - 1))), 0, fine * (tones - 1))
    remapped = lerp(hl.f32(k) / (tones - 1), gray[0][x, y], beta) + curve[entry - fine * k]
    toned = [func("toned0", (x, y, k), remapped)]
    gray_cols, toned_cols = {}, {}
    for level in range(1, levels):
        gray_cols[level], smaller = halve(gray[-1], f"gray{level}")
        gray.append(smaller)
        toned_cols[level], smaller = halve(toned[-1], f"toned{level}", k)
        toned.append(smaller)
    result = {levels - 1: func("coarsest", (x, y), pick(toned[-1], gray[-1][x, y]))}
    for level in reversed(range(levels - 1)):
        detail = func(f"detail{level}", (x, y, k), toned[level][x, y, k] - up(toned[level + 1], k))
        value = up(result[level + 1]) + pick(detail, gray[level][x, y])
        result[level] = func(f"result{level}", (x, y), value)
    out = result[0]

    def schedule() -> None:
        curve.compute_root().vectorize(i, LANES)
        out.parallel(y, 32).vectorize(x, LANES)
        for level in range(1, levels):
            gray[level].compute_root().split(y, yo, yi, 16, GUARD).parallel(yo).vectorize(x, LANES)
            gray_cols[level].compute_at(gray[level], yi).vectorize(x, LANES)
            toned[level].compute_root().split(y, yo, yi, 32, GUARD).reorder(x, k, yi, yo)
            toned[level].parallel(yo).vectorize(x, LANES)
            toned_cols[level].compute_at(toned[level], k).vectorize(x, LANES)
            result[level].compute_root().parallel(y, 16, GUARD).vectorize(x, LANES)
        window = toned[0].clone_in(toned_cols[1])
        window.store_at(toned[1], yo).compute_at(toned[1], yi).bound(k, 0, tones)
        window.split(x, xo, xi, LANES).reorder(xi, k, xo, y).unroll(k).vectorize(xi)

    return Program(out, [img, alpha, beta], schedule)


def resize() -> Program:
    img = array("img", 3)
    height, width = scalar("height", hl.Int(32)), scalar("width", hl.Int(32))

    def taps(name: str, at: Any, old: Any, new: Any) -> tuple[Any, Any]:
        centre = (2 * at + 1) * old - new
        first = func(f"first_{name}", at, hl.clamp(centre // (2 * new), -1, old - 1) - 1)
        t = hl.abs(hl.f32(k - 1) - hl.f32(centre % (2 * new)) / hl.f32(2 * new))
        cubic = hl.select(t < 1, (1.5 * t - 2.5) * t * t + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2)
        return first, func(f"weight_{name}", (at, k), cubic)

    top, weight_y = taps("y", y, img.height(), height)
    left, weight_x = taps("x", x, img.width(), width)
    edge = repeat_edge(img)
    terms = [weight_y[y, tap] * edge[x, top[y] + tap, c] for tap in range(4)]
    cols = func("cols", (x, y, c), sum(terms[1:], terms[0]))
    start = hl.clamp(left[x], -2, img.width() - 2)
    terms = [weight_x[x, tap] * cols[start + tap, y, c] for tap in range(4)]
    out = func("out", (x, y, c), sum(terms[1:], terms[0]))

    def schedule() -> None:
        left.compute_root()
        weight_x.compute_root()
        out.split(y, yo, yi, 32).reorder(x, c, yi, yo).parallel(yo).vectorize(x, LANES)
        top.compute_at(out, yi)
        weight_y.compute_at(out, yi)
        cols.compute_at(out, c).vectorize(x, LANES)

    return Program(out, [img, height, width], schedule)


def stencil_chain(stages: int) -> Program:
    img = array("img", 2)
    chain = [func("stage0", (x, y), repeat_edge(img)[x, y])]
    for stage in range(1, stages + 1):
        f = chain[-1]
        rows = [f[x - 1, y + d] + 2 * f[x, y + d] + f[x + 1, y + d] for d in (-1, 0, 1)]
        chain.append(func(f"stage{stage}", (x, y), (rows[0] + 2 * rows[1] + rows[2]) * 0.0625))
    out = chain.pop()

    def schedule() -> None:
        out.tile(x, y, xo, yo, xi, yi, 768, 1280).fuse(xo, yo, tile).parallel(tile)
        # Four rows at a time would take twice as long here.
        out.tile(xi, yi, i, k, LANES, 2).vectorize(i).unroll(k)
        for f in chain:
            f.store_at(out, tile).compute_at(out, yi).align_storage(x, LANES)
            f.tile(x, y, xi, yi, LANES, 2, ROUND).vectorize(xi).unroll(yi)

    return Program(out, [img], schedule)


def unsharp() -> Program:
    img, sigma, amount = array("img", 3), scalar("sigma"), scalar("amount")
    reach = range(-3, 4)
    bell = func("bell", k, hl.exp(-hl.f32(k * k) / (2 * sigma * sigma)))
    tap = func("tap", k, bell[k] / sum(bell[d] for d in reach))
    edge = repeat_edge(img)
    gray = func(
        "gray", (x, y), 0.299 * edge[x, y, 0] + 0.587 * edge[x, y, 1] + 0.114 * edge[x, y, 2]
    )
    cols = func("cols", (x, y), sum(tap[d] * gray[x, y + d] for d in reach))
    soft = sum(tap[d] * cols[x + d, y] for d in reach)
    gain = func("gain", (x, y), 1 + amount * (gray[x, y] - soft) / hl.max(gray[x, y], 0.001))
    out = func("out", (x, y, c), gain[x, y] * img[x, y, c])
    img.dim(2).set_extent(3)
    out.bound(c, 0, 3)

    def schedule() -> None:
        tap.compute_root()
        out.split(y, yo, yi, 64).reorder(c, x, yi, yo).parallel(yo).vectorize(x, LANES).unroll(c)
        gray.store_at(out, yo).compute_at(out, yi).vectorize(x, LANES)
        cols.compute_at(out, yi).vectorize(x, LANES, ROUND)
        gain.compute_at(out, yi).vectorize(x, LANES, ROUND)

    return Program(out, [img, sigma, amount], schedule)
