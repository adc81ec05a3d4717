"""Rewrites a borrowed sentence for the writer's own cast: names, pronouns, and the verbs that agree with them."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from handraise_models.stories.narrative.continuation.pronouns import (
    PERSON_OF_GENDER,
    PRONOUNS,
    agreeing_form,
    person_of,
)
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.text.story import Kind, Mention, Story

_SUBJECTS = ("nsubj", "nsubjpass")
_PLURAL = ("we", "they")
_GAP_BEFORE_PUNCTUATION = re.compile(r" (?=[,.;:!?](?: |$))")
_THIRD = ("he", "she")
_SHARES_A_SUBJECT = ("conj", "dep", "advcl", "ccomp")


class Referent(NamedTuple):
    """How the writer's story refers to someone. At least one part is known."""

    name: str | None
    person: str | None  # A key of PRONOUNS.


class Retelling(NamedTuple):
    text: str
    strangers: int  # People who are still in it by name or pronoun, for want of anyone to play them.


def referents(story: Story) -> list[Referent]:
    """Who a story is about as it ends: the last sentence's subject, the others in it, then those of earlier ones."""
    found: dict[int, Referent] = {}
    for sentence in reversed(range(len(story.parse.sentences))):
        for mention in _by_prominence(story, sentence):
            character = story.characters[mention.character]
            person = _person(story.parse, mention) or PERSON_OF_GENDER.get(character.gender)
            name = character.name if character.is_person and person not in ("i", "you") else None
            if name or person:
                found.setdefault(mention.character, Referent(name, person))
    return list(dict.fromkeys(found.values()))


def adaptations(source: Story, sentence: int, cast: Sequence[Referent]) -> list[Retelling]:
    """Ways to tell a sentence of `source` about `cast`, as `referents` orders it.

    The writer's last sentence resembled the one before this, so the first way pairs the people of those two by
    prominence. The second gives the parts out in the order of this sentence.
    """
    mentions = _by_prominence(source, sentence)
    described = {mention.character for mention in mentions if mention.kind == Kind.NOUN}
    own = [mention for mention in mentions if mention.character not in described]
    plural = {m.character for m in own if _person(source.parse, m) in _PLURAL}
    present = {mention.character for mention in own}
    unexplained = {mention.character for mention in mentions if mention.kind == Kind.NAME} | present
    earlier = [mention for mention in _by_prominence(source, sentence - 1) if mention.character in present]
    told = []
    for order in (earlier + own, own):
        characters = list(dict.fromkeys(mention.character for mention in order))
        parts: dict[int, Referent] = {}
        for are_plural in (False, True):
            takers = (referent for referent in cast if (referent.person in _PLURAL) == are_plural)
            parts.update(zip((each for each in characters if (each in plural) == are_plural), takers, strict=False))
        text = recast(source, sentence, parts, leading=cast[0] if cast else None)
        told.append(Retelling(text, len(unexplained - parts.keys())))
    return list(dict.fromkeys(told))


def recast(source: Story, sentence: int, parts: Mapping[int, Referent], leading: Referent | None = None) -> str:
    """The sentence with each character in `parts` replaced. Only `leading` may come in as a pronoun, unnamed."""
    parse, tokens = source.parse, source.parse.sentences[sentence]
    edits: dict[range, str] = {}
    introduced = {leading} if leading and leading.person else set()
    for mention in _narrated_mentions(source, sentence):
        if referent := parts.get(mention.character):
            as_pronoun = mention.kind == Kind.PRONOUN and (referent in introduced or _is_reflexive(parse, mention))
            introduced.add(referent)
            if as_pronoun and referent.person is None:  # Of unknown gender, so the source's will do.
                referent = referent._replace(person=person if (person := _person(parse, mention)) in _THIRD else None)
            owns = mention.end < tokens.stop and parse.tags[mention.end] == "POS"
            edits[range(mention.start, mention.end + owns)] = _wording(parse, mention, referent, as_pronoun, owns)
            edits.update(_agreements(parse, mention.head, referent.person or "he"))
    return _edited(parse, tokens, edits)


