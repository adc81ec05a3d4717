"""Reads a Discourse site, or one category of it."""

import re
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from handraise_models.threads import Thread
from handraise_worker.forums.connector import Access, Connector, Listed, Page, Person, Setting, Survey
from handraise_worker.forums.discourse.topic import topic_to_thread
from handraise_worker.forums.errors import AuthError, ForumError, NotFound, Refused
from handraise_worker.forums.reading import ABSENT, finding_course, names_in, optional, page_numbers, page_of
from handraise_worker.forums.translate import Id, check_length, fingerprint, rows_at, shaped
from handraise_worker.http import ForumClient, Params, origin, web_address

_WATCHED = (
    "bumped_at",
    "last_posted_at",
    "posts_count",
    "highest_post_number",
    "like_count",
    "title",
    "category_id",
    "closed",
    "archived",
    "pinned",
    "has_accepted_answer",
)
# Where the site's own path ends and a page within it begins.
_PAGE = re.compile(r"/(?:c|t|tags?|latest|top|new|unread|hot|categories)(?:/|$|\.json$)")
_CATEGORY = re.compile(r"/c/(?:[^/]+/)*?(\d+)(?=/?$|\.json$|/(?:l|none|all)\b)")


class _Row(Struct):
    id: Id
    category_id: Id = ""
    pinned: bool = False
    pinned_globally: bool = False


class _Stream(Struct):
    id: Id
    category_id: Id = ""
    posts_count: int = 0
    chunk_size: int = 20


class _Category(Struct):
    id: Id
    name: str
    parent_category_id: Id = ""
    subcategory_list: list[Any] = []


class _Member(Struct):
    username: str
    name: str | None = None


