import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handraise_models.stories.text.story import NOBODY, Gender
from tests.support.stories import FEUD, PLAY, meant, needs_parser, story_of

pytestmark = needs_parser


def names(story, characters):
    return [story.characters[who].name for who in characters]


def test_it_gathers_each_characters_aliases():
    story = story_of(FEUD)
    assert {story.characters[who].aliases: story.characters[who].gender for who in story.cast} == {
        ("Alice", "Alice Marsh"): Gender.FEMALE,
        ("Peter", "Peter Holt"): Gender.MALE,
        ("Crane", "Captain Roger Crane"): Gender.MALE,
    }


def test_it_keeps_a_family_apart_and_leaves_places_out():
    story = story_of("Mr. Ashby lived in London. Mrs. Ashby said that London was dull. Then Ashby sighed.")
    assert meant(story, "Ashby") == ["Mr. Ashby", "Mrs. Ashby", "Mr. Ashby"]
    assert len(story.cast) == 2


def test_it_knows_a_wife_by_her_surname():
    story = story_of("Mrs. Ashby said that it was late. Anna said nothing. Mr. Ashby kissed his wife.")
    assert meant(story, "wife") == ["Mrs. Ashby"]


def test_it_tells_namesakes_apart():
    story = story_of(
        "Joe Harper said no. Then Joe left. Joe Potter said yes. Then Joe stayed. Mrs. Joe Potter said nothing."
    )
    first, second, third, fourth, wife = (mention.character for mention in story.mentions)
    assert (first, third) == (second, fourth)
    assert len({first, third, wife}) == 3


def test_it_never_takes_a_group_for_one_person():
    story = story_of("Tom said that the boys were late. They ran. We waited, and Tom laughed at them.")
    assert story.characters[story.cast[0]].mentions == 2


def test_it_resolves_pronouns_by_gender_and_grammar():
    story = story_of("Mary met Tom at the gate. She smiled at him. Then Peter arrived, and he struck him.")
    assert (meant(story, "She"), meant(story, "he"), meant(story, "him")) == (["Mary"], ["Peter"], ["Tom", "Tom"])


@pytest.mark.parametrize("marks", ['""', "“”", "‘’"])
def test_it_follows_a_conversation(marks):
    text = "<I saw you,> said Mary.\n\n<I was hiding,> said Tom.\n\n<I know you were.>"
    story = story_of(text.translate(str.maketrans("<>", marks)))
    assert (meant(story, "I"), meant(story, "you")) == (["Mary", "Tom", "Mary"], ["Tom", "Tom"])


def test_it_reads_the_speakers_of_a_play():
    story = story_of(PLAY)
    assert story.is_play
    assert [names(story, speech[2:]) for speech in story.speeches] == [["Nora", "Hugo"], ["Hugo", "Nora"]] * 3
    assert meant(story, "You") == ["Hugo"]


def test_it_finds_characters_without_names():
    story = story_of("A Fox saw a Crow in a tree. The Fox praised the Crow, and the Crow dropped the cheese.")
    assert len(story.cast) == 2
    assert len({*meant(story, "Fox")}) == len({*meant(story, "Crow")}) == 1


@pytest.mark.parametrize(
    ("sentence", "negated"),
    [
        ("Tom helped Mary.", False),
        ("Mary was helped by Tom.", False),
        ("Tom turned and helped Mary.", False),
        ("Tom never helped Mary.", True),
        ("Tom refused to help Mary.", True),
        ("Tom did not refuse to help Mary.", False),
    ],
)
def test_it_reads_who_does_what_to_whom(sentence, negated):
    story = story_of(sentence)
    (event,) = (event for event in story.events if story.parse.lemmas[event.verb] == "help")
    assert (names(story, event.agents), names(story, event.patients), event.negated) == (["Tom"], ["Mary"], negated)


PIECES = ["Tom", "Mrs.", "NORA.", "said", "he", "I", "you", "of", "King", '"', "'", "--", "-", ".", ",", "\n", "\n\n"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25))
def test_it_reads_any_text_into_a_consistent_story(pieces):
    story = story_of(" ".join(pieces))
    parse, people = story.parse, range(len(story.characters))
    assert all(m.start <= m.head < m.end <= len(parse) and m.character in people for m in story.mentions)
    assert all(speech.speaker in (NOBODY, *people) for speech in story.speeches)
    assert all(parse.text.startswith(word, parse.offsets[n]) for n, word in enumerate(parse.words) if word.isalpha())
