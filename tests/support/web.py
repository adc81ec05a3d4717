"""A browser without a screen: it keeps cookies and sends the CSRF token that a page would."""

import secrets

from flask.testing import FlaskClient
from itsdangerous import URLSafeTimedSerializer
from selectolax.lexbor import LexborHTMLParser

from handraise.web import create_app
from handraise_store import tokens

_built = {}


class Client(FlaskClient):
    def open(self, *args, **kwargs):
        self.application.extensions["handraise"] = self.installation
        return super().open(*args, **kwargs)

    def csrf_token(self):
        with self.session_transaction() as session:
            raw = session.setdefault("csrf_token", secrets.token_hex())
        return URLSafeTimedSerializer(self.application.secret_key, salt="wtf-csrf-token").dumps(raw)

    def submit(self, url, /, *, follow=True, **fields):
        return self.post(url, data={"csrf_token": self.csrf_token(), **fields}, follow_redirects=follow)


def visitor(app):
    """Building the app compiles every route and template, so tests share those that were built alike."""
    alike = (app.settings.site, app.settings.proxies, *app.secret_keys)
    if alike not in _built:
        web = _built[alike] = create_app(app)
        web.testing, web.test_client_class = True, Client
    client = _built[alike].test_client()
    client.installation = app
    return client


def signed_in(app, user):
    client = visitor(app)
    with app.db.write() as session:
        token = tokens.issue(session, tokens.Purpose.SESSION, user.id, app.now())
    with client.session_transaction() as cookie:
        cookie["token"] = token
    return client


def texts(response, selector):
    """The words in each element that matches."""
    return [" ".join(node.text().split()) for node in LexborHTMLParser(response.text).css(selector)]


def words(response):
    return texts(response, "main")[0]
