"""Finds the passages that two characters share, for the relationship modelling network."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from handraise_models.stories.narrative.words import is_content
from handraise_models.stories.text.story import Story

LONGEST_SPAN = 200  # Tokens, as in the paper.
SHORTEST_SPAN = 25
FEWEST_SPANS = 5
_SPANS_IN_A_STORY = 30  # A short story gets shorter spans, or it would have no course to follow.
_CROWD = 4  # Only so many of a span's most mentioned characters are paired.


@dataclass(frozen=True)
class Relationship:
    """Two characters of a book, and the words of each passage that mentions both, in order."""

    book: str
    a: str
    b: str
    spans: Sequence[Sequence[str]]


def find_relationships(story: Story) -> list[Relationship]:
    """The pairs that share at least FEWEST_SPANS passages, those with the most first."""
    parse, cast = story.parse, set(story.cast)
    shared = defaultdict(list)
    for tokens in _passages(story):
        mentioned = Counter(story.character_at[token] for token in tokens if story.character_at.get(token) in cast)
        words = [
            parse.lemmas[token] for token in tokens if is_content(parse, token) and token not in story.character_at
        ]
        for pair in combinations(sorted(character for character, _ in mentioned.most_common(_CROWD)), 2):
            shared[pair].append(words)
    return [
        Relationship(story.id, story.characters[a].name, story.characters[b].name, spans)
        for (a, b), spans in sorted(shared.items(), key=lambda item: -len(item[1]))
        if len(spans) >= FEWEST_SPANS
    ]


def _passages(story: Story) -> Iterator[range]:
    """Runs of whole sentences, which do not overlap."""
    length = max(SHORTEST_SPAN, min(LONGEST_SPAN, len(story.parse) // _SPANS_IN_A_STORY))
    start = 0
    for sentence in story.parse.sentences:
        if sentence.stop - start >= length or sentence.stop == len(story.parse):
            yield range(start, sentence.stop)
            start = sentence.stop
