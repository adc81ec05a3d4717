"""The dissertation's 17 features of a wish and its evidence (Table 6.3), and some more."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from handraise_models.progress import Progress, no_progress
from handraise_models.stories.desires.wishes import Passage, Wish, find_wishes
from handraise_models.stories.relationships.tone import CONTENT_WORDS, Tone
from handraise_models.stories.text.events import is_negated
from handraise_models.stories.text.lexicon import lexicon, sense_key
from handraise_models.stories.vectors import DIMENSIONS, Vectors, embed

Floats = NDArray[np.float64]

N_PAPER_WHOLE, N_PAPER_STEP = 3, 14  # F1 to F3 and F4 to F17 lead their rows.
SUSTENANCE = slice(12, 14)  # F16 and F17.
# Appendix B, less the phrases that begin with a shorter one.
_CONFORMING = tuple(
    f"{phrase} "
    for phrase in (
        "in other words, indeed, for example, for instance, in fact, in particular, finally, ultimately, because, "
        "apparently because, at least partly because, especially, in large part because, in part because, insofar as, "
        "just because, largely, mainly because, merely because, not because, not only because, now that, only because, "
        "particularly, partly because, perhaps because, presumably because, primarily because, simply because, since, "
        "so, accordingly, as a result, consequently, hence, in the end, in turn, thereby, therefore, thus, also, "
        "as though, much as, overall, specifically"
    ).split(", ")
)
_DISSENTING = tuple(
    f"{phrase} "
    for phrase in (
        "although, but, by comparison, by contrast, conversely, even though, however, in contrast, in fact, instead, "
        "rather, nevertheless, nonetheless, nor, on the contrary, on the other hand, meanwhile, still, though, "
        "whereas, yet, even as, even if, even still, even then, regardless, neither"
    ).split(", ")
)
_OBSTACLES = frozenset("but however unfortunately instead though although sadly alas except yet".split())
_NEGATORS = frozenset("not no never nothing none nobody".split())
_UNREAL = frozenset("would could will might maybe if hopefully someday tomorrow wish want hope".split())
_CONTEXT = 3  # Words before the wishing verb, and at the start of a sentence, that are told apart by position.


@dataclass(frozen=True)
class Described:
    """The steps are the rest of the wish's own sentence, then each sentence after it."""

    whole: Floats
    steps: Floats
    cues: list[str]  # Words, each marked with where it stands.
    meaning: Vectors  # Of the wish's sentence and of the text after it.


def describe_wishes(passages: Sequence[Passage], progress: Progress = no_progress) -> list[Described]:
    texts = [" ".join(text.split()) for passage in passages for text in (passage.statement, passage.after)]
    meanings = embed(texts).reshape(len(passages), 2 * DIMENSIONS)
    described = []
    for wish, meaning in zip(find_wishes(passages, progress), meanings, strict=True):
        reader = _Reader(wish)
        steps = np.array([reader.step(tokens) for tokens in (reader.rest, *wish.evidence)], np.float64)
        described.append(Described(np.array(reader.whole(), np.float64), steps, list(reader.cues()), meaning))
    return described


