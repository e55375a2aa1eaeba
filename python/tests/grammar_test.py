"""The editors' grammar, whose patterns Python's `re` reads as Oniguruma does."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
RULES = json.loads((ROOT / "editors/heddle/heddle.tmLanguage.json").read_text())["patterns"]


def scopes(line):
    """At each place, the first rule that matches earliest."""
    found, at = {}, 0
    while matches := [
        (match.start(), n, match)
        for n, rule in enumerate(RULES)
        if "match" in rule and (match := re.compile(rule["match"]).search(line, at))
    ]:
        _, n, match = min(matches)
        found[match.group()] = RULES[n].get("name", "storage.type").split(".")[1]
        at = match.end()
    return found


def test_knows_every_reserved_word():
    lexer = (ROOT / "frontend/lexer.cc").read_text()
    words = lexer.partition("kKeywords[] = {")[2].partition("}")[0].split('"')[1::2]
    assert len(words) > 20
    assert [word for word in words if word not in scopes(word)] == []


def test_a_line():
    assert scopes("for k in 0..max(f32x, 1.5e-3) { a.in(step$l) } # if") == {
        "for": "control",
        "in": "function",
        "0": "numeric",
        "..": "operator",
        "max": "function",
        "1.5e-3": "numeric",
        "$l": "other",
        "# if": "line",
    }
