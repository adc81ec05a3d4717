"""Finds what is spoken: quotations in prose, and labelled turns in a play."""

import re
from collections import Counter
from typing import NamedTuple

from handraise_models.stories.text.names import TITLES, folded
from handraise_models.stories.text.parse import Parse

_TITLE = "|".join(title for title in TITLES if len(title) <= 4)
_WORD = rf"(?:(?i:{_TITLE}|st)\. )?[A-ZÀ-Þ][\w'’-]*"
# "NORA. Yes", "Mrs. Linde (smiling). Yes", "Tom: Yes", or a name on a line of its own.
_LABEL = re.compile(
    rf"^[ \t_]*((?:\d\.? )?{_WORD}(?: (?:of |the )?{_WORD}){{0,3}})_?(?:[.:]_?\s|[ \t]*[\[(]|[ \t\r]*$)", re.MULTILINE
)
_HEADINGS = frozenset("act scene chapter book part enter exit exeunt".split())
_TURNS_FOR_A_ROLE = 2
_TURNS_FOR_A_PLAY = 6
_LONGEST_MEAN_TURN = 150  # Tokens. Prose that happens to start a few lines with a name has far longer gaps.
_OPENS, _CLOSES = "“‘", "”’"


class Turn(NamedTuple):
    label: range
    speech: range


def find_turns(parse: Parse) -> list[Turn]:
    """Empty unless the text is laid out as a play."""
    labels = [match for match in _LABEL.finditer(parse.text) if folded(match[1].split()[0]) not in _HEADINGS]
    counts = Counter(folded(match[1]) for match in labels)
    labels = [match for match in labels if counts[folded(match[1])] >= _TURNS_FOR_A_ROLE]
    if len(labels) < max(_TURNS_FOR_A_PLAY, len(parse) / _LONGEST_MEAN_TURN):
        return []
    spans = [range(parse.token_at(match.start(1)), parse.token_at(match.end(1) - 1) + 1) for match in labels]
    ends = [*(span.start for span in spans[1:]), len(parse)]
    return [Turn(span, range(span.stop, end)) for span, end in zip(spans, ends, strict=True)]


def find_quotations(parse: Parse) -> list[range]:
    """What the text's usual marks set off: double quotes, single quotes or an opening dash."""
    return max(_quotations(parse, '"'), _quotations(parse, "'"), _after_dashes(parse), key=len)


def _after_dashes(parse: Parse) -> list[range]:
    """Such a speech has no closing mark, so it is taken to end at "said" or with its paragraph."""
    found = []
    for paragraph in parse.paragraphs:
        if parse.words[paragraph.start] in ("—", "--") and len(paragraph) > 1:
            tags = (token for token in paragraph[2:] if parse.lowered[token] in ("said", "asked", "cried", "answered"))
            end = next(tags, paragraph.stop)
            while end < paragraph.stop and end > paragraph.start + 2 and parse.pos[end - 1] in ("PRON", "PROPN"):
                end -= 1
            found.append(range(paragraph.start + 1, end))
    return found


def _quotations(parse: Parse, mark: str) -> list[range]:
    found = []
    opened, limit = None, 0
    for token in (token for token, word in enumerate(parse.words) if word[0] == mark):
        if opened is not None and token >= limit:
            found.append(range(opened, limit))
            opened = None
        direction = _direction(parse, token, is_open=opened is not None)
        if direction > 0:
            # An opening mark inside a quotation continues a speech whose paragraph breaks were lost.
            opened = token + 1 if opened is None else opened
            limit = parse.paragraphs[parse.paragraph_of(token)].stop
        elif direction < 0 and opened is not None:
            found.append(range(opened, token))
            opened = None
    if opened is not None:
        found.append(range(opened, limit))
    return [quotation for quotation in found if quotation]


def _direction(parse: Parse, token: int, is_open: bool) -> int:
    """1 for a mark that opens, -1 for one that closes and 0 for an apostrophe."""
    offset, word = int(parse.offsets[token]), parse.words[token]
    mark = parse.text[offset]
    before, after = parse.text[offset - 1 : offset] or " ", parse.text[offset + 1 : offset + 2] or " "
    previous = parse.lowered[token - 1] if token else ""
    follows_word = previous.isalpha() and (before.isalpha() or after.isspace())
    if word[0] == "'" and (len(word) > 1 or (follows_word and (not is_open or previous.endswith(("s", "in"))))):
        return 0
    if mark in _OPENS + _CLOSES:
        return 1 if mark in _OPENS else -1
    if before.isspace() != after.isspace():
        return 1 if before.isspace() else -1
    # With space on both sides, as in tokenised text, marks alternate unless their neighbours say otherwise.
    following = "".join(parse.words[token + 1 : token + 2])
    if following == word or (previous in (",", "!", "?") and following.islower()):
        return -1
    return 1 if not is_open or previous in (word, ":") else -1
