"""What is peculiar to each platform. The shared behaviour is in test_contract.py."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from handraise.demo.forum import LocalForum
from handraise.demo.local_server import Response
from handraise_models.waits import open_waits
from handraise_worker.forums.canvas.oauth import authorize_url, exchange_code
from handraise_worker.forums.connector import Access, Listed
from handraise_worker.forums.errors import AuthError, ForumError, NotFound, Unreadable
from handraise_worker.forums.registry import CONNECTORS
from tests.support.forums.openedx import COURSE
from tests.support.forums.reader import SITES, Reader, local_client
from tests.support.shared import shared
from tests.support.threads import student, thread


def _site_fixture(platform):
    @pytest.fixture(name=platform)
    def site():
        with SITES[platform]() as started:
            yield started

    return site


_discourse, _openedx, _canvas, _moodle, _ed = map(_site_fixture, ("discourse", "openedx", "canvas", "moodle", "ed"))


def serve_samples(site, samples):
    """Answer each path or Moodle function with the platform's sample."""
    bodies = {key: shared(f"platforms/samples/{site.platform}/{name}").read_bytes() for key, name in samples.items()}

    def answer(request):
        body = bodies.get(request.get("wsfunction") or request.path)
        return body and Response(body)

    site.fault = answer


@pytest.mark.parametrize("platform", ["openedx", "canvas", "moodle", "ed"])
def test_an_address_without_a_course_is_explained(platform):
    with local_client() as client, pytest.raises(ForumError, match="course's address"):
        CONNECTORS[platform](client, Access("https://example.edu/"))


class TestDiscourse:
    def test_a_quiet_poll_is_one_request(self, discourse):
        discourse.ask()
        Reader(discourse).listing(sweep=False)
        assert [request.path for request in discourse.requests] == ["/forum/latest.json"]

    def test_it_reads_a_public_forum_with_no_key(self):
        with LocalForum([thread(student(1))]) as forum, local_client() as client:
            connector = CONNECTORS["discourse"](client, Access(f"{forum.url}/latest"))
            assert "only public categories" in connector.survey().blind_spots[0]
            assert connector.read_thread(Listed("1", "")).posts[0].author == "ana"

    def test_a_bare_key_for_all_users_acts_as_system(self, discourse):
        discourse.token = "system:key"
        reader = Reader(discourse, Access(discourse.course_url, {"token": "key"}))
        reader.survey()
        assert reader.access.secrets == {"token": "system:key"}

    def test_a_course_can_be_one_category_and_those_below_it(self):
        threads = [thread(student(n), id=n, forum=name) for n, name in enumerate(["CS 1", "Homework", "CS 2"], 1)]
        with LocalForum(threads, parents={"Homework": "CS 1"}) as forum, local_client() as client:
            connector = CONNECTORS["discourse"](client, Access(f"{forum.category_url('CS 1')}/l/latest"))
            assert connector.survey().title == "CS 1"
            homework, general = connector.list_threads(None, sweep=False).threads
            forum.edit_thread(general.id, forum="Homework")
            assert connector.read_thread(general).forum == "Homework"
            forum.edit_thread(homework.id, forum="CS 2")
            with pytest.raises(NotFound):
                connector.read_thread(homework)

    def test_whispers_and_small_actions_answer_nobody(self, discourse):
        asked = discourse.ask("ana", "Help")
        discourse.reply(asked, "ta", kind="note")
        discourse.reply(asked, "ta", kind="notice")
        discourse.reply(asked, "ta", kind="bot")
        assert Reader(discourse).waiting(asked) == ["Help"]

    def test_members_of_named_groups_are_staff(self, discourse):
        survey = Reader(discourse, discourse.access(staff_groups="tas")).survey()
        assert [(person.id, person.staff) for person in survey.people] == [("ta", True), ("prof", True)]
        survey = Reader(discourse, discourse.access(staff_groups="tas, hidden")).survey()
        assert (len(survey.people), survey.blind_spots) == (2, ["The members of hidden cannot be read."])

    def test_a_post_that_is_named_but_not_sent_is_not_deleted(self, discourse):
        asked = discourse.ask()
        last = [discourse.reply(asked, "ben") for _ in range(20)][-1]
        nothing = Response({"post_stream": {"posts": []}})
        discourse.fault = lambda request: nothing if request.path.endswith("/posts.json") else None
        assert [post.id for post in Reader(discourse).thread(asked).posts if post.unreadable] == [last]

    def test_a_forbidden_topic_is_gone_when_the_key_still_works(self, discourse):
        listed = Listed(discourse.ask(), "")
        discourse.forbidden = ("/t/",)
        with pytest.raises(NotFound):
            Reader(discourse).read(listed)

    def test_a_row_without_an_id_makes_the_listing_incomplete(self, discourse):
        discourse.garbage(json.dumps({"topic_list": {"topics": [{"id": 4}, {"title": "?"}]}}).encode())
        reader = Reader(discourse)
        assert (list(reader.listing()), reader.complete) == (["4"], False)


