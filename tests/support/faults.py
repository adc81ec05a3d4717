"""Breaks a running installation while posts keep arriving, then checks that it mended itself and lost nothing."""

import itertools
import json
import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta

from sqlalchemy import select

from handraise.demo.local_server import Response
from handraise_models.threads import Post, Thread
from handraise_models.waits import open_waits
from handraise_store import jobs, scores, threads
from handraise_store.accounts import User
from handraise_store.connections import Connection
from handraise_store.outbox import Mail
from handraise_worker.installation import utc_now
from handraise_worker.jobs import kinds
from handraise_worker.jobs.run import MAX_ATTEMPTS
from tests.support.courses import add_user, connect, stored
from tests.support.deployment import family
from tests.support.unreliable import GARBAGE, UnreliableForum
from tests.support.waiting import wait_until

TOKEN = "forum-token-not-for-logs"
PRIVATE_WORD = "quokka"
"""Every post and title holds it, and no log may."""
LEASE_SECONDS = 4
_MAX_THREADS = 45
_SECONDS_TO_RECORD_A_SEND = 3


class Students:
    """Invented activity on forums. With `unannounced`, it has edits and deletions that only a sweep can find."""

    def __init__(self, seed, unannounced=False):
        self._chance, self._ids, self._unannounced = random.Random(seed), itertools.count(1), unannounced
        self.changes = 0

    def history(self, n_threads):
        """Old enough to train on, with a few threads that wait now."""
        ages = [timedelta(days=20, hours=5 * number) for number in range(n_threads)] + [timedelta(hours=1)] * 3
        return [self._thread(utc_now() - age, answered=age.days and self._chance.random() < 0.5) for age in ages]

    def act(self, forum):
        chance, existing = self._chance, forum.threads
        recent = [thread for thread in existing if utc_now() - thread.posts[0].created_at < timedelta(days=1)]
        thread, roll = chance.choice(recent), chance.random()
        self.changes += 1
        if roll < 0.25 and len(recent) < _MAX_THREADS:
            forum.add_thread(self._thread(utc_now(), answered=False))
            return
        if roll > 0.99 and len(recent) > 10 and self._unannounced:
            forum.delete_thread(thread.id)
            return
        if 0.8 < roll < 0.9:
            forum.edit_post(thread.id, chance.choice(thread.posts).id, text=self._words())
        elif roll > 0.9 and len(thread.posts) > 2:
            forum.delete_post(thread.id, chance.choice(thread.posts[1:]).id)
        if roll < 0.8 or not self._unannounced:
            forum.add_post(thread.id, self._post(utc_now(), "staff" if chance.random() < 0.2 else "student"))

    def _thread(self, at, answered):
        posts = [self._post(at, "student"), *([self._post(at + timedelta(hours=1), "staff")] if answered else [])]
        return Thread(id=str(next(self._ids)), title=self._words(), posts=posts)

    def _post(self, at, role):
        author = f"{role}{self._chance.randrange(20)}"
        return Post(id=str(next(self._ids)), author=author, role=role, created_at=at, text=self._words())

    def _words(self):
        words = ["the", "quiz", "will", "not", "load", "why", "is", "my", "grade", "wrong", "thanks", "help", "week"]
        return " ".join([PRIVATE_WORD, *self._chance.choices(words, k=8)])


