"""Picks the sentences that best show why a stretch of a relationship is friendly or hostile."""

import numpy as np

from handraise_models.stories.relationships.changes import Segment
from handraise_models.stories.relationships.interactions import Floats
from handraise_models.stories.relationships.pairs import Pair
from handraise_models.stories.text.story import Story

# Words that link the two say more than words that merely share their sentence.
_TELLING = {"acts": 3.0, "feelings": 2.0, "indirect acts": 2.0, "close by": 1.5, "between": 0.5, "sentence": 0.4}
COMFORTABLE_LENGTH = 35  # Tokens.


def sentence_warmth(pair: Pair) -> Floats:
    """For each shared sentence, its goodwill less its ill will."""
    good, ill = (pair.interactions.columns(f"{group} stance{sign}" for group in _TELLING) for sign in "+-")
    return np.asarray((good - ill) @ list(_TELLING.values()))


def telling_sentences(story: Story, pair: Pair, segment: Segment, count: int) -> list[int]:
    """In the order of the story. There may be none: a sign can rest on other pairs, or on each character's conduct."""
    shared = slice(segment.shared.start, segment.shared.stop)
    sentences = pair.interactions.sentences[shared]
    lengths = np.array([len(story.parse.sentences[sentence]) for sentence in sentences])
    strengths = segment.sign * sentence_warmth(pair)[shared] / np.maximum(1, lengths / COMFORTABLE_LENGTH)
    return sorted(sentences[n] for n in np.argsort(-strengths, kind="stable")[:count] if strengths[n] > 0)
