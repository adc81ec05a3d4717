from dataclasses import replace

import pytest

from handraise_models.errors import HandraiseError
from handraise_models.stories.relationships.overview import relationships
from tests.support.stories import FEUD, TRUCE, needs_parser, story_of

pytestmark = needs_parser


def test_it_tells_friends_from_foes():
    signs = {frozenset([r.pair.a.name, r.pair.b.name]): r.sign for r in relationships(story_of(FEUD))}
    assert signs == {
        frozenset(["Alice", "Peter"]): 1,
        frozenset(["Crane", "Peter"]): -1,
        frozenset(["Alice", "Crane"]): -1,
    }


def test_it_answers_every_named_pair_alike_in_either_order():
    names = [("Peter Holt", "Captain Crane"), ("Crane", "Peter"), ("Alice", "Alice Marsh"), ("Alice", "Zebedee")]
    found = relationships(story_of(FEUD), names)
    assert [(r.pair.a.name, r.pair.b.name) for r in found] == names
    assert [(r.sign, r.pair.is_in_text) for r in found] == [(-1, True), (-1, True), (1, False), (1, False)]


def test_it_leaves_a_nameless_extra_out_of_a_long_storys_main_pairs(monkeypatch):
    story = story_of("A girl saw Alice. The girl followed Alice. The girl left.\n\n" + FEUD)
    short = {party.name for r in relationships(story) for party in (r.pair.a, r.pair.b)}
    monkeypatch.setattr("handraise_models.stories.relationships.overview.SHORT_STORY", 100)
    long = {party.name for r in relationships(story) for party in (r.pair.a, r.pair.b)}
    assert short - long == {"the girl"}


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("Ann hated Bob. Bob attacked Ann. Ann cursed Bob. Bob betrayed Ann. Ann killed Bob.", "hostile"),
        ("Ann loved Bob. Bob helped Ann. Ann thanked Bob. Bob kissed Ann. Ann married Bob.", "friendly"),
    ],
)
def test_it_finds_no_turn_where_every_sentence_agrees(text, summary):
    assert [found.summary for found in relationships(story_of(text))] == [summary]


def test_it_finds_where_foes_become_friends():
    (found,) = relationships(story_of(TRUCE))
    assert found.summary == "hostile, then friendly"
    assert found.arc[1].shared.start == pytest.approx(10, abs=1)


@pytest.mark.parametrize(
    ("margin", "summary"), [(-2, "hostile"), (-0.8, "unclear"), (0.2, "unclear"), (0.8, "friendly")]
)
def test_it_does_not_assert_a_guess(margin, summary):
    (found,) = relationships(story_of(FEUD), [("Alice", "Peter")])
    assert replace(found, margin=margin).summary == summary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("The rain fell on the hills. It ran into the river.", "no characters in The Tale"),
        ("Tom said that it was late. Tom went to bed.", "no two characters"),
    ],
)
def test_it_says_when_there_is_nobody_to_relate(text, message):
    with pytest.raises(HandraiseError, match=message):
        relationships(story_of(text))
