from itertools import permutations

import pytest

from handraise_models.errors import HandraiseError
from handraise_models.stories.narrative.event_order import EventOrder, VerbPair
from handraise_models.stories.narrative.weights import EVENT_ORDER
from tests.support.narratives import parsed
from tests.support.stories import needs_parser

pytestmark = needs_parser

FRAMES = {
    "Tom {} before Mary {}.": "before",
    "Tom {} after Mary {}.": "after",
    "After Tom {}, Mary {}.": "before",
    "Tom {} because Mary had {}.": "after",
}


def examples(*verbs):
    cases = [(frame, pair) for frame in FRAMES for pair in permutations(verbs, 2)]
    parses = parsed(*(frame.format(*pair) for frame, pair in cases))
    pairs = [VerbPair(parse, *map(parse.words.index, pair)) for parse, (_, pair) in zip(parses, cases, strict=True)]
    return pairs, [FRAMES[frame] for frame, _ in cases]


def test_it_learns_planted_cues_and_applies_them_to_new_verbs():
    pairs, labels = examples("resigned", "apologized")
    assert EventOrder().fit(*examples("arrived", "laughed", "waited", "shouted")).predict(pairs) == labels


def test_the_shipped_weights_read_the_same_cues():
    pairs, labels = examples("resigned", "apologized")
    assert EventOrder.load(EVENT_ORDER).predict(pairs) == labels


def test_it_needs_examples_of_both_orders():
    pairs, labels = examples("resigned", "apologized")
    with pytest.raises(HandraiseError, match="both"):
        EventOrder().fit(pairs, [label.replace("after", "vague") for label in labels])
