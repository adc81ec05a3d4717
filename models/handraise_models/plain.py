"""Keeps people's text as text on a terminal, in a log and in a mail header."""

_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)], " ")


def printable(text: str) -> str:
    """One line that cannot move the cursor, recolour the terminal or turn the text around."""
    return text.translate(_CONTROLS)
