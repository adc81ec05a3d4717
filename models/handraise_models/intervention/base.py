"""What every ranker offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats
from handraise_models.intervention.cuts import Cut, in_blocks
from handraise_models.intervention.trees import probability
from handraise_models.intervention.windows import Windows
from handraise_models.model_file import pack_model

KIND, VERSION = "ranker", 1
_STAFF_SCORE = 0.001  # A staff post waits for nobody, so no model is trained on one.

Arrays = dict[str, NDArray[Any]]


class Explanation(NamedTuple):
    reasons: list[str]
    """One to three, with what the post itself says ahead of where it stands."""
    words: list[str]
    """The words and phrases that counted most, as the post spells them, but folded."""


class Ranker(ABC):
    name: str
    seen: NDArray[np.uint64]
    """The fingerprints of the decisions that it learned from."""

    def score(self, cuts: Sequence[Cut]) -> Floats:
        """For each cut, the probability that staff answer its last post within 7 days."""
        scores = [np.empty(0)]
        for windows in map(Windows, in_blocks(cuts)):
            scores.append(np.where(windows.ends_with_staff, _STAFF_SCORE, probability(self.log_odds(windows))))
        return np.concatenate(scores)

    def explain(self, cuts: Sequence[Cut]) -> list[Explanation]:
        return [
            Explanation(["Staff wrote the last post"], []) if by_staff else explanation
            for windows in map(Windows, in_blocks(cuts))
            for explanation, by_staff in zip(self.explanations(windows), windows.ends_with_staff, strict=True)
        ]

    def explanations(self, windows: Windows) -> list[Explanation]:
        return [Explanation([f"Ranked by the {self.name} model"], []) for _ in range(len(windows))]

    def to_bytes(self) -> bytes:
        return pack_model(KIND, VERSION, {"name": self.name}, {"seen": self.seen, **self.arrays()})

    @abstractmethod
    def log_odds(self, windows: Windows) -> Floats: ...

    @abstractmethod
    def arrays(self) -> Arrays: ...


def prefixed(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
