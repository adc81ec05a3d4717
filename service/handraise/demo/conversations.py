"""How an invented thread unfolds: who replies, and how soon. Staff answer most of what needs them, and little else."""

import html
import re
from datetime import datetime, timedelta
from itertools import count
from random import Random

from handraise.demo.script import Chatter, Script, Topic, halves
from handraise_models.threads import Post, Thread

_STAFF_ANSWER = {"fault": 0.95, "grading": 0.95, "request": 0.95, "question": 0.85}
_STAFF_ANSWER_AFTER_A_PEER = 0.3
_STAFF_JOIN_CHATTER = 0.05
_USUAL_HOURS_TO_ANSWER = 4


class Conversations:
    """Writes each thread to its end, even where that is still to come."""

    def __init__(self, script: Script, random: Random) -> None:
        self._script, self._random = script, random
        self._thread_ids, self._post_ids = count(101), count(1001)

    def question(self, topic: Topic, ask: str, at: datetime, staff_away_until: datetime | None = None) -> Thread:
        script, asker = self._script, self._student()
        thread = self._open(ask, topic.forum, asker, at)
        if topic.kind == "fault":
            for text in self._random.sample(script.same_here, self._random.choice([0, 0, 1, 2, 3])):
                self._add(thread, self._student(), text, hours=0.7)
        chance = _STAFF_ANSWER[topic.kind]
        if topic.peer and self._happens(0.45):
            self._add(thread, self._student(), topic.peer, hours=1.5)
            chance = _STAFF_ANSWER_AFTER_A_PEER
            if self._happens(0.6):
                self._add(thread, asker, self._random.choice(script.thanks), hours=2)
                return thread
        elif topic.kind == "question" and self._happens(0.08):
            self._add(thread, asker, self._random.choice(script.solved), hours=2)
            return thread
        elif self._happens(0.2):
            self._add(thread, asker, self._random.choice(script.nudges), hours=14)
        if self._happens(chance):
            preface = (
                self._random.choice(script.asked_before) if topic.kind == "question" and ask != topic.asks[0] else ""
            )
            self._answer(thread, topic, preface, staff_away_until)
        return thread

    def _answer(self, thread: Thread, topic: Topic, preface: str, away_until: datetime | None) -> None:
        opener, teacher = thread.posts[0], self._random.choice(self._script.staff)
        asker = str(opener.author)
        answer = self._add(thread, teacher, preface + topic.answer, _USUAL_HOURS_TO_ANSWER, not_before=away_until)
        if topic.again and self._happens(0.45):
            again = self._add(thread, asker, topic.again, hours=3, reply_to=answer)
            if not self._happens(0.9):
                return
            answer = self._add(thread, teacher, topic.final_answer, _USUAL_HOURS_TO_ANSWER, reply_to=again)
        if self._happens(0.35):
            self._add(thread, asker, self._random.choice(self._script.thanks), hours=3, reply_to=answer)

    def chat(self, chatter: Chatter, ask: str, at: datetime) -> Thread:
        thread = self._open(ask, chatter.forum, self._student(), at)
        for text in self._random.sample(chatter.replies, self._random.choice([0, 0, 1, 1, 2, 3])):
            self._add(thread, self._student(), text, hours=5)
        if self._happens(_STAFF_JOIN_CHATTER):
            self._add(thread, self._random.choice(self._script.staff), chatter.staff_reply, hours=8)
        return thread

    def announcement(self, line: str, at: datetime) -> Thread:
        return self._open(line, "Announcements", self._script.staff[0], at)

    def incident(self, at: datetime) -> list[Thread]:
        reports = zip(self._script.incident, self._script.animals, strict=False)
        return [self._open(line, "Final project", f"{self._script.moods[0]}_{animal}", at) for line, animal in reports]

    def megathread(self, at: datetime) -> Thread:
        thread = self._open(self._script.megathread.opening, "Final project", self._script.staff[0], at)
        thread.pinned = True
        for text, reply in map(halves, self._script.megathread.entries):
            entry = self._add(thread, self._student(), text, hours=10)
            if reply:
                self._add(thread, self._random.choice(self._script.staff), reply, hours=2, reply_to=entry)
        return thread

    def _open(self, line: str, forum: str, author: str, at: datetime) -> Thread:
        title, text = halves(line)
        posts = [self._post(author, text, at)]
        return Thread(id=str(next(self._thread_ids)), title=title, forum=forum, posts=posts, records_replies=True)

    def _add(
        self,
        thread: Thread,
        author: str,
        text: str,
        hours: float,
        *,
        reply_to: Post | None = None,
        not_before: datetime | None = None,
    ) -> Post:
        """`hours` is the usual gap after the thread's last post."""
        after = max(thread.posts[-1].created_at, not_before or thread.posts[-1].created_at)
        post = self._post(author, text, after + timedelta(hours=hours * self._random.lognormvariate(0, 0.8), minutes=1))
        post.reply_to = reply_to.id if reply_to else None
        thread.posts.append(post)
        return post

    def _post(self, author: str, text: str, at: datetime) -> Post:
        marked_up = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text, quote=False))
        return Post(
            id=str(next(self._post_ids)),
            author=author,
            role="staff" if author in self._script.staff else "student",
            created_at=at.replace(microsecond=0),
            text=text.replace("`", ""),
            html=f"<p>{marked_up}</p>",
        )

    def _student(self) -> str:
        return f"{self._random.choice(self._script.moods)}_{self._random.choice(self._script.animals)}"

    def _happens(self, chance: float) -> bool:
        return self._random.random() < chance
