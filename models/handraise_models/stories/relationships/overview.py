"""Everything that the shipped models say about a story's pairs, in one call."""

from collections.abc import Sequence
from dataclasses import dataclass

from handraise_models.errors import HandraiseError
from handraise_models.stories.relationships.changes import Segment, arcs_of
from handraise_models.stories.relationships.pairs import Pair, describe_pairs, main_pairs
from handraise_models.stories.relationships.parties import LEADING_PARTS, Directory, Party
from handraise_models.stories.relationships.signs import FRIENDLY, HOSTILE, is_clear, margins_of, sign_of
from handraise_models.stories.text.coreference import SHORT_STORY
from handraise_models.stories.text.story import Story

IN_WORDS = {FRIENDLY: "friendly", HOSTILE: "hostile"}
_ANYONE = frozenset("man men woman women boy girl child lady gentleman fellow person narrator".split())


@dataclass(frozen=True)
class Relationship:
    pair: Pair
    margin: float  # How far the pair is on the friendly side.
    arc: list[Segment]

    @property
    def sign(self) -> int:
        return sign_of(self.margin)

    @property
    def is_clear(self) -> bool:
        return is_clear(self.margin)

    @property
    def changes(self) -> bool:
        return len(self.arc) > 1

    @property
    def verdicts(self) -> list[str]:
        """A word for each stretch of the arc. A pair that changes is told by its course, and not by its one sign."""
        if self.changes:
            return [IN_WORDS[segment.sign] for segment in self.arc]
        return [IN_WORDS[self.sign] if self.is_clear else "unclear"]

    @property
    def summary(self) -> str:
        """Such as "hostile, then friendly"."""
        return ", then ".join(self.verdicts)


def find_pairs(story: Story, names: Sequence[tuple[str, str]] | None = None) -> list[Pair]:
    """The named pairs, or else the main ones."""
    if names is None:
        main = [(a, b) for a, b in main_pairs(story) if not (_is_passing(story, a) or _is_passing(story, b))]
        if not (pairs := describe_pairs(story, main)):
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


def _is_passing(story: Story, party: Party) -> bool:
    """Outside a novel's leading parts, "the man" is many people, and "the narrator" is a stray "I"."""
    is_anyone = party.name.split()[-1] in _ANYONE
    return is_anyone and min(party.characters) >= LEADING_PARTS and len(story.parse) > SHORT_STORY


def relationships(story: Story, names: Sequence[tuple[str, str]] | None = None) -> list[Relationship]:
    pairs = find_pairs(story, names)
    margins = margins_of(pairs)
    return list(map(Relationship, pairs, margins, arcs_of(pairs, margins)))
