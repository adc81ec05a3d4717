"""Keeping a course in step with its live forum: a cheap poll each time, and a slower sweep of the whole list."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy.orm import Session

from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_models.progress import Progress
from handraise_store import ingest, listings, scores
from handraise_store.connections import Connection, is_still_connected, save_fields
from handraise_store.database import DatabaseUnavailable
from handraise_store.listings import Wanted
from handraise_store.threads import Stale
from handraise_worker.forums.connector import Access, Connector, Listed
from handraise_worker.forums.errors import ForumError, Throttled
from handraise_worker.installation import Installation
from handraise_worker.jobs import health
from handraise_worker.jobs.connect import save_survey
from handraise_worker.jobs.kinds import Done
from handraise_worker.jobs.leases import BUSY_RETRY, CourseBusy, LeaseLost, course_lease
from handraise_worker.jobs.pace import open_forum
from handraise_worker.jobs.reading import Reader
from handraise_worker.jobs.run import back_off, unexpected
from handraise_worker.jobs.score import judge_flags, score_stale
from handraise_worker.wording import counted

POLLS_PER_SWEEP = 60
_RECHECKS_PER_SWEEP = 50
_SLICE = timedelta(seconds=20)
"""A job gives up its worker this long after its poll, and polls again before it goes on."""
_POLLS_BETWEEN_RETRIES = 15
_JOB_PATIENCE = timedelta(seconds=5)
_COMMAND_PATIENCE = timedelta(seconds=60)
_MAX_PAGES = 20_000


class NotConnected(HandraiseError):
    def __init__(self) -> None:
        super().__init__("This course has no live forum. Add one with `handraise connect`.")


class Paused(ForumError):
    def __init__(self, vanished: int) -> None:
        super().__init__(
            f"{counted(vanished, 'thread')} or more vanished from the forum at once, so the sync is paused and nothing "
            "was deleted. If the token has lost access, replace it. If they really were deleted, say so in the "
            "course's settings or run `handraise sync` with --accept-deletions."
        )
        self.vanished = vanished


@dataclass(frozen=True)
class Synced:
    read: int
    changed: int
    finished: bool
    paused: bool = False
    """The sweep that decides whether a pause is over has yet to end."""

    def __str__(self) -> str:
        return f"Read {counted(self.read, 'thread')}; {self.changed:,} new or changed." if self.read else "No changes."


def sync_job(app: Installation, course_id: int, progress: Progress) -> Done:
    started = app.now()
    with app.db.read() as session:
        connection = session.get(Connection, course_id)
    if connection is None:
        return Done()
    try:
        synced = sync_course(app, course_id, progress, within=_SLICE)
    except NotConnected:
        return Done()
    except CourseBusy:
        return Done(app.now() + BUSY_RETRY)
    except Throttled as throttled:
        return Done(app.now() + throttled.retry_after)
    except ForumError as error:
        rest = min(back_off(connection.failures + 1), _POLLS_BETWEEN_RETRIES * connection.interval)
        return Done(app.now() + rest, error=str(error))
    return Done(started + connection.interval if synced.finished else app.now(), str(synced))


def sync_course(
    app: Installation, course_id: int, progress: Progress, *, within: timedelta | None = None, reread: bool = False
) -> Synced:
    """With `within`, read for that long and leave the rest. With `reread`, sweep now and read everything."""
    with course_lease(app, course_id, progress, wait=within is None) as guarded:
        with app.db.read() as session:
            connection = session.get(Connection, course_id)
        if connection is None:
            raise NotConnected
        started = app.now()
        try:
            synced = _with_forum(app, connection, guarded, within, reread)
        except (NotConnected, DatabaseUnavailable, LeaseLost):
            raise
        except HandraiseError as error:
            health.record_failure(app, course_id, error, error.vanished if isinstance(error, Paused) else 0)
            raise
        except Exception as error:
            health.record_failure(app, course_id, HandraiseError(unexpected(error)), 0)
            raise
        if not synced.paused:
            health.record_success(app, course_id, started if synced.finished else None)
        return synced


def _with_forum(
    app: Installation, connection: Connection, progress: Progress, within: timedelta | None, reread: bool
) -> Synced:
    secrets = app.vault.open(connection.sealed_secrets)
    access = Access(connection.url, dict(secrets), connection.options)
    try:
        with open_forum(app, connection.platform, access, _JOB_PATIENCE if within else _COMMAND_PATIENCE) as forum:
            return _Sync(app, connection, forum, progress, reread).run(within)
    finally:
        if access.secrets != secrets:
            with app.db.write() as session:
                stored = session.get(Connection, connection.course_id, with_for_update=True)
                # A token that someone saved during this run is newer than our renewed one.
                if stored and app.vault.open(stored.sealed_secrets) == secrets:
                    stored.sealed_secrets = app.vault.seal(access.secrets)


class _Sync:
    def __init__(
        self, app: Installation, connection: Connection, forum: Connector, progress: Progress, reread: bool
    ) -> None:
        self.app, self.connection, self.forum, self.progress = app, connection, forum, progress
        self.reread = reread
        self.until: datetime | None = None
        self.course_id = connection.course_id
        self.reader = Reader(app, connection, forum, self._out_of_time)
        self.paused = bool(connection.vanished) and not connection.deletions_accepted

    def run(self, within: timedelta | None) -> Synced:
        connection = self.connection
        was_first_read = not connection.first_read_done
        try:
            is_due = connection.sweep_due_at <= self.app.now() or self.paused
            if self.reread or (is_due and connection.sweep_cursor is None):
                self._begin_sweep()
            self._poll()
            # Counted from here, or a forum that is slow to list would never have a thread read.
            self.until = self.app.now() + within if within else None
            self._read_wanted()
            while connection.sweep_cursor is not None and not self._out_of_time():
                self._sweep_a_page()
                self._read_wanted()
            finished = not self._out_of_time()
            if finished:
                self._settle_deletions()
                self._end_first_read()
        finally:
            if was_first_read or self._has_unscored():
                self._score()
        if self.reader.fault:
            raise self.reader.fault
        return Synced(self.reader.read, self.reader.changed, finished, self.paused)

    @contextmanager
    def _write(self) -> Iterator[Session]:
        with self.app.db.write() as session:
            if not is_still_connected(session, self.connection):
                raise NotConnected
            yield session

    def _out_of_time(self) -> bool:
        return self.until is not None and self.app.now() >= self.until

    def _poll(self) -> None:
        """Read the list as far as it has changed. Nothing is recorded until then, so a failure leaves no gap."""
        changed: list[Listed] = []
        seen: set[str] = set()
        cursor, complete = None, True
        for _ in range(_MAX_PAGES):
            self.progress("Listing threads", len(seen), None)
            page = self.forum.list_threads(cursor, sweep=False)
            differing = self._differing(page.threads)
            changed += differing
            seen.update(row.id for row in page.threads)
            cursor, complete = page.next, complete and page.complete
            # Pinned threads head the list whatever their age, so an unchanged one proves nothing.
            # Nor does one above a changed thread, as a sweep may have got to it first.
            unpinned = [row for row in page.threads if not row.pinned]
            reached_known = bool(unpinned) and unpinned[-1] not in differing
            sweep_will_follow = self.connection.sweep_cursor == "" and not self.connection.first_read_done
            if cursor is None or sweep_will_follow or (self.forum.lists_by_activity and reached_known):
                break
        else:
            raise ForumError("The forum's list of threads does not end.")
        absent: set[str] = set()
        if cursor is None and complete:
            with self.app.db.read() as session:
                absent = listings.listed_ids(session, self.course_id) - seen
        if changed or absent:
            with self._write() as session:
                listings.record_changed(session, self.course_id, self.connection.sweep, Wanted.CHANGED, _rows(changed))
                listings.unlist(session, self.course_id, absent)

    def _differing(self, rows: list[Listed]) -> list[Listed]:
        with self.app.db.read() as session:
            known = listings.fingerprints(session, self.course_id, [row.id for row in rows])
        return [row for row in rows if known.get(row.id) != row.fingerprint]

    def _begin_sweep(self) -> None:
        survey = self.forum.survey()
        with self._write() as session:
            save_survey(self.app, session, self.course_id, survey)
            save_fields(
                session,
                self.connection,
                blind_spots=list(map(storable, survey.blind_spots)),
                sweep=self.connection.sweep + 1,
                sweep_cursor="",
                sweep_complete=True,
                sweep_due_at=self.app.now() + POLLS_PER_SWEEP * self.connection.interval,
            )
            # Before the list is read, so that what this sweep reads anyway is not read twice.
            listings.want_rechecks(session, self.course_id, None if self.reread else _RECHECKS_PER_SWEEP)

    def _sweep_a_page(self) -> None:
        connection = self.connection
        try:
            page = self.forum.list_threads(connection.sweep_cursor or None, sweep=True)
        except Throttled:
            raise
        except ForumError:
            # The page may be gone for good, as when the list has shrunk; a sweep that starts over gets past it.
            if connection.failures >= health.FAILURES_BEFORE_MAIL:
                with self._write() as session:
                    save_fields(session, connection, sweep_cursor=None, sweep_due_at=self.app.now())
            raise
        changed = self._differing(page.threads)
        complete = connection.sweep_complete and page.complete
        with self._write() as session:
            listings.record_changed(session, self.course_id, connection.sweep, Wanted.FOUND_BY_SWEEP, _rows(changed))
            listings.record_seen(session, self.course_id, connection.sweep, [row.id for row in page.threads])
            if page.next is None:
                unseen = listings.unseen_ids(session, self.course_id, connection.sweep)
                (listings.unlist if complete else listings.recheck)(session, self.course_id, unseen)
            save_fields(session, connection, sweep_cursor=page.next, sweep_complete=complete)
        if page.next is None:
            self.reader.reconsider_denied()

    def _read_wanted(self) -> None:
        # While paused, and until the sweep has shown whether the threads are back, the token is not to be trusted.
        if self.paused and self.connection.sweep_cursor is not None:
            return
        if self.paused:
            self._vanished_unless_many()
            self.paused = False
        while not self._out_of_time() and self.reader.read_some():
            self._vanished_unless_many()
            self._score()
            with self.app.db.read() as session:
                unread = listings.count_unread(session, self.course_id)
            self.progress("Reading threads", self.reader.read, self.reader.read + unread)

    def _vanished_unless_many(self) -> Sequence[str]:
        with self.app.db.read() as session:
            vanished = listings.vanished_ids(session, self.course_id)
            known = listings.count_listings(session, self.course_id) if vanished else 0
        if _is_many(len(vanished), known) and not self.connection.deletions_accepted:
            raise Paused(len(vanished))
        return vanished

    def _settle_deletions(self) -> None:
        vanished = self._vanished_unless_many()
        if vanished or self.connection.deletions_accepted:
            with self._write() as session:
                ingest.remove_threads(session, self.course_id, vanished, self.app.now())
                listings.forget(session, self.course_id, vanished)
                save_fields(session, self.connection, deletions_accepted=False)
            self.reader.changed += len(vanished)

    def _end_first_read(self) -> None:
        """A first read meets posts newest first, so its flags were provisional. Judge them again, in post order."""
        if self.connection.first_read_done:
            return
        with self._write() as session:
            scores.forget_verdicts(session, self.course_id)
            save_fields(session, self.connection, first_read_done=True)

    def _has_unscored(self) -> bool:
        """The store is asked, since an earlier run may have died between saving and scoring."""
        with self.app.db.read() as session:
            stale = scores.count_stale(session, self.course_id, Stale.CHANGED)
            return bool(stale or scores.oldest_unjudged(session, self.course_id, 1))

    def _score(self) -> None:
        score_stale(self.app, self.course_id, self.progress, Stale.CHANGED)
        judge_flags(self.app, self.course_id, self.progress)


def _rows(listed: list[Listed]) -> list[tuple[str, str, dict[str, object]]]:
    return [(row.id, row.fingerprint, row.hint) for row in listed]


def _is_many(vanished: int, known: int) -> bool:
    """Moderators delete a few threads. A demoted token loses dozens, or a large share of a small course."""
    return vanished >= 50 or (vanished >= 5 and vanished > known / 5) or (vanished >= 3 and vanished == known)
