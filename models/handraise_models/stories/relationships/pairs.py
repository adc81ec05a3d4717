"""Sums up everything a story says about a pair as one row of numbers, comparable between a fable and a novel."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from handraise_models.stories.relationships.interactions import COUNTS, TONE_GROUPS, Floats, Interactions, StoryIndex
from handraise_models.stories.relationships.parties import Party, party_of
from handraise_models.stories.relationships.tone import STANCE
from handraise_models.stories.text.names import read_name
from handraise_models.stories.text.story import NOBODY, Gender, Story

TRAITS = ("does", "does to others", "suffers", "is", "has", "says", "is called", "manner", "surroundings")
LEANINGS = (*TONE_GROUPS, "nearby", *(f"{which} {trait}" for which in ("worse", "better") for trait in TRAITS))
RELATIVE = (*LEANINGS, *(f"{group} {will}" for group in TONE_GROUPS for will in ("goodwill", "ill will")))
FEATURES = (
    *RELATIVE,
    *COUNTS,
    *("shared", "closeness", "never meet", "greater prominence", "lesser prominence"),
    *("two men", "two women", "man and woman", "same surname", "nameless", "formal"),
)
# Which way each of FEATURES may count, or 0 for either. They overlap so much that a free fit rewards some ill will.
DIRECTIONS = tuple(
    -1 if name.endswith(("ill will", "negative", "against")) else int(name in RELATIVE or name.endswith("positive"))
    for name in FEATURES
)
DOUBT = 2.0  # Neutral words added to each group, so that one word does not decide a leaning.
NEARBY = 2  # Sentences.
LEADING_CHARACTERS = 14
MOST_PAIRS = 40
SLIGHTEST_PAIR = 1 / 60  # Of the sentences that the closest pair shares.


@dataclass(frozen=True)
class Pair:
    interactions: Interactions
    features: Floats  # FEATURES

    @property
    def a(self) -> Party:
        return self.interactions.a

    @property
    def b(self) -> Party:
        return self.interactions.b

    @property
    def is_in_text(self) -> bool:
        return bool(self.a.characters and self.b.characters)


def main_pairs(story: Story) -> list[tuple[Party, Party]]:
    """The pairs of leading characters that share sentences, those that share most first."""
    leading = set(story.cast[:LEADING_CHARACTERS])
    shared = Counter(pair for who in story.sentence_characters for pair in combinations(sorted(who & leading), 2))
    fewest = max(shared.values(), default=0) * SLIGHTEST_PAIR
    return [(party_of(story, a), party_of(story, b)) for (a, b), n in shared.most_common(MOST_PAIRS) if n >= fewest]


def describe_pairs(story: Story, parties: Iterable[tuple[Party, Party]] | None = None) -> list[Pair]:
    """The story's main pairs, or those given.

    Tones are measured against the main pairs', since every pair in a war story is surrounded by hard words.
    """
    describe = cache(_Profiles(StoryIndex(story)).pair)
    main = main_pairs(story)
    typical = np.zeros(len(FEATURES))
    for a, b in main:
        typical[: len(RELATIVE)] += describe(a, b).features[: len(RELATIVE)] / (len(main) + DOUBT)
    pairs = [describe(a, b) for a, b in (main if parties is None else parties)]
    return [Pair(pair.interactions, pair.features - typical) for pair in pairs]


def leaning(goodwill_and_ill_will: Floats) -> Floats:
    """From -1 where every word is hostile to 1. The last axis holds the two sums."""
    good, ill = np.moveaxis(goodwill_and_ill_will, -1, 0)
    return np.asarray((good - ill) / (good + ill + DOUBT))


class _Profiles:
    def __init__(self, index: StoryIndex) -> None:
        self.index, self.story = index, index.story
        starts = [*index.parse.sentence_starts, len(index.parse)]
        self.sentence_stances = index.tone.between(starts[:-1], starts[1:])[:, STANCE]
        self.traits = self._traits()
        self.most = len(index.sentences_of(party_of(self.story, 0))) if self.story.characters else 0

    def pair(self, a: Party, b: Party) -> Pair:
        met = self.index.interactions(a, b)
        a, b, n = met.a, met.b, len(met)
        sums = met.features.sum(axis=0)
        stances = sums[: -len(COUNTS)].reshape(len(TONE_GROUPS), -1)[:, STANCE]
        ours, theirs = (self.index.sentences_of(party) for party in (a, b))
        nearby = self.sentence_stances[list(_near(ours, theirs) | _near(theirs, ours))].sum(axis=0)
        traits = [leaning(self.traits[list(party.characters)].sum(axis=0)) for party in (a, b)]
        fewer, more = sorted([len(ours), len(theirs)])
        most = max(self.most, more, 1)
        features = [
            leaning(np.vstack([stances, nearby])),
            np.minimum(*traits),
            np.maximum(*traits),
            np.sqrt(np.maximum(stances.ravel(), 0) / (n + DOUBT)),
            np.sqrt(sums[-len(COUNTS) :] / (n + DOUBT)),
            [np.log1p(n) / np.log1p(most), n / (fewer + DOUBT), n == 0, np.sqrt(more / most), np.sqrt(fewer / most)],
            self._who_they_are(a, b),
        ]
        return Pair(met, np.concatenate(features))

    def _who_they_are(self, a: Party, b: Party) -> list[float]:
        leads = [self.story.characters[min(party.characters)] for party in (a, b) if party.characters]
        genders = sorted(character.gender for character in leads)
        return [
            genders == [Gender.MALE, Gender.MALE],
            genders == [Gender.FEMALE, Gender.FEMALE],
            genders == [Gender.MALE, Gender.FEMALE],
            bool(self._surnames(a) & self._surnames(b)),
            sum(not character.aliases for character in leads),
            sum(bool(read_name(character.name).title) for character in leads),
        ]

    def _surnames(self, party: Party) -> set[str]:
        usual = (alias for who in party.characters for alias in self.story.characters[who].aliases[:3])
        return {name.surname for name in map(read_name, [party.name, *usual]) if len(name.words) + bool(name.title) > 1}

    def _traits(self) -> Floats:
        """`[character, TRAITS, goodwill and ill will]`"""
        story, parse = self.story, self.index.parse
        words: dict[str, Sequence[tuple[int, int]]] = {
            "does": [(event.verb, who) for event in story.events for who in event.agents],
            "does to others": [(e.verb, who) for e in story.events if e.patients or e.obliques for who in e.agents],
            "suffers": [(event.verb, who) for event in story.events for who in event.patients],
            "is": story.predicatives,
            "has": story.possessives,
            "is called": [(mention.head, mention.character) for mention in story.mentions],
            "manner": [
                (child, event.agents[0])
                for event in story.events
                if event.agents
                for child in parse.children(event.verb)
                if parse.deps[child] == "advmod"
            ],
        }
        spans = {trait: [(token, token + 1, who) for token, who in found] for trait, found in words.items()}
        spans["says"] = [speech[:3] for speech in story.speeches if speech.speaker != NOBODY]
        spans["surroundings"] = [
            (tokens.start, tokens.stop, who)
            for tokens, present in zip(parse.sentences, story.sentence_characters, strict=True)
            for who in present
        ]
        traits = np.zeros((len(story.characters), len(TRAITS), 2))
        for trait, found in spans.items():
            starts, ends, who = np.array(found, dtype=np.intp).reshape(-1, 3).T
            np.add.at(traits[:, TRAITS.index(trait)], who, self.index.tone.between(starts, ends)[:, STANCE])
        return traits


def _near(sentences: set[int], others: set[int]) -> set[int]:
    return sentences & {other + step for other in others for step in range(-NEARBY, NEARBY + 1)}
