"""A course's models: retraining, each one's page, and rolling back."""

import msgspec
from flask import Blueprint, abort, flash, render_template, request
from flask.typing import ResponseReturnValue

from handraise.web import access, current, forms
from handraise.web.responses import back
from handraise_models.errors import HandraiseError
from handraise_models.intervention.card import ModelCard
from handraise_models.intervention.card_html import render_card
from handraise_store import courses, jobs, members, models, people, threads
from handraise_store.courses import Course
from handraise_store.members import Seat
from handraise_store.models import TrainedModel
from handraise_worker.jobs import kinds
from handraise_worker.jobs.rankers import put_to_use

bp = Blueprint("models", __name__)


@bp.get("/courses/<int:course_id>/models")
@access.course_staff
def show(seat: Seat) -> str:
    session, course = current.session(), seat.course
    return render_template(
        "models.html",
        models=models.models_of(session, course.id),
        inherits=models.inherited_model(session, course) is not None,
        training=jobs.find_job(session, kinds.TRAIN, course.id),
        has_staff=people.has_staff(session, course.id),
        runs={id: run.title for id, run in _possible_earlier_runs(seat).items()},
    )


@bp.get("/courses/<int:course_id>/models/<int:model_id>")
@access.course_staff
def card(seat: Seat, model_id: int) -> str:
    model = _model(seat, model_id)
    shown = None
    if model.card:
        facts = msgspec.convert(model.card, ModelCard)
        # Typical posts come from every cohort.
        keys = [] if seat.cohorts else facts.typical_posts()
        shown = render_card(facts, threads.post_texts(current.session(), seat.course.id, keys))
    return render_template("model.html", model=model, card=shown)


@bp.post("/courses/<int:course_id>/models/train")
@access.course_manager
def train(seat: Seat) -> ResponseReturnValue:
    with current.app().db.write() as session:
        jobs.request(session, kinds.TRAIN, seat.course.id, current.now(), seat.course.id)
        current.audit(session, "asked for retraining", seat.course)
    return back()


@bp.post("/courses/<int:course_id>/models/use")
@access.course_manager
def use(seat: Seat) -> ResponseReturnValue:
    """Without `model`, goes back to the starter."""
    model_id = _model(seat, forms.row_id(request.form["model"])).id if request.form.get("model") else None
    with current.app().db.write() as session:
        put_to_use(session, seat.course.id, model_id, current.now())
        current.audit(session, f"put {f'model {model_id}' if model_id else 'the starter'} to use", seat.course)
    flash("Switched. The queue is being scored again.")
    return back()


@bp.post("/courses/<int:course_id>/earlier-run")
@access.course_manager
def set_earlier_run(seat: Seat) -> ResponseReturnValue:
    run_id = forms.row_id(request.form["run"]) if request.form.get("run") else None
    if run_id is not None and run_id not in _possible_earlier_runs(seat):
        raise HandraiseError("Choose an earlier run from the list.")
    with current.app().db.write() as session:
        course = courses.get_course(session, seat.course.id, lock=True)
        course.earlier_run_id = run_id
        if models.model_in_use(session, course.id) is None:
            put_to_use(session, course.id, None, current.now())
        current.audit(session, "changed the earlier run", course)
    flash("Saved.")
    return back()


def _model(seat: Seat, model_id: int) -> TrainedModel:
    model = current.session().get(TrainedModel, model_id)
    return model if model and model.course_id == seat.course.id else abort(404, "This course has no such model.")


def _possible_earlier_runs(seat: Seat) -> dict[int, Course]:
    """The other courses that the reader manages, and the run that a colleague may have chosen."""
    session, course = current.session(), seat.course
    others = (other.course for other in members.seats(session, current.user(), as_admin=True) if other.manages)
    runs = {other.id: other for other in others if course.id not in (other.id, other.earlier_run_id)}
    if course.earlier_run_id:
        runs[course.earlier_run_id] = courses.get_course(session, course.earlier_run_id)
    return runs
