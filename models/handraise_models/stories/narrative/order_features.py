"""What a pair of verbs shows of the order of their events: tense, aspect, syntax and the words that join them."""

from collections.abc import Iterator
from itertools import product

from handraise_models.stories.text.parse import Parse

_LINKS = ("mark", "advmod", "cc", "neg", "prt")
_TIMES = {
    "past": {"ago", "earlier", "last", "previously", "yesterday", "already", "since", "once", "recently"},
    "later": {"later", "next", "tomorrow", "soon", "then", "eventually", "finally", "afterward", "until"},
    "present": {"now", "today", "still", "currently", "tonight"},
    "weekday": {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"},
}
_REPORTING = frozenset(
    {"say", "tell", "add", "report", "announce", "note", "write", "ask", "explain", "state", "warn", "claim", "insist"}
)
_OPENS_AN_EARLIER_EVENT = frozenset({"after", "because", "since", "once"})
_OPENS_A_LATER_EVENT = frozenset({"before", "until", "till"})
_STATED_WEIGHT = 8  # News seldom states an order, so at the others' weight this feature would be penalised away.
_LONGEST_PATH = 4
_OPENING_SENTENCES = 4


def pair_features(parse: Parse, first: int, second: int) -> list[str]:
    """`first` is the verb that the text gives first."""
    a, b = _verb_facts(parse, first), _verb_facts(parse, second)
    same_sentence = parse.sentence_of(first) == parse.sentence_of(second)
    link, path = _path(parse, first, second) if same_sentence else ("apart", [])
    features = [f"link={link}", "path=" + " ".join(path if len(path) <= _LONGEST_PATH else ["long"])]
    features += [f"step={step}" for step in path]
    for side, facts in (("a", a), ("b", b)):
        for name, values in facts.items():
            features += [f"{side}.{name}={value}{context}" for value in values for context in ("", f" {link}")]
    for name in ("form", "tense", "time", "class", "role"):
        features += [f"both {name}={x} {y} {same_sentence}" for x, y in product(a[name], b[name])]
    features += [f"tenses={a['tense'][0]} {b['tense'][0]} {path[0]} {path[-1]}"] if path else []
    features += [f"same {name}" for name in ("lemma", "subject") if set(a[name]) & set(b[name])]
    return [*dict.fromkeys(features), *_stated_order(parse, first, second) * _STATED_WEIGHT]


def verb_features(parse: Parse, verb: int) -> list[str]:
    """What makes an event early or late, whichever it is compared with."""
    line, following = _ancestors(parse, verb), min(verb + 1, len(parse) - 1)
    root, sentence = line[-1], parse.sentence_of(verb)
    facts = _verb_facts(parse, verb) | {
        "depth": [str(min(len(line), _LONGEST_PATH))],
        "root": [f"{_kind(parse, root)} {_tense(parse, root)} {root == verb} {_tense(parse, verb)}"],
        "root time": [f"{time} {root == verb}" for time in _times(parse, root)],
        "after": [parse.lowered[following], parse.tags[following]],
        "tags": [" ".join(parse.tags[max(0, verb - 2) : verb + 1])],
        "sentence": [str(min(sentence, _OPENING_SENTENCES)), parse.lowered[parse.sentences[sentence].start]],
        "child": [parse.deps[child] for child in parse.children(verb)],
        "clause": [parse.lemmas[token] for token in _clause(parse, verb)],
    }
    return sorted({f"{name}={value}" for name, values in facts.items() for value in values})


def _stated_order(parse: Parse, first: int, second: int) -> list[str]:
    """Where a word such as `after` joins one verb directly to the other, whether it puts the first one first."""
    for verb, other in ((first, second), (second, first)):
        clause = parse.heads[verb] if parse.deps[verb] == "pcomp" else verb
        opener = _opener(parse, verb)
        if parse.heads[clause] == other and opener in _OPENS_AN_EARLIER_EVENT | _OPENS_A_LATER_EVENT:
            return [f"stated={(opener in _OPENS_AN_EARLIER_EVENT) == (verb == first)}"]
    return []


def _verb_facts(parse: Parse, verb: int) -> dict[str, list[str]]:
    head, children = parse.heads[verb], parse.children(verb)
    kind = _kind(parse, verb)
    tense = _tense(parse, verb)
    return {
        "lemma": [parse.lemmas[verb]],
        "form": [_form(parse, verb)],
        "tense": [tense],
        "class": [f"{kind} {tense}"],
        "role": [f"{kind} {parse.deps[verb]} {_opener(parse, verb)}"],
        "governor": [f"{parse.deps[verb]} {parse.lemmas[head] if head != verb else ''}"],
        "under": [f"{_kind(parse, head)} {_tense(parse, head)} {tense}"] if head != verb else [],
        "link": [parse.lowered[child] for child in children if parse.deps[child] in _LINKS],
        "preposition": [parse.lowered[child] for child in children if parse.deps[child] == "prep"],
        "dependent": [f"{parse.deps[child]} {_opener(parse, child)}" for child in children if _is_verb(parse, child)],
        "subject": [parse.lemmas[child] for child in children if parse.deps[child].startswith("nsubj")],
        "time": sorted(_times(parse, verb)) or ["none"],
        "quoted": [str(_is_quoted(parse, verb))],
        "before": [parse.lowered[verb - 1]] if verb else [],
    }


def _is_verb(parse: Parse, token: int) -> bool:
    return parse.tags[token].startswith("VB") and not parse.deps[token].startswith("aux")


def _kind(parse: Parse, verb: int) -> str:
    return "report" if parse.lemmas[verb] in _REPORTING else "event"


def _opener(parse: Parse, verb: int) -> str:
    """The word that opens a subordinate clause: `after`, `when`, `because`..."""
    if parse.deps[verb] == "pcomp":
        return parse.lowered[parse.heads[verb]]
    openers = (child for child in parse.children(verb) if parse.deps[child] == "mark" or parse.tags[child] == "WRB")
    return next((parse.lowered[opener] for opener in openers), "")


def _auxiliaries(parse: Parse, verb: int) -> list[int]:
    """A verb with none of its own shares those of the verb that it is joined to: `had come and gone`."""
    while True:
        found = [child for child in parse.children(verb) if parse.deps[child].startswith("aux")]
        if found or parse.deps[verb] != "conj" or parse.tags[verb] != parse.tags[parse.heads[verb]]:
            return found
        verb = parse.heads[verb]


def _form(parse: Parse, verb: int) -> str:
    return " ".join(
        [*(f"{parse.lemmas[aux]}/{parse.tags[aux]}" for aux in _auxiliaries(parse, verb)), parse.tags[verb]]
    )


def _tense(parse: Parse, verb: int) -> str:
    auxiliaries = _auxiliaries(parse, verb)
    finite = auxiliaries[0] if auxiliaries else verb
    if parse.tags[finite] == "MD":
        return "future" if parse.lemmas[finite] in ("will", "shall") else "modal"
    tense = {"VBD": "past", "VBZ": "present", "VBP": "present"}.get(parse.tags[finite], parse.tags[finite])
    if any(parse.lemmas[aux] == "have" for aux in auxiliaries):
        return f"{tense} perfect"
    return f"{tense} progressive" if auxiliaries and parse.tags[verb] == "VBG" else tense


def _clause(parse: Parse, verb: int) -> Iterator[int]:
    """The tokens under a verb and under no other."""
    pending = list(parse.children(verb))
    while pending:
        if not _is_verb(parse, token := pending.pop()):
            pending += parse.children(token)
            yield token


def _times(parse: Parse, verb: int) -> set[str]:
    """The kinds of time expression in a verb's own clause."""
    words = {parse.lowered[token] for token in _clause(parse, verb)}
    years = {"year" for word in words if len(word) == 4 and word.isdecimal()}
    return {kind for kind, known in _TIMES.items() if words & known} | years


def _is_quoted(parse: Parse, token: int) -> bool:
    words = parse.words[parse.sentences[parse.sentence_of(token)].start : token]
    return sum(word in ('"', "``", "''") for word in words) % 2 == 1


def _path(parse: Parse, first: int, second: int) -> tuple[str, list[str]]:
    """Which verb governs the other, and the dependencies from the first up to their common head and down again."""
    up, down = _ancestors(parse, first), _ancestors(parse, second)
    while up and down and up[-1] == down[-1]:
        up.pop()
        down.pop()
    path = [f"<{parse.deps[token]}" for token in up] + [f">{parse.deps[token]}" for token in reversed(down)]
    return "governs" if not up else "governed" if not down else "beside", path


def _ancestors(parse: Parse, token: int) -> list[int]:
    line = [token]
    while parse.heads[line[-1]] != line[-1]:
        line.append(parse.heads[line[-1]])
    return line
