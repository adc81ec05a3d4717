"""Alembic revisions of the store."""

from typing import TYPE_CHECKING

from sqlalchemy import Connection

if TYPE_CHECKING:
    from alembic.config import Config

HEAD = "0001"
"""The newest revision. Revisions are numbered, so a database's can be compared with it without loading Alembic."""
_SCRIPTS = "handraise_migrations:."


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Apply the missing revisions, up to this one, inside the connection's own transaction."""
    from alembic import command

    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


def revisions() -> list[str]:
    from alembic.script import ScriptDirectory

    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", _SCRIPTS)
    return config
