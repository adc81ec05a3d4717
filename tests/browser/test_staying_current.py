"""A page that stays open all day: what it updates, what it holds back, and what it never loses."""

import pytest
from playwright.sync_api import expect

from handraise_store.queue import View
from handraise_store.rows import review_due_rows
from tests.support.courses import act, add_user, listed, load
from tests.support.threads import student, thread

NEXT_POLL_MS = 20_000


def asking(id, score):
    return thread(student(id, f"s{id}", text=f"Question {score}"), id=id, title=f"T{id}")


@pytest.fixture
def course(app, stated_scores):
    return load(app, asking(1, 0.9), asking(2, 0.8), asking(3, 0.7))


@pytest.fixture
def page(app, course, page_of):
    return page_of(add_user(app, "Lead", teaches=[course], role="lead"))


def expect_rows(page, titles):
    expect(page.locator(".subject")).to_have_text(titles.split())


def test_it_updates_rows_where_they_stand_and_moves_none_unasked(app, course, page, clock):
    page.keyboard.type("jx")
    act(app, add_user(app, "Colleague", teaches=[course]), course, "claim", 1)
    load(app, asking(4, 0.99))
    clock.advance(days=2)
    page.clock.fast_forward(NEXT_POLL_MS)
    expect(page.locator("#thread-1 .badge")).to_have_text(["Overdue", "Colleague"])
    expect(page.locator("#offer")).to_have_text("1 new thread")
    expect(page.get_by_label("Tick T1")).to_be_checked()
    expect(page.get_by_role("link", name="T1")).to_be_focused()

    page.keyboard.type("xje")
    expect_rows(page, "T1 T3")
    page.keyboard.type("z")
    expect_rows(page, "T1 T2 T3")
    expect(page.get_by_role("link", name="T2")).to_be_focused()
    page.keyboard.type("xu")
    expect_rows(page, "T4 T1 T2 T3")
    expect(page.get_by_label("Tick T2")).to_be_checked()


def test_it_does_not_count_a_row_pushed_to_the_next_page_as_changed(app, page):
    load(app, *(asking(id, 0.5) for id in range(10, 70)))
    page.reload()
    load(app, asking(4, 0.99))
    page.clock.fast_forward(NEXT_POLL_MS)
    expect(page.locator("#offer")).to_have_text("1 new thread")


def test_it_marks_no_thread_by_accident(app, course, page):
    page.get_by_label("Tick T3").check()
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("choose what to do")
    page.get_by_label("Tick T3").uncheck()
    page.locator("#thread-1").get_by_role("button", name="Handled").click()
    expect_rows(page, "T2 T3")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_role("link", name="T3").focus()
    page.keyboard.type("a")
    expect(page.get_by_label("Assign to")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#thread-3")).to_contain_text("Yours")
    assert listed(app, course) == ["2", "3"]


def test_it_stays_on_an_archives_backlog_after_a_claim(app, course, page, clock):
    clock.advance(days=10)
    review_due_rows(app.db, app.now())
    page.goto("/")
    page.keyboard.type("jc")
    expect_rows(page, "T2 T3")
    page.reload()
    expect_rows(page, "T2 T3")


def test_it_says_so_when_an_action_does_not_arrive(page):
    page.context.set_offline(True)
    page.keyboard.type("je")
    expect(page.get_by_role("status")).to_contain_text("may not have been saved")
    expect_rows(page, "T1 T2 T3")


def test_it_keeps_a_half_written_note_while_a_thread_changes(app, course, page):
    page.get_by_role("link", name="T1").click()
    note = page.get_by_label("A private note")
    note.fill("Half a thought")
    with page.expect_navigation():
        page.get_by_role("button", name="Claim").click()
    expect(note).to_have_value("Half a thought")
    load(app, thread(student(1, "s1", text="Question 0.9"), student(9, "s1", text="Any news?"), title="T1"))
    page.clock.fast_forward(NEXT_POLL_MS)
    with page.expect_navigation():
        page.get_by_role("button", name="This thread has changed").click()
    expect(page.get_by_text("Any news?")).to_be_visible()

    page.get_by_text("Or until a time").click()
    page.get_by_label("Snooze until this time").fill("2001-01-01T10:00")
    with page.expect_navigation():
        page.get_by_role("button", name="Snooze").click()
    expect(page.get_by_label("Snooze until this time")).to_have_value("2001-01-01T10:00")
    assert listed(app, course, View.SNOOZED) == []

    with page.expect_navigation():
        note.press("Control+Enter")
    expect(page.locator(".deed.note")).to_contain_text("Half a thought")
    expect(note).to_have_value("")


def test_it_keeps_what_was_typed_into_a_refused_form(page):
    page.goto("/courses/1/alerts")
    days = page.locator("[name=work_days]")
    for day in range(5):
        days.nth(day).uncheck()
    page.get_by_label("From", exact=True).select_option("6")
    with page.expect_navigation():
        page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Tick at least one")
    expect(page.get_by_label("From", exact=True)).to_have_value("6")
    expect(days.first).not_to_be_checked()
    page.reload()
    expect(page.get_by_label("From", exact=True)).to_have_value("9")
