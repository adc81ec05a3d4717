"""The sentences that two parties share, and the features of each (section 4.4.1 of the dissertation)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from handraise_models.stories.relationships.parties import Party
from handraise_models.stories.relationships.tone import CHANNELS, CONTENT_WORDS, SIGNED_CHANNELS, Tone
from handraise_models.stories.text.lexicon import lexicon, sense_key
from handraise_models.stories.text.story import Event, Mention, Story

Floats = NDArray[np.float64]

# Each group is a set of words whose tone is summed on every channel.
TONE_GROUPS = (
    "acts",
    "surrogate acts",
    "adverbs",
    "surrogate adverbs",
    "between",
    "close by",
    "indirect acts",
    "feelings",
    "sentence",
    "to the other",
    "about the other",
)
CLOSE, MARGIN = 8, 4  # Tokens between two mentions that are close, and on either side of them.
FRAME_KINDS = ("positive", "negative", "relationship")
COUNTS = (
    "team",
    *(f"{scope}frames {kind}" for scope in ("", "surrogate ") for kind in FRAME_KINDS),
    "side by side",
    "with",
    "against",
    "kin",
    "spoken to",
    "spoken about",
    "alone",
)
FEATURES = (*(f"{group} {channel}" for group in TONE_GROUPS for channel in SIGNED_CHANNELS), *COUNTS)
PAPER_FEATURES = (
    "team",
    *(f"{group} {channel}{sign}" for group in TONE_GROUPS[:4] for channel in CHANNELS[:3] for sign in "+-"),
    "between connotation+",
    "between connotation-",
    *COUNTS[1:7],
)
"""F1 to F33, in order."""
_GROUP = {name: number for number, name in enumerate(TONE_GROUPS)}
_COUNT = {name: number for number, name in enumerate(COUNTS)}


@dataclass(frozen=True)
class Interactions:
    """One pair's shared sentences, in the order of the story."""

    a: Party
    b: Party
    sentences: list[int]
    features: Floats  # [sentence, FEATURES]
    words: list[list[str]]  # Section 5.3's actions, words between the two, and frames.

    def __len__(self) -> int:
        return len(self.sentences)

    def columns(self, names: Iterable[str]) -> Floats:
        return self.features[:, [FEATURES.index(name) for name in names]]


class StoryIndex:
    """A story arranged by sentence. Build one and ask it about many pairs."""

    def __init__(self, story: Story) -> None:
        self.story, self.parse, self.tone = story, story.parse, Tone(story)
        self._mentions = _bounds(story, [mention.head for mention in story.mentions])
        self._events = _bounds(story, [event.verb for event in story.events])
        self.speech_in = {
            sentence: speech
            for speech in story.speeches
            if speech.start < speech.end
            for sentence in range(self.parse.sentence_of(speech.start), self.parse.sentence_of(speech.end - 1) + 1)
        }
        self._sentences: dict[int, set[int]] = defaultdict(set)
        for sentence, present in enumerate(story.sentence_characters):
            for character in present:
                self._sentences[character].add(sentence)
        for sentence, speech in self.speech_in.items():
            self._sentences[speech.speaker].add(sentence)

    def sentences_of(self, party: Party) -> set[int]:
        """Those that mention the party, or that it speaks."""
        return set().union(*(self._sentences.get(character, ()) for character in party.characters))

    def mentions_in(self, sentence: int) -> list[Mention]:
        return self.story.mentions[self._mentions[sentence] : self._mentions[sentence + 1]]

    def events_in(self, sentence: int) -> list[Event]:
        return self.story.events[self._events[sentence] : self._events[sentence + 1]]

    def interactions(self, a: Party, b: Party) -> Interactions:
        a, b = _apart(a, b)
        shared = sorted(self.sentences_of(a) & self.sentences_of(b))
        side = dict.fromkeys(a.characters, 1) | dict.fromkeys(b.characters, 2)
        readings = [_Reading(self, sentence, side) for sentence in shared]
        spans = [(row, *span) for row, reading in enumerate(readings) for span in reading.spans]
        rows, groups, starts, ends = np.array(spans, dtype=np.intp).reshape(-1, 4).T
        tones = np.zeros((len(shared), len(TONE_GROUPS), len(SIGNED_CHANNELS)))
        np.add.at(tones, (rows, groups), self.tone.between(starts, ends))
        counts = np.array([reading.counts for reading in readings]).reshape(len(shared), len(COUNTS))
        features = np.hstack([tones.reshape(len(shared), len(FEATURES) - len(COUNTS)), counts])
        return Interactions(a, b, shared, features, [reading.words() for reading in readings])


_BOTH = 3  # The two sides are the bits 1 and 2.


