"""Loading a backup. It goes into the tables of its own release, which are then migrated as a database would be."""

import base64
import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from sqlalchemy import JSON, Column, Connection, LargeBinary, MetaData, Table, Text, event, inspect, select, text
from sqlalchemy.exc import StatementError
from sqlalchemy.orm import Session
from sqlalchemy.schema import AddConstraint, DropConstraint

from handraise_migrations import HEAD, revisions, upgrade
from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress
from handraise_store import search
from handraise_store.backup import FORMAT, KIND, Counts, is_unused, set_last_id
from handraise_store.base import chunks, is_sqlite
from handraise_store.courses import Course
from handraise_store.database import Database
from handraise_store.schema import whole_schema
from handraise_store.threads import Detail, StoredThread, by_post_count, load_threads

_MAX_HEADER_BYTES = 1000
_UNREADABLE = (EOFError, gzip.BadGzipFile, zlib.error, ValueError)


def restore_backup(db: Database, source: IO[bytes], progress: Progress) -> Counts:
    """All in one transaction, so a damaged file changes nothing."""
    name = getattr(source, "name", "The file")
    with gzip.GzipFile(fileobj=source, mode="rb") as file:
        revision = _revision_of(file, name)
        with db.write() as session:
            _drop_unused_tables(session)
            tables = _create_tables(session.connection(), revision)
            try:
                with db.explained(), _links_checked_last(session, tables):
                    counts = _load(session, tables, map(json.loads, file), progress)
            except (*_UNREADABLE, LookupError, TypeError, AttributeError, StatementError):
                raise HandraiseError(f"{name} is damaged or cut short, so nothing was restored.") from None
            upgrade(session.connection())
            if not db.is_sqlite:
                session.execute(text(f"ANALYZE {', '.join(whole_schema().tables)}"))
            _rebuild_search_index(session, progress)
    return counts


def _revision_of(file: gzip.GzipFile, name: str) -> str:
    try:
        header = json.loads(file.readline(_MAX_HEADER_BYTES))
    except _UNREADABLE:
        header = None
    if not isinstance(header, dict) or header.get("kind") != KIND:
        raise HandraiseError(f"{name} is not a handraise backup. Give the file just as `handraise backup` wrote it.")
    if header.get("format") != FORMAT or header.get("schema") not in revisions():
        raise HandraiseError(
            f"{name} has format {header.get('format')} and database version {header.get('schema')}, but this handraise "
            f"reads format {FORMAT} and versions up to {HEAD}. Upgrade handraise."
        )
    return str(header["schema"])


def _drop_unused_tables(session: Session) -> None:
    """A server that has only been started leaves a few rows, such as its own jobs."""
    names = ["alembic_version", "search", *(table.name for table in reversed(whole_schema().sorted_tables))]
    if not is_sqlite(session) and is_unused(session):
        session.execute(text(f"LOCK {', '.join(names)}"))
    if not is_unused(session):
        raise HandraiseError("This database already has accounts or courses. Restore into an empty one.")
    for name in names:
        session.execute(text(f"DROP TABLE {name}"))


def _create_tables(connection: Connection, revision: str) -> dict[str, Table]:
    """The code describes only the newest tables, so these are read back from the database."""
    not_ours = inspect(connection).get_table_names()
    upgrade(connection, revision)
    metadata = MetaData()

    @event.listens_for(metadata, "column_reflect")
    def keep_nulls(inspector: object, table: Table, column: dict[str, Any]) -> None:
        if isinstance(column["type"], JSON):
            column["type"] = JSON(none_as_null=True)

    metadata.reflect(connection, only=lambda name, _: name not in not_ours)
    return metadata.tables


@contextmanager
def _links_checked_last(session: Session, tables: dict[str, Table]) -> Iterator[None]:
    """A row may point to a later one, and checking all links at once is quicker than row by row."""
    if is_sqlite(session):
        session.execute(text("PRAGMA defer_foreign_keys = ON"))
        yield
        if session.execute(text("PRAGMA foreign_key_check")).first():
            raise LookupError
        return
    links = [link for table in tables.values() for link in table.foreign_key_constraints]
    for link in links:
        session.execute(DropConstraint(link))
    yield
    for link in links:
        session.execute(AddConstraint(link))


def _load(session: Session, tables: dict[str, Table], lines: Iterator[Any], progress: Progress) -> Counts:
    counts = Counts()
    line: dict[str, Any] = next(lines, {})
    while "table" in line:
        table, names, last_id = tables[line["table"]], line["columns"], line["last_id"]
        readers = {name: reader for name in names if (reader := _reader(table.c[name]))}
        while "rows" in (line := next(lines, {})):
            rows = [dict(zip(names, values, strict=True)) for values in line["rows"]]
            for row in rows:
                row.update((name, read(row[name])) for name, read in readers.items() if row[name] is not None)
            session.execute(table.insert(), rows)
            counts[table.name] += len(rows)
            progress("Loading rows", counts.total(), None)
        if last_id:
            set_last_id(session, table, last_id)
    # Reading past the last line also has gzip check its sum.
    if line["counts"] != counts or next(lines, None):
        raise EOFError
    return counts


def _reader(column: Column[Any]) -> Callable[[str], object] | None:
    if isinstance(column.type, LargeBinary):
        return base64.b64decode
    # SQLite holds a NUL, and PostgreSQL does not.
    return (lambda value: value.replace("\0", "\ufffd")) if isinstance(column.type, Text) else None


def _rebuild_search_index(session: Session, progress: Progress) -> None:
    done = 0
    for course_id in session.scalars(select(Course.id)).all():
        every = session.scalars(select(StoredThread.id).filter_by(course_id=course_id).order_by(StoredThread.id)).all()
        for ids in (ids for some in chunks(every) for ids in by_post_count(session, some)):
            threads = load_threads(session, course_id, ids, Detail.TEXT)
            search.index(session, course_id, {one.id: search.document(one.thread) for one in threads})
            done += len(ids)
            progress("Indexing threads", done, None)
