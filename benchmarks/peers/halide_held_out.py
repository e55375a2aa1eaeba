"""The algorithms of the held-out workloads in Halide, for Adams2019 to schedule."""

from typing import Any

import halide as hl  # type: ignore[import-not-found]
from halide_program import Program, array, c, func, i, j, k, x, y, z


def diffusion() -> Program:
    field, rate = array("field", 3), array("rate", 3)
    u = func("u", (x, y, z), field[x + 2, y + 2, z])
    around = u[x + 1, y, z] + u[x - 1, y, z] + u[x, y + 1, z] + u[x, y - 1, z]
    curve = func("curve", (x, y, z), 4 * u[x, y, z] - around)

    def limited(name: str, dx: int, dy: int) -> Any:
        flux = curve[x + dx, y + dy, z] - curve[x, y, z]
        slope = u[x + dx, y + dy, z] - u[x, y, z]
        return func(name, (x, y, z), hl.select(flux * slope > 0, 0.0, flux))

    east, north = limited("east", 1, 0), limited("north", 0, 1)
    net = east[x, y, z] - east[x - 1, y, z] + north[x, y, z] - north[x, y - 1, z]
    return Program(func("out", (x, y, z), u[x, y, z] - rate[x, y, z] * net), [field, rate])


def layer_norm() -> Program:
    a, skip, gain, bias = array("a", 2), array("skip", 2), array("gain", 1), array("bias", 1)
    every = hl.RDom([(0, a.width())])
    both = func("both", (x, y), a[x, y] + skip[x, y])
    total = func("total", y, 0.0)
    total[y] += both[every.x, y]
    mean = func("mean", y, total[y] / a.width())
    centred = func("centred", (x, y), both[x, y] - mean[y])
    squares = func("squares", y, 0.0)
    squares[y] += centred[every.x, y] * centred[every.x, y]
    scale = func("scale", y, 1 / hl.sqrt(squares[y] / a.width() + 1e-5))
    normal = func("normal", (x, y), centred[x, y] * scale[y] * gain[x] + bias[x])
    out = func("out", (x, y), normal[x, y] / (1 + hl.exp(-1.702 * normal[x, y])))
    return Program(out, [a, skip, gain, bias])


def nbody() -> Program:
    place, mass = array("place", 2), array("mass", 1)
    every = hl.RDom([(0, mass.width())])
    gap = func("gap", (i, j, c), place[j, c] - place[i, c])
    square = func("square", (i, j), sum(gap[i, j, n] * gap[i, j, n] for n in range(3)) + 0.01)
    weight = func("weight", (i, j), mass[j] / (square[i, j] * hl.sqrt(square[i, j])))
    total = func("total", (i, c), 0.0)
    total[i, c] += weight[i, every.x] * gap[i, every.x, c]
    return Program(func("pull", (i, c), total[i, c]), [place, mass])


def nearest_centre() -> Program:
    points, centres = array("points", 2, hl.Int(16)), array("centres", 2, hl.Int(16))
    depth, every = hl.RDom([(0, points.width())]), hl.RDom([(0, centres.height())])
    gap = hl.i32(points[depth.x, i]) - centres[depth.x, k]
    distance = func("distance", (k, i), 0)
    distance[k, i] += gap * gap
    nearest = func("nearest", i, hl.argmin(every, distance[every.x, i])[0])
    return Program(nearest, [points, centres])


def opening() -> Program:
    img = array("img", 2, hl.UInt(8))

    def along(name: str, f: Any, pick: Any, dx: int, dy: int) -> Any:
        return func(name, (x, y), pick(*(f[x + n * dx, y + n * dy] for n in range(-3, 4))))

    low_cols = along("low_cols", hl.BoundaryConditions.repeat_edge(img), hl.min, 0, 1)
    low = along("low", low_cols, hl.min, 1, 0)
    high = along("high", along("high_cols", low, hl.max, 0, 1), hl.max, 1, 0)
    return Program(func("out", (x, y), img[x, y] - high[x, y]), [img])


def separable_conv() -> Program:
    source, taps, mix = array("source", 3), array("taps", 3), array("mix", 2)
    window, every = hl.RDom([(0, 3), (0, 3)]), hl.RDom([(0, mix.height())])
    each = func("each", (c, x, y), 0.0)
    each[c, x, y] += source[c, x + window.x, y + window.y] * taps[c, window.x, window.y]
    active = func("active", (c, x, y), hl.clamp(each[c, x, y], 0.0, 6.0))
    mixed = func("mixed", (c, x, y), 0.0)
    mixed[c, x, y] += active[every.x, x, y] * mix[c, every.x]
    out = func("out", (c, x, y), hl.clamp(mixed[c, x, y], 0.0, 6.0))
    return Program(out, [source, taps, mix])
