"""Finds the phrases that refer to people, and reads off each one's gender, number and person."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from handraise_models.stories.text.lexicon import lexicon
from handraise_models.stories.text.name_finder import find_names, head_of, people_among
from handraise_models.stories.text.names import TITLES, Name, read_name
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.text.quotes import Turn
from handraise_models.stories.text.story import Gender, Kind


class Form(IntEnum):
    HE_OR_SHE = 0
    THEY = 1
    WE = 2
    NOUN = 3
    PLURAL_NOUN = 4
    NAME = 5
    I = 6  # noqa: E741
    YOU = 7

    @property
    def kind(self) -> Kind:
        return Kind.NAME if self == Form.NAME else Kind.NOUN if self in (Form.NOUN, Form.PLURAL_NOUN) else Kind.PRONOUN


PLURAL_FORMS = (Form.THEY, Form.WE, Form.PLURAL_NOUN)
_PRONOUNS = {
    word: (form, gender)
    for words, form, gender in [
        ("he him his himself", Form.HE_OR_SHE, Gender.MALE),
        ("she her hers herself", Form.HE_OR_SHE, Gender.FEMALE),
        ("they them their theirs themselves 'em", Form.THEY, Gender.UNKNOWN),
        ("we us our ours ourselves", Form.WE, Gender.UNKNOWN),
        ("i me my mine myself", Form.I, Gender.UNKNOWN),
        ("you your yours yourself yourselves thou thee thy thine thyself ye", Form.YOU, Gender.UNKNOWN),
    ]
    for word in words.split()
}
_MODIFIERS = frozenset("det poss amod compound nummod".split())
_TOKENS_PER_ANIMAL_ACTION = 2000  # An animal that acts more often than this is a character, as in a fable.


class Reference(NamedTuple):
    """A mention before anyone knows whom it means."""

    start: int
    end: int
    head: int
    form: Form
    gender: Gender
    name: Name | None = None
    described: Name | None = None  # Whom a noun stands beside: "his daughter Cordelia", "Puck, his favourite".


def find_references(parse: Parse, turns: Sequence[Turn], cast: Sequence[str]) -> list[Reference]:
    expected = [name.words for name in map(read_name, cast) if name.words]
    parts = {word for words in expected for word in (words[0], words[0 if "of" in words else -1])}
    names = find_names(parse)
    roles = {turn.label: read_name(parse.quote(turn.label)) for turn in turns}
    roles = {label: name for label, name in roles.items() if name.words}
    labelled = {token for label in roles for token in label}
    names = {span: name for span, name in names.items() if labelled.isdisjoint(span)}
    people = people_among(parse, names) | set(roles.values())
    people |= {name for name in names.values() if parts.issuperset(name.words)}
    speakers = {name.words for name in roles.values()}
    # A stage direction's "Hermione Paulina" would otherwise make one person of two.
    people -= {name for name in people if len(name.words) > 1 and {name.words[:1], name.words[-1:]} <= speakers}
    names = {span: name for span, name in (names | roles).items() if name in people}
    genders = {name: name.gender for name in people}
    found = [Reference(s.start, s.stop, head_of(parse, s), Form.NAME, genders[name], name) for s, name in names.items()]

    named = {token: name for span, name in names.items() for token in span}
    nouns = _animals(parse) | lexicon().person_nouns.keys() | {"people"}
    nouns |= {written.split()[-1] for written in cast if written.islower()}
    for token, (word, lemma) in enumerate(zip(parse.lowered, parse.lemmas, strict=True)):
        if word in _PRONOUNS and token not in named:
            found.append(Reference(token, token + 1, token, *_PRONOUNS[word]))
        elif (
            (lemma in nouns or word in nouns or (parse.tags[token] == "NNPS" and lemma[:-1] in nouns))
            and token not in named
            and parse.tags[token][0] == "N"
            and parse.deps[token] != "compound"
        ):
            modifiers = [child for child in parse.children(token) if child < token and parse.deps[child] in _MODIFIERS]
            span = range(min(modifiers, default=token), token + 1)
            # "The duke" is whoever speaks as DUKE, and "the fox" is the Fox.
            role = Name("", (word,))
            if role in people and parse.lowered[span.start] == "the":
                found.append(Reference(span.start, span.stop, token, Form.NAME, genders[role], role))
            else:
                found.append(_noun(parse, span, token)._replace(described=_name_beside(parse, token, named)))
    return sorted(found, key=lambda reference: reference.head)


def describe_spans(parse: Parse, spans: Iterable[range]) -> list[Reference]:
    """References for mentions that someone else has marked, in the order given."""
    names: Mapping[int, Name] = {token: name for span, name in find_names(parse).items() for token in span}
    found = []
    for span in spans:
        words = [token for token in span if parse.pos[token] not in ("PUNCT", "DET")] or [span.start]
        head = next(
            (token for token in words if parse.heads[token] not in span or parse.deps[token] == "ROOT"), words[-1]
        )
        if len(span) == 1 and parse.lowered[head] in _PRONOUNS:
            found.append(Reference(span.start, span.stop, head, *_PRONOUNS[parse.lowered[head]]))
        elif any(parse.deps[child] == "cc" and child in span for child in parse.children(head)):
            found.append(Reference(span.start, span.stop, head, Form.PLURAL_NOUN, Gender.UNKNOWN))
        elif head in names and parse.tags[head] != "NNPS":
            found.append(Reference(span.start, span.stop, head, Form.NAME, names[head].gender, names[head]))
        else:
            found.append(_noun(parse, span, head))
    return found


def _noun(parse: Parse, span: range, head: int) -> Reference:
    if parse.tags[head] in ("NNS", "NNPS"):
        return Reference(span.start, span.stop, head, Form.PLURAL_NOUN, Gender.UNKNOWN)
    lemma = parse.lemmas[head]
    gender = TITLES.get(lemma) or lexicon().person_nouns.get(lemma, Gender.UNKNOWN)
    return Reference(span.start, span.stop, head, Form.NOUN, gender)


def _name_beside(parse: Parse, noun: int, named: Mapping[int, Name]) -> Name | None:
    if parse.tags[noun] not in ("NN", "NNP"):
        return None
    dep, governor = parse.deps[noun], parse.heads[noun]
    if dep == "attr":
        other = parse.child(governor, "nsubj") if parse.child(governor, "neg") is None else None
    else:
        other = governor if dep == "appos" else parse.child(noun, "appos")
    return named.get(noun + 1) or (None if other is None else named.get(other))


def _animals(parse: Parse) -> set[str]:
    animals = lexicon().animal_nouns
    actions = Counter(lemma for lemma, dep in zip(parse.lemmas, parse.deps, strict=True) if dep == "nsubj")
    return {
        lemma for lemma, count in actions.items() if lemma in animals and count * _TOKENS_PER_ANIMAL_ACTION > len(parse)
    }
