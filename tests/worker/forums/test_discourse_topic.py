from datetime import timedelta

import pytest

from handraise.demo.forum import LocalForum
from handraise_models.waits import open_waits
from handraise_worker.forums.discourse.topic import topic_to_thread
from handraise_worker.forums.errors import Unreadable
from tests.support.forums.reader import local_client
from tests.support.threads import NOON, staff, student, thread


def post(number, username="ana", cooked="<p>Words</p>", **fields):
    created_at = (NOON + timedelta(minutes=number)).isoformat()
    return {
        "id": 100 + number,
        "post_number": number,
        "username": username,
        "cooked": cooked,
        "created_at": created_at,
    } | fields


def topic(*posts, **fields):
    return {"id": 9, "title": "A question", "post_stream": {"posts": list(posts)}} | fields


def test_it_records_whom_a_post_addresses():
    cooked = (
        '<aside class="quote" data-post="2" data-topic="9"></aside>'
        '<aside class="quote" data-post="1" data-topic="8" data-username="elsewhere"></aside>'
        '<aside class="quote"><div class="title">ana:</div></aside><a class="mention">@BEN</a>'
    )
    reply = topic_to_thread(topic(post(1), post(2, "Ben"), post(5, "ta", cooked, reply_to_post_number=2))).posts[-1]
    assert (reply.reply_to, reply.quotes, reply.mentions) == ("102", ("102",), ("Ben", "ana"))


@pytest.mark.parametrize(
    ("cooked", "text", "quotes", "mentions"),
    [
        ("<p>[quote=“ana”]Why?</p><p>And how?[/quote]</p><p>So.</p>", "So.", (), ("ana",)),
        ("<p>[quote=“ana, post:1, topic:9, full:true”]Why?[/quote]So.</p>", "So.", ("101",), ()),
        ("<p>[QUOTE][quote=“ana”]Why?[/quote]Who knows.[/QUOTE]</p><p>So.</p>", "So.", (), ()),
        ("<p>[quote=“ana”]Why? So.</p>", "[quote=“ana”]Why? So.", (), ()),
        ("<p>Type <code>[quote]x[/quote]</code></p>", "Type [quote]x[/quote]", (), ()),
    ],
)
def test_it_reads_quotations_left_by_older_forum_software(cooked, text, quotes, mentions):
    reply = topic_to_thread(topic(post(1), post(2, "ta", cooked))).posts[-1]
    assert (reply.text, reply.quotes, reply.mentions) == (text, quotes, mentions)
    assert ("[quote" in reply.html) == ("[quote" in text)


def test_it_records_what_could_mark_staff():
    posts = post(1, primary_group_name="tas", user_title="Tutor"), post(2, group_moderator=True)
    assert [(one.role, one.groups, one.user_title) for one in topic_to_thread(topic(*posts)).posts] == [
        ("student", ("tas",), "Tutor"),
        ("staff", ("category moderators",), None),
    ]


def test_a_hidden_post_neither_starts_nor_ends_a_wait():
    posts = post(1), post(2, "spammer", hidden=True), post(3, "ta", staff=True, hidden=True)
    assert [wait.latest.id for wait in open_waits(topic_to_thread(topic(*posts)))] == ["101"]


def test_it_tells_kinds_of_post_apart():
    posts = post(1, post_type=2), post(2, cooked=None, post_type=3), post(3, post_type=4), post(4, user_id=-2)
    assert [one.kind for one in topic_to_thread(topic(*posts)).posts] == ["post", "notice", "note", "bot"]


def test_a_post_after_closing_waits():
    closing = post(2, "ta", "", post_type=3, action_code="autoclosed.enabled")
    read = topic_to_thread(topic(post(1), closing, post(3, "ben"), closed=True))
    assert [wait.latest.author for wait in open_waits(read)] == ["ben"]


def test_the_topic_alone_can_name_the_accepted_answer():
    read = topic_to_thread(topic(post(1), post(2, "ben"), accepted_answer={"post_number": 2}))
    assert [one.accepted for one in read.posts] == [False, True]


def test_only_a_new_version_is_an_edit():
    later = NOON + timedelta(days=1)
    posts = post(1, updated_at=later.isoformat()), post(2, updated_at=later.isoformat(), version=2)
    assert [one.edited_at for one in topic_to_thread(topic(*posts)).posts] == [None, later]


def test_an_odd_optional_field_spoils_nothing():
    [read] = topic_to_thread(topic(post(1, actions_summary="none", staff=True), closed="perhaps")).posts
    assert (read.text, read.role, read.votes) == ("Words", "staff", 0)


def test_a_malformed_post_is_a_placeholder_or_in_a_file_an_error():
    raw = topic(post(1), post(2, created_at="yesterday"), "?")
    assert [(one.unreadable, one.created_at.minute) for one in topic_to_thread(raw).posts] == [
        (False, 1),
        (True, 1),
        (True, 1),
    ]
    with pytest.raises(Unreadable, match=r"Post 2: .*`created_at`"):
        topic_to_thread(raw, strict=True)


def test_a_posts_link_opens_a_page_of_the_local_forum_where_text_stays_text():
    held = thread(student(1, text="<script>1</script>"), staff(2, text="Only for staff", kind="note"), title="<i>")
    with LocalForum([held], key="key") as forum, local_client() as client:
        raw = client.get(f"{forum.url}/t/1.json", credentials={"Api-Key": "key"}).json()
        page = client.get(topic_to_thread(raw, base=forum.url).posts[0].url).body.decode()
    assert "&lt;script&gt;1" in page
    assert not any(part in page for part in ("<script>", "<i>", "Only for staff"))
