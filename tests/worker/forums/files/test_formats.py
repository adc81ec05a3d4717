import json
from contextlib import suppress
from random import Random

import pytest

from handraise_models.errors import HandraiseError
from handraise_models.waits import open_waits
from tests.support import exports
from tests.support.exports import WRITERS, as_csv, read, saved, zipped
from tests.support.threads import NOON, staff, student, thread

THREADS = [thread(student(11, text="Is 1 < 2 & 请问?"), staff(12), student(13), id=1), thread(student(21, "ben"), id=2)]


def at(minute):
    return f"2026-03-02T12:{minute:02}:00Z"


def read_json(tmp_path, value, **options):
    return read(saved(tmp_path, "export.json", json.dumps(value)), **options)


def waiting(found):
    return [wait.latest.id for wait in open_waits(found)]


@pytest.mark.parametrize("name", WRITERS)
def test_it_recognises_each_format_by_its_content(tmp_path, name):
    def essence(threads):
        return [(t.id, t.title, [(post.created_at, post.text) for post in t.posts]) for t in threads]

    assert essence(read(saved(tmp_path, "upload", WRITERS[name](THREADS)))) == essence(THREADS)


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_gets_a_message_or_is_read_but_never_crashes(tmp_path, name):
    whole, random = WRITERS[name](THREADS), Random(0)
    refusals = 0
    for _ in range(40):
        cut = random.randrange(len(whole))
        rest = random.choice([b"", random.randbytes(1) + whole[cut + 1 :], whole[cut + 9 :]])
        try:
            read(saved(tmp_path, "upload", whole[:cut] + rest))
        except HandraiseError as error:
            assert str(error).startswith("upload")
            refusals += 1
    assert refusals


@pytest.mark.parametrize(
    "record",
    [
        exports.discourse_topic(THREADS[0]),
        exports.ed_thread(THREADS[0]),
        exports.piazza_thread(THREADS[0]),
        *exports.mongo_documents(THREADS[1]),
        *exports.moodle_rows(THREADS[1]),
    ],
    ids=["discourse", "ed", "piazza", "openedx", "moodle"],
)
def test_a_field_of_the_wrong_type_never_crashes(tmp_path, record):
    assert read_json(tmp_path, record)
    for key in record:
        for value in (None, -1, 10**30, "", "\ud800", [None], {"$date": 1e300}):
            with suppress(HandraiseError):
                read_json(tmp_path, record | {key: value})


def test_it_refuses_a_discourse_topic_saved_with_only_its_first_chunk(tmp_path):
    topic = exports.discourse_topic(thread(*map(student, range(1, 26))))
    assert read_json(tmp_path, topic, url="https://forum.example/")[0].url == "https://forum.example/t/topic/1"
    del topic["post_stream"]["posts"][20:]
    with pytest.raises(HandraiseError, match="first 20 of its 25 posts"):
        read_json(tmp_path, topic)


def piazza_question():
    def followup(id, uid, minute, **fields):
        return {"id": id, "type": "followup", "uid": uid, "created": at(minute), "subject": "<p>More</p>"} | fields

    return {
        "id": "q",
        "nr": 7,
        "created": at(0),
        "folders": ["lab1"],
        "history": [
            {"uid": "editor", "subject": "C&#43;&#43;", "content": "<p>New</p>", "created": at(30)},
            {"uid": "ana", "subject": "C", "content": "<p>Old</p>", "created": at(0)},
        ],
        "children": [
            followup("early", "ta", 1),
            followup("open", "ben", 2, no_answer=1, anon="stud"),
            followup("dealt", "cy", 3, no_answer=1, children=[followup("reply", "ta", 9, type="feedback")]),
            {"id": "a", "type": "i_answer", "created": at(5), "history": [{"uid": "ta", "content": "Yes"}]},
        ],
    }


def test_piazza_gives_the_newest_text_the_first_writer_and_open_follow_ups(tmp_path):
    [found] = read_json(tmp_path, {"aid": "x", "result": piazza_question()}, url="https://piazza.example/class/k?cid=3")
    posts = {post.id: post for post in found.posts}
    assert (found.id, found.title, found.url) == ("7", "C++", "https://piazza.example/class/k/post/7")
    assert (posts["q"].author, posts["q"].text, posts["q"].edited_at.minute) == ("ana", "New", 30)
    assert posts["open"].author is None
    assert waiting(found) == ["open"]


def test_a_piazza_writer_is_staff_from_their_first_instructors_answer(tmp_path):
    [found] = read_json(tmp_path, piazza_question())
    assert [post.id for post in found.posts if post.role == "staff"] == ["a", "reply"]


