import gzip
import io
import json
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from msgspec.structs import replace
from sqlalchemy import delete, select, text

import handraise_migrations
from handraise_models.errors import HandraiseError
from handraise_models.progress import no_progress
from handraise_store import courses, models, tokens, uploads, work
from handraise_store.alerts import AlertSettings
from handraise_store.backup import write_backup
from handraise_store.connections import Connection
from handraise_store.database import Database
from handraise_store.restore import restore_backup
from handraise_store.schema import whole_schema
from handraise_store.sealed import sealed_values
from handraise_worker.installation import Installation, open_installation
from handraise_worker.settings import PREFIX, Settings
from tests.support import commands
from tests.support.courses import act, add_course, add_user, connect, listed, load, stored
from tests.support.schema import differences_from_the_code
from tests.support.threads import staff, student, thread

NEW_KEY = "another key for tests only"
ODD = {"column": "half an emoji: \ud83d"}


def run(app, *words, input=None, **changes):
    settings = replace(app.settings, **changes)
    names = ("home", "database_url", "secret_key", "old_secret_keys")
    environment = {PREFIX + name.upper(): getattr(settings, name) for name in names}
    return commands.run(*words, typed=input, **environment)


def contents(db):
    tables = whole_schema().sorted_tables
    with db.read() as session:
        return {table.name: session.execute(select(table).order_by(*table.primary_key)).all() for table in tables}


def secrets(app):
    with app.db.read() as session:
        return [app.vault.open(value.text) for value in sealed_values(session)]


def add_secrets(app):
    course = connect(app, "http://127.0.0.1:1", token="forum token")
    with app.db.write() as session:
        rules = {
            "bursts": True,
            "escalation": True,
            "by_mail": True,
            "work_days": [0],
            "work_from": 9,
            "work_until": 17,
        }
        session.add(AlertSettings(course_id=course.id, sealed_webhook=app.vault.seal({"url": "webhook"}), **rules))
    return secrets(app)


def backed_up(app, progress=no_progress):
    write_backup(app.db, file := io.BytesIO(), app.now(), progress)
    return file.getvalue()


@pytest.fixture
def course(app, stated_scores):
    course = load(app, thread(student(1, text="期末考试 in c++ 🙂")), thread(student(2), staff(3), student(4), id=2))
    add_secrets(app)
    user = add_user(app, teaches=[course])
    action, later = act(app, user, course, "handled"), add_course(app, "made-later")
    deleted = add_course(app, "deleted")
    with app.db.write() as session:
        work.undo(session, user, [action.id], app.now())
        courses.get_course(session, course.id).earlier_run_id = later.id
        session.execute(delete(courses.Course).filter_by(id=deleted.id))
        about = {"name": "lcmm", "promoted": False, "verdict": "Kept.", "card": {"auc": 0.7}}
        session.add(models.TrainedModel(course_id=course.id, trained_at=app.now(), data=bytes(range(256)), **about))
    upload = uploads.Upload(user_id=user.id, course_id=course.id, name="a.zip", options=ODD, created_at=app.now())
    uploads.save_upload(app.db, upload, io.BytesIO(b"\0\xff" * 100))
    return course


@pytest.fixture
def target(request, app, tmp_path):
    """A second, empty installation."""
    if getattr(request, "param", "sqlite") == "sqlite":
        url = f"sqlite:///{tmp_path}/target.db"
    else:
        server = request.getfixturevalue("postgres")
        url = server.url(server.create_database())
    other = Installation(replace(app.settings, database_url=url, home=str(tmp_path / "other")), Database(url), app.now)
    other.db.migrate()
    yield other
    other.db.close()


@pytest.mark.both_databases
@pytest.mark.parametrize("target", ["sqlite", "postgresql"], indirect=True)
def test_it_moves_every_row_between_any_two_databases(app, course, target):
    restore_backup(target.db, io.BytesIO(backed_up(app)), no_progress)
    assert contents(target.db) == contents(app.db)
    assert listed(target, course, search="考试 c++") == ["1"]
    assert differences_from_the_code(target.db) == []
    assert add_course(target, "new").id == add_course(app, "new").id


@pytest.mark.both_databases
def test_it_backs_up_one_moment_of_a_running_installation(app, course, target):
    before, slugs = contents(app.db), (f"late-{number}" for number in range(100))
    with ThreadPoolExecutor(1) as elsewhere:
        file = backed_up(
            app, lambda *_: elsewhere.submit(connect, app, "http://127.0.0.1:1", slug=next(slugs)).result()
        )
    restore_backup(target.db, io.BytesIO(file), no_progress)
    assert contents(target.db) == before != contents(app.db)


@pytest.mark.parametrize("target", ["postgresql"], indirect=True)
def test_it_moves_an_embedded_installation_and_its_generated_key_to_postgresql(target, tmp_path):
    embedded = open_installation(Settings(home=target.settings.home))
    sealed, file = add_secrets(embedded), tmp_path / "backup"
    assert "Saved 1 course, 0 posts, 0 accounts" in run(embedded, "backup", file).stderr
    embedded.db.close()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert embedded.secret_keys[0].encode() not in gzip.decompress(file.read_bytes())
    assert run(target, "restore", file).stdout == "Restored 1 course, 0 posts, 0 accounts.\n"
    embedded.key_file.unlink()
    assert secrets(target) == sealed


