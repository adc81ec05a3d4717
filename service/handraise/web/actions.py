"""Acting on threads from a page, and undoing it."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from flask import Blueprint, flash, request
from flask.typing import ResponseReturnValue

from handraise.web import access, current, forms
from handraise.web.queue import PAGE_SIZE
from handraise.web.responses import back
from handraise.web.templating import local_time
from handraise_models.errors import HandraiseError
from handraise_store import work
from handraise_store.actions import ENDS_WAITS, Act
from handraise_worker.wording import counted

bp = Blueprint("actions", __name__)

_CONFIRMATIONS = {
    Act.HANDLED: "Marked {} as handled.",
    Act.NO_REPLY_NEEDED: "Marked {} as needing no reply. The model will learn from it.",
    Act.NEEDED_US: "Marked {} as needing you. The model will learn from it.",
    Act.CLAIM: "Claimed {}.",
    Act.ASSIGN: "Assigned {}.",
    Act.RELEASE: "Released {}.",
    Act.NOTE: "Added a note to {}.",
    Act.SNOOZE: "Snoozed {} until {until}.",
    Act.WAKE: "Woke {}.",
    Act.STILL_ON_US: "Keeping {} in the queue until you mark it handled.",
    Act.MUTE: "Muted {}.",
    Act.UNMUTE: "Unmuted {}.",
}
_MORNING = time(8)
_MOST_AT_ONCE = 4 * PAGE_SIZE


@bp.post("/actions")
@access.signed_in
def act() -> ResponseReturnValue:
    """Takes `kind` and each `thread` as `id:version`; a row's own button sends both in `one`."""
    kind, *targets = request.form.get("one", "").split() or [
        request.form.get("kind", ""),
        *request.form.getlist("thread"),
    ]
    if kind not in _CONFIRMATIONS or not 0 < len(targets) <= _MOST_AT_ONCE:
        raise HandraiseError("Tick some threads, then choose what to do with them.")
    assignee = request.form.get("assignee")
    wish = work.Request(
        Act(kind),
        assignee_id=forms.row_id(assignee) if assignee else None,
        until=_snooze_end() if kind == Act.SNOOZE else None,
        note=request.form.get("note"),
    )
    pairs = (target.partition(":") for target in targets)
    shown = {forms.row_id(id): forms.row_id(version) if version else None for id, _, version in pairs}
    # A note that was typed but not yet added goes along with a mark.
    has_note = wish.kind in ENDS_WAITS and (wish.note or "").strip()
    done, taken = [], []
    user, now = current.user(), current.now()
    with current.app().db.write() as session:
        # In order of id, so that two bulk actions cannot each hold a thread that the other wants.
        for thread_id in sorted(shown):
            try:
                done.append(work.act(session, user, thread_id, shown[thread_id], wish, now))
                if has_note:
                    work.act(session, user, thread_id, shown[thread_id], replace(wish, kind=Act.NOTE), now)
            except work.AlreadyClaimed as refusal:
                taken.append(str(refusal))
    if done:
        until = local_time(wish.until) if wish.until else "the next post"
        text = _CONFIRMATIONS[wish.kind].format(counted(len(done), "thread"), until=until)
        undoable = {"text": text, "actions": [one.id for one in done], "threads": [one.thread_id for one in done]}
        flash(undoable, "undoable")  # type: ignore[arg-type]
    if taken:
        flash(taken[0] if len(shown) == 1 else f"Others had already claimed {counted(len(taken), 'thread')}.", "error")
    return back()


@bp.post("/actions/undo")
@access.signed_in
def undo() -> ResponseReturnValue:
    ids = [forms.row_id(id) for id in request.form.get("actions", "").split(",")[:_MOST_AT_ONCE]]
    with current.app().db.write() as session:
        undone = work.undo(session, current.user(), ids, current.now())
    flash("Undone." if undone else "That was already undone.")
    return back()


def _snooze_end() -> datetime | None:
    """None waits for the next student post, which also ends a timed snooze."""
    zone = current.user().timezone
    if request.form.get("until"):
        return forms.moment("until", "The snooze", zone)
    local = current.now().astimezone(ZoneInfo(zone))
    days_ahead = {"tomorrow": 1, "monday": 7 - local.weekday()}.get(request.form.get("snooze", ""))
    if days_ahead:
        return datetime.combine(local.date() + timedelta(days=days_ahead), _MORNING, local.tzinfo)
    return current.now() + timedelta(hours=3) if request.form.get("snooze") == "hours" else None
