import re

import pytest

from handraise_models.stories.narrative import weights
from handraise_models.stories.narrative.continuation.reranker import Reranker
from handraise_models.stories.narrative.continuation.story_filter import StoryFilter


@pytest.mark.parametrize("path", [weights.ENDINGS, weights.NEXT_SENTENCE])
def test_a_shipped_reranker_holds_single_words_and_no_running_text(path):
    learned = vars(Reranker.load(path))
    assert [name for name, value in learned.items() if isinstance(value, list | str | dict)] == ["words_"]
    assert all(word.isalpha() for word in learned["words_"])


def test_the_shipped_filter_holds_no_two_words_in_a_row():
    assert not [name for name in StoryFilter.load(weights.STORY_FILTER).features_ if re.search("[a-z] [a-z]", name)]
