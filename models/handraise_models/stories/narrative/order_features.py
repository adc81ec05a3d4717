"""What a pair of verbs shows of the order of their events: tense, aspect, syntax and the words that join them."""

from itertools import product
from typing import NamedTuple

from handraise_models.stories.narrative.verbs import (
    ancestors,
    clause_of,
    form_of,
    is_finite,
    is_quoted,
    is_verb,
    kind_of,
    nearby,
    opener_of,
    tense_of,
    times_of,
)
from handraise_models.stories.text.parse import Parse

Facts = dict[str, list[str]]

_LINKS = ("mark", "advmod", "cc", "neg", "prt")
_OPENS_AN_EARLIER_EVENT = frozenset({"after", "because", "since", "once"})
_OPENS_A_LATER_EVENT = frozenset({"before", "until", "till"})
_STATED_WEIGHT = 8  # News seldom states an order, so at the others' weight this feature would be penalised away.
_LONGEST_PATH = 4
_OPENING_SENTENCES = 4
_WINDOW = 4


class Verb(NamedTuple):
    token: int
    facts: Facts  # To be crossed with those of the other verb of a pair.
    features: list[str]  # What makes an event early or late, whichever it is compared with.


def read_verb(parse: Parse, verb: int) -> Verb:
    facts = _clause_facts(parse, verb)
    everything = facts | _governor_facts(parse, verb) | _sentence_facts(parse, verb)
    return Verb(verb, facts, sorted({f"{name}={value}" for name, values in everything.items() for value in values}))


def pair_features(parse: Parse, first: Verb, second: Verb) -> list[str]:
    """`first` is the verb that the text gives first."""
    a, b = first.facts, second.facts
    same_sentence = parse.sentence_of(first.token) == parse.sentence_of(second.token)
    link, path = _path(parse, first.token, second.token) if same_sentence else ("apart", [])
    features = [f"link={link}", "path=" + " ".join(path if len(path) <= _LONGEST_PATH else ["long"])]
    features.append(f"same paragraph={parse.paragraph_of(first.token) == parse.paragraph_of(second.token)}")
    features += [f"step={step}" for step in path]
    for side, own, other in (("a", a, b), ("b", b, a)):
        for name, values in own.items():
            features += [f"{side}.{name}={value}{context}" for value in values for context in ("", f" {link}")]
        features.append(f"{side}.against={own['lemma'][0]} {other['class'][0]}")
    for name in ("form", "tense", "time", "class", "role"):
        features += [f"both {name}={x} {y} {same_sentence}" for x, y in product(a[name], b[name])]
    features += [f"tenses={a['tense'][0]} {b['tense'][0]} {path[0]} {path[-1]}"] if path else []
    features += [f"same {name}" for name in ("lemma", "subject") if set(a[name]) & set(b[name])]
    return [*dict.fromkeys(features), *_stated_order(parse, first.token, second.token) * _STATED_WEIGHT]


def _clause_facts(parse: Parse, verb: int) -> Facts:
    head, children = parse.heads[verb], parse.children(verb)
    kind, tense = kind_of(parse, verb), tense_of(parse, verb)
    return {
        "lemma": [parse.lemmas[verb]],
        "form": [form_of(parse, verb)],
        "tense": [tense],
        "class": [f"{kind} {tense}"],
        "role": [f"{kind} {parse.deps[verb]} {opener_of(parse, verb)}"],
        "governor": [f"{parse.deps[verb]} {parse.lemmas[head] if head != verb else ''}"],
        "under": [f"{_class(parse, head)} {tense}"] if head != verb else [],
        "link": [parse.lowered[child] for child in children if parse.deps[child] in _LINKS],
        "preposition": [parse.lowered[child] for child in children if parse.deps[child] == "prep"],
        "dependent": [f"{parse.deps[child]} {opener_of(parse, child)}" for child in children if is_verb(parse, child)],
        "subject": [parse.lemmas[child] for child in children if parse.deps[child].startswith("nsubj")],
        "time": times_of(parse, verb) or ["none"],
        "quoted": [str(is_quoted(parse, verb))],
        "before": [parse.lowered[verb - 1]] if verb else [],
    }


