"""Importing a file: checked whole into a staging file first, then applied in short, repeatable transactions."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import IO

import msgspec

from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress
from handraise_models.thread_file import thread_line
from handraise_models.threads import Thread
from handraise_store import courses, ingest, jobs, people, uploads
from handraise_store.base import batches
from handraise_store.database import DatabaseUnavailable
from handraise_store.threads import Stale
from handraise_worker.forums.files import ImportOptions, read_export
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.jobs.kinds import Done
from handraise_worker.jobs.leases import LeaseLost, course_lease
from handraise_worker.jobs.rankers import ranker_of
from handraise_worker.jobs.score import judge_flags, score_stale
from handraise_worker.wording import counted, some_of

_POSTS_PER_TRANSACTION = 2000

_decode = msgspec.json.Decoder(Thread).decode


@dataclass(frozen=True)
class Imported:
    threads: int
    posts: int
    changed: int
    is_older: bool
    """The course has been read more recently than this file was made."""
    unknown_staff: list[str]

    def __str__(self) -> str:
        read = f"Read {counted(self.threads, 'thread')} with {counted(self.posts, 'post')}"
        sentences = [f"{read}; {f'{self.changed:,} new or changed' if self.changed else 'nothing had changed'}."]
        if self.is_older:
            sentences.append("The course holds later posts than this file, so its own text was kept where they differ.")
        if self.unknown_staff:
            sentences.append(f"On the staff list, but with no post here: {some_of(self.unknown_staff)}.")
        return " ".join(sentences)


class Staged:
    """A whole file's threads, checked and spooled to disk."""

    def __init__(self, spool: IO[bytes], threads: Iterable[Thread], now: datetime, progress: Progress) -> None:
        self._spool = spool
        self._offsets: dict[str, int] = {}
        self._post_ids = lru_cache(maxsize=8)(self._read_post_ids)
        self.posts = 0
        newest = None
        progress("Checking the file", 0, None)
        for thread in threads:
            self._offsets[thread.id] = spool.tell()
            spool.write(thread_line(thread))
            self.posts += len(thread.posts)
            # A date in the future says nothing about when the file was made.
            times = [post.created_at for post in thread.posts if post.created_at <= now]
            newest = max([*times, newest] if newest else times, default=None)
            progress("Checking the file", len(self._offsets), None)
        self.as_of = newest or now

    def __len__(self) -> int:
        return len(self._offsets)

    def batches(self) -> Iterator[list[Thread]]:
        return batches(map(self._read, self._offsets), lambda thread: 1 + len(thread.posts), _POSTS_PER_TRANSACTION)

    def has_left(self, thread_id: str, post_id: str) -> bool:
        """Some files number each thread's posts from 1, so an id seen elsewhere is not yet a move."""
        return thread_id in self._offsets and post_id not in self._post_ids(thread_id)

    def _read_post_ids(self, thread_id: str) -> set[str]:
        return {post.id for post in self._read(thread_id).posts}

    def _read(self, thread_id: str) -> Thread:
        self._spool.seek(self._offsets[thread_id])
        return _decode(self._spool.readline())


def import_threads(
    app: Installation, slug: str, threads: Iterable[Thread], progress: Progress, staff: Sequence[str] = ()
) -> Imported:
    courses.check_slug(slug)
    ranker_of(app, None)  # A starter that cannot be read must stop the import before it changes anything.
    with tempfile.TemporaryFile() as spool:
        staged = Staged(spool, threads, app.now(), progress)
        with app.db.write() as session:
            course_id = courses.find_or_add_course(session, slug, app.now()).id
            # Were this process to die, a server would still score what it had saved.
            jobs.request(session, kinds.SCORE, course_id, app.now() + 3 * app.lease, course_id)
        with course_lease(app, course_id, progress, wait=True) as guarded:
            return _apply(app, course_id, staged, staff, guarded)


def import_job(app: Installation, upload_id: int, progress: Progress) -> Done:
    with tempfile.NamedTemporaryFile() as copy:
        with app.db.read() as session:
            upload = session.get(uploads.Upload, upload_id)
            if upload is None:
                return Done()
            slug = courses.get_course(session, upload.course_id).slug
            uploads.copy_upload(session, upload_id, copy)
        copy.flush()
        threads = read_export(Path(copy.name), msgspec.convert(upload.options, ImportOptions), name=upload.name)
        try:
            imported = import_threads(app, slug, threads, progress, upload.options.get("staff", ()))
        except (DatabaseUnavailable, LeaseLost):
            raise
        except HandraiseError as error:
            # The file stays for a while, so that its options can be corrected without another upload.
            return Done(error=str(error))
    with app.db.write() as session:
        uploads.drop_contents(session, upload_id)
    return Done(result=str(imported))


def _apply(app: Installation, course_id: int, staged: Staged, staff: Sequence[str], progress: Progress) -> Imported:
    source = ingest.Source(staged.as_of, whole=False, has_left=staged.has_left)
    changed = done = 0
    for batch in staged.batches():
        progress("Saving threads", done, len(staged))
        with app.db.write() as session:
            changed += ingest.save_threads(session, course_id, batch, source, app.now())
        done += len(batch)
    progress("Saving threads", done, len(staged))
    with app.db.write() as session:
        course = courses.get_course(session, course_id, lock=True)
        is_older = course.known_until is not None and staged.as_of < course.known_until
        courses.advance_known_until(course, staged.as_of)
        unknown_staff = people.name_staff(session, course, staff) if staff else []
        jobs.ensure(session, kinds.TRAIN, course_id, app.now() + kinds.TRAIN_EVERY, course_id)
    score_stale(app, course_id, progress, Stale.CHANGED, Stale.MODEL)
    judge_flags(app, course_id, progress)
    return Imported(len(staged), staged.posts, changed, is_older, unknown_staff)
