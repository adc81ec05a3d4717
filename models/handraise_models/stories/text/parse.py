"""A text's tokens and syntax as plain columns, which load without spaCy."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False, repr=False)
class Parse:
    """Each column has one entry a token. White space is no token, and positions count from the text's start."""

    text: str
    words: list[str]
    lemmas: list[str]  # In lower case.
    tags: list[str]  # Penn Treebank's: NNP, VBD, PRP$...
    pos: list[str]  # Universal: PROPN, VERB, PRON...
    deps: list[str]  # ClearNLP's: nsubj, dobj, pobj, ROOT...
    heads: list[int]  # A sentence's root is its own head.
    offsets: NDArray[np.int32]  # Where each token starts in `text`.
    sentence_starts: list[int]
    paragraph_starts: list[int]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def sentences(self) -> list[range]:
        return _spans(self.sentence_starts, len(self))

    @cached_property
    def paragraphs(self) -> list[range]:
        return _spans(self.paragraph_starts, len(self))

    @cached_property
    def lowered(self) -> list[str]:
        forms = {word: word.lower() for word in set(self.words)}
        return [forms[word] for word in self.words]

    def sentence_of(self, token: int) -> int:
        return bisect_right(self.sentence_starts, token) - 1

    def paragraph_of(self, token: int) -> int:
        return bisect_right(self.paragraph_starts, token) - 1

    def token_at(self, offset: int) -> int:
        """The last token that starts at or before a character offset."""
        return max(0, int(self.offsets.searchsorted(np.int32(offset), side="right")) - 1)

    def end_of(self, token: int) -> int:
        """The character offset just past a token."""
        return int(self.offsets[token]) + len(self.words[token])

    def children(self, token: int) -> list[int]:
        order, bounds = self._dependents
        return order[bounds[token] : bounds[token + 1]]

    def child(self, token: int, *deps: str) -> int | None:
        """The first dependent with one of these labels."""
        for child in self.children(token):
            if self.deps[child] in deps:
                return child
        return None

    def quote(self, tokens: range) -> str:
        """The original wording of a run of tokens, on one line."""
        if not tokens:
            return ""
        return " ".join(self.text[self.offsets[tokens[0]] : self.end_of(tokens[-1])].split())

    @cached_property
    def _dependents(self) -> tuple[list[int], list[int]]:
        heads = np.array(self.heads, dtype=np.int64)
        heads[heads == np.arange(len(heads))] = len(heads)
        order = np.argsort(heads, kind="stable")
        return order.tolist(), np.searchsorted(heads[order], np.arange(len(heads) + 1)).tolist()


def _spans(starts: list[int], end: int) -> list[range]:
    return list(map(range, starts, [*starts[1:], end]))
