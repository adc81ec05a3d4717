"""What a view knows about its request: the installation, a reading session, the reader and the time."""

from datetime import datetime

import flask
from flask import Flask, g
from sqlalchemy.orm import Session

from handraise_store import audit as audit_log
from handraise_store.accounts import User
from handraise_store.courses import Course
from handraise_worker.installation import Installation


def attach(web: Flask, installation: Installation) -> None:
    web.extensions["handraise"] = installation

    @web.teardown_appcontext
    def close_session(error: BaseException | None) -> None:
        if "session" in g:
            g.pop("session").close()


def app() -> Installation:
    installation: Installation = flask.current_app.extensions["handraise"]
    return installation


def session() -> Session:
    """For reading. Changes go through `app().db.write()`, on objects loaded there."""
    if "session" not in g:
        g.session = app().db.reader()
    reader: Session = g.session
    return reader


def user() -> User:
    reader: User = g.user
    return reader


def now() -> datetime:
    return app().now()


def audit(writing: Session, action: str, course: Course | None = None) -> None:
    audit_log.record(writing, now(), user().email, action, course.slug if course else None)
