"""A person's own account: their digest, password and API tokens."""

from calendar import day_name

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from handraise.web import access, current, forms, passwords
from handraise.web.responses import done
from handraise_models.errors import HandraiseError
from handraise_store import tokens
from handraise_store.accounts import User
from handraise_store.tokens import Purpose
from handraise_worker.jobs.digest import gather_digest, next_digest_at, schedule_digest, send_digest
from handraise_worker.mail.compose import render_mail

bp = Blueprint("me", __name__)

_FREQUENCIES = {"daily": "Every day", "weekly": "Once a week", "off": "Never"}


@bp.get("/me/tokens")
@bp.get("/me")
@access.signed_in
def show(new_token: str | None = None) -> str:
    return render_template(
        "account/me.html",
        frequencies=_FREQUENCIES,
        hours=forms.HOURS,
        weekdays=dict(enumerate(day_name)),
        next_digest=next_digest_at(current.user(), current.now()),
        sends_mail=bool(current.app().settings.smtp_url),
        api_tokens=tokens.api_tokens(current.session(), current.user().id),
        new_token=new_token,
    )


@bp.post("/me")
@access.signed_in
def save() -> ResponseReturnValue:
    with current.app().db.write() as session:
        user = session.get_one(User, current.user().id)
        user.name = forms.text("name", "Your name")
        user.timezone = forms.choice("timezone", "a time zone", forms.time_zones())
        user.digest = forms.choice("digest", "how often", _FREQUENCIES)
        user.digest_hour = forms.whole_number("hour", "The hour", 0, 23)
        user.digest_weekday = forms.whole_number("weekday", "The day", 0, 6)
        user.digest_titles_only = "titles_only" in request.form
        schedule_digest(session, user, current.now())
    return done("Saved.")


@bp.get("/me/digest")
@access.signed_in
def preview() -> str:
    digest = gather_digest(current.session(), current.user(), current.now())
    return render_template("account/digest.html", digest=digest)


@bp.get("/me/digest/mail")
@access.signed_in
def preview_mail() -> ResponseReturnValue:
    """The very HTML that is mailed, for a frame: mail needs the inline styles that our pages forbid."""
    digest = gather_digest(current.session(), current.user(), current.now())
    _, html = render_mail(current.app(), "digest", digest=digest, unsubscribe=url_for(".show"))
    policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'; form-action 'none'"
    return (html or "").replace("<head>", '<head><base target="_top">', 1), {"Content-Security-Policy": policy}


@bp.post("/me/digest")
@access.signed_in
def send_now() -> ResponseReturnValue:
    app = current.app()
    with app.db.write() as session:
        if not send_digest(app, session, session.get_one(User, current.user().id), current.now()):
            raise HandraiseError("There is nothing to say, so no digest was written.")
    return done("Your digest is on its way." if app.settings.smtp_url else "Your digest is in the admins' outbox.")


@bp.post("/me/password")
@access.signed_in
def change_password() -> ResponseReturnValue:
    password_hash = passwords.hash_of_chosen()
    if not passwords.is_right(current.user(), current.user().email, request.form.get("current", "")):
        raise HandraiseError("That is not your current password.")
    with current.app().db.write() as session:
        user = session.get_one(User, current.user().id)
        passwords.replace(session, user, password_hash)
        access.start_session(session, user)
    return done("Changed your password, and signed you out everywhere else.")


@bp.post("/me/tokens")
@access.signed_in
def add_token() -> str:
    label = forms.text("label", "What the token is for", longest=80)
    with current.app().db.write() as session:
        secret = tokens.issue(session, Purpose.API, current.user().id, current.now(), label)
        current.audit(session, f"made the API token “{label}”")
    current.session().rollback()  # So that the page reads the new row.
    return show(new_token=secret)


@bp.post("/me/tokens/<int:token_id>/revoke")
@access.signed_in
def revoke_token(token_id: int) -> ResponseReturnValue:
    with current.app().db.write() as session:
        tokens.revoke_api_token(session, current.user().id, token_id)
    return done("Revoked the token.")


@bp.get("/unsubscribe/<token>")
@access.public
def ask_to_unsubscribe(token: str) -> str:
    """Mail scanners follow links, so only a POST changes anything (RFC 8058)."""
    return render_template("account/unsubscribe.html", subscribed=_subscriber(current.session(), token).digest != "off")


@bp.post("/unsubscribe/<token>")
@access.by_link
def unsubscribe(token: str) -> str:
    with current.app().db.write() as session:
        user = _subscriber(session, token)
        user.digest = "off"
        schedule_digest(session, user, current.now())
    return render_template("account/unsubscribe.html", subscribed=False)


def _subscriber(session: Session, token: str) -> User:
    user = tokens.holder(session, token, current.now(), Purpose.UNSUBSCRIBE)
    return user or abort(404, "This link is out of date. Sign in to change your digest.")
