import io
import random

import pytest

from handraise_store import uploads
from handraise_worker.forums.table.columns import FIELDS
from tests.support.courses import add_course, add_user, listed, run_due_jobs, stored
from tests.support.exports import WRITERS, zipped
from tests.support.threads import staff, student, thread
from tests.support.web import signed_in, texts, words

pytestmark = pytest.mark.usefixtures("stated_scores")

THREADS = [thread(student(1, text="Is <b>this</b> due?"), staff(2), id=1), thread(student(3, "ben"), id=2)]
GERMAN = "Faden;Wer;Wann;Inhalt\n1;ana;05/10/2015 09:00;Hallo\n1;tom;06/10/2015 09:00;Ja\n2;ben;07/10/2015 09:00;Hilfe"
COLUMNS = {"column.thread": "Faden", "column.author": "Wer", "column.created_at": "Wann", "column.text": "Inhalt"}


@pytest.fixture
def course(app):
    return add_course(app)


@pytest.fixture
def client(app, course):
    return signed_in(app, add_user(app, teaches=[course], role="instructor"))


@pytest.fixture
def upload(client, course):
    def send(content, name="export"):
        file = io.BytesIO(content.encode() if isinstance(content, str) else content)
        return client.submit(f"/courses/{course.id}/uploads", file=(file, name))

    return send


@pytest.mark.parametrize("kind", ["Discourse (tar.gz)", "Ed", "xlsx"])
def test_it_previews_a_file_then_imports_it(app, course, client, upload, kind):
    seen = upload(WRITERS[kind](THREADS), "C:\\Users\\ana\\<i>export</i")
    assert "2 threads with 3 posts, 1 of them by staff" in words(seen)
    assert "Is <b>this</b> due?" in texts(seen, ".sample p")
    assert stored(app, course) == {}
    running = client.submit(seen.request.path, start="yes")
    assert "Waiting to start" in words(running)
    run_due_jobs(app)
    done = client.get(running.request.path)
    assert "Read 2 threads with 3 posts" in words(done) and f"/courses/{course.id}/staff" in done.text
    assert listed(app, course) == ["2"]
    assert client.submit(seen.request.path, start="yes").request.path == done.request.path
    assert run_due_jobs(app) == []


def test_the_preview_leads_from_each_problem_to_the_import(app, course, client, upload):
    lost = upload(GERMAN, "forum.csv")
    here = lost.request.path
    assert "Choose it under Columns." in words(lost) and "Import" not in texts(lost, "main button")
    assert all(f'name="column.{field}"' in lost.text for field in FIELDS)

    unsure = client.submit(here, **COLUMNS)
    assert texts(unsure, "[role=alert] button") == ["5 Oct 2015", "10 May 2015"]
    assert 'value="%d/%m/%Y %H:%M"' in unsure.text
    assert "No staff found" in words(client.submit(here, date_format="%d/%m/%Y %H:%M"))

    settled = client.submit(here, timezone="Europe/Berlin", staff="# tutors\r\ntom\r\n")
    assert "1 of them by staff" in words(settled) and "5 Oct 2015, 09:00 Europe/Berlin" in words(settled)
    client.submit(here, start="yes")
    run_due_jobs(app)
    question, answer = stored(app, course)["1"].posts
    assert (f"{question.created_at:%F %R}", answer.role) == ("2015-10-05 07:00", "staff")


def test_the_preview_offers_encodings_for_a_file_that_is_not_utf8(app, course, client, upload):
    refused = upload("thread,user,date,text\n1,José,2026-03-02,“Café” costs 2 €".encode("cp1252"), "forum.csv")
    assert "Choose its encoding" in words(refused) and "Western (Windows-1252)" in texts(refused, "#encoding option")
    assert texts(client.submit(refused.request.path, encoding="cp1252"), ".sample p") == ["“Café” costs 2 €"]
    client.submit(refused.request.path, start="yes")
    run_due_jobs(app)
    assert stored(app, course)["1"].posts[0].author == "José"


def test_the_preview_reads_tags_as_html_when_told(client, upload):
    here = upload(WRITERS["CSV"](THREADS)).request.path
    told = client.submit(here, html="yes")
    assert "Is this due?" in texts(told, ".sample p") and texts(told, "#html [selected]") == ["Are HTML"]
    assert "Is <b>this</b> due?" in texts(client.submit(here, html=""), ".sample p")


