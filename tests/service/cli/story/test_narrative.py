import pytest

from handraise_models.stories.narrative.event_chains import EventChains
from tests.support.narratives import PLOTS, plot
from tests.support.stories import needs_parser
from tests.support.story_commands import json_lines, refusal, rows, story

pytestmark = needs_parser

PUZZLE = {
    "id": "contest",
    "sentences": ["Anna entered a contest.", "She sang beautifully.", "The judges loved her.", "She won the prize."],
    "endings": ["Anna hated to sing.", "Anna was delighted."],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Five trials and five weddings, each told four times over, so that its pair shares enough passages."""
    folder = tmp_path_factory.mktemp("stories")
    for kind in PLOTS:
        for number in range(5):
            (folder / f"{kind}{number}.txt").write_text("\n\n".join([plot(kind, 7 * number)] * 4))
    return folder


def test_descriptors_tell_trials_from_weddings_and_are_plotted(folder, tmp_path):
    found = rows("descriptors", folder, "--count", 2, "--plot", tmp_path / "plot.html", "--save", tmp_path / "model")
    assert [row["descriptor"] for row in found[:2]] == [0, 1]
    courses = {(row["story"][:-1], descriptor) for row in found[2:] for descriptor in row["descriptors"]}
    assert len(courses) == len({descriptor for _, descriptor in courses}) == 2
    assert (tmp_path / "plot.html").read_text().count("<figure>") == 10
    assert rows("descriptors", folder, "--model-file", tmp_path / "model") == found


def test_personas_follow_the_parts_that_characters_play(folder, tmp_path):
    found = rows("personas", folder, "--count", 4, "--save", tmp_path / "model")
    persona_of = {(row["story"], row["character"]): row["persona"] for row in found[4:]}
    robber = persona_of["trial0", "Tom"]
    assert robber == persona_of["trial1", "Peter"] != persona_of["wedding0", "Tom"]
    assert "rob" in found[robber]["words"]["agent"]
    assert rows("personas", folder, "--model-file", tmp_path / "model") == found
    table = story("personas", folder, "--model-file", tmp_path / "model").stdout
    assert table.splitlines()[0].split() == ["Persona", "Agent", "Patient"]  # The other roles have no words.


def test_chains_are_listed_drawn_and_saved(folder, tmp_path):
    found = rows("chains", folder, "--plot", tmp_path / "plot.html", "--save", tmp_path / "model")
    assert ["X meet", "X court", "X kiss", "X propose", "X marry", "X hug"] in [row["events"] for row in found]
    assert (tmp_path / "plot.html").read_text().count("<figure>") == len(found)
    assert len(EventChains.load(tmp_path / "model").narrative_chains()) == len(found)


def test_write_takes_turns_and_keeps_the_story(folder, tmp_path):
    result = story("write", folder, "--out", tmp_path / "mine.txt", typed="I met Clara at a dance.\n9\n1\n\n")
    assert result.stdout == "I met Clara at a dance. I courted Clara with sweet roses.\n"
    assert (tmp_path / "mine.txt").read_text() == "I met Clara at a dance.\nI courted Clara with sweet roses.\n"
    assert "No sentence has that number." in result.stderr


def test_write_trains_a_reranker_that_choose_can_use(folder, tmp_path):
    assert story("write", folder, "--train", tmp_path / "model", typed="").exit_code == 0
    sentences = ["Tom robbed the bank with a pistol."]
    endings = ["Tom kissed Mary under the moon.", "The detective Mary arrested Tom near the vault."]
    file = json_lines(tmp_path / "puzzles.jsonl", {"id": 1, "sentences": sentences, "endings": endings})
    assert rows("choose", file, "--model-file", tmp_path / "model") == [{"id": 1, "answer": 1}]


def test_write_refuses_texts_that_are_not_stories(tmp_path):
    (tmp_path / "faq.txt").write_text("How do I install this? I am using version 2 and it does not work. Any ideas?")
    assert "--keep-all" in refusal("write", tmp_path)


def test_choose_answers_each_line_whatever_the_order_of_its_endings(tmp_path):
    swapped = PUZZLE | {"id": 7, "endings": PUZZLE["endings"][::-1], "answer": 1}
    odd = {"id": "odd", "sentences": ["?", " "], "endings": ["..."]}
    assert rows("choose", json_lines(tmp_path / "puzzles.jsonl", PUZZLE, swapped, odd)) == [
        {"id": "contest", "answer": 1},
        {"id": 7, "answer": 0},
        {"id": "odd", "answer": 0},
    ]


@pytest.mark.parametrize("change", [{"endings": []}, {"sentences": "One string."}, {"endings": ["a" * 2001]}])
def test_choose_names_the_bad_line_and_field(tmp_path, change):
    message = refusal("choose", json_lines(tmp_path / "puzzles.jsonl", PUZZLE, PUZZLE | change), "--json")
    assert "puzzles.jsonl, line 2" in message and next(iter(change)) in message


@pytest.mark.parametrize("command", ["descriptors", "personas", "chains"])
def test_a_learner_asks_for_more_than_one_short_story(command, tmp_path):
    (tmp_path / "short.txt").write_text(plot("wedding", 0))
    assert "stories" in refusal(command, tmp_path, "--save", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_it_refuses_to_write_over_a_story_or_into_a_missing_folder(folder, tmp_path):
    assert "is one of the stories" in refusal("chains", folder, "--plot", folder / "trial0.txt")
    assert "there is no folder" in refusal("chains", folder, "--plot", tmp_path / "absent" / "plot.html")
    assert "the same file" in refusal("chains", folder, "--plot", tmp_path / "out", "--save", tmp_path / "out")
