"""What a pair of verbs shows of the order of their events: tense, aspect, syntax and the words that join them."""

from itertools import product

from handraise_models.stories.text.parse import Parse

_LINKS = ("mark", "advmod", "cc", "neg", "prt")
_PAST_TIMES = frozenset({"ago", "earlier", "last", "previously", "yesterday", "already", "since", "once", "recently"})
_LATER_TIMES = frozenset({"later", "next", "tomorrow", "soon", "then", "eventually", "finally", "afterward", "until"})
_PRESENT_TIMES = frozenset({"now", "today", "still", "currently", "tonight"})
_WEEKDAYS = frozenset({"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"})
_REPORTING = frozenset(
    {"say", "tell", "add", "report", "announce", "note", "write", "ask", "explain", "state", "warn", "claim", "insist"}
)
_LONGEST_PATH = 4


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
        features += [f"{name}s={x} {y} {same_sentence}" for x, y in product(a[name], b[name])]
    features += [f"tenses={a['tense'][0]} {b['tense'][0]} {path[0]} {path[-1]}"] if path else []
    features += [f"same {name}" for name in ("lemma", "subject") if set(a[name]) & set(b[name])]
    return features


def _verb_facts(parse: Parse, verb: int) -> dict[str, list[str]]:
    head, children = parse.heads[verb], parse.children(verb)
    kind = _kind(parse, verb)
    tense = _tense(parse, verb)
    opener = parse.lowered[head] if parse.deps[verb] == "pcomp" else _opener(parse, verb)
    return {
        "lemma": [parse.lemmas[verb]],
        "form": [_form(parse, verb)],
        "tense": [tense],
        "class": [f"{kind} {tense}"],
        "role": [f"{kind} {parse.deps[verb]} {opener}"],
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


def _times(parse: Parse, verb: int) -> set[str]:
    """The kinds of time expression in a verb's own clause."""
    times, pending = set(), list(parse.children(verb))
    while pending:
        token = pending.pop()
        if _is_verb(parse, token):
            continue
        pending += parse.children(token)
        word = parse.lowered[token]
        kinds = {"past": _PAST_TIMES, "later": _LATER_TIMES, "present": _PRESENT_TIMES, "weekday": _WEEKDAYS}
        times.update(kind for kind, words in kinds.items() if word in words)
        if len(word) == 4 and word.isdecimal():
            times.add("year")
    return times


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