class TestOpenEdx:
    def test_it_keeps_its_jwt_and_renews_it_after_a_401(self, openedx):
        reader = Reader(openedx)
        reader.listing()
        reader.listing()
        openedx.jwt = "second.jwt.issued"
        reader.listing()
        assert sum(request.path == "/oauth2/access_token" for request in openedx.requests) == 2
        assert reader.access.secrets["jwt"] == "second.jwt.issued"

    def test_it_takes_a_ready_jwt(self, openedx):
        asked = openedx.ask()
        assert list(Reader(openedx, Access(openedx.course_url, {"token": openedx.jwt})).listing()) == [asked]

    def test_it_reads_questions_and_discussions_alike(self, openedx):
        for asked, is_question in [(openedx.ask(cohort="Audit"), True), (openedx.ask(cohort="Audit"), False)]:
            openedx.reply(asked, "ben", accepted=True)
            openedx.reply(asked, "cy")
            read = Reader(openedx).thread(asked)
            assert [(post.endorsed, post.accepted) for post in read.posts[1:]] == [(True, is_question), (False, False)]
            assert read.cohort == "Audit"

    def test_it_drops_a_name_that_only_moderators_see(self, openedx):
        asked = openedx.ask()
        openedx.reply(asked, "ben", alias="to peers")
        assert "ben" not in repr(Reader(openedx).thread(asked))

    def test_community_tas_need_not_be_staff(self, openedx):
        asked = openedx.ask()
        openedx.reply(asked, "ta")
        assert len(Reader(openedx, openedx.access(staff_roles="Staff, Moderator")).waiting(asked)) == 2

    def test_it_reports_hidden_cohorts_and_an_outside_forum(self, openedx):
        openedx.roles, openedx.provider = ["Student", "Community TA"], "piazza"
        outside, cohorts = Reader(openedx).survey().blind_spots
        assert "outside forum" in outside and "other cohorts" in cohorts

    def test_a_list_that_shrinks_under_the_cursor_is_incomplete(self, openedx):
        with Reader(openedx).connector() as connector:
            assert not connector.list_threads("2", sweep=True).complete

    def test_it_links_to_the_discussions_app(self, openedx):
        asked = openedx.ask()
        url = f"https://apps.example.edu/learning/course/{COURSE}/home"
        reader = Reader(openedx, Access(url, {"token": openedx.token}, {"lms_url": openedx.url}))
        assert reader.thread(asked).url == f"https://apps.example.edu/discussions/{COURSE}/posts/{asked}"


