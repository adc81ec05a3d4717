"""Acting on threads: one set of rules for the pages, the API and the command line."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_models.waits import open_waits
from handraise_store.accounts import User
from handraise_store.actions import ENDS_WAITS, Act, Action, Mark, desks, standing
from handraise_store.courses import get_course
from handraise_store.members import Membership, Seat, find_seat, team
from handraise_store.rows import refresh_rows, save_rows
from handraise_store.threads import Detail, Loaded, StoredPost, StoredThread, load_threads, lock_threads, visible_from

MAX_NOTE_LENGTH = 5000
LONGEST_SNOOZE = timedelta(days=366)


class NoSuchThread(HandraiseError):
    def __init__(self) -> None:
        super().__init__("There is no such thread, or it is not in your courses.")


class AlreadyClaimed(HandraiseError):
    pass


@dataclass(frozen=True)
class Request:
    kind: Act
    assignee_id: int | None = None
    until: datetime | None = None
    note: str | None = None


def seat_for_thread(session: Session, user: User, thread_id: int) -> tuple[Seat, StoredThread]:
    thread = session.get(StoredThread, thread_id)
    seat = thread and find_seat(session, user, thread.course_id)
    if not thread or not seat or not seat.sees(thread.cohort):
        raise NoSuchThread
    return seat, thread


def act(session: Session, user: User, thread_id: int, shown: int | None, request: Request, now: datetime) -> Action:
    """`shown` is the version of the thread that the user saw; posts that came after it are left alone."""
    lock_threads(session, [thread_id])
    seat, thread = seat_for_thread(session, user, thread_id)
    (one,) = load_threads(session, seat.course.id, [thread_id], Detail.SHAPE)
    version = one.version if shown is None else min(shown, one.version)
    action = Action(
        course_id=thread.course_id, thread_id=thread_id, user_id=user.id, kind=request.kind, at=now, version=version
    )
    # Read under the lock: the session may hold a copy of the thread from before someone else's claim.
    desk = desks(session, [thread_id])[thread_id]
    if request.kind == Act.CLAIM and desk.owner_id not in (None, user.id):
        raise AlreadyClaimed(f"{session.get_one(User, desk.owner_id).name} has already claimed this thread.")
    _complete(session, action, request, thread, now)
    session.add(action)
    session.flush()
    if request.kind in (*ENDS_WAITS, Act.NEEDED_US):
        marked = _marked_posts(one, desk.handled, version, request.kind)
        session.add_all(Mark(post_id=one.post_ids[post], action_id=action.id) for post in marked)
        session.flush()
    save_rows(session, seat.course, [one], now)
    session.expire(thread)
    return action


def undo(session: Session, user: User, action_ids: Collection[int], now: datetime) -> int:
    """Returns how many actions were undone; one that someone else has already undone is passed over."""
    lock_threads(session, [action.thread_id for action in standing(session, action_ids)])
    actions = standing(session, action_ids)
    for action in actions:
        seat, thread = seat_for_thread(session, user, action.thread_id)
        if action.kind == Act.NOTE and action.user_id != user.id and not seat.manages:
            raise HandraiseError("Only its writer or an instructor can remove a note.")
        place = {"course_id": thread.course_id, "thread_id": thread.id, "version": thread.version}
        session.add(Action(**place, user_id=user.id, kind=Act.UNDO, at=now, undoes=action.id))
        session.flush()
        # A marked post may have been moved to another thread since.
        homes = session.scalars(select(StoredPost.thread_id).join(Mark).where(Mark.action_id == action.id))
        refresh_rows(session, seat.course, sorted({thread.id, *homes}), now)
    return len(actions)


def release_out_of_reach(session: Session, actor: User, owner: User, now: datetime) -> None:
    """After someone loses access, put the threads that they can no longer see back in the shared queue."""
    session.flush()
    for course_id in session.scalars(select(StoredThread.course_id).filter_by(owner_id=owner.id).distinct()).all():
        owned = select(StoredThread.id, StoredThread.version).filter_by(owner_id=owner.id, course_id=course_id)
        seat = find_seat(session, owner, course_id) if owner.enabled else None
        lost = session.execute(owned.where(~visible_from(seat)) if seat else owned).all()
        session.add_all(
            Action(course_id=course_id, thread_id=id, user_id=actor.id, kind=Act.RELEASE, at=now, version=version)
            for id, version in lost
        )
        refresh_rows(session, get_course(session, course_id), [id for id, _ in lost], now)


def _complete(session: Session, action: Action, request: Request, thread: StoredThread, now: datetime) -> None:
    """Check the request, and copy what its kind needs into the action."""
    match request.kind:
        case Act.CLAIM:
            action.assignee_id = action.user_id
        case Act.ASSIGN:
            assignee = session.get(User, request.assignee_id) if request.assignee_id else None
            seat = assignee and assignee.enabled and find_seat(session, assignee, thread.course_id)
            if not seat or not seat.sees(thread.cohort):
                raise HandraiseError("Assign the thread to someone on this course's team who can see it.")
            action.assignee_id = request.assignee_id
        case Act.SNOOZE:
            if request.until and not now < request.until <= now + LONGEST_SNOOZE:
                raise HandraiseError("Snooze until a time in the future, at most a year ahead.")
            action.until = request.until
        case Act.NOTE:
            action.note = storable(request.note or "").strip()
            if not 0 < len(action.note) <= MAX_NOTE_LENGTH:
                raise HandraiseError(f"A note needs some text, and at most {MAX_NOTE_LENGTH:,} characters.")
            action.mentions = _mentioned(action.note, team(session, thread.course_id))
        case Act.UNDO:
            raise HandraiseError("Say which action to undo.")


def _mentioned(note: str, members: Sequence[Membership]) -> list[int]:
    """`@` and a first name, or the part of an address before its own `@`."""
    handles = {handle.rstrip(".").casefold() for handle in re.findall(r"(?<!\w)@([\w.+-]+)", note)}
    return [
        member.user_id
        for member in members
        if handles & {*member.user.name.casefold().split()[:1], member.user.email.partition("@")[0]}
    ]


def _marked_posts(one: Loaded, handled: set[str], version: int, kind: Act) -> list[str]:
    waiting = [post.id for wait in open_waits(one.thread, handled) for post in wait.posts]
    shown = [post for post in waiting if one.arrived[post] <= version]
    if shown or kind == Act.HANDLED:
        return shown
    # Feedback on a thread where nobody waits is about its latest student post.
    return [post.id for post in one.thread.posts if post.by_student and one.arrived[post.id] <= version][-1:]
