import json
import re
from datetime import timedelta
from pathlib import Path

import jsonschema
import msgspec
import pytest

from handraise_store import tokens
from handraise_store.connections import Connection
from tests.support.courses import add_course, add_user, connect, load, run_due_jobs, stored
from tests.support.threads import staff, student, thread
from tests.support.web import signed_in, visitor

pytestmark = pytest.mark.usefixtures("stated_scores")

ROOT = "/api/v1"


class Api:
    """A program with a token. Every answer that it gets must fit the OpenAPI description."""

    def __init__(self, app, user, purpose=tokens.Purpose.API):
        self.client = visitor(app)
        self.description = self.client.get(f"{ROOT}/openapi.json").json
        with app.db.write() as session:
            self.token = tokens.issue(session, purpose, user.id, app.now())

    def call(self, method, path, status, **request):
        headers = {"Authorization": f"Bearer {self.token}"}
        response = self.client.open(ROOT + path, method=method, headers=headers, **request)
        assert response.status_code == status, response.text
        (described,) = (
            entry[method.lower()]["responses"]
            for rule, entry in self.description["paths"].items()
            if re.fullmatch(re.sub(r"{\w+}", "[^/]+", rule), path) and method.lower() in entry
        )
        schema = described[str(status) if status < 400 else "default"]["content"]["application/json"]["schema"]
        jsonschema.Draft202012Validator(schema | {"components": self.description["components"]}).validate(response.json)
        return response.json

    def get(self, path, status=200, **query):
        return self.call("GET", path, status, query_string=query)

    def listed(self, **query):
        return [row["id"] for row in self.get("/courses/stats/queue", **query)["threads"]]

    def act(self, kind, status=201, thread="1", **fields):
        return self.call("POST", "/courses/stats/actions", status, json={"thread": thread, "kind": kind, **fields})

    def push(self, *threads, status=202):
        return self.call("POST", "/courses/stats/threads", status, data=msgspec.json.encode(threads))


@pytest.fixture
def course(app):
    return load(
        app,
        thread(student(1, text="0.9"), id=1, cohort="A"),
        thread(student(2, text="0.8 variance"), id="a/b", forum="Labs"),
        thread(student(3, text="0.7"), id=3, cohort="B"),
    )


@pytest.fixture
def api(app, course):
    return Api(app, add_user(app, "Ines Lead", teaches=[course], role="lead"))


def test_it_describes_exactly_its_routes(api):
    routes = {
        (method.lower(), re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule))
        for rule in api.client.application.url_map.iter_rules()
        if rule.rule.startswith("/api/") and rule.endpoint != "api.describe"
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    (server,) = api.description["servers"]
    paths = api.description["paths"]
    assert {(method, server["url"] + path) for path in paths for method in paths[path]} == routes != set()
    referred = set(re.findall(r"#/components/schemas/(\w+)", json.dumps(api.description)))
    assert referred == set(api.description["components"]["schemas"])


def test_it_lets_in_only_a_live_api_token(app, course):
    user = add_user(app, teaches=[course], admin=True)
    revoked, of_a_session = Api(app, user), Api(app, user, tokens.Purpose.SESSION)
    disabled = Api(app, add_user(app, "Gone", teaches=[course], enabled=False))
    assert revoked.listed()
    with app.db.write() as session:
        tokens.revoke_api_token(session, user.id, tokens.api_tokens(session, user.id)[0].id)
    with_cookie = signed_in(app, user)
    for rule, entry in revoked.description["paths"].items():
        path = rule.format(course="stats", thread="1", action=1)
        for method in entry:
            for program in (revoked, of_a_session, disabled):
                program.call(method.upper(), path, 401)
            assert with_cookie.open(ROOT + path, method=method).status_code == 401


def test_it_reads_the_queue_a_page_at_a_time(api):
    first = api.get("/courses/stats/queue", limit=2)
    assert [(row["course"], row["id"], row["score"]) for row in first["threads"]] == [
        ("stats", "1", 0.9),
        ("stats", "a/b", 0.8),
    ]
    last = api.get("/queue", limit=2, offset=first["next_offset"])
    assert ([row["id"] for row in last["threads"]], last["next_offset"], last["trouble"]) == (["3"], None, [])
    assert api.listed(q="variance") == api.listed(forum="Labs") == ["a/b"]
    assert api.listed(sort="newest", cohort="") == ["3", "a/b", "1"]
    assert api.get("/courses/stats/threads/a%2Fb")["posts"][0]["text"] == "0.8 variance"
    assert api.get("/courses/stats/report")["waiting"] == 3
    assert api.get("/courses/stats/report", to="2026-03-01")["questions"] == 0


def test_it_says_when_polling_fails(app, course, api):
    connect(app, "http://127.0.0.1:9")
    with app.db.write() as session:
        session.get(Connection, course.id).error = "The key was rejected."
    assert api.get("/queue")["trouble"] == [{"course": "stats", "kind": "failing", "message": "The key was rejected."}]
    assert "polls its forum" in api.push(thread(student(9), id=9), status=422)["error"]


def test_it_keeps_to_the_holders_courses_and_cohorts(app, course, api):
    ta, outsider = Api(app, add_user(app, teaches=[course], cohorts=["A"])), Api(app, add_user(app, "Out Sider"))
    hidden = api.act("claim", thread="3")["action"]
    assert ta.listed(view="all") == ["a/b", "1"]
    assert [(one["cohorts"], one["manages"]) for one in ta.get("/courses")["courses"]] == [(["A"], False)]
    assert ta.get("/courses/stats/report")["threads"] == 2
    assert ta.get("/courses/stats/threads/3", 404) == ta.get("/courses/stats/threads/none", 404)
    ta.act("mute", 404, thread="3")
    ta.call("DELETE", f"/actions/{hidden}", 404)
    ta.push(thread(student(9), id=9), status=403)
    assert outsider.get("/courses")["courses"] == outsider.get("/queue")["threads"] == []
    assert outsider.get("/courses/stats/queue", 404) == outsider.get("/courses/none/queue", 404)
    assert api.listed(view="mine") == ["3"]


