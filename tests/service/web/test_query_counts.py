"""A page or API call runs the same number of queries, however many rows it shows."""

import re

from sqlalchemy import event

from handraise_store import tokens
from handraise_store.queue import View
from tests.support.courses import act, add_user, load
from tests.support.threads import staff, student, thread
from tests.support.web import signed_in

STATES = ("claim", "snooze", "mute", "handled", "still_on_us")


def grow(app, courses, reader, batch):
    """Adds a colleague, a row to every view of each course, and posts, notes and an answered twin to thread 1."""
    colleague = add_user(app, f"Colleague {batch}", teaches=courses)
    names = {"forum": f"Forum {batch}", "cohort": f"Cohort {batch}", "title": "Variance of the sample mean in lab 2"}
    for course in courses:
        ages = {**dict.fromkeys([*STATES, "mine"], -30), "old": -400}
        load(
            app,
            *(thread(student(f"{id}{batch}", hours=age), id=f"{id}{batch}", **names) for id, age in ages.items()),
            thread(student(f"q{batch}", hours=-9), staff(f"a{batch}", hours=-8), id=f"answered{batch}", **names),
            thread(student(1), student(10 + batch, f"student{batch}"), title=names["title"]),
            slug=course.slug,
        )
        for kind in STATES:
            act(app, colleague, course, kind, f"{kind}{batch}")
        act(app, reader, course, "claim", f"mine{batch}")
        for noted in ("1", f"claim{batch}"):
            act(app, colleague, course, "note", noted, note="@reader, have a look")


def test_it_runs_no_more_queries_for_more_rows(app, stated_scores):
    courses = [load(app, thread(student(1)), slug=slug) for slug in ("stats", "physics")]
    reader = add_user(app, "Reader", teaches=courses, role="lead")
    client, course = signed_in(app, reader), f"/courses/{courses[0].id}"
    with app.db.write() as session:
        headers = {"Authorization": f"Bearer {tokens.issue(session, tokens.Purpose.API, reader.id, app.now())}"}
    addresses = [
        *(f"{queue}?view={view}" for queue in ("/queue", f"{course}/queue") for view in [*View, "handled"]),
        *(f"{course}/{page}" for page in ("queue?q=variance", "report", "report.csv")),
        *(f"/api/v1/courses/stats/{part}" for part in ("queue", "threads/1", "report")),
        "/api/v1/queue",
        "/threads/1",
    ]
    statements = []

    def queries_and_rows(address):
        statements.clear()
        response = client.get(address, headers=headers, buffered=True)
        assert response.status_code == 200
        return len(statements), len(re.findall('Variance of|<tr|"forum"|have a look', response.text))

    event.listen(app.db.engine, "before_cursor_execute", lambda *arguments: statements.append(arguments[2]))
    grow(app, courses, reader, 0)
    few = {address: queries_and_rows(address) for address in addresses}
    for batch in (1, 2):
        grow(app, courses, reader, batch)
    many = {address: queries_and_rows(address) for address in addresses}
    assert [address for address in addresses if many[address][1] <= few[address][1]] == []
    assert {address: many[address][0] for address in many} == {address: few[address][0] for address in few}
