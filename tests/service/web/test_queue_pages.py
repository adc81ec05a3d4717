import re
from datetime import UTC, datetime

import pytest
from selectolax.lexbor import LexborHTMLParser

from handraise_store import actions
from handraise_store.connections import Connection
from handraise_store.queue import View
from handraise_store.rows import review_due_rows
from tests.support.courses import act, add_course, add_user, connect, listed, load, run_due_jobs, stored_thread
from tests.support.threads import staff, student, thread
from tests.support.web import signed_in, texts, words

pytestmark = pytest.mark.usefixtures("stated_scores")
QUEUE = "/courses/1/queue"
HOSTILE = "\"'><script>alert(1)</script><img src=//x.example/a>{{7*7}}"


@pytest.fixture
def course(app):
    return load(
        app,
        thread(student(1, text="Mild 0.3"), id=1, title="Mild", forum="Lectures"),
        thread(student(2, "bo", text="作业不能提交 0.9"), id=2, title="Urgent", forum="Quizzes", cohort="A"),
        thread(student(3, "cy", text="Middling 0.6"), id=3, title="Middling", forum="Quizzes", cohort="B"),
        thread(student(4, "di"), staff(5), id=4, title="Answered", forum="Lectures"),
    )


@pytest.fixture
def tutor(app, course):
    return add_user(app, teaches=[course])


@pytest.fixture
def client(app, tutor):
    return signed_in(app, tutor)


def titles(response):
    return texts(response, ".subject")


def target(app, course, id):
    found = stored_thread(app, course, id)
    return f"{found.id}:{found.version}"


@pytest.mark.both_databases
def test_it_keeps_views_filters_and_order_in_the_address(client):
    assert titles(client.get(QUEUE)) == ["Urgent", "Middling", "Mild"]
    assert titles(client.get(f"{QUEUE}?sort=longest")) == ["Mild", "Urgent", "Middling"]
    assert titles(client.get(f"{QUEUE}?forum=Quizzes&cohort=B")) == ["Middling"]
    assert titles(client.get(f"{QUEUE}?q=提交")) == ["Urgent"]
    assert titles(client.get(f"{QUEUE}?view=all&q=answered")) == ["Answered"]
    assert "Nothing matches" in words(client.get(f"{QUEUE}?q=answered"))
    assert client.get(f"{QUEUE}?view=nonsense").status_code == 404


@pytest.mark.both_databases
def test_it_counts_what_each_view_would_show_under_the_filters(app, client):
    load(app, thread(student(8, hours=-400), id=8))

    def counts(query):
        return [view for view in texts(client.get(f"{QUEUE}?{query}"), "#views a") if re.match(r"[WB].* \d", view)]

    assert counts("") == ["Waiting 3", "Backlog 1"]
    assert counts("forum=Quizzes") == ["Waiting 2"]
    assert counts("view=handled&forum=Quizzes&cohort=B") == ["Waiting 1"]
    assert counts("q=mild") == []


def test_it_says_where_each_of_all_the_threads_stands(app, course, tutor, client):
    load(app, thread(student(8, text="0.99", hours=-400), id=8, title="Old"))
    act(app, tutor, course, "mute", 3)
    assert stored_thread(app, course, 8).flagged_since
    page = client.get(f"{QUEUE}?view=all")
    assert {"Old Backlog", "Middling Flagged Muted", "Urgent Flagged"} <= set(texts(page, ".headline"))
    assert any(re.fullmatch(r"Lectures 2 posts, the latest .+ ago", text) for text in texts(page, ".preview"))
    assert texts(client.get(f"{QUEUE}?view=backlog"), ".headline") == ["Old"]


def test_it_pages_a_long_queue(app, client):
    load(app, *(thread(student(id, f"s{id}", text="0.1"), id=id) for id in range(10, 70)))
    assert [len(titles(client.get(f"{QUEUE}?page={page}"))) for page in (1, 2)] == [50, 13]
    assert [len(texts(client.get(f"{QUEUE}?page={page}"), "[rel=next]")) for page in (1, 2)] == [1, 0]


def test_it_merges_someones_courses_into_one_list(app, course):
    other = load(app, thread(student(1, text="0.7"), title="Elsewhere"), slug="other")
    client = signed_in(app, add_user(app, teaches=[course, other]))
    assert titles(client.get("/", follow_redirects=True)) == ["Urgent", "Elsewhere", "Middling", "Mild"]


