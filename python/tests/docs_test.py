"""The manual's examples, run by the installed command."""

import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import heddle

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)


def test_the_tutorial(tmp_path):
    (tmp_path / "heddle").symlink_to(shutil.which("heddle"))
    commands = 0
    for kind, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
        if kind == "hd":
            with (tmp_path / "first.hd").open("a") as file:
                file.write(text)
            continue
        for line in text.splitlines():
            done = subprocess.run(
                ["bash", "-c", line], cwd=tmp_path, capture_output=True, text=True
            )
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
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "x", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in slugs, (page, path, anchor)
