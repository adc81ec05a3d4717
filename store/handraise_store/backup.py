"""The whole store as one gzipped JSON Lines file, which either kind of database can load.

A header comes first. Then each table has a line that names it and its columns, and a line for each batch of its rows.
The last line counts the rows, so that a file which stops early is never taken for a whole one.
"""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import IO, Any

from sqlalchemy import BigInteger, Column, ColumnElement, LargeBinary, Table, exists, func, select, text, type_coerce
from sqlalchemy.orm import Session

from handraise_migrations import HEAD
from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress
from handraise_store.accounts import User
from handraise_store.base import UtcTime, is_sqlite
from handraise_store.courses import Course
from handraise_store.database import Database
from handraise_store.schema import whole_schema
from handraise_store.tokens import Purpose, Token

FORMAT = 1
KIND = "handraise backup"
_ROWS_PER_LINE = 200

Counts = Counter[str]
"""Rows by table."""


def write_backup(db: Database, target: IO[bytes], now: datetime, progress: Progress) -> Counts:
    counts = Counts()
    with db.read() as session, gzip.GzipFile("", "wb", compresslevel=3, fileobj=target) as file:
        if not db.is_sqlite:
            session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        if is_unused(session):
            raise HandraiseError(
                "This installation has no accounts or courses to back up. "
                "Check HANDRAISE_DATABASE_URL and HANDRAISE_HOME."
            )

        def write(line: object) -> None:
            file.write(json.dumps(line, default=_as_text, separators=(",", ":")).encode() + b"\n")

        write({"kind": KIND, "format": FORMAT, "schema": HEAD, "created_at": now.isoformat()})
        for table in whole_schema().sorted_tables:
            write({"table": table.name, "columns": table.columns.keys(), "last_id": _last_id(session, table)})
            for rows in _batches(session, table):
                write({"rows": [tuple(row) for row in rows]})
                counts[table.name] += len(rows)
                progress("Saving rows", counts.total(), None)
        write({"counts": counts})
    return counts


def is_unused(session: Session) -> bool:
    return not session.scalar(select(exists().select_from(User) | exists().select_from(Course)))


def _batches(session: Session, table: Table) -> Iterator[Sequence[Any]]:
    # Uploads and models are megabytes a row.
    size = 1 if _holds_files(table) else _ROWS_PER_LINE
    query = select(*map(_as_stored, table.columns)).order_by(*table.primary_key)
    if table is Token.__table__:
        # Mail in the outbox holds these links in full, and they must not open a restored copy.
        query = query.where(Token.purpose.not_in([Purpose.INVITATION, Purpose.RESET, Purpose.SETUP]))
    return session.execute(query.execution_options(yield_per=size)).partitions(size)


def _holds_files(table: Table) -> bool:
    return "data" in table.c and isinstance(table.c.data.type, LargeBinary)


def _as_stored(column: Column[Any]) -> ColumnElement[Any]:
    """A later release loads these rows knowing only the database's own types."""
    return type_coerce(column, BigInteger) if isinstance(column.type, UtcTime) else column


def _as_text(value: bytes) -> str:
    return base64.b64encode(value).decode()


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


def set_last_id(session: Session, table: Table, last_id: int) -> None:
    if is_sqlite(session):
        values = {"name": table.name, "id": last_id}
        session.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        session.execute(text("INSERT INTO sqlite_sequence (name, seq) VALUES (:name, :id)"), values)
    else:
        session.execute(select(func.setval(_sequence(table), last_id)))


def _sequence(table: Table) -> Any:
    (key,) = table.primary_key
    return func.pg_get_serial_sequence(table.name, key.name)
