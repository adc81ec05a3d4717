import json

import pytest

from handraise.report_text import share_text, wait_text
from tests.support.commands import run
from tests.support.courses import connect, load
from tests.support.threads import staff, student, thread


@pytest.fixture
def report(app, stated_scores):
    load(
        app,
        thread(student(1, hours=-9000), staff(2, hours=-8998), id=1, forum="Labs\x1b[2J"),
        thread(student(3, hours=0), staff(4, hours=32), id=2),
        thread(student(5, hours=0), id=3),
    )
    return lambda *options: run("report", "stats", *options, HANDRAISE_DATABASE_URL=app.settings.database_url)


def test_it_covers_the_whole_course_by_default(report):
    expected = {
        "threads": 3,
        "posts": 5,
        "waiting": 1,
        "median_wait_hours": 17,
        "p90_wait_hours": 29,
        "within_target": 1 / 3,
    }
    printed = json.loads(report("--json").stdout)
    assert {name: printed[name] for name in expected} == pytest.approx(expected)
    text = report().stdout
    assert text.startswith("stats, the whole course: 3 threads with 5 posts.")
    assert "33%" in text and "17.0 h" in text and "\x1b" not in text


def test_it_covers_the_days_given(report):
    assert json.loads(report("--json", "--from", "2026-03-02").stdout)["questions"] == 2
    assert [line[:2] for line in report("--csv", "--to", "2026-03-01").stdout.splitlines()[1:]] == ["1,"]
    assert "No student opened a thread." in report("--from", "2020-01-01", "--to", "2020-01-07").stdout
    assert len({json.loads(report("--json", "--days", "1").stdout)[day] for day in ("first_day", "last_day")}) == 1


def test_it_says_when_the_forum_has_not_been_read(app, report):
    assert report("--json").stderr == ""
    connect(app, "http://127.0.0.1:9")
    assert "may be out of date" in report("--json").stderr


def test_it_refuses_options_that_clash(report):
    assert "not both" in report("--days", "7", "--to", "2026-03-01").stderr
    assert "not both" in report("--json", "--csv").stderr
    assert "comes after" in report("--from", "2026-03-02", "--to", "2026-03-01").stderr


def test_it_rounds_without_hiding_anyone():
    assert [share_text(share) for share in (None, 0, 0.001, 0.999, 1)] == ["–", "0%", "1%", "99%", "100%"]
    assert [wait_text(hours) for hours in (None, 0.5, 0.999, 72)] == ["–", "30 min", "1.0 h", "3.0 days"]
