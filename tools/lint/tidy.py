"""Runs clang-tidy, but not again on what it has passed.

A pass is recorded in the cache under a hash of all that the verdict depends
on, and of nothing that differs between checkouts.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from workspace import BUILD_PREFIX, CACHE, LINT_PREFIX, ROOT, bazel

GCC_ONLY_FLAGS = {"-fno-canonical-system-headers"}
INCLUDE = re.compile(rb'^\s*(?:#\s*include|import(?: public)?)\s*"([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Compilation:
    source: Path
    target: str
    arguments: list[str]


def compilations() -> list[Compilation]:
    """How Bazel compiles each source. Leaves that in compile_commands.json too."""
    query = 'mnemonic("CppCompile", //...)'
    graph = json.loads(bazel("aquery", "--output=jsonproto", "--include_artifacts=false", query))
    labels = {target["id"]: target["label"] for target in graph["targets"]}
    found = {}
    for action in graph["actions"]:
        arguments = [word for word in action["arguments"] if word not in GCC_ONLY_FLAGS]
        source = arguments[arguments.index("-c") + 1]
        if not source.startswith(("bazel-out/", "external/")):
            found[source] = Compilation(Path(source), labels[action["targetId"]], arguments)

    # The execution root's links come and go with each build, so the commands
    # run in the checkout, which has bazel-out and gets this link.
    external = ROOT / "external"
    external.unlink(missing_ok=True)
    external.symlink_to(Path(bazel("info", "output_base").strip(), "external"))
    database = [
        {"directory": str(ROOT), "file": source, "arguments": compilation.arguments}
        for source, compilation in found.items()
    ]
    (ROOT / "compile_commands.json").write_text(json.dumps(database, indent=1))
    return [found[source] for source in sorted(found)]


@functools.cache
def contents(path: Path) -> bytes:
    return (ROOT / path).read_bytes()


@functools.cache
def includes(path: Path) -> list[Path]:
    """The checkout's files that `path` names. A generated header stands for its .proto."""
    names = [
        os.fsdecode(name).replace(".pb.h", ".proto") for name in INCLUDE.findall(contents(path))
    ]
    places = [p for name in names for p in (Path(name.removeprefix("heddle/")), path.parent / name)]
    return [place for place in places if (ROOT / place).is_file()]


def inputs(source: Path) -> set[Path]:
    found = {source}
    pending = [source]
    while pending:
        new = set(includes(pending.pop())) - found
        found |= new
        pending += new
    return found


def record_of(compilation: Compilation) -> Path:
    """The file whose presence says that clang-tidy passes this compilation."""
    configs = {folder / ".clang-tidy" for folder in compilation.source.parents}
    files = inputs(compilation.source) | {path for path in configs if (ROOT / path).exists()}
    key = (
        # These names hash the environments, and so the tool and all other headers.
        [BUILD_PREFIX.name, LINT_PREFIX.name],
        [
            word
            for word in compilation.arguments
            if word.startswith(("-D", "-U", "-W", "-std", "-f"))
        ],
        [(str(path), hashlib.sha256(contents(path)).hexdigest()) for path in sorted(files)],
    )
    return CACHE / "clang-tidy" / hashlib.sha256(json.dumps(key).encode()).hexdigest()


def check_one(compilation: Compilation) -> bool:
    done = subprocess.run(
        [LINT_PREFIX / "bin/clang-tidy", "--quiet", "-p", ".", compilation.source],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode == 0:
        record_of(compilation).touch()
    print(f"  {compilation.source}\n{done.stdout if done.returncode else ''}", end="")
    return done.returncode == 0


def check(files: list[Path]) -> bool:
    """Checks the sources among `files`, and those that include a header among them."""
    everything = compilations()
    unreached = set(files).difference(*(inputs(c.source) for c in everything))
    for path in sorted(unreached):
        print(f"{path}: error: no target compiles this file")
    chosen = [c for c in everything if not inputs(c.source).isdisjoint(files)]
    stale = [c for c in chosen if not record_of(c).exists()]
    print(f"clang-tidy: {len(stale)} to check, {len(chosen) - len(stale)} passed before")
    if stale:
        # For the generated headers, which a hit in Bazel's cache would leave out.
        bazel("build", "--remote_download_outputs=all", *sorted({c.target for c in stale}))
    (CACHE / "clang-tidy").mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(check_one, stale))
    return all(verdicts) and not unreached
