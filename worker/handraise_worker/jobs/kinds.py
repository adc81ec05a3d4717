"""The kinds of job. Each is a function of the installation, its subject's id and a progress callback."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from handraise_store.members import DELETION_JOB

SYNC = "sync"
SCORE = "score"
PUSH = "push"
IMPORT = "import"
TRAIN = "train"
DIGEST = "digest"
MAIL = "mail"
ALERT = "alert"
WEBHOOK = "webhook"
REVIEW = "review"
TIDY = "tidy"
ERASE = "erase"
DELETE = DELETION_JOB

LIGHT, HEAVY = "light", "heavy"
"""The two queues."""

TRAIN_EVERY = timedelta(days=7)
WHOLE_INSTALLATION = 0
"""The subject of a job that belongs to no course or person."""


@dataclass(frozen=True)
class Done:
    next_at: datetime | None = None
    result: str | None = None
    error: str | None = None
    """Set by a job that failed but has chosen for itself when to run again."""


@dataclass(frozen=True)
class Kind:
    function: str
    heavy: bool = False
    """It keeps a core busy, so it runs apart from pages and polls, and is given up if it keeps failing."""
    after_giving_up: timedelta | None = None
    always_on: bool = False
    """One job for the whole installation, which the scheduler starts."""

    @property
    def queue(self) -> str:
        return HEAVY if self.heavy else LIGHT


KINDS = {
    SYNC: Kind("handraise_worker.jobs.sync:sync_job"),
    SCORE: Kind("handraise_worker.jobs.score:score_job", heavy=True, after_giving_up=timedelta(hours=1)),
    PUSH: Kind("handraise_worker.jobs.score:score_pushed_job"),
    IMPORT: Kind("handraise_worker.jobs.import_file:import_job", heavy=True),
    TRAIN: Kind("handraise_worker.jobs.train:train_job", heavy=True, after_giving_up=TRAIN_EVERY),
    DIGEST: Kind("handraise_worker.jobs.digest:digest_job"),
    MAIL: Kind("handraise_worker.jobs.deliver:deliver_job"),
    ALERT: Kind("handraise_worker.jobs.alert:alert_job"),
    WEBHOOK: Kind("handraise_worker.jobs.webhook:webhook_job"),
    ERASE: Kind("handraise_worker.jobs.erase:erase_job"),
    DELETE: Kind("handraise_worker.jobs.erase:delete_job"),
    REVIEW: Kind("handraise_worker.jobs.tidy:review_job", always_on=True),
    TIDY: Kind("handraise_worker.jobs.tidy:tidy_job", always_on=True),
}
