from handraise_models.stories.narrative.continuation.story_filter import StoryFilter
from handraise_models.stories.narrative.weights import STORY_FILTER
from tests.support.narratives import parsed, plot
from tests.support.stories import needs_parser

pytestmark = needs_parser


def test_it_learns_planted_grammar_whatever_the_subject():
    def texts(*nouns):
        told = [f"She found the {noun} and then she hid it." for noun in nouns]
        asked = [f"How do I install the {noun}? Can you help?" for noun in nouns]
        return parsed(*told, *asked), [True] * len(nouns) + [False] * len(nouns)

    parses, labels = texts("compiler", "dragon")
    assert StoryFilter().fit(*texts("key", "printer", "coin", "driver", "map", "lamp")).predict(parses) == labels


def test_the_shipped_weights_keep_a_story_and_drop_a_question():
    question = "How do I install the package? I am using version 2 and it does not work. Is there a setting for this?"
    assert StoryFilter.load(STORY_FILTER).predict(parsed(plot("wedding", 0), question)) == [True, False]
