"""The admins' pages: each course's polling, the accounts, the audit log and the outbox."""

from flask import Blueprint, abort, flash, render_template, request
from flask.typing import ResponseReturnValue

from handraise.web import access, current, forms
from handraise.web.responses import back
from handraise.web.team import invite
from handraise_models.errors import HandraiseError
from handraise_store import accounts, audit, jobs, members, outbox, tokens, work
from handraise_store.accounts import User
from handraise_store.tokens import Purpose
from handraise_worker.jobs import kinds
from handraise_worker.jobs.digest import schedule_digest
from handraise_worker.mail.invitations import find_or_add_user

bp = Blueprint("admin", __name__, url_prefix="/admin")

_PAGE_SIZE = 100
_CHANGES = {
    "promote": ("is_admin", True, "made {} an admin"),
    "demote": ("is_admin", False, "took admin rights from {}"),
    "enable": ("enabled", True, "switched on the account of {}"),
    "disable": ("enabled", False, "switched off the account of {}"),
}


@bp.get("")
@access.admin_only
def health() -> str:
    session = current.session()
    return render_template(
        "admin/health.html",
        seats=members.seats(session, current.user(), as_admin=True),
        polls={job.subject: job for job in jobs.jobs_of_kind(session, kinds.SYNC)},
        trainings={job.subject: job for job in jobs.jobs_of_kind(session, kinds.TRAIN)},
    )


@bp.get("/people")
@access.admin_only
def people() -> str:
    return render_template("admin/people.html", people=accounts.all_users(current.session()))


@bp.post("/people")
@access.admin_only
def add_admin() -> ResponseReturnValue:
    with current.app().db.write() as session:
        user = find_or_add_user(current.app(), session, forms.email())
        user.is_admin = True
        current.audit(session, f"invited {user.email} as an admin")
        outcome = invite(session, user, None)
    flash(outcome)
    return back()


@bp.post("/people/<int:user_id>")
@access.admin_only
def change_account(user_id: int) -> ResponseReturnValue:
    field, value, entry = _CHANGES[forms.choice("change", "a change", _CHANGES)]
    if user_id == current.user().id:
        raise HandraiseError("Another admin has to change your own account, so that there is always one.")
    with current.app().db.write() as session:
        user = session.get(User, user_id) or abort(404)
        setattr(user, field, value)
        if not user.enabled:
            tokens.revoke_all(session, user.id, *Purpose)
        schedule_digest(session, user, current.now())
        work.release_out_of_reach(session, current.user(), user, current.now())
        current.audit(session, entry.format(user.email))
    flash(f"You {entry.format(user.email)}.")
    return back()


@bp.get("/audit")
@access.admin_only
def audit_log() -> str:
    before = forms.row_id(request.args["before"]) if "before" in request.args else None
    entries = audit.entries(current.session(), before, _PAGE_SIZE + 1)
    return render_template("admin/audit.html", entries=entries[:_PAGE_SIZE], has_more=len(entries) > _PAGE_SIZE)


@bp.get("/outbox")
@access.admin_only
def show_outbox() -> str:
    mails = outbox.latest_mail(current.session(), _PAGE_SIZE)
    return render_template("admin/outbox.html", mails=mails, sends_mail=bool(current.app().settings.smtp_url))
