"""Retraining a course from the command line."""

import click

from handraise.cli.context import course_argument, open_course
from handraise.cli.output import say, show_progress
from handraise_store import audit
from handraise_store.threads import Stale
from handraise_worker.jobs.score import score_stale
from handraise_worker.jobs.train import train_course


@click.command()
@course_argument
def train(slug: str) -> None:
    """Retrain COURSE's model, compare it with the current one on later posts, promote or keep, and rescore."""
    app, course = open_course(slug)
    with show_progress() as progress:
        verdict = train_course(app, course.id, progress)
        score_stale(app, course.id, progress, Stale.MODEL)
    with app.db.write() as session:
        audit.record(session, app.now(), audit.COMMAND_LINE, "retrained the model", slug)
    say(verdict)
