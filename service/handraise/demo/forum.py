"""A small forum on this machine that holds Threads and speaks Discourse's API, awkward parts included."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from msgspec.structs import replace

from handraise.demo.forum_topic import CHUNK_SIZE, Topic
from handraise.demo.local_server import LocalServer, Request, Response
from handraise_models.threads import Post, Thread

PAGE_SIZE = 30


class LocalForum(LocalServer):
    """Ids of threads and posts are digits, and a post's id is unique across the forum.

    A thread's `forum` is its category. With `parents`, which maps a category to the one above it, a course can be
    one category with several below it. With a `key`, the API needs it; the pages for people never do.
    """

    def __init__(
        self,
        threads: Iterable[Thread] = (),
        *,
        key: str | None = None,
        parents: Mapping[str, str] | None = None,
        port: int = 0,
    ) -> None:
        super().__init__(port)
        self.key = key
        self._parents = dict(parents or {})
        self._topics: dict[str, Topic] = {}
        self._category_ids: dict[str, int] = {}
        for thread in threads:
            self.add_thread(thread)

    @property
    def threads(self) -> list[Thread]:
        with self.lock:
            return [topic.thread for topic in self._topics.values()]

    def category_url(self, name: str) -> str:
        with self.lock:
            return f"{self.url}/c/category/{self._category_id(name)}"

    def add_thread(self, thread: Thread) -> None:
        with self.lock:
            self._topics[thread.id] = Topic(thread, self._category_id(thread.forum))

    def edit_thread(self, thread_id: str, **changes: Any) -> None:
        """Change a thread's fields: `forum` moves it, and `title`, `pinned` and `closed` do as they say."""
        with self.lock:
            topic = self._topics[thread_id]
            topic.thread = replace(topic.thread, **changes)
            topic.category_id = self._category_id(topic.thread.forum)

    def delete_thread(self, thread_id: str) -> None:
        with self.lock:
            del self._topics[thread_id]

    def add_post(self, thread_id: str, post: Post) -> None:
        with self.lock:
            self._topics[thread_id].add(post)

    def edit_post(self, thread_id: str, post_id: str, **changes: Any) -> None:
        with self.lock:
            self._topics[thread_id].edit(post_id, {"edited_at": datetime.now(UTC), **changes})

    def delete_post(self, thread_id: str, post_id: str) -> None:
        with self.lock:
            self._topics[thread_id].remove(post_id)

    def move_post(self, thread_id: str, post_id: str, to_thread_id: str) -> None:
        with self.lock:
            self._topics[to_thread_id].add(replace(self._topics[thread_id].remove(post_id), reply_to=None))

    def respond(self, request: Request) -> Response:
        if page := re.fullmatch(r"/t/[^/]+/(\d+)(/\d+)?", request.path):
            topic = self._topics.get(page[1])
            return Response(topic.page()) if topic else Response("<p>No such topic.</p>", HTTPStatus.NOT_FOUND)
        if self.key and request.headers.get("api-key") != self.key:
            return _error(HTTPStatus.FORBIDDEN, "invalid_access")
        if request.path == "/categories.json":
            return self._categories()
        if listing := re.fullmatch(r"/latest\.json|/c/.+/(\d+)\.json", request.path):
            return self._list(request, listing[1] or request.get("category"))
        match = re.fullmatch(r"/t/(\d+)(/posts)?\.json", request.path)
        if match and (topic := self._topics.get(match[1])):
            if match[2]:
                return Response(topic.posts_json(request.query.get("post_ids[]", [])[:CHUNK_SIZE]))
            return Response(topic.json())
        return _error(HTTPStatus.NOT_FOUND, "not_found")

    def _category_id(self, name: str | None) -> int:
        name = name or "Uncategorized"
        if name in self._parents:
            self._category_id(self._parents[name])
        return self._category_ids.setdefault(name, len(self._category_ids) + 1)

    def _categories(self) -> Response:
        rows = {name: {"id": id, "name": name, "slug": "category"} for name, id in self._category_ids.items()}
        tops = [
            {**row, "subcategory_list": [rows[child] for child in rows if self._parents.get(child) == name]}
            for name, row in rows.items()
            if name not in self._parents
        ]
        return Response({"category_list": {"categories": tops}})

    def _list(self, request: Request, category: str) -> Response:
        ids = self._category_ids
        shown = {id for name, id in ids.items() if category in ("", str(id), str(ids.get(self._parents.get(name, ""))))}
        page = request.get("page", "0")
        if (category and not shown) or not page.isdecimal():
            return _error(HTTPStatus.NOT_FOUND, "not_found")
        topics = [topic for topic in self._topics.values() if topic.category_id in shown]
        if request.get("order") == "created":
            topics.sort(key=lambda topic: topic.created_at, reverse=True)
        else:
            topics.sort(key=lambda topic: (topic.thread.pinned, topic.bumped_at), reverse=True)
        end = (int(page) + 1) * PAGE_SIZE
        topic_list: dict[str, Any] = {"topics": [topic.row() for topic in topics[end - PAGE_SIZE : end]]}
        if end < len(topics):
            topic_list["more_topics_url"] = f"{request.path.removesuffix('.json')}?page={int(page) + 1}"
        return Response({"users": [], "topic_list": topic_list})


def _error(status: HTTPStatus, kind: str) -> Response:
    return Response({"errors": [status.phrase], "error_type": kind}, status)
