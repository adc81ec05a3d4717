"""A forum and a mail server that fail, stall or talk nonsense when told to."""

import asyncio
import threading
import time
from dataclasses import dataclass

from handraise.demo.forum import LocalForum
from handraise.demo.local_server import Response
from tests.support.smtp import Mailbox

GARBAGE = (b'{"topic_list": {"topics": [{"id"', b"\xff\xfe\x00\x01", "<h1>Sign in</h1>", {"topic_list": 7}, [], b"")


class UnreliableForum(LocalForum):
    stop_check_seconds = 0.01

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.paths = []
        self.stalled = 0
        self._recovered = threading.Condition(self.lock)
        self._answer, self._under = None, None

    def answer_with(self, response, under="/"):
        self._answer, self._under = response, under

    def stall(self, under="/"):
        """The answer is made at once, and held back."""
        self.answer_with(None, under)

    def recover(self):
        with self.lock:
            self._under = None
            self._recovered.notify_all()

    def respond(self, request):
        self.paths.append(request.path)
        if self._under is None or not request.path.startswith(self._under):
            return super().respond(request)
        if self._answer:
            return self._answer
        response = super().respond(request)
        self.stalled += 1
        self._recovered.wait_for(lambda: self._under is None)
        self.stalled -= 1
        return response

    def fail(self, status=500, under="/"):
        self.answer_with(Response("<h1>Down</h1>", status), under)


@dataclass
class Copy:
    recipient: str
    message_id: str
    is_digest: bool
    at: float
    acknowledged: bool = False


class UnreliableMailbox(Mailbox):
    def __init__(self):
        super().__init__()
        self.copies = []
        self.attempts = 0
        self.stalls_on = None
        """A test of a `Copy`. The server keeps such a mail, but holds back its answer."""

    async def handle_DATA(self, server, session, envelope):
        self.attempts += 1
        reply = await super().handle_DATA(server, session, envelope)
        if reply.startswith("250"):
            message = self.messages[-1]
            copy = Copy(envelope.rcpt_tos[0], message["Message-ID"], "List-Unsubscribe" in message, time.monotonic())
            self.copies.append(copy)
            while self.stalls_on and self.stalls_on(copy):  # A sender that dies meanwhile cancels this.
                await asyncio.sleep(0.02)
            copy.acknowledged, copy.at = True, time.monotonic()
        return reply
