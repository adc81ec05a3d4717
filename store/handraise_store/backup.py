"""The whole store as one gzipped JSON Lines file, which either kind of database can load.

A header comes first. Then each table has a line that names it and its columns, and a line for each batch of its rows.
The last line counts the rows, so that a file which stops early is never taken for a whole one.
"""

import base64
import gzip
import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import IO, Any

from sqlalchemy import Column, LargeBinary, Table, Text, bindparam, exists, func, select, text
from sqlalchemy.exc import DataError, IntegrityError
from sqlalchemy.orm import Session

from handraise_migrations import HEAD
from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress
from handraise_store import search
from handraise_store.accounts import User
from handraise_store.base import UtcTime, chunks, is_sqlite
from handraise_store.courses import Course
from handraise_store.database import Database
from handraise_store.schema import whole_schema
from handraise_store.threads import Detail, StoredThread, by_post_count, load_threads
from handraise_store.tokens import Purpose, Token

FORMAT = 1
_KIND = "handraise backup"
_ROWS_PER_LINE = 200
_MAX_HEADER_BYTES = 1000

Counts = Counter[str]
"""Rows by table."""


def write_backup(db: Database, target: IO[bytes], now: datetime, progress: Progress) -> Counts:
    counts = Counts()
    with db.read() as session, gzip.GzipFile("", "wb", compresslevel=3, fileobj=target) as file:
        if not db.is_sqlite:
            session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        if _is_unused(session):
            raise HandraiseError(
                "This installation has no accounts or courses to back up. "
                "Check HANDRAISE_DATABASE_URL and HANDRAISE_HOME."
            )

        def write(line: object) -> None:
            file.write(json.dumps(line, default=_as_text, separators=(",", ":")).encode() + b"\n")

        write({"kind": _KIND, "format": FORMAT, "schema": HEAD, "created_at": now})
        for table in whole_schema().sorted_tables:
            write({"table": table.name, "columns": table.columns.keys(), "last_id": _last_id(session, table)})
            for rows in _batches(session, table):
                write({"rows": [tuple(row) for row in rows]})
                counts[table.name] += len(rows)
                progress("Saving rows", counts.total(), None)
        write({"counts": counts})
    return counts


def restore_backup(db: Database, source: IO[bytes], progress: Progress) -> Counts:
    """All in one transaction, so a damaged file changes nothing."""
    name = getattr(source, "name", "The file")
    with gzip.GzipFile(fileobj=source, mode="rb") as file:
        _check_header(file, name)
        try:
            with db.write() as session:
                _make_room(session)
                counts = _load(session, map(json.loads, file), progress)
                _rebuild_search_index(session, progress)
                if not db.is_sqlite:
                    session.execute(text("ANALYZE"))
        except (EOFError, gzip.BadGzipFile, zlib.error, ValueError, LookupError, TypeError, DataError, IntegrityError):
            raise HandraiseError(f"{name} is damaged or cut short, so nothing was restored.") from None
    return counts


def _check_header(file: gzip.GzipFile, name: str) -> None:
    try:
        header = json.loads(file.readline(_MAX_HEADER_BYTES))
    except (EOFError, gzip.BadGzipFile, zlib.error, ValueError):
        header = None
    if not isinstance(header, dict) or header.get("kind") != _KIND:
        raise HandraiseError(f"{name} is not a handraise backup. Give the file just as `handraise backup` wrote it.")
    if (header.get("format"), header.get("schema")) != (FORMAT, HEAD):
        raise HandraiseError(
            f"{name} has format {header.get('format')} and database version {header.get('schema')}, but this handraise "
            f"reads format {FORMAT} and version {HEAD}. Restore it with the release that made it."
        )


def _is_unused(session: Session) -> bool:
    return not session.scalar(select(exists().select_from(User) | exists().select_from(Course)))


def _make_room(session: Session) -> None:
    """A server that has only been started leaves a few rows, such as its own jobs."""
    tables = whole_schema().sorted_tables
    if not is_sqlite(session) and _is_unused(session):
        quote = session.get_bind().dialect.identifier_preparer.format_table
        session.execute(text(f"LOCK {', '.join(map(quote, tables))} IN EXCLUSIVE MODE"))
    if not _is_unused(session):
        raise HandraiseError("This database already has accounts or courses. Restore into an empty one.")
    for table in reversed(tables):
        session.execute(table.delete())


