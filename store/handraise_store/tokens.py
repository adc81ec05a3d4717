"""Secrets that stand for a person: sessions, one-time links and API tokens. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ColumnElement, ForeignKey, and_, delete, or_, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_store.accounts import User
from handraise_store.base import Base, Id


class Purpose(StrEnum):
    SESSION = "session"
    SETUP = "setup"
    INVITATION = "invitation"
    RESET = "reset"
    API = "api"
    UNSUBSCRIBE = "unsubscribe"
    DEMO = "demo"


LIFETIMES = {
    Purpose.SESSION: timedelta(days=14),
    Purpose.SETUP: timedelta(days=1),
    Purpose.INVITATION: timedelta(days=7),
    Purpose.RESET: timedelta(hours=1),
    Purpose.UNSUBSCRIBE: timedelta(days=365),
}


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[Id]
    digest: Mapped[str] = mapped_column(unique=True)
    purpose: Mapped[str]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    label: Mapped[str]
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime | None]


def issue(session: Session, purpose: Purpose, user_id: int | None, now: datetime, label: str = "") -> str:
    secret = secrets.token_urlsafe(32)
    expires_at = now + LIFETIMES[purpose] if purpose in LIFETIMES else None
    session.add(
        Token(
            digest=_digest(secret), purpose=purpose, user_id=user_id, label=label, created_at=now, expires_at=expires_at
        )
    )
    return secret


def is_valid(session: Session, secret: str, purpose: Purpose, now: datetime) -> bool:
    return session.scalar(select(Token.id).where(_matches(secret, now, purpose))) is not None


def holder(session: Session, secret: str, now: datetime, *purposes: Purpose) -> User | None:
    return session.scalar(select(User).join(Token).where(_matches(secret, now, *purposes), User.enabled))


def use_up(session: Session, secret: str, now: datetime, *purposes: Purpose) -> bool:
    """Of two who present the same token at once, only one gets True."""
    return session.scalar(delete(Token).where(_matches(secret, now, *purposes)).returning(Token.id)) is not None


def revoke_all(session: Session, user_id: int | None, *purposes: Purpose) -> None:
    session.execute(delete(Token).where(Token.user_id == user_id, Token.purpose.in_(purposes)))


def api_tokens(session: Session, user_id: int) -> Sequence[Token]:
    return session.scalars(
        select(Token).where(Token.user_id == user_id, Token.purpose == Purpose.API).order_by(Token.id)
    ).all()


def revoke_api_token(session: Session, user_id: int, token_id: int) -> None:
    session.execute(delete(Token).where(Token.id == token_id, Token.user_id == user_id, Token.purpose == Purpose.API))


def purge_expired(session: Session, now: datetime) -> None:
    session.execute(delete(Token).where(Token.expires_at < now))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _matches(secret: str, now: datetime, *purposes: Purpose) -> ColumnElement[bool]:
    fresh = or_(Token.expires_at.is_(None), Token.expires_at > now)
    return and_(Token.digest == _digest(secret), Token.purpose.in_(purposes), fresh)