class TestCanvas:
    def test_it_signs_in_with_oauth_and_renews_the_token(self, canvas):
        key = {"client_id": "7", "redirect_uri": "https://handraise.example.edu/back"}
        url = urlsplit(authorize_url(canvas.course_url, **key, state="a&b"))
        assert (url.path, parse_qs(url.query)["state"]) == ("/login/oauth2/auth", ["a&b"])
        with local_client() as client:
            with pytest.raises(AuthError, match="developer key"):
                exchange_code(client, canvas.course_url, **key, client_secret="key-secret", code="spent")
            secrets = exchange_code(client, canvas.course_url, **key, client_secret="key-secret", code="good-code")
        canvas.token = "an-hour-later"
        with pytest.raises(AuthError, match="no developer key"):
            Reader(canvas, Access(canvas.course_url, secrets)).survey()
        access = Access(canvas.course_url, secrets, developer_key={"client_id": "7", "client_secret": "key-secret"})
        assert Reader(canvas, access).survey().title == "CS 1"
        assert (secrets["token"], secrets["refresh_token"]) == ("an-hour-later", "good-refresh_token")

    def test_it_reads_the_same_thread_while_the_cache_is_being_built(self, canvas):
        asked = canvas.ask()
        for top in [canvas.reply(asked, "ben") for _ in range(11)][:2]:
            for _ in range(3 if top == "2" else 12):
                canvas.reply(asked, "ta", to=top)
        cached = [(post.id, post.author, post.branch) for post in Reader(canvas).thread(asked).posts]
        canvas.cache_is_built = False
        assert [(post.id, post.author, post.branch) for post in Reader(canvas).thread(asked).posts] == cached

    def test_an_anonymous_topic_is_reported_and_not_taken_for_deleted(self, canvas):
        asked = canvas.ask()
        canvas.reply(asked, "ben")
        canvas.anonymous.add(asked)
        reader = Reader(canvas)
        assert "anonymous topics" in reader.survey().blind_spots[0]
        assert "Open it in Canvas" in reader.waiting(asked)[-1]
        listed = reader.listing()[asked]
        canvas.delete_thread(asked)
        with pytest.raises(NotFound):
            reader.read(listed)

    @pytest.mark.parametrize("enrolment", [{"type": "student"}, {"limit_privileges_to_course_section": True}])
    def test_it_reports_a_token_that_misses_other_sections(self, canvas, enrolment):
        canvas.enrolment |= enrolment
        assert "sections' topics are hidden" in Reader(canvas).survey().blind_spots[0]

    def test_it_follows_a_group_discussion_into_its_child_topics(self, canvas):
        root, child = canvas.ask("prof"), canvas.ask("prof")
        canvas.roots[child] = root
        reader = Reader(canvas)
        before = reader.listing()
        canvas.reply(child, "ana", "Our team is stuck.")
        assert reader.listing()[child].fingerprint != before[child].fingerprint
        assert reader.waiting(child) == ["Our team is stuck."]
        assert reader.thread(child).cohort == "Group 21"

    def test_it_reads_announcements_and_leaves_out_drafts(self, canvas):
        announcement, draft = canvas.ask("prof"), canvas.ask("prof")
        canvas.announcements.add(announcement)
        canvas.drafts.add(draft)
        assert list(Reader(canvas).listing()) == [announcement]

    def test_the_token_never_follows_a_link_to_another_site(self, canvas, ed):
        for _ in range(11):
            canvas.ask()
        canvas.link_site = ed.url
        with pytest.raises(ForumError, match="another site"):
            Reader(canvas).listing()
        assert ed.requests == []

    def test_a_topic_that_wants_a_post_first_does_not_stop_the_course(self, canvas):
        asked = canvas.ask()
        canvas.forbidden = ("/view",)
        with pytest.raises(Unreadable, match="teacher's token"):
            Reader(canvas).thread(asked)

    def test_it_reads_the_samples(self, canvas):
        topics = "/api/v1/courses/1/discussion_topics"
        serve_samples(canvas, {topics: "topics.made.json", f"{topics}/5/view": "view.made.json"})
        with Reader(canvas).connector() as connector:
            listed = connector.list_threads(None, sweep=True).threads
            read = connector.read_thread(listed[0])
        assert [row.id for row in listed] == ["5", "6", "7", "8"]
        branches = {post.id: post.branch for post in read.posts if post.counts}
        assert branches == {"t5": None, "101": None, "102": "101", "104": "103", "105": None}


