import pytest

from handraise_models.stories.narrative.continuation.adaptation import Referent, adaptations, referents
from handraise_models.stories.narrative.continuation.pronouns import agreeing_form
from tests.support.narratives import read
from tests.support.stories import needs_parser

pytestmark = needs_parser

ME, US, ANNA, TOM = Referent(None, "i"), Referent(None, "we"), Referent("Anna", "she"), Referent("Tom", "he")


@pytest.mark.parametrize(
    ("source", "cast", "expected"),
    [
        ("Peter wakes. He washes his face and goes out.", [ME], "I wash my face and go out."),
        ("Peter wakes. He is tired, so he blames himself.", [ME], "I am tired, so I blame myself."),
        ("Peter wakes. He doesn't know the way.", [ME], "I don't know the way."),
        ("I wake. I carry my bag and watch the road.", [ANNA], "She carries her bag and watches the road."),
        ("I wake. I'm late.", [ANNA], "She is late."),
        ("Peter woke. Peter's dog followed him.", [ANNA], "Anna's dog followed her."),
        ("Peter met Susan. He gave her his coat.", [ANNA, TOM], "She gave Tom her coat."),
        ("Peter met Susan. Susan thanked him.", [ME, TOM], "Tom thanked me."),
        ("The sailors woke. They were proud of their ship.", [US], "We were proud of our ship."),
        ('Peter woke. "I am hungry," he said.', [ANNA], '"I am hungry," she said.'),
    ],
)
def test_it_retells_a_sentence_for_the_writers_cast(source, cast, expected):
    assert adaptations(*read(source), 1, cast)[0] == (expected, 0)


def test_it_counts_those_whom_nobody_can_play():
    assert adaptations(*read("Peter woke. He called Susan."), 1, [ME])[0] == ("I called Susan.", 1)


def test_the_last_subject_leads_the_cast():
    assert referents(*read("Tom opened the door. Anna waved at me.")) == [ANNA, ME, TOM]


@pytest.mark.parametrize("form", ["go goes", "try tries", "play plays", "fix fixes", "woo woos", "have has", "do does"])
def test_a_verb_agrees_in_both_directions(form):
    plain, third = form.split()
    assert (agreeing_form(plain, plain, "VBP", "she"), agreeing_form(third, plain, "VBZ", "we")) == (third, plain)
