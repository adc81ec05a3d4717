"""Two TAs share a queue: one with a mouse, and one with only a keyboard."""

import time

import pytest
from playwright.sync_api import expect

from handraise_store import actions
from tests.support.courses import act, add_user, load
from tests.support.threads import staff, student, thread

TITLES = ["Exam is broken", "Grade is wrong", "Video has no sound", "Study group", "Hello"]


@pytest.fixture
def course(app, stated_scores):
    posts = (student(id, f"s{id}", text=f"Question 0.{9 - id}") for id in range(1, 6))
    return load(app, *(thread(post, id=post.id, title=title) for post, title in zip(posts, TITLES, strict=True)))


def row(page, title):
    return page.locator(".row", has_text=title)


def expect_rows(page, *titles):
    expect(page.locator(".subject")).to_have_text(list(titles))


def expect_focus(page, title):
    expect(page.get_by_role("link", name=title)).to_be_focused()


def test_it_lets_two_tas_work_a_shift(app, course, page_of):
    mouse = page_of(add_user(app, "Pointer", teaches=[course]))
    mouse.clock.pause_at(time.time() + 60)  # Or a poll could show the other's claim before the click.
    keys = page_of(add_user(app, "Typist", teaches=[course]))
    press = keys.keyboard.type

    press("?")
    expect(keys.get_by_role("dialog")).to_contain_text("Mark handled")
    keys.keyboard.press("Escape")

    # Both claim the first thread from pages that show it unclaimed.
    press("jc")
    expect(row(keys, "Exam is broken")).to_contain_text("Yours")
    row(mouse, "Exam is broken").get_by_role("button", name="Claim").click()
    expect(mouse.get_by_role("status")).to_contain_text("Typist has already claimed")
    expect(row(mouse, "Exam is broken")).to_contain_text("Typist")

    # A note, and a promise to look that keeps the thread in the queue after a staff reply.
    press("o")
    keys.wait_for_url("**/threads/*")
    press("w")
    expect(keys.get_by_label("A private note")).to_be_focused()
    press("@pointer keys like e and m are only text here")
    keys.keyboard.press("Tab")
    with keys.expect_navigation():
        keys.keyboard.press("Enter")
    with keys.expect_navigation():
        press("p")
    load(app, thread(student(1, "s1", text="Question 0.8"), staff(10, text="Looking into it."), title=TITLES[0]))
    press("q")
    expect_focus(keys, "Exam is broken")
    expect(row(keys, "Exam is broken")).to_contain_text("Still on us")
    mouse.reload()
    mouse.get_by_role("link", name="Mentions me").click()
    expect_rows(mouse, "Exam is broken")

    # Two quick presses clear two threads, and undo brings the last one back.
    press("jee")
    expect_rows(keys, "Exam is broken", "Study group", "Hello")
    expect_focus(keys, "Study group")
    press("z")
    expect_focus(keys, "Video has no sound")
    expect_rows(keys, "Exam is broken", "Video has no sound", "Study group", "Hello")

    # A new thread is offered, and moves nothing until it is asked for.
    load(app, thread(student(20, "new", text="0.99"), id=20, title="Cannot sign in"))
    keys.clock.fast_forward(20_000)
    expect(keys.get_by_role("button", name="1 new thread")).to_be_visible()
    expect_rows(keys, "Exam is broken", "Video has no sound", "Study group", "Hello")
    press("u")
    expect_rows(keys, "Cannot sign in", "Exam is broken", "Video has no sound", "Study group", "Hello")

    press("jxjxn")
    expect_rows(keys, "Cannot sign in", "Exam is broken", "Video has no sound")
    with app.db.read() as session:
        assert actions.feedback(session, course.id) == {("4", "4"): False, ("5", "5"): False}

    mouse.get_by_role("link", name="Unclaimed").click()
    mouse.get_by_label("Tick every thread").check()
    mouse.get_by_label("Assign to").select_option(label="Pointer")
    mouse.get_by_role("button", name="Assign to").click()
    expect(mouse.get_by_text("Nothing is unclaimed")).to_be_visible()
    mouse.get_by_role("link", name="Mine").click()
    expect_rows(mouse, "Cannot sign in", "Video has no sound")

    press("/")
    expect(keys.get_by_role("searchbox")).to_be_focused()
    with keys.expect_navigation():
        press("video\n")
    expect_rows(keys, "Video has no sound")
    press("js")
    expect_rows(keys)
    keys.get_by_role("link", name="Snoozed").click()
    expect_rows(keys, "Video has no sound")


def test_it_steps_through_the_list_from_a_thread_and_keeps_the_place_after_a_mark(app, course, page_of):
    page = page_of(add_user(app, teaches=[course]))
    page.get_by_role("link", name=TITLES[1]).click()
    for key, place in (("j", 3), ("j", 4), ("k", 3)):
        page.wait_for_load_state()
        with page.expect_navigation():
            page.keyboard.type(key)
        expect(page.locator("h1")).to_have_text(TITLES[place - 1])
        expect(page.locator("#neighbours")).to_contain_text(f"{place} of 5")
    page.keyboard.type("e")
    expect_rows(page, *TITLES[:2], *TITLES[3:])
    expect_focus(page, TITLES[3])


def test_it_leaves_room_for_the_title_at_any_width(app, course, page_of):
    tutor = add_user(app, teaches=[course])
    act(app, tutor, course, "claim", 1)
    act(app, tutor, course, "note", 1, note="On it")
    page = page_of(tutor)
    for width in (360, 861, 1024, 1201):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".subject").first.evaluate("title => title.scrollWidth <= title.clientWidth"), width


def test_it_works_without_javascript(app, course, page_of):
    page = page_of(add_user(app, teaches=[course]), java_script_enabled=False)
    row(page, "Hello").get_by_role("button", name="Handled").click()
    expect_rows(page, *TITLES[:-1])
    page.get_by_role("button", name="Undo").click()
    expect_rows(page, *TITLES)


def test_it_says_so_when_the_server_cannot_be_reached(app, course, page_of):
    page = page_of(add_user(app, teaches=[course]))
    page.context.set_offline(True)
    page.clock.fast_forward(20_000)
    expect(page.get_by_text("handraise cannot be reached")).to_be_visible()
