import pytest
import requests
from msgspec.structs import replace

from handraise_store import accounts, outbox, tokens
from tests.support.courses import add_user
from tests.support.postgres import free_port
from tests.support.programs import ROOT, node_package, program, serving
from tests.support.web import visitor, words

CALLBACK = "http://127.0.0.1:8000/oidc/callback"


@pytest.fixture(scope="module")
def issuer():
    script = ROOT / "tests" / "support" / "oidc_provider.mjs"
    with serving(program("node"), script, node_package("oidc-provider"), str(free_port()), CALLBACK) as address:
        yield address


@pytest.fixture(autouse=True)
def tutor(app, issuer):
    chosen = {"oidc_issuer": issuer, "oidc_client_id": "handraise", "oidc_client_secret": "a secret for tests"}
    app.settings = replace(app.settings, **chosen)
    return add_user(app, joined_at=None)


def answer_of_provider(client, login, start="/oidc/start"):
    """Signs in at the provider and consents. Returns where it sends the browser, which is never fetched here."""
    address, forms = client.get(start).location, iter([{"prompt": "login", "login": login}, {"prompt": "consent"}])
    with requests.Session() as browser:
        browser.trust_env = False
        while not address.startswith(CALLBACK):
            form = next(forms) if "/interaction/" in address else None
            response = browser.request("POST" if form else "GET", address, data=form, allow_redirects=False)
            address = requests.compat.urljoin(address, response.headers["Location"])
    return address.removeprefix("http://127.0.0.1:8000")


def sign_in(app, login, start="/oidc/start"):
    client = visitor(app)
    return client.get(answer_of_provider(client, login, start), follow_redirects=True)


def test_it_signs_in_someone_invited_by_their_verified_address(app):
    page = sign_in(app, "tutor", "/oidc/start?next=/me")
    assert page.request.path == "/me"
    assert "Named By Provider" in page.text


def test_it_does_not_pass_an_account_on_with_its_address(app):
    assert [sign_in(app, login).status_code for login in ("tutor", "newcomer", "tutor")] == [200, 403, 200]


def test_it_needs_the_invitations_link_when_the_address_is_unverified(app, tutor):
    assert "You have no account here" in words(sign_in(app, "unverified"))
    with app.db.write() as session:
        link = tokens.issue(session, tokens.Purpose.INVITATION, tutor.id, app.now())
    assert sign_in(app, "unverified", f"/oidc/start?link={link}").status_code == 200
    assert sign_in(app, "unverified").status_code == 200


def test_it_refuses_an_account_that_is_switched_off(app, tutor):
    with app.db.write() as session:
        accounts.find_user(session, tutor.email).enabled = False
    assert sign_in(app, "tutor").status_code == 403


def test_it_refuses_an_answer_meant_for_another_browser(app):
    assert visitor(app).get(answer_of_provider(visitor(app), "tutor")).status_code == 403


def test_it_gives_no_password_to_someone_who_uses_only_the_provider(app, tutor):
    sign_in(app, "tutor")
    visitor(app).submit("/forgot", email=tutor.email)
    with app.db.read() as session:
        assert not outbox.latest_mail(session, 1)


def test_it_says_when_the_provider_is_down(app):
    app.settings = replace(app.settings, oidc_issuer=f"http://127.0.0.1:{free_port()}")
    assert "identity provider cannot be reached" in words(visitor(app).get("/oidc/start"))