class TestMoodle:
    def test_it_pages_past_hidden_discussions_and_claims_no_complete_list(self, moodle):
        oldest, *moodle.hidden = [moodle.ask() for _ in range(11)]
        reader = Reader(moodle)
        assert (list(reader.listing()), reader.complete) == ([oldest], False)

    def test_it_reports_the_forums_where_other_groups_are_hidden(self, moodle):
        moodle.sees_all_groups = False
        (blind_spot,) = Reader(moodle).survey().blind_spots
        assert "only its own groups in Exams." in blind_spot

    def test_a_private_reply_answers_one_learner(self, moodle):
        asked = moodle.ask("ana")
        moodle.reply(asked, "ben", "Me too")
        moodle.reply(asked, "ta", private=True)
        assert Reader(moodle).waiting(asked) == ["Me too"]

    def test_a_site_names_its_own_staff_roles(self, moodle):
        people = Reader(moodle, moodle.access(staff_roles="Mentor")).survey().people
        assert {person.name: person.staff for person in people} == {"cy": True, "ta": False, "prof": False}

    def test_a_course_with_no_visible_forum_never_looks_quiet(self, moodle):
        with pytest.raises(ForumError, match="no forum"):
            Reader(moodle, Access(f"{moodle.course_url}1", {"token": moodle.token})).listing()

    def test_an_error_without_a_code_is_still_an_error(self, moodle):
        moodle.garbage(json.dumps({"exception": "Error", "message": moodle.token}).encode())
        with pytest.raises(ForumError, match=r"\(no code\)"):
            Reader(moodle).listing()

    def test_it_reads_the_samples(self, moodle):
        samples = {"forum_discussions": "discussions.made.json", "discussion_posts": "posts.made.json"}
        serve_samples(moodle, {f"mod_forum_get_{function}": name for function, name in samples.items()})
        with Reader(moodle).connector() as connector:
            read = connector.read_thread(connector.list_threads(None, sweep=True).threads[0])
        assert read.id == "55"
        assert [(post.id, post.deleted, post.private) for post in read.posts] == [
            ("301", False, False),
            ("302", True, False),
            ("303", False, True),
        ]


class TestEd:
    @pytest.mark.parametrize(
        ("url", "api"),
        [
            ("https://edstem.org/us/courses/12/discussion/5", "https://us.edstem.org/api"),
            ("https://edstem.org/eu/courses/12", "https://eu.edstem.org/api"),
            ("https://edstem.org/au/courses/12", "https://edstem.org/api"),
            ("https://us.edstem.org/api/courses/12", "https://us.edstem.org/api"),
            ("https://ed.example.edu/courses/12/discussion", "https://ed.example.edu/api"),
        ],
    )
    def test_it_finds_the_api_of_a_region(self, url, api):
        with local_client() as client:
            assert CONNECTORS["ed"](client, Access(url)).api == api

    def test_an_answer_leaves_an_open_follow_up_waiting(self, ed):
        asked = ed.ask()
        ed.reply(asked, "ben", "What about Windows?", unresolved=True)
        ed.reply(asked, "ta")
        assert Reader(ed).waiting(asked) == ["What about Windows?"]
        assert not Reader(ed).thread(asked).resolved

    def test_each_comment_in_a_megathread_is_a_question(self, ed):
        ed.megathreads = [asked] = [ed.ask("prof")]
        ed.reply(asked, "ben", "Question 3?")
        ed.reply(asked, "ta", "Office hours have moved.")
        assert Reader(ed).waiting(asked) == ["Question 3?"]

    def test_a_private_reply_is_a_note_unless_the_student_wrote_privately(self, ed):
        asked = ed.ask("ana", "Help")
        ed.reply(asked, "ta", "Who takes this?", private=True)
        ed.reply(asked, "ta", to=ed.reply(asked, "ben", private=True), private=True)
        assert Reader(ed).waiting(asked) == ["Help"]

    def test_an_anonymous_writer_has_an_alias_and_no_name(self, ed):
        asked = ed.ask("prof")
        ed.reply(asked, "ben", alias="77")
        ed.reply(asked, "ben", alias="77")
        read = Reader(ed).thread(asked)
        assert {(post.author, post.name) for post in read.posts[1:]} == {(None, None)}
        assert len(open_waits(read)) == 1

    def test_it_reports_a_students_token(self, ed):
        ed.role = "student"
        assert "private threads are hidden" in Reader(ed).survey().blind_spots[0]

    def test_it_reads_the_samples_and_stops_when_the_offset_is_ignored(self, ed):
        serve_samples(
            ed, {"/api/courses/100/threads": "course_threads.json", "/api/threads/5001": "thread_detail.json"}
        )
        reader = Reader(ed)
        assert (list(reader.listing()), reader.complete) == (["5001", "5002"], False)
        assert [(post.id, post.author, post.role, post.branch) for post in reader.thread("5001").posts] == [
            ("t5001", "12345", "student", None),
            ("9002", None, "student", None),
            ("9001", "67890", "staff", None),
            ("9010", "12345", "student", "9001"),
        ]
