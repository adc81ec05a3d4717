"""Scores the earlier references that each one might point back to.

Each rule (agreement, recency, grammatical role, binding, being inside a quotation...) sorts a candidate into a few
cases. A case has one learned weight for each form of reference, and a candidate's score is the sum of its weights.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from handraise_models.stories.text.lexicon import WEIGHTS, lexicon
from handraise_models.stories.text.name_finder import SPEECH_VERBS
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.text.references import PLURAL_FORMS, Form, Reference

Ints = NDArray[np.int32]
Weights = NDArray[np.float32]

WEIGHTS_FILE = "coreference.npy"
RECENT = 20  # Candidates by recency. Each reference also gets the last one like it, however far back.
SHORTLIST = 10
BLOCK = 4096
_ROLES = {"nsubj": 1, "nsubjpass": 1, "dobj": 2, "dative": 2, "pobj": 3, "poss": 4, "attr": 5, "appos": 6, "conj": 7}
_VOCATIVE, _SPEAKER, _N_ROLES = 8, 9, 10
_DETERMINERS = {"the": 1, "this": 2, "that": 2, "these": 2, "those": 2, "a": 3, "an": 3}
_POSSESSED, _QUANTIFIED, _REFLEXIVE, _N_DETERMINERS = 4, 5, 6, 7
_QUANTIFIERS = frozenset("no any some every each another all one nobody anybody everybody anyone everyone such".split())
_ANYONE = frozenset("man woman boy girl child lad fellow lady gentleman youth creature baby person".split())
_COMPANIONS = frozenset("friend companion visitor guest host hostess stranger speaker other latter former".split())
_N_SORTS = 4
_GAPS = np.array([1, 2, 3, 4, 6, 9, 14, 30], dtype=np.int32)
_N_GAPS = len(_GAPS) + 1
_GAP_CASE = np.searchsorted(_GAPS, np.arange(_GAPS[-1] + 1), side="right").astype(np.int32)
_N_FORMS = 6  # "I" and "you" are settled by who is speaking.


@cache
def shipped_weights() -> Weights:
    weights: Weights = np.load(WEIGHTS / WEIGHTS_FILE)
    return weights


def is_vocative(parse: Parse, reference: Reference) -> bool:
    """Set off by punctuation, as in "Come here, Tom!" Only meaningful inside speech."""
    before = reference.start - 1
    while before > 0 and parse.lowered[before] in ("my", "dear", "good", "o", "oh"):
        before -= 1
    return (
        reference.form in (Form.NAME, Form.NOUN)
        and parse.deps[reference.head] not in ("poss", "pobj", "attr")
        and parse.lowered[reference.start] not in _DETERMINERS
        and parse.pos[before] in ("PUNCT", "INTJ")
        and parse.words[reference.end : reference.end + 1] in ([","], ["."], ["!"], ["?"], [";"], ["--"], ["—"])
    )


class Candidates:
    """`table[i]` lists the candidates of reference i, with i itself last, to stand for someone new."""

    def __init__(self, parse: Parse, references: Sequence[Reference], bearers: Sequence[int], speech: Ints) -> None:
        """`bearers` numbers each name's person and is -1 elsewhere. `speech` numbers the speeches likewise."""
        heads = [reference.head for reference in references]
        self.start, self.end, self.head, self.form, self.gender = (
            np.array([reference[:5] for reference in references], dtype=np.int32).reshape(-1, 5).T.copy()
        )
        self.speech = speech
        self.plural = np.isin(self.form, PLURAL_FORMS)
        self.sentence = np.searchsorted(parse.sentence_starts, self.head, side="right").astype(np.int32)
        self.governor = _ints([_clause_of(parse, head) for head in heads])
        self.role = _ints([_role(parse, r, inside >= 0) for r, inside in zip(references, speech.tolist(), strict=True)])
        self.determiner = _ints([_determiner(parse, reference) for reference in references])
        self.sort = _ints([_sort_of_noun(parse.lemmas[head]) for head in heads])
        self.in_main_clause = _ints([parse.deps[parse.heads[head]] == "ROOT" for head in heads])
        self.is_qualified = _ints([parse.child(head, "prep", "relcl", "acl") is not None for head in heads])
        self.word = _numbered([_key_word(parse, reference) for reference in references])
        self.wording = _numbered([tuple(parse.lowered[r.start : r.end]) for r in references])
        counts = Counter(bearers)
        self.fame = _ints([0 if bearer < 0 else 1 + (counts[bearer] > 2) + (counts[bearer] > 9) for bearer in bearers])
        self.table = self._table()

    def _table(self) -> Ints:
        own = np.arange(len(self.head), dtype=np.int32)
        recent = own[:, None] - np.arange(1, RECENT + 1, dtype=np.int32)
        distant = [_previous(keys) for keys in (self.word, self.wording)]
        distant[1][distant[1] == distant[0]] = -1
        distant = [np.where(own - previous > RECENT, previous, -1) for previous in distant]
        return np.asarray(np.maximum(np.column_stack([recent, *distant, own]), -1))

    def shortlists(self, weights: Weights) -> Iterator[Iterator[tuple[int, float]]]:
        """Each reference's best candidates, with -1 for someone new, and their odds against the very best."""
        scores = self._scores(weights)
        best = np.argsort(-scores, axis=1)[:, :SHORTLIST]
        top, chosen = (np.take_along_axis(values, best, axis=1) for values in (scores, self.table))
        chosen[chosen == self.table[:, -1:]] = -1
        return map(zip, chosen.tolist(), np.exp(top - top[:, :1]).tolist())

    def _scores(self, weights: Weights) -> Weights:
        scores = np.zeros(self.table.shape, dtype=np.float32)
        for start in range(0, len(scores), BLOCK):
            rows = slice(start, start + BLOCK)
            for cases, _ in self.cases(rows):
                scores[rows] += weights.take(cases)
        return np.where(self.table < 0, -np.inf, scores)

    def cases(self, rows: slice) -> Iterator[tuple[Ints, int]]:
        """For each rule, every candidate's place in the weights, and where that rule's weights end."""
        end = 0
        for linked, n_cases, unlinked in self._rules(rows):
            cases = np.array(linked, dtype=np.int32)
            cases[:, -1:] = n_cases + unlinked
            width = n_cases + _N_ROLES * _N_DETERMINERS
            cases += end + self.form[rows, None] * width
            end += _N_FORMS * width
            yield cases, end

    def _rules(self, rows: slice) -> Iterator[tuple[NDArray[np.integer], int, Ints | int]]:
        """Each rule's case for every candidate, its number of cases, and its case for "someone new"."""
        table = self.table[rows]

        def both(column: NDArray[np.generic]) -> tuple[Ints, Ints]:
            return column[rows, None].astype(np.int32), column.take(table).astype(np.int32)

        def gap(distance: NDArray[np.integer]) -> Ints:
            return _GAP_CASE.take(distance, mode="clip")

        def same(column: NDArray[np.generic]) -> Ints:
            return np.equal(*both(column)).astype(np.int32)

        (gender, other_gender), (role, other_role) = both(self.gender), both(self.role)
        (determiner, other_determiner), (speech, other_speech) = both(self.determiner), both(self.speech)
        (head, other_head), (sort, other_sort) = both(self.head), both(self.sort)
        other_form = self.form.take(table)
        agreement = np.where(gender * other_gender == 0, other_gender > 0, 2 + (gender != other_gender))
        fits = (agreement != 3) & (same(self.plural) > 0)
        rank = gap(np.where(fits, np.cumsum(fits, axis=1), _GAPS[-1]))
        sentences = gap(np.subtract(*both(self.sentence)))
        near = np.minimum(sentences, 2)
        likeness = same(self.word) + same(self.wording)
        voices = np.where((speech < 0) | (other_speech < 0), 2 * (speech < 0) + (other_speech < 0), 0)
        voices = np.where(voices == 0, 4 + np.clip(speech - other_speech, 0, 3), voices)
        nested = (other_head >= self.start[rows, None]) | (head < self.end.take(table))
        bound = np.where(nested, 2, same(self.governor))
        run_back = np.cumsum(fits & (other_form >= Form.NOUN), axis=1)  # Names and nouns on the way.
        fitting_subjects = np.cumsum(fits & ((other_role == 1) | (other_role == _SPEAKER)), axis=1)

        yield other_form * 4 + agreement, _N_FORMS * 4, determiner
        yield rank * _N_FORMS + other_form, _N_GAPS * _N_FORMS, role
        yield sentences * 3 + likeness, _N_GAPS * 3, np.minimum(fits[:, :-1].sum(axis=1, keepdims=True), 5)
        yield (role * _N_ROLES + other_role) * 2 + (near > 0), _N_ROLES**2 * 2, (speech >= 0).astype(np.int32)
        yield (other_role * 3 + near) * 3 + np.minimum(fitting_subjects, 2), _N_ROLES * 9, gender
        yield voices * _N_ROLES + other_role, 8 * _N_ROLES, likeness[:, :-1].max(axis=1, keepdims=True)
        yield (
            (bound * _N_ROLES + role) * 2 + (determiner == _REFLEXIVE),
            6 * _N_ROLES,
            sort * _N_DETERMINERS + determiner,
        )
        yield (
            (determiner * 3 + likeness) * _N_SORTS + sort,
            _N_DETERMINERS * 3 * _N_SORTS,
            self.is_qualified[rows, None],
        )
        yield (sort * _N_SORTS + other_sort) * 2 + (other_form == Form.NOUN), 2 * _N_SORTS**2, 0
        yield (other_role * 2 + self.in_main_clause.take(table)) * 3 + near, _N_ROLES * 6, 0
        yield np.minimum(run_back, 3) * 2 + np.minimum(likeness, 1), 8, 0
        yield other_determiner * 4 + self.fame.take(table), _N_DETERMINERS * 4, 0
        yield gap((head - other_head) // 3) * 2 + (role == _ROLES["appos"]), _N_GAPS * 2, 0
        yield voices * 3 + likeness, 8 * 3, 0


def _ints(values: Sequence[int]) -> Ints:
    return np.array(values, dtype=np.int32)


def _numbered(keys: Sequence[object]) -> Ints:
    numbers: dict[object, int] = {}
    return _ints([numbers.setdefault(key, len(numbers)) for key in keys])


def _previous(keys: Ints) -> Ints:
    """The position of the last earlier entry with the same key, or -1."""
    order = np.argsort(keys, kind="stable")
    previous = np.full(len(keys), -1, dtype=np.int32)
    previous[order[1:]] = np.where(keys[order[1:]] == keys[order[:-1]], order[:-1], -1)
    return previous


def _key_word(parse: Parse, reference: Reference) -> object:
    is_pronoun = reference.form <= Form.WE
    return (reference.form, reference.gender) if is_pronoun else parse.lemmas[reference.head]


def _sort_of_noun(lemma: str) -> int:
    return 1 if lemma in lexicon().kin_nouns else 2 if lemma in _ANYONE else 3 if lemma in _COMPANIONS else 0


def _clause_of(parse: Parse, token: int) -> int:
    """The word whose argument this is, looking through a preposition or a possession."""
    for dep in ("poss", "pobj"):
        if parse.deps[token] == dep:
            token = parse.heads[token]
    return parse.heads[token]


def _role(parse: Parse, reference: Reference, is_spoken: bool) -> int:
    if is_spoken and is_vocative(parse, reference):
        return _VOCATIVE
    role = _ROLES.get(parse.deps[reference.head], 0)
    return _SPEAKER if role == 1 and parse.lemmas[parse.heads[reference.head]] in SPEECH_VERBS else role


def _determiner(parse: Parse, reference: Reference) -> int:
    first = parse.lowered[reference.start]
    if reference.start == reference.head and first.endswith(("self", "selves")):
        return _REFLEXIVE
    if first in _QUANTIFIERS:
        return _QUANTIFIED
    if reference.start < reference.head and parse.child(reference.head, "poss") is not None:
        return _POSSESSED
    return _DETERMINERS.get(first, 0)
