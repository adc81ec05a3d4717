import numpy as np
import pytest

from handraise_models.stories.vectors import bags, embed, nearest_words

pytest.importorskip("tokenizers", reason="the word vectors come with the story extra")


@pytest.mark.parametrize("dimensions", [64, 256])
def test_it_puts_related_words_together(dimensions):
    words = ["wedding", "murder", "ship"]
    targets = embed(["kill", "boat", "marriage"], dimensions)
    assert nearest_words(targets, words, embed(words, dimensions), 1) == [["murder"], ["ship"], ["wedding"]]


def test_it_gives_any_text_a_unit_vector_and_empty_text_zeros():
    lengths = np.linalg.norm(embed(["zxqvw", "She left at dawn.", "物語", ""]), axis=1)
    assert lengths == pytest.approx([1, 1, 1, 0], abs=1e-5)
    assert embed([]).shape == (0, 256)


def test_it_counts_repeated_columns():
    assert bags([[2, 0, 2], []], 3).toarray().tolist() == [[1, 0, 2], [0, 0, 0]]
