"""What an entry point opens once and hands down: the settings, the database and the clock."""

import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from handraise_models.errors import HandraiseError
from handraise_store.database import Database
from handraise_worker.settings import Settings, comma_separated

if TYPE_CHECKING:
    from handraise_worker.vault import Vault


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass
class Installation:
    settings: Settings
    db: Database
    now: Callable[[], datetime] = utc_now

    @cached_property
    def secret_keys(self) -> list[str]:
        """The key in use, then those that it replaced."""
        return [self.settings.secret_key or self._generated_key(), *comma_separated(self.settings.old_secret_keys)]

    @cached_property
    def vault(self) -> "Vault":
        from handraise_worker.vault import Vault

        return Vault(self.secret_keys)

    @property
    def lease(self) -> timedelta:
        return timedelta(seconds=self.settings.lease_seconds)

    def _generated_key(self) -> str:
        if not self.db.is_sqlite:
            raise HandraiseError(
                "Set HANDRAISE_SECRET_KEY, to the same value for every process. Make one with `openssl rand -hex 32`."
            )
        path = _private_folder(self.settings.home_folder) / "secret-key"
        if not path.exists():
            # A link appears whole or not at all, so two processes that start together agree on one key.
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
                draft.write(secrets.token_hex(32))
                draft.flush()
                os.link(draft.name, path)
        return path.read_text().strip()


def open_database(settings: Settings) -> Database:
    if settings.database_url:
        return Database(settings.database_url)
    path = _private_folder(settings.home_folder) / "handraise.db"
    if not path.exists():
        path.touch(mode=0o600)
    return Database(f"sqlite:///{path.absolute()}".replace("%", "%25").replace("?", "%3F"))


def open_installation(settings: Settings) -> Installation:
    """SQLite and an empty database are migrated here. A shared one waits for its admin's `handraise migrate`."""
    db = open_database(settings)
    if not db.is_current():
        if not db.is_sqlite and db.version() is not None:
            raise HandraiseError("This database was made by an earlier handraise. Run `handraise migrate` first.")
        db.migrate()
    return Installation(settings, db)


def _private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path
