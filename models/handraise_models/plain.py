"""Keeps people's text as text on a terminal, in a mail header, in a link and in the database."""

_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)], " ")


def printable(text: str) -> str:
    """One line that cannot move the cursor, recolour the terminal or turn the text around."""
    return text.translate(_CONTROLS)


def storable(text: str) -> str:
    """Without the NUL and lone surrogates that databases refuse."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def web_link(url: str | None) -> str | None:
    """The address, if following it can do nothing but open a web page."""
    return url if url and url.lower().startswith(("https://", "http://")) else None
