"""Reading the threads that a forum's list says are new, changed or gone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec.structs import replace
from sqlalchemy.orm import Session

from handraise_models.plain import storable
from handraise_models.repair import repaired, within_limits
from handraise_models.threads import Thread
from handraise_store import ingest, listings
from handraise_store.connections import Connection
from handraise_store.listings import Listing
from handraise_store.threads import Detail, find_thread, load_threads
from handraise_worker.forums.connector import Connector, Listed
from handraise_worker.forums.errors import AuthError, ForumError, NotFound, Refused, Throttled, Unreadable
from handraise_worker.forums.translate import placeholder
from handraise_worker.installation import Installation

_THREADS_AT_ONCE = 50
_TRIES = 3
"""After this many failures a thread no longer fails the poll, and rests for ever longer between tries."""
_LONGEST_REST = timedelta(days=1)
_FAILURES_IN_A_ROW = 3
_PLACEHOLDER_ID = "unreadable"


@dataclass
class Reader:
    """One run's reading. What it has read is saved even when the forum then fails."""

    app: Installation
    connection: Connection
    forum: Connector
    should_stop: Callable[[], bool]
    read: int = 0
    changed: int = 0
    fault: ForumError | None = None
    """Why some thread is still unread, although the run went on."""
    _tried: set[int] = field(default_factory=set)
    _denied: set[int] = field(default_factory=set)
    _failures_in_a_row: int = 0

    @property
    def course_id(self) -> int:
        return self.connection.course_id

    def read_some(self) -> bool:
        """Returns False when nothing was left to read."""
        started = self.app.now()
        with self.app.db.read() as session:
            wanted = listings.next_to_read(session, self.course_id, started, _THREADS_AT_ONCE, self._tried)
        outcomes: list[tuple[Listing, Thread | ForumError]] = []
        try:
            for listing in wanted:
                outcomes.append((listing, self._fetch(listing)))
                if self.fault and self._failures_in_a_row >= _FAILURES_IN_A_ROW:
                    raise self.fault
                if self.should_stop():
                    break
        finally:
            if outcomes:
                self._save(outcomes, started)
        return bool(wanted)

    def reconsider_denied(self) -> None:
        """Once a sweep has ended, a denial that proved nothing before may show a deletion."""
        self._tried -= self._denied

    def _fetch(self, listing: Listing) -> Thread | ForumError:
        try:
            thread = self.forum.read_thread(Listed(listing.external_id, listing.fingerprint, hint=listing.hint))
        except (NotFound, Unreadable, Refused) as error:
            return error
        except (AuthError, Throttled):
            raise
        except ForumError as error:
            self._failures_in_a_row += 1
            if listing.failures + 1 < _TRIES:
                self.fault = error
            return error
        self._failures_in_a_row = 0
        return within_limits(repaired(thread))

    def _save(self, outcomes: list[tuple[Listing, Thread | ForumError]], started: datetime) -> None:
        now = self.app.now()
        with self.app.db.write() as session:
            threads = []
            # A process that was held up past its lease must not put an older copy over a newer one.
            unchanged = listings.lock_unchanged(session, [listing for listing, _ in outcomes])
            self._refuse_another_forum(session, outcomes)
            for listing, outcome in ((unchanged[seen.id], it) for seen, it in outcomes if seen.id in unchanged):
                if isinstance(outcome, Thread):
                    listing.wanted, listing.failures, listing.retry_at, listing.read_at = None, 0, None, now
                    threads.append(outcome)
                elif stand_in := self._note_failure(session, listing, outcome, now):
                    threads.append(stand_in)
            self.changed += ingest.save_threads(session, self.course_id, threads, ingest.Source.live(started), now)
        self.read += len(outcomes)

    def _refuse_another_forum(self, session: Session, outcomes: list[tuple[Listing, Thread | ForumError]]) -> None:
        """Only a thread's first reading is checked, so nothing that happens to it later can stop the sync."""
        unread = [it for listing, it in outcomes if listing.read_at is None and isinstance(it, Thread)]
        if unread and (taken := ingest.namesake(session, self.course_id, unread)):
            raise ForumError(
                f"This course already holds a different thread with the id {taken!r}, so the sync stopped rather than "
                "overwrite it. Disconnect this forum in the course's settings, and use a new course for it."
            )

    def _note_failure(self, session: Session, listing: Listing, error: ForumError, now: datetime) -> Thread | None:
        is_denied = isinstance(error, NotFound | Refused)
        # Moodle has no error code for a deleted thread, so an answer that makes no sense counts when it is unlisted.
        is_gone = not listing.listed and (is_denied or isinstance(error, Unreadable))
        # Where the list is never complete, only the forum's own word shows a deletion.
        if is_gone or (isinstance(error, NotFound) and listing.sweep < self.connection.finished_sweep):
            listing.wanted, listing.retry_at, listing.listed, listing.vanished = None, None, False, True
            return None
        self._tried.add(listing.id)
        if isinstance(error, NotFound | Refused | Unreadable):
            self._denied.add(listing.id)
        listing.failures += 1
        was_only_a_check = listing.wanted is not None and listing.wanted >= listings.Wanted.UNLISTED
        if gave_up := listing.failures >= _TRIES:
            rest = min(timedelta(seconds=2 ** min(listing.failures, 20)), _LONGEST_REST)
            listing.retry_at, listing.read_at = now + rest, now
        # A thread that is listed but denied may just have been deleted, so it too gets all its tries first.
        if was_only_a_check or not (gave_up or isinstance(error, Unreadable)):
            return None
        return self._with_placeholder(session, listing, error, now)

    def _with_placeholder(self, session: Session, listing: Listing, error: ForumError, now: datetime) -> Thread | None:
        """The thread as last read, plus a post that keeps it in the queue until it can be read."""
        thread = Thread(id=listing.external_id, title=f"Thread {listing.external_id} could not be read", posts=[])
        if stored := find_thread(session, self.course_id, listing.external_id):
            thread = load_threads(session, self.course_id, [stored.id], Detail.HTML, as_sent=True)[0].thread
        if any(post.id == _PLACEHOLDER_ID and not post.deleted for post in thread.posts):
            return None
        stand_in = placeholder(_PLACEHOLDER_ID, now, storable(f"[Read this thread on the forum. {error}]"))
        others = [post for post in thread.posts if post.id != _PLACEHOLDER_ID]
        return replace(thread, url=thread.url or self.forum.access.url, posts=[*others, stand_in])
