"""Opening the database, its transactions and its version."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError, ProgrammingError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import Session

from handraise_migrations import HEAD, upgrade
from handraise_models.errors import HandraiseError

_SQLITE_PRAGMAS = (
    "busy_timeout = 60000",
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = ON",
    "cache_size = -32000",
    "journal_size_limit = 67108864",
)
# Without these, a server that vanishes without closing its sockets hangs every thread for a quarter of an hour.
_POSTGRES_TIMEOUTS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_MIGRATION_LOCK = 0x68616E64
_NO_PERMISSION, _READ_ONLY = "42501", "25006"


class DatabaseUnavailable(HandraiseError):
    pass


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _create_engine(url)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self._writer = self.engine.execution_options(begin="BEGIN IMMEDIATE")

    def reader(self) -> Session:
        """A session that the caller closes. Most code wants `read`."""
        return Session(self.engine, autoflush=False)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Objects stay readable after the block ends."""
        with self.explained(), self.reader() as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. On SQLite it holds the only write lock, so keep it short."""
        with self.explained(), Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def close(self) -> None:
        self.engine.dispose()

    def forget_old_pages(self) -> None:
        """SQLite's write-ahead log holds deleted text until it is overwritten, or emptied here."""
        if self.is_sqlite:
            with self.explained(), closing(self.engine.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def version(self) -> str | None:
        with self.read() as session:
            return _version(session.connection())

    def is_current(self) -> bool:
        version = self.version()
        if version is not None and version > HEAD:
            raise HandraiseError(
                f"This database is at version {version}, but this handraise knows only up to {HEAD}. "
                "Upgrade handraise, or restore a backup made with this release."
            )
        return version == HEAD

    def migrate(self) -> None:
        """Bring the schema up to date in one transaction. Processes that start together take turns."""
        if self.is_current():
            return
        with self.write() as session:
            if not self.is_sqlite:
                _require_utf8(session)
                session.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
            upgrade(session.connection())

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns a failure of the database itself into `DatabaseUnavailable`."""
        try:
            yield
        except PoolTimeout as error:
            raise DatabaseUnavailable("The database is too busy: every connection to it is in use.") from error
        except DBAPIError as error:
            if not _is_for_an_admin(error):
                raise
            cause = str(error.orig).strip().splitlines()[0]
            place = self.engine.url.set(drivername=self.engine.dialect.name, query={}).render_as_string()
            raise DatabaseUnavailable(f"The database at {place} cannot be used: {cause}") from error


def _is_for_an_admin(error: DBAPIError) -> bool:
    """The database or its address is at fault, and not our statement."""
    code = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "pgcode", None)
    in_connecting = isinstance(error, ProgrammingError) and error.statement is None
    return (
        isinstance(error, OperationalError)
        or error.connection_invalidated
        or in_connecting
        or code in ("SQLITE_NOTADB", "SQLITE_CORRUPT", _NO_PERMISSION, _READ_ONLY)
    )


def _require_utf8(session: Session) -> None:
    if (encoding := session.scalar(text("SHOW server_encoding"))) != "UTF8":
        raise HandraiseError(
            f"This database's encoding is {encoding}, which cannot hold every post. "
            "Make one with `createdb --encoding UTF8 --template template0`."
        )


def _version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    version: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return version


def _create_engine(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    # Parameters hold students' words, which must stay out of errors and logs.
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 24, "max_overflow": 16}
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        return create_engine(
            url.set(drivername="postgresql+psycopg2"),
            pool_pre_ping=True,
            executemany_mode="values_plus_batch",
            connect_args=_POSTGRES_TIMEOUTS,
            **options,
        )
    if not url or url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise HandraiseError("HANDRAISE_DATABASE_URL must look like postgresql://user:password@host/database.")
    # Each connection has its own page cache, so the one used last is the warmest.
    engine = create_engine(url, pool_use_lifo=True, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, record: Any) -> None:
        # The driver's own transactions leave out reads and schema changes, so we issue BEGIN ourselves.
        connection.isolation_level = None
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))

    return engine
