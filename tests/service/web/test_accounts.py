import re

import pytest
from msgspec.structs import replace
from werkzeug.security import generate_password_hash

from handraise_store import accounts, audit, members, outbox, tokens
from tests.support.courses import act, add_course, add_user, load, run_due_jobs, stored_thread
from tests.support.threads import student, thread
from tests.support.web import signed_in, texts, visitor, words

PASSWORD = "a long enough password"
QUICK_HASH = generate_password_hash(PASSWORD, "pbkdf2:sha256:1")
EMAIL = "tutor.one@example.edu"


def is_signed_in(client):
    return client.get("/me").status_code == 200


def sign_in(client, password=PASSWORD, url="/sign-in", **options):
    return client.submit(url, email=EMAIL, password=password, **options)


def link_in(text):
    return re.search(r"/welcome/[\w-]+", text)[0]


def kept_mail(app):
    with app.db.read() as session:
        return outbox.latest_mail(session, 100)


@pytest.fixture
def tutor(app):
    return add_user(app, password_hash=QUICK_HASH)


def test_it_sets_up_the_first_admin_once(app):
    with app.db.write() as session:
        first, second = (f"/setup/{tokens.issue(session, tokens.Purpose.SETUP, None, app.now())}" for _ in range(2))
    client, fields = visitor(app), {"name": "Admin", "email": "Admin@Example.edu", "timezone": "Asia/Tokyo"}
    assert "at least 10 characters" in words(client.submit(first, password="short", next=first, **fields))
    assert "No course yet" in words(client.submit(first, password=PASSWORD, **fields))
    with app.db.read() as session:
        (admin,) = accounts.admins(session)
    assert (admin.email, admin.timezone) == ("admin@example.edu", "Asia/Tokyo")
    assert [visitor(app).get(link).status_code for link in (first, second, "/setup/guess")] == [404, 404, 404]


def test_it_signs_in_and_out(app, tutor):
    client = visitor(app)
    assert "do not match" in words(sign_in(client, "wrong"))
    assert not is_signed_in(client)
    assert sign_in(client, url="/sign-in?next=/me").request.path == "/me"
    with client.session_transaction() as cookie:
        stolen = dict(cookie)
    client.submit("/sign-out")
    with client.session_transaction() as cookie:
        cookie.update(stolen)
    assert not is_signed_in(client)


@pytest.mark.parametrize("target", ["//example.org", "https://example.org", "/\\example.org", "/%09/example.org"])
def test_it_never_sends_someone_to_another_site(app, tutor, target):
    assert sign_in(visitor(app), url=f"/sign-in?next={target}", follow=False).location == "/"


@pytest.mark.both_databases
def test_it_limits_attempts_for_a_while(app, tutor, clock):
    client = visitor(app)
    assert [sign_in(client, "wrong").status_code for _ in range(9)] == [403] * 8 + [429]
    assert sign_in(client).status_code == 429
    elsewhere = visitor(app)
    elsewhere.environ_base["REMOTE_ADDR"] = "127.0.0.2"
    assert sign_in(elsewhere).status_code == 200
    clock.advance(minutes=16)
    assert sign_in(client).status_code == 200


def test_it_ends_a_session_after_two_weeks(app, tutor, clock):
    client = signed_in(app, tutor)
    clock.advance(days=15)
    assert not is_signed_in(client)


def test_it_invites_by_mail(app, mailbox):
    course = add_course(app)
    lead = signed_in(app, add_user(app, "Lead", teaches=[course], role="lead"))
    lead.submit(f"/courses/{course.id}/team", email=EMAIL, role="ta")
    run_due_jobs(app)
    (mail,) = mailbox.messages
    link, client = link_in(mail.get_body().get_content()), visitor(app)
    assert mail["To"] == EMAIL
    assert client.get(link).status_code == 200  # As a mail scanner would.
    assert client.submit(link, name="Tutor", password=PASSWORD).request.path == f"/courses/{course.id}/queue"
    assert visitor(app).get(link).status_code == 404


def test_it_shows_an_unmailed_invitation_to_admins_only(app):
    course = add_course(app)
    lead, admin = add_user(app, "Lead", teaches=[course], role="lead"), add_user(app, "Admin", admin=True)
    url = f"/courses/{course.id}/team"
    assert "/welcome/" not in signed_in(app, lead).submit(url, email=EMAIL, role="ta", next=url).text
    assert "/welcome/" in signed_in(app, admin).submit(f"{url}/3/invite", next=url).text


def test_it_limits_a_ta_from_the_start_and_keeps_that_when_they_are_added_twice(app):
    course = add_course(app)
    client = signed_in(app, add_user(app, "Lead", teaches=[course], role="lead"))
    client.submit("/courses/1/team", email=EMAIL, role="ta", cohorts="A")
    assert "already on the team" in words(client.submit("/courses/1/team", email=EMAIL, role="lead"))
    with app.db.read() as session:
        assert members.find_seat(session, accounts.find_user(session, EMAIL), course.id).cohorts == ["A"]


def test_it_does_not_leave_a_course_to_an_instructor_who_never_signed_in(app):
    client = signed_in(app, add_user(app, "Lead", teaches=[add_course(app)], role="lead"))
    client.submit("/courses/1/team", email=EMAIL, role="lead")
    assert "needs an instructor" in words(client.submit("/courses/1/team/1/remove"))


