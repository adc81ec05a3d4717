"""What the features read of a post's text.

Connectors drop what a forum's HTML marks as quoted. Tables and thread files can still hold the raw markup.
"""

import re

_HEAD, _TAIL = 1500, 500  # Of a long post, the characters that are read. The middle is mostly pasted code or logs.
_MOST_SEARCHED = 20_000

# Each pattern begins with fixed characters, which a search skips to at speed.
_NOT_OWN_WORDS = (
    ("[/quote]", re.compile(r"\[quote\b(?:[^\[]++|\[(?!/?quote\b))*+\[/quote\]"), " "),
    ("\n> ", re.compile(r"\n> .*"), ""),
    ("://", re.compile(r"(://[\w.-]*+)[/?#][!-~]*+"), r"\1"),  # An address's path, with its words and its "?"
)


def own_words(text: str) -> str:
    text = f"\n{_shortened(text, _MOST_SEARCHED, _MOST_SEARCHED)}"
    for sign, pattern, replacement in _NOT_OWN_WORDS:
        if sign in text:
            text = pattern.sub(replacement, text)
    return _shortened(text[1:], _HEAD, _TAIL)


def _shortened(text: str, head: int, tail: int) -> str:
    return text if len(text) <= head + tail else f"{text[:head]}\n{text[-tail:]}"
