"""Times a Python call of a tiny kernel. Run it where the `heddle` package is installed."""

import statistics
import timeit

import heddle
import numpy as np  # type: ignore[import-not-found]

CALLS, ROUNDS = 20_000, 15


def main() -> None:
    add = heddle.compile(
        "kernel add(a: f32[N], b: f32[N]) -> (c: f32[N]) { c[i] = a[i] + b[i] }", sizes={"N": 8}
    )
    names = {"add": add, "np": np, "a": np.ones(8, np.float32), "c": np.ones(8, np.float32)}
    times: dict[str, list[float]] = {"add(a, a, out=c)": [], "add(a, a)": [], "np.add(a, a)": []}
    for _ in range(ROUNDS):
        for call, found in times.items():
            found.append(timeit.timeit(call, globals=names, number=CALLS) / CALLS)
    for call, found in times.items():
        print(f"{call:<18}{statistics.median(found) * 1e9:6.0f} ns")


if __name__ == "__main__":
    main()
