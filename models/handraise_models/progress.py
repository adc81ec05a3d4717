"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with the stage in words, the steps done, and the steps in all where that is known."""


def no_progress(stage: str, done: int, total: int | None) -> None:
    """The default for callers that show nothing."""
