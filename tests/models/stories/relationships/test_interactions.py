import pytest

from handraise_models.stories.relationships.interactions import PAPER_FEATURES, StoryIndex
from handraise_models.stories.relationships.parties import Directory
from tests.support.stories import needs_parser, story_of

pytestmark = needs_parser


def features(sentence, *names):
    story = story_of(f"Tom said hello. Mary said goodbye. {sentence}")
    shared = StoryIndex(story).interactions(*map(Directory(story).find, ["Tom", "Mary"]))
    assert shared.sentences == [2]
    return shared.columns(names)[0]


def test_it_has_the_dissertations_33_features():
    assert len(set(PAPER_FEATURES)) == len(features("Tom met Mary.", *PAPER_FEATURES)) == 33


@pytest.mark.parametrize(
    ("sentence", "present", "absent"),
    [
        ("Tom and Mary walked home.", "team", "acts connotation+"),
        ("Tom attacked Mary.", "acts connotation-", "acts connotation+"),
        ("Mary was attacked by Tom.", "frames negative", "team"),
        ("Tom loved Mary.", "acts sentiment+", "acts sentiment-"),
        ("Tom did not love Mary.", "acts sentiment-", "acts sentiment+"),
        ("Tom angrily followed Mary.", "adverbs prior-", "adverbs prior+"),
        ("Tom sneered at Mary.", "indirect acts stance-", "acts stance-"),
        ("Mary is Tom's sister.", "kin", "team"),
        ('"I hate you, Mary," said Tom.', "to the other stance-", "spoken about"),
    ],
)
def test_it_reads_what_passes_between_the_two(sentence, present, absent):
    found, missing = features(sentence, present, absent)
    assert found > 0 == missing
