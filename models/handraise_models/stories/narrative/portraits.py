"""Gathers the words that a story attaches to each character, by role, for the persona model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from handraise_models.stories.narrative.words import is_content
from handraise_models.stories.text.story import Gender, Story

# The paper's four, and the other nouns and adjectives of the sentences that mention a character.
ROLES = ("agent", "patient", "possessive", "predicative", "setting")
FEWEST_WORDS = 3  # In the paper's four roles.


@dataclass(frozen=True)
class Portrait:
    """What a character does, has done to them, has, is and is near: pairs of one of ROLES and a word."""

    story: str
    author: str
    name: str
    words: Sequence[tuple[str, str]]
    gender: Gender = Gender.UNKNOWN


def find_portraits(story: Story) -> dict[int, Portrait]:
    """By character number, for each of the cast with at least FEWEST_WORDS words."""
    tokens: dict[int, list[tuple[str, int]]] = defaultdict(list)
    for event in story.events:
        for role, characters in (("agent", event.agents), ("patient", event.patients)):
            for character in characters:
                tokens[character].append((role, event.verb))
    for role, attributes in (("possessive", story.possessives), ("predicative", story.predicatives)):
        for token, character in attributes:
            tokens[character].append((role, token))
    parse = story.parse
    described = [character for character in story.cast if len(tokens[character]) >= FEWEST_WORDS]
    taken = {token for found in tokens.values() for _, token in found} | story.character_at.keys()
    for sentence, present in zip(parse.sentences, story.sentence_characters, strict=True):
        setting = [
            ("setting", token) for token in sentence if parse.pos[token] in ("NOUN", "ADJ") and token not in taken
        ]
        for character in present:
            tokens[character] += setting
    return {
        character: Portrait(
            story.id,
            story.author,
            story.characters[character].name,
            [(role, parse.lemmas[token]) for role, token in tokens[character] if is_content(parse, token)],
            story.characters[character].gender,
        )
        for character in described
    }
