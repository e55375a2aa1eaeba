from pathlib import Path

import dask.array as da
import heddle
import numpy as np
import pytest
from distributed import Client
from heddle.dask import map_stencil

EXAMPLES = Path(__file__).parents[2] / "examples"
IMG = np.random.default_rng(0).random((61, 47), np.float32)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        assert len(client.nthreads()) == 2
        yield


def one(body, shape="H, W"):
    return heddle.compile(
        f"kernel k(a: f32[H, W]) -> (b: f32[{shape}]) {{ b[y, x] = {body} }}", strict=True
    )


@pytest.mark.parametrize("border", ["repeat_edge(a)", "mirror(a)", "wrap(a)", "pad(a, 7.0)"])
def test_borders_are_the_whole_arrays(border):
    kernel = one(f"{border}[y - 5, x + 1] - {border}[y + 2, x - 3]")
    result = map_stencil(kernel, da.from_array(IMG, ((3, 30, 27, 1), 16)))
    assert result.numblocks == (4, 3)
    assert np.array_equal(result.compute(), kernel(IMG))


def test_an_output_with_no_border():
    harris = heddle.compile(EXAMPLES / "harris.hd", strict=True)
    result = map_stencil(harris, da.from_array(IMG, 20), k=0.04)
    assert np.array_equal(result.compute(), harris(IMG, 0.04))


def test_several_inputs_and_outputs():
    kernel = heddle.compile(
        """kernel k(a: f32[H, W], taps: f32[T], c: f32[H, W]) -> (b: f32[H, W], more: bool[H, W]) {
          b[y, x] = sum(t in 0..T: taps[t] * repeat_edge(a)[y + t, x])
          more[y, x] = b[y, x] > c[y, x]
        }""",
        strict=True,
    )
    taps = np.float32([0.1, 0.2, 0.3, 0.4])
    got = da.compute(*map_stencil(kernel, da.from_array(IMG, 25), taps, da.from_array(IMG, 13)))
    for ours, whole in zip(got, kernel(IMG, taps, IMG), strict=True):
        np.testing.assert_array_equal(ours, whole, strict=True)


@pytest.mark.parametrize(
    ("body", "shape"),
    [("a[y, x] + y", "H, W"), ("a[y, x] / W", "H, W"), ("a[2 * y, x]", "H / 2, W")],
)
def test_refuses_what_is_no_stencil(body, shape):
    with pytest.raises(heddle.Error, match="not a stencil"):
        map_stencil(one(body, shape), da.from_array(IMG, 20))
