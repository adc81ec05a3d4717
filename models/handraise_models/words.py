"""Words in any script, found and hashed for many texts at once. Features, search and similarity all start here.

A word is a run of letters, digits and marks, with any `+` or `#` that ends it (`c++`, `c#`). In scripts that are
written without spaces, such as Chinese, Japanese and Thai, each character is a word, and a phrase finds the rest.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]
Characters = NDArray[np.uint32]
Indices = NDArray[np.intp]

_UNSEEN, _GAP, _SUFFIX, _SIGN, _SINGLE, _LETTER = range(6)
_SIGNS = "?!¿؟@"
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_kinds = np.zeros(0x110000, np.uint8)  # By code point, filled in as characters are met: all of Unicode takes a second.

_BASE = 0x01000193
_BLOCK_CHARACTERS = 1 << 17  # Small enough for the working arrays to stay in the processor's cache.


class Words(NamedTuple):
    """The words of text `i` are `hashes[offsets[i]:offsets[i + 1]]`, in order."""

    hashes: Hashes
    offsets: Indices
    before: Characters
    """The character before each word, as a code point. A text begins and ends with a line break."""
    after: Characters
    beyond: Characters
    """The character after that one."""

    @property
    def text_of_word(self) -> Indices:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))


def fold(text: str) -> str:
    """One spelling for capitals, full-width forms and composed accents."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def tokens(text: str, *, signs: bool = False) -> list[str]:
    """The folded words of one text. With `signs`, question marks, `!` and `@` are words too."""
    folded, starts, ends = spans([text], signs=signs)
    return [folded[start:end] for start, end in zip(starts, ends, strict=True)]


def spans(texts: Sequence[str], *, signs: bool = False) -> tuple[str, list[int], list[int]]:
    """The folded texts as one, and where in it each of their `tokens` starts and ends."""
    folded = "\n".join(map(fold, texts))
    starts, ends = _boundaries(_code_points(folded), signs)
    return folded, starts.tolist(), ends.tolist()


def hash_words(texts: Sequence[str], *, signs: bool = False) -> Words:
    """A 32-bit hash for each of each text's `tokens`. Model files rely on the hashes, so they must never change."""
    parts, counts = [np.empty((4, 0), np.uint32)], [np.zeros(1, np.intp)]
    for block in _blocks([fold(text) for text in texts]):
        codes = _code_points("\n".join(block))
        starts, ends = _boundaries(codes, signs)
        around = codes.take(starts - 1), codes.take(ends), codes.take(ends + 1, mode="clip")
        parts.append(np.stack([_hash_spans(codes, starts, ends), *around]))
        text_ends = np.cumsum([len(text) + 1 for text in block])
        counts.append(np.diff(np.searchsorted(starts, text_ends), prepend=0))
    hashes, *neighbours = np.concatenate(parts, axis=1)
    return Words(hashes, np.cumsum(np.concatenate(counts)), *neighbours)


def join_hashes(first: Hashes, second: Hashes) -> Hashes:
    """The hash of each phrase made of `first` and then `second`."""
    return _scramble(first * np.uint32(_BASE) + second)


def _blocks(texts: list[str]) -> Iterator[list[str]]:
    block_of_text = np.cumsum([len(text) + 1 for text in texts], dtype=np.intp) // _BLOCK_CHARACTERS
    firsts = np.flatnonzero(np.diff(block_of_text, prepend=-1)).tolist()
    return (texts[start:end] for start, end in pairwise([*firsts, len(texts)]))


def _code_points(text: str) -> Characters:
    # The closing line break lets every word end before the array does.
    return np.frombuffer((text + "\n").encode("utf-32-le", "surrogatepass"), "<u4")


def _kind(character: str) -> int:
    if character in "+#":
        return _SUFFIX
    if character in _SIGNS:
        return _SIGN
    name = unicodedata.name(character, "")
    if unicodedata.category(character)[0] not in "LNM" or name.startswith("VARIATION SELECTOR"):
        return _GAP
    return _SINGLE if name.startswith(_UNSPACED) else _LETTER


def _boundaries(codes: Characters, signs: bool) -> tuple[Indices, Indices]:
    kinds = _kinds.take(codes)
    if not kinds.all():
        unseen = np.unique(codes[kinds == _UNSEEN])
        _kinds[unseen] = [_kind(chr(code)) for code in unseen.tolist()]
        kinds = _kinds.take(codes)
    joined = kinds == _LETTER
    _attach_suffixes(joined, np.flatnonzero(kinds == _SUFFIX))
    inside = joined | (kinds >= (_SIGN if signs else _SINGLE))
    continues = joined[1:] & joined[:-1]
    first, last = inside.copy(), inside
    first[1:] &= ~continues
    last[:-1] &= ~continues
    return np.flatnonzero(first), np.flatnonzero(last) + 1


def _attach_suffixes(joined: NDArray[np.bool_], suffixes: Indices) -> None:
    """Join each run of `+` or `#` to the word before it, unless another word follows at once, as in `a+b`."""
    if not len(suffixes):
        return
    opens = np.diff(suffixes, prepend=-2) > 1
    closes = np.append(opens[1:], True)
    ends_a_word = joined[suffixes[opens] - 1] & ~joined[suffixes[closes] + 1]
    joined[suffixes] = ends_a_word[np.cumsum(opens) - 1]


@cache
def _powers(size: int) -> tuple[Hashes, Hashes]:
    base, inverse = (np.full(size, value, np.uint32) for value in (_BASE, pow(_BASE, -1, 1 << 32)))
    return np.cumprod(base, dtype=np.uint32), np.cumprod(inverse, dtype=np.uint32)


def _hash_spans(codes: Characters, starts: Indices, ends: Indices) -> Hashes:
    """Polynomial hashes from one running sum. Dividing by the power at its start frees a word from its place."""
    powers, inverses = _powers(1 << len(codes).bit_length())
    sums = np.zeros(len(codes) + 1, np.uint32)
    np.cumsum(codes * powers[: len(codes)], out=sums[1:])
    return _scramble((sums.take(ends) - sums.take(starts)) * inverses.take(starts))


def _scramble(values: Hashes) -> Hashes:
    """Spread every input bit over the whole hash, so that any of its bits can choose a bucket."""
    values = (values ^ (values >> 16)) * np.uint32(0x85EBCA6B)
    values = (values ^ (values >> 13)) * np.uint32(0xC2B2AE35)
    return values ^ (values >> np.uint32(16))
