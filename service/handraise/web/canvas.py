"""Signing in with Canvas, which gives a course a token that nobody has to paste."""

import hmac
import secrets

import flask
from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from handraise.web import current
from handraise.web.access import signed_in
from handraise_models.errors import HandraiseError
from handraise_worker.forums.canvas.oauth import authorize_url, developer_key, exchange_code
from handraise_worker.forums.connector import Access
from handraise_worker.http import ForumClient, origin, web_address

bp = Blueprint("canvas", __name__)

_CALLBACK = "/canvas/callback"
_PENDING = "canvas_sign_in"


def site_with_key() -> str | None:
    """The Canvas that issued this installation's developer key."""
    settings = current.app().settings
    if settings.canvas_url and settings.canvas_client_id and settings.canvas_client_secret:
        return origin(web_address(settings.canvas_url))
    return None


def has_key_for(course_url: str) -> bool:
    return bool(developer_key(current.app().settings, course_url))


def check_personal_token() -> None:
    if not current.user().is_admin:
        cure = (
            f"Give a course at {site} and leave the token empty, to sign in there."
            if (site := site_with_key())
            else "Ask this installation's admin to set up a Canvas developer key."
        )
        raise HandraiseError(f"Canvas's terms let only the admin of an installation paste a personal token. {cure}")


def sign_in(course_id: int, course_url: str) -> ResponseReturnValue:
    state = secrets.token_urlsafe()
    address = authorize_url(course_url, **_client(), state=state)
    flask.session[_PENDING] = [state, course_id, course_url]
    return redirect(address, 303)


@bp.get(_CALLBACK)
@signed_in
def callback() -> ResponseReturnValue:
    state, course_id, course_url = flask.session.get(_PENDING, ["", 0, ""])
    if not (state and hmac.compare_digest(state.encode(), request.args.get("state", "").encode())):
        raise HandraiseError("This is not the Canvas sign-in that you began. Start again from the course's settings.")
    del flask.session[_PENDING]
    try:
        flask.session[_grant_key(course_id)] = [course_url, current.app().vault.seal(_granted(course_url))]
    except HandraiseError as error:
        flash(str(error), "error")
    return redirect(url_for("source.show", course_id=course_id), 303)


def take_grant(course_id: int) -> Access | None:
    """What a sign-in that has just ended gave this course. It is handed out once."""
    course_url, sealed = flask.session.pop(_grant_key(course_id), [None, None])
    return Access(course_url, current.app().vault.open(sealed)) if sealed else None


def _granted(course_url: str) -> dict[str, str]:
    code = request.args.get("code")
    if not (code and has_key_for(course_url)):
        raise HandraiseError("Canvas did not grant access, so nothing was connected.")
    settings = current.app().settings
    current.session().close()
    with ForumClient(settings.trusted_hosts) as client:
        secret = settings.canvas_client_secret or ""
        return exchange_code(client, course_url, **_client(), client_secret=secret, code=code)


def _client() -> dict[str, str]:
    settings = current.app().settings
    return {"client_id": settings.canvas_client_id or "", "redirect_uri": settings.site + _CALLBACK}


def _grant_key(course_id: int) -> str:
    return f"canvas_grant_{course_id}"
