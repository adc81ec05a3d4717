"""What the pipeline knows about one story. Tokens, sentences and characters are referred to by position."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from handraise_models.stories.text.parse import Parse

NOBODY = -1


class Gender(IntEnum):
    UNKNOWN = 0
    MALE = 1
    FEMALE = 2

    def clashes(self, other: "Gender") -> bool:
        return bool(self and other and self != other)


class Kind(IntEnum):
    """The form of a mention."""

    NAME = 0
    NOUN = 1
    PRONOUN = 2


@dataclass(frozen=True)
class Document:
    """A story before analysis."""

    id: str
    text: str
    title: str = ""
    author: str = ""
    cast: tuple[str, ...] = ()  # Names known to be characters, which helps with a talking pitcher or a duke of Kent.


class Mention(NamedTuple):
    start: int
    end: int
    head: int
    kind: Kind
    character: int


@dataclass(frozen=True, slots=True)
class Character:
    """Anyone referred to, down to one passing "a sailor"."""

    name: str
    aliases: tuple[str, ...]  # The names that the text uses, commonest first. Empty for "the old woman".
    gender: Gender
    mentions: int
    is_person: bool  # False for a crowd ("they", "the sailors") and for a pronoun that was never tied to anyone.
    is_narrator: bool = False


class Event(NamedTuple):
    """A verb with at least one character as agent or patient. A passive's subject is a patient."""

    verb: int
    agents: tuple[int, ...]
    patients: tuple[int, ...]
    obliques: tuple[int, ...]  # Reached through a preposition: "laughed at her".
    negated: bool


class Attribute(NamedTuple):
    """The head of something that a character has ("her sword") or is ("she was brave", "poor Tom")."""

    token: int
    character: int


class Speech(NamedTuple):
    """A quotation, or one turn in a play."""

    start: int
    end: int
    speaker: int  # NOBODY where unknown.
    addressee: int


@dataclass(frozen=True, eq=False, repr=False)
class Story:
    """Every list but `characters`, which has the most mentioned first, is in the order of the text."""

    id: str
    title: str
    author: str
    parse: Parse
    is_play: bool
    characters: list[Character]
    mentions: list[Mention]
    speeches: list[Speech]
    events: list[Event]
    possessives: list[Attribute]
    predicatives: list[Attribute]

    @cached_property
    def cast(self) -> list[int]:
        """The characters worth listing: those with a name, the narrator, and anyone else who keeps coming back."""
        regular = max(2, self.characters[0].mentions // 10) if self.characters else 0
        return [
            number
            for number, character in enumerate(self.characters)
            if character.is_person and (character.aliases or character.is_narrator or character.mentions >= regular)
        ]

    @cached_property
    def character_at(self) -> dict[int, int]:
        """From the head token of each mention to its character."""
        return {mention.head: mention.character for mention in self.mentions}

    @cached_property
    def sentence_characters(self) -> list[set[int]]:
        """Who is mentioned in each sentence."""
        present: list[set[int]] = [set() for _ in self.parse.sentence_starts]
        for mention in self.mentions:
            present[self.parse.sentence_of(mention.head)].add(mention.character)
        return present
