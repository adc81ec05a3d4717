from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest

from handraise_models.errors import HandraiseError
from handraise_store import actions, members, work
from handraise_store.actions import Act
from handraise_store.queue import View
from tests.support.courses import act, add_user, listed, load, rows, stored_thread
from tests.support.threads import staff, student, thread


@pytest.fixture
def course(app, stated_scores):
    return load(app, thread(student(1), cohort="Monday"))


@pytest.fixture
def tia(app, course):
    return add_user(app, "Tia One", teaches=[course])


@pytest.fixture
def tom(app, course):
    return add_user(app, "Tom Two", teaches=[course])


def undo(app, user, *done):
    with app.db.write() as session:
        return work.undo(session, user, [action.id for action in done], app.now())


def feedback(app, course):
    with app.db.read() as session:
        return {post: needed for (_, post), needed in actions.feedback(session, course.id).items()}


@pytest.mark.both_databases
def test_it_marks_handled_only_the_posts_that_were_shown(app, course, tia):
    shown = stored_thread(app, course).row_version
    # The forum can deliver a post late, with a time before those already seen.
    load(app, thread(student(0, "ben"), student(1)))
    act(app, tia, course, "handled", shown=shown)
    assert [(row.thread.waiting, row.thread.reasons) for row in rows(app, course)] == [(1, ["post 0 speaks"])]


def test_it_brings_a_handled_thread_back_for_a_follow_up_but_not_for_an_edit(app, course, tia):
    act(app, tia, course, "handled")
    assert listed(app, load(app, thread(student(1, text="Edited")))) == []
    assert listed(app, load(app, thread(student(1), student(2)))) == ["1"]


@pytest.mark.both_databases
def test_it_gives_a_thread_to_one_of_those_who_claim_it_at_once(app, course):
    team = [add_user(app, f"Tutor {number}", teaches=[course]) for number in range(4)]
    start = Barrier(len(team))

    def claim(user):
        start.wait()
        try:
            return act(app, user, course, "claim") and "won"
        except work.AlreadyClaimed as refusal:
            return str(refusal)

    with ThreadPoolExecutor(len(team)) as pool:
        outcomes = list(pool.map(claim, team))
    winner = team[outcomes.index("won")]
    assert sorted(outcomes) == [f"{winner.name} has already claimed this thread."] * 3 + ["won"]
    assert listed(app, course, View.MINE, user=winner) == ["1"]


def test_it_assigns_and_releases(app, course, tia, tom):
    act(app, tia, course, "claim")
    act(app, tia, course, "assign", assignee_id=tom.id)
    assert [listed(app, course, View.MINE, user=user) for user in (tia, tom)] == [[], ["1"]]
    act(app, tom, course, "release")
    assert listed(app, course, View.UNCLAIMED) == ["1"]


def test_it_lets_a_claimed_thread_become_overdue(app, clock, course, tia):
    act(app, tia, course, "claim")
    clock.advance(days=1)
    assert listed(app, course, View.OVERDUE) == ["1"]


def test_it_keeps_out_those_who_cannot_see_the_thread(app, course, tia):
    for outsider in (add_user(app, "No Course"), add_user(app, "Other Cohort", teaches=[course], cohorts=["Friday"])):
        with pytest.raises(work.NoSuchThread):
            act(app, outsider, course, "handled")
        with pytest.raises(work.NoSuchThread):
            undo(app, outsider, act(app, tia, course, "release"))
        with pytest.raises(HandraiseError, match="who can see it"):
            act(app, tia, course, "assign", assignee_id=outsider.id)
    assert listed(app, course, View.UNCLAIMED) == ["1"]


@pytest.mark.both_databases
def test_it_releases_the_threads_of_someone_who_loses_access(app, course, tia, tom):
    act(app, tia, course, "claim")
    with app.db.write() as session:
        members.join(session, course.id, tia.id, "ta").cohorts = ["Friday"]
        work.release_out_of_reach(session, tom, tia, app.now())
    assert listed(app, course, View.UNCLAIMED) == ["1"]


