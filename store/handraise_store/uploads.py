"""Uploaded files, held in parts until a worker has imported them."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import IO, Any

from sqlalchemy import ForeignKey, LargeBinary, delete, exists, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_store.base import Base, Id, UserId
from handraise_store.courses import Course
from handraise_store.database import Database

_PART_BYTES = 4 << 20


class Upload(Base):
    __tablename__ = "uploads"

    id: Mapped[Id]
    user_id: Mapped[UserId]
    course_id: Mapped[int] = mapped_column(ForeignKey(Course.id, ondelete="CASCADE"))
    name: Mapped[str]
    options: Mapped[dict[str, Any]]
    created_at: Mapped[datetime]


class UploadPart(Base):
    __tablename__ = "upload_parts"

    upload_id: Mapped[int] = mapped_column(ForeignKey(Upload.id, ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes] = mapped_column(LargeBinary)


def save_upload(db: Database, upload: Upload, source: IO[bytes]) -> None:
    """A transaction for each part keeps memory flat and the write lock free."""
    with db.write() as session:
        session.add(upload)
    for number, data in enumerate(iter(partial(source.read, _PART_BYTES), b"")):
        with db.write() as session:
            session.add(UploadPart(upload_id=upload.id, number=number, data=data))


def copy_upload(session: Session, upload_id: int, target: IO[bytes]) -> None:
    parts = select(UploadPart.data).filter_by(upload_id=upload_id).order_by(UploadPart.number)
    target.writelines(session.scalars(parts.execution_options(yield_per=1)))


def recent_uploads(session: Session, course_id: int, limit: int) -> Sequence[Upload]:
    return session.scalars(select(Upload).filter_by(course_id=course_id).order_by(Upload.id.desc()).limit(limit)).all()


def has_contents(session: Session, upload_id: int) -> bool:
    return bool(session.scalar(select(exists().where(UploadPart.upload_id == upload_id))))


def remove_upload(session: Session, upload_id: int) -> None:
    session.execute(delete(Upload).filter_by(id=upload_id))


def drop_contents(session: Session, upload_id: int) -> None:
    session.execute(delete(UploadPart).filter_by(upload_id=upload_id))


def drop_course_uploads(session: Session, course_id: int) -> None:
    session.execute(delete(Upload).filter_by(course_id=course_id))


def purge_uploads(session: Session, before: datetime) -> None:
    session.execute(delete(Upload).where(Upload.created_at < before))
