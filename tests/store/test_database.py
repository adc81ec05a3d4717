import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from handraise_models.errors import HandraiseError
from handraise_store import courses
from handraise_store.database import Database
from handraise_store.schema import whole_schema
from tests.support.courses import add_course, listed, load
from tests.support.postgres import free_port
from tests.support.threads import student, thread


@pytest.mark.both_databases
def test_it_migrates_to_the_tables_that_the_code_describes(app):
    def is_described(name, kind, parents):
        return kind != "table" or not name.startswith("search")

    with app.db.read() as session:
        migrated = MigrationContext.configure(session.connection(), opts={"include_name": is_described})
        assert compare_metadata(migrated, whole_schema()) == []


@pytest.mark.both_databases
def test_it_keeps_everything_when_migrated_again(app):
    course = load(app, thread(student(1)))
    app.db.migrate()
    assert listed(app, course) == ["1"]
