import csv
import io

import pytest

from tests.support.courses import add_course, add_user, load
from tests.support.threads import staff, student, thread
from tests.support.web import signed_in, texts, words

pytestmark = pytest.mark.usefixtures("stated_scores")


def spreadsheet(response, delimiter=","):
    return list(csv.reader(io.StringIO(response.data.decode("utf-8-sig"), newline=""), delimiter=delimiter))


@pytest.fixture
def course(app):
    return load(
        app,
        thread(student(1, hours=-200), staff(2, hours=-150), id=1, title="Old"),
        thread(student(3, hours=0), staff(4, hours=2), id=2, title="Quiz 3 fails", forum="<b>Labs</b>", cohort="A"),
        thread(student(5, hours=1), id=3, title="Quiz 3 again", forum="Section B's", cohort="B"),
    )


def test_it_shows_the_week_beside_the_one_before(app, course):
    page = signed_in(app, add_user(app, teaches=[course])).get(f"/courses/{course.id}/report")
    assert texts(page, ".stat b") == ["2", "50%", "1", "2.0 h", "2.0 h"]
    assert texts(page, ".stat small")[:4] == [
        "Previous 7 days: 1",
        "Previous 7 days: 0%",
        "1 under 24 h old",
        "Previous 7 days: 2.1 days",
    ]
    assert texts(page, "tbody th") == ["Section B's", "<b>Labs</b>", "quiz 3"]
    assert {
        "2 Mar: 2",
        "2 Mar: 50%",
        "13:00: 1",
    } <= set(texts(page, ".plot title"))
    # A day with no question has a count of zero, but no share or wait.
    assert [tip for tip in texts(page, ".plot title") if tip.startswith("1 Mar")] == ["1 Mar: 0"]


def test_it_opens_an_archive_on_the_whole_course(app, course, clock):
    clock.advance(days=400)
    client, address = signed_in(app, add_user(app, teaches=[course])), f"/courses/{course.id}/report"
    page = client.get(address)
    assert (texts(page, ".report [aria-current]"), texts(page, ".stat b")[0]) == (["Whole course"], "3")
    assert {"Sun: 1", "Mon: 2"} <= set(texts(client.get(f"{address}?from=2026-01-01&to=2026-06-30"), ".plot title"))
    assert "No student opened a thread on these days" in words(client.get(f"{address}?period=week"))
    assert texts(client.get(f"{address}?from=&to=2026-03-01"), ".stat b")[0] == "1"
    for query in ("from=soon", "from=2026-03-02&to=2026-03-01", "to=9999-12-31"):
        assert client.get(f"{address}?{query}").status_code == client.get(f"{address}.csv?{query}").status_code == 422


def test_it_says_why_a_new_course_has_no_report(app):
    course = add_course(app)
    assert "Figures appear here" in words(signed_in(app, add_user(app, admin=True)).get(f"/courses/{course.id}/report"))


def test_it_keeps_to_a_tas_cohorts(app, course):
    client, address = signed_in(app, add_user(app, teaches=[course], cohorts=["A"])), f"/courses/{course.id}/report"
    assert texts(client.get(address), "tbody th") == ["<b>Labs</b>"]
    assert spreadsheet(client.get(f"{address}.csv?period=all")) == [
        ["id", "title", "forum", "cohort", "url", "asked_at", "wait_hours", "within_target"],
        ["1", "Old", "", "", "", "2026-02-22 04:00:00", "50.00", "no"],
        ["2", "Quiz 3 fails", "<b>Labs</b>", "A", "", "2026-03-02 12:00:00", "2.00", "yes"],
    ]
    outsider = signed_in(app, add_user(app, "Out Sider"))
    assert outsider.get(address).status_code == outsider.get(f"{address}.csv").status_code == 404


def test_it_exports_no_formula(app):
    given = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1", "a;=1+1", 'a;"=1', "a\n=1", 'a",=1', "内存"]
    course = load(
        app,
        *(thread(student(n), id=text, title=text, forum=text, cohort=text, url=text) for n, text in enumerate(given)),
        slug="统计 1",
    )
    response = signed_in(app, add_user(app, admin=True)).get(f"/courses/{course.id}/report.csv")
    rows = spreadsheet(response)
    assert (len(rows), rows[1][1], rows[-1][1]) == (1 + len(given), "'=1+1", "内存")
    cells = [cell for delimiter in ",;" for row in spreadsheet(response, delimiter) for cell in row]
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))] == []