class _Reading:
    """One sentence, read for one pair."""

    def __init__(self, index: StoryIndex, sentence: int, side: dict[int, int]) -> None:
        self.parse, self.side, self.at = index.parse, side, index.story.character_at
        self.spans: list[tuple[int, int, int]] = []
        self.counts = [0] * len(COUNTS)
        self._tokens: set[int] = set()
        self._frames: list[str] = []
        tokens, mentions = self.parse.sentences[sentence], index.mentions_in(sentence)
        ours = [mention for mention in mentions if mention.character in side]
        is_alone = all(m.character in side or not index.story.characters[m.character].is_person for m in mentions)
        self.counts[_COUNT["alone"]] = is_alone
        self._add("sentence", tokens.start, tokens.stop)
        for event in index.events_in(sentence):
            self._read_event(event, is_alone)
        for first, second in pairwise(ours):
            if side[first.character] != side[second.character] and first.end < second.start:
                self._add("between", first.end, second.start)
                self._tokens.update(range(first.end, second.start))
                if second.start - first.end <= CLOSE:
                    self._add(
                        "close by", max(tokens.start, first.start - MARGIN), min(tokens.stop, second.end + MARGIN)
                    )
        for mention in ours:
            self._read_mention(mention)
        self._read_frames(index.tone.frames_in(tokens))
        if (speech := index.speech_in.get(sentence)) and speech.speaker in side:
            is_direct = self._sides([speech.speaker, speech.addressee]) == _BOTH
            self.counts[_COUNT["spoken to" if is_direct else "spoken about"]] = 1
            self._add("to the other" if is_direct else "about the other", tokens.start, tokens.stop)

    def words(self) -> list[str]:
        parse = self.parse
        tokens = sorted(self._tokens)
        return [parse.lemmas[token] for token in tokens if parse.pos[token] in CONTENT_WORDS] + self._frames

    def _sides(self, characters: Iterable[int | None]) -> int:
        sides = 0
        for character in characters:
            sides |= self.side.get(character, 0) if character is not None else 0
        return sides

    def _add(self, group: str, start: int, end: int | None = None) -> None:
        self.spans.append((_GROUP[group], start, start + 1 if end is None else end))

    def _read_event(self, event: Event, is_alone: bool) -> None:
        agents, patients = self._sides(event.agents), self._sides(event.patients)
        if _BOTH in (agents, patients):
            self.counts[_COUNT["team"]] = 1
        elif agents | patients == _BOTH:
            self._add_action("", event.verb)
        elif agents | patients:
            if agents | patients | self._sides(event.obliques) == _BOTH:
                self._add("indirect acts", event.verb)
            if is_alone:
                self._add_action("surrogate ", event.verb)

    def _add_action(self, scope: str, verb: int) -> None:
        self._tokens.add(verb)
        self._add(f"{scope}acts", verb)
        for child in self.parse.children(verb):
            if self.parse.deps[child] == "advmod":
                self._add(f"{scope}adverbs", child)

    def _read_mention(self, mention: Mention) -> None:
        parse, own = self.parse, self.side[mention.character]
        dep, governor = parse.deps[mention.head], parse.heads[mention.head]
        if dep == "conj" and own | self._sides([self.at.get(governor)]) == _BOTH:
            self.counts[_COUNT["side by side"]] = 1
        elif dep == "pobj" and parse.lowered[governor] in ("with", "against"):
            self.counts[_COUNT[parse.lowered[governor]]] = 1
        elif dep == "poss" and own | self._sides(self._arguments(governor)) == _BOTH:
            # "His hatred of Tom", "her friend Becky", "Sid is Tom's brother".
            self._add("feelings", governor)
            self.counts[_COUNT["kin"]] |= parse.lemmas[governor] in lexicon().kin_nouns

    def _arguments(self, token: int) -> Iterator[int | None]:
        """The characters that a word stands for or governs, directly or through a preposition or "is"."""
        parse = self.parse
        yield self.at.get(token)
        if parse.deps[token] in ("appos", "compound"):
            yield self.at.get(parse.heads[token])
        for child in parse.children(parse.heads[token] if parse.deps[token] == "attr" else token):
            yield self.at.get(child)
            if parse.deps[child] in ("prep", "agent"):
                yield from map(self.at.get, parse.children(child))

    def _read_frames(self, tokens: Sequence[int]) -> None:
        """With no frame parser, a word's grammatical arguments stand in for its frame's elements."""
        parse, known = self.parse, lexicon()
        for token in tokens:
            is_ours = bool(self._sides(self._arguments(token)))
            for frame in known.frames[sense_key(parse.lemmas[token], parse.pos[token])]:
                for kind in known.frame_kinds[frame]:
                    if kind == "ambiguous":
                        connotation = known.polarity.get(parse.lemmas[token], (0.0,))[0]
                        kind = "positive" if connotation >= 0 else "negative"
                    self.counts[_COUNT[f"surrogate frames {kind}"]] += 1
                    self.counts[_COUNT[f"frames {kind}"]] += is_ours
                if is_ours:
                    self._tokens.add(token)
                    self._frames.append(frame.replace("_", " "))


def _bounds(story: Story, tokens: Sequence[int]) -> list[int]:
    """Where each sentence's part of a sorted list of tokens begins."""
    bounds: list[int] = np.searchsorted(tokens, [*story.parse.sentence_starts, len(story.parse)]).tolist()
    return bounds


def _apart(a: Party, b: Party) -> tuple[Party, Party]:
    """A character that both names match goes to the one that matches fewer."""
    if len(a.characters) <= len(b.characters):
        return a, b._replace(characters=b.characters - a.characters)
    return a._replace(characters=a.characters - b.characters), b
