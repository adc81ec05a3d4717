import pytest
from hypothesis import given
from hypothesis import strategies as st

from handraise_models.stories.relationships.parties import Directory
from tests.support.stories import needs_parser, story_of

pytestmark = needs_parser

HOUSEHOLD = """\
Mr. Ashby said that dinner was late. Mrs. Ashby said nothing. Then Lizzy laughed, and Lizzy kissed her mother. \
Later Brabantio called at the house, and Brabantio said that he was hungry. The old gardener bowed. \
The old gardener left. Eleanor said nothing, and Eleanor wrote to her father. \
I watched it all from the stairs, and I smiled.
"""


@pytest.mark.parametrize(
    ("listed", "found"),
    [
        ("Elizabeth Ashby", {"Lizzy"}),
        ("MRS. ASHBY", {"Mrs. Ashby"}),
        ("Mr. and Mrs. Ashby", {"Mr. Ashby", "Mrs. Ashby"}),
        ("Brabanzio", {"Brabantio"}),
        ("The Senator (Brabantio)", {"Brabantio"}),
        ("Elinor", {"Eleanor"}),
        ("Eleanor's father", {"her father"}),
        ("The Gardener", {"the old gardener"}),
        ("The narrator", {"the narrator"}),
        ("Napoleon", set()),
        ("", set()),
    ],
)
def test_it_matches_the_forms_of_a_cast_list(listed, found):
    story = story_of(HOUSEHOLD)
    assert {story.characters[who].name for who in Directory(story).find(listed).characters} == found


def test_it_takes_the_hero_whom_the_text_never_names_for_its_narrator():
    story = story_of("I met Tom, and I liked him. Tom said that I was late. I ran. Mary said so too, and I hid.")
    pairs = Directory(story).find_pairs([("Crusoe", "Tom"), ("Mary", "Crusoe"), ("Crusoe", "Friday")])
    assert [story.characters[who].name for who in pairs[0][0].characters] == ["the narrator"]
    assert not pairs[2][1].characters


def test_it_finds_a_narrator_who_is_not_the_most_mentioned():
    story = story_of("Tom said hello, and Tom ran, and he fell, and he cried. I laughed, and I hid. Mary said so too.")
    pairs = Directory(story).find_pairs([("Crusoe", "Tom"), ("Mary", "Crusoe"), ("Crusoe", "Friday")])
    assert [story.characters[who].name for who in pairs[0][0].characters] == ["the narrator"]


def test_it_tells_a_son_from_the_father_whose_name_he_shortens():
    story = story_of("Sir Thomas Ashby said no. Tom Ashby said yes. Then Sir Thomas left, and Tom laughed.")
    father, son = map(Directory(story).find, ["Sir Thomas Ashby", "Tom Ashby"])
    assert len(father.characters) == len(son.characters) == 1
    assert father.characters != son.characters


@given(st.lists(st.sampled_from(["Mr.", "and", "of", "the", "Ashby", "(", ")", ",", "'s"]) | st.text(max_size=4)))
def test_it_answers_any_name(words):
    story, name = story_of(HOUSEHOLD), " ".join(words)
    party = Directory(story).find(name)
    assert party.name == name
    assert party.characters <= set(range(len(story.characters)))
