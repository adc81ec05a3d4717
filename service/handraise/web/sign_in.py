"""Signing in with a password, signing out, and asking for a reset."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from handraise.web import access, current, forms, passwords
from handraise.web.responses import done, local_path
from handraise_store import accounts
from handraise_store.accounts import User
from handraise_worker.mail.invitations import send_reset

bp = Blueprint("sign_in", __name__)


@bp.get("/sign-in")
@access.public
def show() -> str:
    return render_template(
        "account/sign_in.html",
        has_users=accounts.has_users(current.session()),
        has_provider=bool(current.app().settings.oidc_issuer),
    )


@bp.post("/sign-in")
@access.public
def sign_in() -> ResponseReturnValue:
    email = forms.email()
    user = accounts.find_user(current.session(), email)
    if not passwords.is_right(user, email, request.form.get("password", "")) or user is None:
        flash("That email address and password do not match.", "error")
        return show(), 403
    with current.app().db.write() as session:
        access.start_session(session, session.get_one(User, user.id))
    return redirect(local_path(request.args.get("next")) or url_for("queue.home"), 303)


@bp.post("/sign-out")
@access.signed_in
def sign_out() -> ResponseReturnValue:
    with current.app().db.write() as session:
        access.end_session(session)
    return redirect(url_for(".show"), 303)


@bp.get("/forgot")
@access.public
def forgot() -> str:
    return render_template("account/forgot.html", sends_mail=bool(current.app().settings.smtp_url))


@bp.post("/forgot")
@access.public
def ask_for_reset() -> ResponseReturnValue:
    email = forms.email()
    passwords.count_attempt("reset", email)
    with current.app().db.write() as session:
        user = accounts.find_user(session, email)
        # Someone who has only ever used single sign-on must lose access when the provider says so.
        if user and user.enabled and (user.password_hash or not user.oidc_subject):
            send_reset(current.app(), session, user)
    return done("If that address has a password here, a link to reset it is on its way.")
