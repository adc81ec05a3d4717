"""Comparing a database's tables with those that the code describes."""

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from handraise_store.schema import whole_schema


def differences_from_the_code(db):
    def is_described(name, kind, parents):
        return kind != "table" or not name.startswith("search")

    with db.read() as session:
        migrated = MigrationContext.configure(session.connection(), opts={"include_name": is_described})
        return compare_metadata(migrated, whole_schema())