def _narrated_mentions(story: Story, sentence: int) -> list[Mention]:
    """Leaves out the "I" and "you" of a quotation, which mean its speaker and hearer whoever they are."""
    tokens = story.parse.sentences[sentence]
    first, end = (bisect_left(story.mentions, token, key=lambda m: m.head) for token in (tokens.start, tokens.stop))
    return [
        mention
        for mention in story.mentions[first:end]
        if _person(story.parse, mention) not in ("i", "we", "you")
        or not any(speech.start <= mention.head < speech.end for speech in story.speeches)
    ]


def _by_prominence(story: Story, sentence: int) -> list[Mention]:
    return sorted(_narrated_mentions(story, sentence), key=lambda m: story.parse.deps[m.head] not in _SUBJECTS)


def _person(parse: Parse, mention: Mention) -> str | None:
    return person_of(parse.lowered[mention.head])


def _is_reflexive(parse: Parse, mention: Mention) -> bool:
    return parse.lowered[mention.head].endswith(("self", "selves"))


def _wording(parse: Parse, mention: Mention, referent: Referent, as_pronoun: bool, owns: bool) -> str:
    head = mention.head
    determines = owns or parse.deps[head] == "poss" or parse.tags[head] == "PRP$"
    stands_alone = not determines and parse.lowered[head] in ("mine", "ours", "yours", "his", "hers", "theirs")
    if _is_reflexive(parse, mention):
        return PRONOUNS[referent.person].reflexive if referent.person else parse.words[head]
    if referent.person is None or (referent.name and not as_pronoun):
        return f"{referent.name}'s" if determines or stands_alone else f"{referent.name}"
    forms = PRONOUNS[referent.person]
    if determines or stands_alone:
        return forms.determiner if determines else forms.possessive
    while parse.deps[head] == "conj":
        head = parse.heads[head]
    return (
        forms.subject
        if parse.deps[head] in _SUBJECTS and _finite(parse, parse.heads[head]) is not None
        else forms.object
    )


def _finite(parse: Parse, verb: int) -> int | None:
    """The word that carries a verb's tense. There is none in "asks him to leave" or "sees him running"."""
    auxiliary = parse.child(verb, "aux", "auxpass")
    word = verb if auxiliary is None else auxiliary
    return word if _tag(parse, word) in ("VBZ", "VBP", "VBD", "MD") or parse.deps[verb] == "ROOT" else None


def _tag(parse: Parse, word: int) -> str:
    """The parser often takes the second verb of "I sit and watch" for an infinitive."""
    head = parse.heads[word]
    if parse.tags[word] == "VB" and parse.deps[word] == "conj" and _tag(parse, head) == "VBP":
        return "VBP"
    return parse.tags[word]


def _agreements(parse: Parse, subject: int, person: str) -> Iterator[tuple[range, str]]:
    if parse.deps[subject] not in _SUBJECTS or parse.child(subject, "conj") is not None:
        return
    verbs = [parse.heads[subject]]
    for verb in verbs:
        verbs += [
            c
            for c in parse.children(verb)
            if parse.deps[c] in _SHARES_A_SUBJECT and parse.child(c, "expl", "csubj", *_SUBJECTS) is None
        ]
        if (word := _finite(parse, verb)) is not None:
            written = parse.lowered[word]
            form = agreeing_form(written, parse.lemmas[word], _tag(parse, word), person)
            if form != written:
                # A contraction is spelled out: "he's" becomes "I am".
                yield range(word, word + 1), f" {form}" if written.startswith("'") else form


def _edited(parse: Parse, tokens: range, edits: Mapping[range, str]) -> str:
    pieces, position = [], int(parse.offsets[tokens.start])
    first_word = next((token for token in tokens if parse.pos[token] != "PUNCT"), None)
    for span, wording in sorted(edits.items(), key=lambda edit: edit[0].start):
        if parse.offsets[span.start] >= position:
            pieces += [parse.text[position : parse.offsets[span.start]]]
            pieces += [wording[0].upper() + wording[1:] if span.start == first_word else wording]
            position = parse.end_of(span[-1])
    pieces.append(parse.text[position : parse.end_of(tokens[-1])])
    return _GAP_BEFORE_PUNCTUATION.sub("", " ".join("".join(pieces).split()))
