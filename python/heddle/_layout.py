"""The layout algebra. docs/layouts.md has each operation's law."""

import ast
import operator
from typing import Any, TypeAlias

from . import _core
from ._core import Error

Nested: TypeAlias = "int | tuple[Nested, ...]"
Coordinate: TypeAlias = "int | tuple[Coordinate, ...] | None"
# A layout, a shape, or a tuple with one of those or None for each leading mode.
Tiler: TypeAlias = "Layout | int | tuple[Tiler, ...] | None"


def spell(value: Tiler) -> str:
    if isinstance(value, Layout):
        return str(value)
    if isinstance(value, tuple):
        parts = ",".join(map(spell, value))
        return f"<{parts}>" if any(isinstance(p, Layout) for p in value) else f"({parts})"
    return "_" if value is None else str(operator.index(value))


def numbers(text: str) -> Any:
    return ast.literal_eval(text.replace(")", ",)"))


class Layout:
    """A function from coordinates to offsets.

    `Layout((4, 8))` is column-major, `Layout((4, 8), (8, 1))` has those strides, and
    `Layout(text)` is any expression of `heddle layout` that gives a layout.
    """

    __slots__ = ("_text",)

    def __init__(self, shape: "Nested | str", stride: "Nested | None" = None) -> None:
        if isinstance(shape, str):
            text = shape
        else:
            text = (
                f"make_layout({spell(shape)})"
                if stride is None
                else f"{spell(shape)}:{spell(stride)}"
            )
        kind, self._text = _core.evaluate_layout(text)
        if "layout" not in kind:
            raise Error(f"error: `{text}` is {kind}, not a layout")

    def _text_of(self, function: str, *arguments: Tiler) -> str:
        return f"{function}({', '.join(map(spell, (self, *arguments)))})"

    def _apply(self, function: str, *arguments: Tiler) -> "Layout":
        return Layout(self._text_of(function, *(a for a in arguments if a is not None)))

    def _ask(self, function: str) -> Any:
        return numbers(_core.evaluate_layout(self._text_of(function))[1])

    @property
    def shape(self) -> Nested:
        shape: Nested = self._ask("shape")
        return shape

    @property
    def stride(self) -> Nested:
        stride: Nested = self._ask("stride")
        return stride

    @property
    def size(self) -> int:
        return int(self._ask("size"))

    @property
    def cosize(self) -> int:
        return int(self._ask("cosize"))

    @property
    def rank(self) -> int:
        return int(self._ask("rank"))

    def __call__(self, *coordinate: Coordinate) -> "int | Layout":
        """An offset; or a slice, if the coordinate has a None in it."""
        point = coordinate[0] if len(coordinate) == 1 else coordinate
        function = "slice" if "_" in spell(point) else "at"
        kind, value = _core.evaluate_layout(self._text_of(function, point))
        return Layout(value) if "layout" in kind else int(value)

    def __getitem__(self, mode: int) -> "Layout":
        return self._apply("get", range(self.rank)[mode])

    def coalesce(self, profile: "Nested | None" = None) -> "Layout":
        return self._apply("coalesce", profile)

    def filter(self) -> "Layout":
        return self._apply("filter")

    def composition(self, inner: Tiler) -> "Layout":
        return self._apply("composition", inner)

    __matmul__ = composition

    def complement(self, size: int | None = None) -> "Layout":
        return self._apply("complement", size)

    def right_inverse(self) -> "Layout":
        return self._apply("right_inverse")

    def left_inverse(self) -> "Layout":
        return self._apply("left_inverse")

    def logical_divide(self, tiler: Tiler) -> "Layout":
        return self._apply("logical_divide", tiler)

    def zipped_divide(self, tiler: Tiler) -> "Layout":
        return self._apply("zipped_divide", tiler)

    def tiled_divide(self, tiler: Tiler) -> "Layout":
        return self._apply("tiled_divide", tiler)

    def flat_divide(self, tiler: Tiler) -> "Layout":
        return self._apply("flat_divide", tiler)

    def logical_product(self, tiler: Tiler) -> "Layout":
        return self._apply("logical_product", tiler)

    def zipped_product(self, tiler: Tiler) -> "Layout":
        return self._apply("zipped_product", tiler)

    def tiled_product(self, tiler: Tiler) -> "Layout":
        return self._apply("tiled_product", tiler)

    def flat_product(self, tiler: Tiler) -> "Layout":
        return self._apply("flat_product", tiler)

    def blocked_product(self, other: "Layout") -> "Layout":
        return self._apply("blocked_product", other)

    def raked_product(self, other: "Layout") -> "Layout":
        return self._apply("raked_product", other)

    def tile_to_shape(self, shape: Nested, order: "Nested | None" = None) -> "Layout":
        return self._apply("tile_to_shape", shape, order)

    def upcast(self, n: int) -> "Layout":
        return self._apply("upcast", n)

    def downcast(self, n: int) -> "Layout":
        return self._apply("downcast", n)

    def swizzle(self, bits: int, base: int, shift: int) -> "Layout":
        return Layout(f"Sw<{spell(bits)},{spell(base)},{spell(shift)}> o {self}")

    def table(self) -> str:
        return _core.tabulate_layout(self._text)

    def svg(self) -> str:
        return _core.draw_layout(self._text)

    def _repr_svg_(self) -> str | None:
        """For notebooks, which show the text of one that is too large to draw."""
        try:
            return self.svg()
        except Error:
            return None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Layout({self._text!r})"
