"""What every table shares."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from importlib import import_module
from itertools import islice
from typing import Annotated, Any, ClassVar, TypeVar

from sqlalchemy import JSON, BigInteger, Dialect, ForeignKey, Integer, MetaData, Table, Text, TypeDecorator, bindparam
from sqlalchemy.orm import DeclarativeBase, Session, mapped_column

T = TypeVar("T")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class UtcTime(TypeDecorator[datetime]):
    """Microseconds since 1970, so that both databases compare and subtract times in the same way."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (value - _EPOCH) // _MICROSECOND

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + _MICROSECOND * value


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: BigInteger().with_variant(Integer, "sqlite"),
        str: Text,
        datetime: UtcTime,
        list[str]: JSON,
        list[int]: JSON,
        dict[str, Any]: JSON(none_as_null=True),
    }
    __table__: ClassVar[Table]

    @classmethod
    def __table_cls__(cls, *args: Any, **kwargs: Any) -> Table:
        # SQLite would otherwise hand a deleted row's id, and the links to it, to the next row.
        return Table(*args, sqlite_autoincrement=True, **kwargs)


Id = Annotated[int, mapped_column(primary_key=True)]
CourseId = Annotated[int, mapped_column(ForeignKey("courses.id", ondelete="CASCADE"))]
ThreadId = Annotated[int, mapped_column(ForeignKey("threads.id", ondelete="CASCADE"))]
UserId = Annotated[int, mapped_column(ForeignKey("users.id", ondelete="CASCADE"))]


def is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def upsert(session: Session, table: type[Base]) -> Any:
    """An INSERT with ON CONFLICT clauses, which both databases spell alike."""
    return import_module(f"sqlalchemy.dialects.{session.get_bind().dialect.name}").insert(table.__table__)


def chunks(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def batches(items: Iterable[T], weight: Callable[[T], int], enough: int) -> Iterator[list[T]]:
    """Each batch ends with the item that makes it heavy enough."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += weight(item)
        if total >= enough:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def update_by_id(session: Session, table: type[Base], rows: list[dict[str, Any]]) -> None:
    """Update many rows in one round trip. Each dict holds `row_id` and the same columns."""
    if rows:
        (key,) = table.__table__.primary_key
        session.execute(table.__table__.update().where(key == bindparam("row_id")), rows)
