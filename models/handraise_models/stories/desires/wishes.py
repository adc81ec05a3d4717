"""Finds the wish in a passage: who wants what, and the sentences that follow."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from handraise_models.progress import Progress, no_progress
from handraise_models.stories.text.pipeline import analyse_all
from handraise_models.stories.text.story import Document, Story

# Those that nearly always state a wish come first, since a sentence may hold several.
_WISHING = (
    *("wanted", "hoped", "wished", "arranged", "ached", "aimed", "desired", "scheduled", "requested", "demanded"),
    *("ordered", "required", "needed", "wait", "asked", "decided", "longed", "planned", "intended"),
    *("want", "wants", "hope", "hopes", "wish", "wishes", "need", "needs", "hoping", "aching", "aiming", "wanting"),
)
_RANK = {word: rank for rank, word in enumerate(_WISHING)}
_LIGHT_VERBS = ("be", "get", "go", "have", "make", "do")
MOST_EVIDENCE = 10  # Sentences. The model learned from five, and later ones are seldom about the wish.
_BREAK = "\n\n"
_MARKED = re.compile(r"\[[^][]*\]")
_NO_MARKS = str.maketrans("[]", "  ")


@dataclass(frozen=True)
class Passage:
    desire: str  # The sentence that states the wish. Of several, brackets pick one: "I [wanted to] go".
    after: str = ""
    before: str = ""

    @property
    def statement(self) -> str:
        return self.desire.translate(_NO_MARKS)


@dataclass(frozen=True)
class Wish:
    story: Story
    statement: range  # Tokens.
    evidence: list[range]
    verb: int | None  # "wanted"
    action: int | None  # "help", in "wanted to help"
    focal: list[int]  # The action, or its complement where it says little alone: "buried", in "to be buried".
    subjects: tuple[int, ...]


def find_wishes(passages: Sequence[Passage], progress: Progress = no_progress) -> Iterator[Wish]:
    documents = [Document("", _BREAK.join([p.before, p.statement, p.after])) for p in passages]
    for passage, story in zip(passages, analyse_all(documents, progress), strict=True):
        yield _wish(passage, story)


def _wish(passage: Passage, story: Story) -> Wish:
    parse = story.parse
    opening = len(passage.before) + len(_BREAK)
    statement = range(*parse.offsets.searchsorted([opening, opening + len(passage.desire)]).tolist())
    evidence = [sentence for sentence in parse.sentences if sentence.start >= statement.stop][:MOST_EVIDENCE]
    verbs = [token for token in statement if parse.lowered[token] in _RANK]
    if not verbs:
        return Wish(story, statement, evidence, None, None, [], ())

    marks = [range(opening + mark.start(), opening + mark.end()) for mark in _MARKED.finditer(passage.desire)]

    def likelihood(token: int) -> tuple[bool, bool, int]:
        has_to = parse.lowered[token + 1 : token + 2] in (["to"], ["for"], ["that"])
        return any(int(parse.offsets[token]) in mark for mark in marks), has_to, -_RANK[parse.lowered[token]]

    verb = max(verbs, key=likelihood)
    later = range(verb + 1, statement.stop)
    objects = (t for t in parse.children(verb) if t in later and parse.deps[t] in ("xcomp", "ccomp", "dobj"))
    action = next(chain(objects, (token for token in later if parse.pos[token] in ("VERB", "NOUN"))), None)
    focal = [] if action is None else [action]
    if action is not None:
        complement = parse.child(action, "acomp", "attr", "dobj", "xcomp")
        if complement is not None and parse.pos[complement] != "PRON":
            focal = [complement] if parse.lemmas[action] in _LIGHT_VERBS else [action, complement]
    subjects = next((event.agents for event in story.events if event.verb == verb), ())
    return Wish(story, statement, evidence, verb, action, focal, subjects)
