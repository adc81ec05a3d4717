"""What the live connectors share: tolerant listings, optional endpoints and settings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from handraise_models.repair import MAX_ID_LENGTH
from handraise_worker.forums.connector import Access, Listed, Page
from handraise_worker.forums.errors import AuthError, ForumError, NoSuchPage, NotFound, Refused, Throttled, Unreadable

MAX_PAGES = 2_000
"""No one list of replies or people is longer. It stops a forum whose paging never ends."""

ABSENT = (Refused, NotFound, NoSuchPage, Unreadable)
"""How a site that is up says that it has no such endpoint for this token."""

CHANGED_WHILE_READ = "A thread changed while it was being read. It will be read again."
NO_DEADLINES = "Due dates cannot be read. Enter them in the course's settings."
NO_ROSTER = "The course's list of people cannot be read. Tick who is staff yourself."

Found = TypeVar("Found")


def page_of(
    rows: Sequence[Any], to_listed: Callable[[Any], Listed], next_cursor: str | None, *, complete: bool = True
) -> Page:
    """Each thread once. A row that names no thread is skipped, and then the page proves no deletion."""
    threads: dict[str, Listed] = {}
    for row in rows:
        try:
            listed = to_listed(row)
        except Unreadable:
            listed = None
        if listed and 0 < len(listed.id) <= MAX_ID_LENGTH:
            threads.setdefault(listed.id, listed)
        else:
            complete = False
    if rows and not threads:
        raise Unreadable("The forum's list of threads has an unknown shape.")
    return Page(list(threads.values()), next_cursor, complete)


def page_numbers(first: int = 0) -> Iterator[int]:
    yield from range(first, first + MAX_PAGES)
    raise Unreadable(f"One of the forum's lists goes on for more than {MAX_PAGES:,} pages.")


def optional(read: Callable[[], Found], blind_spots: list[str] | None = None, consequence: str = "") -> Found | None:
    """Read something that the queue can do without. A failure gives None, and a blind spot if it has a consequence."""
    try:
        return read()
    except Throttled:
        raise
    except ForumError:
        if blind_spots is not None:
            blind_spots.append(consequence)
        return None


@contextmanager
def finding_course() -> Iterator[None]:
    """A 404 for the course or its list means a wrong address or a weak token. It says nothing of any thread."""
    try:
        yield
    except NotFound:
        raise ForumError(
            "The forum has no such course, or hides it from this token. Check the address and the token's role."
        ) from None


def token_of(access: Access) -> str:
    token = access.secrets.get("token", "").strip()
    if not token:
        raise AuthError("This forum needs a token, and none was given.")
    return token


def bearer(access: Access) -> dict[str, str]:
    return {"Authorization": f"Bearer {token_of(access)}"}


def names_in(access: Access, option: str, default: Sequence[str] = ()) -> list[str]:
    """A setting that lists names, separated by commas."""
    return [name.strip() for name in access.options.get(option, "").split(",") if name.strip()] or list(default)
