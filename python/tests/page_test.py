"""`heddle show --html`, in a real browser."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
BROWSER = shutil.which("chromium")
pytestmark = pytest.mark.skipif(BROWSER is None, reason="not installed: chromium")

# Clicks a stage in the graph, and reports what is lit.
PROBE = """<script>
const click = new MouseEvent("click", {bubbles: true});
document.querySelector('#graph [data-stage="%s"]').dispatchEvent(click);
const texts = (q) => [...document.querySelectorAll(q)].map((e) => e.textContent).join("\\n");
const seen = {node: texts("#graph .chosen text"), about: texts("#about")};
seen.text = texts("#source .lines div");
for (const id of ["source", "schedule", "loops", "later"]) seen[id] = texts(`#${id} .chosen`);
seen.passes = texts("option");
seen.fetched = performance.getEntriesByType("resource").length;
document.body.textContent = JSON.stringify(seen);
</script>"""


def look(folder, stage, *words):
    page = folder / "page.html"
    subprocess.run(["heddle", "show", *words, "--html", page], check=True)
    page.write_text(page.read_text() + PROBE % stage)
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    dom = subprocess.check_output(
        [BROWSER, *options, f"--user-data-dir={folder}", page.as_uri()], text=True
    )
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL).group(1)))


def test_a_stage_is_followed_through_every_pane(tmp_path):
    seen = look(tmp_path, "rows", EXAMPLES / "blur.hd", "-s", "cpu", "--size", "H=128,W=64")
    # Two strips of 64 rows compute 132, where 130 are needed. Four rows of 64 are kept.
    for fact in ("computed at out.yi", "stored at out.yo", "512 B", "1.02"):
        assert fact in seen["node"]
    assert seen["source"].strip().startswith("func rows")
    assert seen["schedule"].strip().startswith("rows.store_at")
    assert "rows[y" in seen["loops"]
    assert "out.1[" not in seen["loops"]
    assert "store <32 x i16>" in seen["later"]
    assert {"vectorize", "lowered", "code", "asm"} <= set(seen["passes"].split())
    assert seen["fetched"] == 0


def test_a_device_kernel(tmp_path):
    seen = look(tmp_path, "rows", EXAMPLES / "blur.hd", "-s", "gpu", "-t", "opencl:generic")
    assert "shared" in seen["node"]
    assert re.search(r"^\s*rows\[", seen["later"], re.MULTILINE)


def test_source_stays_text_and_a_failed_call_is_explained(tmp_path):
    comment = '# </script><!-- <img src=x onerror="document.body.remove()"> "DATA" \\ /*STYLE*/'
    (tmp_path / "k.hd").write_text(
        f"{comment}\nkernel k(a: i32[N]) -> (b: i32[N]) {{ b[i] = a[a[i] + 1000] }}"
    )
    seen = look(tmp_path, "b", tmp_path / "k.hd")
    assert comment in seen["text"]
    assert "Nothing could be counted" in seen["about"]
