"""What every live connector promises the sync job, against each platform's local server."""

import json
import random
from dataclasses import replace
from datetime import UTC, timedelta

import pytest

from handraise.demo.local_server import Response
from handraise_worker.forums.connector import Access
from handraise_worker.forums.errors import AuthError, ForumError, NotFound, Throttled, Unreadable
from handraise_worker.forums.registry import guess_platform
from tests.support.forums.reader import SITES, Reader
from tests.support.forums.site import DUE


@pytest.fixture
def reader(site):
    return Reader(site)


def all_but(*platforms):
    return pytest.mark.parametrize("site", [name for name in SITES if name not in platforms], indirect=True)


def test_it_reads_words_times_roles_and_links(site, reader):
    asked = site.ask("ana", "Is 1 < 2 & 你好?", title="Quiz <b>2</b>")
    site.reply(asked, "ta", "Yes.")
    site.reply(asked, "ben", "Why?")
    thread = reader.thread(asked)
    assert (thread.id, thread.title) == (asked, "Quiz <b>2</b>")
    assert [(post.name, post.role, post.text) for post in thread.posts] == [
        ("ana", "student", "Is 1 < 2 & 你好?"),
        ("ta", "staff", "Yes."),
        ("ben", "student", "Why?"),
    ]
    assert [post.created_at for post in thread.posts] == [post.created_at for post in site.find(asked).posts]
    assert all(post.created_at.tzinfo is UTC and post.url.startswith(thread.url) for post in thread.posts)
    assert thread.url.startswith(site.url)


def test_it_keeps_post_ids_apart_across_threads(site, reader):
    site.reply(site.ask(), "ta")
    site.reply(site.ask(), "ta")
    assert len({post.id for listed in reader.listing().values() for post in reader.read(listed).posts}) == 4


@pytest.mark.parametrize("sweep", [False, True])
def test_it_lists_every_page_and_resumes_from_a_cursor(site, reader, sweep):
    asked = {site.ask(forum="Exams" if number % 3 else "Homework") for number in range(35)}
    assert reader.listing(sweep=sweep).keys() == asked
    assert reader.complete


def test_it_lists_an_empty_forum(reader):
    assert reader.listing() == {}
    assert reader.complete


def test_it_says_which_threads_are_pinned(site, reader):
    old, new = site.ask(), site.ask()
    site.edit_thread(old, pinned=True)
    assert {id: listed.pinned for id, listed in reader.listing(sweep=False).items()} == {old: True, new: False}
    assert reader.thread(old).pinned


def test_it_sees_no_change_in_a_quiet_forum(site, reader):
    site.reply(site.ask(), "ta")
    assert reader.listing(sweep=False) == reader.listing(sweep=True)


def test_it_stores_no_words_or_names_with_a_listing(site, reader):
    site.ask("ana", "My own words", title="My own title")
    [listed] = reader.listing().values()
    stored = json.dumps(listed.hint)
    assert "My own" not in stored and "ana" not in stored
    assert reader.read(replace(listed, hint=json.loads(stored))) == reader.read(listed)


def test_it_finds_a_new_reply_deep_in_an_old_thread(site, reader):
    old = site.ask()
    parent = [site.reply(old, "ben") for _ in range(25)][-1]
    for _ in range(25):
        parent = site.reply(old, "ana", to=parent)
    for _ in range(31):
        site.ask()
    before = reader.listing(sweep=False)
    site.reply(old, "ta", "At last.", to=parent)
    after = reader.listing(sweep=False)
    assert [id for id in after if after[id].fingerprint != before[id].fingerprint] == [old]
    posts = reader.read(after[old]).posts
    assert (len(posts), posts[-1].text) == (52, "At last.")


def test_a_reply_to_one_entry_under_a_prompt_clears_no_other(site, reader):
    prompt = site.ask("prof", "Post your questions here.")
    first = site.reply(prompt, "ana", "Is part 2 required?")
    site.reply(prompt, "ben", "The upload fails.")
    answer = site.reply(prompt, "ta", to=first)
    assert reader.waiting(prompt) == ["The upload fails."]
    site.reply(prompt, "ana", "And part 3?", to=answer)
    assert reader.waiting(prompt) == ["The upload fails.", "And part 3?"]


