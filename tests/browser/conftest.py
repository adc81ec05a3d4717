import threading

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from handraise.web import create_app
from handraise_store import tokens
from tests.support.postgres import free_port
from tests.support.programs import program

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser):
    """Each page is another person's browser. A script error, a broken policy or an outside request fails the test."""
    contexts, faults = [], []

    def open_page(**options):
        context = browser.new_context(**options)
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def site(app):
    """The dashboard alone, on the test's own database and clock."""
    port = free_port()
    app.settings = replace(app.settings, base_url=f"http://127.0.0.1:{port}")
    server = make_server("127.0.0.1", port, create_app(app), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,)).start()
    yield app.settings.site
    server.shutdown()
    server.server_close()


@pytest.fixture
def page_of(app, site, new_page):
    def signed_in(user, **options):
        with app.db.write() as session:
            token = tokens.issue(session, tokens.Purpose.DEMO, user.id, app.now())
        page = new_page(base_url=site, **options)
        page.clock.install()
        page.goto(f"/demo/{token}")
        return page

    return signed_in
