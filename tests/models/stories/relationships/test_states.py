import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handraise_models.errors import HandraiseError
from handraise_models.stories.relationships.states import (
    RelationshipStates,
    course_distance,
    course_of,
    nearest_courses,
)

LOVE, WAR = ["love", "kiss", "marry", "wedding"], ["kill", "attack", "fight", "murder"]
paths = st.lists(st.integers(0, 3), min_size=1, max_size=12)


def test_it_finds_planted_kinds_and_their_words(tmp_path):
    rng = np.random.default_rng(0)
    pairs = [[rng.choice(words, 3).tolist() for words in [WAR] * 4 + [LOVE] * 4] for _ in range(8)]
    RelationshipStates(2, 5).fit_words(pairs).save(tmp_path / "states")
    model = RelationshipStates.load(tmp_path / "states")
    silent, (war, love) = model.predict_words([[], [["slay", "battle"], ["bride", "romance"]]])
    assert not len(silent)
    assert (set(model.words_[war]), set(model.words_[love])) == (set(WAR), set(LOVE))


def test_it_refuses_to_learn_from_too_little():
    with pytest.raises(HandraiseError, match="too little"):
        RelationshipStates(4).fit_words([[LOVE] * 6])


def test_it_likens_pairs_that_run_the_same_course_at_any_length():
    others = [course_of(np.array(path)) for path in ([1, 0], [0] * 7, [0] * 50 + [1] * 50)]
    assert nearest_courses(course_of(np.array([0, 1])), others) == [(2, 0), (1, 0.5), (0, 1)]


@given(paths, paths)
def test_it_measures_distance_alike_both_ways(one, other):
    assert 0 <= course_distance(one, other) == course_distance(other, one) <= 1
    assert (course_distance(one, other) == 0) == (one == other)
