import socket
import subprocess
import sys
import zipfile

import requests
from click.testing import CliRunner

from handraise.cli import main
from tests.support.programs import HANDRAISE, ROOT, serving
from tests.support.web import texts, visitor, words


def test_it_runs_the_demo_from_a_wheel_apart_from_a_real_installation(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    real = {"HANDRAISE_HOME": str(tmp_path / "real"), "HANDRAISE_DATABASE_URL": f"sqlite:///{tmp_path}/real.db"}
    with (
        serving(HANDRAISE, "demo", "--port", "0", cwd=tmp_path, PYTHONPATH=str(tmp_path / "site"), **real) as link,
        requests.Session() as browser,
    ):
        queue = browser.get(link)
        assert len(texts(queue, ".subject")) > 20
        assert "Invented course" in words(queue)
        assert browser.get(queue.url.replace("courses/1/queue", "static/app.css")).ok
    assert not list(tmp_path.glob("real*"))


def test_it_names_a_port_that_is_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = CliRunner().invoke(main, ["serve", "--port", str(port)])
    assert result.exit_code == 1
    assert f"port {port}: Address already in use" in result.stderr


def test_it_prints_a_link_that_lets_an_admin_in(app):
    arguments = ["invite", "admin@example.edu", "--admin"]
    link = CliRunner().invoke(main, arguments, env={"HANDRAISE_DATABASE_URL": app.settings.database_url}).stdout.strip()
    client = visitor(app)
    client.submit(link.removeprefix(app.settings.site), name="Admin", password="a long enough password")
    assert "invited admin@example.edu as an admin" in words(client.get("/admin/audit"))
