"""Every page in the route table, in light and dark, and at the width of a phone."""

import re

from handraise.demo.course import InventedCourse
from handraise.web import create_app
from handraise_models.progress import no_progress
from handraise_store import tokens
from handraise_store.connections import Connection
from handraise_worker.jobs.train import train_course
from tests.support.courses import act, add_user, connect, load, rows
from tests.support.programs import node_package

LAPTOP, PHONE = {"width": 1366, "height": 800}, {"width": 360, "height": 740}
FIND_VIOLATIONS = """async () => (await axe.run({ resultTypes: ["violations"], iframes: false })).violations
    .filter((rule) => ["serious", "critical"].includes(rule.impact))
    .map((rule) => `${rule.id}: ${rule.nodes[0].html}`)"""


def busy_course(app):
    course = load(app, *InventedCourse(app.now()).threads)
    train_course(app, course.id, no_progress)
    admin = add_user(app, teaches=[course], role="lead", admin=True, password_hash="unused")
    first, second, *rest = (row.thread for row in rows(app, course))
    act(app, admin, course, "claim", first.external_id)
    act(app, admin, course, "note", first.external_id, note="A note")
    for waiting in (second, *rest[4:]):
        act(app, admin, course, "handled", waiting.external_id)
    broken = connect(app, "http://127.0.0.1:9", slug="broken")
    with app.db.write() as session:
        session.get(Connection, broken.id).error = "The forum rejected the key."
        links = [
            f"/{path}/{tokens.issue(session, purpose, admin.id, app.now())}"
            for path, purpose in (("welcome", tokens.Purpose.RESET), ("unsubscribe", tokens.Purpose.UNSUBSCRIBE))
        ]
    others = ["/courses/1/queue?view=handled", "/courses/2/queue", "/courses/2/source", "/missing"]
    return admin, [f"/threads/{first.id}", *others, *links]


def test_it_has_no_serious_violation_and_fits_a_phone(app, page_of):
    axe = (node_package("axe-core") / "axe.min.js").read_text()
    admin, special = busy_course(app)
    rules = (rule.rule for rule in create_app(app).url_map.iter_rules() if "GET" in rule.methods)
    paths = [re.sub("<int:.*?>", "1", rule) for rule in rules if "<" not in rule.replace("<int:", "")]
    page, faults, checked = page_of(admin), [], set()
    page.clock.resume()
    for path in [*special, *paths]:
        answer = page.request.get(path)
        if (
            "text/html" not in answer.headers["content-type"]
            or answer.url in checked
            or not (answer.ok or path in special)
        ):
            continue
        checked.add(answer.url)
        page.goto(path)
        page.evaluate(axe)
        for scheme, size in (("light", LAPTOP), ("dark", PHONE)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(size)
            faults += [f"{path} ({scheme}) {fault}" for fault in page.evaluate(FIND_VIOLATIONS)]
            if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
                faults.append(f"{path} is wider than {size['width']} pixels")
    assert len(checked) > 25
    assert faults == []
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert page.evaluate(FIND_VIOLATIONS) == ["button-name: <button></button>"]