class _Reader:
    def __init__(self, wish: Wish) -> None:
        self.wish, self.story, self.parse, self.tone = wish, wish.story, wish.story.parse, Tone(wish.story)
        parse, known = self.parse, lexicon()
        self.pivot = wish.statement.start if wish.verb is None else wish.verb
        self.rest = range(min(max([self.pivot, *wish.focal]) + 1, wish.statement.stop), wish.statement.stop)
        keys = [sense_key(parse.lemmas[token], parse.pos[token]) for token in wish.focal]
        self.focal_words = {parse.lowered[token] for token in wish.focal}
        self.focal_lemmas = {parse.lemmas[token] for token in wish.focal}
        self.synonyms, self.antonyms = (
            {f"{word}.{key[-1]}" for key in keys for word in table.get(key, ())}
            for table in (known.synonyms, known.antonyms)
        )
        self.wanted = self._content(range(self.pivot + 1, min(self.pivot + 9, wish.statement.stop)))
        self.intent = 1.0 if wish.action is None or self._connotation(wish.action) >= 0 else -1.0

    def whole(self) -> list[float]:
        parse, wish = self.parse, self.wish
        later = parse.lowered[self.pivot : wish.statement.stop]
        earlier = parse.lowered[wish.statement.start : self.pivot]
        return [
            any(map(self._entails, wish.evidence)),
            "but" in later,
            "so" in later,
            wish.verb is not None and is_negated(parse, wish.verb),
            not _OBSTACLES.isdisjoint(earlier),
            np.log1p(len(earlier)),
            np.log1p(len(self.rest)),
            any(speech.start <= self.pivot < speech.end for speech in self.story.speeches),
            any(self.story.characters[who].is_narrator for who in wish.subjects),
            *self._feeling(range(wish.statement.start)),
            *self._feeling(range(wish.statement.start, self.pivot)),
            *self._feeling(range(self.pivot, self.rest.start)),
        ]

    def step(self, tokens: range) -> list[float]:
        parse, subjects = self.parse, set(self.wish.subjects)
        words, lemmas = parse.lowered[tokens.start : tokens.stop], parse.lemmas[tokens.start : tokens.stop]
        keys = [sense_key(parse.lemmas[token], parse.pos[token]) for token in tokens]
        events = [event for event in self.story.events if event.verb in tokens]
        said = [self._connotation(t) for t, who in self.story.predicatives if who in subjects and t in tokens]
        done = [self._connotation(event.verb) * self.intent for event in events if subjects.intersection(event.agents)]
        suffered = [self._connotation(event.verb) for event in events if subjects.intersection(event.patients)]
        focal, synonyms = sum(word in self.focal_words for word in words), sum(key in self.synonyms for key in keys)
        echoes = [token for token in tokens if parse.lemmas[token] in self.focal_lemmas]
        opening = " ".join(word for word in words[:6] if word.isalpha()) + " "
        counts = [
            focal,
            synonyms,
            sum(key in self.antonyms for key in keys),
            focal + synonyms,
            len(echoes),
            sum(self.story.character_at.get(token) in subjects for token in tokens),
            *(count for scores in (said, done, suffered) for count in _by_sign(scores)),
            opening.startswith(_CONFORMING),
            opening.startswith(_DISSENTING),
            sum(map(self._happened, echoes)),
            sum(is_negated(parse, token) for token in echoes),
            len(self.wanted & self._content(tokens)),
            *(sum(lemma in group for lemma in lemmas) for group in (_OBSTACLES, _NEGATORS, _UNREAL)),
            sum(parse.tags[token] == "VBD" for token in tokens),
            sum(parse.tags[token] in ("VBP", "VBZ") for token in tokens),
        ]
        return [*np.sqrt(np.array(counts, np.float64)), *self._feeling(tokens)]

    def cues(self) -> Iterator[str]:
        parse, wish = self.parse, self.wish
        words, lemmas = parse.lowered, parse.lemmas
        if wish.verb is not None:
            verb = words[wish.verb]
            yield from (f"verb {verb}", f"clause {parse.deps[wish.verb]}", f"{verb} {parse.deps[wish.verb]}")
            yield f"under {lemmas[parse.heads[wish.verb]]}"
            yield from (f"{parse.deps[child]} {lemmas[child]}" for child in parse.children(wish.verb))
            yield from (
                f"before{n} {words[wish.verb - n]}" for n in range(1, _CONTEXT + 1) if wish.verb - n in wish.statement
            )
        yield from (f"focal {lemmas[token]}" for token in wish.focal)
        yield from (f"lead {word}" for word in words[wish.statement.start : self.pivot])
        later = words[self.pivot : wish.statement.stop]
        yield from (f"wish {word}" for word in later)
        yield from (f"wish {first} {second}" for first, second in pairwise(later))
        for number, tokens in enumerate(wish.evidence):
            yield from (f"after {word}" for word in words[tokens.start : tokens.stop])
            if number == 0:
                yield from (f"next {word}" for word in words[tokens.start : tokens.stop])
                yield from (f"opens {words[token]}" for token in tokens[:_CONTEXT])

    def _content(self, tokens: Iterable[int]) -> set[str]:
        return {self.parse.lemmas[token] for token in tokens if self.parse.pos[token] in (*CONTENT_WORDS, "PROPN")}

    def _connotation(self, token: int) -> float:
        score = lexicon().polarity.get(self.parse.lemmas[token], (0.0,))[0]
        return -score if is_negated(self.parse, token) else score

    def _feeling(self, tokens: range) -> Floats:
        """Positive and negative sentiment, then the same for prior polarity."""
        return np.sqrt(np.maximum(self.tone.between(tokens.start, tokens.stop)[2:6], 0))

    def _happened(self, token: int) -> bool:
        return self.parse.tags[token] in ("VBD", "VBN") and not is_negated(self.parse, token)

    def _entails(self, tokens: range) -> bool:
        """Stands in for the dissertation's entailment system: the wished-for act, or a synonym, is told as done."""
        parse = self.parse
        return any(
            self._happened(token)
            and (parse.lemmas[token] in self.focal_lemmas or f"{parse.lemmas[token]}.v" in self.synonyms)
            for token in tokens
        )


def _by_sign(scores: list[float]) -> tuple[int, int]:
    return sum(score > 0 for score in scores), sum(score < 0 for score in scores)
