"""Shows if memory stays flat, and runs an array past 2^31 elements. Needs `heddle` and 5 GB."""

import os
from collections.abc import Callable
from pathlib import Path

import heddle
import numpy as np  # type: ignore[import-not-found]

STENCIL = """kernel k(a: u8[H, W]) -> (b: u8[H, W], total: i64[]) {
  func across[y, x] = repeat_edge(a)[y, x - 1] / 3 + repeat_edge(a)[y, x + 1] / 3 + %d
  b[y, x] = across[y - 1, x] / 2 + across[y + 1, x] / 2
  total[] = sum(y in 0..H, x in 0..W: i64(b[y, x]))
}"""


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def watch(what: str, count: int, work: Callable[[int], object]) -> None:
    marks = []
    for n in range(count):
        work(n)
        if (n + 1) % (count // 5) == 0:
            marks.append(f"{resident_mib():.1f}")
    print(f"MiB after each fifth of {count:,} {what}: {', '.join(marks)}")


def main() -> None:
    os.environ["HEDDLE_KERNEL_CACHE"] = ""
    kernel = heddle.compile(STENCIL % 0)
    small = np.ones((8, 40), np.uint8)
    watch("calls", 1_000_000, lambda _: kernel(small))
    watch("compiles", 1000, lambda n: heddle.compile(STENCIL % (n % 80))(small))
    large = np.full((1 << 16, (1 << 15) + 3), 6, np.uint8)
    result, total = kernel(large)
    print(f"{large.size:,} elements: right is {total == 4 * large.size and result[-1, -1] == 4}")


if __name__ == "__main__":
    main()