def test_columns_left_as_shown_do_not_bind_an_archives_other_tables(client, upload):
    tables = {
        "a.csv": "topic,user,date,body\n1,ana,2026-03-02,Hi",
        "b.csv": "thread,user,date,text\n2,ben,2026-03-02,Hi",
    }
    unchanged = {"column.thread": "thread", "shown.thread": "thread", "column.text": "text", "shown.text": "text"}
    assert "2 threads" in words(client.submit(upload(zipped(tables)).request.path, **unchanged))


@pytest.mark.parametrize(
    ("content", "fields", "cause"),
    [
        (b"", {}, "holds no posts"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "holds no posts"),
        (WRITERS["Piazza (zip)"](THREADS)[:-30], {}, "cut short"),
        (zipped({"../outside.csv": "x"}), {}, "outside the archive's folder"),
        (WRITERS["Moodle (JSON)"](THREADS), {"url": "moodle.example.edu"}, "must start with https://"),
        ("thread,user,date,text\n1,ana,soon,Hi", {}, "Give a date format"),
        ("thread,user,date,text\n1,ana,soon,Hi", {"date_format": "%Q%"}, "does not fit the date format"),
        ("thread,user,date,text\n1,ana,2 March 2026 9:00 CST,Hi", {}, "Choose a time zone"),
        ("thread,user,date,post\n1,ana,2026-03-02,Hi", {}, "'post' could be the text or the post. Choose it under"),
        ("thread,user,date,time,text\n1,ana,2026-03-02,noon,Hi", {}, "leave the column out under Columns"),
        ("thread,role,date,text\n1,dean,2026-03-02,Hi", {}, "under Columns"),
        ("thread,user,date,text\n1,ana,2026-03-02,Hi", {"column.text": "Gone"}, "no column 'Gone'"),
    ],
    ids=range(12),
)
def test_a_problem_is_explained_without_the_command_lines_options(client, upload, content, fields, cause):
    (problem,) = texts(client.submit(upload(content).request.path, **fields), "[role=alert]")
    assert cause in problem and "--" not in problem


def test_a_problem_past_the_preview_changes_nothing_and_can_be_corrected(app, course, client, upload, monkeypatch):
    monkeypatch.setattr("handraise_worker.forums.files.preview.POSTS_READ", 1)
    seen = upload("thread,user,role,date,text\n1,a,,2026-03-02,Hi\n2,b,,2026-03-02,Hi\n3,c,dean,2026-03-02,Hi")
    assert "The start of the file" in words(seen)
    status = client.submit(seen.request.path, start="yes").request.path
    run_due_jobs(app)
    assert "line 4: the role 'dean'" in words(client.get(status))
    assert stored(app, course) == {}
    client.submit(seen.request.path, start="yes", **{"column.role": "", "shown.role": "role"})
    run_due_jobs(app)
    assert "No staff found" in words(client.get(status))
    assert len(stored(app, course)) == 3


def test_an_encoding_can_be_chosen_for_a_letter_past_the_preview(upload, monkeypatch):
    monkeypatch.setattr("handraise_worker.forums.files.preview.POSTS_READ", 1)
    rows = "".join(f"{number},ana,2026-03-02,Hi\n" for number in range(60))
    seen = upload(f"thread,user,date,text\n{rows}60,José,2026-03-02,Hi".encode("cp1252"), "forum.csv")
    assert "The start of the file" in words(seen) and "Western (Windows-1252)" in texts(seen, "#encoding option")


def test_it_takes_a_file_larger_than_any_form(upload):
    padding = {"notes.bin": random.Random(0).randbytes(5_000_000)}
    assert "2 threads" in words(upload(zipped({"posts.jsonl": WRITERS["Thread file"](THREADS), **padding})))


def test_an_upload_belongs_to_its_course_and_can_be_discarded(app, course, client, upload):
    here = upload(GERMAN).request.path
    other = add_course(app, "physics")
    outsider = signed_in(app, add_user(app, "Other", teaches=[other], role="instructor"))
    assert outsider.get(here.replace(f"/courses/{course.id}/", f"/courses/{other.id}/")).status_code == 404
    client.submit(here.replace("preview", "discard"))
    with app.db.read() as session:
        assert uploads.recent_uploads(session, course.id, 1) == []


def test_it_asks_for_a_file(client, course):
    assert "Choose a file" in words(client.submit(f"/courses/{course.id}/uploads", next=f"/courses/{course.id}/source"))
