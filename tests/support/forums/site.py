"""One way to drive an invented course on any platform's local server."""

from datetime import timedelta
from html import escape
from itertools import count

from handraise.demo.forum import LocalForum
from handraise.demo.local_server import Response
from handraise_models.threads import Post, Thread
from handraise_worker.forums.connector import Access
from tests.support.threads import NOON

USER_IDS = {"ana": 11, "ben": 12, "cy": 13, "ta": 2, "prof": 3}
STAFF = ("ta", "prof")
CATEGORIES = {"Homework": 7, "Exams": 8}
DUE = NOON + timedelta(days=3)
PAGE = 10
"""The servers cap pages well below what is asked for, as sites may."""


class Site(LocalForum):
    """A subclass gives `platform`, `path`, `api` and `reject`. Threads and posts are numbered apart, both from 1."""

    token = "s3cret-token"
    stop_check_seconds = 0.002

    def __init__(self):
        super().__init__()
        self.now = NOON
        self.requests = []
        self.fault = None
        self.malformed = set()
        """Ids of posts that are sent with a nonsense date and body."""
        self.forbidden = ()
        """Parts of paths, or Moodle functions, that the token may not use."""
        self.token_works = True
        self._thread_ids, self._post_ids = count(1), count(1)

    @property
    def course_url(self):
        return self.url + self.path

    def access(self, **options):
        return Access(self.course_url, {"token": self.token}, options)

    def ask(self, author="ana", text="How do I start?", *, title="A question", forum="Homework", **fields):
        thread = Thread(
            id=str(next(self._thread_ids)), title=title, forum=forum, posts=[self._post(author, text)], **fields
        )
        self.add_thread(thread)
        return thread.id

    def reply(self, thread_id, author, text="Here is a thought.", *, to=None, **fields):
        post = self._post(author, text, reply_to=to, **fields)
        self.add_post(thread_id, post)
        return post.id

    def throttle(self, seconds):
        self.fault = lambda request: Response(b"Slow down", 429, {"Retry-After": str(seconds)})

    def expire_token(self):
        self.token_works = False

    def outage(self, status=502):
        self.fault = lambda request: Response("<html><h1>Something went wrong</h1></html>", status)

    def garbage(self, body=b'{"threads": [{"id": 1, "ti'):
        self.fault = lambda request: Response(body)

    def recover(self):
        self.fault = None
        self.token_works = True

    def respond(self, request):
        self.requests.append(request)
        if self.fault and (response := self.fault(request)):
            return response
        if any(part in request.path for part in self.forbidden):
            return Response({"errors": ["Forbidden"]}, 403)
        return self.api(request) if self.token_works else self.reject()

    def find(self, thread_id):
        return next((thread for thread in self.threads if thread.id == thread_id), None)

    def by_activity(self):
        return sorted(self.threads, key=lambda thread: (thread.pinned, thread.posts[-1].created_at), reverse=True)

    def sent(self, post, raw, *fields):
        return {**raw, **{field: ["?"] for field in fields}} if post.id in self.malformed else raw

    def _post(self, author, text, **fields):
        self.now += timedelta(seconds=20)
        role = "staff" if author in STAFF else "student"
        return Post(id=str(next(self._post_ids)), author=author, role=role, created_at=self.now, text=text, **fields)


def children(thread, parent_id):
    return [post for post in thread.posts[1:] if post.reply_to == parent_id]


def descendants(thread, parent_id):
    return [post for child in children(thread, parent_id) for post in (child, *descendants(thread, child.id))]


def iso(moment):
    return moment.isoformat().replace("+00:00", "Z")


def paragraph(post):
    return f"<p>{escape(post.text)}</p>"
