import re

import pytest

from tests.support.stories import FEUD, TRUCE, needs_parser
from tests.support.story_commands import json_lines, refusal, rows, story

pytestmark = needs_parser


@pytest.fixture
def tale(tmp_path):
    (tmp_path / "feud.txt").write_text(FEUD)
    return tmp_path / "feud.txt"


def test_it_lists_the_main_pairs(tale):
    assert sorted(row["sign"] for row in rows("relations", tale)) == [-1, -1, 1]
    assert story("relations", tale).stdout.count("hostile") == 2


def test_it_answers_each_named_pair_in_order(tale, tmp_path):
    asked = [("Roger Crane", "Alice Marsh"), ("Peter Holt", "Alice Marsh"), ("The Bishop", "Peter Holt")]
    pairs = json_lines(tmp_path / "pairs.jsonl", *({"a": a, "b": b, "note": 1} for a, b in asked))
    found = rows("relations", tale, "--pairs", pairs)
    assert [(row["a"], row["b"]) for row in found] == asked
    assert [(row["sign"], row["found"]) for row in found] == [(-1, True), (1, True), (1, False)]
    assert [row["clear"] for row in found] == [True, True, False]
    assert "The Bishop" in story("relations", tale, "--pairs", pairs).stderr


def test_it_places_each_arc_in_the_text(tale):
    (friends,) = (row for row in rows("arcs", tale) if row["sign"] == 1)
    assert friends["arc"] == [{"sign": 1, "start": 0, "end": len(FEUD.strip())}]


def test_it_says_how_far_through_a_pair_turns(tale):
    tale.write_text(TRUCE)
    assert re.search(r"hostile, then friendly +\d\d%", story("arcs", tale).stdout)


def test_it_writes_a_report_but_never_over_the_story(tale, monkeypatch):
    monkeypatch.chdir(tale.parent)
    assert story("report", tale).exit_code == 0
    assert "Captain Roger Crane" in (tale.parent / "feud-report.html").read_text()
    assert "Choose another" in refusal("report", tale, "--out", "feud.txt")
    assert "no folder" in refusal("report", tale, "--out", "absent/page.html")
    assert tale.read_text() == FEUD


@pytest.mark.parametrize("command", ["relations", "arcs", "report", "states"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "is empty"),
        ("The rain fell on the hills. It ran into the river.", "Found no"),
        ("Marie aimait Pierre, mais il ne pensait qu'à son bateau et à la mer.", "does not look like English"),
    ],
)
def test_it_says_why_it_cannot_read_a_text(command, text, message, tale, monkeypatch):
    monkeypatch.chdir(tale.parent)
    tale.write_text(text)
    assert message in refusal(command, tale)
    assert list(tale.parent.iterdir()) == [tale]


def test_it_names_the_bad_line_of_a_pairs_file(tale, tmp_path):
    pairs = json_lines(tmp_path / "pairs.jsonl", {"a": "Alice", "b": "Peter"}, {"a": "Alice"})
    assert "pairs.jsonl, line 2" in refusal("relations", tale, "--pairs", pairs)
