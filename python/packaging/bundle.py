"""Builds Heddle, and lays it out with the shared libraries that it needs, to run anywhere."""

import hashlib
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = {
    "//tools:launcher": "bin/heddle",
    "//tools:libheddle_command.so": "lib/libheddle_command.so",
}
# The C library's own, which every machine has.
SYSTEM = re.compile(r"(ld-linux|lib(c|m|dl|rt|pthread|util)\.so)")


def build(outputs: dict[str, str], folder: Path) -> None:
    """Copies each Bazel target's file to its place in `folder`, and adds `lib/`."""
    with tempfile.TemporaryDirectory() as scratch:
        # A clone that pip has made leaves no server and no outputs behind.
        is_clone = not (ROOT / "bazel-bin").exists()
        bazel = [str(ROOT / "tools/bazel"), *([f"--output_base={scratch}/base"] * is_clone)]
        variables = os.environ | {"HEDDLE_PYTHON": sys.executable}
        try:
            subprocess.run([*bazel, "build", *outputs], cwd=ROOT, env=variables, check=True)
            built = {
                folder / place: ROOT / "bazel-bin" / target.removeprefix("//").replace(":", "/")
                for target, place in outputs.items()
            }
            gather(built, folder / "lib")
        finally:
            if is_clone:
                subprocess.run([*bazel, "clean", "--expunge"], cwd=ROOT, check=False)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def patchelf(*arguments: str | Path) -> str:
    beside = Path(sys.executable).with_name("patchelf")
    return output_of(beside if beside.exists() else "patchelf", *arguments)


def gather(built: dict[Path, Path], folder: Path) -> None:
    """Each library gets a name of its own, so that a process can hold another LLVM too."""
    libraries = {
        name: Path(path)
        for source in built.values()
        for name, path in re.findall(r"(\S+) => (.+) \(0x", output_of("ldd", source))
        if not SYSTEM.match(name)
    }
    names = {
        name: name.replace(".so", f"-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}.so", 1)
        for name, path in libraries.items()
    }
    for copy, source in (built | {folder / names[n]: p for n, p in libraries.items()}).items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
        copy.chmod(0o755)
        weaken_unique_symbols(copy)
        words = ["--set-soname", copy.name] if copy.parent == folder else []
        for needed in patchelf("--print-needed", copy).split():
            words += ["--replace-needed", needed, names[needed]] if needed in names else []
        if words:
            patchelf(*words, copy)
        path = f"$ORIGIN/{os.path.relpath(folder, copy.parent)}"
        patchelf("--force-rpath", "--set-rpath", path, copy)


def weaken_unique_symbols(path: Path) -> None:
    """The loader shares STB_GNU_UNIQUE symbols among all libraries, whatever their names.

    Two copies of libstdc++ or LLVM would then mix up their static data.
    """
    dynamic_symbols, unique, weak = 11, 10, 2
    data = bytearray(path.read_bytes())
    (table,) = struct.unpack_from("<Q", data, 0x28)
    header_bytes, count = struct.unpack_from("<HH", data, 0x3A)
    for header in range(table, table + count * header_bytes, header_bytes):
        _, kind, _, _, start, size, _, _, _, entry = struct.unpack_from("<IIQQQQIIQQ", data, header)
        if kind == dynamic_symbols:
            for info in range(start + 4, start + size, entry):
                if data[info] >> 4 == unique:
                    data[info] = weak << 4 | data[info] & 15
    path.write_bytes(data)
