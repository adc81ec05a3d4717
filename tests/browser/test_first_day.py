"""The main job, through `handraise serve` itself."""

import re
import time
from datetime import UTC, datetime

from msgspec.structs import replace
from playwright.sync_api import expect

from handraise.demo.forum import LocalForum
from tests.support.programs import HANDRAISE, serving
from tests.support.smtp import Mailbox
from tests.support.threads import staff, student, thread

KEY = "the-forums-api-key"
QUESTION = "The exam page shows an error and I cannot submit. Can someone help?"


def just_now(post):
    return replace(post, created_at=datetime.now(UTC))


def until(page, check):
    """Skips the page's own waits between polls, but not the server's."""
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline
        page.clock.fast_forward(15_000)
        page.wait_for_timeout(300)


def test_it_goes_from_set_up_to_a_ranked_queue_and_a_digest(new_page, tmp_path):
    answered = thread(just_now(student(1, "bo")), just_now(staff(2)), title="An answered question")
    with (
        LocalForum([answered], key=KEY) as forum,
        Mailbox() as mailbox,
        serving(
            *(HANDRAISE, "serve", "--port", "0"),
            HANDRAISE_HOME=str(tmp_path),
            HANDRAISE_SMTP_URL=mailbox.url,
            HANDRAISE_PRIVATE_HOSTS="127.0.0.1",
        ) as setup_link,
    ):
        page = new_page()
        page.clock.install()
        page.goto(setup_link)
        page.get_by_label("Your name").fill("The Instructor")
        page.get_by_label("Email").fill("instructor@example.edu")
        page.get_by_label("Password").fill("a long enough password")
        page.get_by_role("button", name="Continue").click()

        page.get_by_label("Name").fill("Statistics")
        page.get_by_role("button", name="Add course").click()
        page.get_by_label("Address", exact=True).fill(forum.url)
        page.get_by_label("Token", exact=True).fill(KEY)
        page.get_by_role("button", name="Test connection").click()
        expect(page.get_by_role("button", name="Save and start reading")).to_be_visible()
        assert KEY not in page.content()
        page.get_by_role("button", name="Save and start reading").click()
        expect(page.get_by_role("checkbox", name="ta · 1 post")).to_be_checked()
        page.get_by_role("button", name="Save and open the queue").click()
        page.get_by_role("link", name="Settings").click()
        page.get_by_role("link", name="Forum", exact=True).click()
        page.get_by_label("Seconds between polls").fill("1")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.get_by_label("Course").get_by_role("link", name="Queue").click()
        until(page, page.get_by_text("All caught up").is_visible)

        row = page.get_by_role("link", name="Cannot submit the exam")
        forum.add_thread(thread(just_now(student(3, text=QUESTION)), id=2, title="Cannot submit the exam"))
        until(page, row.is_visible)

        forum.add_post("2", just_now(staff(4, text="Try another browser.")))
        until(page, page.locator("#views .count.waiting").is_hidden)
        expect(page.get_by_role("button", name="1 changed thread")).to_be_visible()
        expect(row).to_be_visible()
        page.keyboard.press("u")
        expect(page.get_by_text("All caught up")).to_be_visible()

        forum.add_post("2", just_now(student(5, text="That did not work. The error is still there, please help?")))
        until(page, row.is_visible)
        until(page, page.locator("#views").get_by_text("Flagged 1").is_visible)
        row.click()
        expect(page.locator(".post.waits")).to_contain_text("That did not work")
        expect(page.get_by_role("link", name="Reply on the forum")).to_have_attribute("href", re.compile(forum.url))

        page.get_by_role("link", name="The Instructor").click()
        page.get_by_role("link", name="Preview the digest").click()
        expect(page.frame_locator("iframe").get_by_text("Cannot submit the exam")).to_be_visible()
        page.get_by_role("button", name="Send it to me now").click()
        until(page, lambda: mailbox.messages)
    digest = mailbox.messages[0]
    assert digest["To"] == "instructor@example.edu"
    for kind in ("plain", "html"):
        assert "Cannot submit the exam" in digest.get_body([kind]).get_content()
