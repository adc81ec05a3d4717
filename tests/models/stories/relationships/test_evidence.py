import pytest

from handraise_models.stories.relationships.changes import Segment
from handraise_models.stories.relationships.evidence import telling_sentences
from handraise_models.stories.relationships.interactions import StoryIndex
from handraise_models.stories.relationships.overview import find_pairs
from tests.support.stories import needs_parser, story_of

pytestmark = needs_parser


@pytest.mark.parametrize(
    ("sentence", "signs"),
    [
        ("Tom loved Mary.", [1]),
        ("Tom was fond of Mary.", [1]),
        ("Tom felt a deep hatred for Mary.", [-1]),
        ("Tom did not love Mary.", [-1]),
        ("Tom would kill Mary.", []),
        ("Did Tom love Mary?", []),
        ("Tom told Mary that Sid hated the rain.", []),
        ("Tom attacked Sid in front of Mary.", []),
    ],
)
def test_it_quotes_only_what_is_told_of_the_two(sentence, signs):
    story = story_of(f"Tom said hello. Mary said goodbye. Sid said nothing. {sentence}")
    (pair,) = find_pairs(story, [("Tom", "Mary")])
    shown = [sign for sign in (1, -1) if telling_sentences(StoryIndex(story), pair, Segment(sign, range(1)), 1)]
    assert shown == signs
