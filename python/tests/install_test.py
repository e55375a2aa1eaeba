import os
import re
import subprocess
import sys
from pathlib import Path

import heddle
import pytest

ROOT = Path(__file__).parents[2]


def run(*command, **variables):
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    run(sys.executable, "-P", "-c", "\n".join(blocks))


def test_the_command():
    assert "verified" in run("heddle", "run", "examples/blur.hd", "--verify")


def test_needs_nothing_of_the_build_environment():
    package = Path(heddle.__file__).parent
    for program in ("_core.so", "bin/heddle", "lib/libheddle_command.so"):
        for name, path in re.findall(r"(\S+) => (\S+)", run("ldd", package / program)):
            assert path.startswith(str(package)) or re.match(r"lib(c|m|dl|rt|pthread)\.so", name)


@pytest.mark.parametrize("modules", ["heddle, halide", "halide, heddle"])
def test_lives_with_halide_and_pocl(modules):
    script = f"""if True:
        import {modules}, numpy as np
        def ours(target):
            source = "kernel k(a: i32[N]) -> (b: i32[N]) {{ b[i] = 2 * a[i] }}"
            double = heddle.compile(source, target=target)
            assert double(np.arange(9, dtype=np.int32))[8] == 16
        ours("cpu")
        f, x = halide.Func(), halide.Var()
        f[x] = 2 * x
        assert f.realize([9])[8] == 16
        ours("opencl")
        ours("cpu:x86-64")
    """
    vendors = f"{os.environ['HEDDLE_TEST_PREFIX']}/etc/OpenCL/vendors"
    run(sys.executable, "-P", "-c", script, OCL_ICD_VENDORS=vendors)
