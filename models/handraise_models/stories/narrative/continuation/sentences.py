"""A sentence as the reranker sees it. Nothing here looks outside the sentence, so it reads the same in any story."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import tanh

from handraise_models.stories.narrative.continuation.pronouns import PERSON_OF_GENDER, person_of
from handraise_models.stories.narrative.words import is_content
from handraise_models.stories.text.events import is_negated
from handraise_models.stories.text.lexicon import lexicon
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.text.story import Gender

SUBJECT, OBJECT, OTHER, ABSENT = "S", "O", "X", "-"
_DENIALS = frozenset({"not", "n't", "n’t", "never", "no", "nothing", "nobody"})
_ROLES = {"nsubj": SUBJECT, "nsubjpass": SUBJECT, "dobj": OBJECT, "dative": OBJECT}


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    words: list[str]  # In lower case, with NAME for a proper noun.
    tags: list[str]
    content: list[str]  # The lemmas of nouns, verbs, adjectives and adverbs.
    names: dict[str, str]  # Each proper noun's most prominent role: a row of the entity grid.
    nouns: dict[str, str]
    persons: dict[str, str]  # "he", "they" and so on, for each pronoun and each name of known gender.
    forms: dict[str, str]  # How each noun and name is introduced: "a", "the", a possessive, a full name...
    subject: str  # The main verb's: a pronoun, NAME or NOUN.
    tense: str
    mood: float  # From -1 to 1, by its words' polarity, which negation reverses.
    denies: bool


@dataclass(frozen=True, slots=True)
class Choice:
    """A story so far, and the sentences that might come next."""

    context: Sequence[Sentence]
    candidates: Sequence[Sentence]


def read_sentence(parse: Parse, tokens: range) -> Sentence:
    root = next((token for token in tokens if parse.heads[token] == token), None)
    words = [_word(parse, token) for token in tokens]
    return Sentence(
        text=parse.quote(tokens),
        words=words,
        tags=parse.tags[tokens.start : tokens.stop],
        content=[parse.lemmas[token] for token in tokens if is_content(parse, token)],
        names=_roles(parse, {token: parse.lemmas[token] for token in tokens if parse.pos[token] == "PROPN"}),
        nouns=_roles(parse, {token: parse.lemmas[token] for token in tokens if parse.pos[token] == "NOUN"}),
        persons=_roles(parse, {token: person for token in tokens if (person := _person(parse, token))}),
        forms={
            parse.lemmas[token]: _form(parse, token) for token in reversed(tokens) if parse.tags[token].startswith("NN")
        },
        subject=ABSENT if root is None else _subject(parse, root),
        tense=ABSENT if root is None else _tense(parse, root),
        mood=tanh(sum(_feeling(parse, token) for token in tokens)),
        denies=not _DENIALS.isdisjoint(words),
    )


def read_sentences(parse: Parse) -> list[Sentence]:
    return [read_sentence(parse, tokens) for tokens in parse.sentences]


def _word(parse: Parse, token: int) -> str:
    return "NAME" if parse.pos[token] == "PROPN" else parse.lowered[token]


def _subject(parse: Parse, verb: int) -> str:
    subject = parse.child(verb, "nsubj", "nsubjpass", "expl")
    if subject is None:
        return ABSENT
    return "NOUN" if parse.pos[subject] == "NOUN" else _word(parse, subject)


def _tense(parse: Parse, verb: int) -> str:
    auxiliary = parse.child(verb, "aux", "auxpass")
    return parse.tags[verb if auxiliary is None else auxiliary]


def _roles(parse: Parse, entities: dict[int, str]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for token, entity in entities.items():
        in_name = parse.deps[token] == "compound" and parse.pos[token] == "PROPN"
        role = _ROLES.get(parse.deps[parse.heads[token] if in_name else token], OTHER)
        roles[entity] = min(role, roles.get(entity, OTHER), key=[SUBJECT, OBJECT, OTHER].index)
    return roles


def _person(parse: Parse, token: int) -> str | None:
    if parse.pos[token] == "PROPN":
        return PERSON_OF_GENDER.get(lexicon().first_names.get(parse.lowered[token], Gender.UNKNOWN))
    return person_of(parse.lowered[token])


def _form(parse: Parse, noun: int) -> str:
    determiner = parse.child(noun, "det", "poss")
    if determiner is not None:
        return f"{parse.tags[noun]} {parse.lowered[determiner] if parse.deps[determiner] == 'det' else 'owned'}"
    return f"{parse.tags[noun]} {'compound' if parse.deps[noun] == 'compound' else 'bare'}"


def _feeling(parse: Parse, token: int) -> float:
    polarities = lexicon().polarity.get(parse.lemmas[token])
    if polarities is None or parse.pos[token] in ("PROPN", "ADP"):
        return 0.0
    negated = is_negated(parse, token) or is_negated(parse, parse.heads[token])
    return (-1 if negated else 1) * sum(polarities) / len(polarities)