def test_a_piazza_download_prefers_the_nested_file_and_takes_names_from_its_users(tmp_path):
    flat = [{"id": "q", "thread_id": "q", "subject": "Flat", "content": "Hi", "created": at(0), "editors": ["ana"]}]
    users = [{"user_id": uid, "name": uid.title(), "email": "x@example.edu", "asks": 1} for uid in ("ana", "ben")]
    members = {"class_content_flat.json": json.dumps(flat), "users.json": json.dumps(users), "config.json": "{}"}
    [alone] = read(saved(tmp_path, "flat.zip", zipped(members)))
    [both] = read(
        saved(tmp_path, "both.zip", zipped(members | {"class_content.json": json.dumps([piazza_question()])}))
    )
    assert (alone.title, alone.posts[0].name) == ("Flat", "Ana")
    assert (both.title, [post.name for post in both.posts if post.name]) == ("C++", ["Ana"])


def test_open_edx_takes_roles_from_the_package_and_posts_in_any_order(tmp_path):
    opener, entry, other, reply = exports.mongo_documents(
        thread(staff(1, "9"), student(2, "5"), student(3, "6"), staff(4, "9"), id="a")
    )
    reply |= {"parent_id": {"$oid": "2"}, "anonymous": True, "author_username": "prof"}
    entry["created_at"], other["created_at"] = {"$date": at(2)}, {"$date": {"$numberLong": "1772452980000"}}
    package = {
        "course.mongo": "\n".join(map(json.dumps, [reply, other, entry, opener])),
        "role_users-analytics.sql": "user_id\tcourse_id\tname\n9\tc\tStudent\n9\tc\tModerator\n5\tc\tStudent\n",
    }
    [found] = read(saved(tmp_path, "package.zip", zipped(package)))
    assert [(post.author, post.name, post.role) for post in found.posts] == [
        ("9", None, "staff"),
        ("5", None, "student"),
        ("6", None, "student"),
        (None, None, "staff"),
    ]
    assert (found.title, waiting(found)) == ("A question", ["3"])


@pytest.mark.parametrize(("kind", "waits"), [("question", []), ("discussion", ["t1", "2"])])
def test_an_endorsed_response_settles_only_an_open_edx_question(tmp_path, kind, waits):
    opener, response = exports.mongo_documents(thread(student(1), student(2, "ben")))
    [found] = read_json(tmp_path, [response | {"endorsed": True}, opener | {"thread_type": kind}])
    assert waiting(found) == waits


def test_moodles_table_survives_a_spreadsheets_number_formats(tmp_path):
    [row] = exports.moodle_rows(THREADS[1])
    formatted = row | {"id": "21.0", "discussion": "1.000", "created": "1,772,452,800", "message": "1,000"}
    [found] = read(saved(tmp_path, "discussion.csv", as_csv([row, formatted.values()])))
    assert (found.id, found.posts[0].id, found.posts[0].created_at, found.posts[0].text) == (
        "1000",
        "21",
        NOON,
        "1,000",
    )


def test_moodle_keeps_private_replies_edits_deletions_and_links(tmp_path):
    rows = list(exports.moodle_rows(thread(student(1), staff(2), student(3))))
    rows[0]["modified"], rows[1]["privatereplyto"], rows[2]["deleted"] = rows[0]["created"] + 60, "11", "1"
    [found] = read_json(tmp_path, [rows], url="https://school.example/moodle/course/view.php?id=4")
    opener, reply, gone = found.posts
    assert (opener.edited_at.minute, reply.private, reply.reply_to, gone.deleted) == (2, True, "1", True)
    assert reply.url == "https://school.example/moodle/mod/forum/discuss.php?d=1#p2"


def test_moodles_readable_dates_need_a_time_zone(tmp_path):
    [row] = exports.moodle_rows(THREADS[1])
    path = saved(
        tmp_path, "discussion.csv", as_csv([row, (row | {"created": "Monday, 2 March 2026, 1:00 PM"}).values()])
    )
    with pytest.raises(HandraiseError, match=r"line 2: .*--timezone"):
        read(path)
    assert read(path, timezone="Europe/Paris")[0].posts[0].created_at == NOON


def test_ed_drops_emails_and_anonymous_names_and_takes_no_note_for_an_answer(tmp_path):
    export = exports.ed_thread(thread(student(1, "Ana"), staff(2)))
    export["anonymous"], export["comments"][0]["staff_only"] = True, True
    export["user"]["email"], export["comments"][0]["user"]["email"] = "ana@example.edu", "ta@example.edu"
    [found] = read_json(tmp_path, [export])
    assert "example.edu" not in repr(found)
    assert "Ana" not in repr(found)
    assert waiting(found) == ["t1"]
