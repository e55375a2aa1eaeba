import collections.abc
from typing import Any

class Error(Exception): ...

class Program:
    def __init__(self, path: str, text: str, kernel: str, defines: dict[str, str], /) -> None: ...
    @property
    def name(self) -> str: ...
    def parameters(self) -> list[tuple[str, str, str, int]]: ...
    def show(
        self, schedule: str, stage: str, target: str, strict: bool, sizes: dict[str, int], /
    ) -> str: ...
    def bounds(
        self,
        values: dict[str, bool | int | float],
        shapes: dict[str, tuple[int, ...]],
        outputs: dict[str, list[tuple[int, int]]],
        /,
    ) -> dict[str, list[tuple[int, int]] | None]: ...
    def output_shapes(
        self, values: dict[str, bool | int | float], shapes: dict[str, tuple[int, ...]], /
    ) -> list[list[int]]: ...

class Callable:
    def __init__(
        self,
        program: Program,
        schedule: str,
        target: str,
        strict: bool,
        sizes: dict[str, int],
        maker_of: collections.abc.Callable[[Any, list[int], str], object],
        /,
    ) -> None: ...
    def __call__(self, *inputs: Any, out: Any = None, **named: Any) -> Any: ...

def evaluate_layout(text: str, /) -> tuple[str, str]: ...
def draw_layout(text: str, /) -> str: ...
def tabulate_layout(text: str, /) -> str: ...
