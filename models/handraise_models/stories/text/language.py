"""Refuses text that the English parser would turn into confident nonsense."""

import re

from handraise_models.errors import HandraiseError
from handraise_models.stories.text.lexicon import lexicon

# Words that are frequent in English and rare in its neighbours, which rules out "a", "in" and "me".
_ENGLISH = frozenset(
    "the and to that it with his her him she he they them their you your my not but had has have were this from which "
    "who what when would been are for at by be into after then there thou thy".split()
)
_HALF_ENGLISH = frozenset("i of is on was up out all".split())  # A diary may have little else.
_SHARE_IN_ENGLISH = 0.09  # Stories run at about 0.3, and other languages under 0.06.
_KNOWN_IN_ENGLISH = 0.7
_ENDINGS = ("", "s", "es", "d", "ed", "ing", "ly")
_ENOUGH_WORDS = 12
_SAMPLE = 200_000


def check_english(text: str, source: str) -> None:
    middle = max(0, (len(text) - _SAMPLE) // 2)
    written = re.findall(r"[^\W\d_]+", text[middle : middle + _SAMPLE])
    words = [word.lower() for word in written]
    if not words:
        raise HandraiseError(f"{source} is empty: it has no words to read.")
    letters = "".join(words)
    in_latin_script = sum(letter <= "ɏ" for letter in letters) > len(letters) / 2
    share = sum((word in _ENGLISH) + (word in _HALF_ENGLISH) / 2 for word in words) / len(words)
    if not (in_latin_script and (len(words) < _ENOUGH_WORDS or share >= _SHARE_IN_ENGLISH or _is_terse(written))):
        raise HandraiseError(f"{source} does not look like English, the only language that the story models read.")


def _is_terse(written: list[str]) -> bool:
    """An outline such as "Ann loves Bob. Bob betrays Ann." has no small words, but the lexicon knows the rest."""
    known = {key.split(".")[0] for key in (*lexicon().polarity, *lexicon().synonyms)}
    words = [word for word in written if word.islower()]
    found = sum(any(word.removesuffix(ending) in known for ending in _ENDINGS) for word in words)
    return found > _KNOWN_IN_ENGLISH * len(words)