class Discourse(Connector):
    name = "discourse"
    label = "Discourse"
    example_url = "https://forum.example.edu/c/stats/12"
    settings = (
        Setting(
            "token",
            "API key",
            "A site admin makes a read-only key at /admin/api/keys. Give it as username:key. Public forums need none.",
            secret=True,
        ),
        Setting("staff_groups", "Staff groups", "Groups whose members count as staff, separated by commas."),
    )
    # All of a site's API keys share 60 requests a minute.
    requests_per_minute = 30
    lists_by_activity = True

    def __init__(self, client: ForumClient, access: Access) -> None:
        super().__init__(client, access)
        url = web_address(access.url)
        path = url.raw_path.decode().partition("?")[0]
        page = _PAGE.search(path)
        site_path, within = (path[: page.start()], path[page.start() :]) if page else (path, "")
        category = _CATEGORY.match(within)
        if within.startswith("/c/") and not category:
            raise ForumError("A category's address ends in its number, like /c/homework/12. Copy it from the browser.")
        self._base = origin(url) + site_path.rstrip("/")
        self._category = category[1] if category else None
        self._list_path = f"{category[0]}.json" if category else "/latest.json"

    def survey(self) -> Survey:
        has_topics = bool(self.list_threads(None, sweep=False).threads)
        blind_spots: list[str] = []
        if not self._credentials():
            blind_spots.append("Without an API key, only public categories are read.")
        if has_topics and not self._categories:
            blind_spots.append("Category names cannot be read, so categories are shown by number.")
        people: dict[str, Person] = {}
        for group in names_in(self.access, "staff_groups"):
            members = optional(partial(self._members, group), blind_spots, f"The members of {group} cannot be read.")
            for member in members or ():
                earlier = people[member.username].groups if member.username in people else ()
                people[member.username] = Person(member.username, member.name, staff=True, groups=(*earlier, group))
        category = self._categories.get(self._category or "")
        return Survey(category.name if category else None, list(people.values()), blind_spots=blind_spots)

    def list_threads(self, cursor: str | None, *, sweep: bool) -> Page:
        page = int(cursor or 0)
        with finding_course():
            # Order by creation neither lifts pinned topics nor shifts when someone replies.
            answer = self._get_list({"page": page, "order": "created" if sweep else "activity"})
        rows = rows_at(answer, "topic_list", "topics", what="Discourse's list of topics")
        has_more = rows and answer["topic_list"].get("more_topics_url")
        return page_of(rows, _to_listed, str(page + 1) if has_more else None)

    def read_thread(self, listed: Listed) -> Thread:
        path = f"/t/{quote(listed.id, safe='')}"
        try:
            raw = self._get(f"{path}.json")
        except Refused:
            # A 403 is either a bad key or a hidden topic. The list tells them apart.
            self.list_threads(None, sweep=False)
            raise NotFound("Discourse hides this topic from the key.") from None
        topic = shaped(raw, _Stream, "The topic")
        if str(topic.id) != listed.id or not self._covers(str(topic.category_id), listed):
            raise NotFound("The topic has moved out of this course.")
        self._add_later_posts(raw, topic, path)
        names = {id: category.name for id, category in self._categories.items()} if topic.category_id else {}
        return topic_to_thread(raw, base=self._base, categories=names)

    def _add_later_posts(self, raw: Any, topic: _Stream, path: str) -> None:
        """A topic arrives with its first chunk of posts, and the ids of them all."""
        posts = rows_at(raw, "post_stream", "posts", what="The topic")
        if "stream" not in raw["post_stream"] and topic.posts_count <= len(posts):
            return
        stream = [str(id) for id in rows_at(raw, "post_stream", "stream", what="The topic")]
        check_length(len(stream))
        missing = _absent(stream, posts)
        batch = max(topic.chunk_size, 1)
        for start in range(0, len(missing), batch):
            answer = self._get(f"{path}/posts.json", {"post_ids[]": missing[start : start + batch]})
            posts += rows_at(answer, "post_stream", "posts", what="A topic's later posts")
        # A post that is named but not sent is not deleted: it becomes a placeholder.
        if all(isinstance(post, dict) and "id" in post for post in posts):
            posts += [{"id": id} for id in _absent(missing, posts)]

    def _covers(self, category_id: str, listed: Listed) -> bool:
        if self._category is None or category_id in ("", self._category, listed.hint.get("category")):
            return True
        category = self._categories.get(category_id)
        return category is not None and str(category.parent_category_id) == self._category

    @cached_property
    def _categories(self) -> dict[str, _Category]:
        """Read only when a topic needs its category's name, so that a quiet poll stays one request."""
        categories = {}
        try:
            answer = self._get("/categories.json", {"include_subcategories": "true"})
            for raw in rows_at(answer, "category_list", "categories", what="The list of categories"):
                parent = shaped(raw, _Category, "A category")
                categories[str(parent.id)] = parent
                for raw_child in parent.subcategory_list:
                    child = shaped(raw_child, _Category, "A category")
                    child.parent_category_id = parent.id
                    categories[str(child.id)] = child
        except ABSENT:
            return {}
        return categories

    def _members(self, group: str) -> list[_Member]:
        members: dict[str, _Member] = {}
        for _ in page_numbers():
            answer = self._get(f"/groups/{quote(group, safe='')}/members.json", {"offset": len(members)})
            known = len(members)
            for raw in rows_at(answer, "members", what="The group"):
                member = shaped(raw, _Member, "A member")
                members[member.username] = member
            if len(members) == known:
                break
        return list(members.values())

    def _get_list(self, params: Params) -> Any:
        try:
            return self._get(self._list_path, params)
        except AuthError:
            key = self._credentials().get("Api-Key")
            if not key or "Api-Username" in self._credentials():
                raise
        # A key for all users works only with a username, and every site has one called system.
        credentials = {"Api-Key": key, "Api-Username": "system"}
        answer = self.client.get(self._base + self._list_path, params, credentials=credentials).json()
        self.access.secrets["token"] = f"system:{key}"
        return answer

    def _get(self, path: str, params: Params | None = None) -> Any:
        return self.client.get(self._base + path, params, credentials=self._credentials()).json()

    def _credentials(self) -> dict[str, str]:
        username, _, key = self.access.secrets.get("token", "").rpartition(":")
        headers = {"Api-Key": key.strip(), "Api-Username": username.strip()}
        return {name: value for name, value in headers.items() if value}


def _to_listed(raw: Any) -> Listed:
    row = shaped(raw, _Row, "A topic")
    hint = {"category": str(row.category_id)}
    return Listed(str(row.id), fingerprint(raw, _WATCHED), row.pinned or row.pinned_globally, hint)


def _absent(ids: list[str], posts: list[Any]) -> list[str]:
    present = {str(post.get("id")) for post in posts if isinstance(post, dict)}
    return [id for id in ids if id not in present]
