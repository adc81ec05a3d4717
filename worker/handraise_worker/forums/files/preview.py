"""What an import would make of a file, judged from its start."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from handraise_models.errors import HandraiseError
from handraise_models.threads import Thread
from handraise_worker.forums.files.export import Export
from handraise_worker.forums.files.formats import Item
from handraise_worker.forums.files.options import ImportOptions
from handraise_worker.forums.files.pieces import Piece

THREADS_SHOWN = 3
POSTS_READ = 5_000


@dataclass
class Preview:
    format: str | None = None
    sample: list[Thread] = field(default_factory=list)
    threads: int = 0
    posts: int = 0
    staff_posts: int = 0
    is_whole: bool = True
    """False when only the start was read, so that the import can still find a problem further on."""
    headers: list[str] = field(default_factory=list)
    """A table's column names. Other formats have none."""
    columns: dict[str, str] = field(default_factory=dict)
    """Field -> header, as understood."""
    problem: HandraiseError | None = None
    """Why the import would be refused with these options."""


def preview(path: Path, options: ImportOptions, *, name: str, staff: Collection[str] = ()) -> Preview:
    seen = Preview()
    export = Export(path, name, options)
    try:
        for thread in export.threads(_start_of(export, seen)):
            _count(seen, thread, staff)
    except HandraiseError as error:
        seen.problem = error
    seen.format = export.label
    if (layout := export.tables.layout) and (export.tables.label or not export.label):
        seen.headers, seen.columns = [header for header in layout.headers if header], layout.columns()
    return seen


def _start_of(export: Export, seen: Preview) -> Iterator[tuple[str, Item]]:
    posts = 0
    for place, item in export.items():
        if posts >= POSTS_READ:
            seen.is_whole = False
            return
        posts += len(item.posts) if isinstance(item, Thread) else isinstance(item, Piece)
        yield place, item


def _count(seen: Preview, thread: Thread, staff: Collection[str]) -> None:
    for post in thread.posts:
        if post.author in staff or post.name in staff:
            post.role = "staff"
        seen.staff_posts += post.counts and post.role == "staff"
    seen.threads += 1
    seen.posts += len(thread.posts)
    if len(seen.sample) < THREADS_SHOWN:
        seen.sample.append(thread)
