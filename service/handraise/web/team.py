"""Who works a course's queue."""

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from handraise.web import access, current, forms
from handraise.web.responses import back
from handraise_models.errors import HandraiseError
from handraise_store import courses, members, work
from handraise_store.accounts import User
from handraise_store.courses import Course
from handraise_store.members import ROLES, Membership, Seat
from handraise_worker.mail.invitations import find_or_add_user, send_invitation

bp = Blueprint("team", __name__)


@bp.get("/courses/<int:course_id>/team")
@access.course_manager
def show(seat: Seat) -> str:
    return render_template("settings/team.html", team=members.team(current.session(), seat.course.id))


@bp.post("/courses/<int:course_id>/team")
@access.course_manager
def add(seat: Seat) -> ResponseReturnValue:
    email, role = forms.email(), forms.choice("role", "a role", ROLES)
    with current.app().db.write() as session:
        user = find_or_add_user(current.app(), session, email)
        team = members.team(session, seat.course.id)
        if any(member.user_id == user.id for member in team):
            raise HandraiseError(f"{user.email} is already on the team.")
        if not team:  # The admin who has had the course until now keeps it.
            members.join(session, seat.course.id, current.user().id, "lead")
        member = members.join(session, seat.course.id, user.id, role)
        member.cohorts = forms.ticked("cohorts")
        current.audit(session, f"added {user.email} as {_rights(member)}", seat.course)
        outcome = invite(session, user, seat.course)
    flash(outcome)
    return back()


@bp.post("/courses/<int:course_id>/team/<int:user_id>/invite")
@access.course_manager
def invite_again(seat: Seat, user_id: int) -> ResponseReturnValue:
    with current.app().db.write() as session:
        user = _member(session, seat, user_id).user
        current.audit(session, f"invited {user.email} again", seat.course)
        outcome = invite(session, user, seat.course)
    flash(outcome)
    return back()


@bp.post("/courses/<int:course_id>/team/<int:user_id>")
@access.course_manager
def change(seat: Seat, user_id: int) -> ResponseReturnValue:
    with current.app().db.write() as session:
        member = _member(session, seat, user_id)
        member.role, member.cohorts = forms.choice("role", "a role", ROLES), forms.ticked("cohorts")
        member.forum_author = forms.text("forum_author", "The forum name", required=False).removeprefix("@") or None
        _settle(session, seat, member.user, f"made {member.user.email} {_rights(member)}")
    flash("Saved.")
    return back() if user_id != current.user().id or member.role != "ta" else redirect(url_for("queue.home"), 303)


@bp.post("/courses/<int:course_id>/team/<int:user_id>/remove")
@access.course_manager
def remove(seat: Seat, user_id: int) -> ResponseReturnValue:
    with current.app().db.write() as session:
        member = _member(session, seat, user_id)
        session.delete(member)
        _settle(session, seat, member.user, f"removed {member.user.email} from the team")
    flash(f"Removed {member.user.name}.")
    return back() if user_id != current.user().id else redirect(url_for("queue.home"), 303)


def invite(writing: Session, user: User, course: Course | None) -> str:
    """Returns what to tell the inviter."""
    link = send_invitation(current.app(), writing, current.user(), user, course)
    if link is None or current.app().settings.smtp_url:
        return f"Invited {user.email}."
    # Whoever holds the link holds the account, which another course may add later. Only admins see every course.
    if current.user().is_admin:
        return f"No mail server is set, so pass this link on to {user.email} yourself: {link}"
    return f"No mail server is set. Ask an admin to pass on the invitation to {user.email} from the outbox."


def _rights(member: Membership) -> str:
    return ROLES[member.role] + (f" for {', '.join(member.cohorts)}" if member.role == "ta" and member.cohorts else "")


def _member(writing: Session, seat: Seat, user_id: int) -> Membership:
    courses.get_course(writing, seat.course.id, lock=True)
    return writing.get(Membership, (seat.course.id, user_id)) or abort(404, "They are not on this team.")


def _settle(writing: Session, seat: Seat, user: User, change: str) -> None:
    work.release_out_of_reach(writing, current.user(), user, current.now())
    present = (member for member in members.team(writing, seat.course.id) if member.user.gets_mail)
    if not current.user().is_admin and all(member.role == "ta" for member in present):
        raise HandraiseError("A course needs an instructor who has signed in. Add another one first.")
    current.audit(writing, change, seat.course)
