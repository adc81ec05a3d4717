"""Walks the whole route table, so that a new route is checked without anyone remembering to."""

import pytest

from handraise.web import access, create_app
from handraise_store import tokens
from handraise_store.base import Base
from tests.support.courses import add_user, load, stored_thread
from tests.support.threads import student, thread
from tests.support.web import signed_in, visitor

SECRET = "the-students-secret-words"
OPEN_TO_ALL = {
    "api.describe",
    "me.ask_to_unsubscribe",
    "me.unsubscribe",
    "oidc.callback",
    "oidc.start",
    "probes.live",
    "probes.metrics",
    "probes.ready",
    "sign_in.ask_for_reset",
    "sign_in.forgot",
    "sign_in.show",
    "sign_in.sign_in",
    "welcome.choose_password",
    "welcome.create_first_admin",
    "welcome.demo",
    "welcome.setup",
    "welcome.show",
}
"""Making a route public takes a line here."""
OPEN_TO_A_TA = {"actions", "api", "courses.show", "me", "models.show", "models.card", "queue", "report", "threads"}
ONLY_ABOUT_ONESELF = {"courses.show", "me", "queue.home", "queue.everything", "sign_in.sign_out", "api.list_courses"}


@pytest.fixture
def course(app, stated_scores):
    course = load(app, thread(student(1, text=SECRET), title=SECRET))
    add_user(app, "Lead", teaches=[course], role="lead")
    assert (course.id, stored_thread(app, course).id) == (1, 1)
    return course


def routes(app):
    web = visitor(app).application
    for rule in web.url_map.iter_rules():
        if rule.endpoint != "static":
            values = {name: "stats" if name in ("slug", "course") else 1 for name in rule.arguments}
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                yield rule.endpoint, method, rule.build(values)[1], web.view_functions[rule.endpoint].guard


def among(endpoint, names):
    return endpoint in names or endpoint.partition(".")[0] in names


def contents(app):
    with app.db.read() as session:
        tables = (table for table in Base.metadata.sorted_tables if table.name != "attempts")
        return {table.name: session.execute(table.select()).all() for table in tables}


def attempt(client, method, url, **options):
    fields = {"csrf_token": client.csrf_token(), "kind": "handled", "thread": "1:1", "actions": "1", "slug": "stats"}
    return client.open(url, method=method, data=fields if method != "GET" else None, **options)


def test_it_opens_only_the_listed_routes_to_all(app):
    assert {endpoint for endpoint, _, _, guard in routes(app) if guard in ("public", "by_link")} == OPEN_TO_ALL


def test_it_refuses_to_start_with_a_route_that_has_no_guard(app):
    web = create_app(app)
    web.add_url_rule("/new", "forgotten", lambda: "")
    with pytest.raises(RuntimeError, match="forgotten"):
        access.require_guards(web)


def test_it_gives_nothing_to_someone_signed_out(app, course):
    client, before = visitor(app), contents(app)
    for endpoint, method, url, _ in routes(app):
        response = attempt(client, method, url)
        assert SECRET not in response.text, endpoint
        if endpoint not in OPEN_TO_ALL:
            assert response.status_code == 401 or response.location.startswith("/sign-in"), endpoint
    assert contents(app) == before


def test_it_gives_nothing_to_a_ta_of_another_course(app, course):
    outsider = add_user(app, teaches=[load(app, thread(student(1)), slug="other")])
    with app.db.write() as session:
        bearer = {"Authorization": f"Bearer {tokens.issue(session, tokens.Purpose.API, outsider.id, app.now())}"}
    client, before = signed_in(app, outsider), contents(app)
    for endpoint, method, url, _ in routes(app):
        if endpoint in OPEN_TO_ALL or (among(endpoint, ONLY_ABOUT_ONESELF) and method != "GET"):
            continue
        response = attempt(client, method, url, headers=bearer, follow_redirects=True)
        assert SECRET not in response.text, endpoint
        if "/1" in url or "stats" in url or url.startswith("/admin"):
            assert response.status_code in (403, 404), endpoint
    assert contents(app) == before


def test_it_keeps_a_ta_out_of_admins_and_instructors_routes(app, course):
    client = signed_in(app, add_user(app, teaches=[course]))
    before = contents(app)
    for endpoint, method, url, _ in routes(app):
        if not among(endpoint, OPEN_TO_ALL | OPEN_TO_A_TA | {"sign_in.sign_out", "canvas.callback"}):
            assert attempt(client, method, url).status_code == 403, endpoint
    assert contents(app) == before


def test_it_keeps_an_instructor_out_of_admins_routes(app, course):
    client = signed_in(app, add_user(app, teaches=[course], role="lead"))
    for endpoint, method, url, _ in routes(app):
        if among(endpoint, {"admin", "courses.add"}):
            assert attempt(client, method, url).status_code == 403, endpoint


def test_it_refuses_every_write_without_a_csrf_token(app, course):
    client = signed_in(app, add_user(app, admin=True))
    before = contents(app)
    for endpoint, method, url, _ in routes(app):
        if method != "GET":
            # The API ignores cookies, and an unsubscribe link carries its own secret.
            refusal = 401 if url.startswith("/api/") else 404 if endpoint == "me.unsubscribe" else 400
            assert client.open(url, method=method, data={"slug": "stats"}).status_code == refusal, endpoint
    assert contents(app) == before


@pytest.mark.both_databases
def test_it_changes_nothing_and_never_breaks_on_a_get(app, course):
    client = signed_in(app, add_user(app, admin=True))
    before = contents(app)
    for endpoint, method, url, _ in routes(app):
        for query in ("", "?q=%00%22&page=99999999999999999999&forum=%ff&before=x&next=%0a") if method == "GET" else ():
            response = client.get(url + query)
            assert response.status_code < 500, endpoint
            assert "default-src 'none'" in response.headers["Content-Security-Policy"], endpoint
            assert response.headers["Cache-Control"] == "no-store", endpoint
    assert contents(app) == before


@pytest.mark.both_databases
@pytest.mark.parametrize("junk", ["", "\0", "9" * 30, "-1"])
def test_it_answers_a_damaged_form_without_breaking(app, course, junk):
    names = "email name title role kind thread one actions assignee model run days author change label timezone due_at"
    client = signed_in(app, add_user(app, admin=True))
    for endpoint, method, url, _ in routes(app):
        if method == "POST" and endpoint != "sign_in.sign_out":
            response = client.submit(url, follow=False, **dict.fromkeys(names.split(), junk))
            assert response.status_code < 500, endpoint
