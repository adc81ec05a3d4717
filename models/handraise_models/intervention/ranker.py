"""Loading rankers. Nothing here, or in scoring, imports scikit-learn."""

from functools import cache
from pathlib import Path

import numpy as np

from handraise_models.errors import HandraiseError
from handraise_models.intervention.base import KIND, VERSION, Explanation, Ranker
from handraise_models.intervention.chain_ranker import CHAIN_MODELS, ChainRanker
from handraise_models.intervention.cuts import lone_post
from handraise_models.intervention.paper_ranker import PAPER_MODELS, PaperRanker
from handraise_models.model_file import damaged, read_model_bytes, unpack_model

__all__ = ["MODEL_NAMES", "Explanation", "Ranker", "load_ranker", "read_ranker", "starter_ranker"]

MODEL_NAMES = (*CHAIN_MODELS, *PAPER_MODELS)
"""The first is the default."""
SHIPPED_STARTER = Path(__file__).with_name("starter.model")


def load_ranker(data: bytes, *, source: str = "The model") -> Ranker:
    details, arrays = unpack_model(data, KIND, VERSION, source=source)
    name = details.get("name")
    if name not in MODEL_NAMES:
        raise damaged(source)
    try:
        ranker = (ChainRanker if name in CHAIN_MODELS else PaperRanker).from_arrays(name, arrays)
        # Arrays that do not fit each other, or the features, fail here instead of in the middle of a sync.
        trial = ranker.score([lone_post("")])
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise damaged(source) from error
    if not np.isfinite(trial).all():
        raise damaged(source)
    return ranker


def read_ranker(path: Path) -> Ranker:
    return load_ranker(read_model_bytes(path), source=str(path))


def starter_ranker(path: Path | None = None) -> Ranker:
    """The model for a course with no history: the one in `path`, or else the one that ships with handraise."""
    return _shipped_starter() if path is None else startable(read_ranker(path), str(path))


def startable(ranker: Ranker, source: str = "The model to start from") -> ChainRanker:
    if not isinstance(ranker, ChainRanker):
        raise HandraiseError(f"{source} is a {ranker.name} model. Training starts from: {', '.join(CHAIN_MODELS)}.")
    return ranker


@cache
def _shipped_starter() -> Ranker:
    return read_ranker(SHIPPED_STARTER)
