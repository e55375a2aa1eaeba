"""The manual's examples, run by the installed command."""

import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import heddle
import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def found_in_pages(pattern):
    return [
        pytest.param(text, id=f"{page.stem}-{n}")
        for page in PAGES
        if page.name != "tutorial.md"
        for n, text in enumerate(re.findall(pattern, page.read_text(), re.MULTILINE))
    ]


@pytest.fixture
def shell(tmp_path):
    """Runs a command in a folder that stands for a checkout."""
    (tmp_path / "heddle").symlink_to(shutil.which("heddle"))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return lambda line: subprocess.run(
        ["bash", "-c", line], cwd=tmp_path, capture_output=True, text=True
    )


@pytest.mark.parametrize("line", found_in_pages(r"^(?:\$ \w+=\w+ )?(\./heddle .*)"))
def test_each_command_succeeds(shell, line):
    # Bazel runs the whole suite, and a longer search shows nothing more.
    if " conform " in line and "--filter" not in line:
        line += " --filter atomics"
    done = shell(re.sub(r"--seconds \d+", "--seconds 1", line))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "transcript", found_in_pages(r"^```\w*\n(\$ (?:heddle|copy=)[^`]*(?:`[^`]+)*?)^```")
)
def test_each_transcript_is_what_is_printed(shell, transcript):
    lines = transcript.splitlines()
    commands = [line[2:] for line in lines if line.startswith("$ ")]
    done = shell("exec 2>&1\n" + "\n".join(commands))
    # The manual leaves out an error's excerpt, which is indented.
    printed = [line for line in done.stdout.splitlines() if not line.startswith(" ")]
    assert printed == [line for line in lines if not line.startswith("$ ")]


@pytest.mark.parametrize("source", found_in_pages(r"^```\w*\n(kernel [^`]*^}\n[^`]*)^```"))
def test_each_whole_kernel_compiles(shell, tmp_path, source):
    (tmp_path / "k.hd").write_text(source)
    done = shell("./heddle check k.hd")
    assert done.returncode == 0, done.stderr


def test_the_tutorial(shell, tmp_path):
    commands = 0
    for kind, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
        if kind == "hd":
            with (tmp_path / "first.hd").open("a") as file:
                file.write(text)
            continue
        for line in text.splitlines():
            done = shell(line)
            assert done.returncode == 0, line + done.stderr
            assert not line.startswith("!") or "a.parallel(x)" in done.stderr
            commands += 1
    assert commands > 10


def test_each_directives_loops():
    page = ROOT / "docs/directives.md"
    seen = {}

    def block(match):
        kind, text = match.groups()
        if kind == "hd":
            seen.update(kernel=text, schedule="")
        elif kind == "schedule":
            seen.update(schedule=text)
        else:
            lines = (
                heddle.compile(seen["kernel"], schedule=seen["schedule"] + "\n").show().splitlines()
            )
            body = [line for line in lines[2:-1] if not re.match(r"  (size|in|out|inout) ", line)]
            text = textwrap.dedent("\n".join(body)) + "\n"
        return f"```{kind}\n{text}```"

    wanted = BLOCK.sub(block, page.read_text())
    if os.environ.get("HEDDLE_UPDATE_DOCS"):
        page.write_text(wanted)
    assert page.read_text() == wanted
    methods = {name.rstrip("_") for name in dir(heddle.Stage) if not name.startswith("_")}
    assert {name for name in methods if f".{name}(" not in wanted} == {"tensorize", "copy_with"}


def test_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "x", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in slugs, (page, path, anchor)
