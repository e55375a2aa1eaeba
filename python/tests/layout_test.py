import pickle
from xml.etree import ElementTree

import pytest
from heddle import Error, Layout


def test_is_a_function():
    layout = Layout((4, (2, 2)), (2, (1, 8)))
    assert (layout.shape, layout.stride, layout.size, layout.rank) == (
        (4, (2, 2)),
        (2, (1, 8)),
        16,
        2,
    )
    assert (layout(5), layout(1, 1), layout(3, (1, 1))) == (3, 3, 15)
    assert layout(0, None)(3) == 9
    assert layout[-1] == Layout("(2,2):(1,8)")
    assert pickle.loads(pickle.dumps(layout)) == layout


def test_algebra():
    rows = Layout((128, 160), (65536, 1))
    assert str(rows.left_inverse()) == "(65536,128):(128,1)"
    assert (rows.left_inverse() @ rows)(777) == 777
    assert Layout((8, 8)).zipped_divide((Layout(2), Layout(4))).shape == ((2, 4), (4, 2))
    assert Layout(4, 2).complement(16).size == 4
    assert Layout((8, 8), (8, 1)).swizzle(3, 0, 3)(1, 0) == 9
    with pytest.raises(Error, match="cannot compose"):
        Layout((5, 3), (3, 1)) @ Layout(8, 3)
    with pytest.raises(Error, match="not a layout"):
        Layout("size(4:1)")


def test_draws_itself():
    assert ElementTree.fromstring(Layout((4, 8))._repr_svg_()).tag.endswith("svg")
    assert Layout((4096, 4096))._repr_svg_() is None
