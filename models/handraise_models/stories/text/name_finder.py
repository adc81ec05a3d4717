"""Finds people's names from how the whole text capitalises and uses each word."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from handraise_models.stories.text.lexicon import lexicon
from handraise_models.stories.text.names import LANDED_RANKS, PARTICLES, TITLES, Name, read_name
from handraise_models.stories.text.parse import Parse

SPEECH_VERBS = frozenset(
    "say ask reply answer cry exclaim continue add remark observe whisper murmur shout call repeat tell mutter return "
    "demand inquire enquire declare begin interrupt respond retort suggest quoth resume urge protest explain insist "
    "sigh laugh growl think rejoin pursue interpose stammer gasp agree announce plead".split()
)
_PLACING = frozenset("in at near into through across throughout around outside within".split())
_ARTICLES = frozenset(["the", "a", "an"])
_BEFORE_A_CAPITAL = frozenset([*".!?:\"'([—", "--"])
_CLOSED_CLASSES = frozenset("PRON DET ADP CCONJ SCONJ PART NUM PUNCT".split())
_NEVER_NAMES = frozenset("o oh ah ay aye nay thou thee thy thine ye chapter act scene enter exit exeunt".split())
_SHORT_LINE = 45  # Characters.
_PROPER_SHARE = 0.3
_USES_OF_A_BYNAME = 3  # "Antipholus of Syracuse" is a name once the text keeps saying it.


def find_names(parse: Parse) -> dict[range, Name]:
    """Every run of tokens that reads as a proper name, whether or not it is a person's."""
    tokens = _name_tokens(parse)
    runs = [_with_rank(parse, run) for run in _runs(parse, tokens)]
    by_start = {run.start: run for run in runs}
    longer = {
        run: range(run.start, by_start[run.stop + 1].stop)
        for run in runs
        if len(run) == 1 and run.stop + 1 in by_start and parse.words[run.stop] == "of"
    }
    uses = Counter(" ".join(parse.lowered[run.start : run.stop]) for run in longer.values())
    names: dict[range, Name] = {}
    known: dict[str, Name] = {}
    end = 0
    for run in runs:
        if run in longer and uses[" ".join(parse.lowered[run.start : longer[run].stop])] >= _USES_OF_A_BYNAME:
            run = longer[run]
        if run.start < end or (len(run) == 1 and _is_title(parse, run.start)):
            continue
        written = " ".join(parse.words[run.start : run.stop]).replace(" - ", "-")
        name = known.get(written) or known.setdefault(written, read_name(written))
        if name.words:
            names[run], end = name, run.stop
    return names


def head_of(parse: Parse, span: range) -> int:
    """The last token of a name that hangs from something outside it."""
    return next((token for token in reversed(span) if parse.heads[token] not in span), span[-1])


def people_among(parse: Parse, names: Mapping[range, Name]) -> set[Name]:
    """People speak, act and own things. Places follow "in", and ships follow "the"."""
    uses: dict[Name, Counter[str]] = defaultdict(Counter)
    for span, name in names.items():
        uses[name].update(_uses(parse, span))
    people = {name for name, counts in uses.items() if _is_person(name, counts)}
    # A name with too few uses to judge is a person's if it shares a part with one that is.
    parts = {word for name in people for word in (name.words[0], name.words[-1])}
    return people | {
        name
        for name, counts in uses.items()
        if parts.issuperset(name.words[:1]) and counts["placed"] + counts["article"] < 0.2 * counts["all"]
    }


def _is_title(parse: Parse, token: int) -> bool:
    return parse.lowered[token].rstrip(".") in TITLES


def _name_tokens(parse: Parse) -> list[int]:
    words, lowered, tags = parse.words, parse.lowered, parse.tags
    capitalised = [token for token, word in enumerate(words) if word[0].isupper()]
    openings = set(parse.sentence_starts)
    inner = {
        token
        for token in capitalised
        if token not in openings and words[token - 1] not in _BEFORE_A_CAPITAL and not words[token].isupper()
    }
    spellings = Counter(words)
    in_all = Counter(lowered[token] for token in capitalised)
    inside = Counter(lowered[token] for token in inner)
    proper = Counter(lowered[token] for token in capitalised if tags[token].startswith("NNP"))
    known = lexicon()

    def is_name(token: int) -> bool:
        word = lowered[token]
        if word in _NEVER_NAMES or not word.strip("ivx.") or word.endswith("-"):
            return False
        if _is_title(parse, token) or (token in inner and _is_title(parse, token - 1) and tags[token][0] in "NJ"):
            return True
        if parse.pos[token] in _CLOSED_CLASSES and not proper[word] > in_all[word] / 2:
            return False
        if not spellings[word] or inside[word] > spellings[word]:
            if inside[word] or word in known.first_names:
                could_be = tags[token][0] == "N" or (word in known.first_names and word not in known.not_people)
                return proper[word] >= _PROPER_SHARE * in_all[word] or (inside[word] > 0 and could_be)
            # Seen only where any word has a capital, so it must not be an ordinary word.
            return proper[word] >= _PROPER_SHARE * in_all[word] and word not in known.polarity
        return tags[token].startswith("NNP") and (token in inner or inside[word] > 1)

    return [token for token in capitalised if is_name(token)]


