"""The links that let someone in: the first admin's, an invitation, a reset and the demo's."""

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from handraise.web import access, current, forms, passwords
from handraise_store import accounts, tokens
from handraise_store.accounts import User
from handraise_store.tokens import Purpose
from handraise_worker.mail.invitations import find_or_add_user

bp = Blueprint("welcome", __name__)

_SETUP_IS_OVER = "This set-up link is used up or out of date. Sign in, or restart `handraise serve` for a new one."
_LINK_IS_OVER = (
    "This link is used up or out of date. Ask for a new one with “Forgot your password?” on the sign-in page."
)
_LINKS = (Purpose.INVITATION, Purpose.RESET)


@bp.get("/setup/<token>")
@access.public
def setup(token: str) -> str:
    _check_setup(token)
    return render_template("account/welcome.html", person=None)


@bp.post("/setup/<token>")
@access.public
def create_first_admin(token: str) -> ResponseReturnValue:
    _check_setup(token)
    password_hash = passwords.hash_of_chosen()
    with current.app().db.write() as session:
        if not tokens.use_up(session, token, current.now(), Purpose.SETUP):
            abort(404, _SETUP_IS_OVER)
        user = find_or_add_user(current.app(), session, forms.email())
        user.is_admin = True
        _let_in(session, user, password_hash)
        current.audit(session, "set up the installation")
    return redirect(url_for("queue.home"), 303)


@bp.get("/welcome/<token>")
@access.public
def show(token: str) -> str:
    person = _holder(current.session(), token)
    has_provider = bool(current.app().settings.oidc_issuer)
    return render_template("account/welcome.html", person=person, token=token, has_provider=has_provider)


@bp.post("/welcome/<token>")
@access.public
def choose_password(token: str) -> ResponseReturnValue:
    _holder(current.session(), token)
    password_hash = passwords.hash_of_chosen()
    with current.app().db.write() as session:
        _let_in(session, redeem(session, token), password_hash)
    return redirect(url_for("queue.home"), 303)


@bp.get("/demo/<token>")
@access.public
def demo(token: str) -> ResponseReturnValue:
    """Only `handraise demo` issues these tokens, into its own database."""
    with current.app().db.write() as session:
        access.start_session(session, tokens.holder(session, token, current.now(), Purpose.DEMO) or abort(404))
    return redirect(url_for("queue.home"))


def redeem(writing: Session, token: str) -> User:
    user = _holder(writing, token)
    if not tokens.use_up(writing, token, current.now(), *_LINKS):
        abort(404, _LINK_IS_OVER)
    return user


def _check_setup(token: str) -> None:
    session = current.session()
    if accounts.has_users(session) or not tokens.is_valid(session, token, Purpose.SETUP, current.now()):
        abort(404, _SETUP_IS_OVER)


def _holder(session: Session, token: str) -> User:
    return tokens.holder(session, token, current.now(), *_LINKS) or abort(404, _LINK_IS_OVER)


def _let_in(writing: Session, user: User, password_hash: str) -> None:
    if user.joined_at is None:
        user.name = forms.text("name", "Your name")
        if request.form.get("timezone") in forms.time_zones():
            user.timezone = request.form["timezone"]
    passwords.replace(writing, user, password_hash)
    access.start_session(writing, user)