class Trial:
    """Each fault is a method, which returns once it has struck and the broken part is on its way back."""

    def __init__(self, deployment, mailbox, seed, *, n_forums=2, unannounced=False, outage_seconds=(0.3, 1)):
        self.deployment, self.app, self.mailbox = deployment, deployment.app, mailbox
        self.chance, self.students = random.Random(seed), Students(seed, unannounced)
        self.forums = [UnreliableForum(self.students.history(0 if n else 100), key=TOKEN) for n in range(n_forums)]
        self.readers, self.interruptions, self.struck = [], [], Counter()
        self._interruptions_before_training = 0
        self._outage_seconds, self._quiet = outage_seconds, threading.Event()

    def __enter__(self):
        self._cleanup = ExitStack()
        self.courses = {
            forum: connect(self.app, self._cleanup.enter_context(forum).url, token=TOKEN, slug=f"course-{n}", every=1)
            for n, forum in enumerate(self.forums)
        }
        self.deployment.start()
        self._posting = threading.Thread(target=self._keep_posting, args=[random.Random(self.chance.random())])
        self._posting.start()
        return self

    def __exit__(self, *exception):
        self._stop_posting()
        self._cleanup.close()

    def strike(self, fault):
        fault(self)
        self.struck[fault.__name__.replace("_", " ")] += 1

    def kill_mid_sync(self):
        forum = self.chance.choice(self.forums)
        with self._stalled(forum, "/t/"):
            self._kill_holder(kinds.SYNC, self.courses[forum].id)

    def kill_mid_training(self):
        course = self.courses[self.forums[0]]
        wait_until(lambda: self._has_read(course) and not self._is_training(), "the course can be trained")
        with self.app.db.write() as session:
            jobs.request(session, kinds.TRAIN, course.id, utc_now(), course.id)
        self._interruptions_before_training = len(self.interruptions)
        self._kill_holder(kinds.TRAIN, course.id)
        assert self._is_training()

    def kill_mid_sending(self):
        reader = self._add_reader()
        self.mailbox.stalls_on = lambda copy: self._copies(reader)[:1] == [copy]
        self._ask_for_digest(reader)
        copy, *_ = wait_until(lambda: self._copies(reader), "the mail server has the digest")
        with self.app.db.read() as session:
            mail_id = session.scalar(select(Mail.id).filter_by(message_id=copy.message_id))
        self._kill_holder(kinds.MAIL, mail_id)
        self.mailbox.stalls_on = None

    def kill_mid_composing(self):
        reader = self._add_reader()
        with self.app.db.write() as holding:
            holding.get(User, reader.id, with_for_update=True)  # The digest stops at this lock.
            self._ask_for_digest(reader)
            self._kill_holder(kinds.DIGEST, reader.id)

    def kill_any_process(self):
        self._kill(self.chance.choice(sorted(self.deployment.processes)))

    def kill_heavy_worker(self):
        """Only a worker's children, as the kernel might for lack of memory."""
        worker = self.deployment.processes[self.chance.choice(["worker-1", "worker-2"])].pid
        children = wait_until(lambda: set(family(worker)) - {worker}, "the worker has started")
        for pid in children:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.interruptions.append((time.monotonic(), time.monotonic()))
        wait_until(lambda: set(family(worker)) - children - {worker}, "the worker starts another child")

    def flush_redis(self):
        self._ask_for_digest()
        for _ in range(200):
            self.deployment.redis.client.flushall()
            time.sleep(0.005)

    def restart_redis(self):
        self._ask_for_digest()
        self._restart(self.deployment.redis)

    def restart_postgres(self):
        self._ask_for_digest()
        self._restart(self.deployment.postgres)

    def forum_fails(self):
        self._forum_answers(Response("<h1>Down</h1>", self.chance.choice([500, 502, 404, 403, 429])))

    def forum_sends_garbage(self):
        self._forum_answers(Response(self.chance.choice(GARBAGE)))

    def forum_stalls(self):
        stalled, other = self.chance.sample(self.forums, 2)
        with self._stalled(stalled, "/"):
            asked = other.request_count
            wait_until(lambda: other.request_count > asked, "the other forum is polled meanwhile")
            self._linger()

    def mail_server_fails(self):
        self._mail_answers(self.chance.choice(["451 Try later", "554 No"]))

    def mail_server_sends_garbage(self):
        self._mail_answers("\x00\x01 <html>")

    def mail_server_stalls(self):
        self.mailbox.stalls_on = lambda copy: True
        self._mail_answers(self.mailbox.reply)
        self.mailbox.stalls_on = None

    def settle(self, seconds=120):
        """Stop posting and wait, changing nothing. Returns what is still wrong when all is well or time is up."""
        self._stop_posting()
        deadline = time.monotonic() + seconds
        while (left := list(self._unfinished())) and time.monotonic() < deadline:
            time.sleep(0.5)
        return [*left, *self._wrong_repeats(), *self._wrong_logs()]

    @property
    def repeats(self):
        return sum(len(self._copies(reader)[1:]) for reader in self.readers)

    def _unfinished(self):
        # First, since a training that ends during these checks makes stale the threads that they have passed.
        if self._is_training():
            yield "training has not ended"
        for forum, course in self.courses.items():
            theirs, ours = _contents(forum.threads), _contents(stored(self.app, course).values())
            differing = [id for id in theirs.keys() | ours.keys() if theirs.get(id) != ours.get(id)]
            yield from (f"{course.slug}: thread {id} differs from the forum" for id in differing)
            if not differing:
                yield from self._unscored(forum, course)
        yield from (f"{reader.email} got no digest" for reader in self.readers if not self._copies(reader))
        with self.app.db.read() as session:
            # Training that was cut off three times is meant to be given up, with a message, until next week.
            may_give_up = len(self.interruptions) - self._interruptions_before_training >= MAX_ATTEMPTS
            for job in session.scalars(select(jobs.Job).where(jobs.Job.error.is_not(None))):
                if not (may_give_up and job.kind == kinds.TRAIN and "Its worker stopped" in job.error):
                    yield f"{job.kind} {job.subject}: {job.error}"
            if any(job.due_at for job in jobs.jobs_of_kind(session, kinds.MAIL)):
                yield "mail is still on its way"

    def _unscored(self, forum, course):
        with self.app.db.read() as session:
            rows = {
                row.external_id: row
                for row in session.scalars(select(threads.StoredThread).filter_by(course_id=course.id))
            }
            loaded = threads.load_threads(session, course.id, [row.id for row in rows.values()], threads.Detail.SHAPE)
            results = scores.scores_of(session, [one.id for one in loaded])
        for one in loaded:
            row, waits = rows[one.thread.id], open_waits(one.thread)
            speaking = [results.get(one.post_ids[wait.latest.id]) for wait in waits]
            is_scored = all(result and result.score is not None and result.verdict is not None for result in speaking)
            if row.stale or not is_scored or (row.place is not None) != bool(waits):
                yield f"{course.slug}: thread {one.thread.id} is not scored and listed as it should be"

    def _wrong_repeats(self):
        for reader in self.readers:
            copies = self._copies(reader)
            if len({copy.message_id for copy in copies}) > 1:
                yield f"{reader.email} got two different digests"
            for copy in copies[:-1]:
                cut_off = any(start - _SECONDS_TO_RECORD_A_SEND < copy.at < end for start, end in self.interruptions)
                if copy.acknowledged and not cut_off:
                    yield f"{reader.email} got a repeat although nothing was interrupted"

    def _wrong_logs(self):
        for last_words in map("".join, self.deployment.unasked_exits):
            if not last_words.startswith("Error: The database at"):  # It started while PostgreSQL was down.
                yield f"a process ended by itself: {last_words}"
        for line in self.deployment.log_lines():
            if PRIVATE_WORD in line or TOKEN in line:
                yield f"a log line leaks: {line}"
            elif line.startswith("{") and json.loads(line)["message"] in ("job crashed", "a job could not be run"):
                yield f"a job met an error that nobody foresaw: {line}"

    def _keep_posting(self, chance):
        while not self._quiet.wait(0.15):
            self.students.act(chance.choice(self.forums))

    def _stop_posting(self):
        self._quiet.set()
        self._posting.join()

    def _add_reader(self):
        wait_until(lambda: all(map(self._has_read, self.courses.values())), "the forums have been read once")
        now = utc_now()
        overdue = {"last_digest_at": now - timedelta(days=2), "digest_hour": (now.hour + 12) % 24}
        self.readers.append(add_user(self.app, f"Tutor {len(self.readers)}", teaches=self.courses.values(), **overdue))
        return self.readers[-1]

    def _ask_for_digest(self, reader=None):
        reader = reader or self._add_reader()
        with self.app.db.write() as session:
            jobs.request(session, kinds.DIGEST, reader.id, utc_now())

    def _copies(self, reader):
        return [copy for copy in self.mailbox.copies if copy.is_digest and copy.recipient == reader.email]

    def _job(self, kind, subject):
        with self.app.db.read() as session:
            return jobs.find_job(session, kind, subject)

    def _has_read(self, course):
        with self.app.db.read() as session:
            return session.get_one(Connection, course.id).polled_at is not None

    def _is_training(self):
        job = self._job(kinds.TRAIN, self.courses[self.forums[0]].id)
        return job.is_pending(utc_now()) or job.attempts > 0

    def _kill_holder(self, kind, subject):
        def holder():
            owner = self._job(kind, subject).lease_owner
            return owner and self.deployment.name_of(int(owner.split(":")[-2]))

        self._kill(wait_until(holder, f"a process runs the {kind} job", pause=0.02))

    def _kill(self, name):
        with self._interrupting():
            self.deployment.kill(name)

    def _restart(self, server):
        with self._interrupting():
            server.stop()
            self._linger()
            server.start()

    @contextmanager
    def _interrupting(self):
        start = time.monotonic()
        yield
        self.interruptions.append((start, time.monotonic()))

    @contextmanager
    def _stalled(self, forum, under):
        forum.stall(under)
        try:
            wait_until(lambda: forum.stalled, "a request stalls")
            yield
        finally:
            forum.recover()

    def _forum_answers(self, response):
        forum, under = self.chance.choice(self.forums), self.chance.choice(["/", "/t/"])
        forum.answer_with(response, under)
        before = len(forum.paths)
        wait_until(lambda: any(path.startswith(under) for path in forum.paths[before:]), "the forum is asked")
        self._linger()
        forum.recover()

    def _mail_answers(self, reply):
        self.mailbox.reply, before = reply, self.mailbox.attempts
        self._ask_for_digest()
        wait_until(lambda: self.mailbox.attempts > before, "a mail is tried")
        self._linger()
        self.mailbox.reply = "250 OK"

    def _linger(self):
        time.sleep(self.chance.uniform(*self._outage_seconds))


KILLS = (Trial.kill_mid_sync, Trial.kill_mid_sending, Trial.kill_mid_training)
OUTSIDE_FAULTS = (
    Trial.forum_fails,
    Trial.mail_server_fails,
    Trial.forum_sends_garbage,
    Trial.mail_server_sends_garbage,
    Trial.forum_stalls,
    Trial.mail_server_stalls,
)
PRODUCTION_FAULTS = (
    *OUTSIDE_FAULTS,
    Trial.kill_heavy_worker,
    Trial.flush_redis,
    Trial.restart_redis,
    Trial.restart_postgres,
    Trial.kill_mid_composing,
    Trial.kill_any_process,
    *KILLS,
)


def _contents(given):
    """What must match. A deleted post leaves an empty stub here, which is not compared."""
    return {
        thread.id: (thread.title, [(post.id, post.role, post.text) for post in thread.posts if not post.deleted])
        for thread in given
    }
