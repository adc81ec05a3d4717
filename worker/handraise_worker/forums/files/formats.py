"""The JSON formats, and how each is told by the keys of its first record."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec

from handraise_models.json_records import Record
from handraise_models.thread_file import decode_thread
from handraise_models.threads import Thread
from handraise_worker.forums.discourse import export as discourse
from handraise_worker.forums.ed import export as ed
from handraise_worker.forums.files.options import ImportOptions
from handraise_worker.forums.files.pieces import Member, Piece
from handraise_worker.forums.moodle import export as moodle
from handraise_worker.forums.openedx import export as openedx
from handraise_worker.forums.piazza import export as piazza

Item = Thread | Piece | Member


class JsonFormat(NamedTuple):
    label: str
    signs: tuple[set[str], ...]
    """A record that has all the keys of any one set is of this format."""
    read: Callable[[Record, ImportOptions], Iterable[Item]]


THREAD_FILE = JsonFormat(
    "Thread file", ({"id", "posts"}, {"title", "posts"}), lambda record, _: [decode_thread(record)]
)
JSON_FORMATS = (
    JsonFormat("Discourse topics", ({"post_stream"}, {"fancy_title", "posts_count"}), discourse.read_topic),
    JsonFormat("Piazza export", ({"history", "children"}, {"result", "aid"}, {"result", "error"}), piazza.read_thread),
    JsonFormat("Piazza export", ({"thread_id", "editors"}, {"thread_id", "anonimity"}), piazza.read_flat_post),
    JsonFormat("Piazza export", ({"user_id", "name", "asks"},), piazza.read_user),
    JsonFormat("Open edX data package", ({"_id", "_type"},), openedx.read_document),
    JsonFormat(moodle.LABEL, (moodle.SIGNS,), moodle.read_record),
    JsonFormat("Ed export", ({"url", "number", "title"}, {"url", "document", "title"}), ed.read_thread),
    THREAD_FILE,
)


def format_of(record: Record) -> JsonFormat | None:
    keys: dict[str, Any] = record.decode(dict[str, msgspec.Raw])
    return next((known for known in JSON_FORMATS if any(keys.keys() >= signs for signs in known.signs)), None)
