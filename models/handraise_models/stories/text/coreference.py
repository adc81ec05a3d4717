"""Decides whom each reference means: names by their parts, "I" and "you" by who is speaking, the rest by antecedent."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from handraise_models.stories.text.antecedents import RECENT, Candidates, Ints, Weights, is_vocative
from handraise_models.stories.text.names import OFFICES, TITLES, Name, group_aliases, is_short_for
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.text.quotes import Turn, find_quotations
from handraise_models.stories.text.references import Form, Reference
from handraise_models.stories.text.speakers import Dialogue
from handraise_models.stories.text.story import NOBODY, Gender, Kind, Speech
from handraise_models.stories.text.tracker import Tracker

NARRATOR = 0
LISTED_GENDER_VOTES = 8
PRONOUN_REACH = 12  # Tokens after a name in which "he" or "she" counts toward its gender.
CALLS_TO_NAME_THE_NARRATOR = 3
CAPTURED_PRONOUNS = 6
IN_PASSING = 2  # Names and nouns. Anyone with more has some standing in the story.
SHORT_STORY = 20_000  # Tokens. In one, "the duke" may come well before the duke's name.
_ONE_EACH = frozenset(
    "mother father wife husband uncle aunt niece nephew grandmother grandfather master mistress".split()
)


class Resolution(NamedTuple):
    characters: list[int]  # One for each reference. The numbers have gaps, and NARRATOR is the "I" outside speech.
    genders: list[Gender]  # By character.
    speeches: list[Speech]

    def merged(self, into: Mapping[int, int]) -> "Resolution":
        genders = list(self.genders)
        for who, other in into.items():
            genders[other] = genders[other] or genders[who]
        speeches = [Speech(start, end, into.get(a, a), into.get(b, b)) for start, end, a, b in self.speeches]
        return Resolution([into.get(who, who) for who in self.characters], genders, speeches)


class Coreference:
    """`references` are in the order of their heads."""

    def __init__(self, parse: Parse, references: Sequence[Reference], turns: Sequence[Turn]) -> None:
        self.parse, self.is_play = parse, bool(turns)
        self.spoken = [turn.speech for turn in turns] or find_quotations(parse)
        self.speech_of = _enclosing(self.spoken, [reference.head for reference in references])
        counts = Counter(reference.name for reference in references if reference.name)
        genders = _name_genders(parse, references, counts)
        namesakes = group_aliases(counts, genders)
        bearers = {name: numbers[0] for name, numbers in namesakes.items()}
        if turns:
            _expand_labels(
                bearers, counts, {r.name for r, inside in zip(references, self.speech_of, strict=True) if inside < 0}
            )
        self.genders = [Gender.UNKNOWN] * (len(bearers) + 1)
        for name in sorted(counts, key=lambda name: (bool(TITLES.get(name.title)), counts[name])):
            self.genders[bearers[name] + 1] = genders[name] or self.genders[bearers[name] + 1]
        self.families = _families(bearers, counts)
        self.bearers = _bearers_with_offices(parse, references, bearers)
        _tell_namesakes_apart(references, self.bearers, namesakes)
        self.references = [
            reference._replace(gender=self.genders[bearer]) if bearer != NOBODY else reference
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
            if is_called and (to := speeches[inside].addressee) != NOBODY:
                is_called = to >= len(genders) or not reference.gender.clashes(genders[to])
            if characters[number] == NOBODY or is_called:
                is_speaker = reference.form == Form.I
                who = NOBODY if inside < 0 else speeches[inside].speaker if is_speaker else speeches[inside].addressee
                if who == NOBODY:
                    who = strangers.setdefault((inside, is_speaker), len(genders) + len(strangers))
                characters[number] = who
        genders += [Gender.UNKNOWN] * len(strangers)
        resolution = Resolution(characters, genders, speeches)
        resolution = resolution.merged(self._narrator_name(characters))
        return resolution.merged(self._same_relatives(resolution.characters))

    def _by_antecedent(self, weights: Weights) -> tuple[list[int], list[Gender]]:
        """Left to right, each reference joins the character on whom its candidates put the most weight."""
        tracker = Tracker(self.genders, Counter(self.bearers))
        found: list[int] = []
        placed: dict[int | None, int] = {}
        ties: list[tuple[int, str] | None] = []
        for number, shortlist in zip(self.ranked, self.candidates.shortlists(weights), strict=True):
            reference = self.references[number]
            barred, bearer = placed.get(_someone_else(self.parse, reference), NOBODY), self.bearers[number]
            ties.append(tie := self._tie(number, barred))
            if tie:
                bearer = self.families.get(tie, bearer) if bearer == NOBODY else bearer
                # One woman's "her sister" says nothing about another's, pages later.
                shortlist = (o for o in shortlist if not 0 <= o[0] < len(found) - RECENT or ties[o[0]] == tie)
            options = ((NOBODY if candidate < 0 else found[candidate], chance) for candidate, chance in shortlist)
            placed[reference.head] = tracker.place(reference, bearer, options, barred)
            found.append(placed[reference.head])
        characters = [NOBODY] * len(self.references)
        for number, who in zip(self.ranked, found, strict=True):
            characters[number] = tracker.named_later.get(who, who)
        captors = self._captors(characters, tracker.genders)
        return [captors.get(who, who) for who in characters], tracker.genders

    def _tie(self, number: int, owner: int) -> tuple[int, str] | None:
        """For "her sister", whose she is and what. Speakers are not known yet, so each speech is its own owner."""
        reference = self.references[number]
        if reference.form != Form.NOUN or self.parse.child(reference.head, "poss") is None:
            return None
        return owner if owner != NOBODY else NOBODY - 1 - int(self.speech_of[number]), self.parse.lowered[
            reference.head
        ]

    def _captors(self, characters: Sequence[int], genders: Sequence[Gender]) -> dict[int, int]:
        """A passing "some one" who goes on to take many a "he" has caught them from the last man of any standing."""
        pairs = list(zip(self.references, characters, strict=True))
        described = Counter(who for reference, who in pairs if reference.form.kind != Kind.PRONOUN)
        pronouns = Counter(who for reference, who in pairs if reference.form == Form.HE_OR_SHE)
        latest: dict[Gender, int] = {}
        captors: dict[int, int] = {}
        for who in characters:
            if who == NOBODY or not genders[who]:
                continue
            if described[who] > IN_PASSING:
                latest[genders[who]] = who
            elif who >= len(self.genders) and pronouns[who] >= CAPTURED_PRONOUNS:
                captors.setdefault(who, latest.get(genders[who], who))
        return captors

    def _narrator_name(self, characters: Sequence[int]) -> dict[int, int]:
        """The narrator is whoever is often called by name in speech but hardly ever named in the narration."""
        called: Counter[int] = Counter()
        narrated: Counter[int] = Counter()
        for reference, who, inside in zip(self.references, characters, self.speech_of.tolist(), strict=True):
            if inside < 0 and (reference.name or who == NARRATOR):
                narrated[who] += 1
            elif reference.name and is_vocative(self.parse, reference):
                called[who] += 1
        if narrated[NARRATOR] >= max(narrated.values(), default=1):
            for who, count in called.most_common(3):
                if count >= max(CALLS_TO_NAME_THE_NARRATOR, 2 * narrated[who]):
                    return {who: NARRATOR}
        return {}

    def _same_relatives(self, characters: Sequence[int]) -> dict[int, int]:
        """ "Her mother" and "my mother" are one person if "her" and "my" are. Only those without a name are merged."""
        parse = self.parse
        at = {reference.head: who for reference, who in zip(self.references, characters, strict=True)}
        relatives: dict[tuple[int, str], Counter[int]] = defaultdict(Counter)
        for head, who in at.items():
            noun = parse.heads[head]
            if parse.deps[head] == "poss" and noun in at and parse.lowered[noun] in _ONE_EACH:
                relatives[who, parse.lowered[noun]][at[noun]] += 1
        merges: dict[int, int] = {}
        for (owner, relation), found in relatives.items():
            main = max(found, key=lambda who: found[who] * (2 if who < len(self.genders) else 1))
            main = self.families.get((owner, relation), main)
            main = merges.get(main, main)
            merges |= {who: main for who in found if who >= len(self.genders) and who not in merges}
        return merges


def _someone_else(parse: Parse, reference: Reference) -> int | None:
    """The head of a mention that grammar sets apart from this one: "he" in "he struck him", "his" in "his son"."""
    head = reference.head
    if reference.form.kind != Kind.PRONOUN and (owner := parse.child(head, "poss")) is not None:
        return owner
    verb = parse.heads[head]
    if parse.deps[head] == "pobj" and parse.lowered[verb] in ("to", "at", "of", "for", "against", "by"):
        verb = parse.heads[verb]
    elif parse.deps[head] not in ("dobj", "dative"):
        return None
    if parse.pos[verb] != "VERB" or parse.lowered[head].endswith(("self", "selves")):
        return None
    while (subject := parse.child(verb, "nsubj", "nsubjpass")) is None and parse.deps[verb] in ("xcomp", "conj"):
        if parse.deps[verb] == "xcomp" and (doer := parse.child(parse.heads[verb], "dobj")) is not None:
            return doer
        verb = parse.heads[verb]
    return subject


def _enclosing(spans: Sequence[range], tokens: Sequence[int]) -> Ints:
    """The number of the span that holds each token, or -1."""
    numbers = np.searchsorted([span.start for span in spans], tokens, side="right") - 1
    ends = np.array([*(span.stop for span in spans), 0])
    return np.where(tokens < ends[numbers], numbers, -1).astype(np.int32)


def _name_genders(parse: Parse, references: Sequence[Reference], counts: Counter[Name]) -> dict[Name, Gender]:
    """A title settles it. Otherwise pronouns can outvote the list of first names: above all, "Sam raised her hand"."""
    votes: dict[Name, Counter[Gender]] = defaultdict(Counter)
    for named, pronoun in pairwise(references):
        if named.name and pronoun.form == Form.HE_OR_SHE and pronoun.head - named.head <= PRONOUN_REACH:
            is_subject, role = parse.deps[named.head].startswith("nsubj"), parse.deps[pronoun.head]
            if role in ("poss", "nsubj", "nsubjpass"):
                votes[named.name][pronoun.gender] += 1 if not is_subject else 4 if role == "poss" else 2
    genders = {}
    for name in counts:
        listed, tally = name.gender, votes[name]
        tally[listed] += LISTED_GENDER_VOTES
        male, female = tally[Gender.MALE], tally[Gender.FEMALE]
        is_clear = abs(male - female) >= max(2, (male + female) / 5)
        voted = (Gender.MALE if male > female else Gender.FEMALE) if is_clear else listed
        genders[name] = TITLES.get(name.title) or voted
    return genders


def _bearers_with_offices(parse: Parse, references: Sequence[Reference], bearers: Mapping[Name, int]) -> list[int]:
    """Each name's character, and for "the doctor" the last one named of those who usually bear that title."""
    titled = Counter((r.name.title, bearers[r.name] + 1) for r in references if r.name and r.name.title in OFFICES)
    offices: dict[int, list[str]] = defaultdict(list)
    for (title, who), count in titled.items():
        if 2 * count >= max(n for (other, _), n in titled.items() if other == title):
            offices[who].append(title)
    holder = {title: who for who, titles in offices.items() for title in titles if len(parse) < SHORT_STORY}
    found = []
    for reference in references:
        who = NOBODY
        if reference.name:
            who = bearers[reference.name] + 1
            holder.update(dict.fromkeys(offices[who], who))
        elif reference.described and not reference.gender.clashes(reference.described.gender):
            who = bearers[reference.described] + 1
        elif reference.form == Form.NOUN and parse.lowered[reference.start] == "the":
            who = holder.get(parse.lowered[reference.head], NOBODY)
        found.append(who)
    return found


