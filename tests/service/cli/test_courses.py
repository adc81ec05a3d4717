"""The commands that bring a course in, list it and remove it, as a user runs them."""

import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from handraise.cli import main
from handraise_models.thread_file import read_threads
from handraise_store import courses, ingest
from tests.support.commands import records, refusal, run, write
from tests.support.forums.discourse import DiscourseSite
from tests.support.histories import habitual_history
from tests.support.postgres import free_port
from tests.support.shared import shared
from tests.support.threads import NOON, staff, student, thread


@pytest.fixture(autouse=True)
def _installation(database_url, monkeypatch, tmp_path):
    monkeypatch.setenv("HANDRAISE_HOME", str(tmp_path))
    monkeypatch.setenv("HANDRAISE_DATABASE_URL", database_url)
    monkeypatch.setenv("HANDRAISE_PRIVATE_HOSTS", "127.0.0.1")
    monkeypatch.setattr("handraise_worker.http.BACK_OFF_SECONDS", (0, 0))


@pytest.fixture
def imported(tmp_path):
    def import_threads(*threads, slug="stats"):
        result = run("import", slug, write(tmp_path / "forum.jsonl", threads))
        assert result.exit_code == 0, result.output
        return result

    return import_threads


@pytest.fixture
def site():
    with DiscourseSite() as started:
        yield started


def queued(slug="stats"):
    return records(run("queue", slug, "--all", "--json"))


def connect(url, token):
    return run("connect", "stats", "--platform", "discourse", "--url", url, HANDRAISE_FORUM_TOKEN=token)


def test_it_lists_twenty_threads_or_all_with_the_current_ones_first(imported, stated_scores):
    an_hour_ago = (datetime.now(UTC) - NOON) / timedelta(hours=1) - 1
    old = [thread(student(id, text=f"0.{id}", hours=-1000), id=id, url=f"https://f.test/{id}") for id in range(50, 75)]
    imported(*old, *(thread(student(id, text=f"0.{id}", hours=an_hour_ago), id=id) for id in (1, 2)))
    everything = queued()
    assert [row["id"] for row in everything] == ["2", "1", *map(str, range(74, 49, -1))]
    assert [row["backlog"] for row in everything[:3]] == [False, False, True]
    assert records(run("queue", "stats", "--json")) == everything[:20]
    assert (
        everything[2].items()
        >= {
            "title": "A question",
            "score": 0.74,
            "flagged": True,
            "waiting_since": "2026-01-19T20:00:00Z",
            "reasons": ["post 74 speaks"],
            "url": "https://f.test/74",
        }.items()
    )


def test_it_says_that_nobody_waits_only_when_it_knows(app, imported):
    imported(thread(student(1), staff(2)))
    assert run("queue", "stats").output == "Nobody is waiting.\n"
    with app.db.write() as session:
        course = courses.named_course(session, "stats")
        ingest.save_threads(session, course.id, [thread(student(3), id=2)], ingest.Source.live(NOON), NOON)
    unsure = run("queue", "stats")
    assert (unsure.stdout, "may be out of date" in unsure.stderr) == ("", True)


def test_it_shows_progress_and_warns_of_a_course_with_no_staff(imported, tmp_path):
    result = imported(thread(student(1), student(2, "kim")))
    assert result.stdout == "Read 1 thread with 2 posts; 1 new or changed.\n"
    assert "Scoring threads" in result.stderr and "No post here is by staff" in result.stderr
    (tmp_path / "staff.txt").write_text("kim\n")
    assert (
        "No post here" not in run("import", "stats", tmp_path / "forum.jsonl", "--staff", tmp_path / "staff.txt").output
    )
    assert (queued(), records(run("export", "stats"))[0]["posts"][1]["role"]) == ([], "staff")


@pytest.mark.both_databases
def test_it_prints_where_to_reply_and_says_when_the_list_is_cut(imported):
    imported(*(thread(student(id), id=id, url=f"https://forum.example.edu/t/{id}") for id in range(21)))
    first, whole = run("queue", "stats").stdout, run("queue", "stats", "--all").stdout
    assert (first.count("https://forum.example.edu/t/"), whole.count("https://forum.example.edu/t/")) == (20, 21)
    assert "Add --all" in first and "Add --all" not in whole


def test_it_exports_a_file_that_imports_to_the_same_queue(imported, tmp_path):
    gone = {"deleted": True, "text": "regretted words"}
    imported(
        thread(student(1), student(2, "ben", **gone), staff(3, reply_to="2"), student(4, "cy", **gone)),
        thread(student(5, None, name="Ana Real", text="问题"), student(6, "ben", kind="bot"), id=2, forum="Labs"),
    )
    exported = run("export", "stats").stdout
    assert "regretted" not in exported and "Ana Real" not in exported
    assert json.loads(exported.splitlines()[1])["posts"][0]["author"] is None
    (tmp_path / "export.jsonl").write_text(exported)
    assert "nothing had changed" in run("import", "stats", tmp_path / "export.jsonl").stdout
    run("import", "copy", tmp_path / "export.jsonl")
    assert (run("export", "copy").stdout, queued("copy"), len(queued())) == (exported, queued(), 2)


