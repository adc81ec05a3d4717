import pytest

from tests.support.narratives import plot
from tests.support.stories import needs_parser
from tests.support.story_commands import json_lines, refusal, rows

pytestmark = needs_parser


@pytest.fixture
def plots(tmp_path):
    lines = ({"id": f"{kind}{n}", "text": plot(kind, 7 * n)} for n, kind in enumerate(["trial", "wedding"] * 2))
    return json_lines(tmp_path / "plots.jsonl", *lines)


@pytest.mark.parametrize("options", [[], ["--learn", 2]], ids=["shipped", "learned"])
def test_it_likens_a_trial_to_a_trial(plots, options):
    nearest, *others = rows("analogies", plots, "Tom", "Mary", *options)
    assert nearest["story"] == "trial2"
    assert nearest["distance"] < min(row["distance"] for row in others)


def test_it_describes_a_wedding_with_the_shipped_words(plots):
    words = {row["story"]: {word for state in row["words"] for word in state} for row in rows("states", plots)}
    assert "marry" in words["wedding1"] - words["trial0"]


def test_it_says_when_the_pair_is_in_no_story(plots):
    assert "Tom and Zebedee" in refusal("analogies", plots, "Tom", "Zebedee")
