"""Saved topics: what `/t/{id}.json` answers."""

from collections.abc import Iterator
from typing import Any

from handraise_models.json_records import Record
from handraise_models.threads import Thread
from handraise_worker.forums.discourse.topic import topic_to_thread
from handraise_worker.forums.errors import Unreadable
from handraise_worker.forums.files.options import ImportOptions

_USUAL_CHUNK = 20


def read_topic(record: Record, options: ImportOptions) -> Iterator[Thread]:
    topic = record.decode(dict[str, Any])
    thread = topic_to_thread(topic, base=options.base, strict=True)
    listed = topic["post_stream"].get("stream")
    # The staff answer is often among the missing posts, so the topic would seem to be waiting.
    if isinstance(listed, list) and len(listed) > len(thread.posts) == topic.get("chunk_size", _USUAL_CHUNK):
        raise Unreadable(
            f"the topic holds only the first {len(thread.posts)} of its {len(listed)} posts. "
            f"Save it again from /t/{thread.id}.json?print=true, or connect the forum"
        )
    yield thread
