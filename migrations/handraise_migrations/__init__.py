"""Alembic revisions of the store."""

from sqlalchemy import Connection

HEAD = "0001"
"""The newest revision. Revisions are numbered, so a database's can be compared with it without loading Alembic."""


def upgrade(connection: Connection) -> None:
    """Apply the missing revisions inside the connection's own transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "handraise_migrations:.")
    config.attributes["connection"] = connection
    command.upgrade(config, HEAD)
