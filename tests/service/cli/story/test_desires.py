import pytest

from tests.support.stories import needs_parser
from tests.support.story_commands import json_lines, refusal, rows

pytestmark = needs_parser

GRANTED = {"id": "a", "before": "", "desire": "I wanted to see the sea, so I took a train.", "after": "It was lovely."}
DENIED = {"id": 2, "desire": "I wanted to see the sea, but the train was cancelled.", "after": ["I stayed at home."]}


def test_it_says_which_wishes_came_true(tmp_path):
    found = rows("desires", json_lines(tmp_path / "wishes.jsonl", GRANTED, DENIED))
    assert found == [{"id": "a", "fulfilled": True}, {"id": 2, "fulfilled": False}]


def test_it_answers_a_wish_with_no_wishing_verb_or_aftermath(tmp_path):
    (found,) = rows("desires", json_lines(tmp_path / "wishes.jsonl", {"id": "a", "desire": "If only!", "after": None}))
    assert isinstance(found["fulfilled"], bool)


@pytest.mark.parametrize(
    ("line", "message"),
    [({"id": "b", "after": ""}, "line 2"), (DENIED | {"desire": " "}, "`desire` of 2 is empty")],
)
def test_it_names_the_line_that_it_cannot_judge(line, message, tmp_path):
    assert message in refusal("desires", json_lines(tmp_path / "wishes.jsonl", GRANTED, line))
