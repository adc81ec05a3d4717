"""What the grammar around one verb says of its time: its tense, its place in the sentence, and the dates near it."""

from collections.abc import Iterator

from handraise_models.stories.text.parse import Parse

_TIMES = {
    "past": {"ago", "earlier", "last", "previously", "yesterday", "already", "since", "once", "recently"},
    "later": {"later", "next", "tomorrow", "soon", "then", "eventually", "finally", "afterward", "until"},
    "present": {"now", "today", "still", "currently", "tonight"},
}
_KIND_OF_TIME = {word: kind for kind, words in _TIMES.items() for word in words}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_MONTHS = frozenset(
    "January February March April May June July August September October November December "
    "Jan. Feb. Aug. Sept. Oct. Nov. Dec.".split()
)
_REPORTING = frozenset(
    {"say", "tell", "add", "report", "announce", "note", "write", "ask", "explain", "state", "warn", "claim", "insist"}
)
_QUOTATION_MARKS = ('"', "“", "”", "``", "''")
_NEARBY = 40  # Tokens on either side, which bounds the work in a sentence that never ends.
_OPENING = 1000  # Tokens. The first weekday and the latest year in them are taken for the text's own date.


def is_verb(parse: Parse, token: int) -> bool:
    return parse.tags[token].startswith("VB") and not parse.deps[token].startswith("aux")


def kind_of(parse: Parse, verb: int) -> str:
    return "report" if parse.lemmas[verb] in _REPORTING else "event"


def opener_of(parse: Parse, verb: int) -> str:
    """The word that opens a subordinate clause: `after`, `when`, `because`..."""
    if parse.deps[verb] == "pcomp":
        return parse.lowered[parse.heads[verb]]
    openers = (child for child in parse.children(verb) if parse.deps[child] == "mark" or parse.tags[child] == "WRB")
    return next((parse.lowered[opener] for opener in openers), "")


def form_of(parse: Parse, verb: int) -> str:
    auxiliaries = [f"{parse.lemmas[aux]}/{parse.tags[aux]}" for aux in _auxiliaries(parse, verb)]
    return " ".join([*auxiliaries, parse.tags[verb]])


def tense_of(parse: Parse, verb: int) -> str:
    """With its aspect. A participle or an infinitive has no tense, and gives its tag."""
    auxiliaries = _auxiliaries(parse, verb)
    finite = auxiliaries[0] if auxiliaries else verb
    if parse.tags[finite] == "MD":
        return "future" if parse.lemmas[finite] in ("will", "shall") else "modal"
    tense = {"VBD": "past", "VBZ": "present", "VBP": "present"}.get(parse.tags[finite], parse.tags[finite])
    if any(parse.lemmas[aux] == "have" for aux in auxiliaries):
        return f"{tense} perfect"
    return f"{tense} progressive" if auxiliaries and parse.tags[verb] == "VBG" else tense


def is_finite(parse: Parse, token: int) -> bool:
    return is_verb(parse, token) and not tense_of(parse, token).startswith("VB")


def clause_of(parse: Parse, verb: int) -> Iterator[int]:
    """The tokens under a verb and under no other."""
    pending = list(parse.children(verb))
    while pending:
        if not is_verb(parse, token := pending.pop()):
            pending += parse.children(token)
            yield token


def times_of(parse: Parse, verb: int) -> list[str]:
    """The kinds of time expression in a verb's own clause."""
    return sorted({kind for token in clause_of(parse, verb) for kind in _time_kinds(parse, token)})


def is_quoted(parse: Parse, token: int) -> bool:
    before = parse.quote(range(parse.sentences[parse.sentence_of(token)].start, token))
    return sum(map(before.count, _QUOTATION_MARKS)) % 2 == 1


def nearby(parse: Parse, verb: int) -> range:
    """A verb's sentence, or of a very long one the part around it."""
    tokens = parse.sentences[parse.sentence_of(verb)]
    return range(max(tokens.start, verb - _NEARBY), min(tokens.stop, verb + _NEARBY))


def ancestors(parse: Parse, token: int) -> list[int]:
    """From the token itself up to the root of its sentence."""
    line = [token]
    while parse.heads[line[-1]] != line[-1]:
        line.append(parse.heads[line[-1]])
    return line


def _auxiliaries(parse: Parse, verb: int) -> list[int]:
    """A verb with none of its own shares those of the verb that it is joined to: `had come and gone`."""
    while True:
        found = [child for child in parse.children(verb) if parse.deps[child].startswith("aux")]
        if found or parse.deps[verb] != "conj" or parse.tags[verb] != parse.tags[parse.heads[verb]]:
            return found
        verb = parse.heads[verb]


def _time_kinds(parse: Parse, token: int) -> list[str]:
    word = parse.lowered[token]
    if word in _WEEKDAYS:
        today = next((each for each in parse.lowered[:_OPENING] if each in _WEEKDAYS), word)
        days_ago = (_WEEKDAYS.index(today) - _WEEKDAYS.index(word)) % 7
        return ["weekday", {0: "this day", 1: "day before", 6: "day after"}.get(days_ago, "other day")]
    if _is_year(word):
        latest = max(filter(_is_year, [word, *parse.words[:_OPENING]]))
        return ["year", {0: "this year", 1: "year before"}.get(int(latest) - int(word), "earlier year")]
    if parse.words[token] in _MONTHS:
        return ["month"]
    return [_KIND_OF_TIME[word]] if word in _KIND_OF_TIME else []


def _is_year(word: str) -> bool:
    return len(word) == 4 and word.isdecimal() and "1000" <= word < "2100"
