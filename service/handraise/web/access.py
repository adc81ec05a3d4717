"""Who may open what. Every view names one guard, and the app refuses to start with a view that names none."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

import flask
from flask import Flask, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from handraise.web import current
from handraise_store import members, tokens
from handraise_store.accounts import User
from handraise_store.tokens import Purpose
from handraise_worker.jobs.digest import schedule_digest

V = TypeVar("V", bound=Callable[..., ResponseReturnValue])
Arguments = dict[str, Any]

_SESSION_KEY = "token"


class Guard(Protocol):
    def __call__(self, view: V) -> V: ...


def _guard(*, csrf: bool = True) -> Callable[[Callable[[Arguments], None]], Guard]:
    def from_check(admit: Callable[[Arguments], None]) -> Guard:
        def decorate(view: V) -> V:
            @wraps(view)
            def guarded(**arguments: Any) -> ResponseReturnValue:
                admit(arguments)
                if limit := getattr(view, "max_body", None):
                    request.max_content_length = limit
                if csrf:
                    flask.current_app.extensions["csrf"].protect()
                return view(**arguments)

            guarded.guard = admit.__name__  # type: ignore[attr-defined]
            return cast(V, guarded)

        return decorate

    return from_check


@_guard()
def public(arguments: Arguments) -> None:
    """Anyone."""


@_guard(csrf=False)
def by_link(arguments: Arguments) -> None:
    """For requests that mail programs make: the secret in the address stands in for the CSRF token."""


@_guard()
def signed_in(arguments: Arguments) -> None:
    _require_user()


@_guard()
def admin_only(arguments: Arguments) -> None:
    if not _require_user().is_admin:
        abort(403, "Only an admin can do this.")


@_guard()
def course_staff(arguments: Arguments) -> None:
    """Turns the address's `course_id` into the view's `seat`."""
    _take_seat(arguments)


@_guard()
def course_manager(arguments: Arguments) -> None:
    if not _take_seat(arguments).manages:
        abort(403, "Only this course's instructors can do this.")


@_guard(csrf=False)
def bearer_token(arguments: Arguments) -> None:
    """Cookies count for nothing here, so no other site can make a browser call it."""
    given = request.authorization
    secret = given.token if given and given.type == "bearer" else None
    g.user = tokens.holder(current.session(), secret or "", current.now(), Purpose.API)
    if g.user is None:
        abort(401, "Send an API token from your account page as `Authorization: Bearer TOKEN`.")


def body_up_to(size: int) -> Callable[[V], V]:
    """Goes under the guard, and lets a view take more bytes than a form needs."""

    def mark(view: V) -> V:
        view.max_body = size  # type: ignore[attr-defined]
        return view

    return mark


def require_guards(web: Flask) -> None:
    unguarded = [name for name, view in web.view_functions.items() if name != "static" and not hasattr(view, "guard")]
    if unguarded:
        raise RuntimeError(f"These views name no guard: {', '.join(unguarded)}")


def start_session(writing: Session, user: User) -> None:
    """The cookie holds only a token, so that deleting its row ends the session at once."""
    now = current.now()
    if user.joined_at is None:
        user.joined_at = now
        schedule_digest(writing, user, now)
    flask.session.clear()
    flask.session.permanent = True
    flask.session[_SESSION_KEY] = tokens.issue(writing, Purpose.SESSION, user.id, now)
    g.user = user


def end_session(writing: Session) -> None:
    tokens.use_up(writing, flask.session.get(_SESSION_KEY, ""), current.now(), Purpose.SESSION)
    flask.session.clear()


def _require_user() -> User:
    g.user = tokens.holder(current.session(), flask.session.get(_SESSION_KEY, ""), current.now(), Purpose.SESSION)
    if g.user is None:
        wanted = request.script_root + request.full_path.rstrip("?") if request.method == "GET" else None
        abort(redirect(url_for("sign_in.show", next=wanted)))
    return current.user()


def _take_seat(arguments: Arguments) -> members.Seat:
    seat = members.find_seat(current.session(), _require_user(), arguments.pop("course_id"))
    if seat is None:
        abort(404, "There is no such course, or you are not on its team.")
    arguments["seat"] = g.seat = seat
    return seat
