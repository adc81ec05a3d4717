"""A search index of a corpus's sentences, which answers with what came next."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress, no_progress
from handraise_models.stories.narrative.words import is_content
from handraise_models.stories.text.parse import Parse

_SHORTEST, _LONGEST = 4, 40  # Tokens in a sentence worth offering.
_WHOLE_SENTENCE = re.compile(r"[\"“‘']?[A-Z][^{}<>|\[\]_*=]*[.!?][\"”’']?")  # With no markup in it.
_OPENING_QUOTE, _CLOSING_QUOTE = re.compile(r"(?:^| )['‘]"), re.compile(r"[.,;!?]['’]")
_PAIR_WEIGHT = 0.3  # A pair of words is rarer than either, and would otherwise outweigh them both.


class Hit(NamedTuple):
    story: int
    sentence: int  # The one after the match.
    score: float  # The match's BM25.


class SentenceIndex:
    """Held in memory by Tantivy. Names are left out, so that a match rests on what happens and not on who."""

    def __init__(self, parses: Sequence[Parse], progress: Progress = no_progress) -> None:
        try:
            import tantivy
        except ImportError as error:
            raise HandraiseError("The search library is not installed. Run: pip install 'handraise[story]'") from error

        builder = tantivy.SchemaBuilder()
        builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        builder.add_integer_field("place", stored=True)
        self._schema = builder.build()
        self._places: list[tuple[int, int]] = []
        index = tantivy.Index(self._schema)
        writer = index.writer(num_threads=1)
        for story, parse in enumerate(parses):
            for sentence, (tokens, following) in enumerate(pairwise(parse.sentences), start=1):
                if _is_worth_offering(parse, following):
                    writer.add_document(
                        tantivy.Document(terms=" ".join(_terms(parse, tokens)), place=len(self._places))
                    )
                    self._places.append((story, sentence))
            progress("Indexing", story + 1, len(parses))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self._searcher = index.searcher()

    def __len__(self) -> int:
        return len(self._places)

    def search(self, parse: Parse, tokens: range, count: int) -> list[Hit]:
        """What followed the sentences most like these tokens, best match first."""
        from tantivy import Occur, Query

        clauses = [
            (
                Occur.Should,
                Query.boost_query(
                    Query.term_query(self._schema, "terms", term, "freq"), _PAIR_WEIGHT if "+" in term else 1
                ),
            )
            for term in dict.fromkeys(_terms(parse, tokens))
        ]
        found = self._searcher.search(Query.boolean_query(clauses), limit=count, count=False).hits
        places = [(self._places[self._searcher.doc(address)["place"][0]], score) for score, address in found]
        return [Hit(story, sentence, score) for (story, sentence), score in places]


def _is_worth_offering(parse: Parse, tokens: range) -> bool:
    if not _SHORTEST <= len(tokens) <= _LONGEST or "nsubj" not in {parse.deps[token][:5] for token in tokens}:
        return False
    text = parse.quote(tokens)
    quotes_close = text.count('"') % 2 == 0 and text.count("“") == text.count("”")
    quotes_close &= len(_OPENING_QUOTE.findall(text)) == len(_CLOSING_QUOTE.findall(text))
    return quotes_close and _WHOLE_SENTENCE.fullmatch(text) is not None


def _terms(parse: Parse, tokens: range) -> list[str]:
    words = ["_" if parse.pos[t] in ("PROPN", "PRON") else parse.lemmas[t] for t in tokens if parse.pos[t] != "PUNCT"]
    return [*(parse.lemmas[token] for token in tokens if is_content(parse, token)), *map("+".join, pairwise(words))]
