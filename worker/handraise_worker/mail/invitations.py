"""Letting someone in, or back in."""

import re

from sqlalchemy.orm import Session

from handraise_models.errors import HandraiseError
from handraise_store import accounts, tokens
from handraise_store.accounts import User
from handraise_store.courses import Course
from handraise_store.tokens import Purpose
from handraise_worker.installation import Installation
from handraise_worker.mail.compose import queue_mail

# Narrower than the standard, so that an address can never add a recipient or a header.
_ADDRESS = re.compile(r"[A-Za-z0-9._%+'=-]{1,64}@[A-Za-z0-9]([A-Za-z0-9.-]{0,250}[A-Za-z0-9])?")


def find_or_add_user(app: Installation, session: Session, email: str, name: str = "") -> User:
    if not _ADDRESS.fullmatch(email.strip()):
        raise HandraiseError(f"{email[:100]!r} is not an email address.")
    return accounts.find_user(session, email) or accounts.add_user(session, email, name, app.now())


def welcome_link(app: Installation, token: str) -> str:
    return f"{app.settings.site}/welcome/{token}"


def send_invitation(
    app: Installation, session: Session, inviter: User, user: User, course: Course | None
) -> str | None:
    """Returns the link that sets up their account, unless they already use it."""
    if not user.enabled:
        raise HandraiseError(f"The account of {user.email} is switched off. An admin can switch it on again.")
    link = None if user.joined_at else welcome_link(app, tokens.issue(session, Purpose.INVITATION, user.id, app.now()))
    subject = f"You are on the team for {course.title}" if course else "You are invited to handraise"
    queue_mail(app, session, user.email, subject, "invitation", inviter=inviter, course=course, link=link)
    return link


def send_reset(app: Installation, session: Session, user: User) -> None:
    link = welcome_link(app, tokens.issue(session, Purpose.RESET, user.id, app.now()))
    queue_mail(app, session, user.email, "Reset your handraise password", "reset", link=link)
