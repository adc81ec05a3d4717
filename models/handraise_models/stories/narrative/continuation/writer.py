"""Offers the next sentence of a story, from what came next in other stories."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress, no_progress
from handraise_models.stories.narrative.continuation.adaptation import Retelling, adaptations, referents
from handraise_models.stories.narrative.continuation.index import Hit, SentenceIndex
from handraise_models.stories.narrative.continuation.reranker import Reranker
from handraise_models.stories.narrative.continuation.sentences import Choice, Sentence, read_sentence, read_sentences
from handraise_models.stories.text.cache import parse_texts
from handraise_models.stories.text.pipeline import analyse_all
from handraise_models.stories.text.story import Document, Story

_RETRIEVED = 40  # As in Swanson's system.
_SHORTLIST = 20  # Adaptations are first ranked by their originals, since each must be parsed to be ranked as it is.
_TURNS_READ = 10
_LONGEST_TURN = 1000  # Characters read from a turn's end.
# Beside the reranker's score. Swanson learned such weights from writers' choices, of which none are public.
_MATCH_WEIGHT, _STRANGER_COST = 2.0, 0.5


class Suggestion(NamedTuple):
    text: str
    source: str  # The title of the story that it came from.
    original: str


class _Candidate(NamedTuple):
    hit: Hit
    original: Sentence
    retelling: Retelling


class StoryWriter:
    def __init__(self, corpus: Sequence[Story], reranker: Reranker, progress: Progress = no_progress) -> None:
        self._corpus = corpus
        self._reranker = reranker
        self._index = SentenceIndex([story.parse for story in corpus], progress)
        if not len(self._index):
            raise HandraiseError(
                "No sentence of these stories can be offered. Each needs at least two whole sentences."
            )
        # The parser and the vectors load on first use, which should not be while a writer waits.
        self.suggest(["She went home and told him everything."])

    def suggest(self, turns: Sequence[str], count: int = 3, used: Collection[str] = ()) -> list[Suggestion]:
        """The best next sentences, leaving out those whose `original` is in `used`. None if nothing is alike."""
        text = "\n\n".join(turn[-_LONGEST_TURN:] for turn in turns[-_TURNS_READ:])
        story = next(analyse_all([Document("", text)], keep=False))
        context = read_sentences(story.parse)
        if not context:
            return []
        cast = referents(story)
        candidates = [
            _Candidate(hit, original, retelling)
            for hit in self._index.search(story.parse, story.parse.sentences[-1], _RETRIEVED)
            if (original := self._sentence(hit)).text not in used
            for retelling in adaptations(self._corpus[hit.story], hit.sentence, cast)
            if retelling.text not in text
        ]
        if not candidates:
            return []
        shortlist = self._ranked(context, candidates, [each.original for each in candidates])[:_SHORTLIST]
        parses = parse_texts([each.retelling.text for each in shortlist], keep=False)
        retold = [read_sentence(parse, range(len(parse))) for parse in parses]
        suggestions: list[Suggestion] = []
        for hit, original, retelling in self._ranked(context, shortlist, retold):
            if not any(retelling.text == each.text or original.text == each.original for each in suggestions):
                suggestions.append(Suggestion(retelling.text, self._corpus[hit.story].title, original.text))
        return suggestions[:count]

    def _sentence(self, hit: Hit) -> Sentence:
        parse = self._corpus[hit.story].parse
        return read_sentence(parse, parse.sentences[hit.sentence])

    def _ranked(
        self, context: Sequence[Sentence], candidates: Sequence[_Candidate], sentences: Sequence[Sentence]
    ) -> list[_Candidate]:
        (scores,) = self._reranker.decision_function([Choice(context, sentences)])
        matches = np.array([each.hit.score for each in candidates])
        strangers = np.array([each.retelling.strangers for each in candidates])
        totals = scores + _MATCH_WEIGHT * matches / matches.max() - _STRANGER_COST * strangers
        return [candidates[number] for number in np.argsort(-totals, kind="stable")]
