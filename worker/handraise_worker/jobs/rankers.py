"""Which model ranks a course: finding it, keeping it in memory and changing it."""

from datetime import datetime
from functools import lru_cache

from sqlalchemy.orm import Session

from handraise_models.intervention.ranker import Ranker, load_ranker, starter_ranker
from handraise_store import jobs, models
from handraise_store.database import Database
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds

_MODELS_IN_MEMORY = 32

_starter = lru_cache(maxsize=1)(starter_ranker)


def ranker_of(app: Installation, model_id: int | None) -> Ranker:
    return _starter(app.settings.starter_path) if model_id is None else _stored(app.db, model_id)


def put_to_use(session: Session, course_id: int, model_id: int | None, now: datetime) -> None:
    for affected in models.use_model(session, course_id, model_id):
        jobs.request(session, kinds.SCORE, affected, now, affected)


@lru_cache(maxsize=_MODELS_IN_MEMORY)
def _stored(db: Database, model_id: int) -> Ranker:
    # A model never changes and its id is never reused, so this cannot go out of date.
    with db.read() as session:
        data = models.model_data(session, model_id)
    return load_ranker(data, source=f"Model {model_id}")