def _governor_facts(parse: Parse, verb: int) -> Facts:
    """A verb with no tense or date of its own takes that of the nearest one above it."""
    line, tense = ancestors(parse, verb), tense_of(parse, verb)
    root = line[-1]
    finite = next((each for each in line if is_finite(parse, each)), root)
    times = next((times for each in line if (times := times_of(parse, each))), ["none"])
    return {
        "depth": [str(min(len(line), _LONGEST_PATH))],
        "root": [f"{_class(parse, root)} {root == verb} {tense}"],
        "root time": [f"{time} {root == verb}" for time in times_of(parse, root)],
        "finite": [
            tense_of(parse, finite),
            _class(parse, finite),
            f"{_class(parse, finite)} {tense} {parse.deps[verb]}",
        ],
        "finite quoted": [f"{tense_of(parse, finite)} {is_quoted(parse, verb)}"],
        "nearest time": [*times, *(f"{time} {tense}" for time in times)],
        "above": [parse.lemmas[each] for each in line[1:]],
        "opened": [f"{parse.deps[each]} {opener_of(parse, each)}" for each in line],
        "placed": [f"{tense} {parse.deps[verb]} {parse.heads[verb] < verb}"],
    }


def _sentence_facts(parse: Parse, verb: int) -> Facts:
    sentence, following = parse.sentence_of(verb), min(verb + 1, len(parse) - 1)
    tokens, own = parse.sentences[sentence], _class(parse, verb)
    verbs = [token for token in nearby(parse, verb) if is_verb(parse, token)]
    return {
        "word": [parse.lowered[verb], f"{parse.lemmas[verb]} {own}"],
        "after": [parse.lowered[following], parse.tags[following]],
        "left": parse.lowered[max(0, verb - _WINDOW) : verb],
        "right": parse.lowered[following : following + _WINDOW],
        "tags": [" ".join(parse.tags[max(0, verb - 2) : verb + 1])],
        "child": [parse.deps[child] for child in parse.children(verb)],
        "clause": [parse.lemmas[token] for token in clause_of(parse, verb)],
        "sentence": [str(min(sentence, _OPENING_SENTENCES)), parse.lowered[tokens.start]],
        "sentence time": [time for each in verbs for time in times_of(parse, each)],
        "beside": [f"{_class(parse, each)} {own}" for each in verbs if each != verb],
        "over": [f"{parse.deps[each]} {tense_of(parse, each)} {own}" for each in verbs if parse.heads[each] == verb],
        "verbs before": [str(min(sum(each < verb for each in verbs), _LONGEST_PATH))],
        "verbs after": [str(min(sum(each > verb for each in verbs), _LONGEST_PATH))],
    }


def _class(parse: Parse, verb: int) -> str:
    return f"{kind_of(parse, verb)} {tense_of(parse, verb)}"


def _stated_order(parse: Parse, first: int, second: int) -> list[str]:
    """Where a word such as `after` joins one verb directly to the other, whether it puts the first one first."""
    for verb, other in ((first, second), (second, first)):
        clause = parse.heads[verb] if parse.deps[verb] == "pcomp" else verb
        opener = opener_of(parse, verb)
        if parse.heads[clause] == other and opener in _OPENS_AN_EARLIER_EVENT | _OPENS_A_LATER_EVENT:
            return [f"stated={(opener in _OPENS_AN_EARLIER_EVENT) == (verb == first)}"]
    return []


def _path(parse: Parse, first: int, second: int) -> tuple[str, list[str]]:
    """Which verb governs the other, and the dependencies from the first up to their common head and down again."""
    up, down = ancestors(parse, first), ancestors(parse, second)
    while up and down and up[-1] == down[-1]:
        up.pop()
        down.pop()
    path = [f"<{parse.deps[token]}" for token in up] + [f">{parse.deps[token]}" for token in reversed(down)]
    return "governs" if not up else "governed" if not down else "beside", path
