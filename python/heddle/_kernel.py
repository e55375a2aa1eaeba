"""Compiled kernels."""

import operator
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from . import _core
from ._arrays import maker_of
from ._core import Error
from ._schedule import NAME, Schedule

Number = bool | int | float


class Parameter(NamedTuple):
    name: str
    role: str  # "scalar", "input", "inout" or "output".
    type: str  # As in "f32".
    rank: int


@dataclass(frozen=True)
class Recipe:
    """All that a kernel is compiled from, and so what a pickle holds."""

    path: str
    text: str
    kernel: str
    schedule: str
    target: str
    strict: bool
    defines: tuple[tuple[str, str], ...]
    sizes: tuple[tuple[str, int], ...]


class Kernel(_core.Callable):
    """Call it with the inputs, by position or by name.

    It returns one output as an array, and several as a tuple; `out=` takes the same, to be
    written in place. `heddle.compile` makes one.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._program = _core.Program(recipe.path, recipe.text, recipe.kernel, dict(recipe.defines))
        self._options = recipe.target, recipe.strict, dict(recipe.sizes)
        super().__init__(self._program, recipe.schedule, *self._options, maker_of)

    @property
    def name(self) -> str:
        return self._program.name

    @property
    def parameters(self) -> list[Parameter]:
        return [Parameter(*fields) for fields in self._program.parameters()]

    def show(self, stage: str = "loops") -> str:
        """The text of "schedule", "loops", a pass, "lowered", "code" or "asm"."""
        return self._program.show(self._recipe.schedule, stage, *self._options)

    def output_shapes(self, **inputs: Number | Sequence[int]) -> list[tuple[int, ...]]:
        """Takes each scalar's value and each array's shape."""
        return [tuple(shape) for shape in self._program.output_shapes(*apart(inputs))]

    def input_bounds(
        self, outputs: Mapping[str, Sequence[range]], /, **inputs: Number | Sequence[int]
    ) -> dict[str, tuple[range, ...] | None]:
        """For each input, the part that those parts of the outputs depend on, if any.

        Takes the inputs as `output_shapes` does.
        """
        wanted = {name: [(r.start, r.stop) for r in box] for name, box in outputs.items()}
        return {
            name: None if box is None else tuple(range(*span) for span in box)
            for name, box in self._program.bounds(*apart(inputs), wanted).items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self._recipe,)

    def __repr__(self) -> str:
        return f"<heddle.Kernel {self.name} for {self._recipe.target}>"


@lru_cache(maxsize=64)
def restore(recipe: Recipe) -> Kernel:
    """A worker may be sent one kernel many times."""
    return Kernel(recipe)


def apart(
    inputs: Mapping[str, Number | Sequence[int]],
) -> tuple[dict[str, Number], dict[str, tuple[int, ...]]]:
    shapes = {name: tuple(v) for name, v in inputs.items() if isinstance(v, Sequence)}
    return {name: v for name, v in inputs.items() if not isinstance(v, Sequence)}, shapes


def read(source: str | os.PathLike[str]) -> tuple[str, str]:
    """The path and the text."""
    if isinstance(source, str) and ("{" in source or "\n" in source) and not source.endswith(".hd"):
        return "<source>", source
    path = os.fsdecode(source)
    try:
        text = Path(path).read_bytes().decode(errors="replace")
    except (OSError, ValueError) as error:
        raise Error(f"error: cannot read {path}: {getattr(error, 'strerror', error)}") from None
    return os.fsencode(path).decode(errors="replace"), text


def with_schedule(text: str, kernel: str, schedule: str | Schedule) -> tuple[str, str]:
    """The source with the schedule in it, where the consts are known, and its name."""
    directives = str(schedule)
    if whole := re.search(rf"^\s*schedule\s+({NAME})\s+for\b", directives, re.MULTILINE):
        return f"{text}\n{directives}", whole.group(1)
    name = "given"
    while name in text:
        name += "_"
    return f"{text}\nschedule {name} for {kernel} {{\n{directives}\n}}\n", name


def compile(
    source: str | os.PathLike[str],
    kernel: str | None = None,
    schedule: str | Schedule = "auto",
    target: str = "cpu",
    *,
    strict: bool = False,
    defines: Mapping[str, Number] | None = None,
    sizes: Mapping[str, int] | None = None,
) -> Kernel:
    """Compiles a kernel from source text, or from the file at a path.

    `kernel` may be left out if there is only one. `schedule` is a name, the text of some
    directives, or a Schedule. `defines` overrides consts. `sizes` are likely values of sizes and
    integer scalars, which `auto` uses; the result is right at every size.
    """
    path, text = read(source)
    consts = {name: str(value).lower() for name, value in sorted((defines or {}).items())}
    if not isinstance(schedule, str) or not re.fullmatch(NAME, schedule):
        kernel = _core.Program(path, text, kernel or "", consts).name
        text, schedule = with_schedule(text, kernel, schedule)
    hints = tuple((name, operator.index(n)) for name, n in sorted((sizes or {}).items()))
    return Kernel(
        Recipe(path, text, kernel or "", schedule, target, strict, tuple(consts.items()), hints)
    )