def test_it_notices_edits(site, reader):
    asked = site.ask()
    reply = site.reply(asked, "ben", "First try")
    before = reader.listing()[asked]
    site.edit_post(asked, reply, text="Second try")
    assert [(post.id, post.text) for post in reader.read(before).posts[1:]] == [(reply, "Second try")]
    site.edit_thread(asked, title="A better title")
    assert reader.listing()[asked].fingerprint != before.fingerprint


def test_a_deleted_answer_brings_the_wait_back(site, reader):
    asked = site.ask("ana", "Help")
    answer = site.reply(asked, "ta")
    assert reader.waiting(asked) == []
    before = reader.listing()[asked]
    site.delete_post(asked, answer)
    assert reader.listing()[asked].fingerprint != before.fingerprint
    assert reader.waiting(asked) == ["Help"]


@all_but("openedx")
def test_it_reads_on_below_a_deleted_post_that_keeps_its_place(site, reader):
    prompt = site.ask("prof")
    removed = site.reply(prompt, "ana", "Never mind")
    site.reply(prompt, "ben", "Same problem here.", to=removed)
    site.edit_post(prompt, removed, deleted=True)
    assert reader.waiting(prompt) == ["Same problem here."]


def test_it_says_when_a_thread_is_gone(site, reader):
    gone, kept = site.ask(), site.ask()
    listed = reader.listing()[gone]
    site.delete_thread(gone)
    assert list(reader.listing()) == [kept]
    with pytest.raises(NotFound):
        reader.read(listed)


def test_a_moved_post_keeps_its_id(site, reader):
    source, target = site.ask(), site.ask()
    moved = site.reply(source, "ben")
    site.move_post(source, moved, target)
    assert len(reader.thread(source).posts) == 1
    assert reader.thread(target).posts[-1].id == moved


@all_but("canvas")
def test_it_notices_a_move_to_another_category(site, reader):
    asked = site.ask(forum="Homework")
    before = reader.listing()[asked]
    assert reader.read(before).forum == "Homework"
    site.edit_thread(asked, forum="Exams")
    after = reader.listing()[asked]
    assert after.fingerprint != before.fingerprint
    assert reader.read(after).forum == "Exams"


def test_it_notices_closing(site, reader):
    asked = site.ask()
    before = reader.listing()[asked]
    site.edit_thread(asked, closed=True)
    assert reader.listing()[asked].fingerprint != before.fingerprint
    assert reader.waiting(asked) == []


@all_but("canvas", "moodle")
def test_an_accepted_answer_ends_the_wait(site, reader):
    asked = site.ask()
    site.reply(asked, "ben", accepted=True)
    assert reader.thread(asked).resolved
    assert reader.waiting(asked) == []


@all_but("moodle")
def test_it_counts_votes(site, reader):
    asked = site.ask()
    site.reply(asked, "ben", votes=3)
    assert [post.votes for post in reader.thread(asked).posts] == [0, 3]


@all_but("discourse")
def test_an_anonymous_post_has_no_author(site, reader):
    asked = site.ask()
    site.reply(asked, None)
    post = reader.thread(asked).posts[-1]
    assert (post.author, post.name, post.role) == (None, None, "student")


@all_but("discourse")
def test_it_reads_due_dates(site, reader):
    survey = reader.survey()
    assert [(deadline.title, deadline.due_at) for deadline in survey.deadlines] == [("Problem set 1", DUE)]
    assert survey.blind_spots == []


def test_what_the_token_may_not_read_is_a_blind_spot(site, reader):
    asked = site.ask()
    site.forbidden = (
        "categories",
        "course_topics",
        "/dates/",
        "/assignments",
        "/lessons",
        "mod_assign_get_assignments",
    )
    survey = reader.survey()
    assert survey.blind_spots
    assert survey.knows_deadlines == (site.platform == "discourse")
    assert reader.waiting(asked) == ["How do I start?"]


@all_but("discourse", "openedx")
def test_it_reads_the_roster_and_can_do_without_it(site, reader):
    assert {person.name for person in reader.survey().people if person.staff} == {"ta", "prof"}
    site.forbidden = ("/users", "core_enrol_get_enrolled_users")
    assert reader.survey().people == []


