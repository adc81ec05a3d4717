"""The one source of word vectors for every story model.

They are WordLlama's (MIT licence, Lee Miller), which come inside its wheel, so nothing is downloaded. A word's vector
is the mean of its pieces' vectors, so every word has one.
"""

from collections.abc import Sequence
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from handraise_models.errors import HandraiseError

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Vectors = NDArray[np.float32]

DIMENSIONS = 256
_TOKENIZER_FILE = "wordllama/tokenizers/l2_supercat_tokenizer_config.json"
_WEIGHTS_FILE = "wordllama/weights/l2_supercat_256.safetensors"


def embed(texts: Sequence[str], dimensions: int = DIMENSIONS) -> Vectors:
    """One unit-length row for each word, phrase or sentence; zeros for an empty one.

    Letter case matters. The leading dimensions were trained to stand alone, so 64 or 128 of them are a fair summary.
    """
    tokenizer, table = _load()
    pieces = [encoding.ids for encoding in tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)]
    return unit_rows(bags(pieces, len(table)) @ table[:, :dimensions])


def bags(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    """Lists of column numbers as a matrix of counts. Multiplied by a table of vectors, it sums each list's vectors."""
    starts = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter((column for row in rows for column in row), dtype=np.int64, count=starts[-1])
    counts = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), width))
    counts.sum_duplicates()
    return counts


def unit_rows(rows: NDArray[np.floating]) -> Vectors:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1), dtype=np.float32)


def nearest_words(targets: NDArray[np.floating], words: Sequence[str], vectors: Vectors, count: int) -> list[list[str]]:
    """For each target, the words whose unit-length vectors are closest by cosine, closest first."""
    order = np.argsort(-(targets @ vectors.T), axis=1, kind="stable")[:, :count]
    return [[words[index] for index in row] for row in order]


@cache
def _load() -> tuple["Tokenizer", Vectors]:
    # The files are read in place, since importing wordllama reconfigures the caller's logging.
    try:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        wheel = metadata.distribution("wordllama")
    except ImportError as error:
        raise HandraiseError("The word vectors are not installed. Run: pip install 'handraise[story]'") from error
    (table,) = load_file(str(wheel.locate_file(_WEIGHTS_FILE))).values()
    return Tokenizer.from_file(str(wheel.locate_file(_TOKENIZER_FILE))), table.astype(np.float32)
