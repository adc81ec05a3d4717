"""Picks the sentences that best show why a stretch of a relationship is friendly or hostile."""

from itertools import product

import numpy as np

from handraise_models.stories.relationships.changes import Segment
from handraise_models.stories.relationships.interactions import Floats, StoryIndex
from handraise_models.stories.relationships.links import linking_words
from handraise_models.stories.relationships.pairs import Pair
from handraise_models.stories.relationships.tone import STANCE
from handraise_models.stories.text.story import Kind

# Words that link the two say more than words that merely share their sentence.
_TELLING = {"acts": 3.0, "feelings": 2.0, "indirect acts": 2.0, "close by": 1.5, "between": 0.5, "sentence": 0.4}
COMFORTABLE_LENGTH = 35  # Tokens.
MOST_MENTIONS = 8  # Of each of the two, that are tried in one sentence.
PRONOUN_TRUST = 0.5  # Someone whom the sentence does not name may be the wrong person.
COMPANY_TRUST = 0.7  # With each other person in it, a sentence is less likely to be about the two.
WEAKEST_LINK = 0.2
SETTING = 0.05  # How much the warmth of the whole sentence counts, beside that of the words that link the two.


def sentence_warmth(pair: Pair) -> Floats:
    """For each shared sentence, its goodwill less its ill will."""
    good, ill = (pair.interactions.columns(f"{group} stance{sign}" for group in _TELLING) for sign in "+-")
    return np.asarray((good - ill) @ list(_TELLING.values()))


def telling_sentences(index: StoryIndex, pair: Pair, segment: Segment, count: int) -> list[int]:
    """Those in which a word of goodwill or of ill will links the two, in the order of the story.

    There may be none: a sign can rest on other pairs, or on each character's conduct.
    """
    warmths, strengths = segment.sign * sentence_warmth(pair), {}
    for position in segment.shared:
        sentence = pair.interactions.sentences[position]
        tokens = index.parse.sentences[sentence]
        is_told = warmths[position] > 0 and "?" not in index.parse.words[tokens.start : tokens.stop]
        if is_told and (link := _strongest_link(index, pair, sentence, segment.sign)) > WEAKEST_LINK:
            strengths[sentence] = (link + SETTING * warmths[position]) / max(1, len(tokens) / COMFORTABLE_LENGTH)
    return sorted(sorted(strengths, key=lambda sentence: -strengths[sentence])[:count])


def _strongest_link(index: StoryIndex, pair: Pair, sentence: int, sign: int) -> float:
    """Strengths are squared, so that one "loved" or "betrayed" outweighs "visited" and "refused"."""
    mentions = index.mentions_in(sentence)
    sides = [[m for m in mentions if m.character in party.characters][:MOST_MENTIONS] for party in (pair.a, pair.b)]
    strongest = 0.0
    for one, other in product(*sides):
        words = linking_words(index.parse, one.head, other.head, index.story.character_at)
        good, ill = (index.tone.between(words, np.add(words, 1))[:, STANCE] ** 2).sum(axis=0)
        strongest = max(strongest, sign * (good - ill))
    unnamed = sum(all(mention.kind != Kind.NAME for mention in side) for side in sides)
    others = {mention.character for mention in mentions} - pair.a.characters - pair.b.characters
    return strongest * PRONOUN_TRUST**unnamed * COMPANY_TRUST ** len(others)
