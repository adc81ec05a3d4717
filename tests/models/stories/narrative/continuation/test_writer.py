import pytest

from handraise_models.errors import HandraiseError
from handraise_models.stories.narrative.continuation.reranker import Reranker
from handraise_models.stories.narrative.continuation.writer import StoryWriter, Suggestion
from handraise_models.stories.narrative.weights import NEXT_SENTENCE
from tests.support.narratives import read
from tests.support.stories import needs_parser

pytestmark = needs_parser


@pytest.fixture(scope="module")
def writer():
    corpus = read(
        "Peter climbs the mountain. He plants his flag on the summit.",
        "Susan bakes a cake. She burns her hand on the oven.",
        "Henry sails a boat. He sees {{markup}} in the sea.",
    )
    return StoryWriter(corpus, Reranker.load(NEXT_SENTENCE))


def test_it_offers_what_followed_the_best_match_in_the_writers_voice(writer):
    best = writer.suggest(["It is Sunday.", "I bake a huge cake."])[0]
    assert best == Suggestion("I burn my hand on the oven.", "Story 1", "She burns her hand on the oven.")


def test_it_never_offers_the_writers_own_words_back(writer):
    assert writer.suggest(["I burn my hand on the oven.", "I bake a cake."]) == []


def test_it_never_offers_a_sentence_twice(writer):
    (first,) = writer.suggest(["Mountain!"])
    assert writer.suggest(["Mountain!"], used=[first.original]) == []


@pytest.mark.parametrize("turn", ["", "...", "Xylophones hum.", "Boat!", 'terms:* OR "(c++', "猫"])
def test_it_offers_nothing_where_no_clean_sentence_follows_a_match(writer, turn):
    assert writer.suggest([turn]) == []


def test_it_refuses_a_corpus_with_nothing_to_offer():
    with pytest.raises(HandraiseError, match="two whole sentences"):
        StoryWriter(read("Peter climbs the mountain."), Reranker.load(NEXT_SENTENCE))
