"""The comparison's rows, and a chart of them in SVG."""

import math
from html import escape
from typing import TypedDict


class Row(TypedDict):
    workload: str
    peer: str
    threads: int
    speedup: float  # The peer's time over Heddle's.
    compile_speedup: float | None


TITLES = {"halide": "Halide", "openblas": "OpenBLAS", "halide-auto": "Adams2019, with auto"}
COLOURS = ("#9ecae1", "#2171b5")
WIDTH, LEFT, RIGHT, LINE = 640, 170, 50, 20


def threads_text(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(rows: list[Row]) -> str:
    """A bar for each row, from 1, on a scale of ratios."""
    counts = sorted({row["threads"] for row in rows})
    low = min(-1, math.floor(math.log2(min(row["speedup"] for row in rows))))
    high = max(1, math.ceil(math.log2(max(row["speedup"] for row in rows))))

    def at(ratio: float) -> float:
        return LEFT + (math.log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = []
    for index, threads in enumerate(counts):
        parts.append(box(LEFT + 100 * index, 9, 12, 8, COLOURS[index]))
        parts.append(text(LEFT + 100 * index + 16, 17, threads_text(threads)))
    y = 2 * LINE
    for peer, title in TITLES.items():
        chosen = [row for row in rows if row["peer"] == peer]
        names = list(dict.fromkeys(row["workload"] for row in chosen))
        if not names:
            continue
        parts.append(text(8, y, f"Speed against {title}", 'font-weight="bold"'))
        for ratio in (2.0**power for power in range(low, high + 1)):
            shade = "#333" if ratio == 1 else "#ddd"
            parts.append(box(at(ratio), y + 18, 1, LINE * len(names), shade))
            parts.append(text(at(ratio), y + 14, f"{ratio:g}\u00d7", 'text-anchor="middle"'))
        y += LINE
        for line, name in enumerate(names):
            parts.append(text(LEFT - 8, y + LINE * line + 12, name, 'text-anchor="end"'))
        for row in chosen:
            index = counts.index(row["threads"])
            top = y + LINE * names.index(row["workload"]) + 8 * index
            start, end = sorted((at(1), at(row["speedup"])))
            parts.append(box(start, top, end - start, 8, COLOURS[index]))
            parts.append(text(end + 4, top + 7, f"{row['speedup']:.2f}", 'font-size="8"'))
        y += LINE * (len(names) + 1)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y - 10}" '
            'font-family="sans-serif" font-size="12" fill="#222">',
            box(0, 0, WIDTH, y, "#fff"),
            *parts,
            "</svg>\n",
        ]
    )
