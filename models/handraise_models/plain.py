"""Keeps people's text as text on a terminal, in a mail header, in a link and in the database."""

import re

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that cannot move the cursor, recolour the terminal or turn the text around."""
    return _UNPRINTABLE.sub(" ", text)


def storable(text: str) -> str:
    """Without the NUL and lone surrogates that databases refuse."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def web_link(url: str | None) -> str | None:
    """The address, if following it can do nothing but open a web page."""
    return url if url and url.lower().startswith(("https://", "http://")) else None
