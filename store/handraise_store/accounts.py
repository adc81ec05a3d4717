"""Staff's accounts."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import exists, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_store.base import Base, Id


class User(Base):
    __tablename__ = "users"

    id: Mapped[Id]
    email: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    password_hash: Mapped[str | None]
    oidc_subject: Mapped[str | None] = mapped_column(unique=True)
    is_admin: Mapped[bool] = mapped_column(default=False)
    enabled: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[datetime]
    joined_at: Mapped[datetime | None]
    """When they first signed in. Until then they get no students' words by mail, as the address may be mistyped."""

    timezone: Mapped[str] = mapped_column(default="UTC")
    digest: Mapped[str] = mapped_column(default="daily")
    """`daily`, `weekly` or `off`."""
    digest_hour: Mapped[int] = mapped_column(default=8)
    digest_weekday: Mapped[int] = mapped_column(default=0)
    digest_titles_only: Mapped[bool] = mapped_column(default=False)
    last_digest_at: Mapped[datetime | None]

    @property
    def gets_mail(self) -> bool:
        return self.enabled and self.joined_at is not None


def find_user(session: Session, email: str) -> User | None:
    return session.scalar(select(User).where(User.email == email.strip().lower()))


def find_oidc_user(session: Session, subject: str) -> User | None:
    return session.scalar(select(User).where(User.oidc_subject == subject))


def add_user(session: Session, email: str, name: str, now: datetime, *, is_admin: bool = False) -> User:
    email = email.strip().lower()
    user = User(email=email, name=name.strip() or email.partition("@")[0], is_admin=is_admin, created_at=now)
    session.add(user)
    session.flush()
    return user


def has_users(session: Session) -> bool:
    return bool(session.scalar(select(exists().select_from(User))))


def all_users(session: Session) -> Sequence[User]:
    return session.scalars(select(User).order_by(User.name, User.id)).all()


def admins(session: Session) -> Sequence[User]:
    return session.scalars(select(User).where(User.is_admin, User.enabled).order_by(User.id)).all()