def _runs(parse: Parse, tokens: Sequence[int]) -> Iterator[range]:
    paragraph_starts = set(parse.paragraph_starts)
    start = end = -2
    for token in tokens:
        joined = token == end or (token == end + 1 and _joins(parse, end))
        opens_another = _is_title(parse, token) and not _is_title(parse, end - 1) if joined else False
        if not joined or opens_another or token in paragraph_starts or _follows_short_line(parse, token):
            if start >= 0:
                yield range(start, end)
            # Older prose writes "king Lear", but "her father Capulet" is two mentions.
            has_title = token > max(end, 0) and _is_title(parse, token - 1) and token not in paragraph_starts
            start = token - 1 if has_title and (token < 2 or parse.tags[token - 2] != "PRP$") else token
        end = token + 1
    if start >= 0:
        yield range(start, end)


def _follows_short_line(parse: Parse, token: int) -> bool:
    """A name may wrap at the margin, but the next line of a cast list is someone else."""
    gap = parse.text.find("\n", parse.offsets[token - 1], parse.offsets[token])
    return gap >= 0 and "\n" in parse.text[max(0, gap - _SHORT_LINE) : gap]


def _with_rank(parse: Parse, run: range) -> range:
    """Takes in "duke of" before "Albany"."""
    is_ranked = run.start > 1 and parse.lowered[run.start - 1] == "of" and parse.lowered[run.start - 2] in LANDED_RANKS
    return range(run.start - 2, run.stop) if is_ranked else run


def _joins(parse: Parse, token: int) -> bool:
    word = parse.lowered[token]
    if word == ".":
        return parse.lowered[token - 1] in ("mr", "mrs", "dr", "st", "m", "mme", "mlle")
    return word in PARTICLES or (word == "-" and parse.offsets[token + 1] == parse.offsets[token] + 1)


def _uses(parse: Parse, span: range) -> Iterable[str]:
    head = head_of(parse, span)
    while parse.deps[head] == "conj":
        head = parse.heads[head]
    dep, governor = parse.deps[head], parse.lemmas[parse.heads[head]]
    yield "all"
    if parse.tags[span[-1]] == "NNPS":
        yield "plural"
    if span.start and parse.lowered[span.start - 1] in _ARTICLES:
        yield "article"
    if dep == "nsubj" and governor in SPEECH_VERBS:
        yield "speaks"
    if dep in ("nsubj", "nsubjpass", "poss"):
        yield "acts"
    elif dep == "pobj" and governor in _PLACING:
        yield "placed"
    elif dep in ("dobj", "dative", "appos", "oprd") or (dep == "pobj" and governor in ("with", "by")):
        yield "involved"


def _is_person(name: Name, uses: Mapping[str, int]) -> bool:
    known = lexicon()
    share = {use: uses[use] / uses["all"] for use in ("plural", "article", "speaks", "acts", "placed", "involved")}
    first, last = name.words[0], name.words[-1]
    if share["plural"] > 0.5 and share["article"] > 0.4:
        return False
    if name.title or share["speaks"] > 0.08:
        return True
    if share["placed"] > 0.25 + 0.5 / uses["all"]:
        return False
    if len(name.words) == 1 and last in known.not_people:
        return share["acts"] >= 0.3 and share["article"] < 0.3 and (uses["all"] > 2 or first in known.first_names)
    if share["article"] > 0.5:
        is_being = last in known.person_nouns or last in known.animal_nouns
        return share["acts"] + share["involved"] > 0 if is_being else share["acts"] > 0.6 and uses["all"] > 1
    if first in known.first_names and (len(name.words) > 1 or share["placed"] < 0.15):
        return True
    return share["acts"] + share["involved"] / 2 >= 0.25 and share["placed"] < 0.15
