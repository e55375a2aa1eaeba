import heddle
import numpy as np
import pytest


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ik,kj->ij", [(37, 19), (19, 70)]),
        ("ik,kj", [(3, 0), (0, 2)]),
        ("ji", [(5, 33)]),
        ("ii", [(9, 9)]),
        ("ii->i", [(9, 9)]),
        ("i,,i->", [(70,), (), (70,)]),
        ("...ik, ...kj -> ...ij", [(2, 1, 5, 4), (3, 4, 6)]),
        ("iI,Ij,j->i", [(4, 1), (3, 5), (5,)]),
    ],
)
def test_agrees_with_numpy(subscripts, shapes):
    random = np.random.default_rng(0)
    operands = [np.array(random.integers(-5, 6, shape), np.float32) for shape in shapes]
    got = heddle.einsum(subscripts, *operands)
    np.testing.assert_array_equal(got, np.einsum(subscripts, *operands), strict=True)


@pytest.mark.parametrize(
    "types",
    ["bool bool", "uint8 int8", "int32 float32", "uint64 int8", "float16 int8", "bool uint16"],
)
def test_types_combine_as_in_numpy(types):
    a, b = (np.arange(6).reshape(2, 3).astype(name) for name in types.split())
    np.testing.assert_array_equal(
        heddle.einsum("ij,ij->i", a, b), np.einsum("ij,ij->i", a, b), strict=True
    )


def test_compiles_once():
    from heddle._einsum import kernel_for

    heddle.einsum("i,i", np.ones(100), np.ones(100))
    before = kernel_for.cache_info().misses
    assert heddle.einsum("i,i", np.ones(101), np.ones(101)) == 101
    assert kernel_for.cache_info().misses == before


@pytest.mark.parametrize("subscripts", ["ij", "ij,jk->ii", "ij,jk->z", "i,jk", "ij,jk", "i]j,jk"])
def test_refuses(subscripts):
    with pytest.raises(heddle.Error):
        heddle.einsum(subscripts, np.ones((2, 3)), np.ones((4, 5)))