def test_it_works_through_a_pipe_and_says_when_the_key_is_missing(app, course, target):
    restored = run(target, "restore", "-", input=run(app, "backup", "-").stdout_bytes, secret_key=NEW_KEY)
    assert (restored.exit_code, "No known key opens 2 stored secrets" in restored.stderr) == (0, True)
    assert secrets(target) == secrets(app)
    assert {"review", "tidy"} <= {job.kind for job in contents(target.db)["jobs"]}


def test_it_leaves_out_the_links_that_mail_may_hold(app, target):
    user = add_user(app)
    with app.db.write() as session:
        for purpose in ("invitation", "reset", "setup", "api"):
            tokens.issue(session, tokens.Purpose(purpose), user.id, app.now())
    restore_backup(target.db, io.BytesIO(backed_up(app)), no_progress)
    assert [token.purpose for token in contents(target.db)["tokens"]] == ["api"]


LATER_REVISION = """
from alembic import op

revision, down_revision = "9000", "{head}"


def upgrade():
    op.execute("ALTER TABLE users RENAME COLUMN name TO full_name")
    op.execute("ALTER TABLE users ADD COLUMN greeting text")
    op.execute("UPDATE users SET greeting = 'Dear ' || full_name")
"""


@pytest.mark.parametrize("target", ["sqlite", "postgresql"], indirect=True)
def test_a_later_release_restores_it_and_migrates_its_rows(app, course, target, tmp_path, monkeypatch):
    scripts = shutil.copytree(Path(handraise_migrations.__file__).parent, tmp_path / "migrations")
    (scripts / "versions" / "later.py").write_text(LATER_REVISION.format(head=handraise_migrations.HEAD))
    monkeypatch.setattr(handraise_migrations, "_SCRIPTS", str(scripts))
    with target.db.write() as session:
        handraise_migrations.upgrade(session.connection())
    restore_backup(target.db, io.BytesIO(backed_up(app)), no_progress)
    with target.db.read() as session:
        assert session.execute(text("SELECT full_name, greeting FROM users")).all() == [("Tutor One", "Dear Tutor One")]
    assert (target.db.version(), stored(target, course)) == ("9000", stored(app, course))


def rewritten(change):
    return lambda file: gzip.compress(b"".join(change(gzip.decompress(file).splitlines(keepends=True))))


@pytest.mark.parametrize("target", ["sqlite", "postgresql"], indirect=True)
def test_it_changes_nothing_when_the_file_is_wrong(app, course, target):
    def newer(lines):
        return [json.dumps(json.loads(lines[0]) | {"schema": "9999"}).encode() + b"\n", *lines[1:]]

    whole, empty = backed_up(app), contents(target.db)
    for damage, message in [
        (lambda file: b"", "not a handraise backup"),
        (gzip.decompress, "not a handraise backup"),
        (lambda file: gzip.compress(b"[1]\n"), "not a handraise backup"),
        (lambda file: file[: len(file) // 2], "damaged or cut short"),
        (lambda file: file[:-6] + bytes([file[-6] ^ 1]) + file[-5:], "damaged or cut short"),
        (rewritten(lambda lines: lines[:-1]), "damaged or cut short"),
        (rewritten(lambda lines: [*lines[:3], b"7\n", *lines[3:]]), "damaged or cut short"),
        (rewritten(lambda lines: [line for line in lines if b"a.zip" not in line]), "damaged or cut short"),
        (rewritten(lambda lines: [line.replace(b'"rows":[[1,', b'"rows":[[99,') for line in lines]), "damaged"),
        (rewritten(newer), "version 9999"),
    ]:
        with pytest.raises(HandraiseError, match=message):
            restore_backup(target.db, io.BytesIO(damage(whole)), no_progress)
        assert contents(target.db) == empty


def test_it_overwrites_nothing_and_backs_up_no_empty_installation(app, course, target, tmp_path):
    file = tmp_path / "backup"
    assert "no accounts or courses" in run(target, "backup", file).stderr
    assert not list(tmp_path.glob(".handraise-*")) and not file.exists()
    run(app, "backup", file)
    assert "never overwrites" in run(app, "backup", file).stderr
    assert "already has accounts or courses" in run(app, "restore", file).stderr


@pytest.mark.both_databases
def test_it_rotates_the_key_of_every_secret(app):
    sealed, old = add_secrets(app), app.settings.secret_key
    without_old = run(app, "rotate-key", secret_key=NEW_KEY)
    assert (without_old.exit_code, secrets(app)) == (1, sealed)
    assert "Encrypted 2 secrets" in run(app, "rotate-key", secret_key=NEW_KEY, old_secret_keys=old).stdout
    with pytest.raises(HandraiseError, match="another secret key"):
        secrets(app)
    app.settings = replace(app.settings, secret_key=NEW_KEY)
    assert secrets(app) == sealed


def test_it_replaces_a_generated_key_under_a_running_server(app):
    app.settings = replace(app.settings, secret_key=None)
    sealed, (old,) = add_secrets(app), app.secret_keys
    assert run(app, "rotate-key").exit_code == 0
    assert (secrets(app), old in app.secret_keys) == (sealed, False)
    assert stat.S_IMODE(app.key_file.stat().st_mode) == 0o600
    with app.db.read() as session:
        assert "forum token" not in session.scalar(select(Connection.sealed_secrets))
