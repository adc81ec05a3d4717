"""What every story model shares: scikit-learn's conventions, and files that hold no pickle."""

from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from handraise_models.model_file import damaged, load_model, save_model
from handraise_models.stories.text.lexicon import WEIGHTS

__all__ = ["WEIGHTS", "StoryEstimator"]


class StoryEstimator(BaseEstimator):
    """Saves its parameters and every attribute that ends in `_`, each a numeric array or a JSON value."""

    format_version: ClassVar[int] = 1

    def save(self, path: str | Path) -> None:
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        if not learned:
            raise ValueError(f"fit this {type(self).__name__} before saving it")
        arrays = {name: value for name, value in learned.items() if isinstance(value, np.ndarray)}
        plain = {name: value for name, value in learned.items() if name not in arrays}
        details = {"parameters": self.get_params(deep=False), "learned": plain}
        save_model(Path(path), type(self).__name__, self.format_version, details, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        details, arrays = load_model(Path(path), cls.__name__, cls.format_version)
        try:
            model = cls(**details["parameters"])
            learned = details["learned"] | arrays
        except (KeyError, TypeError) as error:
            raise damaged(str(path)) from error
        for name, value in learned.items():
            if name.endswith("_") and not name.startswith("_"):
                setattr(model, name, value)
        return model