def _tell_namesakes_apart(
    references: Sequence[Reference], found: list[int], namesakes: Mapping[Name, list[int]]
) -> None:
    """A bare "Joe" is whichever Joe was last named in full."""
    last_named: dict[int, int] = {}
    for number, reference in enumerate(references):
        if reference.name and len(namesakes[reference.name]) > 1:
            found[number] = max((n + 1 for n in namesakes[reference.name]), key=lambda who: last_named.get(who, -1))
        elif reference.name:
            last_named[found[number]] = number


def _families(bearers: Mapping[Name, int], counts: Counter[Name]) -> dict[tuple[int, str], int]:
    """Mr. and Mrs. Bennet are husband and wife, and the parents of any other Bennet."""
    heads = {
        (name.title, name.surname): bearers[name] + 1
        for name, _ in reversed(counts.most_common())
        if name.title in ("mr", "mrs")
    }
    families: dict[tuple[int, str], int] = {}
    for name, bearer in bearers.items():
        who, man, woman = bearer + 1, heads.get(("mr", name.surname)), heads.get(("mrs", name.surname))
        if man and woman and (name.title or len(name.words) > 1):
            spouses = {man: {"wife": woman}, woman: {"husband": man}}
            relatives = spouses.get(who, {"father": man, "mother": woman})
            families |= {(who, relation): other for relation, other in relatives.items()}
    return families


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
