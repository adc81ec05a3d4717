import numpy as np
import pytest

from handraise_models.stories.desires.features import N_PAPER_STEP, N_PAPER_WHOLE, describe_wishes
from handraise_models.stories.desires.wishes import Passage, find_wishes
from tests.support.stories import needs_parser

pytestmark = needs_parser


@pytest.mark.parametrize(
    ("desire", "verb", "focal"),
    [
        ("Mary wanted to paint the fence.", "wanted", ["paint", "fence"]),
        ("Mary hoped to be famous.", "hoped", ["famous"]),
        ("Mary wanted to eat, so she [decided to] cook.", "decided", ["cook"]),
    ],
)
def test_it_finds_who_wants_what(desire, verb, focal):
    (wish,) = find_wishes([Passage(desire, "She tried. It was hard.", "Tom wished to sleep.")])
    words = wish.story.parse.words
    assert (words[wish.verb], [words[token] for token in wish.focal]) == (verb, focal)
    assert [wish.story.characters[who].name for who in wish.subjects] == ["Mary"]
    assert list(map(wish.story.parse.quote, wish.evidence)) == ["She tried.", "It was hard."]


def test_it_reads_a_wish_alike_with_and_without_brackets():
    marked, plain = describe_wishes([Passage(f"I {verb} swim.", "I swam.") for verb in ("[wanted to]", "wanted to")])
    assert marked.cues == plain.cues
    assert np.array_equal(marked.whole, plain.whole)
    assert np.array_equal(marked.meaning, plain.meaning)


def test_it_sees_entailment_and_dissent():
    afters = ["So she painted the fence.", "However, she never painted the fence."]
    done, undone = describe_wishes([Passage("Mary wanted to paint the fence.", after) for after in afters])
    assert N_PAPER_WHOLE + N_PAPER_STEP == 17
    assert (done.whole[0], undone.whole[0]) == (1, 0)
    assert [wish.steps[1, 12:14].tolist() for wish in (done, undone)] == [[1, 0], [0, 1]]
