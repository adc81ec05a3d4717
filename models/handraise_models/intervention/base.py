"""What every ranker offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats
from handraise_models.intervention.cuts import Cut, in_blocks
from handraise_models.intervention.trees import probability
from handraise_models.model_file import pack_model

KIND, VERSION = "ranker", 1

Arrays = dict[str, NDArray[Any]]


class Explanation(NamedTuple):
    reasons: list[str]
    """One to three, the weightiest first."""
    words: list[str]
    """The post's `tokens` that counted most."""


class Ranker(ABC):
    name: str
    seen: NDArray[np.uint64]
    """The fingerprints of the decisions that it learned from."""

    def score(self, cuts: Sequence[Cut]) -> Floats:
        """For each cut, the probability that staff answer its last post within 7 days."""
        return np.concatenate([np.empty(0), *(probability(self.log_odds(block)) for block in in_blocks(cuts))])

    def explain(self, cuts: Sequence[Cut]) -> list[Explanation]:
        return [Explanation([f"Ranked by the {self.name} model"], []) for _ in cuts]

    def to_bytes(self) -> bytes:
        return pack_model(KIND, VERSION, {"name": self.name}, {"seen": self.seen, **self.arrays()})

    @abstractmethod
    def log_odds(self, cuts: Sequence[Cut]) -> Floats: ...

    @abstractmethod
    def arrays(self) -> Arrays: ...


def prefixed(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
