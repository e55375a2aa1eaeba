import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import heddle
import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
AXPY = """kernel axpy(a: f32[H, W], b: f32[H, W], k: f32) -> (c: f32[H, W]) {
  c[y, x] = k * a[y, x] + b[y, x]
}"""
A = np.arange(6 * 20, dtype=np.float32).reshape(6, 20)


@pytest.fixture(scope="module")
def axpy():
    return heddle.compile(AXPY)


class Foreign:
    """Has only DLPack, as PyTorch's tensors do."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Old(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class Standard(Foreign):
    def __array_namespace__(self):
        return self

    def from_dlpack(self, array):
        return Standard(np.from_dlpack(array))


def test_takes_inputs_by_position_and_name(axpy):
    assert np.array_equal(axpy(A, A, 2), 3 * A)
    assert np.array_equal(axpy(A, k=np.float32(2), b=A), 3 * A)
    assert (axpy.name, axpy.parameters[2]) == ("axpy", ("k", "scalar", "f32", 0))


@pytest.mark.parametrize(
    "view",
    [A.T, A[1:, 3:17], A[::2, ::3], A[::-1, ::-1], np.broadcast_to(A[0], (3, 20)), A[:0]],
    ids=["transposed", "sliced", "strided", "reversed", "read-only", "empty"],
)
@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_a_view_gives_what_its_copy_does(axpy, view, wrap):
    assert np.array_equal(axpy(wrap(view), view, 2), axpy(view.copy(), view.copy(), 2))


def test_writes_out_in_place(axpy):
    room = np.zeros((20, 12), np.float32)
    out = room[:, ::2].T
    assert axpy(A, A, 1, out=out) is out
    assert np.array_equal(out, 2 * A)
    assert not room[:, 1::2].any()


def test_returns_the_callers_kind(axpy):
    assert np.array_equal(axpy(Old(A), A, 1), 2 * A)
    result = axpy(Standard(A), A, 1)
    assert isinstance(result, Standard)
    assert np.array_equal(result.array, 2 * A)


@pytest.mark.parametrize(("device_type", "expected"), [(1, None), (2, 1)], ids=["cpu", "cuda"])
def test_names_the_legacy_stream_to_an_array_on_cuda(axpy, device_type, expected):
    streams = []

    class Streamed(Foreign):
        def __dlpack_device__(self):
            return device_type, 0

        def __dlpack__(self, stream=None):
            streams.append(stream)
            return self.array.__dlpack__()

    assert np.array_equal(axpy(A, Streamed(A), 1), 2 * A)
    assert streams == [expected]


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_other_libraries(axpy, library):
    ours = pytest.importorskip(library).asarray(A)
    result = axpy(ours.T, ours.T, 1)
    assert type(result) is type(ours)
    assert np.array_equal(np.asarray(result), 2 * A.T)


def test_several_outputs_and_inouts():
    kernel = heddle.compile(
        """kernel k(inout seen: u64[], n: i32, big: u64, flip: bool)
            -> (a: i16[n], out: bool[n, 2]) {
          seen[] += big; a[i] = i16(i); out[i, j] = flip
        }"""
    )
    seen = np.zeros((), np.uint64)
    for n in (3, 5):
        a, out = kernel(seen, np.int64(n), 2**63 + 1, np.True_)
        assert (a.tolist(), out.shape, out.all()) == (list(range(n)), (n, 2), True)
    assert seen == 2
    assert kernel(seen, 5, 0, False, out=(a, None))[0] is a
    assert kernel(seen, 5, 0, False, out=out)[1] is out
    assert heddle.compile("kernel k(inout x: u64[]) { x[] += 1 }")(seen) is None
    assert seen == 3


@pytest.mark.parametrize(
    ("inputs", "named", "message"),
    [
        ((A, A.astype(np.float64), 1), {}, "`b`.*f32"),
        ((A, A[1:], 1), {}, "`b`"),
        ((A, A[0], 1), {}, "`b`.*rank"),
        ((A, A.astype(">f4"), 1), {}, "`b` is big-endian"),
        ((A, A.astype(object), 1), {}, "`b` cannot be shared"),
        ((A, A.astype(np.complex64), 1), {}, "`b`"),
        ((A, [[1.0]], 1), {}, "`b` must be an array, not `list`"),
        ((A, A, "1"), {}, "`k` must be a number"),
        ((A, A), {}, "needs a value for `k`"),
        ((A, A, 1, A), {}, "takes 3 inputs"),
        ((A, A, 1), {"a": A}, "given twice"),
        ((A, A, 1), {"d": A}, "no parameter `d`"),
        ((A, A, 1), {"out": (A, A)}, "has 1 output"),
        ((A, A, 1), {"out": np.broadcast_to(A, A.shape)}, "`c`.*read-only"),
        ((A, A, 1), {"out": Foreign(np.broadcast_to(A, A.shape))}, "`c`.*read-only"),
    ],
)
def test_a_wrong_argument_is_named(axpy, inputs, named, message):
    for _ in range(2):  # Before the shapes are known, and after.
        with pytest.raises(heddle.Error, match=message):
            axpy(*inputs, **named)
        axpy(A, A, 1)


def test_faults_have_their_diagnostics():
    with pytest.raises(heddle.Error, match=r"<source>:1:\d+: error: .*`b`") as caught:
        heddle.compile("kernel k(a: f32[N]) -> (c: f32[N]) { c[i] = b[i] }")
    assert "^" in str(pickle.loads(pickle.dumps(caught.value)))
    with pytest.raises(heddle.Error, match=r"cannot read missing\.hd"):
        heddle.compile("missing.hd")
    with pytest.raises(heddle.Error, match="cpu"):
        heddle.compile(AXPY, target="cpy")
    pick = heddle.compile("kernel k(a: i64[N]) -> (c: i64[N]) { c[i] = a[a[i]] }")
    with pytest.raises(heddle.Error, match="`a`"):
        pick(np.array([7]))


def test_options():
    small = heddle.compile(EXAMPLES / "matmul_small.hd", schedule="cpu", defines={"N": 4})
    assert np.array_equal(small(np.eye(4, dtype=np.float32), A[:4, :4]), A[:4, :4])
    assert "parallel" in heddle.compile(AXPY).show("schedule")
    assert "parallel" not in heddle.compile(AXPY, sizes={"H": 4, "W": 4}).show("schedule")


def test_other_threads_run_during_a_call():
    spin = heddle.compile(
        """kernel spin(inout flags: i32[2], n: i64) -> (out: i32[]) {
          flags[0] = 1
          for t in 0..n { out[] = out[] * 3 + flags[t % 2] }
          flags[0] = 2
        }""",
        target="interp",
    )
    flags = np.zeros(2, np.int32)
    thread = threading.Thread(target=spin, args=(flags, 3_000_000))
    seen = set()
    thread.start()
    while thread.is_alive():
        seen.add(int(flags[0]))
    assert 1 in seen


def test_calls_from_many_threads(axpy):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda n: axpy(A[:, :n], A[:, :n], n), list(range(20)) * 20)
        for n, result in enumerate(results):
            assert np.array_equal(result, (n % 20 + 1) * A[:, : n % 20])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_pickles_and_forks(axpy):
    large = np.ones((2000, 2000), np.float32)
    assert pickle.loads(pickle.dumps(axpy))(large, large, 2).sum() == 3 * large.size
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(axpy(large, large, 2), 3)
    )
    child.start()
    child.join()
    assert child.exitcode == 0
