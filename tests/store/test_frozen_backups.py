"""What an earlier release stored must open whole. `frozen/` holds a backup of one invented course from each revision.

`python -m tests.store.test_frozen_backups` writes the newest. Never write one again once its release is out.
"""

import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from werkzeug.security import generate_password_hash

from handraise_migrations import HEAD
from handraise_models.intervention.base import KIND, VERSION
from handraise_models.intervention.ranker import SHIPPED_STARTER
from handraise_models.model_file import load_model, pack_model
from handraise_models.progress import no_progress
from handraise_store import accounts, ingest, models, questions, tokens
from handraise_store.actions import history
from handraise_store.backup import write_backup
from handraise_store.connections import Connection
from handraise_store.courses import named_course
from handraise_store.queue import View
from handraise_store.restore import restore_backup
from handraise_worker.installation import open_installation
from handraise_worker.jobs.erase import erase_student
from handraise_worker.settings import Settings
from tests.support.courses import Clock, act, add_user, connect, listed, polled, rows, stored, stored_thread
from tests.support.threads import NOON, staff, student, thread
from tests.support.web import visitor

FROZEN = Path(__file__).with_name("frozen")
BACKUPS = sorted(FROZEN.glob("*.backup"))
KEY, NOW = "a key for frozen backups only", NOON + timedelta(hours=6)
PASSWORD = "an invented password"
QUESTION = {"text": "The autograder times out on the regression homework. Can you fix it?"}
KEPT = [
    thread(student(1, name="Ana", html="<p>The autograder…</p>", **QUESTION), title="Autograder times out"),
    thread(student(2, None, alias="Otter", text="期末考试在哪里？"), staff(3, reply_to="2"), id=2, forum="Exams"),
    thread(student(4, "ben", groups=("tuesday",), votes=2), id=3, cohort="A", deadlines=(NOON,)),
    thread(student(5, "cy", text="Where are the slides?", mentions=("ta",)), id=4, title="Slides"),
]
ERASED = thread(student(6, "zora", text="My xylophone broke."), id=5, title="Xylophone")


def freeze(app, target):
    course = connect(app, "https://forum.test", token="a forum token")
    user = add_user(app, teaches=[course], password_hash=generate_password_hash(PASSWORD))
    details, arrays = load_model(SHIPPED_STARTER, KIND, VERSION)
    # Without the words' weights, which would make the file twenty times as large.
    small = {name: np.zeros_like(array) if array.size > 10_000 else array for name, array in arrays.items()}
    about = {"name": details["name"], "promoted": True, "in_use": True, "verdict": "Promoted."}
    with app.db.write() as session:
        data = pack_model(KIND, VERSION, details, small)
        session.add(models.TrainedModel(course_id=course.id, trained_at=NOW, data=data, **about))
        token = tokens.issue(session, tokens.Purpose.API, user.id, NOW)
    polled(app, *KEPT, ERASED)
    erase_student(app, course.id, "zora", no_progress)
    act(app, user, course, "handled", 3)
    act(app, user, course, "claim", 4)
    act(app, user, course, "note", 4, note=token)  # Only its hash is stored elsewhere.
    write_backup(app.db, target, NOW, no_progress)


@pytest.fixture(params=BACKUPS, ids=lambda path: path.stem)
def course(request, app):
    app.settings, app.now = replace(app.settings, secret_key=KEY), Clock(NOW)
    with request.param.open("rb") as file:
        restore_backup(app.db, file, no_progress)
    with app.db.read() as session:
        return named_course(session, "stats")


def test_the_newest_revision_has_one():
    assert BACKUPS[-1].stem == HEAD


@pytest.mark.both_databases
def test_it_keeps_the_posts_and_the_team_s_work(app, course):
    assert stored(app, course) == {one.id: one for one in KEPT}
    assert {(row.thread.external_id, row.owner) for row in rows(app, course)} == {("1", None), ("4", "Tutor One")}
    assert listed(app, course, View.ALL, search="考试") == ["2"]


def test_it_still_opens_with_the_same_password_token_and_key(app, course):
    with app.db.read() as session:
        (user,) = accounts.all_users(session)
        note = history(session, stored_thread(app, course, 4).id)[-1].note
        assert tokens.holder(session, note, NOW, tokens.Purpose.API) is user
        assert app.vault.open(session.get_one(Connection, course.id).sealed_secrets) == {"token": "a forum token"}
    client = visitor(app)
    client.submit("/sign-in", email=user.email, password=PASSWORD)
    assert "Where are the slides?" in client.get("/queue").text


def test_it_goes_on_from_where_it_was(app, course):
    with app.db.write() as session:
        assert ingest.save_threads(session, course.id, [*KEPT, ERASED], ingest.Source.live(NOW), NOW) == 0
    polled(app, thread(student(7, "di", **QUESTION), id=6, title=KEPT[0].title))
    assert 0 < stored_thread(app, course, 6).score < 1
    with app.db.read() as session:
        groups = questions.waiting_questions(session, course.id).groups()
    assert groups.keys() == {stored_thread(app, course, id).id for id in (1, 6)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, (FROZEN / f"{HEAD}.backup").open("wb") as newest:
        installation = open_installation(Settings(home=home, secret_key=KEY))
        installation.now = Clock(NOW)
        freeze(installation, newest)
