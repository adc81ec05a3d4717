import pytest

from handraise_migrations import HEAD
from handraise_models.errors import HandraiseError
from handraise_store import courses
from handraise_store.database import Database
from tests.support.courses import add_course, listed, load
from tests.support.postgres import free_port
from tests.support.schema import differences_from_the_code
from tests.support.threads import student, thread


@pytest.mark.both_databases
def test_it_migrates_to_the_tables_that_the_code_describes(app):
    assert differences_from_the_code(app.db) == []
    assert app.db.version() == HEAD


@pytest.mark.both_databases
def test_it_keeps_everything_when_migrated_again(app):
    course = load(app, thread(student(1)))
    app.db.migrate()
    assert listed(app, course) == ["1"]


@pytest.mark.both_databases
def test_it_never_reuses_an_id(app):
    first = add_course(app)
    with app.db.write() as session:
        session.delete(courses.get_course(session, first.id))
    assert add_course(app).id > first.id


@pytest.mark.both_databases
def test_it_keeps_nothing_of_a_transaction_that_failed(app):
    with pytest.raises(HandraiseError), app.db.write() as session:
        courses.find_or_add_course(session, "stats", app.now())
        courses.find_or_add_course(session, "../not a name", app.now())
    with app.db.read() as session:
        assert courses.all_courses(session) == []


def test_it_names_a_server_that_is_down_but_not_its_password():
    with pytest.raises(HandraiseError, match=r"127\.0\.0\.1") as refusal:
        Database(f"postgresql://handraise:s3cret@127.0.0.1:{free_port()}/handraise").version()
    assert "s3cret" not in str(refusal.value)


def test_it_names_a_file_that_is_not_a_database(tmp_path):
    (tmp_path / "notes.db").write_text("Not a database. " * 100)
    with pytest.raises(HandraiseError, match=r"notes\.db cannot be used"):
        Database(f"sqlite:///{tmp_path}/notes.db").version()
