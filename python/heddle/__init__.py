"""Heddle compiles array kernels. See docs/python.md."""

from ._core import Error
from ._einsum import einsum
from ._kernel import Kernel, Parameter, compile
from ._layout import Layout
from ._schedule import Schedule, Stage

__all__ = ["Error", "Kernel", "Layout", "Parameter", "Schedule", "Stage", "compile", "einsum"]