@pytest.mark.parametrize("address", ["a@example.edu\nBcc: b@example.edu", "a@example.edu, b@example.edu", "nobody"])
def test_it_invites_only_a_single_address(app, address):
    response = signed_in(app, add_user(app, admin=True)).submit("/admin/people", email=address)
    assert "is not an email address" in words(response)
    assert not kept_mail(app)


def test_it_resets_a_password_and_ends_other_sessions(app, tutor, clock):
    old, client = signed_in(app, tutor), visitor(app)
    known, unknown = (words(client.submit("/forgot", email=email)) for email in (EMAIL, "stranger@example.edu"))
    assert known == unknown
    (mail,) = kept_mail(app)
    client.submit(link_in(mail.text), password="another long password")
    assert (is_signed_in(client), is_signed_in(old)) == (True, False)
    assert sign_in(visitor(app)).status_code == 403
    client.submit("/forgot", email=EMAIL)
    clock.advance(hours=2)
    assert client.get(link_in(kept_mail(app)[0].text)).status_code == 404


def test_it_changes_a_password_only_with_the_current_one(app, tutor):
    client, other = signed_in(app, tutor), signed_in(app, tutor)
    assert "not your current" in words(
        client.submit("/me/password", current="x", password="a new long one", next="/me")
    )
    client.submit("/me/password", current=PASSWORD, password="a new long one")
    assert (is_signed_in(client), is_signed_in(other)) == (True, False)


def test_it_shuts_out_an_account_that_is_switched_off(app, tutor):
    client, admin = signed_in(app, tutor), add_user(app, "Admin", admin=True)
    bearer = {"Authorization": f"Bearer {texts(client.submit('/me/tokens', label='Script'), '#new-token')[0]}"}
    assert client.get("/api/v1/courses", headers=bearer).status_code == 200
    signed_in(app, admin).submit(f"/admin/people/{tutor.id}", change="disable")
    assert not is_signed_in(client)
    assert client.get("/api/v1/courses", headers=bearer).status_code == 401
    assert sign_in(client).status_code == 403
    with app.db.read() as session:
        (entry,) = audit.entries(session, None, 1)
    assert (entry.actor, entry.action) == (admin.email, f"switched off the account of {EMAIL}")


def test_it_revokes_an_api_token(app, tutor):
    client = signed_in(app, tutor)
    secret = texts(client.submit("/me/tokens", label="Script"), "#new-token")[0]
    assert secret not in client.get("/me").text
    with app.db.read() as session:
        (token,) = tokens.api_tokens(session, tutor.id)
    client.submit(f"/me/tokens/{token.id}/revoke")
    assert client.get("/api/v1/courses", headers={"Authorization": f"Bearer {secret}"}).status_code == 401


def test_it_takes_the_course_and_its_claims_from_someone_removed(app, stated_scores):
    course = load(app, thread(student(1)))
    tutor, lead = add_user(app, teaches=[course]), add_user(app, "Lead", teaches=[course], role="lead")
    act(app, tutor, course, "claim")
    client = signed_in(app, tutor)
    signed_in(app, lead).submit(f"/courses/{course.id}/team/{tutor.id}/remove")
    assert client.get(f"/courses/{course.id}/queue").status_code == 404
    assert stored_thread(app, course).owner_id is None


def test_it_leaves_no_course_without_an_instructor(app):
    course = add_course(app)
    lead = add_user(app, teaches=[course], role="lead")
    assert "needs an instructor" in words(signed_in(app, lead).submit(f"/courses/1/team/{lead.id}", role="ta"))
    with app.db.read() as session:
        assert members.find_seat(session, lead, course.id).manages


def test_it_gives_admins_the_courses_that_have_no_team(app):
    orphan, taught = add_course(app, "orphan"), add_course(app, "taught")
    add_user(app, teaches=[taught])
    admin = add_user(app, "Admin", admin=True)
    client = signed_in(app, admin)
    assert client.get("/").location == f"/courses/{orphan.id}/queue"
    client.submit(f"/courses/{orphan.id}/team", email="new@example.edu", role="ta")
    assert client.get("/").location == f"/courses/{orphan.id}/queue"


def test_it_uses_the_public_address_behind_a_proxy(app, tutor):
    app.settings = replace(app.settings, base_url="https://handraise.example.edu", proxies=1)
    client = visitor(app)
    forwarded = {"X-Forwarded-For": "127.0.0.9", "X-Forwarded-Host": "elsewhere.example.org"}
    page = client.get("/sign-in", headers=forwarded)
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(page.headers["Set-Cookie"].split("; "))
    assert "max-age" in page.headers["Strict-Transport-Security"]
    client.post("/forgot", data={"csrf_token": client.csrf_token(), "email": EMAIL}, headers=forwarded)
    assert "https://handraise.example.edu/welcome/" in kept_mail(app)[0].text


def test_it_unsubscribes_on_a_post_and_never_on_a_get(app, tutor):
    with app.db.write() as session:
        link = f"/unsubscribe/{tokens.issue(session, tokens.Purpose.UNSUBSCRIBE, tutor.id, app.now())}"
    client = visitor(app)
    assert [texts(client.get(link), "h1") for _ in range(2)] == [["Stop your digest?"]] * 2
    assert client.post(link, data={"List-Unsubscribe": "One-Click"}).status_code == 200
    with app.db.read() as session:
        assert accounts.find_user(session, EMAIL).digest == "off"
    assert not is_signed_in(client)
