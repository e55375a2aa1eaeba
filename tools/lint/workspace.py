"""The checkout, its pinned environments, and what Bazel knows of it."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# tools/lint.sh sets these.
CACHE = Path(os.environ["HEDDLE_CACHE"])
BUILD_PREFIX = Path(os.environ["HEDDLE_PREFIX"])
LINT_PREFIX = Path(os.environ["HEDDLE_LINT_PREFIX"])


def run(*command: str | Path) -> bool:
    """Runs a command in the checkout, and says whether it succeeded."""
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def bazel(*arguments: str) -> str:
    return subprocess.check_output([ROOT / "tools/bazel", *arguments], cwd=ROOT, text=True)


def files_under(path: Path) -> list[Path]:
    """The files at or under `path` that git does not ignore, relative to the root."""
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", path],
        cwd=ROOT,
        text=True,
    )
    return [Path(name) for name in listing.split("\0") if (ROOT / name).is_file()]
