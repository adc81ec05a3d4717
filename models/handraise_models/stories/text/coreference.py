"""Decides whom each reference means: names by their parts, "I" and "you" by who is speaking, the rest by antecedent."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from handraise_models.stories.text.antecedents import Candidates, Ints, Weights, is_vocative
from handraise_models.stories.text.names import TITLES, Name, group_aliases, is_short_for
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.text.quotes import Turn, find_quotations
from handraise_models.stories.text.references import Form, Reference
from handraise_models.stories.text.speakers import Dialogue
from handraise_models.stories.text.story import NOBODY, Gender, Speech

NARRATOR = 0
SHORTLIST = 6
PRONOUN_REACH = 12  # Tokens after a name in which "he" or "she" counts toward its gender.
CALLS_TO_NAME_THE_NARRATOR = 3


class Resolution(NamedTuple):
    characters: list[int]  # One for each reference. The numbers have gaps, and NARRATOR is the "I" outside speech.
    genders: list[Gender]  # By character.
    speeches: list[Speech]


class Coreference:
    """`references` are in the order of their heads."""

    def __init__(self, parse: Parse, references: Sequence[Reference], turns: Sequence[Turn]) -> None:
        self.parse, self.is_play = parse, bool(turns)
        self.spoken = [turn.speech for turn in turns] or find_quotations(parse)
        self.speech_of = _enclosing(self.spoken, [reference.head for reference in references])
        counts = Counter(reference.name for reference in references if reference.name)
        genders = _name_genders(references, counts)
        bearers = group_aliases(counts, genders)
        if turns:
            _expand_labels(
                bearers, counts, {r.name for r, inside in zip(references, self.speech_of, strict=True) if inside < 0}
            )
        self.genders = [Gender.UNKNOWN] * (len(bearers) + 1)
        for name, _ in reversed(counts.most_common()):
            self.genders[bearers[name] + 1] = genders[name] or self.genders[bearers[name] + 1]
        self.bearers = [bearers[r.name] + 1 if r.name else NOBODY for r in references]
        self.references = [
            reference._replace(gender=self.genders[bearer]) if reference.name else reference
            for reference, bearer in zip(references, self.bearers, strict=True)
        ]
        self.ranked = [number for number, reference in enumerate(references) if reference.form < Form.I]
        self.candidates = Candidates(
            parse,
            [self.references[number] for number in self.ranked],
            [self.bearers[number] for number in self.ranked],
            self.speech_of[self.ranked],
        )

    def resolve(self, weights: Weights) -> Resolution:
        characters, genders = self._by_antecedent(weights)
        spoken = self.speech_of.tolist()
        for number, reference in enumerate(self.references):
            if reference.form == Form.I and spoken[number] < 0:
                characters[number] = NARRATOR
        dialogue = Dialogue(self.parse, self.references, characters)
        speeches = dialogue.in_play(self.spoken) if self.is_play else dialogue.in_prose(self.spoken)
        strangers: dict[tuple[int, bool], int] = {}
        for number, (reference, inside) in enumerate(zip(self.references, spoken, strict=True)):
            is_called = inside >= 0 and reference.form == Form.NOUN and is_vocative(self.parse, reference)
            if characters[number] == NOBODY or is_called:
                is_speaker = reference.form == Form.I
                who = NOBODY if inside < 0 else speeches[inside].speaker if is_speaker else speeches[inside].addressee
                if who == NOBODY:
                    who = strangers.setdefault((inside, is_speaker), len(genders) + len(strangers))
                characters[number] = who
        genders += [Gender.UNKNOWN] * len(strangers)
        return self._with_narrator_named(Resolution(characters, genders, speeches))

    def _by_antecedent(self, weights: Weights) -> tuple[list[int], list[Gender]]:
        """Left to right, each reference joins the character on whom its candidates put the most weight."""
        scores = self.candidates.scores(weights)
        best = np.argsort(-scores, axis=1)[:, :SHORTLIST]
        top = np.take_along_axis(scores, best, axis=1)
        shortlists = np.take_along_axis(self.candidates.table, best, axis=1).tolist()
        chances = np.exp(top - top[:, :1]).tolist()
        genders, first_nameless = list(self.genders), len(self.genders)
        found: list[int] = []
        introduced: set[int] = set()
        named_later: dict[int, int] = {}
        for own, number in enumerate(self.ranked):
            bearer, gender = self.bearers[number], self.references[number].gender
            if bearer in introduced:
                found.append(bearer)
                continue
            votes = {NOBODY: 0.0}
            for candidate, chance in zip(shortlists[own], chances[own], strict=True):
                who = NOBODY if candidate in (own, -1) else named_later.get(found[candidate], found[candidate])
                if who == NOBODY or not (gender.clashes(genders[who]) or (bearer >= 0 and who < first_nameless)):
                    votes[who] = votes.get(who, 0.0) + chance
            who = max(votes, key=votes.__getitem__)
            if bearer >= 0:
                introduced.add(bearer)
                if who != NOBODY:
                    named_later[who] = bearer
                who = bearer
            elif who == NOBODY:
                who = len(genders)
                genders.append(gender)
            elif who >= first_nameless:
                genders[who] = genders[who] or gender
            found.append(who)
        characters = [NOBODY] * len(self.references)
        for number, who in zip(self.ranked, found, strict=True):
            characters[number] = named_later.get(who, who)
        return characters, genders

    def _with_narrator_named(self, resolution: Resolution) -> Resolution:
        """The narrator is whoever is often called by name in speech but hardly ever named in the narration."""
        characters, genders, speeches = resolution
        called: Counter[int] = Counter()
        narrated: Counter[int] = Counter()
        for reference, who, inside in zip(self.references, characters, self.speech_of.tolist(), strict=True):
            if inside < 0 and (reference.name or who == NARRATOR):
                narrated[who] += 1
            elif reference.name and is_vocative(self.parse, reference):
                called[who] += 1
        unnarrated = [
            who for who, count in called.most_common(3) if count >= max(CALLS_TO_NAME_THE_NARRATOR, 2 * narrated[who])
        ]
        if not unnarrated or narrated[NARRATOR] < max(narrated.values(), default=1):
            return resolution
        genders[NARRATOR] = genders[unnarrated[0]]

        def renamed(who: int) -> int:
            return NARRATOR if who == unnarrated[0] else who

        speeches = [Speech(start, end, renamed(speaker), renamed(to)) for start, end, speaker, to in speeches]
        return Resolution(list(map(renamed, characters)), genders, speeches)


def _enclosing(spans: Sequence[range], tokens: Sequence[int]) -> Ints:
    """The number of the span that holds each token, or -1."""
    numbers = np.searchsorted([span.start for span in spans], tokens, side="right") - 1
    ends = np.array([*(span.stop for span in spans), 0])
    return np.where(tokens < ends[numbers], numbers, -1).astype(np.int32)


def _name_genders(references: Sequence[Reference], counts: Counter[Name]) -> dict[Name, Gender]:
    """A title settles it. Otherwise the pronouns that come straight after a name can outvote the list of names."""
    votes: dict[Name, Counter[Gender]] = defaultdict(Counter)
    for name, following in pairwise(references):
        if name.name and following.form == Form.HE_OR_SHE and following.head - name.head <= PRONOUN_REACH:
            votes[name.name][following.gender] += 1
    genders = {}
    for name in counts:
        listed, tally = name.gender, votes[name]
        tally[listed] += 4
        male, female = tally[Gender.MALE], tally[Gender.FEMALE]
        is_clear = abs(male - female) >= max(2, (male + female) / 4)
        voted = (Gender.MALE if male > female else Gender.FEMALE) if is_clear else listed
        genders[name] = TITLES.get(name.title) or voted
    return genders


def _expand_labels(bearers: dict[Name, int], counts: Counter[Name], labels: set[Name | None]) -> None:
    """Older editions shorten their speakers: "Clar." for Clarence."""
    for label in sorted(name for name in labels if name and len(name.words) == 1):
        fuller = [
            name
            for name in counts
            if name not in labels and not label.gender.clashes(name.gender)
            if len(name.words[0]) > len(label.words[0]) + 1 and is_short_for(label.words[0], name.words[0])
        ]
        if fuller:
            bearers[label] = bearers[max(fuller, key=counts.__getitem__)]