def test_it_passes_on_a_long_throttle(site, reader):
    site.throttle(900)
    with pytest.raises(Throttled) as raised:
        reader.listing()
    assert raised.value.retry_after == timedelta(seconds=60 if site.platform == "canvas" else 900)


def test_it_rides_out_a_brief_throttle(site, reader):
    asked = site.ask()
    site.throttle(1)
    faults = [site.fault]
    site.fault = lambda request: faults.pop()(request) if faults else None
    assert list(reader.listing()) == [asked]


def test_an_expired_token_is_never_taken_for_a_deletion(site, reader):
    asked = site.ask()
    listed = reader.listing()[asked]
    site.expire_token()
    for attempt in (reader.survey, reader.listing, lambda: reader.read(listed)):
        with pytest.raises(AuthError) as raised:
            attempt()
        assert "s3cret" not in str(raised.value)


def test_it_refuses_a_wrong_token(site):
    with pytest.raises(AuthError):
        Reader(site, Access(site.course_url, {"token": "wrong:token"})).survey()


def test_an_outage_or_nonsense_is_never_taken_for_a_deletion(site, reader):
    asked = site.ask()
    listed = reader.listing()[asked]
    faults = [(site.outage, status) for status in (200, 404, 500, 502, 503)]
    faults += [(site.garbage, body) for body in (b"", b"{}", b"null", b'"text"', b'{"a": [', b"[7]", b"[" * 5000)]
    for start, detail in faults:
        start(detail)
        for attempt in (reader.survey, reader.listing, lambda: reader.read(listed)):
            with pytest.raises(ForumError) as raised:
                attempt()
            assert not isinstance(raised.value, NotFound | AuthError), detail


def test_a_missing_course_is_an_error_of_its_own(site, reader):
    site.fault = lambda request: Response({"errors": ["Not found"]}, 404)
    with pytest.raises(ForumError, match="address") as raised:
        reader.listing()
    assert not isinstance(raised.value, NotFound | Unreadable)


def test_a_malformed_reply_becomes_a_placeholder_that_waits(site, reader):
    asked = site.ask()
    site.reply(asked, "ta")
    broken = site.reply(asked, "ben")
    site.malformed.add(broken)
    assert [post.id for post in reader.thread(asked).posts if post.unreadable] == [broken]
    assert reader.waiting(asked) == ["[This post could not be read. Open it on the forum.]"]


def test_it_reads_a_post_with_a_lone_surrogate(site, reader):
    asked = site.ask("ana", "Half an emoji \ud83d here", title="Half \ud83d")
    assert reader.thread(asked).posts[0].text.endswith(" here")


def test_any_damaged_field_gives_a_result_or_a_forum_error(site, reader):
    asked = site.ask()
    site.reply(asked, "ben", to=site.reply(asked, "ta"))
    listed = reader.listing()[asked]
    rng = random.Random(5)

    def damage(request):
        response = site.api(request)
        return replace(response, body=_damaged(response.body, rng))

    site.fault = damage
    outcomes = set()
    for _ in range(25):
        for attempt in (reader.survey, reader.listing, lambda: reader.read(listed)):
            try:
                attempt()
                outcomes.add("read")
            except ForumError:
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def _damaged(value, rng):
    if rng.random() < 0.05:
        return rng.choice([None, True, -1, 10**30, 1.5, "", "\ud800", "0001-01-01T00:00:00+14:00", [], [None], {}])
    if isinstance(value, dict):
        return {key: _damaged(item, rng) for key, item in value.items() if rng.random() > 0.02}
    return [_damaged(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("url", "platform"),
    [
        ("https://forum.example.edu/c/cs1/12", "discourse"),
        ("https://discourse.example.edu", "discourse"),
        ("https://apps.example.edu/learning/course/course-v1:Org+CS1+2026/home", "openedx"),
        ("https://lms.example.edu/courses/course-v1%3AOrg%2BCS1%2B2026/", "openedx"),
        ("https://lms.example.edu/courses/12/discussion_topics", "canvas"),
        ("https://canvas.example.edu/moodle/course/view.php?id=4", "moodle"),
        ("https://edstem.org/us/courses/12/discussion/", "ed"),
        ("https://example.edu/", None),
    ],
)
def test_it_names_the_platform_of_an_address(url, platform):
    assert guess_platform(url) == platform