@pytest.mark.both_databases
def test_it_keeps_a_note_and_shows_it_to_whoever_it_mentions(app, course, tia, tom):
    note = act(app, tia, course, "note", note=" Over to @tom.\0 Or write to me@tia ")
    assert [listed(app, course, View.MENTIONS, user=user) for user in (tia, tom)] == [[], ["1"]]
    assert (note.note, rows(app, course)[0].thread.notes) == ("Over to @tom.\ufffd Or write to me@tia", 1)
    with pytest.raises(HandraiseError, match="Only its writer"):
        undo(app, tom, note)


@pytest.mark.parametrize("note", [" ", "x" * (work.MAX_NOTE_LENGTH + 1)], ids=["empty", "too long"])
def test_it_refuses_a_note(app, course, tia, note):
    with pytest.raises(HandraiseError, match="A note needs"):
        act(app, tia, course, "note", note=note)


@pytest.mark.both_databases
def test_it_snoozes_until_a_time(app, clock, course, tia):
    act(app, tia, course, "snooze", until=clock() + timedelta(hours=2))
    clock.advance(hours=1)
    assert (listed(app, course), listed(app, course, View.SNOOZED)) == ([], ["1"])
    clock.advance(hours=1)
    assert listed(app, course) == ["1"]


@pytest.mark.parametrize("days", [-1, 400])
def test_it_refuses_to_snooze_until_the_past_or_the_far_future(app, clock, course, tia, days):
    with pytest.raises(HandraiseError, match="Snooze until"):
        act(app, tia, course, "snooze", until=clock() + timedelta(days=days))


def test_it_wakes_for_good_at_the_next_student_post(app, course, tia):
    act(app, tia, course, "snooze")
    posts = [student(1), staff(2, kind="note"), student(3, "ben"), staff(4, reply_to="3")]
    assert [listed(app, load(app, thread(*posts[:length]))) for length in (2, 3, 4)] == [[], ["1"], ["1"]]


def test_it_keeps_a_thread_that_is_still_on_us_through_a_reply_and_a_silent_week(app, clock, course, tia):
    act(app, tia, course, "still_on_us")
    load(app, thread(student(1), staff(2, text="I will look into it.")))
    clock.advance(days=10)
    assert [row.thread.reasons for row in rows(app, course, View.OVERDUE)] == [["The team still owes an answer"]]
    act(app, tia, course, "handled")
    assert listed(app, course) == listed(app, course, View.BACKLOG) == []


def test_it_keeps_a_muted_thread_quiet_through_new_posts(app, course, tia):
    act(app, tia, course, "mute")
    load(app, thread(student(1), student(2, "ben")))
    assert (listed(app, course), listed(app, course, View.MUTED)) == ([], ["1"])
    act(app, tia, course, "unmute")
    assert listed(app, course) == ["1"]


@pytest.mark.both_databases
def test_it_undoes_each_action_once_by_adding_a_row(app, course, tia, tom):
    def row():
        return [(row.as_json(), row.thread.reminder, row.thread.notes) for row in rows(app, course)]

    before = row()
    for kind in ("handled", "no_reply_needed", "claim", "assign", "note", "snooze", "still_on_us", "mute"):
        action = act(app, tia, course, kind, note="A note", assignee_id=tom.id)
        assert row() != before, kind
        assert (undo(app, tia, action), undo(app, tia, action), row()) == (1, 0, before), kind
    with app.db.read() as session:
        assert actions.history(session, action.thread_id) == []
        assert session.get(actions.Action, action.id).kind == Act.MUTE


@pytest.mark.both_databases
def test_it_takes_staff_s_latest_standing_word_as_feedback(app, course, tia):
    undo(app, tia, act(app, tia, course, "no_reply_needed"))
    act(app, tia, course, "handled")
    assert feedback(app, course) == {}
    needed = act(app, tia, course, "needed_us")
    assert feedback(app, course) == {"1": True}
    load(app, thread(student(1), student(2, "ben")))
    act(app, tia, course, "no_reply_needed")
    assert (feedback(app, course), listed(app, course)) == ({"1": True, "2": False}, [])
    undo(app, tia, needed)
    assert feedback(app, course) == {"2": False}
