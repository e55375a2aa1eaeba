"""Einstein summation, by a kernel that is written, compiled and kept for each form."""

import re
from functools import lru_cache
from typing import Any

from ._arrays import element_of
from ._core import Error
from ._kernel import Kernel, compile

Indices = tuple[str, ...]


def parse(subscripts: str, ranks: list[int]) -> tuple[list[Indices], Indices]:
    """The operands' indices and the result's. Those of `...` are e0, e1, ... from its end."""
    term = r"[A-Za-z]*(?:\.\.\.)?[A-Za-z]*"
    text = subscripts.replace(" ", "")
    if not re.fullmatch(rf"{term}(,{term})*(->{term})?", text):
        raise Error(f"error: {subscripts!r} is not of the form `ik,kj->ij`")
    left, arrow, right = text.partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks):
        raise Error(f"error: `{text}` has {len(terms)} operands, but {len(ranks)} are given")

    def spell(letters: str, spare: int) -> Indices:
        before, dots, after = letters.partition("...")
        return (*before, *(f"e{d}" for d in reversed(range(spare if dots else 0))), *after)

    spares = [rank - len(t.replace("...", "")) for t, rank in zip(terms, ranks, strict=True)]
    inputs = [spell(t, spare) for t, spare in zip(terms, spares, strict=True)]
    for n, (indices, rank) in enumerate(zip(inputs, ranks, strict=True)):
        if len(indices) != rank:
            raise Error(f"error: operand {n} has rank {rank}, which does not suit `{terms[n]}`")
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    result = spell(right, max(spares))
    for index in result:
        if result.count(index) > 1 or not any(index in indices for indices in inputs):
            raise Error(f"error: the result's index `{index}` is repeated, or in no operand")
    return inputs, result


def common_type(elements: list[str]) -> str:
    """The narrowest that holds them all, as in NumPy."""
    numbers = {element for element in elements if element != "bool"}
    if len(numbers) <= 1:
        return numbers.pop() if numbers else "bool"
    bits = {element: int(element.lstrip("bfiu")) for element in numbers}
    kind = "f" if any("f" in e for e in numbers) else min(e[0] for e in numbers)
    needed = max(n if element[0] == kind else 2 * n for element, n in bits.items())
    return f"{kind}{needed}" if needed <= 64 else "f64"


@lru_cache(maxsize=256)
def kernel_for(
    inputs: tuple[Indices, ...],
    result: Indices,
    elements: tuple[str, ...],
    sizes: tuple[tuple[str, int], ...],
    target: str,
) -> Kernel:
    """An index of "" stands for a dimension of 1 that is broadcast."""

    def shape(indices: Indices) -> str:
        return ", ".join(f"size_{index}" if index else "1" for index in indices)

    element = common_type(list(elements))
    wide = "f32" if element in ("f16", "bf16") else element
    factors = [
        f"{wide}(operand{n}[{', '.join(index or '0' for index in indices)}])"
        for n, indices in enumerate(inputs)
    ]
    value = (" and " if element == "bool" else " * ").join(factors)
    summed = dict.fromkeys(i for indices in inputs for i in indices if i and i not in result)
    if summed:
        ranges = ", ".join(f"{index} in 0..size_{index}" for index in summed)
        value = f"{'any' if element == 'bool' else 'sum'}({ranges}: {value})"
    parameters = ", ".join(f"operand{n}: {elements[n]}[{shape(i)}]" for n, i in enumerate(inputs))
    source = f"kernel einsum({parameters}) -> (out: {element}[{shape(result)}]) {{\n"
    source += f"  out[{', '.join(result)}] = {element}({value})\n}}\n"
    return compile(source, target=target, sizes={f"size_{i}": n for i, n in sizes})


def einsum(subscripts: str, *operands: Any, out: Any = None, target: str = "cpu") -> Any:
    """As `numpy.einsum`. It compiles once for each form, type and rough size.

    Several operands are multiplied in one loop nest, and not in pairs.
    """
    elements = []
    for n, operand in enumerate(operands):
        if (element := element_of(operand)) is None:
            raise Error(f"error: operand {n} is no array of a type that Heddle has")
        elements.append(element)
    inputs, result = parse(subscripts, [len(operand.shape) for operand in operands])
    sizes: dict[str, int] = {}
    for n, (indices, operand) in enumerate(zip(inputs, operands, strict=True)):
        for index, extent in zip(indices, operand.shape, strict=True):
            known = sizes.get(index, 1)
            if extent != known and 1 not in (extent, known):
                raise Error(f"error: `{index}` is {extent} in operand {n}, but {known} before")
            sizes[index] = known if extent == 1 else extent
    stretched = tuple(
        tuple(i if n == sizes[i] else "" for i, n in zip(indices, operand.shape, strict=True))
        for indices, operand in zip(inputs, operands, strict=True)
    )
    rough = tuple((index, 1 << max(n - 1, 0).bit_length()) for index, n in sizes.items())
    return kernel_for(stretched, result, tuple(elements), rough, target)(*operands, out=out)
