"""Each course's trained models. The one in use is marked; with none marked, the course uses the starter."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import LargeBinary, delete, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_models.errors import HandraiseError
from handraise_store.base import Base, CourseId, Id
from handraise_store.courses import Course, get_course
from handraise_store.threads import Stale, mark_stale

KEPT_PER_COURSE = 20


class TrainedModel(Base):
    __tablename__ = "models"

    id: Mapped[Id]
    course_id: Mapped[CourseId] = mapped_column(index=True)
    name: Mapped[str]
    trained_at: Mapped[datetime]
    promoted: Mapped[bool]
    in_use: Mapped[bool] = mapped_column(default=False)
    verdict: Mapped[str]
    card: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    data: Mapped[bytes] = mapped_column(LargeBinary, deferred=True)


def model_in_use(session: Session, course_id: int) -> int | None:
    return session.scalar(select(TrainedModel.id).filter_by(course_id=course_id, in_use=True))


def inherited_model(session: Session, course: Course) -> int | None:
    """The earlier run's model, which takes the starter's place."""
    return model_in_use(session, course.earlier_run_id) if course.earlier_run_id else None


def ranking_model(session: Session, course: Course) -> int | None:
    return model_in_use(session, course.id) or inherited_model(session, course)


def model_data(session: Session, model_id: int) -> bytes:
    return session.execute(select(TrainedModel.data).filter_by(id=model_id)).scalar_one()


def models_of(session: Session, course_id: int) -> Sequence[TrainedModel]:
    return session.scalars(select(TrainedModel).filter_by(course_id=course_id).order_by(TrainedModel.id.desc())).all()


def add_model(session: Session, model: TrainedModel) -> None:
    session.add(model)
    session.flush()
    oldest = [old.id for old in models_of(session, model.course_id)[KEPT_PER_COURSE:] if not old.in_use]
    session.execute(delete(TrainedModel).where(TrainedModel.id.in_(oldest)))


def use_model(session: Session, course_id: int, model_id: int | None) -> list[int]:
    """Put a model, or the starter, to use. Returns the courses that now need scoring again."""
    get_course(session, course_id, lock=True)
    if model_id is not None and not session.scalar(select(TrainedModel.id).filter_by(course_id=course_id, id=model_id)):
        raise HandraiseError("This course has no such model. Only its latest ones are kept.")
    session.execute(update(TrainedModel).filter_by(course_id=course_id, in_use=True).values(in_use=False))
    session.execute(update(TrainedModel).filter_by(course_id=course_id, id=model_id).values(in_use=True))
    later_runs = session.scalars(select(Course.id).filter_by(earlier_run_id=course_id)).all()
    affected = [course_id, *(later for later in later_runs if model_in_use(session, later) is None)]
    for id in affected:
        mark_stale(session, id, Stale.MODEL)
    return affected
