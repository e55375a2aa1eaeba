"""Schedules, written by method calls. docs/schedules.md says what each directive does."""

import operator
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, Self

from ._core import Error

NAME = r"[A-Za-z_][A-Za-z0-9_]*"

Tail = Literal["guard", "shift", "round"]


def checked(text: object, pattern: str, what: str) -> str:
    """So that an argument is never read as more directives."""
    if not isinstance(text, str) or not re.fullmatch(pattern, text):
        raise Error(f"error: {text!r} is not {what}")
    return text


def name_of(value: "str | Stage") -> str:
    return value.name if isinstance(value, Stage) else checked(value, NAME, "a name")


def formula(text: str | int) -> str:
    checked(str(text), r"[\w +\-*/%<>=!(),]+", "a formula")
    depth = 0
    for letter in str(text):
        depth += {"(": 1, ")": -1}.get(letter, 0)
        if depth < 0:
            raise Error(f"error: {text!r} closes a bracket that it did not open")
    return str(text)


def quoted(text: object) -> str:
    plain = checked(str(text), r"[^\r\n]*", "one line")
    return '"' + plain.replace("\\", "\\\\").replace('"', '\\"') + '"'


class Schedule:
    """`schedule["out"].vectorize("x", 8)` adds a directive. `str` gives them all as text."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._depth = 0

    def __getitem__(self, stage: str) -> "Stage":
        return Stage(self, name_of(stage))

    def auto(self) -> Self:
        """As the last directive, completes the stages that the others leave alone."""
        self._add("auto()")
        return self

    @contextmanager
    def specialize(self, condition: str) -> Iterator[None]:
        """The directives in the `with` block serve where the condition holds."""
        self._add(f"specialize({formula(condition)}) {{")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            self._add("}")

    def __str__(self) -> str:
        return "\n".join(self._lines)

    def _add(self, line: str) -> None:
        self._lines.append("  " * self._depth + line)


class Stage:
    """Each method adds a directive, and returns this stage or the one that it makes."""

    def __init__(self, schedule: Schedule, name: str) -> None:
        self._schedule = schedule
        self.name = name

    def _call(self, directive: str, *words: str, result: str = "") -> Self:
        made = f"{result} = " if result else ""
        self._schedule._add(f"{made}{self.name}.{directive}({', '.join(words)})")
        return self

    def _add(
        self, directive: str, *values: "str | Stage | int | None", tail: Tail | None = None
    ) -> Self:
        words = [
            name_of(value) if isinstance(value, str | Stage) else str(operator.index(value))
            for value in values
            if value is not None
        ]
        return self._call(directive, *words, *([f"tail={name_of(tail)}"] if tail else []))

    def _make(self, directive: str, name: str | None, *values: "str | Stage") -> "Stage":
        result = name_of(name or f"{self.name}_{directive}{len(self._schedule._lines)}")
        self._call(directive, *map(name_of, values), result=result)
        return Stage(self._schedule, result)

    def split(self, i: str, io: str, ii: str, n: int, tail: Tail | None = None) -> Self:
        return self._add("split", i, io, ii, n, tail=tail)

    def tile(
        self,
        y: str,
        x: str,
        yo: str,
        xo: str,
        yi: str,
        xi: str,
        h: int,
        w: int,
        tail: Tail | None = None,
    ) -> Self:
        return self._add("tile", y, x, yo, xo, yi, xi, h, w, tail=tail)

    def fuse(self, outer: str, inner: str, fused: str) -> Self:
        return self._add("fuse", outer, inner, fused)

    def reorder(self, *loops: str) -> Self:
        return self._add("reorder", *loops)

    def skew(self, i: str, j: str, factor: int) -> Self:
        return self._add("skew", i, j, factor)

    def shift(self, i: str, n: int) -> Self:
        return self._add("shift", i, n)

    def split_at(self, i: str, value: str | int) -> Self:
        return self._call("split_at", name_of(i), formula(value))

    def vectorize(self, i: str, n: int | None = None, tail: Tail | None = None) -> Self:
        return self._add("vectorize", i, n, tail=tail)

    def unroll(self, i: str, n: int | None = None, tail: Tail | None = None) -> Self:
        return self._add("unroll", i, n, tail=tail)

    def parallel(self, i: str, n: int | None = None, tail: Tail | None = None) -> Self:
        return self._add("parallel", i, n, tail=tail)

    def bind(self, i: str, axis: str) -> Self:
        return self._call("bind", name_of(i), checked(axis, r"\w+\.\w", "an axis"))

    def cooperate(self) -> Self:
        return self._add("cooperate")

    def gpu_tile(self, *loops_and_sizes: str | int, tail: Tail | None = None) -> Self:
        return self._add("gpu_tile", *loops_and_sizes, tail=tail)

    def compute_with(self, stage: "str | Stage", i: str) -> Self:
        return self._add("compute_with", stage, i)

    def fission(self, i: str) -> Self:
        return self._add("fission", i)

    def atomic(self) -> Self:
        return self._add("atomic")

    def prefetch(self, array: "str | Stage", i: str, distance: int) -> Self:
        return self._add("prefetch", array, i, distance)

    def pipeline(self, i: str, depth: int) -> Self:
        return self._add("pipeline", i, depth)

    def tensorize(self, i: str, atom: str) -> Self:
        return self._call("tensorize", name_of(i), quoted(atom))

    def copy_with(self, copy: str) -> Self:
        return self._call("copy_with", quoted(copy))

    def inline(self) -> Self:
        return self._add("inline")

    def compute_root(self) -> Self:
        return self._add("compute_root")

    def compute_at(self, stage: "str | Stage", i: str) -> Self:
        return self._add("compute_at", stage, i)

    def store_root(self) -> Self:
        return self._add("store_root")

    def store_at(self, stage: "str | Stage", i: str) -> Self:
        return self._add("store_at", stage, i)

    def fold_storage(self, i: str, n: int) -> Self:
        return self._add("fold_storage", i, n)

    def store_in(self, memory: Literal["stack", "heap", "register", "shared", "tmem"]) -> Self:
        return self._add("store_in", memory)

    def reorder_storage(self, *dimensions: str) -> Self:
        return self._add("reorder_storage", *dimensions)

    def split_storage(self, i: str, io: str, ii: str, n: int) -> Self:
        return self._add("split_storage", i, io, ii, n)

    def align_storage(self, i: str, n: int) -> Self:
        return self._add("align_storage", i, n)

    def pad_storage(self, i: str, n: int) -> Self:
        return self._add("pad_storage", i, n)

    def layout(self, layout: object) -> Self:
        """Takes a Layout, or its text."""
        return self._call("layout", quoted(layout))

    def swizzle(self, bits: int, base: int, shift: int) -> Self:
        return self._add("swizzle", bits, base, shift)

    def in_(self, *consumers: "str | Stage", name: str | None = None) -> "Stage":
        return self._make("in", name, *consumers)

    def clone_in(self, *consumers: "str | Stage", name: str | None = None) -> "Stage":
        return self._make("clone_in", name, *consumers)

    def cache_write(self, k: str | None = None, *, name: str | None = None) -> "Stage":
        return self._make("cache_write", name, *([k] if k else []))

    def rfactor(self, k: str, u: str, *, name: str | None = None) -> "Stage":
        return self._make("rfactor", name, k, u)
