"""Runs the formatters and linters, on the whole checkout or on some of it."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import layering
import tidy
from workspace import BUILD_PREFIX, CACHE, LINT_PREFIX, ROOT, files_under, run

C_FAMILY = (".c", ".cc", ".h")


def is_starlark(path: Path) -> bool:
    return path.suffix in (".bazel", ".bzl", ".BUILD") or path.stem == "WORKSPACE"


def is_shell(path: Path) -> bool:
    with (ROOT / path).open("rb") as file:
        return file.readline(32).strip() in (b"#!/bin/bash", b"#!/bin/sh")


def is_product_python(path: Path) -> bool:
    return path.suffix == ".py" and not path.stem.endswith("_test")


def clang_format(files: list[Path], fix: bool) -> bool:
    mode = ["-i"] if fix else ["--dry-run", "--Werror"]
    return run(BUILD_PREFIX / "bin/clang-format", *mode, *files)


def buildifier(files: list[Path], fix: bool) -> bool:
    tool = BUILD_PREFIX / "bin/buildifier"
    if fix:
        run(tool, *files)
    return run(tool, "--mode=check", "--lint=warn", *files)


def shellcheck(files: list[Path], _fix: bool) -> bool:
    return run(LINT_PREFIX / "bin/shellcheck", *files)


def ruff(files: list[Path], fix: bool) -> bool:
    tool = LINT_PREFIX / "bin/ruff"
    formatted = run(tool, "format", "--no-cache", "--quiet", *([] if fix else ["--diff"]), *files)
    linted = run(tool, "check", "--no-cache", "--quiet", *(["--fix"] if fix else []), *files)
    return linted and formatted


def mypy(files: list[Path], _fix: bool) -> bool:
    return run(LINT_PREFIX / "bin/mypy", "--strict", f"--cache-dir={CACHE / 'mypy'}", *files)


# Each check, quickest first, with the files that it is for.
CHECKS: dict[str, tuple[Callable[[Path], bool], Callable[[list[Path], bool], bool]]] = {
    "clang-format": (lambda path: path.suffix in (*C_FAMILY, ".proto"), clang_format),
    "buildifier": (is_starlark, buildifier),
    "shellcheck": (is_shell, shellcheck),
    "ruff": (lambda path: path.suffix in (".py", ".pyi"), ruff),
    "mypy": (is_product_python, mypy),
    "layering": (is_starlark, lambda _files, _fix: layering.check()),
    "clang-tidy": (lambda path: path.suffix in C_FAMILY, lambda files, _fix: tidy.check(files)),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/lint.sh", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], help="files or folders")
    parser.add_argument("--fix", action="store_true", help="format the files in place")
    parser.add_argument("--only", action="append", choices=list(CHECKS), help="run just this check")
    arguments = parser.parse_args()
    for path in arguments.paths:
        if not path.exists() or not path.resolve().is_relative_to(ROOT):
            parser.error(f"{path} is not in the checkout")
    files = sorted({file for path in arguments.paths for file in files_under(path.resolve())})

    verdicts = {}
    for name, (applies, check) in CHECKS.items():
        chosen = [file for file in files if applies(file)]
        if chosen and name in (arguments.only or CHECKS):
            try:
                verdicts[name] = check(chosen, arguments.fix)
            except subprocess.CalledProcessError:  # Bazel has said why.
                verdicts[name] = False
    for name, passed in verdicts.items():
        print(f"lint:{name:<14}{'PASSED' if passed else 'FAILED'}")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
