import numpy as np
import pytest

from handraise_models.errors import HandraiseError
from handraise_models.stories.narrative.continuation.examples import (
    DISTANT,
    Puzzle,
    next_sentence_examples,
    puzzle_choices,
)
from handraise_models.stories.narrative.continuation.reranker import Reranker
from handraise_models.stories.narrative.continuation.sentences import Choice, read_sentences
from handraise_models.stories.narrative.continuation.translation import learn_translations, translation_gains
from handraise_models.stories.narrative.weights import ENDINGS
from tests.support.narratives import MEN, parsed
from tests.support.stories import needs_parser

pytestmark = needs_parser

# Nothing but the training pairs links a cause to its effect.
CAUSES = ["kettle", "violin", "ladder", "carpet"]
EFFECTS = ["tiger", "passport", "onion", "glacier"]


def sentences(*texts):
    return [read_sentences(parse)[0] for parse in parsed(*texts)]


def planted(firsts, seconds, count, seed):
    """Choices in which the right second sentence has the first one's number."""
    rng = np.random.default_rng(seed)
    choices, answers = [], []
    for _ in range(count):
        offered, answer = rng.permutation(len(firsts))[:3], int(rng.integers(3))
        choices.append(Choice([firsts[offered[answer]]], [seconds[number] for number in offered]))
        answers.append(answer)
    return choices, answers


@pytest.fixture(scope="module")
def translated():
    firsts, seconds = (sentences(*(f"She saw the {noun}." for noun in nouns)) for nouns in (CAUSES, EFFECTS))
    return Reranker().fit(*planted(firsts, seconds, 120, seed=0)), *planted(firsts, seconds, 30, seed=1)


def test_it_learns_planted_word_translations(translated):
    model, choices, answers = translated
    assert model.predict(choices) == answers


def test_it_learns_from_the_entity_grid_that_a_subject_carries_on():
    def carried_on(names, count):
        firsts = sentences(*(f"{name} opened the door." for name in names))
        return planted(firsts, sentences(*(f"{name} smiled at the crowd." for name in names)), count, seed=0)

    choices, answers = carried_on(MEN[3:], 20)
    assert Reranker().fit(*carried_on(MEN[:3], 60)).predict(choices) == answers


def test_a_saved_model_gives_the_same_scores(translated, tmp_path):
    model, choices, _ = translated
    model.save(tmp_path / "model")
    assert np.array_equal(
        Reranker.load(tmp_path / "model").decision_function(choices), model.decision_function(choices)
    )


def test_a_score_depends_on_neither_the_other_candidates_nor_the_other_choices(translated):
    model, choices, _ = translated
    (alone,) = model.decision_function([Choice(choices[5].context, choices[5].candidates[:0:-1])])
    assert alone == pytest.approx(model.decision_function(choices)[5][:0:-1], abs=1e-5)


def test_it_refuses_too_few_examples(translated):
    _, choices, answers = translated
    with pytest.raises(HandraiseError, match="at least 20 examples, and has 3"):
        Reranker().fit(choices[:3], answers[:3])


def test_translation_explains_away_a_word_that_always_comes_along():
    sources, targets, shares = [[0, 2], [1, 2]] * 20, [[3], [4]] * 20, np.full(5, 0.2)
    table = learn_translations(sources, targets, shares)
    assert table[0, 3] > 0.9 and table[2, 3] < 0.5
    right, wrong, empty = translation_gains(table, [[0], [0], []], [[3], [4], [3]], shares)
    assert right > empty == 0 > wrong


def test_an_example_sets_the_next_sentence_against_a_distant_one():
    choices, answers = next_sentence_examples(parsed(" ".join(f"She counted {n} sheep." for n in range(14))))
    assert len(choices) == 13 and set(answers) == {0, 1}
    for choice, answer in zip(choices, answers, strict=True):
        last, right, wrong = (
            int(each.words[2])
            for each in (choice.context[-1], choice.candidates[answer], choice.candidates[1 - answer])
        )
        assert right == last + 1 and abs(wrong - right) >= DISTANT


def test_the_shipped_weights_read_the_story_and_not_only_the_endings():
    endings = ["Anna was delighted.", "Anna was miserable."]
    happy = ["Anna entered a contest.", "She sang beautifully.", "The judges loved her.", "She won a wonderful prize."]
    sad = ["Anna entered a contest.", "She sang badly.", "The judges hated her.", "She lost and cried in shame."]
    choices = puzzle_choices([Puzzle(1, happy, endings), Puzzle(2, sad, endings)])
    assert Reranker.load(ENDINGS).predict(choices) == [0, 1]