def test_it_limits_a_ta_to_their_cohorts(app, course):
    client = signed_in(app, add_user(app, teaches=[course], cohorts=["A"]))
    assert titles(client.get(QUEUE)) == ["Urgent", "Mild"]
    assert client.get(f"/threads/{stored_thread(app, course, 3).id}").status_code == 404
    assert client.submit("/actions", kind="handled", thread=target(app, course, 3)).status_code == 404


def test_it_marks_several_threads_and_undoes_that(app, course, client):
    page = client.submit("/actions", kind="handled", thread=[target(app, course, id) for id in (2, 3)], next=QUEUE)
    assert titles(page) == ["Mild"]
    assert sorted(texts(client.get(f"{QUEUE}?view=handled"), "tbody th")) == ["Middling", "Urgent"]
    undo = LexborHTMLParser(page.text).css_first("#flashes [name=actions]").attributes["value"]
    assert titles(client.submit("/actions/undo", actions=undo, next=QUEUE)) == ["Urgent", "Middling", "Mild"]


def test_it_leaves_a_post_waiting_that_the_page_did_not_show(app, course, client):
    shown = target(app, course, 1)
    load(app, thread(student(1, text="Mild 0.3"), student(9, text="Still stuck"), id=1, title="Mild"))
    assert "Mild" in titles(client.submit("/actions", one=f"handled {shown}", next=QUEUE))


def test_it_tells_the_second_to_claim_and_keeps_the_rest_of_their_bulk(app, course, client):
    act(app, add_user(app, "Tutor Two", teaches=[course]), course, "claim", 2)
    assert "Tutor Two has already claimed" in words(client.submit("/actions", one=f"claim {target(app, course, 2)}"))
    client.submit("/actions", kind="claim", thread=[target(app, course, id) for id in (2, 3)])
    assert titles(client.get(f"{QUEUE}?view=mine")) == ["Middling"]


@pytest.mark.parametrize(
    ("fields", "until"),
    [
        ({"snooze": "post"}, None),
        ({"snooze": "hours"}, datetime(2026, 3, 2, 21, tzinfo=UTC)),
        ({"snooze": "tomorrow"}, datetime(2026, 3, 3, 13, tzinfo=UTC)),
        ({"snooze": "monday"}, datetime(2026, 3, 9, 12, tzinfo=UTC)),  # The clocks have changed by then.
        ({"snooze": "post", "until": "2026-03-04T10:30"}, datetime(2026, 3, 4, 15, 30, tzinfo=UTC)),
    ],
)
def test_it_snoozes_by_the_readers_own_clock(app, course, fields, until):
    client = signed_in(app, add_user(app, teaches=[course], timezone="America/New_York"))
    client.submit("/actions", kind="snooze", thread=target(app, course, 1), **fields)
    with app.db.read() as session:
        (snooze,) = actions.history(session, stored_thread(app, course).id)
    assert (snooze.until, listed(app, course, View.SNOOZED)) == (until, ["1"])


@pytest.mark.both_databases
def test_it_opens_an_archive_on_its_backlog_but_not_a_course_that_is_caught_up(app, course, client, clock):
    clock.advance(days=10)
    review_due_rows(app.db, app.now())
    assert titles(client.get(QUEUE)) == ["Urgent", "Middling", "Mild"]
    assert titles(client.get(f"{QUEUE}?forum=Lectures")) == ["Mild"]
    load(app, thread(student(20, hours=24 * 10), staff(21, hours=24 * 10 + 1), id=9))
    assert "All caught up" in words(client.get(QUEUE))


def test_it_never_looks_caught_up_while_polling_fails(app):
    course = connect(app, "http://127.0.0.1:9")
    client = signed_in(app, add_user(app, teaches=[course], role="lead"))
    assert "Reading the forum" in words(client.get(QUEUE))
    with app.db.write() as session:
        session.get(Connection, course.id).error = "The forum rejected the key."
    assert "This list may be incomplete" in words(client.get(QUEUE))
    for url in (QUEUE, "/queue", "/me", "/courses", "/courses/1/report", "/courses/1/settings", "/courses/1/models"):
        assert "The forum rejected the key." in texts(client.get(url), "#health")[0]


def test_it_says_what_to_do_with_an_empty_course(app):
    course = add_course(app)
    assert "Connect or upload" in words(signed_in(app, add_user(app, "Lead", teaches=[course], role="lead")).get(QUEUE))
    assert "An instructor has yet" in words(signed_in(app, add_user(app, teaches=[course])).get(QUEUE))


