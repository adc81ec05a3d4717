"""How talking to a forum fails. The sync job treats each kind differently."""

from datetime import timedelta

from handraise_models.errors import HandraiseError


class ForumError(HandraiseError):
    """The forum is down, refuses us or answers nonsense. Nothing may be concluded about its threads."""


class AuthError(ForumError):
    """The credentials are wrong, expired or too weak."""


class Refused(AuthError):
    """The forum says that these credentials may not do this, which need not mean that they are wrong."""


class Unavailable(ForumError):
    """The forum answered with a server error, or dropped the connection, each time that it was asked."""


class NoSuchPage(ForumError):
    """A web page said 404 where the API should have answered. It may be a proxy's, so it proves no deletion."""


class Throttled(ForumError):
    def __init__(self, message: str, retry_after: timedelta) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NotFound(ForumError):
    """The platform itself says that this does not exist, or that this token may not see it."""


class Unreadable(ForumError):
    """One answer is too large or has an unknown shape. For a thread, the rest of the course carries on."""