@pytest.mark.both_databases
def test_it_acts_and_undoes(app, course, api):
    other = Api(app, add_user(app, "Omar Diaz", teaches=[course]))
    assert api.act("claim")["thread"]["owner"] == "Ines Lead"
    assert other.act("claim", 409) == {"error": "Ines Lead has already claimed this thread."}
    assert api.act("assign", assignee="Omar.Diaz@example.edu")["thread"]["owner"] == "Omar Diaz"
    api.act("note", note="@omar \0see lecture 2")
    assert other.listed(view="mentions") == ["1"]
    snooze = api.act("snooze", until=(app.now() + timedelta(hours=1)).isoformat())["action"]
    assert api.listed(view="snoozed") == ["1"]
    api.call("DELETE", f"/actions/{snooze}", 200)
    api.call("DELETE", f"/actions/{snooze}", 404)
    assert [one["kind"] for one in api.get("/courses/stats/threads/1")["actions"]] == ["claim", "assign", "note"]
    assert "1" in api.listed()
    api.act("claim", 404, thread="\0")
    api.act("assign", 422, assignee="\0")
    api.get("/courses/%00/queue", 404)


def test_it_handles_only_the_posts_that_were_read(app, api):
    read = api.get("/courses/stats/threads/1")["thread"]["version"]
    load(app, thread(student(1), student(4, "bo"), id=1))
    left = api.act("handled", version=read)["thread"]
    assert left["waiting"] == 1
    assert api.act("handled", version=left["version"])["thread"]["waiting"] == 0


def test_it_names_what_is_wrong_with_a_request(api):
    refusals = {
        "version": api.act("handled", 422),
        "kind": api.act("delete", 422),
        "asignee": api.act("assign", 422, asignee="x"),
        "timezone": api.act("snooze", 422, until="2027-01-01T10:00:00"),
        "year": api.act("snooze", 422, until="9999-12-31T23:00:00-12:00"),
        "team": api.act("assign", 422, assignee="nobody@example.edu"),
        "truncated": api.call("POST", "/courses/stats/actions", 422, data=b'{"kind":'),
        "UTF-8": api.call("POST", "/courses/stats/actions", 422, data=b'{"thread": "\xff", "kind": "claim"}'),
        "veiw": api.get("/queue", 422, veiw="mine"),
        "limit": api.get("/queue", 422, limit=201),
        "from": api.get("/courses/stats/report", 422, **{"from": "yesterday"}),
    }
    assert {word: answer for word, answer in refusals.items() if word not in answer["error"]} == {}
    assert api.get("/courses/stats/threads/1")["actions"] == []


@pytest.mark.both_databases
def test_it_ranks_pushed_threads_and_follows_their_changes(app, clock):
    course = add_course(app)
    api = Api(app, add_user(app, admin=True))
    first, second = thread(student(1, text="0.4"), id=1), thread(student(2, text="0.6 \0"), id=2)
    assert api.push(first, second) == {"threads": 2, "changed": 2}
    assert api.push(first, second) == {"threads": 2, "changed": 0}
    run_due_jobs(app)
    assert api.listed() == api.listed(view="flagged") == ["2", "1"]
    clock.advance(minutes=1)
    api.push(thread(student(1, text="0.7, edited"), id=1), thread(staff(3), id=2))
    run_due_jobs(app)
    assert [(row["id"], row["score"]) for row in api.get("/courses/stats/queue")["threads"]] == [("1", 0.7)]
    assert [post.id for post in stored(app, course)["2"].posts] == ["2", "3"]
    api.push(thread(student(1, deleted=True), id=1), thread(staff(3, deleted=True), id=2))
    run_due_jobs(app)
    assert api.listed() == api.listed(view="all") == ["2"]


def test_it_saves_none_of_a_bad_push(app, course, api):
    good, before = thread(student(9), id=9), stored(app, course)
    bad_role = {"id": "8", "title": "", "posts": [msgspec.to_builtins(student(8)) | {"role": "tutor"}]}
    assert re.search("item 2.*role", api.push(good, bad_role, status=422)["error"])
    assert "no body" in api.call("POST", "/courses/stats/threads", 422)["error"]
    assert api.push() == {"threads": 0, "changed": 0}
    assert "no posts" in api.push(good, thread(id=8), status=422)["error"]
    assert "500" in api.push(*(thread(student(9), id=n) for n in range(501)), status=413)["error"]
    assert "1 MB" in api.push(good, thread(student(8, text="x" * 1_000_001), id=8), status=422)["error"]
    assert "10 MB" in api.call("POST", "/courses/stats/threads", 413, data=b" " * 10_000_001)["error"]
    assert stored(app, course) == before


def test_it_documents_every_operation_and_choice(api):
    manual = (Path(__file__).parents[3] / "docs" / "api.md").read_text()
    paths, schemas = api.description["paths"], api.description["components"]["schemas"]
    operations = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert set(re.findall(r"^\| `([A-Z]+ /\S+)`", manual, re.MULTILINE)) == operations
    choices = {choice for name in ("View", "Sort", "Act") for choice in schemas[name]["enum"]}
    assert {choice for choice in choices if f"`{choice}`" not in manual} == {"undo"}
