"""What the features read of a post's text.

Connectors drop what a forum's HTML marks as quoted. Tables and thread files can still hold the raw markup.
"""

import re

_HEAD, _TAIL = 1500, 500  # Of a long post, the characters that are read. The middle is mostly pasted code or logs.
_MOST_SEARCHED, _DEEPEST_QUOTATION = 20_000, 4

_QUOTATION = re.compile(r"\[quote\b(?:[^\[]++|\[(?!/?quote\b))*+\[/quote\]")
_QUOTED_LINE = re.compile(r"\n> .*")
_ADDRESS = re.compile(r"(://[\w.:-]*+)[/?#][!-~]*(?<![?!.,;:])")


def own_words(text: str) -> str:
    """Without quotations, and with only the host of an address: its path has words and a "?" that nobody wrote."""
    if "://" in text or "> " in text or "[/quote]" in text:
        text = _shortened(text, _MOST_SEARCHED, _MOST_SEARCHED)
        for _ in range(_DEEPEST_QUOTATION):
            text = _QUOTATION.sub(" ", text)
        text = _ADDRESS.sub(r"\1", _QUOTED_LINE.sub("", f"\n{text}"))[1:]
    return _shortened(text, _HEAD, _TAIL)


def _shortened(text: str, head: int, tail: int) -> str:
    return text if len(text) <= head + tail else f"{text[:head]}\n{text[-tail:]}"
