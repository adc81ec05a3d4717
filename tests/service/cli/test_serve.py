import re
import socket
import subprocess
import sys
import zipfile

import requests

from handraise.demo.stage import staged
from tests.support.commands import run
from tests.support.courses import add_course, add_user, run_due_jobs
from tests.support.programs import HANDRAISE, ROOT, serving
from tests.support.web import signed_in, texts, visitor, words


def test_it_runs_the_demo_from_a_wheel_apart_from_a_real_installation(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    real = {"HANDRAISE_HOME": str(tmp_path / "real"), "HANDRAISE_DATABASE_URL": f"sqlite:///{tmp_path}/real.db"}
    with (
        serving(HANDRAISE, "demo", "--port", "0", cwd=tmp_path, PYTHONPATH=str(tmp_path / "site"), **real) as link,
        requests.Session() as browser,
    ):
        browser.trust_env = False
        queue = browser.get(link)
        assert len(texts(queue, ".subject")) > 20
        assert "Invented course" in words(queue)
        assert browser.get(queue.url.replace("courses/1/queue", "static/app.css")).ok
    assert not list(tmp_path.glob("real*"))


def test_it_shows_an_incident_in_the_demo_after_one_poll(app, clock):
    with staged(app) as token:
        clock.advance(seconds=11)
        run_due_jobs(app)
        page = visitor(app).get(f"/demo/{token}", follow_redirects=True)
    assert re.search(r"Possible incident\. 4 students .* portal", texts(page, "#notices")[0], re.IGNORECASE)


def test_it_keeps_someones_role_when_they_are_invited_again(app):
    course = add_course(app)
    lead = add_user(app, "Lead", teaches=[course], role="lead")
    arguments = ["invite", lead.email, "--course", course.slug]
    assert run(*arguments, HANDRAISE_DATABASE_URL=app.settings.database_url).exit_code == 0
    assert "invited lead@example.edu as Lead instructor" in words(
        signed_in(app, add_user(app, admin=True)).get("/admin/audit")
    )


def test_it_names_a_port_that_is_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("serve", "--port", port)
    assert result.exit_code == 1
    assert f"port {port}: Address already in use" in result.stderr


def test_it_prints_a_link_that_lets_an_admin_in(app):
    arguments = ["invite", "admin@example.edu", "--admin"]
    link = run(*arguments, HANDRAISE_DATABASE_URL=app.settings.database_url).stdout.strip()
    client = visitor(app)
    client.submit(link.removeprefix(app.settings.site), name="Admin", password="a long enough password")
    assert "invited admin@example.edu as an admin" in words(client.get("/admin/audit"))