def _batches(session: Session, table: Table) -> Iterator[Sequence[Any]]:
    # Uploads and models are megabytes a row.
    size = 1 if _holds_files(table) else _ROWS_PER_LINE
    query = select(table).order_by(*table.primary_key)
    if table is Token.__table__:
        # Mail in the outbox holds these links in full, and they must not open a restored copy.
        query = query.where(Token.purpose.not_in([Purpose.INVITATION, Purpose.RESET, Purpose.SETUP]))
    return session.execute(query.execution_options(yield_per=size)).partitions(size)


def _holds_files(table: Table) -> bool:
    return "data" in table.c and isinstance(table.c.data.type, LargeBinary)


def _load(session: Session, lines: Iterator[Any], progress: Progress) -> Counts:
    counts = Counts()
    line: dict[str, Any] = next(lines, {})
    while "table" in line:
        table = whole_schema().tables[line["table"]]
        loader, last_id = _Loader(session, table, line["columns"]), line["last_id"]
        while "rows" in (line := next(lines, {})):
            loader.insert(line["rows"])
            counts[table.name] += len(line["rows"])
            progress("Loading rows", counts.total(), None)
        loader.link()
        if last_id:
            _set_last_id(session, table, last_id)
    # Reading past the last line also has gzip check its sum.
    if line["counts"] != counts or next(lines, None):
        raise EOFError
    return counts


class _Loader:
    """A row may point to a later row of its own table, so such links are set once all the rows are in."""

    def __init__(self, session: Session, table: Table, names: list[str]) -> None:
        self.session, self.table, self.names = session, table, names
        self.readers = {name: reader for name in names if (reader := _reader(table.c[name]))}
        self.links: dict[str, list[dict[str, Any]]] = {
            key.parent.name: [] for key in table.foreign_keys if key.column.table is table
        }

    def insert(self, batch: list[list[Any]]) -> None:
        rows = [dict(zip(self.names, values, strict=True)) for values in batch]
        for row in rows:
            for name, read in self.readers.items():
                row[name] = None if row[name] is None else read(row[name])
            for name, links in self.links.items():
                if row[name] is not None:
                    links.append({"row_id": row["id"], name: row[name]})
                    row[name] = None
        self.session.execute(self.table.insert(), rows)

    def link(self) -> None:
        for links in filter(None, self.links.values()):
            self.session.execute(self.table.update().where(self.table.c.id == bindparam("row_id")), links)


def _as_text(value: datetime | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def _reader(column: Column[Any]) -> Callable[[str], object] | None:
    if isinstance(column.type, UtcTime):
        return datetime.fromisoformat
    if isinstance(column.type, LargeBinary):
        return base64.b64decode
    # SQLite holds a NUL, and PostgreSQL does not.
    return (lambda value: value.replace("\0", "\ufffd")) if isinstance(column.type, Text) else None


def _last_id(session: Session, table: Table) -> int | None:
    """The highest id ever given, so that a link to a deleted row never comes to mean another."""
    if table.autoincrement_column is None:
        return None
    if is_sqlite(session):
        query: Any = text("SELECT seq FROM sqlite_sequence WHERE name = :name").bindparams(name=table.name)
    else:
        query = select(func.pg_sequence_last_value(_sequence(table)))
    last_id: int | None = session.scalar(query)
    return last_id


def _set_last_id(session: Session, table: Table, last_id: int) -> None:
    if is_sqlite(session):
        values = {"name": table.name, "id": last_id}
        session.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        session.execute(text("INSERT INTO sqlite_sequence (name, seq) VALUES (:name, :id)"), values)
    else:
        session.execute(select(func.setval(_sequence(table), last_id)))


def _sequence(table: Table) -> Any:
    (key,) = table.primary_key
    return func.pg_get_serial_sequence(table.name, key.name)


def _rebuild_search_index(session: Session, progress: Progress) -> None:
    done = 0
    for course_id in session.scalars(select(Course.id)).all():
        every = session.scalars(select(StoredThread.id).filter_by(course_id=course_id).order_by(StoredThread.id)).all()
        for ids in (ids for some in chunks(every) for ids in by_post_count(session, some)):
            threads = load_threads(session, course_id, ids, Detail.TEXT)
            search.index(session, course_id, {one.id: search.document(one.thread) for one in threads})
            done += len(ids)
            progress("Indexing threads", done, None)
