"""compose.yaml as Docker Compose reads it. The fault test runs its commands."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest

from tests.support.deployment import ROOT

REQUIRED = {
    "POSTGRES_PASSWORD": "p" * 32,
    "HANDRAISE_SECRET_KEY": "k" * 32,
    "HANDRAISE_BASE_URL": "https://example.edu",
}


@pytest.fixture
def config(tmp_path):
    if shutil.which("docker-compose"):
        program = ["docker-compose"]
    elif (
        shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    ):
        program = ["docker", "compose"]
    else:
        pytest.skip("Docker Compose is not installed")
    shutil.copy(ROOT / "compose.yaml", tmp_path)

    def read(settings):
        (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        environment = {name: value for name, value in os.environ.items() if name not in REQUIRED}
        command = [*program, "config", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return read


def test_it_gives_every_process_the_same_settings_and_opens_only_the_web_port(config):
    services = json.loads(config(REQUIRED | {"HANDRAISE_PROXIES": "1"}).stdout)["services"]
    assert set(services) == {"web", "worker", "scheduler", "migrate", "postgres", "redis"}
    for name in ("worker", "scheduler", "migrate"):
        assert services[name]["environment"] == services["web"]["environment"]
    assert services["web"]["environment"]["HANDRAISE_PROXIES"] == "1"
    ports = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert ports == [("web", "127.0.0.1")]


@pytest.mark.parametrize("missing", REQUIRED)
def test_it_has_no_default_secret(config, missing):
    result = config({name: value for name, value in REQUIRED.items() if name != missing})
    assert result.returncode and missing in result.stderr


def test_it_lets_into_the_image_just_what_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", project["project"]["readme"], *(package.split("/")[0] for package in packages)}
    assert {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line[:1] == "!"} == needed