def test_it_shows_who_waits_in_a_thread_and_where_to_reply(app, course, client):
    posts = [student(1), staff(6), student(7, "bo", text="Me too 0.8", url="https://forum.example.edu/t/1/3")]
    load(app, thread(*posts, id=1))
    page = client.get(f"/threads/{stored_thread(app, course).id}")
    assert (texts(page, ".wait a"), texts(page, ".post.waits .body")) == (["bo"], ["Me too 0.8"])
    assert "Score 0.80" in words(page)
    assert LexborHTMLParser(page.text).css_first("a[data-key=r]").attributes["href"] == posts[-1].url


def test_it_opens_a_long_thread_at_its_neediest_post(app, course, client):
    load(app, thread(*(student(id, f"s{id}", text="0.9" if id == 130 else "0.1") for id in range(10, 260)), id=8))
    page = client.get(f"/threads/{stored_thread(app, course, 8).id}")
    assert len(texts(page, ".post")) == 100
    assert texts(page, "#post-130 .body") == ["0.9"]


def test_it_opens_a_thread_at_the_student_that_its_row_is_about(app, course, client, clock):
    clock.advance(days=10)
    load(app, thread(student(30, "silent", text="0.9"), student(31, "recent", text="0.2", hours=24 * 10), id=8))
    page = client.get(f"/threads/{stored_thread(app, course, 8).id}")
    assert texts(page, ".wait a") == ["recent", "silent"]
    assert "leaves out 1 of them" in words(page)


def test_it_keeps_a_note_that_was_typed_before_a_mark(app, course, client):
    client.submit("/actions", kind="handled", thread=target(app, course, 1), note="Answered by mail")
    assert texts(client.get(f"/threads/{stored_thread(app, course).id}"), ".deed p") == ["Answered by mail"]
    assert listed(app, course) == ["2", "3"]


def test_it_says_when_more_are_alike_than_it_counts(app, client):
    asks = "The quiz page will not load and shows a blank screen"
    for size, badge in ((3, "2 more like it"), (13, "10+ more like it")):
        load(app, *(thread(student(id, f"s{id}", text=asks), id=id, title=asks) for id in range(10, 10 + size)))
        run_due_jobs(app)
        assert texts(client.get(QUEUE), ".badge").count(badge) == size


def test_it_claims_every_thread_that_asks_the_same(app, course, client):
    asks = "The quiz page will not load and shows a blank screen"
    load(app, *(thread(student(id, f"s{id}", text=asks), id=id, title=asks) for id in (10, 11, 12)))
    run_due_jobs(app)
    page = LexborHTMLParser(client.get(f"/threads/{stored_thread(app, course, 11).id}").text)
    shown = [field.attributes["value"] for field in page.css("form.card [name=thread]")]
    assert titles(client.submit("/actions", kind="claim", thread=shown, next=f"{QUEUE}?view=mine")) == [asks] * 3


def test_it_keeps_an_anonymous_post_anonymous(app, course, client):
    load(app, thread(student(30, None, name="Hidden Name"), id=8))
    page = client.get(f"/threads/{stored_thread(app, course, 8).id}")
    assert texts(page, ".post strong") == ["Anonymous"]
    assert "Hidden Name" not in page.text


def test_it_keeps_hostile_text_as_text_on_every_page(app):
    post = student(1, HOSTILE, text=HOSTILE, html=HOSTILE, name=HOSTILE, user_title=HOSTILE, groups=(HOSTILE,))
    post.url = "javascript:alert(1)"
    course = load(app, thread(post, title=HOSTILE, forum=HOSTILE, cohort=HOSTILE, url="javascript:alert(1)"))
    add_course(app, title=HOSTILE, watch_words=[HOSTILE])
    admin = add_user(app, teaches=[course], admin=True)
    client = signed_in(app, admin)
    client.submit("/me", name=HOSTILE, timezone="UTC", digest="daily", hour=8, weekday=0)
    client.submit("/courses/1/deadlines", title=HOSTILE, due_at="2026-03-04T10:30")
    for kind in ("note", "claim"):
        client.submit("/actions", kind=kind, thread="1", note=HOSTILE)
    client.submit("/me/digest")
    rules = (rule for rule in client.application.url_map.iter_rules() if "GET" in rule.methods)
    pages = [client.get(re.sub("<.*?>", "1", rule.rule), query_string={"next": HOSTILE}) for rule in rules]
    pages = [page for page in [*pages, client.get(QUEUE, query_string={"q": HOSTILE})] if page.mimetype == "text/html"]
    assert sum("alert(1)" in page.text for page in pages) > 15
    for page in pages:
        assert not LexborHTMLParser(page.text).css("script:not([src]), img[src*=example], [href^=javascript]")
