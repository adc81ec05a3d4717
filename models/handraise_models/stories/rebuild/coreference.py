"""Learns the weights of the antecedent rules from LitBank's coreference chains."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp

from handraise_models.progress import Progress, no_progress
from handraise_models.stories.reading import read_records
from handraise_models.stories.text.antecedents import Weights
from handraise_models.stories.text.cache import parse_texts
from handraise_models.stories.text.coreference import Coreference
from handraise_models.stories.text.references import describe_spans

PENALTY = 6.0
ITERATIONS = 80
_IMPOSSIBLE = -1e4
_CURLY = {'"': "“”", "'": "‘’"}


class _Marked(msgspec.Struct):
    start: int
    end: int
    type: str
    entity: str


class _Excerpt(msgspec.Struct):
    tokens: list[str]
    sentence_starts: list[int]
    mentions: list[_Marked]

    @property
    def text(self) -> str:
        """Tokenising lost the spacing that tells an opening mark from a closing one, but sentence bounds show most."""
        starts, tokens = {*self.sentence_starts, len(self.tokens)}, list(self.tokens)
        for n, token in enumerate(tokens):
            if token in _CURLY and (n in starts) != (n + 1 in starts):
                tokens[n] = _CURLY[token][n + 1 in starts]
        return " ".join(tokens)


class Annotated(NamedTuple):
    coreference: Coreference
    entities: list[str]  # The right answer for each reference.


def read_litbank(data: Path, progress: Progress = no_progress) -> list[Annotated]:
    """Each excerpt, with its marked mentions of people as the references."""
    excerpts = read_records(data / "litbank.jsonl.gz", _Excerpt)
    annotated = []
    for excerpt, parse in zip(excerpts, parse_texts([e.text for e in excerpts], progress), strict=True):
        offsets = np.cumsum([0, *(len(token) + 1 for token in excerpt.tokens)])
        people = [mention for mention in excerpt.mentions if mention.type == "PER"]
        spans = [range(parse.token_at(offsets[m.start]), parse.token_at(offsets[m.end] - 2) + 1) for m in people]
        marked = sorted(
            zip(describe_spans(parse, spans), people, strict=True), key=lambda pair: (pair[0].head, pair[0].end)
        )
        coreference = Coreference(parse, [reference for reference, _ in marked], turns=[])
        annotated.append(Annotated(coreference, [mention.entity for _, mention in marked]))
    return annotated


def fit_antecedents(excerpts: Sequence[Annotated]) -> Weights:
    """Maximises the chance of picking any right antecedent, or "someone new" where no candidate is right."""
    features, possible, right = zip(*map(_choices, excerpts), strict=True)
    design = sparse.vstack(features).tocsr()
    allowed, correct = (np.where(np.vstack(mask), 0, _IMPOSSIBLE) for mask in (possible, right))

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = (design @ weights).reshape(allowed.shape)
        every, good = (logsumexp(scores + mask, axis=1, keepdims=True) for mask in (allowed, correct))
        excess = np.exp(scores + allowed - every) - np.exp(scores + correct - good)
        return (every - good).sum() + PENALTY * weights @ weights / 2, design.T @ excess.ravel() + PENALTY * weights

    fitted = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS})
    return np.asarray(fitted.x, dtype=np.float32)


def _choices(excerpt: Annotated) -> tuple[sparse.csr_array, NDArray[np.bool_], NDArray[np.bool_]]:
    candidates, ranked = excerpt.coreference.candidates, excerpt.coreference.ranked
    entities = np.array(excerpt.entities)[ranked]
    possible = candidates.table >= 0
    right = possible & (entities[candidates.table] == entities[:, None])
    right[:, -1] = ~right[:, :-1].any(axis=1)
    # Only a name's first use is ever ranked.
    bearers = np.array(excerpt.coreference.bearers)[ranked]
    asked = bearers < 0
    asked[np.unique(bearers, return_index=True)[1]] = True
    rules, ends = zip(*candidates.cases(slice(None)), strict=True)
    columns = np.stack(rules, axis=-1)[asked].ravel()
    starts = np.arange(0, len(columns) + 1, len(rules))
    design = sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(starts) - 1, ends[-1]))
    return design, possible[asked], right[asked]