def test_it_exports_a_real_forum_as_it_was_imported(tmp_path, stated_scores):
    original = shared("data/forums/piazza-course.jsonl.gz")
    run("import", "os", original)
    (tmp_path / "export.jsonl").write_text(run("export", "os").stdout)
    assert list(read_threads(tmp_path / "export.jsonl")) == list(read_threads(original))


def test_it_trains_and_rescores(imported):
    imported(*habitual_history(150))
    before = queued()
    assert run("train", "stats").stdout.startswith("The new model is now in use")
    after = queued()
    assert {(row["id"], row["flagged"]) for row in after} == {(row["id"], row["flagged"]) for row in before}
    assert [row["score"] for row in after] != [row["score"] for row in before]


def test_it_keeps_hostile_text_from_steering_the_terminal(imported):
    hostile = "\x1b]0;owned\x07\x9b2J\u202e[red]title[/] :smile:\r\n"
    imported(thread(student(1, text=hostile), title=hostile, id=hostile))
    table, lines = run("queue", "stats").output, run("queue", "stats", "--json").output
    assert "[red]title[/] :smile:" in table and queued()[0]["title"] == hostile
    for shown in (table, lines, refusal(run("queue", hostile)), refusal(run("import", "stats", hostile))):
        assert not set(shown) & set("\x1b\x07\x9b\u202e\r")


def test_it_lists_a_title_that_the_terminal_cannot_show(imported):
    imported(thread(student(1), title="Café 问题"))
    assert "  Café ??\n" in CliRunner(charset="cp1252").invoke(main, ["queue", "stats"]).stdout


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
def test_it_refuses_a_truncated_file_and_loses_nothing(imported, tmp_path, pack):
    imported(thread(student(1)))
    before = run("export", "stats").stdout
    (tmp_path / "cut").write_bytes(pack(write(tmp_path / "whole", habitual_history(20)).read_bytes())[:-30])
    for slug in ("stats", "new"):
        assert "cut short" in refusal(run("import", slug, tmp_path / "cut"))
    assert (run("export", "stats").stdout, "new" in run("courses").stdout) == (before, False)


def test_it_refuses_to_import_with_a_starter_that_it_cannot_read(tmp_path):
    path = write(tmp_path / "forum.jsonl", [thread(student(1))])
    assert "forum.jsonl" in refusal(run("import", "stats", path, HANDRAISE_STARTER=str(path)))
    assert "stats" not in run("courses").stdout


@pytest.mark.parametrize("command", [["queue"], ["export"], ["sync"], ["train"], ["delete", "--yes"]], ids=str)
def test_it_names_the_courses_when_given_an_unknown_one(imported, command):
    imported(thread(student(1)))
    for slug in ("stat", "caf\udce9"):
        assert refusal(run(*command, slug)).endswith("The courses are: stats.")


def test_it_connects_syncs_and_loses_nothing_while_the_forum_is_down(site):
    asked = site.ask()
    assert "lists 1 thread" in connect(site.course_url, site.token).stdout
    assert "handraise sync stats" in run("queue", "stats").stderr
    assert run("sync", "stats").stdout == "Read 1 thread; 1 new or changed.\n"
    site.outage()
    assert "502" in refusal(run("sync", "stats"))
    assert ([row["id"] for row in queued()], "502" in run("queue", "stats").stderr) == ([asked], True)
    site.recover()
    site.reply(asked, "ta")
    run("sync", "stats")
    assert run("queue", "stats").output == "Nobody is waiting.\n"


def test_it_saves_nothing_for_a_wrong_token_or_a_forum_that_does_not_answer(site):
    message = refusal(connect(site.course_url, "prof:wrong-key"))
    assert "403" in message and "wrong-key" not in message
    assert "127.0.0.1" in refusal(connect(f"http://127.0.0.1:{free_port()}", site.token))
    assert "stats" not in run("courses").stdout


def test_it_erases_and_deletes_only_when_told_yes(imported):
    imported(thread(student(1)), thread(student(2, "ben"), id=2))
    assert (run("erase", "stats", "ana").exit_code, run("delete", "stats").exit_code, len(queued())) == (1, 1, 2)
    assert run("erase", "stats", "ana", "--yes").stdout == "Erased their posts from 1 thread.\n"
    assert [row["id"] for row in queued()] == ["2"]
    run("delete", "stats", "--yes")
    assert "no course called" in refusal(run("queue", "stats"))
