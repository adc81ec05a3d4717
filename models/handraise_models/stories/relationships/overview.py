"""Everything that the shipped models say about a story's pairs, in one call."""

from collections.abc import Sequence
from dataclasses import dataclass

from handraise_models.errors import HandraiseError
from handraise_models.stories.relationships.changes import Segment, arcs_of
from handraise_models.stories.relationships.pairs import Pair, describe_pairs
from handraise_models.stories.relationships.parties import Directory
from handraise_models.stories.relationships.signs import FRIENDLY, signs_of
from handraise_models.stories.text.story import Story


@dataclass(frozen=True)
class Relationship:
    pair: Pair
    sign: int
    arc: list[Segment]

    @property
    def changes(self) -> bool:
        return len(self.arc) > 1

    @property
    def summary(self) -> str:
        """Such as "hostile, then friendly"."""
        return ", then ".join(map(sign_in_words, [segment.sign for segment in self.arc] or [self.sign]))


def sign_in_words(sign: int) -> str:
    return "friendly" if sign == FRIENDLY else "hostile"


def find_pairs(story: Story, names: Sequence[tuple[str, str]] | None = None) -> list[Pair]:
    """The named pairs, or else the main ones."""
    if names is None:
        if not (pairs := describe_pairs(story)):
            problem = "no two characters who share a sentence" if story.cast else "no characters"
            raise HandraiseError(
                f"Found {problem} in {story.title or 'the text'}, so there is no relationship to read."
            )
        return pairs
    parties = Directory(story).find_pairs(names)
    if not story.cast and not any(a.characters or b.characters for a, b in parties):
        raise HandraiseError(
            f"Found no characters in {story.title or 'the text'}, so there is no relationship to read."
        )
    return describe_pairs(story, parties)


def relationships(story: Story, names: Sequence[tuple[str, str]] | None = None) -> list[Relationship]:
    pairs = find_pairs(story, names)
    signs = signs_of(pairs)
    return list(map(Relationship, pairs, signs, arcs_of(pairs, signs)))
