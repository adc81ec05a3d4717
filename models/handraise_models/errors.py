"""The one kind of error that is shown to people as it stands."""


class HandraiseError(Exception):
    """Something that a person can fix. The message names the cause and the cure, and quotes no post or secret."""
