"""Signing in through the institution's OpenID Connect provider. It proves who someone is, and grants nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import flask
from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from handraise.web import access, current
from handraise.web.responses import local_path
from handraise.web.welcome import redeem
from handraise_store import accounts, tokens
from handraise_store.accounts import User

bp = Blueprint("oidc", __name__)
log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 15


@bp.get("/oidc/start")
@access.public
def start() -> ResponseReturnValue:
    flask.session["oidc"] = {"next": local_path(request.args.get("next")), "link": request.args.get("link", "")[:100]}
    with _provider() as provider:
        onward: ResponseReturnValue = provider.authorize_redirect(f"{current.app().settings.site}/oidc/callback")
    return onward


@bp.get("/oidc/callback")
@access.public
def callback() -> ResponseReturnValue:
    with _provider() as provider:
        token = provider.authorize_access_token()
        claims = token["userinfo"]
        if "email" not in claims:  # Some providers keep it out of the ID token.
            more = provider.userinfo(token=token)
            claims = {**more, **claims} if more["sub"] == claims["sub"] else claims
    wanted = flask.session.pop("oidc", {})
    with current.app().db.write() as session:
        access.start_session(session, _account(session, claims, wanted.get("link")))
    return redirect(wanted.get("next") or url_for("queue.home"))


def _account(writing: Session, claims: dict[str, Any], link: str | None) -> User:
    """The first sign-in needs an invitation's link or a verified address. Later ones go by the provider's id."""
    subject = f"{claims['iss']} {claims['sub']}"
    user = accounts.find_oidc_user(writing, subject)
    if user is None and link:
        user = redeem(writing, link)
    elif user is None and claims.get("email_verified") in (True, "true"):
        invited = accounts.find_user(writing, str(claims.get("email")))
        # An address can pass to someone else, who must not inherit the account.
        user = invited if invited and not (invited.oidc_subject or "").startswith(f"{claims['iss']} ") else None
    if user is None or not user.enabled:
        abort(403, "You have no account here. Ask an instructor to invite you, then follow the link in that mail.")
    if user.joined_at is None:
        user.name = " ".join(str(claims.get("name", "")).split())[:200] or user.name
    user.oidc_subject = subject
    tokens.revoke_all(writing, user.id, tokens.Purpose.INVITATION)
    return user


@contextmanager
def _provider() -> Iterator[Any]:
    settings = current.app().settings
    if not settings.oidc_issuer:
        abort(404)
    # Authlib and its cryptography take a while to import, and most installations have no provider.
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.flask_client import OAuth
    from joserfc.errors import JoseError
    from requests import RequestException

    try:
        yield OAuth(flask.current_app).register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret,
            server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid email profile",
                "code_challenge_method": "S256",
                "default_timeout": _TIMEOUT_SECONDS,
            },
        )
    except RequestException:
        log.exception("the identity provider failed")
        abort(502, "The identity provider cannot be reached. Try again shortly.")
    except (AuthlibBaseError, JoseError, KeyError):
        log.exception("a single sign-on was refused")
        abort(403, "Single sign-on was refused or took too long. Start again from the sign-in page.")
