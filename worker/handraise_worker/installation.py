"""What an entry point opens once and hands down: the settings, the database and the clock."""

import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from handraise_models.errors import HandraiseError
from handraise_store.database import Database
from handraise_worker.settings import Settings, comma_separated

if TYPE_CHECKING:
    from handraise_worker.vault import Vault


def utc_now() -> datetime:
    return datetime.now(UTC)


def new_key() -> str:
    return secrets.token_hex(32)


@dataclass
class Installation:
    settings: Settings
    db: Database
    now: Callable[[], datetime] = utc_now

    @property
    def secret_keys(self) -> list[str]:
        """The key in use, then those that it replaced."""
        if not self.settings.secret_key:
            self._generate_key()
        current = [self.settings.secret_key] if self.settings.secret_key else self.generated_keys()
        return [*current, *comma_separated(self.settings.old_secret_keys)]

    @property
    def vault(self) -> "Vault":
        """Made anew each time, so that a running server follows `handraise rotate-key`."""
        from handraise_worker.vault import Vault

        # What was sealed before a key was set, such as before a move to PostgreSQL, still opens.
        return Vault([*self.secret_keys, *self.generated_keys()])

    @property
    def lease(self) -> timedelta:
        return timedelta(seconds=self.settings.lease_seconds)

    @property
    def key_file(self) -> Path:
        return self.settings.home_folder / "secret-key"

    def generated_keys(self) -> list[str]:
        return self.key_file.read_text().split() if os.access(self.key_file, os.R_OK) else []

    def save_generated_keys(self, keys: list[str]) -> None:
        self._draft_of(keys).replace(self.key_file)

    def _generate_key(self) -> None:
        if not self.db.is_sqlite:
            raise HandraiseError(
                "Set HANDRAISE_SECRET_KEY, to the same value for every process. Make one with `openssl rand -hex 32`."
            )
        if not self.key_file.exists():
            draft = self._draft_of([new_key()])
            # A link appears whole or not at all, so two processes that start together agree on one key.
            with suppress(FileExistsError):
                self.key_file.hardlink_to(draft)
            draft.unlink()
        if not self.generated_keys():
            raise HandraiseError(f"{self.key_file} is empty or unreadable. Put it back, or delete it to get a new key.")

    def _draft_of(self, keys: list[str]) -> Path:
        with tempfile.NamedTemporaryFile("w", dir=_private_folder(self.key_file.parent), delete=False) as draft:
            draft.write("\n".join(keys))
            draft.flush()
            os.fsync(draft.fileno())
        return Path(draft.name)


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
